"""The enrolled people as a decision sees them: a shortlist for each probe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from lrface.arrays import Array
from lrface.recognition.mapping import templates

# A confirmed frame shares its camera, light and blur with every stranger at that door, which the calibration, made on
# portraits, does not expect. Shortening its vector by this holds the stranger rate: see benchmarks/corrections.py.
SIGHTING_TRUST = 0.8


class Shortlist(NamedTuple):
    """The nearest people to each query, best first."""

    ids: Array  # queries x k
    cosines: Array
    names: list[list[str]]
    vectors: Array  # queries x k x dimension: each person's pooled template
    several_photos: Mapping[int, Array]  # by id, for those who have more than one

    @classmethod
    def joined(cls, each: Sequence[Shortlist]) -> Shortlist:
        """Of several batches of queries, cut to the shortest."""
        k = min(part.ids.shape[1] for part in each)
        return cls(
            np.vstack([part.ids[:, :k] for part in each]),
            np.vstack([part.cosines[:, :k] for part in each]),
            [names[:k] for part in each for names in part.names],
            np.vstack([part.vectors[:, :k] for part in each]),
            {person: photos for part in each for person, photos in part.several_photos.items()},
        )


class Gallery(Protocol):
    """What every way of searching gives: exactly, in a worker's memory, or in the database."""

    def __len__(self) -> int: ...

    def search(self, queries: Array, k: int) -> Shortlist: ...


@dataclass(frozen=True)
class FixedGallery:
    """People who do not change, searched exactly: for verifying, calibrating and evaluating."""

    names: Array
    templates: Array
    several_photos: Mapping[int, Array]

    @classmethod
    def of(cls, photos: Mapping[str, Array], parts: Sequence[int]) -> Self:
        """`photos` has each person's gallery vectors."""
        each = list(photos.values())
        pooled = templates(np.vstack(each), np.cumsum([0, *map(len, each)])[:-1], parts)
        return cls(np.array(list(photos)), pooled, {row: own for row, own in enumerate(each) if len(own) > 1})

    def __len__(self) -> int:
        return len(self.names)

    def search(self, queries: Array, k: int) -> Shortlist:
        cosines = queries @ self.templates.T
        ids = np.argsort(-cosines, axis=1)[:, :k]
        nearest = np.take_along_axis(cosines, ids, axis=1)
        return Shortlist(ids, nearest, self.names[ids].tolist(), self.templates[ids], self.several_photos)
