"""Turn cosines into scores that mean the same for every probe, and a stranger rate into a threshold.

Strangers' cosines, after Fisher's atanh, are taken as Gaussian in their upper tail. The centre and
spread of that tail are measured for several levels of probe quality.
"""

from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from lrface.arrays import Array

_NORMAL = NormalDist()
_MAX_LEVELS = 6
_PROBES_PER_LEVEL = 150
_TAIL_PAIRS = 30
# A site's own people share a camera, and often looks, so they are more alike than calibration
# knows. A small gallery is therefore held to the threshold of a larger one.
_PEOPLE_ADDED = 300


class Calibration(BaseModel, frozen=True):
    quality: list[FiniteFloat] = Field(min_length=1)
    centre: list[FiniteFloat]
    spread: list[Annotated[FiniteFloat, Field(gt=0)]]

    @model_validator(mode="after")
    def _same_lengths(self) -> Self:
        if not len(self.quality) == len(self.centre) == len(self.spread):
            raise ValueError("quality, centre and spread differ in length")
        return self

    @classmethod
    def fit(cls, cosines: Array, strangers: Array, quality: Array, people: int) -> Self:
        """`cosines` is probes x gallery, and `strangers` marks the pairs that show two different people."""
        order = np.argsort(quality, kind="stable")
        levels, centres, spreads = [], [], []
        for rows in np.array_split(order, int(np.clip(len(order) // _PROBES_PER_LEVEL, 1, _MAX_LEVELS))):
            values = _fisher(cosines[rows][strangers[rows]])
            far = float(np.clip(_TAIL_PAIRS / len(values), 1e-4, 0.1))
            near = min(0.5, 100 * far)
            low, high = np.quantile(values, [1 - near, 1 - far])
            spread = max(1e-3, (high - low) / (_NORMAL.inv_cdf(near) - _NORMAL.inv_cdf(far)))
            levels.append(float(np.median(quality[rows])))
            centres.append(float(high + spread * _NORMAL.inv_cdf(far)))
            # Few people say little about the tail, so allow for the error of the estimate.
            spreads.append(float(spread * (1 + 2 / people)))
        return cls(quality=levels, centre=centres, spread=spreads)

    def no_looser_than(self, other: "Calibration") -> "Calibration":
        centre = np.maximum(self.centre, np.interp(self.quality, other.quality, other.centre))
        spread = np.maximum(self.spread, np.interp(self.quality, other.quality, other.spread))
        return Calibration(quality=self.quality, centre=centre.tolist(), spread=spread.tolist())

    def scores(self, cosines: Array, quality: Array) -> Array:
        """Probes x people: standard deviations above a stranger."""
        centre = np.interp(quality, self.quality, self.centre)[:, None]
        return np.asarray((_fisher(cosines) - centre) / np.interp(quality, self.quality, self.spread)[:, None])


def threshold(stranger_rate: float, people: int) -> float:
    """The score that a stranger reaches against any of `people` at most that often."""
    return -_NORMAL.inv_cdf(stranger_rate / (people + _PEOPLE_ADDED))


def _fisher(cosines: Array) -> Array:
    return np.asarray(np.arctanh(np.minimum(np.maximum(cosines, -0.999), 0.999)))
