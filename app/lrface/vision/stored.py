"""The crop that is kept of an enrolled face: upright, with a margin, and without the upload's metadata."""

import io

import numpy as np
from PIL import Image

from lrface.vision.face import SIDE, Face

MARGIN = 1 / 7
SIZE = 144  # the 112 px crop and its margin


def compact(face: Face, size: int = SIZE) -> Face:
    """The same face without the rest of its photo."""
    return Face.from_crop(face.crop(size, MARGIN), MARGIN)


def cut_out(face: Face) -> Face:
    """The same face with only the pixels around it, not resampled."""
    left, top = (max(0, round(middle - face.size_px)) for middle in (face.centre.real, face.centre.imag))
    side = round(2 * face.size_px)
    return Face(
        face.pixels[top : top + side, left : left + side].copy(),
        face.origin - complex(left, top),
        face.across,
        face.down,
    )


def detached(face: Face) -> Face:
    """The same face in few pixels, with all the detail that a network can use."""
    return compact(face) if face.size_px > SIDE else cut_out(face)


def encode(face: Face) -> bytes:
    Image.fromarray(face.crop(SIZE, MARGIN)).save(file := io.BytesIO(), "JPEG", quality=94)
    return file.getvalue()


def decode(jpeg: bytes) -> Face:
    return Face.from_crop(np.asarray(Image.open(io.BytesIO(jpeg), formats=["JPEG"])), MARGIN)
