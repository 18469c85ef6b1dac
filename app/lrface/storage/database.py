"""Connections and transactions. One write transaction raises the revision by one."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.errors import BadInputError, DiskFullError, UnavailableError
from lrface.settings import Settings
from lrface.storage import tables
from lrface.storage.failures import BUSY, cause_shown, explained
from lrface.storage.ledger import Ledger
from lrface.storage.sqlite import SqliteFile

if TYPE_CHECKING:
    from lrface.storage.postgres import PostgresServer

EVERYONE = 0  # as a changed subject: read the whole gallery again
SETTINGS = -1  # as a changed subject: read the collections' settings and rejections again
KEPT_REVISIONS = 10_000
# Seconds to wait for other writers. Once a wait has been in vain, the next are short, so that no queue builds up.
_REQUEST_PATIENCE, _BLOCKED_PATIENCE = 8, 1
_BLOCKED_SECONDS = 30
LONG_PATIENCE = 600  # for work that no client waits for


@dataclass(frozen=True)
class State:
    revision: int
    next_id: int
    space: str  # names the model, backbone and preprocessing that the gallery's vectors belong to
    model_id: str
    backbone_id: str | None
    detector_id: str | None
    search: Literal["memory", "filling", "pgvector"]  # while filling, pgvector's tables are written and not yet read


_STATE_COLUMNS = [column for column in tables.state.c if column.name != "id"]
_READ_STATE = sql.select(*_STATE_COLUMNS)
_RAISE_REVISION = sql.update(tables.state).values(revision=tables.state.c.revision + 1).returning(*_STATE_COLUMNS)


def read_state(connection: Connection) -> State:
    return State(*connection.execute(_READ_STATE).one())


class Write:
    """A transaction that holds the state row, so that writers take turns on both databases."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.state = State(*connection.execute(_RAISE_REVISION).one())
        self._updates: dict[str, Any] = {"next_id": self.state.next_id}
        self._changed: set[int] = set()

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.connection)

    def new_id(self) -> int:
        self._updates["next_id"] += 1
        return int(self._updates["next_id"] - 1)

    def set_state(self, **values: str | int | None) -> None:
        self._updates.update(values)

    def changed(self, subject_ids: Iterable[int]) -> None:
        self._changed.update(subject_ids)

    def finish(self) -> None:
        revision = self.state.revision
        self.connection.execute(sql.update(tables.state), self._updates)
        if self._changed:
            rows = [{"revision": revision, "subject_id": subject_id} for subject_id in self._changed]
            self.connection.execute(sql.insert(tables.changes), rows)
        if self._updates.get("search", self.state.search) != "memory":
            from lrface.storage import search_sets  # which builds on this module

            space = self._updates.get("space", self.state.space)
            search_sets.refresh(self.connection, space, list(self._changed - {EVERYONE, SETTINGS}))
        if revision % 100 == 0:
            self.connection.execute(
                sql.delete(tables.changes).where(tables.changes.c.revision < revision - KEPT_REVISIONS)
            )


class Database:
    def __init__(self, location: Path | str, patience: float | None = None) -> None:
        """`location` is a SQLite file or a PostgreSQL URL. By default, writes wait as long as suits a request."""
        self.file = location if isinstance(location, Path) else None
        self.log_holds_erased = False
        self._patience = patience
        self._blocked_at = -math.inf
        with explained():
            self._backend = _backend(location)

    @classmethod
    def open(cls, settings: Settings, patience: float | None = None) -> Self:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        url = settings.database_url
        with cause_shown():
            database = cls(url.get_secret_value() if url else settings.database_file, patience)
            try:
                database.migrate()
            except BaseException:
                database.close()
                raise
        return database

    @property
    def writes_blocked(self) -> bool:
        """A write has lately waited in vain for another, and none has had its turn since."""
        return time.monotonic() - self._blocked_at < _BLOCKED_SECONDS

    def require_whole(self) -> None:
        """Reads all of a SQLite file."""
        if isinstance(self._backend, SqliteFile):
            with explained():
                self._backend.require_whole()

    def require_writable(self) -> None:
        if isinstance(self._backend, SqliteFile):
            self._backend.require_writable()

    def _usual_patience(self) -> float:
        return self._patience or (_BLOCKED_PATIENCE if self.writes_blocked else _REQUEST_PATIENCE)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every query inside sees one and the same revision."""
        with explained(), self._backend.read() as connection:
            yield connection

    @contextmanager
    def transaction(self, patience: float | None = None) -> Iterator[Connection]:
        """For what no worker caches, such as progress and the audit log."""
        with explained(), self._backend.transaction(patience or self._usual_patience()) as connection:
            yield connection

    @contextmanager
    def ledger(self) -> Iterator[Ledger]:
        with self.transaction() as connection:
            yield Ledger(connection)

    @contextmanager
    def write(self) -> Iterator[Write]:
        deadline = time.monotonic() + (patience := self._usual_patience())
        try:
            with (
                explained(),
                self._backend.queue(patience),
                self.transaction(max(_BLOCKED_PATIENCE, deadline - time.monotonic())) as connection,
            ):
                write = Write(connection)
                self._blocked_at = -math.inf
                yield write
                write.finish()
        except UnavailableError as error:
            if error.code == BUSY:
                self._blocked_at = time.monotonic()
            raise

    def revision(self) -> int:
        """Asked for every request. On SQLite it takes microseconds."""
        with explained():
            return self._backend.revision()

    def purge_log(self, patience: float = 10.0) -> None:
        """Erased bytes stay in SQLite's write-ahead log until it is truncated, which a long reader delays.

        It never fails, since the erasure is committed: housekeeping tries again while `log_holds_erased`.
        """
        if not isinstance(self._backend, SqliteFile):
            return
        deadline = time.monotonic() + patience
        # Cleared first and never afterwards, so that one thread's success cannot hide another's failure.
        self.log_holds_erased = False
        with suppress(UnavailableError, DiskFullError), explained():
            while time.monotonic() < deadline:
                if self._backend.truncate_log(patience):
                    return
                time.sleep(0.01)
        self.log_holds_erased = True

    def migrate(self) -> None:
        with self.read() as connection:
            versioned = sql.inspect(connection).has_table("alembic_version")
            version = versioned and connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if version == tables.SCHEMA_VERSION:
            return
        if version and version > tables.SCHEMA_VERSION:
            raise BadInputError("newer_data", "This data was written by a newer lrface. Upgrade lrface to open it.")
        from alembic import command, config  # slow to import, and seldom needed

        with explained(), self._backend.migration(LONG_PATIENCE) as connection:
            alembic = config.Config(attributes={"connection": connection})
            alembic.set_main_option("script_location", "lrface.storage:migrations")
            command.upgrade(alembic, "head")
        self.purge_log(patience=1)

    def close(self) -> None:
        self._backend.close()


def _backend(location: Path | str) -> SqliteFile | PostgresServer:
    if isinstance(location, Path):
        return SqliteFile(location, LONG_PATIENCE)
    from lrface.storage.postgres import PostgresServer  # slow to import, and SQLite has no use for it

    return PostgresServer(location)
