"""lrface's own face detector: a proposer and a spotter scan an image pyramid, and a refiner checks and aligns.

The refiner runs twice, the second time on the face that it has just set upright. A tiny face says little by
itself, so the doubtful ones are settled by a judge that sees the whole head, by a network that sees its surroundings,
and by their company.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from lrface.arrays import Array, Pixels, batches
from lrface.runtime import Session, spread
from lrface.vision import doubts
from lrface.vision.face import SIDE, TEMPLATE, Face
from lrface.vision.scanning import ANCHOR_PX, SMALLEST_PX, Level, Peak, Scanner, pyramid
from lrface.vision.spots import Spots

CROP_PX = 48
REFINER_MARGIN, JUDGE_MARGIN, CONTEXT_MARGIN = 0.25, 0.45, 1.5
LANDMARK_UNIT = 16.0
FACE_LOGIT = 1.5

_PROPOSE_LOGIT, _PLAIN_LOGIT = -1.3, 3.0
# When a small image seems to hold no face, its best few weak proposals get a look too.
_WEAK_LOGIT, _WEAK_PROPOSALS, _SMALL_IMAGE_PX = -5.0, 6, 400 * 400
# What the proposer's logit and the log of the size count beside the refiner's logit. Most mistakes are tiny.
_PROPOSER_WEIGHT, _SIZE_WEIGHT, _USUAL_PX = 0.8, 0.7, 20
# An image that is not many times a face's size has no surroundings to judge by, and was likely cut out for that face.
_CUT_OUT_SIDES, _CUT_OUT_PRIOR = 3, 1.5
_SPOTTED_FROM_PX = 64  # a smaller image has no surroundings to show the spotter
# The least logit of a face that only the spotter sees, and what stands for the proposer's then.
_SPOT_LOGIT, _UNPROPOSED_LOGIT = -1.0, 0.6
_LEAST_PRIOR = -2.5  # once the spotter has had its say
_KEEP_LOGIT, _SURE_LOGIT = -3.0, 5.0
# How oblong an image that one face fills may be, and how far off its middle and its size that face.
_FILLED_ASPECT, _FILLING_SHIFT, _FILLING_ZOOM = 1.5, 0.3, 0.4
_ON_A_FACE = 0.45  # of its size, from its centre
_MAX_PROPOSALS = 2000
_BATCH = 32
_AS_IT_IS, _BOTH_WAYS = (1,), (1, -1)  # steps along a crop's rows
_TILE, _TILE_OVERLAP = 384, 12


@dataclass(frozen=True, slots=True)
class DetectedFace:
    face: Face
    points: Array
    confidence: float


class Detector(Protocol):
    def find(self, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> list[DetectedFace]:
        """The faces, largest first. Those under `smallest_px` need not be looked for."""


class Candidate(NamedTuple):
    """A face as the refiner has placed it."""

    face: Face
    points: Array
    logit: float
    prior: float  # the part of the logit that is not the refiner's


class Guess(NamedTuple):
    face: Face
    prior: float = 0  # what is added to the refiner's logit


class Stages(NamedTuple):
    proposer: Session
    spotter: Session
    refiner: Session
    judge: Session
    context: Session


class CascadeDetector:
    def __init__(self, stages: Stages, weights: doubts.Weights) -> None:
        self.stages = stages
        self._weights = weights

    def find(self, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> list[DetectedFace]:
        likely, weak = self.guesses(pixels, smallest_px)
        return self._confirm(likely) or self._confirm(weak) or self._filling(pixels)

    def guesses(self, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> tuple[list[Guess], list[Guess]]:
        """The proposer's, as the spotter weighs them, and among the likely ones what only the spotter sees."""
        likely, weak = propose(self.stages.proposer, levels := pyramid(pixels), smallest_px)
        if min(pixels.shape[:2]) < _SPOTTED_FROM_PX or (likely and _is_cut_out(likely[0].face)):
            return likely, weak
        spots = Spots(self.stages.spotter, levels, smallest_px)
        seen = (peak for peak in spots.peaks[:_MAX_PROPOSALS] if peak.logit > _SPOT_LOGIT)
        spotted = distinct([_guess(pixels, peak._replace(logit=_UNPROPOSED_LOGIT)) for peak in seen])

        def weighed(guesses: Sequence[Guess]) -> list[Guess]:
            return [Guess(face, prior + spots.evidence(face)) for face, prior in guesses]

        likely = weighed(_unlike([*likely, *spotted][:_MAX_PROPOSALS]))
        return [each for each in likely if each.prior > _LEAST_PRIOR], weighed(weak)

    def realigned(self, face: Face) -> Face:
        """Where the detector would place a face that it has been led to."""
        return self.refined([Guess(face)])[0].face

    def refined(self, guesses: Sequence[Guess], least_logit: float = -math.inf) -> list[Candidate]:
        """One pass of the refiner."""
        rows = _outputs(self.stages.refiner, [guess.face for guess in guesses], REFINER_MARGIN)
        candidates = []
        for (face, prior), row in zip(guesses, rows, strict=True):
            if (logit := float(row[0]) + prior) > least_logit:
                points = face.locate(TEMPLATE + LANDMARK_UNIT * row[1:].view(np.complex64))
                candidates.append(Candidate(Face.from_points(face.pixels, points), points, logit, prior))
        return candidates

    def candidates(self, guesses: Sequence[Guess]) -> list[Candidate]:
        """Both passes."""
        upright = distinct(sorted(self.refined(guesses, _KEEP_LOGIT), key=lambda each: -each.logit))
        return self.refined([Guess(each.face, each.prior) for each in upright], _KEEP_LOGIT)

    def clues(self, candidates: Sequence[Candidate], rows: Sequence[int]) -> Array:
        """About those rows, in the order of `doubts.Weights`."""
        everyone, logits = [each.face for each in candidates], np.array([each.logit for each in candidates])
        faces, priors = [everyone[row] for row in rows], np.array([candidates[row].prior for row in rows])
        refined, judged = logits[rows] - priors, _outputs(self.stages.judge, faces, JUDGE_MARGIN, _BOTH_WAYS)[:, 0]
        context = _outputs(self.stages.context, faces, CONTEXT_MARGIN, _BOTH_WAYS)[:, 0]
        logits[rows] += context
        return np.column_stack([refined, judged, context, priors, doubts.company(faces, everyone, logits)])

    def _filling(self, pixels: Pixels) -> list[DetectedFace]:
        """The proposer needs a head's outline, which a tight cut-out lacks."""
        height, width = pixels.shape[:2]
        side = min(height, width)
        if side < SMALLEST_PX or max(height, width) > _FILLED_ASPECT * side:
            return []
        whole = Face.around(pixels, complex(width, height) / 2, side / SIDE)
        return [
            each
            for each in self._confirm([Guess(whole, _CUT_OUT_PRIOR)])
            if abs(each.face.centre - whole.centre) < _FILLING_SHIFT * side
            and abs(each.face.across / whole.across - 1) < _FILLING_ZOOM
        ]

    def _confirm(self, guesses: Sequence[Guess]) -> list[DetectedFace]:
        if not guesses:
            return []
        candidates = self.candidates(guesses)
        logits = [each.logit for each in candidates]
        if doubtful := [row for row, each in enumerate(candidates) if is_doubtful(each)]:
            for row, logit in zip(doubtful, self._weights.logits(self.clues(candidates, doubtful)), strict=True):
                logits[row] = float(logit)
        found = [
            DetectedFace(each.face, each.points, _confidence(each, logit))
            for each, logit in zip(candidates, logits, strict=True)
            if logit > FACE_LOGIT
        ]
        return sorted(distinct(sorted(found, key=lambda each: -each.confidence)), key=lambda each: -each.face.size_px)


