"""A backup is a SQLite file with the service's own schema, whichever database it came from, and then a checksum."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.errors import ConflictError
from lrface.storage import access, backup_checks, jobs, search_sets, search_sightings, tables
from lrface.storage.database import EVERYONE, Database, Write, read_state
from lrface.storage.places import PLACES

_VAULTS = {vault.table for place in PLACES for vault in place.slots.values()}
_PERSONAL = {place.table for place in PLACES if place.backed_up}
_OTHER_CONTENT = {tables.free_slots, tables.prototype_sets, tables.networks, tables.calibrations, tables.stranger_rates}
# Between them, these three name every table.
CONTENT = [table for table in tables.metadata.sorted_tables if table in _VAULTS | _PERSONAL | _OTHER_CONTENT]
ACCESS = [tables.keys, tables.revoked_keys, tables.audit]
LEFT_OUT = [tables.state, tables.changes, tables.jobs, tables.leases, *(p.table for p in PLACES if not p.backed_up)]
_SIGNS_OF_USE = (tables.subjects, tables.models, tables.sightings, tables.cameras)


def save(database: Database, path: Path) -> None:
    """The file appears only once it is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".lrface-") as folder:
        draft = Path(folder, "backup")
        with closing(Database(draft)) as copy:
            copy.migrate()
            with database.read() as source, copy.write() as write:
                for table in (*CONTENT, *ACCESS):
                    _copy(source, write.connection, table)
                _erase_left_out(source, write)
                write.set_state(**asdict(read_state(source)) | {"search": "memory"})
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("PRAGMA journal_mode=DELETE")
        backup_checks.seal(draft)
        draft.replace(path)


def _erase_left_out(source: Connection, copy: Write) -> None:
    """The vaults are copied whole, with slots that nothing in the backup would ever erase."""
    for place in PLACES:
        for column, vault in () if place.backed_up else place.slots.items():
            for slots in source.scalars(sql.select(place.table.c[column])).partitions(2000):
                vault.erase(copy, slots)


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """A checked and migrated copy. The user's backup stays as it is."""
    with tempfile.TemporaryDirectory(prefix="lrface-") as folder:
        draft = Path(shutil.copyfile(path, Path(folder, "backup")))
        backup_checks.unseal(draft, path.name)
        with closing(Database(draft)) as backup:
            backup.migrate()
            yield backup


def restore(database: Database, backup: Database, replace: bool) -> None:
    """In one transaction, so that a live service sees the old data or the new."""
    with backup.read() as source, database.write() as write:
        target = write.ledger.connection
        in_use = any(target.scalar(sql.select(table.c.id).limit(1)) for table in _SIGNS_OF_USE)
        if in_use and not replace:
            raise ConflictError("not_empty", "There is data here already. Pass --replace to erase it.")
        # What they have read is about to go, and its ids may then be other people's.
        for job_id in jobs.unfinished(target):
            jobs.end(write, job_id, "cancelled")
        for table in (tables.videos, *reversed(CONTENT)):
            target.execute(sql.delete(table))
        for table in CONTENT:
            _copy(source, target, table)
        _restore_access(source, target, in_use)
        state = read_state(source)
        next_id = max(state.next_id, write.state.next_id)
        own = {"revision": write.state.revision, "next_id": next_id, "search": write.state.search}
        write.set_state(**asdict(state) | own)
        if write.state.search != "memory":
            search_sets.clear(target)
            search_sets.fill_all(target, state.space)
            search_sightings.fill_all(target)
        write.changed([EVERYONE])
    database.purge_log()


def _restore_access(source: Connection, target: Connection, in_use: bool) -> None:
    """A service in use keeps its own keys and audit log. No key that either side knows as revoked comes back."""
    revoked = list(target.scalars(sql.select(tables.revoked_keys.c.id)))
    _copy(source, target, tables.revoked_keys, tables.revoked_keys.c.id.not_in(revoked))
    if in_use:
        return
    if access.UNRECORDED not in revoked:
        known = [key.id for key in access.keys_by_digest(target).values()]
        _copy(source, target, tables.keys, tables.keys.c.id.not_in([*known, *revoked]))
    oldest = target.scalar(sql.select(sql.func.min(tables.audit.c.at)))
    _copy(source, target, tables.audit, sql.true() if oldest is None else tables.audit.c.at < oldest)


def _copy(source: Connection, target: Connection, table: sql.Table, *only: sql.ColumnElement[bool]) -> None:
    batch = 1 if table in (tables.models, tables.networks) else 2000
    query = sql.select(table).where(*only).order_by(*table.primary_key).execution_options(yield_per=batch)
    for rows in source.execute(query).mappings().partitions():
        target.execute(sql.insert(table), [dict(row) for row in rows])
