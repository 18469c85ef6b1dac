"""Vectors in PostgreSQL, compared by pgvector. One table holds many sets, and a search keeps to one of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import sqlalchemy as sql
from pydantic_core import to_json
from sqlalchemy import Connection

from lrface.arrays import Array
from lrface.errors import BadInputError
from lrface.recognition.mapping import unit
from lrface.search.sketches import BITS, ROW, sketch

_DECIMALS = 5  # about as fine as halfvec
_SKETCHES_A_READ = 50_000


class HalfVector(sql.types.UserDefinedType[str]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "halfvec"


entries = sql.Table(
    "search_entries",
    sql.MetaData(),
    sql.Column("set_id", sql.BigInteger, primary_key=True),
    sql.Column("id", sql.BigInteger, primary_key=True, index=True),
    sql.Column("sketch", sql.LargeBinary, nullable=False),
    sql.Column("embedding", HalfVector, nullable=False),
)
_ADD = sql.text(
    "INSERT INTO search_entries SELECT :set, CAST(key AS bigint),"
    f" substr(:sketches, CAST(ordinality - 1 AS int) * {BITS // 8} + 1, {BITS // 8}), CAST(value AS halfvec)"
    " FROM json_each_text(CAST(:vectors AS json)) WITH ORDINALITY"
)
_BEST = "SELECT ARRAY(SELECT id FROM search_entries WHERE {} ORDER BY embedding <#> CAST(:query AS halfvec) LIMIT :k)"
_BEST_OF_ALL = sql.text(_BEST.format("set_id = :set"))
# The subquery keeps the planner from weighing each id.
_BEST_OF_SOME = sql.text(_BEST.format("set_id = :set AND id = ANY(CAST((SELECT CAST(:ids AS bigint[])) AS bigint[]))"))
_AS_ROWS = sql.func.string_agg(sql.literal_column("int8send(id) || sketch"), b"", type_=sql.LargeBinary)


def install(connection: Connection) -> None:
    with suppress(sql.exc.DBAPIError), connection.begin_nested():
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    if not connection.scalar(sql.text("SELECT to_regtype('halfvec')")):
        raise BadInputError(
            "no_pgvector",
            "LRFACE_SEARCH=pgvector needs pgvector 0.7 or later. Install it on the PostgreSQL server, "
            "and as a superuser run `CREATE EXTENSION vector` in this database.",
        )
    create_table(connection, entries)


def create_table(connection: Connection, table: sql.Table) -> None:
    """The planner's statistics would hold whole vectors, which no erasure reaches."""
    table.create(connection)
    for column in {"sketch", "embedding"}.intersection(table.c.keys()):
        connection.exec_driver_sql(f"ALTER TABLE {table.name} ALTER {column} SET STATISTICS 0")


def _numbers(vectors: Array) -> Any:
    return vectors.astype(float).round(_DECIMALS).tolist()


def as_query(vector: Array) -> str:
    """Its length changes no ranking, and might not fit a halfvec."""
    return to_json(_numbers(unit(np.nan_to_num(vector)))).decode()


def as_json(ids: Sequence[int] | Sequence[str], vectors: Array) -> str:
    """Many vectors as one parameter, for `json_each_text`."""
    return to_json(dict(zip(ids, _numbers(vectors), strict=True))).decode()


def add(connection: Connection, set_id: int, ids: Sequence[int], vectors: Array) -> None:
    connection.execute(_ADD, {"set": set_id, "vectors": as_json(ids, vectors), "sketches": sketch(vectors).tobytes()})


def remove(connection: Connection, *which: sql.ColumnElement[bool]) -> Counter[int]:
    """Returns how many each set has lost."""
    return Counter(connection.scalars(sql.delete(entries).where(*which).returning(entries.c.set_id)))


def search(connection: Connection, set_id: int, query: Array, k: int, among: Array | None = None) -> list[int]:
    """The ids with the largest inner products, in the whole set or among some candidates."""
    values = {"set": set_id, "query": as_query(query), "k": k}
    if among is not None:
        values["ids"] = "{" + ",".join(map(str, among.tolist())) + "}"
    return list(connection.execute(_BEST_OF_ALL if among is None else _BEST_OF_SOME, values).scalar_one())


def all_sketches(connection: Connection, set_id: int) -> Iterator[Array]:
    following = sql.select(entries.c.id, entries.c.sketch).where(entries.c.id > sql.bindparam("after"))
    chunk = following.where(entries.c.set_id == set_id).order_by(entries.c.id).limit(_SKETCHES_A_READ).subquery()
    after = 0
    while data := connection.scalar(sql.select(_AS_ROWS).select_from(chunk), {"after": after}):
        yield (rows := np.frombuffer(data, ROW))
        after = int(rows["id"].max())


def sketches_of(connection: Connection, ids: Sequence[int]) -> dict[int, Array]:
    """By set."""
    query = sql.select(entries.c.set_id, _AS_ROWS).where(entries.c.id.in_(ids)).group_by(entries.c.set_id)
    return {set_id: np.frombuffer(data, ROW) for set_id, data in connection.execute(query)}
