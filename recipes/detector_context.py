"""What the context network learns from: the candidates that the first two stages leave in doubt."""

from collections.abc import Iterable
from random import Random

import numpy as np
from torch import Tensor
from torch.nn import functional

from lrface.arrays import Array, Pixels
from lrface.runtime import Session
from lrface.vision import detector
from recipes import detector_samples as samples

_BATCH = 256
_ODDS_POWER = 0.6  # the two stages' logits overlap in what they know, so their sum overstates the odds


class Doubts:
    def __init__(self, scenes: Iterable[samples.Scene], proposer: Session, refiner: Session) -> None:
        cascade = detector.CascadeDetector(proposer, refiner, context=refiner)  # candidates come before the context
        self._doubts: list[tuple[Pixels, float, bool]] = []
        for scene in scenes:
            for each in filter(detector.is_doubtful, cascade.candidates(detector.propose(proposer, scene.pixels)[0])):
                if (is_face := scene.is_face(each.face)) or scene.is_clear(each.face):
                    self._doubts.append((samples.surroundings(each.face), each.logit, is_face))

    def batch(self, rng: Random) -> tuple[Array, ...]:
        patches, logits, is_face = zip(*rng.choices(self._doubts, k=_BATCH), strict=True)
        crops = np.stack([samples.context_sample(patch, rng) for patch in patches])
        return crops, np.array(logits, np.float32), np.array(is_face, np.float32)


def loss_of(corrections: Tensor, logits: Tensor, is_face: Tensor) -> Tensor:
    """At the detector's threshold the odds are even."""
    log_odds = _ODDS_POWER * (logits + corrections[:, 0] - detector.FACE_LOGIT)
    return functional.binary_cross_entropy_with_logits(log_odds, is_face)
