"""Training samples for the face detector: photos as they are, or shrunken with the labels of the full-size ones."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

import numpy as np

from lrface.arrays import Array, Pixels
from lrface.vision import camera, detector, scanning
from lrface.vision.camera_parameters import SURVEILLANCE_CAMERA
from lrface.vision.face import CENTRE, MIRRORED_LANDMARKS, NOSE, SIDE, TEMPLATE, Face
from recipes import crowds, photos
from recipes.crowds import BOX_PRECISION, IGNORED, Crowd
from recipes.face_sets import FaceSets
from recipes.photos import Photo

_SURE_SCORE, _LEAST_SURE_PX = 0.8, 16
_PROPOSED_PX, _IGNORED_PX = (8.5, 24), (5, 36)  # at one level of the pyramid
_SEEN_PX = (9, 44)
_SHRUNKEN_FROM = 1.3  # a face that is shrunk by less has been through a real camera, and is left as it is
_HALVED_FROM_PX = 72  # to save memory
_LARGE_PX, _TURNED_PX = 24, 16  # the second is how far the nose lies off the middle of the standard crop
_LARGE_ODDS, _TURNED_ODDS = 2, 6
_CUT_OUT_SHARE = 0.4
_ZOOM_SIGMA = 0.09
_LOOSE_CUT, _CLOSE_CUT, _TIGHT_CUT = (0.03, 0.45), (-0.15, 0.1), (-0.15, 0.04)  # margins, in sides of the face


@dataclass(frozen=True)
class Scene:
    pixels: Pixels
    points: Array  # five a face
    precision: Array  # as a Crowd's
    tight: bool = False  # nothing around the face is known

    @classmethod
    def of_photo(cls, photo: Photo) -> Self:
        """Only named people are positives in LFW, so no scored person is."""
        pixels, named = photos.read(photo.path), any(label.person for label in photo.labels)
        sure = [
            bool(label.person)
            if named
            else label.score > _SURE_SCORE and Face.from_points(pixels, label.points).size_px > _LEAST_SURE_PX
            for label in photo.labels
        ]
        points = np.array([label.points for label in photo.labels]).reshape(-1, len(TEMPLATE))
        return cls(pixels, points, np.where(sure, 1, IGNORED))._compact()

    @classmethod
    def of_crowd(cls, crowd: Crowd) -> Self:
        return cls(photos.read(crowd.path), crowd.points, crowd.precision)._compact()

    @classmethod
    def of_crop(cls, sets: FaceSets, row: int) -> Self:
        face = sets.face(row)
        return cls(face.pixels, face.locate(sets.points[row])[None], np.ones(1), tight=True)

    @cached_property
    def faces(self) -> list[Face]:
        return [Face.from_points(self.pixels, points) for points in self.points]

    @cached_property
    def centres(self) -> Array:
        return np.array([face.centre for face in self.faces])

    @cached_property
    def sizes(self) -> Array:
        return np.array([face.size_px for face in self.faces])

    def is_clear(self, guess: Face) -> bool:
        """Of every face."""
        near = np.abs(guess.centre - self.centres) < 0.5 * np.maximum(self.sizes, guess.size_px)
        return not (near & (self.sizes * 0.45 < guess.size_px) & (guess.size_px < self.sizes * 3)).any()

    def is_face(self, guess: Face) -> bool:
        ratios = guess.size_px / self.sizes
        near = np.abs(guess.centre - self.centres) < 0.35 * self.sizes
        return bool((near & (ratios > 0.55) & (ratios < 1.8) & (self.precision != IGNORED)).any())

    def _compact(self) -> Self:
        if not len(self.points) or np.median(self.sizes) < _HALVED_FROM_PX:
            return self
        height, width = (length // 2 for length in self.pixels.shape[:2])
        pixels = camera.shrink(self.pixels[: 2 * height, : 2 * width], width, height)
        return type(self)(pixels, self.points / 2, self.precision)


Positive = tuple[Scene, int]


def training_scenes(data: Path, work: Path) -> list[Scene]:
    return [*map(Scene.of_photo, photos.scenes(data)[0]), *map(Scene.of_crowd, crowds.labelled(work)[0])]


def positives(scenes: Sequence[Scene]) -> list[Positive]:
    return [(scene, row) for scene in scenes for row in np.flatnonzero(scene.precision != IGNORED).tolist()]


def by_odds(faces: list[Positive]) -> list[Positive]:
    return [each for each in faces for _ in range(_odds(*each))]


def _odds(scene: Scene, row: int) -> int:
    """A photo's go by the root of its number of faces. Large faces that are turned or hidden are the most missed."""
    face = scene.faces[row]
    nose = ((scene.points[row, NOSE] - face.origin) / face.across - CENTRE).real
    turned = abs(nose) > _TURNED_PX or scene.precision[row] == BOX_PRECISION
    own = 1 if face.size_px < _LARGE_PX else _TURNED_ODDS if turned else _LARGE_ODDS
    return own * max(1, round(8 / len(scene.points) ** 0.5))


