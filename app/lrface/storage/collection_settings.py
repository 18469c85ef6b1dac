"""Each collection's stranger rate, and its calibration for each space. They outlast its last person."""

import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.recognition.calibration import Calibration
from lrface.recognition.model_file import read_calibration
from lrface.storage.database import SETTINGS, Write
from lrface.storage.tables import calibrations, stranger_rates

_TABLES = (calibrations, stranger_rates)


def rates(connection: Connection) -> dict[str, float]:
    return {row.collection: row.rate for row in connection.execute(sql.select(stranger_rates))}


def set_rate(write: Write, collection: str, rate: float | None) -> None:
    _delete(write, stranger_rates, collection)
    if rate is not None:
        write.connection.execute(sql.insert(stranger_rates), {"collection": collection, "rate": rate})


def calibrations_for(connection: Connection, space: str) -> dict[str, Calibration]:
    rows = connection.execute(sql.select(calibrations).where(calibrations.c.space == space))
    return {row.collection: read_calibration(row.data) for row in rows}


def calibrated(connection: Connection, space: str) -> dict[str, bool]:
    """The collections that have a calibration, and whether one of them is for this space."""
    rows = connection.execute(sql.select(calibrations.c.collection, calibrations.c.space)).all()
    return {row.collection: False for row in rows} | {row.collection: True for row in rows if row.space == space}


def any_for(connection: Connection, collection: str) -> bool:
    return any(connection.scalar(sql.select(sql.exists().where(each.c.collection == collection))) for each in _TABLES)


def set_calibration(write: Write, collection: str, space: str, calibration: Calibration) -> None:
    _delete(write, calibrations, collection, calibrations.c.space == space)
    row = {"collection": collection, "space": space, "data": calibration.model_dump_json()}
    write.connection.execute(sql.insert(calibrations), row)


def drop_calibrations(write: Write, collection: str) -> None:
    _delete(write, calibrations, collection)


def drop(write: Write, collection: str) -> None:
    for table in _TABLES:
        _delete(write, table, collection)


def rename(write: Write, old: str, new: str) -> None:
    drop(write, new)
    for table in _TABLES:
        write.connection.execute(sql.update(table).where(table.c.collection == old).values(collection=new))


def _delete(write: Write, table: sql.Table, collection: str, *only: sql.ColumnElement[bool]) -> None:
    write.connection.execute(sql.delete(table).where(table.c.collection == collection, *only))
    write.changed([SETTINGS])
