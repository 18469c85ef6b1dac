// Changes to a person that cannot be undone. Each reads the person again first, since somebody else may have changed them.
import { call, get, url } from "../core/api.js";
import { html } from "../core/view.js";
import { count } from "../core/words.js";
import { ask, confirmed } from "../parts/dialogs.js";
import { announce } from "../parts/notices.js";
import { FacePhoto } from "../parts/photo.js";

const read = (subject, collection) => get(url`subjects/${subject}`, { collection });

const Merging = ({ both: [one, other], close }) => html`
  ${[one, other].map(({ subject, faces }) => html`
    <p><b>${subject}</b>, ${count(faces.length, "photo")}</p>
    <div class="strip">${faces.slice(0, 5).map(({ id }) => html`<${FacePhoto} id=${id} />`)}</div>`)}
  <p>They become one person, with all the photos. This cannot be undone.</p>
  <div class="row">
    <button onClick=${() => close([one, other])}>Merge as ${other.subject}</button>
    <button class="secondary" onClick=${() => close([other, one])}>Merge as ${one.subject}</button>
  </div>`;

/** Resolves to the name that is kept, if they were merged. */
export async function merge(names, collection, title = "Are they one person?") {
  const order = await ask(title, Merging, { both: await Promise.all(names.map((name) => read(name, collection))) });
  if (!order) return null;
  const [from, into] = order.map((each) => each.subject);
  await call("PATCH", url`subjects/${from}`, { query: { collection }, json: { subject: into, merge: true } });
  announce(`Merged ${from} into ${into}.`);
  return into;
}

/** Resolves to the person's name from now on. */
export async function rename(subject, wanted, collection) {
  try {
    return (await call("PATCH", url`subjects/${subject}`, { query: { collection }, json: { subject: wanted } })).subject;
  } catch (error) {
    if (error.code !== "subject_exists") throw error;
    return (await merge([subject, wanted], collection, `${wanted} is enrolled already. Are they one person?`)) ?? subject;
  }
}

/** Resolves to whether they were erased. */
export async function erasePerson(subject, collection) {
  const { faces } = await read(subject, collection);
  if (!(await confirmed(`Erase ${subject}?`, `Their name and ${count(faces.length, "photo")} go for good, with their sightings.`, "Erase"))) return false;
  await call("DELETE", url`subjects/${subject}`, { query: { collection } });
  announce(`Erased ${subject}.`);
  return true;
}

/** Resolves to whether the person went with it. */
export async function erasePhoto(faceId, subject, collection) {
  const isLast = async () => (await read(subject, collection)).faces.every(({ id }) => id === faceId);
  let last = await isLast();
  if (!last) {
    if (!(await confirmed("Erase this photo?", `${subject} keeps their other photos.`, "Erase"))) return false;
    last = await isLast();
  }
  if (last && !(await confirmed(`This is the last photo of ${subject}`, "Erasing it erases the person too.", "Erase the person"))) return false;
  await call("DELETE", url`faces/${faceId}`);
  return last;
}
