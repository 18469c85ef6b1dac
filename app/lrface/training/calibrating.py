"""Measure how strangers score, on people whom the model was not fitted on, and derive a calibration from that."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from lrface.arrays import Array, batches
from lrface.evaluation.dataset import Dataset, by_person
from lrface.evaluation.metrics import STRANGER_RATE, embed_probes, enrol
from lrface.evaluation.protocol import shuffled
from lrface.recognition.calibration import (
    RUNNERS_UP,
    Calibration,
    Guard,
    chance_of,
    fisher,
    runner_up_excess,
    score_reached,
)
from lrface.recognition.curve import Curve
from lrface.recognition.gallery import FixedGallery
from lrface.recognition.mapping import Mapping, Probes, fused
from lrface.training.bursts import FRAMES, bursts

SPENT = 0.8  # of the stranger rate, which is a limit that can only be estimated
_GALLERY_PEOPLE, _PHOTOS_EACH, _BURSTS = 1000, 2, 240
_FUSED_FRAMES = (2, 4, FRAMES)
_MOST_LEVELS, _PROBES_A_LEVEL = 6, 150
_TAIL_PAIRS, _FAR_TAIL = 30, 1e-4
_SITE_SIZES = (1, 5, 15, 100, 1000)
_PEOPLE_DRAWN, _LEAST_SITES = 600, 8  # for each size of site
_UNFITTED = Calibration(centre=Curve.level(0), spread=Curve.level(1))


class Strangers(NamedTuple):
    """Probes, each against everybody in a gallery."""

    cosines: Array  # probes x enrolled
    quality: Array
    cohort_bias: Array
    people: Array  # whom each probe shows
    enrolled: Array

    def take(self, rows: Array, columns: Array | slice = slice(None)) -> Strangers:
        cosines = self.cosines[:, columns][rows]
        return Strangers(cosines, self.quality[rows], self.cohort_bias[rows], self.people[rows], self.enrolled[columns])

    def standardised(self, calibration: Calibration) -> Array:
        return calibration.standardised(self.cosines, self.quality, self.cohort_bias, len(self.enrolled))

    @property
    def of_others(self) -> Array:
        """Marks the pairs that show two different people."""
        return np.asarray(self.people[:, None] != self.enrolled)


class Population(NamedTuple):
    """A kind of site at which the stranger rate must hold. Its people and its strangers come from one of the groups."""

    groups: Sequence[Collection[str]]
    spent: Callable[[int], float] = lambda _: SPENT  # by the number of people enrolled


def calibrate(
    trials: Sequence[tuple[Mapping, Dataset]],
    known: Dataset,
    populations: Sequence[Population] = (),
    burst_count: int = _BURSTS,
    gallery_people: int = _GALLERY_PEOPLE,
    doubt: float = 1,
) -> Calibration:
    """Each trial is a mapping with people who are strangers to it, and who are looked for among the `known`."""
    photos = by_person(known.large)
    enrolled = [each for person in shuffled(known.people)[:gallery_people] for each in photos[person][:_PHOTOS_EACH]]
    measured = [
        _measure(mapping, enrol(mapping, enrolled), unseen, burst_count // len(trials)) for mapping, unseen in trials
    ]
    singles, *fusions = (_joined(each) for each in zip(*measured, strict=True))
    calibration = fit(singles, populations or [Population([known.people])], doubt)
    shifts = {
        count: _fused_shift(calibration, singles, fusion) for count, fusion in zip(_FUSED_FRAMES, fusions, strict=True)
    }
    return calibration.model_copy(update={"fused_shift": shifts})


def _measure(mapping: Mapping, gallery: FixedGallery, unseen: Dataset, count: int) -> list[Strangers]:
    """Single frames, and then each number of fused ones."""
    runs = bursts(unseen, count)
    frames, people = embed_probes(mapping, list(chain(*runs))), np.array([each.person for each in chain(*runs)])

    def strangers(probes: Probes, shown: Array) -> Strangers:
        cosines, bias = probes.vectors @ gallery.templates.T, mapping.cohort_bias(probes.vectors)
        return Strangers(cosines, probes.quality, bias, shown, gallery.names)

    measured, spans = [strangers(frames, people)], list(pairwise(accumulate(map(len, runs), initial=0)))
    for size in _FUSED_FRAMES:
        groups = [rows for span in spans for rows in batches(range(*span), size)]
        probes = [fused(frames.take(rows), mapping.parts, _UNFITTED.frame_weight_power)[0] for rows in groups]
        joined = Probes(*map(np.concatenate, zip(*probes, strict=True)))
        measured.append(strangers(joined, people[[rows[0] for rows in groups]]))
    return measured


def _joined(parts: Sequence[Strangers]) -> Strangers:
    *columns, _ = zip(*parts, strict=True)
    return Strangers(*map(np.concatenate, columns), parts[0].enrolled)  # type: ignore[call-arg]


def quality_levels(quality: Array, most: int = _MOST_LEVELS) -> dict[float, Array]:
    """The rows of each level, by its median quality."""
    count = int(np.clip(len(quality) // _PROBES_A_LEVEL, 1, most))
    return {float(np.median(quality[rows])): rows for rows in np.array_split(np.argsort(quality, kind="stable"), count)}


def fit(strangers: Strangers, populations: Sequence[Population], doubt: float = 1) -> Calibration:
    """The first population is the usual one. Few people say little about the tail, so `doubt` / people widens it."""
    levels, tails = quality_levels(strangers.quality), []
    for level in map(strangers.take, levels.values()):
        values = (fisher(level.cosines) - level.cohort_bias[:, None])[level.of_others]
        far = _far_tail(len(values))
        near = min(0.5, 100 * far)
        low, high = np.quantile(values, [1 - near, 1 - far])
        spread = max(1e-3, (high - low) / (score_reached(far) - score_reached(near)))
        tails.append((high - spread * score_reached(far), spread * (1 + doubt / len(set(strangers.people)))))
    centre, spread = (Curve(x=tuple(levels), y=values) for values in zip(*tails, strict=True))
    calibration = Calibration(centre=centre, spread=spread, usual_cohort_bias=np.median(strangers.cohort_bias))
    return calibration.model_copy(update={"guard": _guard(calibration, strangers, populations)})


def _far_tail(pairs: int) -> float:
    return float(np.clip(_TAIL_PAIRS / pairs, _FAR_TAIL, 0.1))


def _guard(calibration: Calibration, strangers: Strangers, populations: Sequence[Population]) -> Guard:
    """Draws sites of each size, and finds the threshold at which no population spends more than it may."""
    allowances, log_chances = {}, {}
    chances = np.zeros(len(populations))  # in all. A population too small for a site keeps those of the last
    for people in _SITE_SIZES:
        drawn = [_nearest_scores(calibration, strangers, population, people) for population in populations]
        if not len(drawn[0]):
            break
        allowances[people] = allowance = float(np.median(runner_up_excess(drawn[0], people)))
        for row, (scores, population) in enumerate(zip(drawn, populations, strict=True)):
            if len(scores):
                best = scores[:, 0] - Guard(allowance=Curve.level(allowance)).penalty(scores, people)
                threshold = float(np.quantile(best, 1 - population.spent(people) * STRANGER_RATE))
                chances[row] = STRANGER_RATE / max(chance_of(threshold), 1e-15)
        log_chances[people] = math.log(max(1 / SPENT, chances.max() / people))  # never looser than the Gaussian says
    # Among many people the runners-up lie in the tail, which the Gaussian fits.
    return Guard(allowance=_by_people({_SITE_SIZES[-1]: 0.0} | allowances), log_chances=_by_people(log_chances))


def _by_people(values: dict[int, float]) -> Curve:
    return Curve(x=tuple(map(math.log, sorted(values))), y=tuple(values[people] for people in sorted(values)))


def _nearest_scores(calibration: Calibration, strangers: Strangers, population: Population, people: int) -> Array:
    """A row for each stranger at each of many sites of so many people: the best scores, in order."""
    rng, kept = np.random.default_rng(people), min(people, RUNNERS_UP + 1)
    rows = [np.empty((0, kept))]
    for group in map(list, population.groups):
        members = strangers.take(np.isin(strangers.people, group), np.isin(strangers.enrolled, group))
        if len(members.enrolled) < 1.5 * people:  # too few would be left as strangers
            continue
        for _ in range(max(_LEAST_SITES, _PEOPLE_DRAWN // people // len(population.groups))):
            columns = rng.choice(len(members.enrolled), people, replace=False)
            site = members.take(~np.isin(members.people, members.enrolled[columns]), columns)
            rows.append(-np.sort(-site.standardised(calibration), axis=1)[:, :kept])
    return np.vstack(rows)


def _fused_shift(calibration: Calibration, singles: Strangers, fusion: Strangers) -> Curve:
    """How much higher fused frames' strangers score than single ones', in the poorer half and in the better."""
    shifts = {}
    for quality, rows in quality_levels(fusion.quality, most=2).items():
        level = fusion.take(rows)
        # The same people, so that their lookalikes count on both sides.
        alone = singles.take(np.isin(singles.people, level.people))
        together, apart = (each.standardised(calibration)[each.of_others] for each in (level, alone))
        far = max(_far_tail(len(together)), 10 * _FAR_TAIL)
        shifts[quality] = max(0, float(np.quantile(together, 1 - far) - np.quantile(apart, 1 - far)))
    return Curve(x=tuple(shifts), y=tuple(shifts.values()))
