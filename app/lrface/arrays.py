"""Names for the arrays that pass between layers, and cutting them into batches."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Pixels = NDArray[Any]  # height x width x 3, RGB, uint8


def batches[Rows: Sequence[Any] | Array](rows: Rows, size: int) -> Iterator[Rows]:
    return (cast(Rows, rows[start : start + size]) for start in range(0, len(rows), size))
