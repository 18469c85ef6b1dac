"""Whether a photo contradicts the gallery, judged by gallery vectors alone so that no network runs again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lrface.arrays import Array
from lrface.recognition.calibration import RUNNERS_UP, Calibration, chance_of
from lrface.recognition.fusion import FusedMapping
from lrface.recognition.gallery import Gallery
from lrface.recognition.mapping import Mapping, Probes, directions
from lrface.recognition.network import NetworkMapping
from lrface.recognition.recogniser import Lead, Recogniser
from lrface.vision.face import SIDE


class Limits(NamedTuple):
    least_own_score: float  # against the person's other photos
    others_chance: float  # a stranger's chance below which a photo plainly shows somebody else


# Chosen by benchmarks.mistakes.
BUILT_IN = Limits(1.25, 1e-3)
WITH_EDGEFACE = Limits(2.25, 1e-3)
_PLAIN_LEAD = 2  # of somebody else over the person named. Less is a twin, or a second entry that was let in before


class Contradiction(NamedTuple):
    looks_like: Lead | None  # None where the photo is only unlike the person's others


@dataclass(frozen=True)
class PhotoJudge:
    mapping: Mapping
    calibration: Calibration
    shares: tuple[float, ...]  # of the vectors' parts in a score
    limits: Limits

    @classmethod
    def of(cls, recogniser: Recogniser) -> Self | None:
        """None for the papers' methods, whose scores are calibrated only between a photo and a small probe."""
        mapping = recogniser.mapping
        calibration = recogniser.calibration.model_copy(update={"site_shift": None})  # it describes the cameras
        if isinstance(mapping, NetworkMapping):
            return cls(mapping, calibration, (1,), BUILT_IN)
        if not isinstance(mapping, FusedMapping):
            return None
        if recogniser.primary_check:  # the calibration knows nothing of this backbone
            return cls(mapping, calibration, (1, 0), BUILT_IN)
        share = float(mapping.share([SIDE])[0])
        return cls(mapping, calibration, (1 - share, share), WITH_EDGEFACE)

    def contradictions(self, name: str, photos: Array, known: Array, gallery: Gallery) -> dict[int, Contradiction]:
        """By row of `photos`, which are to join the `known` ones of that person."""
        found = {}
        own_scores = self.scores(photos, known) if len(known) else np.full(len(photos), -np.inf)
        for row, leads in enumerate(self.others(photos, [name] * len(photos), gallery)):
            if leads and leads[0].score > own_scores[row] + _PLAIN_LEAD:
                found[row] = Contradiction(leads[0])
        if plain := list(found):
            # A poorer photo of the same face would otherwise get in where the clear ones were refused.
            alike = np.array([self.scores(photos, photos[[row]]) for row in plain])
            least = np.maximum(self.calibration.threshold(self.limits.others_chance, 1), own_scores + _PLAIN_LEAD)
            for row in np.flatnonzero(alike.max(axis=0) >= least).tolist():
                found.setdefault(row, found[plain[alike[:, row].argmax()]])
        rest = [row for row in range(len(photos)) if row not in found]
        return found | {rest[place]: Contradiction(None) for place in self.misfits(photos[rest], known)}

    def others(self, photos: Array, names: Sequence[str], gallery: Gallery) -> list[list[Lead]]:
        """For each photo, whom it plainly shows besides the person named, best first."""
        probes, people = self._probes(photos), len(gallery)
        nearest = gallery.search(probes.vectors, RUNNERS_UP + 2)
        found: list[list[Lead]] = [[] for _ in names]
        if not nearest.ids.size:
            return found
        people = max(people, nearest.ids.shape[1])  # somebody may be enrolled between the count and the search
        scores = self._standardised(nearest.cosines, probes, people)
        threshold = self.calibration.threshold(self.limits.others_chance, people)
        chances = self.calibration.guard.chances(people)
        margins = self.calibration.lookalike_margin(probes.quality, people)
        for row in np.flatnonzero(scores[:, 0] >= threshold).tolist():
            ranks = [rank for rank, each in enumerate(nearest.names[row]) if each != names[row]]
            if ranks and scores[row, ranks[0]] >= threshold:
                (guarded,) = self.calibration.guarded(scores[row, ranks][None], probes.quality[[row]], people)
                guarded -= margins[row]  # a lookalike who is refused would get the other's name from then on
                found[row] = [
                    Lead(nearest.names[row][rank], score, chances * chance_of(score))
                    for rank, score in zip(ranks, guarded.tolist(), strict=True)
                    if score >= threshold
                ]
        return found

    def misfits(self, photos: Array, known: Array) -> list[int]:
        """The rows that are unlike the rest. With nothing known, the most typical photo stands for the person."""
        if not len(photos) or len(photos) + len(known) < 2:
            return []
        likeness = self._probes(photos).vectors @ self._directions(known if len(known) else photos).sum(axis=0)
        # Rounded, so that of two photos the first stands.
        order = np.argsort(-likeness.astype(float).round(3), kind="stable").tolist()
        kept, odd = known.reshape(-1, photos.shape[1]), []
        for row in order:
            if len(kept) and self.scores(photos[[row]], kept)[0] < self.limits.least_own_score:
                odd.append(row)
            else:
                kept = np.vstack([kept, photos[[row]]])
        return sorted(odd)

    def scores(self, photos: Array, known: Array) -> Array:
        """Against one person's photos: pooled, or the most alike at the cost of its being one of several."""
        probes = self._probes(photos)
        # At full length, since a poor enrolled photo is no evidence against a new one.
        references = self._directions(np.vstack([known.sum(axis=0), known]))
        scores = self._standardised(probes.vectors @ references.T, probes, self.calibration.people_that_show_it)
        single = scores[:, 1:].max(axis=1) - self.calibration.cost_of_one_view(len(known))
        return np.asarray(np.maximum(scores[:, 0], single))

    def trust(self, photos: Array) -> Array:
        """Near 1 for a good photo. A poor one's vector is short."""
        return np.asarray(np.linalg.norm(photos[:, : self.mapping.parts[0]], axis=1))

    def _directions(self, vectors: Array) -> Array:
        return directions(vectors, self.mapping.parts)

    def _probes(self, photos: Array) -> Probes:
        weights = np.repeat(np.array(self.shares, np.float32), self.mapping.parts)
        return Probes(self._directions(photos) * weights, self.trust(photos))

    def _standardised(self, cosines: Array, probes: Probes, people: int) -> Array:
        return self.calibration.standardised(cosines, probes.quality, self.mapping.cohort_bias(probes.vectors), people)