def _outputs(network: Session, faces: Sequence[Face], margin: float, ways: Sequence[int] = _AS_IT_IS) -> Array:
    """A row a face: the mean over the ways in which its crop is read."""

    def rows_for(batch: Sequence[Face]) -> Any:
        crops = [face.crop(CROP_PX, margin) for face in batch]
        return sum(network.run(None, {"crops": np.array([crop[:, ::way] for crop in crops])})[0] for way in ways)

    return np.concatenate(spread(rows_for, batches(faces, _BATCH))) / len(ways) if faces else np.empty((0, 1))


def _confidence(candidate: Candidate, logit: float) -> float:
    """The spotter takes a head on its side for a face too, so none is sure unless it is plain to the refiner."""
    plain = candidate.logit - candidate.prior > _PLAIN_LOGIT
    return 1 / (1 + math.exp(-(logit if plain else min(logit, _SURE_LOGIT))))


def is_doubtful(candidate: Candidate) -> bool:
    """Whether a look at its surroundings could settle it."""
    return candidate.logit < _SURE_LOGIT and not _is_cut_out(candidate.face)


def _is_cut_out(face: Face) -> bool:
    return bool(max(face.pixels.shape[:2]) < _CUT_OUT_SIDES * face.size_px)


def propose(
    proposer: Session, levels: Sequence[Level], smallest_px: float = SMALLEST_PX
) -> tuple[list[Guess], list[Guess]]:
    """Upright guesses at faces, best first: the likely ones and the weak ones."""
    if min(levels[0].pixels.shape[:2]) < SMALLEST_PX - 1:
        return [], []
    scanner, peaks = Scanner(proposer, _TILE, _TILE_OVERLAP), []
    for level in levels:
        if level.scale * ANCHOR_PX * 1.5 >= smallest_px:
            small = math.prod(level.pixels.shape[:2]) <= _SMALL_IMAGE_PX
            peaks += scanner.peaks(level, _WEAK_LOGIT if small else _PROPOSE_LOGIT)
    peaks.sort(key=lambda peak: -peak.logit)
    count = min(_MAX_PROPOSALS, sum(peak.logit > _PROPOSE_LOGIT for peak in peaks))
    guesses = [_guess(levels[0].pixels, peak) for peak in peaks[: count + _WEAK_PROPOSALS]]
    likely = _unlike(guesses[:count])
    if count and peaks[0].logit > _PLAIN_LOGIT:
        likely = [each for each in likely if not _is_part(each.face, likely[0].face)]
    return likely, guesses[count:]


