import { call, photo, subjectPath } from "./api.js";
import { button, count, element, find, guarded, showProblem } from "./dom.js";
import { onChoose, onDrop } from "./drop.js";

const PAGE = 24;
const AT_ONCE = 3;
const dialog = find("#person");
let offset = 0;
let latest = 0;

export async function show() {
  const search = find("#search").value.trim();
  const asked = ++latest;
  const { subjects, total } = await call("GET", "subjects", { query: { search, offset, limit: PAGE } });
  if (asked !== latest) return;
  if (offset && !subjects.length) return turnTo(0);
  const cards = subjects.map(({ subject, face_count, first_face }) =>
    element("li", {}, button([photo(first_face), subject, element("small", {}, count(face_count, "photo"))], () => open(subject))),
  );
  const empty = search ? "Nobody has that in their name." : "Nobody is enrolled yet. Type a name above and add a photo.";
  find("#people-count").textContent = count(total, "person", "people");
  find("#people-list").replaceChildren(...(total ? cards : [element("li", { className: "empty" }, empty)]));
  const turner = (label, to) => Object.assign(button(label, () => turnTo(to), "secondary"), { disabled: to < 0 || to >= total });
  const pager = [turner("Previous", offset - PAGE), `${offset + 1} to ${offset + subjects.length}`, turner("Next", offset + PAGE)];
  find("#pager").replaceChildren(...(total > PAGE ? pager : []));
}

function turnTo(start) {
  offset = start;
  return show();
}

async function open(name) {
  const { faces } = await call("GET", subjectPath(name));
  const change = async (...request) => {
    dialog.close();
    await call(...request);
    await show();
  };
  const remove = (face) => confirm(faces.length > 1 ? "Erase this photo?" : `Erase ${name} with their last photo?`) && change("DELETE", `faces/${face.id}`);
  const input = element("input", { value: name, required: true, maxLength: 200 });
  const rename = guarded((event) => {
    event.preventDefault();
    return change("PATCH", subjectPath(name), { json: { subject: input.value } });
  });
  dialog.replaceChildren(
    element("div", { className: "row spread" }, element("h2", { id: "person-name" }, name), button("Close", () => dialog.close(), "quiet")),
    element("div", { className: "faces" }, faces.slice(0, 60).map((face) => element("figure", {}, photo(face.id), button("Erase photo", () => remove(face), "quiet")))),
    element(
      "form",
      { className: "row", onsubmit: rename },
      element("label", { className: "grow" }, "New name", input),
      element("button", { className: "secondary" }, "Rename"),
      button("Delete person", () => confirm(`Erase ${name} and all their photos for good?`) && change("DELETE", subjectPath(name)), "danger"),
    ),
  );
  dialog.showModal();
}

async function enrol(items) {
  if (!items.length) return showProblem("No photos were found there.");
  const typed = find("#name").value.trim();
  const folders = new Set(items.map(({ path }) => path.split("/").slice(0, -1).join("/")));
  const wrappers = new Set([...folders].map((folder) => folder.split("/").slice(0, -1).join("/")));
  if (typed ? folders.size > 1 : folders.has("")) {
    find("#name").focus();
    return showProblem(typed ? "These are several people's folders. Clear the name to enrol each under its folder's name." : "Type the person's name first, then add the photos.");
  }
  const parents = [...folders].filter((folder) => !wrappers.has(folder)).map((folder) => folder.split("/").slice(0, -1).join("/"));
  if (new Set(parents).size > 1) return showProblem("It is unclear whose these photos are. Put each person's folder side by side, with no subfolders.");
  const bar = element("progress", { max: items.length, value: 0 });
  find("#enrolment").replaceChildren(bar);
  const refused = [];
  const queue = items.values();
  const work = async () => {
    for (const { path, file } of queue) {
      const folder = path.split("/").slice(0, -1);
      if (!typed && wrappers.has(folder.join("/"))) refused.push(`${path}: it is in no person's folder.`);
      else await call("POST", "enroll", { form: { subject: typed || folder.at(-1), images: file } }).catch((error) => refused.push(`${path}: ${error.message}`));
      bar.value += 1;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const enrolled = items.length - refused.length;
  find("#enrolment").replaceChildren(
    element("p", {}, `Enrolled ${count(enrolled, "photo")}. `, enrolled > 0 && element("a", { href: "#identify" }, "Try a snapshot")),
    element("ul", { className: "failed" }, refused.map((line) => element("li", {}, line))),
  );
  // The next photos are likely somebody else's.
  if (enrolled) find("#name").value = "";
  await show();
}

onDrop(find("#people .drop"), enrol);
onChoose(find("#folder"), enrol);
let typing;
find("#search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(guarded(() => turnTo(0)), 200);
};
