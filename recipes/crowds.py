"""WIDER FACE's training photos, with landmarks for its boxes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat

from lrface.arrays import Array
from lrface.recognition.backbone import Backbone
from lrface.vision.face import CENTRE, SIDE, TEMPLATE, Face
from lrface.vision.yunet import YuNet
from recipes import photos
from recipes.photos import SAME_PERSON

IGNORED = -1
_LABELS = "crowds.npz"
_LEAST_PX, _RECOGNISABLE_PX = 10, 32
_LOOK_PX, _LOOK_MARGIN = 96, 0.4
_BOX_DROP = 0.08  # how far a box lies below the standard crop, which is as high
_PRECISE_PX = (12, 48)  # between these sizes, YuNet's landmarks go from a guess to the truth
BOX_PRECISION = 0.03


class Boxes(NamedTuple):
    path: Path
    centres: Array
    heights: Array
    blur: Array  # this and the next from 0 to 2
    occlusion: Array
    invalid: Array


class Crowd(NamedTuple):
    path: Path
    points: Array  # five a face
    precision: Array  # of each face's landmarks, from 0 to 1; or IGNORED, for what is neither face nor background


def boxes(folder: Path) -> Iterator[Boxes]:
    table = loadmat(folder / "wider_face_split/wider_face_train.mat")
    columns = ("file_list", "face_bbx_list", "blur_label_list", "occlusion_label_list", "invalid_label_list")
    for number, (event,) in enumerate(table["event_list"][:, 0]):
        for (name,), places, *marks in zip(*(table[column][number, 0][:, 0] for column in columns), strict=True):
            if (path := folder / "WIDER_train/images" / event / f"{name}.jpg").exists():
                x, y, width, height = places.T.astype(float)
                yield Boxes(path, x + width / 2 + 1j * (y + height / 2), height, *map(np.ravel, marks))


def landmarks(yunet: YuNet, box: Face) -> Array | None:
    """Of the face in a box, from an enlarged or shrunken look at it."""
    look = Face.from_crop(box.crop(_LOOK_PX, _LOOK_MARGIN), _LOOK_MARGIN)
    for found in yunet.find(look.pixels):
        if abs(found.face.centre - look.centre) < 0.3 * look.size_px and 0.5 < found.face.size_px / look.size_px < 1.5:
            return box.locate((found.points - look.origin) / look.across)
    return None


def label(folder: Path, yunet: YuNet, teacher: Backbone, scored: Array, work: Path) -> None:
    """`scored` are the teacher's vectors of the people who must not be trained on."""
    rows = []
    for photo in boxes(folder):
        pixels = photos.read(photo.path)
        for centre, height, invalid in zip(photo.centres, photo.heights, photo.invalid, strict=True):
            box = Face.around(pixels, centre - 1j * _BOX_DROP * height, max(height, 1) / SIDE)
            points, precision = box.centre + (TEMPLATE - CENTRE) * box.across, BOX_PRECISION
            if invalid or height < _LEAST_PX:
                precision = IGNORED
            elif (found := landmarks(yunet, box)) is not None:
                points, precision = found, float(np.interp(height, _PRECISE_PX, (0.1, 1)))
                face = Face.from_points(pixels, points)
                if height >= _RECOGNISABLE_PX and (scored @ teacher.embed([face])[0]).max() > SAME_PERSON:
                    precision = IGNORED
            rows.append((str(photo.path), points, precision))
    np.savez_compressed(work / _LABELS, *map(np.array, zip(*rows, strict=True)))


def labelled(work: Path) -> tuple[list[Crowd], list[Crowd]]:
    """Split into the photos that are trained on, and a fifteenth for weighing the clues."""
    paths, points, precision = np.load(work / _LABELS).values()
    starts = np.flatnonzero(np.r_[True, paths[1:] != paths[:-1]])
    parts = (np.split(each, starts[1:]) for each in (points, precision))
    crowds = list(map(Crowd, map(Path, paths[starts]), *parts, strict=True))
    kept = [photos.lot(crowd.path.name) < 1 / 15 for crowd in crowds]
    return [c for c, k in zip(crowds, kept, strict=True) if not k], [c for c, k in zip(crowds, kept, strict=True) if k]