def _render(pixels: Pixels, centre: complex, step: complex, side: int, rng: Random) -> Pixels:
    """A side x side camera image about `centre`, in which one pixel spans `step` of the source."""
    view = Face.around(pixels, centre, step * side / SIDE)
    if abs(step) < _SHRUNKEN_FROM:
        return _lit(view.crop(side), rng)
    if rng.random() < 0.3:
        return _lit(camera.shrink(view.crop(2 * side), side, side), rng)
    return camera.capture(view.crop(2 * side), side, side, rng, SURVEILLANCE_CAMERA)


def _lit(pixels: Pixels, rng: Random) -> Pixels:
    return camera.relight(pixels, rng) if rng.random() < 0.25 else pixels


def tilt_at_random(rng: Random) -> complex:
    return cmath.rect(1, rng.gauss(0, 0.3 if rng.random() < 0.2 else 0.07))


def log_uniform(least: float, most: float, rng: Random) -> float:
    return math.exp(rng.uniform(math.log(least), math.log(max(least, most))))


def proposer_sample(scene: Scene, place: Face, side: int, rng: Random) -> tuple[Pixels, Array]:
    """A patch in which `place` is of a size to be proposed. For each cell: face or not (or ignored), the offset to
    the centre, and the log size."""
    least, most = _PROPOSED_PX
    if scene.tight:
        size, room = side * rng.uniform(0.95, 1.25), 0.06 * side
    else:
        size = log_uniform(least, min(most, side * 1.3, place.size_px * 1.1), rng)
        room = max(1.0, (side - size * 0.8) / 2)
    step = tilt_at_random(rng) * place.size_px / size
    centre = place.centre + step * complex(rng.uniform(-room, room), rng.uniform(-room, room))
    if abs(step) < _SHRUNKEN_FROM and rng.random() < 0.6:  # on the photo's own pixels, as the pyramid's first level is
        step, centre = 1, complex(round(centre.real), round(centre.imag))
    ticks = (np.arange(side // scanning.STRIDE) + 0.5) * scanning.STRIDE - side / 2
    cells = ticks[None, :] + 1j * ticks[:, None]
    target = np.zeros((*cells.shape, 4), np.float32)
    centres, sizes = (scene.centres - centre) / step, scene.sizes / abs(step)
    rows = np.flatnonzero((np.abs(centres) < side) & (_IGNORED_PX[0] < sizes) & (sizes < _IGNORED_PX[1]))
    for row in rows:
        target[np.abs(centres[row] - cells) < max(5, 0.4 * sizes[row]), 0] = IGNORED
    for row in rows:
        if scene.precision[row] != IGNORED and least <= sizes[row] <= most:
            offsets = (centres[row] - cells) / scanning.STRIDE
            near = np.abs(offsets) < 0.85
            target[near] = 1, 0, 0, math.log(sizes[row] / scanning.ANCHOR_PX)
            target[near, 1], target[near, 2] = offsets[near].real, offsets[near].imag
    patch = _render(scene.pixels, centre, step, side, rng)
    if rng.random() < 0.5:
        return patch[:, ::-1], target[:, ::-1] * np.array([1, -1, 1, 1], np.float32)
    return patch, target


def _seen(face: Face, tilt: complex, rng: Random, tight: bool = False) -> tuple[Pixels, complex, complex]:
    """The face in a camera image, maybe cut out. Source point p lies at (p - corner) / step."""
    size, cut = log_uniform(*_SEEN_PX, rng), tight or rng.random() < _CUT_OUT_SHARE
    if face.size_px < size * _SHRUNKEN_FROM:
        if not cut and abs(tilt - 1) < 0.2:
            return face.pixels, 0, 1
        size = min(face.size_px, _SEEN_PX[1])
    side = round(size * (1.2 if tight else 1.8))
    step = tilt * face.size_px / size
    pixels = _render(face.pixels, face.centre, step, side, rng)
    left = top = 0
    if cut:
        margins = _TIGHT_CUT if tight else _CLOSE_CUT if rng.random() < 0.2 else _LOOSE_CUT
        left, top, right, bottom = (max(0, round(side / 2 - size * (0.5 + rng.uniform(*margins)))) for _ in range(4))
        pixels = np.ascontiguousarray(pixels[top : side - bottom, left : side - right])
    return pixels, face.centre - step * complex(side / 2 - left, side / 2 - top), step


def refiner_positive(scene: Scene, row: int, rng: Random) -> tuple[Pixels, Array]:
    """A loosely placed crop of a face, and its landmarks' offsets from the template."""
    face = scene.faces[row]
    pixels, corner, step = _seen(face, tilt_at_random(rng), rng, scene.tight)
    true = face.across / step
    second_pass = rng.random() < 0.55
    slack = 0.035 if second_pass else 0.09
    zoom = (true if second_pass else abs(true)) * cmath.exp(complex(rng.gauss(0, 1.6 * slack), rng.gauss(0, 0.05)))
    centre = (face.centre - corner) / step + complex(rng.gauss(0, slack), rng.gauss(0, slack)) * abs(true) * SIDE
    crop, points = _refiner_crop(pixels, centre, zoom), ((scene.points[row] - corner) / step - centre) / zoom + CENTRE
    if rng.random() < 0.5:
        crop, points = crop[:, ::-1], SIDE - points[MIRRORED_LANDMARKS].conj()
    return crop, ((points - TEMPLATE) / detector.LANDMARK_UNIT).astype(np.complex64).view(np.float32)


def piece(scene: Scene, rng: Random) -> Face:
    """Any square of it, up to the whole."""
    height, width = scene.pixels.shape[:2]
    half = min(height, width) / 2 * rng.uniform(0.1, 1)
    centre = complex(rng.uniform(half, width - half), rng.uniform(half, height - half))
    return Face.around(scene.pixels, centre, 2 * half / SIDE)


def refiner_negative(guess: Face, rng: Random, tight: bool = False) -> Pixels:
    pixels, corner, step = _seen(guess, tilt_at_random(rng), rng, tight or rng.random() < 0.15)
    zoom = guess.across / step * cmath.exp(complex(rng.gauss(0, 0.08), rng.gauss(0, 0.06)))
    shift = complex(rng.gauss(0, 0.03), rng.gauss(0, 0.03)) * guess.size_px
    crop = _refiner_crop(pixels, (guess.centre + shift - corner) / step, zoom)
    return crop[:, ::-1] if rng.random() < 0.5 else crop


def refiner_sideways(scene: Scene, row: int, rng: Random) -> Pixels:
    """A face on its side or head is a negative, so that enrolment can tell which way is up."""
    face = scene.faces[row]
    turn = cmath.rect(1, rng.choice([1, 2, 3]) * math.pi / 2 + rng.uniform(-0.4, 0.4))
    pixels, corner, step = _seen(face, turn * face.across / abs(face.across), rng, scene.tight)
    shift = complex(rng.gauss(0, 0.1), rng.gauss(0, 0.1)) * face.size_px
    zoom = abs(face.across / step) * math.exp(rng.gauss(0, 0.2))
    return _refiner_crop(pixels, (face.centre + shift - corner) / step, zoom)


class Look(NamedTuple):
    """How a network sees a doubtful face."""

    margin: float
    patch_px: int  # with room to shift and turn the crop
    turn_sigma: float
    shift_sigma_px: float

    def patch(self, face: Face) -> Pixels:
        span = (1 + 2 * self.margin) * self.patch_px / detector.CROP_PX
        return face.crop(self.patch_px, (span - 1) / 2)

    def sample(self, patch: Pixels, rng: Random) -> Pixels:
        step = cmath.exp(complex(rng.gauss(0, _ZOOM_SIGMA), rng.gauss(0, self.turn_sigma)))
        shift = complex(rng.gauss(0, self.shift_sigma_px), rng.gauss(0, self.shift_sigma_px))
        crop = Face.around(patch, self.patch_px * (0.5 + 0.5j) + shift, step * detector.CROP_PX / SIDE).crop(
            detector.CROP_PX
        )
        crop = camera.relight(crop, rng) if rng.random() < 0.4 else crop
        return crop[:, ::-1] if rng.random() < 0.5 else crop


AROUND, CLOSE = Look(detector.CONTEXT_MARGIN, 56, 0.07, 0.6), Look(detector.JUDGE_MARGIN, 64, 0.17, 1.6)


def _refiner_crop(pixels: Pixels, centre: complex, zoom: complex) -> Pixels:
    return Face.around(pixels, centre, zoom).crop(detector.CROP_PX, detector.REFINER_MARGIN)
