// What was chosen or dropped, as [{path, file}].

// A test holds these three to the command line's.
const IMAGES = ".jpg,.jpeg,.jpe,.jfif,.mpo,.png,.webp,.avif,.bmp,.gif,.tif,.tiff,.pgm,.ppm,.pbm,.pnm,.heic,.heif";
const CLIPS = ".mp4,.m4v,.mov,.3gp,.mkv,.webm,.avi,.ts,.mts,.m2ts,.mpg,.mpeg,.flv,.wmv,.asf,.dav,.h264,.264,.h265,.265,.hevc,.mjpeg,.mjpg";
const CLUTTER = /(^|\/)(\.|__MACOSX\/|@eaDir\/|\$RECYCLE\.BIN\/|Thumbs\.db$|desktop\.ini$)/;

export const IMAGE_TYPES = `image/*,${IMAGES}`;
export const CLIP_TYPES = `video/*,${CLIPS}`;

const endsAs = (suffixes, name) => suffixes.split(",").some((suffix) => name.toLowerCase().endsWith(suffix));
export const isClip = (file) => file.type.startsWith("video/") || endsAs(CLIPS, file.name);
export const isImage = ({ path }) => endsAs(IMAGES, path);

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

const tidied = (items) =>
  items
    .filter(({ path }) => !path.includes("/") || !CLUTTER.test(path))
    .sort((one, other) => one.path.localeCompare(other.path, undefined, { numeric: true }));

export const chosen = (files) => tidied([...files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));

export async function dropped({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? tidied((await Promise.all(entries.map(walk))).flat()) : chosen(files);
}
