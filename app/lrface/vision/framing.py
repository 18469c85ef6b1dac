"""Undo a camera's mounting and a stream's squeeze, and lead points back to the pixels as they were sent."""

from typing import NamedTuple, Self

import cv2

from lrface.arrays import Pixels
from lrface.errors import BadInputError
from lrface.schemas.framing import aspect_ratio

MAX_STRETCH = 3  # half of PAL's width, shown as 16:9, needs 2.9
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Corrected(NamedTuple):
    """Point (x, y) of these pixels lies at origin + x * across + y * down in the ones that were sent."""

    pixels: Pixels
    origin: complex = 0
    across: complex = 1
    down: complex = 1j

    def as_sent(self, point: complex) -> complex:
        return self.origin + point.real * self.across + point.imag * self.down

    @property
    def scale(self) -> float:
        """How many of the sent pixels each of these spans, as the mean of both directions."""
        return float(abs(self.across * self.down) ** 0.5)


class Framing(NamedTuple):
    rotate: int = 0  # the degrees clockwise that set the image upright
    aspect: float | None = None  # its true width over its height, before it is turned

    @classmethod
    def of(cls, rotate: int, aspect: str | None) -> Self:
        """From the fields of a request or a camera."""
        return cls(rotate, aspect_ratio(aspect) if aspect else None)

    def true_size(self, width: int, height: int) -> tuple[int, int]:
        """The squeezed side is enlarged, since shrinking the other would lose detail."""
        stretch = self.aspect * height / width if self.aspect else 1
        if not 1 / MAX_STRETCH <= stretch <= MAX_STRETCH:
            message = f"aspect: it would stretch an image of {width} x {height} more than {MAX_STRETCH} times."
            raise BadInputError("invalid_field", message)
        return round(width * max(1, stretch)), round(height / min(1, stretch))

    def correct(self, pixels: Pixels) -> Corrected:
        height, width = pixels.shape[:2]
        if (size := self.true_size(width, height)) != (width, height):
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
        right, down = complex(width / size[0]), 1j * height / size[1]
        if not self.rotate:
            return Corrected(pixels, 0, right, down)
        axes = {90: (1j * height, -down, right), 180: (width + 1j * height, -right, -down), 270: (width, down, -right)}
        return Corrected(cv2.rotate(pixels, _TURNS[self.rotate]), *axes[self.rotate])


AS_SENT = Framing()
