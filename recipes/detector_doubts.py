"""Learn to settle the candidates that the earlier stages leave in doubt: two more networks, and the weights."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from lrface.arrays import Array, Pixels
from lrface.vision import detector
from lrface.vision.doubts import Weights
from recipes import detector_samples as samples

_BATCH = 128
_ODDS_POWER = 0.6  # the stages' logits overlap in what they know, so their sum overstates the odds
_LEAST_ODDS = 0.8  # that a candidate is a face, at the detector's threshold
_EASY_LOGIT = 9  # from which a face has nothing to teach the judge
_LEAST_FACE_HARDNESS, _LEAST_HARDNESS, _MOST_HARDNESS = 0.15, 0.04, 0.5


def _labelled(
    cascade: detector.CascadeDetector, scenes: Iterable[samples.Scene]
) -> Iterator[tuple[list[detector.Candidate], dict[int, bool]]]:
    """Each scene's candidates, and by row whether they are faces, where the labels tell."""
    for scene in scenes:
        candidates = cascade.candidates(cascade.guesses(scene.pixels)[0])
        known = (row for row, each in enumerate(candidates) if scene.is_face(each.face) or scene.is_clear(each.face))
        yield candidates, {row: scene.is_face(candidates[row].face) for row in known}


def weights(cascade: detector.CascadeDetector, unseen: Iterable[samples.Scene]) -> Weights:
    """The networks are too sure of the scenes that they were trained on."""
    clues, is_face = [], list[bool]()
    for candidates, truth in _labelled(cascade, unseen):
        if rows := [row for row in truth if detector.is_doubtful(candidates[row])]:
            clues.append(cascade.clues(candidates, rows))
            is_face += (truth[row] for row in rows)
    fit = LogisticRegression(alpha=0.1, max_iter=1000).fit(np.vstack(clues), is_face)
    values = np.r_[fit.coef_[0], fit.intercept_ - np.log(_LEAST_ODDS)] / _ODDS_POWER
    values[-1] += detector.FACE_LOGIT
    return Weights(**dict(zip(Weights.model_fields, values.round(3).tolist(), strict=True)))


class _Doubt(NamedTuple):
    patch: Pixels
    logit: float
    is_face: bool

    @property
    def hardness(self) -> float:
        chance = expit(_ODDS_POWER * (self.logit - detector.FACE_LOGIT))
        wrong, least = (1 - chance, _LEAST_FACE_HARDNESS) if self.is_face else (chance, _LEAST_HARDNESS)
        return float(np.clip(wrong, least, _MOST_HARDNESS))


class Doubts:
    """Batches of crops, the earlier stages' logits, and whether each is a face."""

    def __init__(self, cascade: detector.CascadeDetector, scenes: Iterable[samples.Scene]) -> None:
        self._around: list[_Doubt] = []
        self._close: list[_Doubt] = []
        for candidates, truth in _labelled(cascade, scenes):
            for row, is_face in truth.items():
                if detector.is_doubtful(each := candidates[row]):
                    self._around.append(_Doubt(samples.AROUND.patch(each.face), each.logit, is_face))
                if each.logit < _EASY_LOGIT:
                    self._close.append(_Doubt(samples.CLOSE.patch(each.face), each.logit, is_face))
        self._hardness = list(accumulate(each.hardness for each in self._close))

    def for_context(self, rng: Random) -> tuple[Array, ...]:
        return _batch(rng.choices(self._around, k=2 * _BATCH), samples.AROUND, rng)

    def for_judge(self, rng: Random) -> tuple[Array, ...]:
        return _batch(rng.choices(self._close, cum_weights=self._hardness, k=_BATCH), samples.CLOSE, rng)


def _batch(doubts: list[_Doubt], look: samples.Look, rng: Random) -> tuple[Array, ...]:
    patches, logits, is_face = zip(*doubts, strict=True)
    crops = np.stack([look.sample(patch, rng) for patch in patches])
    return crops, np.array(logits, np.float32), np.array(is_face, np.float32)


def context_loss(corrections: Tensor, logits: Tensor, is_face: Tensor) -> Tensor:
    """At the detector's threshold the odds are even."""
    log_odds = _ODDS_POWER * (logits + corrections[:, 0] - detector.FACE_LOGIT)
    return functional.binary_cross_entropy_with_logits(log_odds, is_face)


def judge_loss(output: Tensor, _logits: Tensor, is_face: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(output[:, 0], is_face)
