"""Find the one face of a portrait, and refuse it with the reason when it would make a poor enrolment."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from lrface.arrays import Pixels
from lrface.errors import BadInputError
from lrface.recognition import shipped
from lrface.schemas.faces import Box
from lrface.vision.decode import Picture
from lrface.vision.detector import DetectedFace, Detector
from lrface.vision.face import SIDE, Face
from lrface.vision.scanning import SMALLEST_PX

FaceChoice = Literal["only", "largest", "leftmost", "rightmost", "central"]

SMALLEST_ENROLLED_PX = 32
_LEAST_FACE_QUALITY = 0.15
_LEAST_SHARPNESS = 0.17
LEAST_SHARE_IN_VIEW = 0.75  # somebody half out of the picture is a bystander
_LIKE_SIZE = 0.7
_SURE = 0.995
_FIRST_LOOK_PX = 360


class Portrait(NamedTuple):
    face: Face
    size_px: float  # in the file's pixels
    sure: bool  # that it is an upright face


def portrait(picture: Picture, detector: Detector, aligned: bool, choice: FaceChoice | Box = "only") -> Portrait:
    if isinstance(choice, Box):
        return _in_box(picture, detector, choice)
    name = picture.upload.filename
    pixels, scale = picture.decode(2 * SIDE if aligned else _FIRST_LOOK_PX)
    if aligned:
        face = Face.from_crop(pixels)
        return Portrait(face, face.size_px * scale, False)
    # Most portraits have a large face, which a small copy shows as well and far sooner.
    smallest = max(SMALLEST_PX, min(pixels.shape[:2]) / 6)
    found = _upright(pixels, detector, smallest)
    if not found or found[0].face.size_px < max(smallest / _LIKE_SIZE, SIDE if scale > 1.01 else 0):
        if scale > 1.01:
            wanted = round(min(pixels.shape[:2]) * SIDE / found[0].face.size_px) if found else None
            pixels, scale = Picture(picture.upload).decode(wanted)
        found = _upright(pixels, detector, max(SMALLEST_PX, min(pixels.shape[:2]) / 100))
    if not found:
        raise BadInputError("no_face", f"No face was found in {name}. Use a photo that shows one clearly.")
    face = _choose(found, choice, name)
    return Portrait(face, face.size_px * scale, face is found[0].face and found[0].confidence > _SURE)


def _in_box(picture: Picture, detector: Detector, box: Box) -> Portrait:
    """The face that fits the box best. It is looked for in a square around the box, so turning keeps it central."""
    pixels = picture.decode()[0]
    side = max(box.width, box.height, round(SMALLEST_PX))
    centre = complex(box.x + box.width // 2, box.y + box.height // 2)
    view_px = min(2 * side, 4 * SIDE)
    scale, middle = 2 * side / view_px, complex(view_px, view_px) / 2
    found = []
    if centre.real < pixels.shape[1] and centre.imag < pixels.shape[0]:
        view = Face.around(pixels, centre, side / SIDE).crop(view_px, margin=0.5)
        found = _upright(view, detector, max(SMALLEST_PX, view_px / 12))
    if not (inside := [each for each in found if abs(each.face.centre - middle) < view_px / 4]):
        raise BadInputError("no_face", f"No face was found in the chosen part of {picture.upload.filename}.")
    best = min(inside, key=lambda each: abs(each.face.centre - middle) + abs(each.face.size_px - view_px / 2))
    return Portrait(best.face, best.face.size_px * scale, best.confidence > _SURE)


def _upright(pixels: Pixels, detector: Detector, smallest_px: float) -> list[DetectedFace]:
    """The faces, with the photo turned whichever way shows them most surely."""
    best: list[DetectedFace] = []
    for turns in (0, 1, 3, 2):
        found = detector.find(np.ascontiguousarray(np.rot90(pixels, turns)), smallest_px)
        found = [each for each in found if each.face.across.real > 0.6 * abs(each.face.across)]
        if found and found[0].confidence > _SURE:
            return found
        if found and (not best or _merit(found[0]) > _merit(best[0]) + 0.03):
            best = found
    return best


def _merit(found: DetectedFace) -> float:
    return float(shipped.network().embed_fast([found.face]).quality[0])


def _choose(found: list[DetectedFace], choice: FaceChoice, name: str) -> Face:
    faces = [each.face for each in found]
    faces = [face for face in faces if _share_in_view(face) > LEAST_SHARE_IN_VIEW] or faces
    if choice == "only" and len(faces) > 1 and faces[1].size_px > _LIKE_SIZE * faces[0].size_px:
        raise BadInputError("several_faces", f"{name} shows several faces of like size. Choose one, or crop the photo.")
    if choice in ("only", "largest"):
        return faces[0]
    middle = complex(faces[0].pixels.shape[1], faces[0].pixels.shape[0]) / 2
    faces = [face for face in faces if face.size_px > faces[0].size_px / 3]
    if choice == "central":
        return min(faces, key=lambda face: abs(face.centre - middle))
    return (min if choice == "leftmost" else max)(faces, key=lambda face: face.centre.real)


def _share_in_view(face: Face) -> float:
    share, half = 1.0, face.size_px / 2
    for centre, length in ((face.centre.real, face.pixels.shape[1]), (face.centre.imag, face.pixels.shape[0])):
        share *= max(0, min(length, centre + half) - max(0, centre - half)) / (2 * half)
    return share


def sharpness(face: Face) -> float:
    """Fine detail as a share of coarse detail, in the middle of the face."""
    grey = cv2.cvtColor(face.crop(64), cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, medium, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma)[20:58, 14:50] for sigma in (0.6, 1.2, 4))
    return float((fine - medium).std() / ((medium - coarse).std() + 1))


def require_enrollable(seen: Portrait, name: str) -> None:
    face, size_px, sure = seen
    if size_px < SMALLEST_ENROLLED_PX - 0.5:
        message = f"The face in {name} is {size_px:.0f} px. Enrolment needs at least {SMALLEST_ENROLLED_PX}."
        raise BadInputError("face_too_small", message)
    if not sure and shipped.network().embed_fast([face]).quality[0] < _LEAST_FACE_QUALITY:
        raise BadInputError("no_face", f"{name} does not show an upright face clearly enough.")
    if sharpness(face) < _LEAST_SHARPNESS:
        raise BadInputError("face_too_blurred", f"The face in {name} is too blurred to enrol.")
