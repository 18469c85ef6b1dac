"""Pixels of any mode and depth to 8-bit RGB on white, without many copies of a large image."""

import io
import math

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile
from PIL import TiffImagePlugin as tiff

from lrface.arrays import Array, Pixels

_DEEP_GREY_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")
_STRIP_PX = 2**20
_OPENCV_ORDER = {3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}
_PLANE_TAGS = (
    *(tiff.IMAGEWIDTH, tiff.IMAGELENGTH, tiff.ROWSPERSTRIP, tiff.TILEWIDTH, tiff.TILELENGTH),
    *(tiff.COMPRESSION, tiff.PREDICTOR, ExifTags.Base.Orientation),
)


def to_rgb(image: Image.Image) -> Pixels:
    if image.mode in _DEEP_GREY_MODES:  # convert() would clip to white
        values = np.array(image)
        if image.mode == "F":
            np.nan_to_num(values, copy=False, posinf=0, neginf=0)
        image = Image.fromarray(_to_8_bits(values.astype(values.dtype.newbyteorder("="), copy=False)))
    width, height = image.size
    if width * height <= _STRIP_PX:
        return np.asarray(_on_white(image))
    pixels, rows = np.empty((height, width, 3), np.uint8), _STRIP_PX // width
    for top in range(0, height, rows):
        pixels[top : top + rows] = np.asarray(_on_white(image.crop((0, top, width, min(height, top + rows)))))
    return pixels


def has_deep_colour(unread: ImageFile.ImageFile) -> bool:
    """Whether it is for `from_deep_colour`."""
    if unread.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(unread, tiff.TiffImageFile):
        return bool(unread.tag_v2[tiff.BITSPERSAMPLE][0] == 16)
    if unread.format == "PPM":  # Pillow scales by the peak that the header declares, which may not be the one in use
        return bool(unread.tile[0].args == ("RGB", 2**16 - 1))
    return unread.format == "PNG" and ";16" in str(unread.tile[0].args)


def from_deep_colour(file: bytes) -> Image.Image | None:
    """An image with 16 bits a colour, of which Pillow reads only the upper 8. None if OpenCV cannot read it."""
    header = Image.open(io.BytesIO(file), formats=["PNG", "TIFF", "PPM"])
    if isinstance(header, tiff.TiffImageFile) and header.tag_v2.get(tiff.PLANAR_CONFIGURATION) == 2:
        order = (2, 1, 0, 3)[: len(header.mode)]  # as OpenCV has them
        values: Array | None = np.dstack([np.asarray(_plane(file, header.tag_v2, each), np.uint16) for each in order])
    else:
        values = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.ndim != 3:
        return None
    # Alpha may fill all 16 bits where the colours do not.
    parts = [_to_8_bits(part) for part in np.dsplit(values, [3]) if part.size]
    del values
    channels = np.dstack(parts)
    return Image.fromarray(cv2.cvtColor(channels, _OPENCV_ORDER[channels.shape[2]], dst=channels))


def _plane(file: bytes, tags: tiff.ImageFileDirectory_v2, plane: int) -> Image.Image:
    """One colour of a TIFF that keeps each apart, which OpenCV scrambles: the same data under a grey image's header."""
    grey = tiff.ImageFileDirectory_v2(prefix=tags.prefix)
    grey.update({tag: tags[tag] for tag in _PLANE_TAGS if tag in tags})
    grey.update({tiff.BITSPERSAMPLE: 16, tiff.PHOTOMETRIC_INTERPRETATION: 1})
    tiled = tiff.TILEOFFSETS in tags
    offsets, sizes = (tiff.TILEOFFSETS, tiff.TILEBYTECOUNTS) if tiled else (tiff.STRIPOFFSETS, tiff.STRIPBYTECOUNTS)
    count = len(tags[offsets]) // tags[tiff.SAMPLESPERPIXEL]
    for tag in (offsets, sizes):
        grey[tag] = tags[tag][plane * count : (plane + 1) * count]
    if tiled:  # Pillow moves only the offsets of strips past the header that it writes
        start = grey.save(io.BytesIO())
        grey[offsets] = tuple(start + offset for offset in grey[offsets])
    grey.save(copy := io.BytesIO())
    copy.write(file)
    return Image.open(copy, formats=["TIFF"])


def _to_8_bits(values: Array) -> Array:
    """Cameras fill 10, 12 or all 16 bits, so scale by what is used."""
    peak = float(values.max())
    full = 1 if peak <= 1 else max(255, 2 ** math.ceil(math.log2(peak + 1)) - 1)
    return cv2.convertScaleAbs(values.clip(0, out=values), alpha=255 / full)


def _on_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
