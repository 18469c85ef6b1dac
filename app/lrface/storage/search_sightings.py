"""The sightings' vectors as pgvector searches them. Like `search_sets`, the table exists only while that is on.

It is scanned whole. A search by photo is rare, has filters, and must miss nothing, since it finds what is to be erased.
"""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from lrface.arrays import Array
from lrface.search import pgvector
from lrface.search.pgvector import HalfVector
from lrface.storage.tables import ledger_vault, sightings
from lrface.storage.vectors import read_vector

table = sql.Table(
    "search_sightings",
    sql.MetaData(),
    sql.Column("id", sql.Text, sql.ForeignKey(sightings.c.id, ondelete="CASCADE"), primary_key=True),
    sql.Column("embedding", HalfVector, nullable=False),
)
_BATCH = 5000


def put(connection: Connection, ids: Sequence[str], vectors: Array) -> None:
    connection.execute(sql.delete(table).where(table.c.id == sql.any_(sql.literal(ids, sql.ARRAY(sql.Text)))))
    _add(connection, ids, vectors)


def _add(connection: Connection, ids: Sequence[str], vectors: Array) -> None:
    given = sql.literal(pgvector.as_json(ids, vectors)).cast(sql.JSON)
    rows = sql.func.json_each_text(given).table_valued("key", "value").c
    connection.execute(sql.insert(table).from_select(table.c.keys(), sql.select(rows.key, rows.value.cast(HalfVector))))


def fill(connection: Connection, after: str) -> str | None:
    """Add a batch of those that it lacks. Returns where to go on from."""
    present = sql.exists().where(table.c.id == sightings.c.id, table.c.id > after)
    data = sql.select(ledger_vault.c.data).where(ledger_vault.c.id == sightings.c.vector_slot).scalar_subquery()
    query = sql.select(sightings.c.id, data).where(sightings.c.id > after, ~present).order_by(sightings.c.id)
    rows = connection.execute(query.limit(_BATCH)).all()
    for length in {len(vector) for _, vector in rows}:  # some may still be another model's
        alike = {key: read_vector(vector) for key, vector in rows if len(vector) == length}
        _add(connection, list(alike), np.array(list(alike.values())))
    return rows[-1].id if rows else None


def fill_all(connection: Connection) -> None:
    after: str | None = ""
    while after is not None:
        after = fill(connection, after)


def nearest(connection: Connection, which: Sequence[ColumnElement[bool]], vector: Array, limit: int) -> list[str]:
    """`which` must keep to one space."""
    distance = table.c.embedding.op("<#>")(sql.cast(pgvector.as_query(vector), HalfVector))
    return list(
        connection.scalars(sql.select(table.c.id).join(sightings).where(*which).order_by(distance).limit(limit))
    )