def _guess(pixels: Pixels, peak: Peak) -> Guess:
    face = Face.around(pixels, peak.centre, peak.size_px / SIDE)
    prior = _PROPOSER_WEIGHT * peak.logit + _SIZE_WEIGHT * math.log(peak.size_px / _USUAL_PX)
    return Guess(face, _CUT_OUT_PRIOR if _is_cut_out(face) else prior)


def _unlike(guesses: Sequence[Guess]) -> list[Guess]:
    """Drop each guess that would show the refiner much the same as an earlier one."""
    return _apart(guesses, reach=0.25, size_ratio=1.4)


def _is_part(guess: Face, face: Face) -> bool:
    """An eye or a mouth tempts the proposer."""
    return guess.size_px < face.size_px / 2 and abs(guess.centre - face.centre) < _ON_A_FACE * face.size_px


def distinct[Placed: (DetectedFace, Candidate, Guess)](found: Sequence[Placed]) -> list[Placed]:
    """Drop each face that lies on an earlier one."""
    return _apart(found, reach=_ON_A_FACE, size_ratio=math.inf)


def _apart[Placed: (DetectedFace, Candidate, Guess)](
    found: Sequence[Placed], reach: float, size_ratio: float
) -> list[Placed]:
    if len(found) < 2:
        return list(found)
    centres = np.array([each.face.centre for each in found])
    sizes = np.array([each.face.size_px for each in found])
    larger, smaller = np.maximum(sizes[:, None], sizes), np.minimum(sizes[:, None], sizes)
    clash = (np.abs(centres[:, None] - centres) < reach * larger) & (larger < size_ratio * smaller)
    covered = np.zeros(len(found), bool)
    kept = []
    for index, row in enumerate(clash):
        if not covered[index]:
            kept.append(found[index])
            covered |= row
    return kept
