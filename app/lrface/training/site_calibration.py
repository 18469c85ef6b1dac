"""Move a model's scores to fit one site, from as few as five of its people, and say whether that helps.

A fifth of the people at a time are the strangers, and the rest are enrolled with their first photo.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lrface.arrays import Array
from lrface.errors import BadInputError
from lrface.evaluation.dataset import Dataset, by_person
from lrface.evaluation.metrics import Outcomes, embed_gallery, embed_probes, outcomes, percent
from lrface.evaluation.protocol import shuffled
from lrface.recognition.calibration import Calibration, score_reached
from lrface.recognition.curve import Curve
from lrface.recognition.gallery import FixedGallery
from lrface.recognition.mapping import Probes
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.training import Naming
from lrface.training.bursts import bursts
from lrface.training.calibrating import SPENT, quality_levels

LEAST_PEOPLE = _FOLDS = 5
_MOST_PEOPLE, _PROBES, _FRAMES_ALIKE = 2000, 3000, 2
_LEVELS = 3
_PEOPLE_IN_THE_TAIL, _WIDEST_TAIL = 3, 0.3
_DOUBT = 1.8  # standard deviations of score, for one person: a few unlike people say little about their visitors
_LEAST_GAIN = 1.0  # points of right names


class SiteFit(NamedTuple):
    calibration: Calibration
    before: Naming
    after: Naming  # on people whom that fold's shift was not fitted on
    helps: bool
    protocol: str


class _Fold(NamedTuple):
    gallery: FixedGallery
    strangers: Probes
    known: Probes
    known_people: list[str]


def fit_site(current: Recogniser, dataset: Dataset, stranger_rate: float, least_shift: Curve | None = None) -> SiteFit:
    """No score is raised by more than `least_shift` allows."""
    if len(dataset.people) < LEAST_PEOPLE:
        message = f"Calibration needs usable photos of {LEAST_PEOPLE} people, and has {len(dataset.people)}."
        raise BadInputError("too_few_people", message)
    dataset = dataset.of(shuffled(dataset.people)[:_MOST_PEOPLE])
    folds, people = _folds(current, dataset), len(dataset.people)

    def shifted(shift: Curve | None) -> Recogniser:
        return current.calibrated(current.calibration.model_copy(update={"site_shift": shift}))

    best = [_judged(shifted(None), fold, stranger_rate)[1].scores for fold in folds]

    def fitted(without: int | None = None) -> Recogniser:
        used = [number for number in range(_FOLDS) if number != without]
        quality = np.concatenate([folds[number].strangers.quality for number in used])
        scores = np.concatenate([best[number] for number in used])
        shift = _shift(current.calibration, scores, quality, people, stranger_rate)
        if least_shift:
            shift = Curve(x=shift.x, y=np.maximum(shift.y, least_shift(list(shift.x))).tolist())
        return shifted(shift)

    before = _naming([current] * _FOLDS, folds, stranger_rate)
    after = _naming(map(fitted, range(_FOLDS)), folds, stranger_rate)
    final = fitted()
    if before.strangers > 100 * stranger_rate:
        # A shift fitted without a pair of lookalikes cannot stop them, and a stricter one needs no such proof.
        helps = _naming([final] * _FOLDS, folds, stranger_rate).strangers < before.strangers
    else:
        safe = max(after.strangers, after.wrong) <= 100 * stranger_rate
        helps = safe and after.right >= before.right + _LEAST_GAIN
    return SiteFit(final.calibration, before, after, helps, _description(dataset))


def _folds(recogniser: Recogniser, dataset: Dataset) -> list[_Fold]:
    photos, people = by_person(dataset.large), shuffled(dataset.people)
    enrolled = embed_gallery(recogniser.mapping, [photos[person][0] for person in people])
    others = Dataset([sample for own in photos.values() for sample in own[1:] or own], dataset.small)
    samples = [sample for run in bursts(others, _PROBES // _FRAMES_ALIKE, _FRAMES_ALIKE) for sample in run]
    # People without a probe could leave a fold empty.
    samples += [photos[person][-1] for person in sorted(set(people) - {sample.person for sample in samples})]
    probes, shown = embed_probes(recogniser, samples), np.array([sample.person for sample in samples])
    groups = [people[start::_FOLDS] for start in range(_FOLDS)]
    folds = []
    for strangers, known in zip(groups, groups[1:] + groups[:1], strict=True):
        rest = {person: vectors for person, vectors in enrolled.items() if person not in strangers}
        gallery, rows = FixedGallery.of(rest, recogniser.mapping.parts), np.isin(shown, known)
        folds.append(_Fold(gallery, probes.take(np.isin(shown, strangers)), probes.take(rows), shown[rows].tolist()))
    return folds


def _judged(recogniser: Recogniser, fold: _Fold, stranger_rate: float) -> tuple[Outcomes, Outcomes]:
    """Of the enrolled people's probes, and of the strangers'."""
    known, strangers = (recogniser.decide(each, fold.gallery, stranger_rate) for each in (fold.known, fold.strangers))
    return outcomes(known, fold.known_people), outcomes(strangers, [""] * len(strangers))


def _naming(by_fold: Iterable[Recogniser], folds: list[_Fold], stranger_rate: float) -> Naming:
    judged = [_judged(each, fold, stranger_rate) for each, fold in zip(by_fold, folds, strict=True)]
    return Naming(
        right=percent(np.concatenate([known.right for known, _ in judged])),
        wrong=percent(np.concatenate([known.wrong for known, _ in judged])),
        strangers=percent(np.concatenate([strangers.named for _, strangers in judged])),
    )


def _shift(calibration: Calibration, best: Array, quality: Array, people: int, stranger_rate: float) -> Curve:
    """Few people show only the near tail of strangers' best scores. The Gaussian carries that on to the rate."""
    enrolled = max(1, people - people // _FOLDS)
    seen = max(SPENT * stranger_rate, min(_WIDEST_TAIL, _PEOPLE_IN_THE_TAIL / people))
    onwards = score_reached(SPENT * stranger_rate / enrolled) - score_reached(seen / enrolled)
    margin = onwards + _DOUBT / math.sqrt(people) - calibration.threshold(stranger_rate, enrolled)
    levels = quality_levels(quality, _LEVELS)
    return Curve(
        x=tuple(levels), y=tuple(float(np.quantile(best[rows], 1 - seen)) + margin for rows in levels.values())
    )


def _description(dataset: Dataset) -> str:
    probes = "their real small faces, and their photos" if dataset.small else "their photos"
    lone = sum(len(own) == 1 for own in by_person(dataset.large).values())
    caveat = f" {lone} have only the enrolled photo to probe with, which flatters the right names." if lone else ""
    return (
        f"{len(dataset.people)} people, a fifth at a time as strangers; "
        f"the probes are {probes} through simulated cameras.{caveat}"
    )
