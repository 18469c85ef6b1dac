"""An index in memory.

New rows go to a tail that is searched exactly. A full tail is sealed with 4-bit codes, which are
scanned quickly and re-ranked exactly. There is one writer, and searches take no lock: each sees the
rows that were alive at the version it started with.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lrface.arrays import Array, batches

SEGMENT_ROWS = 32_768
_ALIVE = np.iinfo(np.int64).max
_QUERIES_AT_ONCE = 64
_MOST_SPARE_CANDIDATES = 64  # asked for in place of dead rows
_SCAN_BLOCK = 64  # twice as fast as the default of 32


class Neighbours(NamedTuple):
    ids: Array  # queries x k, best first
    similarities: Array  # their inner products with the query


class _Segment:
    def __init__(self, dimension: int) -> None:
        self.vectors = np.empty((0, dimension), np.float32)
        self.died_at = np.empty(0, np.int64)
        self.ids = np.empty(0, np.int64)
        self.rows = 0
        self.dead = 0
        self.codes: Any = None

    def append(self, ids: Sequence[int], vectors: Array) -> None:
        start, end = self.rows, self.rows + len(ids)
        if end > len(self.vectors):
            capacity = min(SEGMENT_ROWS, 2 * end)
            grown = np.empty((capacity, self.vectors.shape[1]), np.float32)
            grown[:start] = self.vectors[:start]
            self.vectors = grown
            self.died_at = np.concatenate([self.died_at[:start], np.full(capacity - start, _ALIVE)])
            self.ids = np.resize(self.ids, capacity)
        self.vectors[start:end], self.ids[start:end] = vectors, ids
        self.rows = end

    def seal(self) -> None:
        import faiss  # slow to import, and small galleries never need it

        kind = self.vectors.shape[1], faiss.ScalarQuantizer.QT_4bit, faiss.METRIC_INNER_PRODUCT
        codes = faiss.IndexSQFastScan(*kind, _SCAN_BLOCK)  # type: ignore[attr-defined]
        codes.train(self.vectors)
        codes.add(self.vectors)
        self.codes = codes

    def shortlist(self, queries: Array, k: int, rows: int, version: int) -> tuple[Array, Array]:
        """The exact cosines and the ids of at least the best k among the first `rows`."""
        if self.codes is not None and rows == SEGMENT_ROWS:
            found = self.codes.search(queries, min(rows, 2 * k + min(self.dead, _MOST_SPARE_CANDIDATES)))[1]
            alive = (self.died_at[found] > version) & (found >= 0)
            # Where dead rows have crowded the living off a shortlist, the exact search below takes over.
            if alive.sum(axis=1).min() >= 2 * k:
                cosines = (self.vectors[found] @ queries[:, :, None])[:, :, 0]
                return np.where(alive, cosines, -np.inf), self.ids[found]
        cosines = queries @ self.vectors[:rows].T
        if self.dead:
            cosines[:, self.died_at[:rows] <= version] = -np.inf
        k = min(k, rows)
        found = cosines.argpartition(-k, axis=1)[:, -k:]
        return cosines[np.arange(len(queries))[:, None], found], self.ids[found]


class _View(NamedTuple):
    version: int
    size: int
    segments: list[tuple[_Segment, int]]


class MemoryIndex:
    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self._segments = {0: _Segment(dimension)}
        self._tail = 0
        self._places: dict[int, int] = {}  # id to segment number x SEGMENT_ROWS + row
        self._view = _View(0, 0, [])

    def __len__(self) -> int:
        return self._view.size

    def update(self, removed: Iterable[int], ids: Sequence[int], vectors: Array) -> None:
        """Remove some ids and add some, as one step. To change a vector, do both."""
        version = self._view.version + 1
        for each in removed:
            if (place := self._places.pop(each, None)) is not None:
                segment = self._segments[place // SEGMENT_ROWS]
                segment.died_at[place % SEGMENT_ROWS] = version
                segment.dead += 1
        self._append(ids, vectors)
        for number in [n for n, segment in self._segments.items() if 4 * segment.dead > segment.rows]:
            self._retire(number)
        filled = [(segment, segment.rows) for segment in self._segments.values() if segment.rows]
        self._view = _View(version, len(self._places), filled)

    def _append(self, ids: Sequence[int], vectors: Array) -> None:
        while ids:
            tail = self._segments[self._tail]
            room = SEGMENT_ROWS - tail.rows
            first = self._tail * SEGMENT_ROWS + tail.rows
            self._places.update(zip(ids[:room], range(first, first + room), strict=False))
            tail.append(ids[:room], vectors[:room])
            ids, vectors = ids[room:], vectors[room:]
            if tail.rows == SEGMENT_ROWS:
                # A person's outdated rows resemble the current one, and would crowd it off a shortlist.
                if tail.dead > SEGMENT_ROWS // 512:
                    self._retire(self._tail)
                else:
                    tail.seal()
                    self._start_tail()

    def _start_tail(self) -> None:
        self._tail += 1
        self._segments[self._tail] = _Segment(self._dimension)

    def _retire(self, number: int) -> None:
        if (old := self._segments.pop(number, None)) is None:
            return
        if number == self._tail:
            self._start_tail()
        alive = np.flatnonzero(old.died_at[: old.rows] == _ALIVE)
        self._append(old.ids[alive].tolist(), old.vectors[alive])

    def search(self, queries: Array, k: int) -> Neighbours:
        view = self._view
        if not view.size:
            return Neighbours(np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0), np.float32))
        if len(queries) <= _QUERIES_AT_ONCE:
            return _search(view, queries, min(k, view.size))
        found = [_search(view, batch, min(k, view.size)) for batch in batches(queries, _QUERIES_AT_ONCE)]
        return Neighbours(*map(np.vstack, zip(*found, strict=True)))

    def vectors(self, ids: Array) -> Array:
        """So that nobody need keep a second copy. Not during an update."""
        places = [self._places[each] for each in ids.ravel().tolist()]
        if len(self._segments) == 1:
            rows = self._segments[self._tail].vectors[[place % SEGMENT_ROWS for place in places]]
        else:
            each_row = [self._segments[place // SEGMENT_ROWS].vectors[place % SEGMENT_ROWS] for place in places]
            rows = np.array(each_row, np.float32)
        return rows.reshape(*ids.shape, self._dimension)


def _search(view: _View, queries: Array, k: int) -> Neighbours:
    lists = [segment.shortlist(queries, k, rows, view.version) for segment, rows in view.segments]
    cosines, ids = (np.concatenate(column, axis=1) for column in zip(*lists, strict=True))
    best = np.arange(len(queries))[:, None], (-cosines).argsort(axis=1)[:, :k]
    return Neighbours(ids[best], cosines[best])
