import { call, get, url } from "../core/api.js";
import { useLoad } from "../core/loading.js";
import { chosenCollection, may, session } from "../core/session.js";
import { html, useRef, useState } from "../core/view.js";
import { oneIn, people } from "../core/words.js";
import { Action } from "../parts/controls.js";
import { askText, confirmed } from "../parts/dialogs.js";
import { announce, attempt, Trouble } from "../parts/notices.js";
import { Pager } from "../parts/pager.js";
import { Strictness } from "../parts/strictness.js";

const PAGE = 50;
const CALIBRATIONS = { current: "calibrated", outdated: "its calibration is outdated" };

function Collection({ collection: { name, subjects, stranger_rate, calibration }, current }) {
  const path = url`collections/${name}`;
  const usual = session.get().stranger_rate;
  async function setRate(rate) {
    await call("PATCH", path, { json: { stranger_rate: rate } });
    announce(`In “${name}”, at most 1 stranger in ${oneIn(rate ?? usual)} gets a name.`);
  }
  async function rename() {
    const wanted = await askText(`Rename “${name}”`, "New name", "Rename", name);
    if (!wanted) return;
    const renamed = await call("PATCH", path, { json: { name: wanted } });
    if (name === current) chosenCollection.set(renamed.name);
  }
  async function erase() {
    const { subjects: now } = await get(path);
    if (await confirmed(`Erase “${name}”?`, `This erases ${people(now)} with all their photos, and every sighting there, for good.`, `Erase ${people(now)}`)) await call("DELETE", path);
  }
  return html`
    <li class="row">
      <span class="grow"><b>${name}</b><small>${people(subjects)}${calibration && `, ${CALIBRATIONS[calibration]}`}</small></span>
      <${Strictness} rate=${stranger_rate} inherited="The service's: 1 in ${oneIn(usual)}" onChange=${(rate) => attempt(() => setRate(rate))} />
      ${may("owner") && calibration && html`<${Action} class="quiet" run=${() => call("DELETE", "calibration", { query: { collection: name } })}>Drop calibration<//>`}
      ${may("owner") && html`<${Action} class="quiet" run=${rename}>Rename<//>`}
      <${Action} class="quiet bad" run=${erase}>Erase<//>
    </li>`;
}

export function Collections({ current }) {
  const [offset, setOffset] = useState(0);
  const top = useRef();
  const { value, error } = useLoad(() => get("collections", { offset, limit: PAGE }), [offset]);
  if (offset && value?.total <= offset) setOffset(0);
  return html`
    <section id="collections">
      <h2 ref=${top} tabindex="-1">Collections</h2>
      <p class="hint">A stricter collection names fewer strangers, and also fewer of its own people.</p>
      <${Trouble} error=${error} />
      ${value?.total === 0 && html`<p class="empty">A collection begins with its first person. <a href="#people">Enrol somebody</a>.</p>`}
      <ul class="list">${value?.collections.map((each) => html`<${Collection} key=${each.name} collection=${each} current=${current} />`)}</ul>
      <${Pager} offset=${offset} size=${PAGE} total=${value?.total} turnTo=${setOffset} top=${top} />
    </section>`;
}
