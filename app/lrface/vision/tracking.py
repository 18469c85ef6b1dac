"""Which face of a frame continues which trail, by where it should be and by what it looks like.

Both count as the log of a likelihood ratio, the same person against another. Place alone can give little, so a face
that plainly looks different starts a trail of its own even where the old one was expected.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from lrface.arrays import Array, Pixels
from lrface.vision.detector import DetectedFace, distinct
from lrface.vision.face import TEMPLATE, Face

MAX_TRAILS = 200
_PLACE_WORTH = 2.5
_ROOM = 1.5  # the squared reach within which somebody else is as likely to turn up
# How far a face strays from its expected place, in its own sizes; and from its size, as a logarithm.
_STRAY, _STRAY_A_SECOND = 0.2, 1.0
_UNKNOWN_PACE = 4.0  # sizes a second more, until its own is known. A walk across the view is about seven
_GROWTH, _GROWTH_A_SECOND = 0.2, 0.25
_COASTING_SECONDS = 0.5  # after which nobody can be counted on to have kept their pace
_PACE_SECONDS, _MEMORY_SECONDS = 0.2, 0.7  # over which the pace and the recent appearance are averaged
# The cosine of two people on one camera. That of one person's frames is about their quality.
_OTHERS_LIKENESS, _LIKENESS_SPREAD = 0.1, 0.18
_LEAST_LED_QUALITY = 0.25  # which 3% of background patches reach
_LED_SECONDS = 2.0  # without the detector's consent, lest a trail settle on the background


class Spot(NamedTuple):
    """A face in one frame."""

    found: DetectedFace
    appearance: Array  # of length 1
    quality: float


class Trail:
    def __init__(self, time: float, spot: Spot) -> None:
        self.seen_at = self.detected_at = time
        self.detections = 1
        self._centre, self._zoom = spot.found.face.centre, spot.found.face.across
        self._size_px, self._velocity, self._paced_seconds = spot.found.face.size_px, 0j, 0.0
        self._recent = self._overall = spot.appearance * spot.quality**2
        self._quality = spot.quality

    def expected(self, time: float, pixels: Pixels) -> Face:
        return Face.around(pixels, self._expected_centre(time), self._zoom)

    def extend(self, time: float, spot: Spot, detected: bool) -> None:
        """Only detected faces teach it the appearance, so that it cannot drift onto something else by degrees."""
        face, elapsed = spot.found.face, time - self.seen_at
        self._velocity += (face.centre - self._centre - self._velocity * elapsed) / (elapsed + self._paced_seconds)
        self._paced_seconds = min(_PACE_SECONDS, self._paced_seconds + elapsed)
        self.seen_at, self._centre, self._zoom, self._size_px = time, face.centre, face.across, face.size_px
        if detected:
            kept, weighted = math.exp((self.detected_at - time) / _MEMORY_SECONDS), spot.appearance * spot.quality**2
            self._recent, self._overall = kept * self._recent + weighted, self._overall + weighted
            self._quality = kept * self._quality + (1 - kept) * spot.quality
            self.detected_at, self.detections = time, self.detections + 1

    def support(self, time: float, spot: Spot) -> float:
        """Above zero where the spot more likely continues this trail than not."""
        face, elapsed = spot.found.face, time - self.seen_at
        reach = _STRAY + (_STRAY_A_SECOND + _UNKNOWN_PACE * (1 - self._paced_seconds / _PACE_SECONDS)) * elapsed
        strayed = abs(face.centre - self._expected_centre(time)) / (reach * min(self._size_px, face.size_px))
        grown = math.log(face.size_px / self._size_px) / (_GROWTH + _GROWTH_A_SECOND * elapsed)
        place = min(_PLACE_WORTH, math.log(_ROOM / reach**2)) - (strayed**2 + grown**2) / 2
        likeness = float(_unit(_unit(self._recent) + _unit(self._overall)) @ spot.appearance)
        own = max(_OTHERS_LIKENESS, math.sqrt(self._quality * spot.quality))
        return place + ((likeness - _OTHERS_LIKENESS) ** 2 - (likeness - own) ** 2) / (2 * _LIKENESS_SPREAD**2)

    def _expected_centre(self, time: float) -> complex:
        return self._centre + self._velocity * min(_COASTING_SECONDS, time - self.seen_at)


class Follower:
    """`describe` gives faces' appearances and qualities, and `realign` places a face that it has been led to."""

    def __init__(
        self, describe: Callable[[Sequence[Face]], tuple[Array, Array]], realign: Callable[[Face], Face]
    ) -> None:
        self.trails: list[Trail] = []
        self._describe, self._realign = describe, realign

    def step(self, time: float, pixels: Pixels, detected: Sequence[DetectedFace]) -> dict[Trail, Spot]:
        """The faces of a frame: those detected, if any were looked for, and those to which the other trails lead."""
        spots = self._spots(detected[:MAX_TRAILS])
        continued = assign(self.trails, spots, time)
        missed = [trail for trail in self.trails if trail not in continued.values()]
        seen = self._led(time, pixels, missed, detected)
        for trail, spot in seen.items():
            trail.extend(time, spot, detected=False)
        for row, spot in enumerate(spots):
            if row in continued:
                continued[row].extend(time, spot, detected=True)
                seen[continued[row]] = spot
            elif len(self.trails) < MAX_TRAILS:
                self.trails.append(Trail(time, spot))
                seen[self.trails[-1]] = spot
        return seen

    def _led(
        self, time: float, pixels: Pixels, trails: Sequence[Trail], taken: Sequence[DetectedFace]
    ) -> dict[Trail, Spot]:
        height, width = pixels.shape[:2]
        guesses = [trail.expected(time, pixels) for trail in trails if time - trail.detected_at <= _LED_SECONDS]
        faces = [self._realign(self._realign(guess)) for guess in guesses]
        inside = [face for face in faces if 0 < face.centre.real < width and 0 < face.centre.imag < height]
        # A confidence of zero marks the faces that the detector did not find.
        free = distinct([*taken, *(DetectedFace(face, face.locate(TEMPLATE), 0) for face in inside)])
        spots = [spot for spot in self._spots([each for each in free if not each.confidence]) if _is_face(spot)]
        # Two trails may lead to one face, which goes to the one that it fits better.
        return {trail: spots[row] for row, trail in assign(trails, spots, time).items()}

    def _spots(self, found: Sequence[DetectedFace]) -> list[Spot]:
        if not found:
            return []
        appearances, qualities = self._describe([each.face for each in found])
        return list(map(Spot, found, appearances, qualities.tolist(), strict=True))


def assign(trails: Sequence[Trail], spots: Sequence[Spot], time: float) -> dict[int, Trail]:
    """For each spot that continues a trail, by its place in `spots`, that trail."""
    support = np.array([[max(0, trail.support(time, spot)) for trail in trails] for spot in spots])
    pairs = zip(*linear_sum_assignment(support.reshape(len(spots), len(trails)), maximize=True), strict=True)
    return {int(row): trails[column] for row, column in pairs if support[row, column] > 0}


def _is_face(spot: Spot) -> bool:
    return spot.quality >= _LEAST_LED_QUALITY


def _unit(vector: Array) -> Array:
    return np.asarray(vector / (math.sqrt(vector @ vector) + 1e-12))
