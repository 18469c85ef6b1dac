"""List, rename and erase collections, and set how strict each is."""

from sqlalchemy import Connection

from lrface.errors import ConflictError, NotFoundError
from lrface.schemas.gallery import Collection, CollectionChange, Collections
from lrface.services import erasing, sightings, videos
from lrface.services.context import Context
from lrface.storage import collection_settings, search_sets, subjects
from lrface.storage.database import read_state
from lrface.storage.sightings import Filter


def _listed(connection: Connection, within: str | None, offset: int = 0, limit: int = 1) -> Collections:
    listed, rates = subjects.collections(connection, within, offset, limit), collection_settings.rates(connection)
    calibrated = collection_settings.calibrated(connection, read_state(connection).space)
    for collection in listed.collections:
        collection.stranger_rate = rates.get(collection.name)
        if collection.name in calibrated:
            collection.calibration = "current" if calibrated[collection.name] else "outdated"
    return listed


def _unknown() -> NotFoundError:
    return NotFoundError("unknown_collection", "Nobody is enrolled in a collection of that name.")


def _collection(connection: Connection, name: str) -> Collection:
    if not (found := _listed(connection, name).collections):
        raise _unknown()
    return found[0]


def list_collections(context: Context, within: str | None, offset: int, limit: int) -> Collections:
    with context.database.read() as connection:
        return _listed(connection, within, offset, limit)


def read_collection(context: Context, name: str) -> Collection:
    with context.database.read() as connection:
        return _collection(connection, name)


def change_collection(context: Context, name: str, change: CollectionChange) -> Collection:
    with context.database.write() as write:
        _collection(write.connection, name)
        if "stranger_rate" in change.model_fields_set:
            collection_settings.set_rate(write, name, change.stranger_rate)
        if change.name and change.name != name:
            if subjects.collections(write.connection, change.name).total:
                raise ConflictError("collection_exists", "A collection of that name exists already.")
            subjects.rename_collection(write, name, change.name)
            collection_settings.rename(write, name, change.name)
            if write.state.search != "memory":
                search_sets.rename(write.connection, name, change.name)
        return _collection(write.connection, change.name or name)


def delete_collection(context: Context, name: str) -> None:
    with context.database.read() as connection:  # settings and videos outlast its last person
        known = collection_settings.any_for(connection, name) or bool(subjects.collections(connection, name).total)
    known |= bool(sightings.list_sightings(context, Filter(name), 0, 1).total)
    if known:
        erasing.erase_collection(context, name)
    if not (videos.erase_collection(context, name) or known):
        raise _unknown()
    sightings.erase_collection(context, name)
    with context.database.write() as write:
        collection_settings.drop(write, name)


def reset_calibration(context: Context, name: str) -> None:
    with context.database.write() as write:
        collection_settings.drop_calibrations(write, name)


def outdated_calibrations(connection: Connection) -> list[str]:
    calibrated = collection_settings.calibrated(connection, read_state(connection).space)
    return sorted(name for name, current in calibrated.items() if not current)
