"""Reads of many people at once: by their names, by a search, or with all their vectors."""

import json
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.arrays import Array, batches
from lrface.recognition.model import name_digest
from lrface.schemas.gallery import Metadata, SubjectSummary
from lrface.storage import vault
from lrface.storage.faces import UNEXPIRED
from lrface.storage.subjects import WITH_NAME, bucket, names, read_name
from lrface.storage.tables import faces, subjects, text_vault, vector_vault, vectors
from lrface.storage.vectors import read_vector

_IDS_A_READ = 5000
_IN_COLLECTION = subjects.c.collection == sql.bindparam("collection")
_TEXTS = (
    sql.select(subjects.c.id, names.c.data, text_vault.c.data)
    .join_from(subjects, names, WITH_NAME)
    .outerjoin(text_vault, text_vault.c.id == subjects.c.metadata_slot)
    .where(_IN_COLLECTION)
)
_TEXTS_IN_BUCKET = _TEXTS.where(subjects.c.bucket == sql.bindparam("bucket"), subjects.c.metadata_slot.is_not(None))


class Described(NamedTuple):
    id: int
    name: str
    metadata: Metadata


class Album(NamedTuple):
    """One person's unexpired photos, oldest first."""

    name: str
    face_ids: list[str]
    sizes_px: Array
    vectors: Array


def _described(subject_id: int, name: bytes, metadata: bytes | None) -> Described:
    return Described(subject_id, read_name(name), json.loads(vault.unpadded(metadata)) if metadata else {})


def metadata_of(connection: Connection, collection: str, name: str) -> Metadata:
    rows = connection.execute(_TEXTS_IN_BUCKET, {"collection": collection, "bucket": bucket(name_digest(name))}).all()
    return next((_described(*row).metadata for row in rows if read_name(row[1]) == name), {})


def possibly_mentioning(connection: Connection, collection: str, words: Collection[str]) -> Iterator[Described]:
    """Those whose name or metadata has all these words, or anything but ASCII, which is for Python to fold."""

    def may_have(data: sql.ColumnElement[bytes]) -> sql.ColumnElement[bool]:
        text: sql.ColumnElement[str]
        if connection.dialect.name == "sqlite":
            text = sql.cast(data, sql.Text)
            raw = [text.op("GLOB", is_comparison=True)("*[^\x01-~]*")]
        else:
            text, raw = sql.func.encode(sql.func.btrim(data, b"\0"), "escape", type_=sql.Text).collate("C"), []
        escaped = text.contains("\\", autoescape=True)
        return sql.or_(*raw, escaped, sql.and_(sql.true(), *(text.icontains(word) for word in words)))

    query = _TEXTS.where(may_have(names.c.data) | may_have(text_vault.c.data)).execution_options(yield_per=_IDS_A_READ)
    return (_described(*row) for row in connection.execute(query, {"collection": collection}))


def summaries(connection: Connection, names_by_id: dict[int, str]) -> list[SubjectSummary]:
    """In the order given."""
    own = faces.c.subject_id == subjects.c.id
    count = sql.select(sql.func.count()).where(own).scalar_subquery()
    first = sql.select(faces.c.uid).where(own).order_by(faces.c.id).limit(1).scalar_subquery()
    found = {
        subject_id: SubjectSummary(subject=names_by_id[subject_id], face_count=face_count, first_face=first_face)
        for batch in batches(list(names_by_id), _IDS_A_READ)
        for subject_id, face_count, first_face in connection.execute(
            sql.select(subjects.c.id, count, first).where(subjects.c.id.in_(batch))
        )
    }
    return [found[subject_id] for subject_id in names_by_id]


def photo_counts(connection: Connection, collection: str, after: int, limit: int) -> dict[int, int]:
    """Of the next people, by id."""
    count = sql.select(sql.func.count()).where(faces.c.subject_id == subjects.c.id).scalar_subquery()
    following = sql.select(subjects.c.id).where(_IN_COLLECTION, subjects.c.id > after).order_by(subjects.c.id)
    query = sql.select(subjects.c.id, count).where(subjects.c.id.in_(following.limit(limit).correlate(None)))
    return dict(sorted(map(tuple, connection.execute(query, {"collection": collection}))))


def albums(connection: Connection, space: str, subject_ids: Collection[int], now: float) -> list[Album]:
    query = (
        sql.select(names.c.data, faces.c.uid, faces.c.size_px, vector_vault.c.data)
        .select_from(subjects.join(names, WITH_NAME).join(faces))
        .join(vectors, (vectors.c.face_id == faces.c.id) & (vectors.c.space == space))
        .join(vector_vault, vector_vault.c.id == vectors.c.slot)
        .where(subjects.c.id.in_(subject_ids), UNEXPIRED)
        .order_by(subjects.c.id, faces.c.id)
    )
    rows = connection.execute(query, {"now": now})
    found = []
    for name, own in groupby(rows, lambda row: row[0]):
        _, face_ids, sizes_px, data = zip(*own, strict=True)
        found.append(Album(read_name(name), list(face_ids), np.array(sizes_px), np.array(list(map(read_vector, data)))))
    return found
