"""Learn to settle the candidates that the first two stages leave in doubt: the context network, and the weights."""

from collections.abc import Iterable, Iterator
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from lrface.arrays import Array, Pixels
from lrface.recognition import shipped
from lrface.runtime import open_session
from lrface.vision import detector
from lrface.vision.doubts import Weights
from recipes import detector_samples as samples

_BATCH = 256
_ODDS_POWER = 0.6  # the two stages' logits overlap in what they know, so their sum overstates the odds
_LEAST_ODDS = 2 / 3  # that a candidate is a face, at the detector's threshold


class Stages:
    def __init__(self, proposer: bytes, refiner: bytes, context: bytes) -> None:
        self._proposer = open_session(proposer)
        self._cascade = detector.CascadeDetector(
            self._proposer, open_session(refiner), open_session(context), shipped.clue_weights()
        )

    def doubts(self, scenes: Iterable[samples.Scene]) -> Iterator[tuple[list[detector.Candidate], dict[int, bool]]]:
        """Each scene's candidates, and by row whether the doubtful ones are faces, where the labels tell."""
        for scene in scenes:
            candidates = self._cascade.candidates(detector.propose(self._proposer, scene.pixels)[0])
            doubtful = {row: each.face for row, each in enumerate(candidates) if detector.is_doubtful(each)}
            known = (row for row, face in doubtful.items() if scene.is_face(face) or scene.is_clear(face))
            yield candidates, {row: scene.is_face(doubtful[row]) for row in known}

    def weights(self, unseen: Iterable[samples.Scene]) -> Weights:
        """The networks are too sure of the scenes that they were trained on."""
        clues, is_face = [], list[bool]()
        for candidates, truth in self.doubts(unseen):
            if truth:
                clues.append(self._cascade.clues(candidates, list(truth)))
                is_face += truth.values()
        fit = LogisticRegression(C=10, max_iter=1000).fit(np.vstack(clues), is_face)
        values = np.r_[fit.coef_[0], fit.intercept_ - np.log(_LEAST_ODDS)] / _ODDS_POWER
        values[-1] += detector.FACE_LOGIT
        return Weights(**dict(zip(Weights.model_fields, values.round(3).tolist(), strict=True)))


class Doubts:
    def __init__(self, scenes: Iterable[samples.Scene], stages: Stages) -> None:
        self._doubts: list[tuple[Pixels, float, bool]] = [
            (samples.surroundings(candidates[row].face), candidates[row].logit, is_face)
            for candidates, truth in stages.doubts(scenes)
            for row, is_face in truth.items()
        ]

    def batch(self, rng: Random) -> tuple[Array, ...]:
        patches, logits, is_face = zip(*rng.choices(self._doubts, k=_BATCH), strict=True)
        crops = np.stack([samples.context_sample(patch, rng) for patch in patches])
        return crops, np.array(logits, np.float32), np.array(is_face, np.float32)


def loss_of(corrections: Tensor, logits: Tensor, is_face: Tensor) -> Tensor:
    """At the detector's threshold the odds are even."""
    log_odds = _ODDS_POWER * (logits + corrections[:, 0] - detector.FACE_LOGIT)
    return functional.binary_cross_entropy_with_logits(log_odds, is_face)
