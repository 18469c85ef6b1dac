"""Turn cosines into scores that mean the same for every probe, and a stranger rate into a threshold.

Strangers' cosines, after Fisher's atanh and less the probe's cohort bias, are taken as Gaussian in their upper
tail. A score is the number of that Gaussian's standard deviations. `training.calibrating` measures the constants.
"""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt, model_validator

from lrface.arrays import Array
from lrface.recognition.curve import Curve

RUNNERS_UP = 7
_NORMAL = NormalDist()


class Guard(BaseModel, frozen=True):
    """What holds the stranger rate where people are more alike than usual. Both curves go by log(people enrolled)."""

    # How far the runners-up's mean score may exceed that of Gaussian strangers, before the excess is taken off.
    allowance: Curve = Curve.level(0)
    # The log of how many independent chances each enrolled person gives a stranger.
    log_chances: Curve = Curve.level(0)

    def penalty(self, scores: Array, people: int) -> Array:
        """When the runners-up score higher than strangers should, this site's strangers do too."""
        return np.asarray(np.maximum(0, runner_up_excess(scores, people) - self.allowance(math.log(people))))

    def chances(self, people: int) -> float:
        people = max(1, people)
        return people * math.exp(self.log_chances(math.log(people)))


class LookalikeMargin(BaseModel, frozen=True):
    """What a clear face must score over the threshold at a small site.

    Noise hides a likeness between two people and a clear face shows it, all the more through one camera. Among a
    few mixed people the runners-up are unlike both, so the guard does not notice.
    """

    by_quality: Curve = Curve.level(0)
    lead: FiniteFloat = 0  # over the runner-up, beside the least lead
    share: Curve = Curve.level(1)  # of both that applies, by the people enrolled

    def __call__(self, quality: Array, people: int) -> Array:
        return np.asarray(self.by_quality(quality) * self.share(people))


class Calibration(BaseModel, frozen=True):
    # The strangers' Gaussian, by the probe's quality.
    centre: Curve
    spread: Curve
    guard: Guard = Guard()
    lookalike_margin: LookalikeMargin = LookalikeMargin()
    # What is taken off the scores, by quality: of so many fused frames, and at one site.
    fused_shift: dict[PositiveInt, Curve] = {}
    site_shift: Curve | None = None
    # An unfamiliar camera makes a face look rare. Under so many people, too few runners-up would show that.
    usual_cohort_bias: FiniteFloat = 0
    people_that_show_it: PositiveInt = 30
    # One photo or frame among n is judged alone at a cost of this times log(2n), since each is one more chance.
    single_view_cost: FiniteFloat | None = 0.3
    frame_weight_power: FiniteFloat = Field(2, ge=0, le=16)  # of the quality
    least_quality: FiniteFloat = 0.15
    least_lead: FiniteFloat = 0.25

    @model_validator(mode="after")
    def _has_spread(self) -> Self:
        if min(self.spread.y) <= 0:
            raise ValueError("the spread must be above zero")
        return self

    def standardised(self, cosines: Array, quality: Array, cohort_bias: Array, people: int) -> Array:
        """Scores before the guard and the shifts. `cosines` has a row a probe."""
        if (doubt := 1 - people / self.people_that_show_it) > 0:
            cohort_bias = cohort_bias + doubt * np.maximum(0, self.usual_cohort_bias - cohort_bias)
        centre = self.centre(quality) + cohort_bias
        return np.asarray((fisher(cosines) - centre[:, None]) / self.spread(quality)[:, None])

    def guarded(self, scores: Array, quality: Array, people: int, frames: float = 1) -> Array:
        """The final scores, from each probe's standardised ones, best first."""
        shift = self.guard.penalty(scores, people)
        if frames > 1 and self.fused_shift:
            counts = sorted(self.fused_shift)
            shifts = np.array([0 * quality, *(self.fused_shift[count](quality) for count in counts)])
            shift = shift + [np.interp(math.log(frames), np.log([1, *counts]), column) for column in shifts.T]
        if self.site_shift:
            shift = shift + self.site_shift(quality)
        return np.asarray(scores - shift[:, None])

    def cost_of_one_view(self, views: int) -> float:
        return math.inf if self.single_view_cost is None else self.single_view_cost * math.log(2 * views)

    def lead_needed(self, people: int) -> float:
        return self.least_lead + self.lookalike_margin.lead * float(self.lookalike_margin.share(people))

    def threshold(self, stranger_rate: float, people: int) -> float:
        """The score that a stranger reaches against any of `people` at most that often."""
        return score_reached(min(0.5, stranger_rate / self.guard.chances(people)))


def fisher(cosines: Array) -> Array:
    return np.asarray(np.arctanh(np.minimum(np.maximum(cosines, -0.999), 0.999)))


def score_reached(chance: float) -> float:
    """The score that a stranger reaches against one person with that chance."""
    return -_NORMAL.inv_cdf(chance)


def chance_of(score: float) -> float:
    """The inverse of `score_reached`."""
    return math.erfc(score / math.sqrt(2)) / 2


def runner_up_excess(scores: Array, people: int) -> Array:
    """For each row, sorted best first, its runners-up's mean less that of Gaussian strangers. Zero without any."""
    if not (count := min(RUNNERS_UP, scores.shape[1] - 1)):
        return np.zeros(len(scores))
    return np.asarray(scores[:, 1 : count + 1].sum(axis=1) / count - _expected_runners_up(people, count))


@lru_cache(256)
def _expected_runners_up(people: int, count: int) -> float:
    """The expected mean of the second, third, ... highest of `people` standard normal scores."""
    return sum(score_reached((rank + 0.5) / max(people, count + 1)) for rank in range(1, count + 1)) / count
