"""CSV files as programs and spreadsheets save them: any usual delimiter, a title above the header, empty rows."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lrface.errors import BadInputError

_LINES_TO_HEADER = 20
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


class Sheet(NamedTuple):
    header: list[str]
    rows: dict[int, list[str]]  # by line number, each as long as the header


def read_sheet(table: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Sheet:
    """`wanted` says what a header has, for the error when no line is one."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInputError("bad_table", f"{table.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    for delimiter in ",;\t|":
        for start, header in islice(_lines(table, text, delimiter, strict=False), _LINES_TO_HEADER):
            if is_header(header):
                lines = _lines(table, text, delimiter, strict=True)
                below = {number: cells for number, cells in lines if number > start and any(cells) and cells != header}
                return Sheet(header, {number: _fitted(table, number, cells, header) for number, cells in below.items()})
    raise BadInputError("bad_table", f"{table.name} has no header with {wanted}.")


def inert(cell: object) -> object:
    """A cell to write. A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell


def bad_line(table: Path, number: int, cause: object) -> BadInputError:
    return BadInputError("bad_table", f"{table.name}, line {number}: {cause}.")


def _lines(table: Path, text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader, number = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise bad_line(table, number, f"check its quotation marks ({error})") from error


def _fitted(table: Path, number: int, cells: list[str], header: list[str]) -> list[str]:
    if any(cells[len(header) :]):
        raise bad_line(table, number, "it has more cells than the header")
    return (cells + [""] * len(header))[: len(header)]
