"""One collection's people, searched in the database: pgvector finds ids, and the vaults say who they are."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from lrface.arrays import Array, batches
from lrface.errors import UnavailableError
from lrface.recognition.gallery import Shortlist
from lrface.search import pgvector
from lrface.search.sketches import Sketches
from lrface.storage import search_sets, vectors
from lrface.storage.database import EVERYONE, Database, read_state
from lrface.storage.search_sets import SearchSet

LARGEST_EXACT = 10_000  # people. A larger collection is sketched
_SPARE = 4  # people, since pgvector ranks them by rounded vectors
_CANDIDATES_EACH = 8  # for each one wanted, in a million
_AT_ONCE, _QUERIES_AT_ONCE = 5000, 16


@dataclass(frozen=True)
class StoredPeople:
    database: Database
    space: str
    parts: tuple[int, ...]
    collection: str
    size: int
    sketches: Sketches | None

    def __len__(self) -> int:
        return self.size

    def search(self, queries: Array, k: int) -> Shortlist:
        with self.database.read() as connection:
            if found := search_sets.find(connection, self.space, self.collection):
                each = [self._search(connection, found, batch, k) for batch in batches(queries, _QUERIES_AT_ONCE)]
                return Shortlist.joined(each)
            if read_state(connection).space != self.space:
                raise UnavailableError("model_changed", "Another model was activated meanwhile. Try again.")
        return self._ranked(vectors.NOBODY, queries, k)

    def _search(self, connection: Connection, within: SearchSet, queries: Array, k: int) -> Shortlist:
        wanted = k + _SPARE
        while True:
            proposed = [
                pgvector.search(connection, within.id, query, wanted, among)
                for query, among in zip(queries, self._candidates(queries, wanted), strict=True)
            ]
            people = vectors.people(connection, self.space, list(set().union(*proposed)), time.time())
            fewest = min(len(set(people.ids).intersection(ids)) for ids in proposed)
            if fewest >= min(k, within.size) or wanted >= self.size:
                return self._ranked(people, queries, k)
            wanted *= 4  # people who are erased, or whose photos have expired, took the places

    def _candidates(self, queries: Array, wanted: int) -> list[Array] | list[None]:
        if not self.sketches:
            return [None] * len(queries)
        return list(self.sketches.candidates(queries, round(wanted * _CANDIDATES_EACH * max(1, self.size / 1e6))))

    def _ranked(self, people: vectors.People, queries: Array, k: int) -> Shortlist:
        photos, pooled = people.pooled(self.parts)
        pooled = pooled.reshape(-1, queries.shape[1])
        cosines = queries @ pooled.T
        rows = np.argsort(-cosines, axis=1)[:, :k]
        return Shortlist(
            np.array(people.ids, np.int64)[rows],
            np.take_along_axis(cosines, rows, axis=1),
            np.array(people.names, object)[rows].tolist(),
            pooled[rows],
            photos,
        )


def caught_up_sketches(
    connection: Connection, sets: Collection[SearchSet], old: Mapping[int, Sketches], changed: set[int]
) -> dict[int, Sketches]:
    """By set, for the large ones."""
    sizes = {each.id: each.size for each in sets if each.size > LARGEST_EXACT}
    held = {} if EVERYONE in changed else {set_id: old[set_id] for set_id in old.keys() & sizes.keys()}
    for ids in batches(list(changed) if held else [], _AT_ONCE):
        for set_id, rows in pgvector.sketches_of(connection, ids).items():
            if set_id in held:
                held[set_id] = held[set_id].updated(rows)
    for set_id, size in sizes.items():
        if set_id not in held or held[set_id].worn(size):
            held[set_id] = Sketches.of(pgvector.all_sketches(connection, set_id))
    return held
