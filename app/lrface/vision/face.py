"""A face is an image plus the place of the standard five-point crop in it.

Points are complex numbers x + iy, and the centre of the first pixel is 0.5 + 0.5i.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from lrface.arrays import Array, Pixels

SIDE = 112
CENTRE = complex(SIDE / 2, SIDE / 2)
# Eyes, nose and mouth corners of the standard crop, left in the picture first.
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
NOSE = 2
MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]  # a mirror swaps the eyes, and the mouth corners
_MAX_SUPERSAMPLING = 3


@dataclass(frozen=True, slots=True)
class Face:
    """Point (x, y) of the standard crop lies at origin + x * across + y * down in the pixels."""

    pixels: Pixels
    origin: complex
    across: complex
    down: complex

    @classmethod
    def from_points(cls, pixels: Pixels, points: Array) -> Self:
        """Align by least squares on the five landmarks, or on the two eyes alone."""
        template = TEMPLATE[: len(points)]
        middle = template.sum() / len(points)
        centred = template - middle
        zoom = complex(np.vdot(centred, points) / np.vdot(centred, centred))
        return cls(pixels, complex(points.sum() / len(points) - zoom * middle), zoom, zoom * 1j)

    @classmethod
    def around(cls, pixels: Pixels, centre: complex, zoom: complex) -> Self:
        return cls(pixels, centre - zoom * CENTRE, zoom, zoom * 1j)

    @classmethod
    def from_crop(cls, pixels: Pixels, margin: float = 0.0) -> Self:
        """Take the whole image as the crop, stretched if need be. The inverse of `crop`."""
        height, width = pixels.shape[:2]
        span = SIDE * (1 + 2 * margin)
        across, down = complex(width / span), 1j * height / span
        return cls(pixels, (across + down) * SIDE * margin, across, down)

    @property
    def size_px(self) -> float:
        return SIDE * math.sqrt(abs(self.across) * abs(self.down))

    @property
    def centre(self) -> complex:
        return self.origin + (self.across + self.down) * SIDE / 2

    def locate(self, points: Array) -> Array:
        """Where points of the standard crop lie in the pixels."""
        located: Array = self.origin + points.real * self.across + points.imag * self.down
        return located

    def mirrored(self) -> Face:
        corner = self.origin + self.across * SIDE
        origin = self.pixels.shape[1] - corner.conjugate()
        return Face(cv2.flip(self.pixels, 1), origin, self.across.conjugate(), -self.down.conjugate())

    def crop(self, size: int, margin: float = 0.0) -> Pixels:
        """Render the crop, with `margin` sides of context all round, at size x size."""
        step = SIDE * (1 + 2 * margin) / size
        corner = self.origin - (self.across + self.down) * SIDE * margin
        return _resample(self.pixels, corner, self.across * step, self.down * step, size)


def _resample(pixels: Pixels, corner: complex, across: complex, down: complex, size: int) -> Pixels:
    shrink = max(abs(across), abs(down))
    if shrink > _MAX_SUPERSAMPLING + 1:
        reduced = _reduce(pixels, corner, across * size, down * size, int(shrink / 2))
        if reduced is not None:
            pixels, offset, factor = reduced
            corner, across, down = (corner - offset) / factor, across / factor, down / factor
            shrink /= factor
    # Warping does not low-pass, so a shrinking warp is drawn large and then averaged.
    over = min(max(1, math.ceil(shrink - 0.25)), _MAX_SUPERSAMPLING)
    across, down = across / over, down / over
    first = corner + (across + down) / 2 - (0.5 + 0.5j)
    drawn = cv2.warpAffine(
        pixels,
        np.array([[across.real, down.real, first.real], [across.imag, down.imag, first.imag]]),
        (size * over, size * over),
        flags=cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if over == 1 else cv2.INTER_LINEAR),
        borderMode=cv2.BORDER_REPLICATE,
    )
    return drawn if over == 1 else cv2.resize(drawn, (size, size), interpolation=cv2.INTER_AREA)


def _reduce(
    pixels: Pixels, corner: complex, top: complex, side: complex, factor: int
) -> tuple[Pixels, complex, int] | None:
    """Average the region under a parallelogram by a whole factor; None when it is a sliver."""
    corners = (corner, corner + top, corner + side, corner + top + side)
    left = max(0, int(min(point.real for point in corners)) - factor)
    upper = max(0, int(min(point.imag for point in corners)) - factor)
    width = (min(pixels.shape[1], int(max(point.real for point in corners)) + 2 * factor) - left) // factor
    height = (min(pixels.shape[0], int(max(point.imag for point in corners)) + 2 * factor) - upper) // factor
    if width < 1 or height < 1:
        return None
    region = pixels[upper : upper + height * factor, left : left + width * factor]
    return cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA), complex(left, upper), factor
