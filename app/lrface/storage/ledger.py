"""The ledger is what was seen: sightings, the tracks of videos, and cameras.

Its writers take turns among themselves. They neither hold the gallery's state row nor raise its revision.
A write to the gallery may go on to take the ledger too, and never the other way round.
"""

from functools import cached_property

import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.storage.tables import ledger_vault, state

_LOCK = 0x6C7267


class Ledger:
    def __init__(self, connection: Connection) -> None:
        """Holds the ledger until the connection's transaction ends. SQLite has only one writer anyway."""
        self.connection = connection
        self._last_id = 0
        if connection.dialect.name != "sqlite":
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_LOCK)))

    @cached_property
    def feeds_pgvector(self) -> bool:
        """Whoever turns that on or off holds the ledger."""
        return bool(self.connection.scalar(sql.select(state.c.search)) != "memory")

    def new_id(self) -> int:
        """For a slot of its vault, whose rows are never deleted."""
        self._last_id = 1 + (self._last_id or self.connection.scalar(sql.select(sql.func.max(ledger_vault.c.id))) or 0)
        return self._last_id
