import { guarded } from "./dom.js";

const IMAGE = /\.(jpe?g|jpe|jfif|mpo|png|webp|avif|bmp|gif|tiff?|p[bgnp]m|hei[cf])$/i;
const CLUTTER = /(^|\/)(\.|__MACOSX\/)/;

async function walk(entry) {
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise((...ends) => entry.file(...ends)) }];
  const reader = entry.createReader();
  const found = [];
  // A reader gives a folder's entries a hundred at a time.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(batch.map(walk))).flat());
  }
  return found;
}

const listed = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

// What the user picked is sent as it is. Only a folder's contents are sifted.
const sifted = (items) => items.filter(({ path }) => !path.includes("/") || (IMAGE.test(path) && !CLUTTER.test(path)));

/** Calls `receive` with [{path, file}] for the files chosen in an input. */
export function onChoose(input, receive) {
  input.onchange = guarded(async () => {
    const items = sifted(listed(input.files));
    input.value = "";
    await receive(items);
  });
}

/** The same, for a zone that also takes dropped files and folders. */
export function onDrop(zone, receive) {
  onChoose(zone.querySelector("input"), receive);
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = guarded(async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    await receive(sifted(entries.length ? (await Promise.all(entries.map(walk))).flat() : listed(event.dataTransfer.files)));
  });
}
