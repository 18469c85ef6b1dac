"""Write made-up people and sightings straight into the tables. Embedding a million faces would take hours."""

import time
import uuid
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection, Table

from lrface.arrays import Array
from lrface.recognition.mapping import Probes
from lrface.recognition.model import name_digest
from lrface.storage import search_sightings, subjects, tables, vault, vectors
from lrface.storage.database import Write
from lrface.storage.ledger import Ledger
from lrface.vision import stored
from lrface.vision.face import Face

CAMERAS = [f"{number:032x}" for number in range(8)]
_CROP = stored.encode(Face.from_crop(np.full((112, 112, 3), 128, np.uint8)))


def _insert(connection: Connection, table: Table, **columns: Any) -> None:
    """A column is a list, or one value for every row. The drivers' own ways are five times as fast."""
    rows = zip(*(each if isinstance(each, list) else repeat(each) for each in columns.values()), strict=False)
    into, driver = f"{table.name} ({', '.join(columns)})", connection.connection.driver_connection
    assert driver is not None
    if connection.dialect.name == "sqlite":
        driver.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(columns))})", rows)
        return
    with driver.cursor().copy(f"COPY {into} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _put(write: Write | Ledger, where: vault.Vault, values: Iterable[bytes]) -> list[int]:
    data = list(map(where.padded, values))
    slots = [write.new_id() for _ in data]
    _insert(write.connection, where.table, id=slots, data=data)
    return slots


def add_people(write: Write, collection: str, names: Sequence[str], photos: Array, owners: Array) -> list[int]:
    """`owners` has each photo's place in `names`. All share one grey crop, and no worker is told."""
    ids, now = [write.new_id() for _ in names], time.time()
    buckets = [subjects.bucket(name_digest(name)) for name in names]
    slots = _put(write, vault.TEXTS, map(subjects.stored_name, names))
    common: dict[str, Any] = {"collection": collection, "created_at": now}
    _insert(write.connection, tables.subjects, id=ids, bucket=buckets, name_slot=slots, **common)
    face_ids, uids = [write.new_id() for _ in owners], [str(uuid.uuid4()) for _ in owners]
    common = {"size_px": 100, "crop_slot": _put(write, vault.CROPS, [_CROP])[0], "created_at": now}
    _insert(write.connection, tables.faces, id=face_ids, uid=uids, subject_id=[ids[row] for row in owners], **common)
    slots = _put(write, vault.VECTORS, map(vectors.vector_bytes, photos))
    _insert(write.connection, tables.vectors, face_id=face_ids, space=write.state.space, slot=slots)
    return ids


def add_sightings(write: Write, probes: Probes, subject_ids: list[int | None], times: list[float]) -> None:
    """In the default collection. They count as recorded now, so that none expires."""
    ledger, ids = write.ledger, [uuid.uuid4().hex for _ in times]
    slots = _put(ledger, vault.LEDGER_VECTORS, map(vectors.vector_bytes, probes.vectors))
    cameras = [CAMERAS[row % len(CAMERAS)] for row in range(len(ids))]
    where = {"collection": "default", "source": "camera", "camera_id": cameras, "place": "door"}
    who = {"subject_id": subject_ids, "matched_id": subject_ids, "confirmed": False}
    when = {"started_at": times, "ended_at": times, "recorded_at": time.time()}
    what = {"size_px": 24, "quality": probes.quality.tolist(), "space": write.state.space, "vector_slot": slots}
    _insert(write.connection, tables.sightings, id=ids, **where, **who, **when, **what)
    (crop,) = _put(ledger, vault.LEDGER, [_CROP])
    _insert(write.connection, tables.sighting_frames, sighting_id=ids, position=0, size_px=24, crop_slot=crop)
    if ledger.feeds_pgvector:
        search_sightings.put(write.connection, ids, probes.vectors)


def settle(connection: Connection) -> None:
    """What PostgreSQL's autovacuum would have done, long before a real gallery is this large."""
    if connection.dialect.name == "postgresql":
        connection.rollback()
        connection.execution_options(isolation_level="AUTOCOMMIT").execute(sql.text("VACUUM ANALYZE"))
