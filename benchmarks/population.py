"""Vectors of made-up people, spread as real ones are, from the cohorts in the shipped models."""

import numpy as np

from lrface.arrays import Array, batches
from lrface.recognition import shipped
from lrface.recognition.fusion import FusedMapping
from lrface.recognition.mapping import Mapping, Probes, split, unit

# Chosen so that a person's nearest neighbours are as near as among real faces.
# The first is the share of a vector's variance that it has from one face of the cohort: built-in, and EdgeFace.
_SHARED = (0.3, 0.7), (0.1, 0.5)
_EVEN_SHARE = 0.5  # of the rest, which favours no direction
# The cosines between a probe and its person's photo, as for real faces of 16 to 64 px.
_LIKENESS = 0.3, 0.8
_PROBE_PX, _PROBE_QUALITY = 24, 0.8
_ROWS_AT_ONCE = 20_000


class Population:
    def __init__(self, mapping: Mapping, seed: int = 0) -> None:
        """`mapping` is the default model's, with or without EdgeFace."""
        self._parts, self._rng = mapping.parts, np.random.default_rng(seed)
        normalisers, shares = [shipped.network().normaliser], [1.0]
        if isinstance(mapping, FusedMapping):
            share = float(mapping.share([_PROBE_PX])[0])
            normalisers, shares = [*normalisers, shipped.adapter().normaliser], [1 - share, share]
        self._cohorts = [each.whitened(each.cohort) for each in normalisers]
        self._weights = np.repeat(np.array(shares, np.float32), self._parts)
        self._spreads = [
            np.linalg.cholesky((1 - _EVEN_SHARE) * np.cov(each.T) + _EVEN_SHARE * np.eye(length) / length)
            for each, length in zip(self._cohorts, self._parts, strict=True)
        ]

    def people(self, count: int) -> Array:
        """A gallery vector each."""
        return np.vstack([self._people(len(rows)) for rows in batches(range(count), _ROWS_AT_ONCE)])

    def _people(self, count: int) -> Array:
        kin, commonness = self._rng.random(count), self._rng.random((count, 1))
        parts = []
        for cohort, spread, limits in zip(self._cohorts, self._spreads, _SHARED, strict=False):
            shared = np.interp(commonness, (0, 1), limits).astype(np.float32)
            own = unit(self._rng.standard_normal((count, len(spread)), np.float32) @ spread.T.astype(np.float32))
            parts.append(unit(np.sqrt(shared) * cohort[(kin * len(cohort)).astype(int)] + np.sqrt(1 - shared) * own))
        return np.hstack(parts)

    def other_photos(self, people: Array, likeness: tuple[float, float] = _LIKENESS) -> Array:
        cosines, parts = self._rng.uniform(*likeness, (len(people), 1)), []
        for own, other in zip(split(people, self._parts), split(self.people(len(people)), self._parts), strict=True):
            across = unit(other - own * (own * other).sum(axis=1, keepdims=True))
            parts.append(unit(cosines * own + np.sqrt(1 - cosines**2) * across))
        return np.hstack(parts)

    def probes(self, people: Array, likeness: tuple[float, float] = _LIKENESS) -> Probes:
        quality = np.full(len(people), _PROBE_QUALITY, np.float32)
        return Probes(self.other_photos(people, likeness) * self._weights, quality)
