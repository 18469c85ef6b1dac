"""A backup is a SQLite file with the service's own schema, whichever database it came from."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.errors import BadInputError, ConflictError
from lrface.storage import access, tables
from lrface.storage.database import EVERYONE, Database, read_state

_ACCESS = (tables.keys, tables.audit)
_TRANSIENT = (tables.state, tables.changes, tables.jobs, tables.job_erasures)
_CONTENT = [table for table in tables.metadata.sorted_tables if table not in (*_ACCESS, *_TRANSIENT)]


def save(database: Database, path: Path) -> None:
    """The file appears only once it is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".lrface-") as folder:
        draft = Path(folder, "backup")
        with closing(Database(draft)) as copy:
            copy.migrate()
            with database.read() as source, copy.transaction() as target:
                for table in (*_CONTENT, *_ACCESS):
                    _copy(source, target, table)
                target.execute(sql.update(tables.state), asdict(read_state(source)))
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("PRAGMA journal_mode=DELETE")
        draft.replace(path)


def restore(database: Database, path: Path, replace: bool) -> None:
    """In one transaction, so that a live service sees the old data or the new."""
    with tempfile.TemporaryDirectory(prefix="lrface-") as folder:
        # Migrations may have to change it, and the user's backup must stay as it is.
        draft = Path(shutil.copyfile(path, Path(folder, "backup")))
        _require_backup(draft, path.name)
        with closing(Database(draft)) as backup:
            backup.migrate()
            with backup.read() as source, database.write() as write:
                target = write.connection
                in_use = any(
                    target.scalar(sql.select(table.c.id).limit(1)) for table in (tables.subjects, tables.models)
                )
                if in_use and not replace:
                    raise ConflictError(
                        "not_empty", "There are people or models here already. Pass --replace to erase them."
                    )
                for table in reversed(_CONTENT):
                    target.execute(sql.delete(table))
                for table in _CONTENT:
                    _copy(source, target, table)
                # A service in use keeps its own keys, so that a revoked one does not come back.
                if not in_use:
                    known = [key.id for key in access.keys_by_digest(target).values()]
                    _copy(source, target, tables.keys, tables.keys.c.id.not_in(known))
                    _copy(source, target, tables.audit)
                state = read_state(source)
                next_id = max(state.next_id, write.state.next_id)
                write.set_state(**{**asdict(state), "revision": write.state.revision, "next_id": next_id})
                write.changed([EVERYONE])
    database.purge_log()


def _require_backup(path: Path, name: str) -> None:
    try:
        with closing(sqlite3.connect(os.fspath(path))) as connection:
            connection.execute("SELECT version_num, revision FROM alembic_version, state").fetchall()
            if connection.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("it is damaged")
    except sqlite3.DatabaseError as error:
        raise BadInputError("bad_backup", f"{name} is not a whole lrface backup: {error}.") from error


def _copy(source: Connection, target: Connection, table: sql.Table, *only: sql.ColumnElement[bool]) -> None:
    batch = 1 if table in (tables.models, tables.networks) else 2000
    query = sql.select(table).where(*only).order_by(*table.primary_key).execution_options(yield_per=batch)
    for rows in source.execute(query).mappings().partitions():
        target.execute(sql.insert(table), [dict(row) for row in rows])
