"""The drivers' errors, as errors that say what is wrong."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sql

from lrface.errors import DiskFullError, LrfaceError, UnavailableError

BUSY, DAMAGED, UNAVAILABLE = "database_busy", "damaged_data", "database_unavailable"
_PG_DISK_FULL, _PG_LOCK_TIMEOUT = "53100", "55P03"
# Not operational errors to the driver: a standby, a transaction left idle, a missing right, no usable schema, and
# a table that went when pgvector was turned off.
_PG_REFUSALS = ("25006", "25P03", "42501", "3F000", "42P01")
_SQLITE_PRIMARY_CODE = 0xFF


def damaged(cause: object) -> UnavailableError:
    return UnavailableError(
        DAMAGED,
        f"lrface.db is damaged: {cause}. Stop the service and load a backup with `lrface restore FILE --replace`, "
        "or move the file away to start with nobody enrolled.",
    )


def file_failure(error: OSError) -> LrfaceError:
    if isinstance(error, TimeoutError):
        return _busy()
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _disk_full()
    return UnavailableError(UNAVAILABLE, f"The data folder cannot be written: {error.strerror}.")


def _busy() -> UnavailableError:
    return UnavailableError(BUSY, "Another write is taking too long. Nothing was changed. Try again.")


def _disk_full() -> DiskFullError:
    return DiskFullError("disk_full", "The database's disk is full. Nothing was changed.")


@contextmanager
def explained() -> Iterator[None]:
    """Errors that only a mistake in lrface can cause pass through as they are."""
    try:
        yield
    except TimeoutError as error:
        raise _busy() from error
    except (sql.exc.DBAPIError, sql.exc.TimeoutError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorcode", 0) & _SQLITE_PRIMARY_CODE
        if code in (sqlite3.SQLITE_FULL, _PG_DISK_FULL):
            raise _disk_full() from cause
        if code in (sqlite3.SQLITE_BUSY, _PG_LOCK_TIMEOUT):
            raise _busy() from cause
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(cause) from cause
        operational = isinstance(error, sql.exc.OperationalError | sql.exc.TimeoutError | sqlite3.OperationalError)
        if operational or code in _PG_REFUSALS or getattr(error, "connection_invalidated", False):
            raise UnavailableError(UNAVAILABLE, "The database cannot be reached or written. Try again.") from cause
        raise


@contextmanager
def cause_shown() -> Iterator[None]:
    """For the operator, at a start. The driver's words name hosts and roles, which a client is not told."""
    try:
        yield
    except UnavailableError as error:
        if error.code != UNAVAILABLE or not error.__cause__:
            raise
        cause = " ".join(str(error.__cause__).partition("\nLINE ")[0].split())
        raise UnavailableError(UNAVAILABLE, f"The database cannot be opened: {cause}") from error
