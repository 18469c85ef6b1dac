"""A database on a PostgreSQL server. Nothing outlasts a transaction, so that a pooler may stand in between."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from urllib.parse import quote, unquote

import psycopg
import sqlalchemy as sql
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection

from lrface.errors import BadInputError
from lrface.storage.write_lock import WriteLock

_URL = re.compile(r"postgres(?:ql(?:\+psycopg)?)?://(?:([^:/]*):([^@]*)@)?(.*)", re.DOTALL)
_MIGRATION_LOCK = 0x6C7266
_CONNECT_SECONDS = 4  # also for a ping, and for a place in the pool
_STATEMENT_SECONDS = 30
_FROZEN_WRITER_SECONDS = 60  # the server then ends its transaction, and others can write again


class _Impatient(psycopg.Connection[Any]):
    """No timeout of libpq's or of the server's fires when the server is frozen, since its kernel still answers."""

    patience: float = _CONNECT_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, self.patience if timeout is None else timeout)
        except psycopg.OperationalError as error:
            if error.sqlstate is None:  # not the server's own word, so its answer may still be on the way
                self.close()
            raise


class PostgresServer:
    def __init__(self, url: str) -> None:
        options: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS, **_options(url)}
        self._engine = sql.create_engine(
            "postgresql+psycopg://",
            creator=lambda: _Impatient.connect(prepare_threshold=None, **options),
            pool_pre_ping=True,
            max_overflow=15,
            pool_timeout=_CONNECT_SECONDS,
            hide_parameters=True,
        )
        self._write_lock = WriteLock()

    @contextmanager
    def _connection(self, patience: float) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            driver.patience = patience + _STATEMENT_SECONDS
            try:
                yield connection
            finally:
                driver.patience = _CONNECT_SECONDS

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._connection(0) as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ")

    def queue(self, patience: float) -> AbstractContextManager[None]:
        """Writers who waited on the server would each hold a connection, and leave none for identifying."""
        return self._write_lock.held(patience)

    @contextmanager
    def transaction(self, patience: float) -> Iterator[Connection]:
        with self._connection(patience) as connection, connection.begin():
            connection.exec_driver_sql(
                f"SET LOCAL lock_timeout = {round(1000 * patience)};"
                f"SET LOCAL idle_in_transaction_session_timeout = {1000 * _FROZEN_WRITER_SECONDS}"
            )
            yield connection

    @contextmanager
    def migration(self, patience: float) -> Iterator[Connection]:
        with self.transaction(patience) as connection:
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            yield connection

    def revision(self) -> int:
        with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            return int(connection.exec_driver_sql("SELECT revision FROM state").scalar_one())

    def close(self) -> None:
        self._engine.dispose()


def _options(url: str) -> dict[str, Any]:
    """libpq reads the URL, so that several hosts and all its parameters work."""
    if not (parts := _URL.fullmatch(url)):
        raise BadInputError("bad_database_url", "LRFACE_DATABASE_URL must start with postgresql://.")
    user, password, rest = parts.groups()
    # libpq would stumble over a bare / or % in a password.
    login = "" if user is None else f"{quote(unquote(user), safe='')}:{quote(unquote(password), safe='')}@"
    try:
        return conninfo_to_dict(f"postgresql://{login}{rest}")
    except psycopg.ProgrammingError as error:
        cause = re.sub(r'"postgresql://.*"', "the URL", str(error).strip())  # which holds the password
        raise BadInputError("bad_database_url", f"LRFACE_DATABASE_URL cannot be read: {cause}.") from None
