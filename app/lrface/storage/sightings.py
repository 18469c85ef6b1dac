"""Sightings, with their frames and vectors. A sighting names a person by id alone."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from lrface.arrays import Array
from lrface.recognition.mapping import Probes
from lrface.schemas.sightings import Sighting, Sightings
from lrface.storage import places, search_sightings, subjects, vault
from lrface.storage.database import read_state
from lrface.storage.ledger import Ledger
from lrface.storage.tables import ledger_vault, rejections, sighting_frames, sightings
from lrface.storage.vectors import read_vector, vector_bytes

_NEWEST_FIRST = sightings.c.started_at.desc(), sightings.c.id
_MOST_READ = 50_000  # vectors, for one search


class Frame(NamedTuple):
    jpeg: bytes  # as an enrolled crop is stored, and so enlarged
    size_px: float  # as it was seen


class Appearance(NamedTuple):
    frames: list[Frame]  # the best first
    probe: Probes  # all of them fused into one row
    space: str


class Nearest(NamedTuple):
    ids: list[str]
    probes: Probes
    searched: int


class Filter(NamedTuple):
    collection: str
    subject: str | None = None
    unknown: bool | None = None
    corrected: bool | None = None
    camera: str | None = None
    place: str | None = None
    since: float | None = None
    until: float | None = None


_REJECTED = sql.exists().where(rejections.c.sighting_id == sightings.c.id)


def _matching(connection: Connection, wanted: Filter) -> Iterator[ColumnElement[bool]]:
    column = sightings.c
    if wanted.subject is None:
        yield column.collection == wanted.collection
    else:  # a person is in one collection, whose index SQLite would sooner scan than theirs
        yield column.subject_id == (subjects.find(connection, wanted.collection, wanted.subject) or 0)
    if wanted.unknown is not None:
        yield column.subject_id.is_(None) if wanted.unknown else column.subject_id.is_not(None)
    if wanted.corrected is not None:
        yield (column.confirmed | _REJECTED) if wanted.corrected else ~(column.confirmed | _REJECTED)
    if wanted.camera is not None:
        yield column.camera_id == wanted.camera
    if wanted.place is not None:
        yield column.place == wanted.place
    if wanted.since is not None:
        yield column.ended_at >= wanted.since
    if wanted.until is not None:
        yield column.started_at < wanted.until


def add(ledger: Ledger, sighting_id: str, appearance: Appearance, **values: Any) -> None:
    row = {"id": sighting_id, "confirmed": False, "recorded_at": time.time(), "size_px": appearance.frames[0].size_px}
    row |= _put_probe(ledger, appearance.probe, appearance.space)
    ledger.connection.execute(sql.insert(sightings), row | values)
    _make_searchable(ledger, sighting_id, appearance.probe)
    _put_frames(ledger, sighting_id, appearance.frames)


def update(ledger: Ledger, sighting_id: str, **values: Any) -> None:
    ledger.connection.execute(sql.update(sightings).where(sightings.c.id == sighting_id).values(values))


def set_appearance(ledger: Ledger, sighting_id: str, appearance: Appearance) -> None:
    places.erase(ledger, sighting_frames, sighting_frames.c.sighting_id == sighting_id)
    _put_frames(ledger, sighting_id, appearance.frames)
    update(ledger, sighting_id, size_px=appearance.frames[0].size_px)
    set_probe(ledger, sighting_id, appearance.probe, appearance.space)


def set_probe(ledger: Ledger, sighting_id: str, probe: Probes, space: str) -> None:
    vault.LEDGER_VECTORS.erase(ledger, sql.select(sightings.c.vector_slot).where(sightings.c.id == sighting_id))
    update(ledger, sighting_id, **_put_probe(ledger, probe, space))
    _make_searchable(ledger, sighting_id, probe)


def _make_searchable(ledger: Ledger, sighting_id: str, probe: Probes) -> None:
    if ledger.feeds_pgvector:
        search_sightings.put(ledger.connection, [sighting_id], probe.vectors)


def _put_probe(ledger: Ledger, probe: Probes, space: str) -> dict[str, Any]:
    (slot,) = vault.LEDGER_VECTORS.put(ledger, [vector_bytes(probe.vectors[0])])
    return {"vector_slot": slot, "quality": float(probe.quality[0]), "space": space}


def _put_frames(ledger: Ledger, sighting_id: str, frames: Sequence[Frame]) -> None:
    slots = vault.LEDGER.put(ledger, [frame.jpeg for frame in frames])
    rows = [
        {"sighting_id": sighting_id, "position": position, "size_px": frame.size_px, "crop_slot": slots[position]}
        for position, frame in enumerate(frames)
    ]
    ledger.connection.execute(sql.insert(sighting_frames), rows)


def frames_of(connection: Connection, sighting_id: str) -> list[Frame]:
    query = sql.select(ledger_vault.c.data, sighting_frames.c.size_px).order_by(sighting_frames.c.position)
    query = query.where(sighting_frames.c.sighting_id == sighting_id, ledger_vault.c.id == sighting_frames.c.crop_slot)
    return [Frame(vault.unpadded(data), size_px) for data, size_px in connection.execute(query)]


def rows_of(connection: Connection, ids: Sequence[str], within: str | None = None) -> list[Any]:
    """Those that there are, in the order of `ids`."""
    rows = {row.id: row for row in connection.execute(sql.select(sightings).where(sightings.c.id.in_(ids)))}
    return [rows[each] for each in dict.fromkeys(ids) if each in rows and within in (None, rows[each].collection)]


def describe(connection: Connection, ids: Sequence[str], within: str | None = None) -> list[Sighting]:
    rows, rejected = rows_of(connection, ids, within), defaultdict(list)
    for each in connection.execute(sql.select(rejections).where(rejections.c.sighting_id.in_(ids))):
        rejected[each.sighting_id].append(each.subject_id)
    people = {row.subject_id for row in rows if row.subject_id}.union(*rejected.values())
    names = {person.id: person.name for person in subjects.named(connection, list(people))}
    return [_described(row, names, rejected[row.id]) for row in rows]


def _described(row: Any, names: dict[int, str], rejected: list[int]) -> Sighting:
    matched = row.subject_id == row.matched_id
    return Sighting(
        **row._asdict()
        | {
            "subject": names.get(row.subject_id),
            "score": row.score if matched else None,
            "stranger_chance": row.stranger_chance if matched else None,
            "camera": row.camera_id,
            "start": datetime.fromtimestamp(row.started_at, UTC),
            "end": datetime.fromtimestamp(row.ended_at, UTC),
            "rejected": sorted(names[each] for each in rejected if each in names),
        }
    )


def _count(connection: Connection, which: Iterable[ColumnElement[bool]]) -> int:
    return connection.execute(sql.select(sql.func.count()).select_from(sightings).where(*which)).scalar_one()


def page(connection: Connection, wanted: Filter, offset: int, limit: int) -> Sightings:
    which = list(_matching(connection, wanted))
    ids = sql.select(sightings.c.id).where(*which).order_by(*_NEWEST_FIRST).offset(offset).limit(limit)
    return Sightings(sightings=describe(connection, connection.scalars(ids).all()), total=_count(connection, which))


def times(connection: Connection, wanted: Filter) -> Iterator[tuple[int, float, float]]:
    """The person, start and end of each sighting that has a name."""
    query = sql.select(sightings.c.subject_id, sightings.c.started_at, sightings.c.ended_at)
    query = query.where(*_matching(connection, wanted), sightings.c.subject_id.is_not(None))
    return (tuple(row) for row in connection.execute(query.execution_options(yield_per=5000)))


def probes(connection: Connection, wanted: Filter, space: str, limit: int) -> tuple[list[str], Probes]:
    """The newest. Those whose vectors are still another model's are set aside."""
    return _probes(connection, [sightings.c.space == space, *_matching(connection, wanted)], limit)


