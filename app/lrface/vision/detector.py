"""lrface's own face detector: a proposer scans an image pyramid and a refiner checks and aligns.

The refiner runs twice, the second time on the face that it has just set upright.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any, Protocol

import cv2
import numpy as np

from lrface.arrays import Array, Pixels, batches
from lrface.runtime import Session, spread
from lrface.vision.face import SIDE, TEMPLATE, Face

STRIDE = 4
ANCHOR_PX = 15.0
SMALLEST_PX = 9.0
REFINER_INPUT = 48
REFINER_MARGIN = 0.25
LANDMARK_UNIT = 16.0

_PROPOSE_LOGIT = -1.3
# When a small image seems to hold no face, its best few weak proposals get a look too.
_WEAK_LOGIT, _WEAK_PROPOSALS, _SMALL_IMAGE_PX = -5.0, 6, 400 * 400
_KEEP_LOGIT = -1.0
_FILLING_LOGIT = -3.0
_FACE_LOGIT = 1.5
# How oblong an image that one face fills may be, and how far off its middle and its size that face.
_FILLED_ASPECT, _FILLING_SHIFT, _FILLING_ZOOM = 1.5, 0.3, 0.4
_MAX_PROPOSALS = 2000
_BATCH = 32
_AROUND = np.ones((3, 3), np.uint8)
_TILE, _TILE_OVERLAP = 384, 12
_Peak = tuple[float, complex, float]  # logit, centre and size


@dataclass(frozen=True, slots=True)
class DetectedFace:
    face: Face
    points: Array
    confidence: float


class Detector(Protocol):
    def find(self, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> list[DetectedFace]:
        """The faces, largest first. Those under `smallest_px` need not be looked for."""


class CascadeDetector:
    def __init__(self, proposer: Session, refiner: Session) -> None:
        self._proposer = proposer
        self._refiner = refiner

    def find(self, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> list[DetectedFace]:
        likely, weak = propose(self._proposer, pixels, smallest_px)
        return self._confirm(likely) or self._confirm(weak) or self._filling(pixels)

    def realigned(self, face: Face) -> Face:
        """Where the detector would place a face that it has been led to."""
        return self.refined([face])[0].face

    def _filling(self, pixels: Pixels) -> list[DetectedFace]:
        """The proposer needs a head's outline, which a tight cut-out lacks."""
        height, width = pixels.shape[:2]
        side = min(height, width)
        if side < SMALLEST_PX or max(height, width) > _FILLED_ASPECT * side:
            return []
        whole = Face.around(pixels, complex(width, height) / 2, side / SIDE)
        return [
            each
            for each in self._confirm([whole], _FILLING_LOGIT)
            if abs(each.face.centre - whole.centre) < _FILLING_SHIFT * side
            and abs(each.face.across / whole.across - 1) < _FILLING_ZOOM
        ]

    def _confirm(self, guesses: Sequence[Face], keep_logit: float = _KEEP_LOGIT) -> list[DetectedFace]:
        upright = [each.face for each in self._refine(guesses, keep_logit)]
        return sorted(self._refine(upright, _FACE_LOGIT), key=lambda each: -each.face.size_px)

    def _refine(self, faces: Sequence[Face], least_logit: float) -> list[DetectedFace]:
        return distinct(sorted(self.refined(faces, least_logit), key=lambda each: -each.confidence))

    def refined(self, faces: Sequence[Face], least_logit: float = -math.inf) -> list[DetectedFace]:
        """One pass of the refiner."""

        def rows_for(batch: Sequence[Face]) -> Any:
            crops = np.array([face.crop(REFINER_INPUT, REFINER_MARGIN) for face in batch])
            return self._refiner.run(None, {"crops": crops})[0]

        found = []
        for face, row in zip(faces, chain(*spread(rows_for, batches(faces, _BATCH))), strict=True):
            if row[0] > least_logit:
                points = face.locate(TEMPLATE + LANDMARK_UNIT * row[1:].view(np.complex64))
                found.append(DetectedFace(Face.from_points(face.pixels, points), points, 1 / (1 + math.exp(-row[0]))))
        return found


def propose(proposer: Session, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> tuple[list[Face], list[Face]]:
    """Upright guesses at faces, best first: the likely ones and the weak ones."""
    guesses = [
        (logit, centre * scale, size * scale)
        for level, scale in _pyramid(pixels)
        if scale * ANCHOR_PX * 1.5 >= smallest_px
        for logit, centre, size in _peaks(proposer, level)
    ]
    guesses.sort(key=lambda guess: -guess[0])
    count = min(_MAX_PROPOSALS, sum(logit > _PROPOSE_LOGIT for logit, _, _ in guesses))
    faces = [Face.around(pixels, centre, size / SIDE) for _, centre, size in guesses[: count + _WEAK_PROPOSALS]]
    return [faces[index] for index in _apart(faces[:count], reach=0.25, size_ratio=1.4)], faces[count:]


def distinct(found: Sequence[DetectedFace]) -> list[DetectedFace]:
    """Drop each face that lies on an earlier one."""
    return [found[index] for index in _apart([each.face for each in found], reach=0.45, size_ratio=math.inf)]


def _apart(faces: Sequence[Face], reach: float, size_ratio: float) -> Iterable[int]:
    if len(faces) < 2:
        return range(len(faces))
    centres = np.array([face.centre for face in faces])
    sizes = np.array([face.size_px for face in faces])
    larger, smaller = np.maximum(sizes[:, None], sizes), np.minimum(sizes[:, None], sizes)
    clash = (np.abs(centres[:, None] - centres) < reach * larger) & (larger < size_ratio * smaller)
    covered = np.zeros(len(faces), bool)
    kept = []
    for index, row in enumerate(clash):
        if not covered[index]:
            kept.append(index)
            covered |= row
    return kept


def _pyramid(pixels: Pixels) -> Iterator[tuple[Pixels, int]]:
    scale = 1
    while min(pixels.shape[:2]) >= SMALLEST_PX - 1:
        yield pixels, scale
        height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
        if min(height, width) < SMALLEST_PX + 2:
            return
        pixels = cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        scale *= 2


def _peaks(proposer: Session, level: Pixels) -> Iterable[_Peak]:
    least = _WEAK_LOGIT if level.shape[0] * level.shape[1] <= _SMALL_IMAGE_PX else _PROPOSE_LOGIT

    def in_tile(corner: tuple[int, int]) -> list[_Peak]:
        top, left = corner
        upper, lefter = max(0, top - _TILE_OVERLAP), max(0, left - _TILE_OVERLAP)
        tile = level[None, upper : top + _TILE + _TILE_OVERLAP, lefter : left + _TILE + _TILE_OVERLAP]
        cells = proposer.run(None, {"image": np.ascontiguousarray(tile)})[0][0]
        logits = np.ascontiguousarray(cells[..., 0])
        rows, columns = np.nonzero((logits > least) & (logits >= cv2.dilate(logits, _AROUND)))
        peaks = []
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            x, y = lefter + (column + 0.5) * STRIDE, upper + (row + 0.5) * STRIDE
            if top <= y < top + _TILE and left <= x < left + _TILE:
                logit, right, down, log_size = cells[row, column].tolist()
                peaks.append((logit, complex(x + right * STRIDE, y + down * STRIDE), ANCHOR_PX * math.exp(log_size)))
        return peaks

    # Tiles keep the network's activations in cache, and its memory independent of the image's size.
    return chain(*spread(in_tile, product(range(0, level.shape[0], _TILE), range(0, level.shape[1], _TILE))))
