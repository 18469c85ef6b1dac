"""The faces in uploaded images, and where they are."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from lrface.arrays import Array
from lrface.errors import TooLargeError
from lrface.schemas.faces import Box, Detection
from lrface.vision import stored
from lrface.vision.decode import Picture, require_modest_size
from lrface.vision.detector import Detector
from lrface.vision.face import SIDE, TEMPLATE, Face
from lrface.vision.framing import AS_SENT, MAX_STRETCH, Corrected, Framing

MAX_FACES = 500
MAX_REQUEST_FACES = 2000
MAX_REQUEST_MEGAPIXELS = 2000
_KEPT_WHOLE_PX = 128 * 128
_LARGE_PX = 16_000_000
_ONE_LARGE_IMAGE = threading.Lock()


class Located(NamedTuple):
    face: Face
    detection: Detection


def require_modest(pictures: Sequence[Picture]) -> None:
    if sum(picture.area for picture in pictures) > MAX_REQUEST_MEGAPIXELS * 10**6:
        raise TooLargeError(
            "too_many_pixels", f"The images of one request may have {MAX_REQUEST_MEGAPIXELS} megapixels in all."
        )


def room_for(picture: Picture) -> AbstractContextManager[object]:
    """Hold this while a picture's pixels are in memory. A process has room for one large image at a time."""
    area = picture.area * (MAX_STRETCH if picture.framing.aspect else 1)
    return _ONE_LARGE_IMAGE if area > _LARGE_PX else nullcontext()


def locate(pictures: Sequence[Picture], detector: Detector, aligned: bool) -> list[list[Located]]:
    """The faces of each image, largest first. A `face` is upright, and its `detection` is in the pixels as sent."""
    require_modest(pictures)
    per_image, faces = [], 0
    for picture in pictures:
        with room_for(picture):
            per_image.append(_locate(picture, detector, aligned))
        if (faces := faces + len(per_image[-1])) > MAX_REQUEST_FACES:
            raise TooLargeError(
                "too_many_faces", f"The images of one request may show {MAX_REQUEST_FACES} faces. Send fewer at once."
            )
    return per_image


def find_faces(image: Corrected, detector: Detector) -> list[Located]:
    """Largest first. Each face still refers to the whole image."""
    return [
        Located(each.face, _detection(image, each.face, _corners(each.face), each.points, round(each.confidence, 4)))
        for each in detector.find(image.pixels)
    ]


def _locate(picture: Picture, detector: Detector, aligned: bool) -> list[Located]:
    """A large image is let go of, so that a request holds only one at a time."""
    found = [_whole(picture)] if aligned else find_faces(_corrected(picture), detector)
    if len(found) > MAX_FACES:
        raise TooLargeError(
            "too_many_faces", f"{picture.upload.filename} shows more than {MAX_FACES} faces. Send it in parts."
        )
    if picture.area <= _KEPT_WHOLE_PX:
        return found
    return [Located(stored.detached(face), where) for face, where in found]


def _corrected(picture: Picture) -> Corrected:
    pixels = picture.decode()[0]
    if picture.framing == AS_SENT:
        return Corrected(pixels)
    size = picture.framing.true_size(pixels.shape[1], pixels.shape[0])
    require_modest_size(f"{picture.upload.filename}, at that aspect,", *size)
    return picture.framing.correct(pixels)


def _whole(picture: Picture) -> Located:
    """A crop is stretched to a square anyway, so its aspect does not matter."""
    pixels, scale = picture.decode(2 * SIDE)
    pixels, origin, across, down = Framing(picture.framing.rotate).correct(pixels)
    image, face = Corrected(pixels, origin * scale, across * scale, down * scale), Face.from_crop(pixels)
    corners = 0j, complex(pixels.shape[1], pixels.shape[0])
    return Located(face, _detection(image, face, corners, face.locate(TEMPLATE), None))


def _corners(face: Face) -> tuple[complex, complex]:
    centre, half = face.centre, face.size_px / 2
    height, width = face.pixels.shape[:2]
    left, top = min(width - 1, max(0, round(centre.real - half))), min(height - 1, max(0, round(centre.imag - half)))
    right, bottom = min(width, round(centre.real + half)), min(height, round(centre.imag + half))
    return complex(left, top), complex(max(left + 1, right), max(top + 1, bottom))


def _detection(
    image: Corrected, face: Face, corners: tuple[complex, complex], points: Array, confidence: float | None
) -> Detection:
    one, other, *sent = map(image.as_sent, [*corners, *points.tolist()])
    left, right = sorted((round(one.real), round(other.real)))
    top, bottom = sorted((round(one.imag), round(other.imag)))
    return Detection(
        box=Box(x=left, y=top, width=max(1, right - left), height=max(1, bottom - top)),
        size_px=round(face.size_px * image.scale, 1),
        confidence=confidence,
        landmarks=[(int(point.real * 10 + 0.5) / 10, int(point.imag * 10 + 0.5) / 10) for point in sent],
    )
