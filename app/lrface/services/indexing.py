"""Turn pgvector on and off, and take it through a switch of models."""

import logging
import time

from lrface.search import pgvector
from lrface.services.context import Context
from lrface.storage import search_sets, search_sightings
from lrface.storage.database import EVERYONE, State, read_state

# Requests that began before a switch of models still search the old one's sets.
_GRACE_SECONDS = 2
_log = logging.getLogger("lrface.worker")


def _state(context: Context) -> State:
    with context.database.read() as connection:
        return read_state(connection)


def apply_setting(context: Context) -> None:
    """Bring the database in line with LRFACE_SEARCH. Every running replica follows it."""
    if _state(context).search != context.settings.search:
        (_turn_on if context.settings.search == "pgvector" else _turn_off)(context)


def _turn_off(context: Context) -> None:
    with context.database.write() as write:
        if write.state.search != "memory":
            search_sightings.table.drop(write.ledger.connection)
            search_sets.drop(write.connection)
            write.set_state(search="memory")


def _turn_on(context: Context) -> None:
    """In short writes, so that other replicas go on. After a crash it takes up where it stopped."""
    with context.database.write() as write:
        if write.state.search == "memory":
            search_sets.create(write.ledger.connection)
            pgvector.create_table(write.connection, search_sightings.table)
            write.set_state(search="filling")
    _log.info("copying the vectors into pgvector")
    after: str | None = ""
    while after is not None:
        with context.database.ledger() as ledger:
            after = search_sightings.fill(ledger.connection, after)
    prepare_space(context, _state(context).space)
    with context.database.write() as write:
        if write.state.search == "filling":
            search_sets.fill_all(write.connection, write.state.space)
            write.set_state(search="pgvector")
            write.changed([EVERYONE])  # the sets' ids may have been others' when it was last on


def prepare_space(context: Context, space: str) -> None:
    """Make a projected gallery searchable before it is served."""
    after: int | None = 0
    while after is not None and _state(context).search != "memory":
        with context.database.write() as write:
            after = search_sets.fill(write.connection, space, after)


def drop_other_spaces(context: Context) -> None:
    if left := _state(context).search != "memory":
        time.sleep(_GRACE_SECONDS)
    while left:
        with context.database.write() as write:
            left = write.state.search != "memory" and search_sets.drop_other_spaces(write.connection, write.state.space)
