"""One collection's people in a worker's memory: a search engine finds ids, and this says who they are."""

import threading
from collections.abc import Mapping, Sequence

from lrface.arrays import Array
from lrface.recognition.gallery import Shortlist
from lrface.search.memory import MemoryIndex, Neighbours
from lrface.storage.vectors import People


class PeopleIndex:
    def __init__(self, engine: MemoryIndex) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._names: dict[int, str] = {}
        self._several_photos: dict[int, Array] = {}

    def __len__(self) -> int:
        return len(self._engine)

    def update(
        self, removed: Sequence[int], names: Mapping[int, str], templates: Array, several_photos: Mapping[int, Array]
    ) -> None:
        """Remove people and add people, as one step. `templates` are in the order of `names`."""
        with self._lock:
            self._engine.update(removed, list(names), templates)
            for subject_id in removed:
                self._names.pop(subject_id, None)
                self._several_photos.pop(subject_id, None)
            self._names.update(names)
            self._several_photos.update(several_photos)

    def search(self, queries: Array, k: int) -> Shortlist:
        found = self._engine.search(queries, k)  # outside the lock, so that searches run side by side
        with self._lock:
            try:
                return self._describe(found)
            except KeyError:  # somebody was erased in between
                return self._describe(self._engine.search(queries, k))

    def _describe(self, found: Neighbours) -> Shortlist:
        ids = found.ids.tolist()
        names = [[self._names[each] for each in row] for row in ids]
        several = {each: self._several_photos[each] for row in ids for each in row if each in self._several_photos}
        return Shortlist(found.ids, found.similarities, names, self._engine.vectors(found.ids), several)


def update_all(indexes: dict[str, PeopleIndex], removed: Sequence[int], people: People, parts: Sequence[int]) -> None:
    """`indexes` has one for each collection with anybody in it."""
    (photos, pooled), rows_of = people.pooled(parts), people.rows_by_collection()
    for collection in {*rows_of, *(indexes if removed else ())}:
        rows, index = rows_of.get(collection, []), indexes.get(collection) or PeopleIndex(MemoryIndex(sum(parts)))
        names = {people.ids[row]: people.names[row] for row in rows}
        index.update(removed, names, pooled[rows], {each: photos[each] for each in names.keys() & photos.keys()})
        if len(index):
            indexes[collection] = index
        else:
            indexes.pop(collection, None)
