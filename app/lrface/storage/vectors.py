"""Each face's vector in a model's space, and the reads that keep a worker's index current."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.arrays import Array
from lrface.recognition.gallery import SIGHTING_TRUST
from lrface.recognition.mapping import templates
from lrface.storage import places, vault
from lrface.storage.database import Write
from lrface.storage.faces import UNEXPIRED, WITH_CROP
from lrface.storage.subjects import WITH_NAME, names, read_name
from lrface.storage.tables import changes, crop_vault, faces, subjects, vector_vault, vectors

_FLOAT = np.dtype("<f4")
_IDS_A_READ = 50_000
_IN_SPACE = (vectors.c.face_id == faces.c.id) & (vectors.c.space == sql.bindparam("space"))
UNPROJECTED = ~sql.exists().where(_IN_SPACE)
_WITH_DATA = vector_vault.c.id == vectors.c.slot
_PEOPLE = (
    sql.select(subjects.c.id, subjects.c.collection, names.c.data, vector_vault.c.data, faces.c.from_sighting)
    .select_from(subjects.join(names, WITH_NAME).join(faces).join(vectors, _IN_SPACE).join(vector_vault, _WITH_DATA))
    .where(UNEXPIRED)
    .order_by(faces.c.subject_id)
)
_SOME_PEOPLE = _PEOPLE.where(faces.c.subject_id.in_(sql.bindparam("ids", expanding=True)))
_RANGE_OF_PEOPLE = _PEOPLE.where(faces.c.subject_id.between(sql.bindparam("first"), sql.bindparam("last")))
_CHANGED = sql.select(changes.c.subject_id).where(changes.c.revision > sql.bindparam("revision"))


class People(NamedTuple):
    ids: list[int]
    collections: list[str]
    names: list[str]
    vectors: Array  # a row a face, person after person
    starts: Array  # the first row of each person
    from_sighting: Array  # for each row

    def pooled(self, parts: Sequence[int]) -> tuple[dict[int, Array], Array]:
        """As they are searched: by id, the photos of those who have several; and a template a person."""
        photos, pooled = self.vectors, templates(self.vectors, self.starts, parts)
        counts = np.diff(self.starts, append=len(photos))
        if self.from_sighting.any():
            trust = np.where(self.from_sighting, SIGHTING_TRUST, 1).astype(np.float32)
            mean_trust = np.add.reduceat(trust, self.starts) / counts.astype(np.float32)
            photos, pooled = photos * trust[:, None], pooled * mean_trust[:, None]
        # Copies, since a view would keep the whole batch in memory.
        several = np.flatnonzero(counts > 1).tolist()
        return {self.ids[row]: photos[self.starts[row] :][: counts[row]].copy() for row in several}, pooled

    def rows_by_collection(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, collection in enumerate(self.collections):
            rows[collection].append(row)
        return rows


NOBODY = People([], [], [], np.empty((0, 0), _FLOAT), np.empty(0, int), np.empty(0, bool))


def read_vector(data: bytes) -> Array:
    return np.frombuffer(data, _FLOAT)


def vector_bytes(vector: Array) -> bytes:
    return vector.astype(_FLOAT).tobytes()


def put(write: Write, space: str, face_ids: Sequence[int], rows: Array) -> None:
    if face_ids:
        slots = vault.VECTORS.put(write, list(map(vector_bytes, rows)))
        values = [
            {"face_id": face_id, "space": space, "slot": slot} for face_id, slot in zip(face_ids, slots, strict=True)
        ]
        write.connection.execute(sql.insert(vectors), values)


def of_faces(connection: Connection, space: str, face_ids: Sequence[int]) -> dict[int, Array]:
    query = sql.select(vectors.c.face_id, vector_vault.c.data).join_from(vectors, vector_vault, _WITH_DATA)
    rows = connection.execute(query.where(vectors.c.space == space, vectors.c.face_id.in_(face_ids)))
    return {face_id: read_vector(data) for face_id, data in rows}


def unprojected(connection: Connection, space: str, after: int, limit: int) -> dict[int, bytes]:
    """The crops of the next faces that have no vector in this space."""
    query = sql.select(faces.c.id, crop_vault.c.data).join_from(faces, crop_vault, WITH_CROP)
    query = query.where(faces.c.id > after, UNPROJECTED).order_by(faces.c.id).limit(limit)
    return {face_id: vault.unpadded(data) for face_id, data in connection.execute(query, {"space": space})}


def face_count(connection: Connection) -> int:
    return connection.execute(sql.select(sql.func.count()).select_from(faces)).scalar_one()


def drop_other_spaces(write: Write, after: int, limit: int) -> int | None:
    """Erase a batch of vectors that the active model does not use. Returns where to go on from."""
    stale = (vectors.c.space != write.state.space) & (vectors.c.face_id > after)
    ids = write.connection.scalars(
        sql.select(vectors.c.face_id).where(stale).order_by(vectors.c.face_id).limit(limit)
    ).all()
    if not ids:
        return None
    places.erase(write, vectors, stale & (vectors.c.face_id <= ids[-1]))
    return int(ids[-1])


def changed_since(connection: Connection, revision: int) -> set[int]:
    return set(connection.scalars(_CHANGED, {"revision": revision}))


def people(connection: Connection, space: str, subject_ids: Sequence[int], now: float) -> People:
    return _people(connection.execute(_SOME_PEOPLE, {"space": space, "ids": subject_ids, "now": now}).all())


def everyone(connection: Connection, space: str, now: float) -> Iterator[People]:
    following = sql.select(sql.func.min(subjects.c.id)).where(subjects.c.id > sql.bindparam("last"))
    last = 0
    while (first := connection.scalar(following, {"last": last})) is not None:
        last = first + _IDS_A_READ
        which = {"space": space, "first": first, "last": last, "now": now}
        yield _people(connection.execute(_RANGE_OF_PEOPLE, which).all())


def _people(rows: Sequence[Sequence[object]]) -> People:
    if not rows:
        return NOBODY
    ids, collections, stored_names, data, from_sighting = zip(*rows, strict=True)
    starts = np.flatnonzero(np.diff(ids, prepend=0))
    firsts = starts.tolist()
    return People(
        [ids[row] for row in firsts],
        [collections[row] for row in firsts],
        [read_name(stored_names[row]) for row in firsts],
        read_vector(b"".join(data)).reshape(len(rows), -1),
        starts,
        np.array(from_sighting),
    )
