"""Names for the arrays that pass between layers."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Pixels = NDArray[Any]  # height x width x 3, RGB, uint8
