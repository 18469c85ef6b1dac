"""A database in one SQLite file."""

import os
import sqlite3
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.errors import ConflictError, UnavailableError
from lrface.storage.failures import UNAVAILABLE, damaged, file_failure
from lrface.storage.write_lock import WriteLock, try_lock

_LEAST_VERSION = (3, 35)  # for RETURNING
_SMALLEST_PAGE = 512
_BUSY_SECONDS = 5
_PRAGMAS = ("synchronous=FULL", "secure_delete=ON", "foreign_keys=ON", "journal_size_limit=16000000")


class SqliteFile:
    def __init__(self, file: Path, patience: float) -> None:
        require_version(sqlite3.sqlite_version_info)
        self._file = file.absolute()
        # Not the database itself: closing any handle on it would drop SQLite's own locks.
        self._lock_file = _beside(self._file, "-turns")
        self._write_lock = WriteLock(self._lock_file)
        if not file.exists():
            with self._turn(patience):
                _create(file)
        # SQLite would take an emptied file for a new database, and delete its log.
        if file.stat().st_size < _SMALLEST_PAGE:
            raise damaged("it has been emptied")
        self._opened_read_only = False
        self._engine = sql.create_engine(
            "sqlite://", creator=self._connect, poolclass=sql.QueuePool, max_overflow=-1, hide_parameters=True
        )
        self._watcher, self._watcher_lock = self._connect(), threading.Lock()
        self._watcher.execute("PRAGMA journal_mode=WAL").fetchall()
        self._watcher.execute("PRAGMA schema_version").fetchall()  # opens the log, which then stays while we do
        self._opened = {str(path): path.stat() for path in (self._file, _beside(self._file, "-wal"))}

    def _connect(self) -> sqlite3.Connection:
        self._opened_read_only |= not os.access(self._file, os.W_OK)
        address = f"{self._file.as_uri()}?mode=rw"  # never creates the file
        connection = sqlite3.connect(
            address, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _require_in_place(self) -> None:
        """Open connections would go on using a deleted file, and whatever they wrote would be lost."""
        try:
            now = [os.stat(path) for path in self._opened]  # noqa: PTH116 - twice as fast, and on every request's way
        except OSError:
            now = []
        if not now or not all(map(os.path.samestat, now, self._opened.values(), strict=True)):
            raise UnavailableError("data_moved", "The database was deleted or replaced while in use. Restart lrface.")
        if now[0].st_size < _SMALLEST_PAGE:
            raise damaged("it has been emptied")

    def require_whole(self) -> None:
        with self.read() as connection:
            if self._file.stat().st_size % connection.exec_driver_sql("PRAGMA page_size").scalar_one():
                raise damaged("it has been cut short")
            if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise damaged("some of its pages make no sense")

    def require_writable(self) -> None:
        if not all(os.access(path, os.W_OK) for path in self._opened) or (
            self._lock_file.exists() and not os.access(self._lock_file, os.W_OK)
        ):
            raise UnavailableError(UNAVAILABLE, "The data folder is read-only.")

    @contextmanager
    def _turn(self, patience: float) -> Iterator[None]:
        with ExitStack() as turn:
            try:
                turn.enter_context(self._write_lock.held(patience))
            except OSError as error:
                raise file_failure(error) from None
            yield

    @contextmanager
    def read(self) -> Iterator[Connection]:
        self._require_in_place()
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    def queue(self, patience: float) -> AbstractContextManager[None]:
        """Every transaction queues here anyway."""
        return nullcontext()

    @contextmanager
    def transaction(self, patience: float, *pragmas: str) -> Iterator[Connection]:
        self._require_in_place()
        if self._opened_read_only:  # such a connection stays so when the file no longer is
            self._opened_read_only = False
            self._engine.dispose()
        with self._turn(patience), self._engine.begin() as connection:
            # Only another program's write is waited for here, since lrface's own have queued already.
            for pragma in (f"busy_timeout={round(1000 * patience)}", *pragmas):
                connection.exec_driver_sql(f"PRAGMA {pragma}").close()
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
        self._require_in_place()

    @contextmanager
    def migration(self, patience: float) -> Iterator[Connection]:
        try:
            # A table is altered by copying and dropping it, and the drop must not cascade.
            with self.transaction(patience, "foreign_keys=OFF") as connection:
                yield connection
        finally:
            self._engine.dispose()

    def revision(self) -> int:
        self._require_in_place()
        with self._watcher_lock:
            return int(self._watcher.execute("SELECT revision FROM state").fetchall()[0][0])

    def truncate_log(self, patience: float) -> bool:
        """False if a reader is in the way."""
        self._require_in_place()
        with closing(self._connect()) as connection, self._turn(patience):
            connection.execute("PRAGMA busy_timeout=100")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        self._watcher.close()
        self._engine.dispose()


def require_version(version: tuple[int, ...]) -> None:
    if version < _LEAST_VERSION:
        found, needed = (".".join(map(str, each)) for each in (version, _LEAST_VERSION))
        raise UnavailableError(
            "old_sqlite", f"This Python has SQLite {found}, and lrface needs {needed}. Use a newer one, or PostgreSQL."
        )


def claim_folder(folder: Path) -> ExitStack:
    """Keep every other service off the folder, until the result is closed or this process ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    claim = ExitStack()
    if sys.platform != "win32":
        claim.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        if not try_lock(descriptor):
            claim.close()
            raise ConflictError(
                "folder_in_use", f"Another lrface is serving {folder}. Stop it, or name another folder with --data-dir."
            )
    return claim


def set_aside(file: Path) -> Path:
    """Move a damaged database and its log to a new folder beside it, which is returned."""
    folder = Path(tempfile.mkdtemp(prefix="damaged-", dir=file.parent))
    for path in (file, *_logs(file)):
        if path.exists():
            path.rename(folder / path.name)
    return folder


def _beside(file: Path, suffix: str) -> Path:
    # SQLite keeps its log beside the file that a link leads to.
    return file.resolve().with_name(file.resolve().name + suffix)


def _logs(file: Path) -> list[Path]:
    return [_beside(file, "-wal"), _beside(file, "-shm")]


def _create(file: Path) -> None:
    """The file appears with its first page written, so that an empty one is always a damaged one."""
    if file.exists():
        return
    draft = _beside(file, "-new")
    for leftover in (draft, *_logs(file)):
        leftover.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    draft.replace(file.resolve())
