"""The leases that one process holds. Long work is done under one, so that no other process does it too."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from lrface.errors import DiskFullError, UnavailableError
from lrface.storage import leases
from lrface.storage.database import Database


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._names: dict[str, str] = {}  # by token
        self.renewals = 0  # a clock that stands still while the database cannot be written

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """Gives False, at once, if somebody has the lease already."""
        with self._database.read() as connection:
            mine = name not in leases.names(connection)
        token = uuid.uuid4().hex
        if mine:
            with self._database.transaction() as connection:
                mine = leases.take(connection, name, token)
        if not mine:
            yield False
            return
        self._names[token] = name
        try:
            yield True
        finally:
            self._names.pop(token, None)
            # If it cannot be given back, it lapses.
            with suppress(UnavailableError, DiskFullError), self._database.transaction() as connection:
                leases.release(connection, token)

    def holds(self, name: str) -> bool:
        """Work that goes on for long asks this now and then: a process that was frozen has lost its leases."""
        return name in list(self._names.values())

    def tend(self) -> None:
        """Renew ours, and let dead processes' lapse. A worker calls this every `RENEWAL_SECONDS`."""
        if tokens := set(self._names):
            with self._database.transaction() as connection:
                for lost in tokens - leases.renew(connection, tokens):
                    self._names.pop(lost, None)
            self.renewals += 1
        with self._database.read() as connection:
            overdue = leases.any_overdue(connection)
        if overdue:
            with self._database.transaction(patience=1) as connection:
                leases.count_misses(connection)
