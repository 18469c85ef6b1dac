"""Forty bytes for each vector, which are scanned whole to find the few that are worth comparing exactly.

A sketch is the signs of a vector along fixed directions. Faces are spread too evenly for a graph or for clusters to
lead to the right one: docs/scale.md has the figures.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from lrface.arrays import Array

BITS = 320
# As the database sends them.
ROW = np.dtype([("id", ">i8"), ("sketch", np.uint8, BITS // 8)])
_GROUP = 4  # the bits that one table look-up scores
_SCAN_BLOCK = 64
_MOST_CHANGED = 1 / 64  # of the rows


@cache
def _directions(dimension: int) -> Array:
    """Stored sketches depend on these. NumPy never changes this generator, and the nearest tight frame is unique."""
    left, _, right = np.linalg.svd(np.random.RandomState(0).standard_normal((dimension, BITS)), full_matrices=False)
    return np.asarray(left @ right, np.float32)


def sketch(vectors: Array) -> Array:
    return np.packbits(vectors @ _directions(vectors.shape[1]) > 0, axis=1, bitorder="little")


class _Scan(NamedTuple):
    ids: Array
    codes: Any

    @classmethod
    def of(cls, chunks: Iterable[Array]) -> Self:
        """To FAISS, signs are product codes whose centroids are the corners of a cube."""
        import faiss  # slow to import, and small galleries never need it

        plain, ids = faiss.IndexPQ(BITS, BITS // _GROUP, _GROUP, faiss.METRIC_INNER_PRODUCT), [np.empty(0, np.int64)]
        corners = 2 * (np.arange(2**_GROUP)[:, None] >> np.arange(_GROUP) & 1) - 1
        faiss.copy_array_to_vector(np.tile(corners.ravel(), BITS // _GROUP).astype(np.float32), plain.pq.centroids)
        plain.is_trained = True
        for rows in chunks:
            plain.add_sa_codes(np.ascontiguousarray(rows["sketch"]))
            ids.append(rows["id"].astype(np.int64))
        codes = faiss.IndexPQFastScan(plain, _SCAN_BLOCK)  # type: ignore[arg-type]  # the stubs lack this form
        return cls(np.concatenate(ids), codes)

    def best(self, along: Array, count: int) -> tuple[Array, Array]:
        estimates, rows = self.codes.search(along, min(count, len(self.ids)))
        return estimates, self.ids[rows]


@dataclass(frozen=True)
class Sketches:
    """Immutable. An outdated or erased row may still be proposed, so whoever asks must check."""

    _loaded: _Scan
    _added: _Scan
    _added_rows: Array

    @classmethod
    def of(cls, chunks: Iterable[Array]) -> Self:
        """Each chunk is an array of `ROW`."""
        return cls(_Scan.of(chunks), _Scan.of([]), np.empty(0, ROW))

    def updated(self, rows: Array) -> Sketches:
        kept = self._added_rows[~np.isin(self._added_rows["id"], rows["id"])]
        added = np.concatenate([kept, rows], dtype=ROW)
        return Sketches(self._loaded, _Scan.of([added]), added)

    def worn(self, size: int) -> bool:
        """Whether so many rows were added, or are not among the `size` living, that it should be loaded again."""
        loaded, added = len(self._loaded.ids), len(self._added_rows)
        return max(added, loaded + added - size) > _MOST_CHANGED * loaded

    def candidates(self, queries: Array, count: int) -> Array:
        """Queries x count ids. Only the stored side is rounded to signs, which halves the error."""
        along = np.ascontiguousarray(queries @ _directions(queries.shape[1]), np.float32)
        found = [scan.best(along, count) for scan in (self._loaded, self._added) if len(scan.ids)]
        estimates, ids = map(np.hstack, zip(*found, strict=True))
        return np.take_along_axis(ids, np.argsort(-estimates, axis=1)[:, :count], axis=1)
