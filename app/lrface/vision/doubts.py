"""Settle a face that the refiner leaves in doubt, by a weighted sum of clues."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from lrface.arrays import Array
from lrface.vision.face import Face

_LIKE_SIZE = 0.35  # as a logarithm
_ON_TOP, _ROW = 0.6, 1.5  # in the face's own sizes
_EVEN_LOGIT = 2.5


class Weights(BaseModel, frozen=True):
    """Of each clue in the logit. `recipes/detector_doubts.py` fits them."""

    refiner: float
    judge: float  # this and the next are means of the face's logit and its mirror image's
    context: float
    prior: float
    company: float
    bias: float

    def logits(self, clues: Array) -> Array:
        """`clues` has a row a face, and a column for each field but the last."""
        *weights, bias = self.__dict__.values()
        return np.asarray(clues @ weights + bias)


def company(faces: Sequence[Face], others: Sequence[Face], their_logits: Array) -> Array:
    """For each face, the log of how many likely faces of its size stand in a row with it, as a crowd's do."""
    sizes, their_sizes = (np.array([face.size_px for face in each]) for each in (faces, others))
    centres, their_centres = (np.array([face.centre for face in each]) for each in (faces, others))
    apart = (their_centres - centres[:, None]) / sizes[:, None]
    alike = np.exp(-((np.log(their_sizes / sizes[:, None]) / _LIKE_SIZE) ** 2) / 2)
    beside = (np.abs(apart) > _ON_TOP) / (1 + (apart.imag / _ROW) ** 2)
    likely = 1 / (1 + np.exp(_EVEN_LOGIT - their_logits))
    return np.asarray(np.log1p((alike * beside) @ likely))