def _probes(connection: Connection, which: Sequence[ColumnElement[bool]], limit: int) -> tuple[list[str], Probes]:
    data = sql.select(ledger_vault.c.data).where(ledger_vault.c.id == sightings.c.vector_slot).scalar_subquery()
    query = sql.select(sightings.c.id, sightings.c.quality, data).where(*which).order_by(*_NEWEST_FIRST).limit(limit)
    if not (rows := connection.execute(query).all()):
        return [], Probes(np.empty((0, 0), np.float32), np.empty(0))
    ids, quality, vectors = zip(*rows, strict=True)
    return list(ids), Probes(read_vector(b"".join(vectors)).reshape(len(ids), -1), np.array(quality))


def nearest(connection: Connection, wanted: Filter, space: str, photo: Array, limit: int) -> Nearest:
    """By their inner products with a gallery vector. Without pgvector, among the newest."""
    which = [sightings.c.space == space, *_matching(connection, wanted)]
    if read_state(connection).search == "pgvector":
        ids = search_sightings.nearest(connection, which, photo, limit)
        return Nearest(*_probes(connection, [sightings.c.id.in_(ids)], limit), _count(connection, which))
    ids, found = _probes(connection, which, _MOST_READ)
    rows = np.argsort(-(found.vectors @ photo))[:limit].tolist() if ids else []
    return Nearest([ids[row] for row in rows], found.take(rows), len(ids))


def in_other_spaces(connection: Connection, space: str, limit: int) -> list[str]:
    other = (sightings.c.space < space) | (sightings.c.space > space)  # no index serves "not equal"
    return list(connection.scalars(sql.select(sightings.c.id).where(other).limit(limit)))


def latest_visit(connection: Connection, camera_id: str, subject_id: int, since: float) -> str | None:
    """A camera's sighting of this person that lasted until `since` or later."""
    query = sql.select(sightings.c.id).where(sightings.c.subject_id == subject_id, sightings.c.recorded_at >= since)
    query = query.where(sightings.c.ended_at >= since)
    found: str | None = connection.scalar(query.where(sightings.c.camera_id == camera_id).order_by(*_NEWEST_FIRST))
    return found


def expired(connection: Connection, named_before: float, unknown_before: float, limit: int) -> list[str]:
    """A rejection needs its sighting's frames, and keeps it."""
    named = (sightings.c.recorded_at < named_before) & sightings.c.subject_id.is_not(None)
    unknown = (sightings.c.recorded_at < unknown_before) & sightings.c.subject_id.is_(None)
    return list(connection.scalars(sql.select(sightings.c.id).where(named | unknown, ~_REJECTED).limit(limit)))


def ids_in(connection: Connection, collection: str, limit: int) -> list[str]:
    return list(connection.scalars(sql.select(sightings.c.id).where(sightings.c.collection == collection).limit(limit)))


def delete(ledger: Ledger, ids: Sequence[str]) -> None:
    places.erase(ledger, sightings, sightings.c.id.in_(ids))
