"""The gallery as pgvector searches it: a set for each collection and space, with an entry a person.

The entries only propose candidates, whose names and exact vectors come from the vaults. They can be made again from
those, so these tables exist only while pgvector is on, and are in no backup. Each write keeps them current.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.arrays import batches
from lrface.search import pgvector
from lrface.search.pgvector import entries
from lrface.storage import vectors
from lrface.storage.tables import faces, subjects

sets = sql.Table(
    "search_sets",
    sql.MetaData(),
    sql.Column("id", sql.BigInteger, primary_key=True),
    sql.Column("space", sql.Text),  # none once it is retired
    sql.Column("collection", sql.Text, nullable=False),
    sql.Column("size", sql.BigInteger, nullable=False),
    sql.UniqueConstraint("space", "collection"),
)
_BATCH = 5000
_FIND = sql.select(sets.c.id, sets.c.size).where(
    sets.c.space == sql.bindparam("space"), sets.c.collection == sql.bindparam("collection")
)
_RESIZE = sql.update(sets).where(sets.c.id == sql.bindparam("set")).values(size=sets.c.size + sql.bindparam("change"))


class SearchSet(NamedTuple):
    id: int
    size: int


def create(connection: Connection) -> None:
    pgvector.install(connection)
    sets.create(connection)


def drop(connection: Connection) -> None:
    sets.drop(connection)
    entries.drop(connection)


def find(connection: Connection, space: str, collection: str) -> SearchSet | None:
    row = connection.execute(_FIND, {"space": space, "collection": collection}).first()
    return SearchSet(*row) if row else None


def by_collection(connection: Connection, space: str) -> dict[str, SearchSet]:
    rows = connection.execute(sql.select(sets).where(sets.c.space == space))
    return {row.collection: SearchSet(row.id, row.size) for row in rows}


def refresh(connection: Connection, space: str, subject_ids: Sequence[int]) -> None:
    """Take these people out of every space, and put those who still have photos back into this one."""
    for batch in batches(subject_ids, _BATCH):
        lost = pgvector.remove(connection, entries.c.id.in_(batch))
        change = _add(connection, space, batch)
        change.subtract(lost)
        _resize(connection, change)


def fill(connection: Connection, space: str, after: int) -> int | None:
    """Add a batch of the people whom this space lacks. Returns where to go on from."""
    of_space = entries.c.set_id.in_(sql.select(sets.c.id).where(sets.c.space == space))
    present = sql.exists().where(entries.c.id == subjects.c.id, entries.c.id > after, of_space)
    following = sql.select(subjects.c.id).where(subjects.c.id > after, ~present).order_by(subjects.c.id)
    if not (ids := connection.scalars(following.limit(_BATCH)).all()):
        return None
    # During a switch of models, a photo may have come since the rest were projected.
    unready = sql.select(faces.c.subject_id).where(faces.c.subject_id.between(ids[0], ids[-1]), vectors.UNPROJECTED)
    waiting = set(connection.scalars(unready, {"space": space}))
    _resize(connection, _add(connection, space, [each for each in ids if each not in waiting]))
    return int(ids[-1])


def fill_all(connection: Connection, space: str) -> None:
    after: int | None = 0
    while after is not None:
        after = fill(connection, space, after)


def _add(connection: Connection, space: str, subject_ids: Sequence[int]) -> Counter[int]:
    people = vectors.people(connection, space, subject_ids, now=0)  # an expired photo counts until it is erased
    # Pooled as one part, which ranks candidates well enough and needs no model.
    _, pooled = people.pooled(people.vectors.shape[1:])
    added: Counter[int] = Counter()
    for collection, rows in people.rows_by_collection().items():
        new = sql.insert(sets).values(space=space, collection=collection, size=0)
        found = find(connection, space, collection)
        set_id = found.id if found else connection.execute(new.returning(sets.c.id)).scalar_one()
        pgvector.add(connection, set_id, [people.ids[row] for row in rows], pooled[rows])
        added[set_id] = len(rows)
    return added


def _resize(connection: Connection, change: Counter[int]) -> None:
    if rows := [{"set": set_id, "change": count} for set_id, count in change.items() if count]:
        connection.execute(_RESIZE, rows)
    if shrunk := list(-change):
        connection.execute(sql.delete(sets).where(sets.c.id.in_(shrunk), sets.c.size == 0))


def rename(connection: Connection, old: str, new: str) -> None:
    connection.execute(sql.update(sets).where(sets.c.collection == old).values(collection=new))


def clear(connection: Connection) -> None:
    connection.execute(sql.delete(entries))
    connection.execute(sql.delete(sets))


def drop_other_spaces(connection: Connection, space: str) -> bool:
    """A batch, and says whether any may be left. They are retired first, so that nobody searches half a set."""
    connection.execute(sql.update(sets).where(sets.c.space != space).values(space=None))
    if (set_id := connection.scalar(sql.select(sets.c.id).where(sets.c.space.is_(None)).limit(1))) is None:
        return False
    ids = connection.scalars(sql.select(entries.c.id).where(entries.c.set_id == set_id).limit(_BATCH)).all()
    lost = pgvector.remove(connection, entries.c.set_id == set_id, entries.c.id.in_(ids))
    _resize(connection, Counter({set_id: -lost[set_id]}))
    return bool(ids)
