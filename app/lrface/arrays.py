"""Names for the arrays that pass between layers, and cutting them into batches."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Pixels = NDArray[Any]  # height x width x 3, RGB, uint8
_Rows = TypeVar("_Rows", bound=Sequence[Any] | Array)


def batches(rows: _Rows, size: int) -> Iterator[_Rows]:
    return (cast(_Rows, rows[start : start + size]) for start in range(0, len(rows), size))
