"""Derive every constant of the shipped decisions: whitening and cohorts from training faces, the rest from others."""

from collections import Counter

import numpy as np
from sklearn.cluster import KMeans

from lrface.arrays import Array, batches
from lrface.evaluation.dataset import Dataset, Sample
from lrface.recognition.calibration import Calibration
from lrface.recognition.curve import Curve
from lrface.recognition.mapping import Mapping, unit
from lrface.recognition.normaliser import CohortSettings, Normaliser
from lrface.training.calibrating import Population, calibrate
from recipes.face_sets import FaceSets

SAMPLED = 8192  # faces, for a normaliser
_COHORT, _BLENDED = 2048, 3
_DOMINANT = 1.5  # times the median variance
_LOOKALIKES, _PROBE_COST, _GALLERY_COST, _RAREST_SHARE = 10, 0.8, 0.5, 0.1
_CLUSTERS = 8
_SAME_PERSON = 0.5  # EdgeFace's cosine, whitened
_PHOTOS_EACH = 2


def normaliser(vectors: Array, whitening_power: float) -> Normaliser:
    """`vectors` are of many varied faces. At a power of 1, no direction is left with more than a dominant variance."""
    variances, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    gains = np.maximum(1, variances / np.median(variances) / _DOMINANT) ** (-whitening_power / 2)
    whitening = ((axes * gains) @ axes.T).astype(np.float32)
    # Means of lookalikes are spread as real faces are, and are nobody's own.
    whitened = unit(vectors @ whitening)
    alike = np.argsort(-whitened[:_COHORT] @ whitened.T, axis=1)[:, :_BLENDED]
    cohort = unit(vectors[alike].sum(axis=1)).astype(np.float16).astype(np.float32)  # as the file will hold it
    settings = CohortSettings(
        lookalikes=_LOOKALIKES, probe_cost=_PROBE_COST, rare_crowding=0, gallery_cost=_GALLERY_COST
    )
    crowding = Normaliser(settings, cohort, whitening).crowding(whitened[-_COHORT:])
    rare = {"rare_crowding": float(np.quantile(crowding, _RAREST_SHARE))}
    return Normaliser(settings.model_copy(update=rare), cohort, whitening)


class CalibrationPeople:
    """Named strangers among LFW's people, and unnamed ones among lookalikes."""

    def __init__(self, sets: FaceSets, training: Array, held_out: Array, edgeface: Normaliser) -> None:
        named = sets.person != ""
        anonymous = _distinct(np.flatnonzero(held_out & ~named), edgeface.whitened(sets.vectors))
        self.named = _dataset(sets, np.flatnonzero(held_out & named), most_each=len(named))
        self.anonymous = _dataset(sets, anonymous)
        self.trained = _dataset(sets, np.flatnonzero(training & (sets.source == "lfw")))
        clusters = KMeans(min(_CLUSTERS, len(anonymous)), n_init=4, random_state=0).fit_predict(sets.vectors[anonymous])
        people = np.array([sample.person for sample in self.anonymous.large])
        self._clusters = [people[clusters == cluster].tolist() for cluster in set(clusters)]

    def calibrate(self, mapping: Mapping, spent_on_lookalikes: Curve, bursts: int) -> Calibration:
        known = Dataset(self.named.large + self.anonymous.large + self.trained.large)
        populations = [
            Population([self.named.people + self.trained.people]),
            Population(self._clusters, lambda people: float(spent_on_lookalikes(people))),
        ]
        trials = [(mapping, self.named), (mapping, self.anonymous)]
        return calibrate(trials, known, populations, bursts, len(known.people))


def _distinct(rows: Array, vectors: Array) -> Array:
    """A set without names shows some people twice. Only their first face is kept."""
    repeated = [
        ((vectors[batch] @ vectors[rows].T > _SAME_PERSON) & (batch[:, None] > rows)).any(axis=1)
        for batch in batches(rows, 1024)
    ]
    return np.asarray(rows[~np.concatenate(repeated)])


def _dataset(sets: FaceSets, rows: Array, most_each: int = _PHOTOS_EACH) -> Dataset:
    dataset, seen = Dataset(), Counter[str]()
    for row in rows.tolist():
        person = str(sets.person[row]) or f"#{row}"
        seen[person] += 1
        if seen[person] <= most_each:
            dataset.large.append(Sample(person, sets.face(row)))
    return dataset
