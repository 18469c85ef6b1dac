"""What every method yields: a gallery mapping and a probe mapping into one space."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lrface.arrays import Array
from lrface.vision.face import Face


class Probes(NamedTuple):
    vectors: Array
    quality: Array  # from 0 to 1: what the calibration goes by

    def take(self, rows: Sequence[int] | Array | slice) -> Probes:
        return Probes(self.vectors[rows], self.quality[rows])


class Mapping(Protocol):
    @property
    def parts(self) -> tuple[int, ...]:
        """The lengths of the vectors' parts, each of which has a length of at most 1."""

    def gallery(self, faces: Sequence[Face]) -> Array: ...

    def probe(self, faces: Sequence[Face], thorough: bool = False) -> Probes:
        """`thorough` spends more time on small faces, for a better vector."""

    def cohort_bias(self, vectors: Array) -> Array:
        """For each probe, how much its cosines owe to its being a common sort of face."""


def unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.asarray(vectors / (lengths[..., None] + 1e-12), np.float32)


def split(vectors: Array, parts: Sequence[int]) -> list[Array]:
    return np.split(vectors, np.cumsum(parts)[:-1], axis=-1)


def directions(vectors: Array, parts: Sequence[int]) -> Array:
    """With each part at full length."""
    return np.hstack([unit(part) for part in split(vectors, parts)])


def templates(vectors: Array, starts: Array, parts: Sequence[int]) -> Array:
    """Pool each run of gallery vectors, one person's photos, into the mean direction.

    A poor photo's vector is short. It weighs little, and a person with only poor photos stays short.
    """
    if len(starts) == len(vectors):
        return vectors
    pooled = []
    for part in split(vectors, parts):
        longest = np.maximum.reduceat(np.linalg.norm(part, axis=1), starts)
        pooled.append(unit(np.add.reduceat(part, starts)) * longest[:, None])
    return np.hstack(pooled)


def fused(frames: Probes, parts: Sequence[int], weight_power: float) -> tuple[Probes, float]:
    """Several frames of one person as one probe, the better frames weighing more; and how many it is worth."""
    weights = frames.quality**weight_power + 1e-9
    pieces = [
        unit(weights @ part) * (weights @ np.linalg.norm(part, axis=1) / weights.sum())
        for part in split(frames.vectors, parts)
    ]
    probe = Probes(np.hstack(pieces).astype(np.float32)[None], frames.quality.max(keepdims=True))
    return probe, float(weights.sum() ** 2 / (weights @ weights))
