"""Run a network over an image pyramid, and read faces off the peaks of its output."""

import math
from itertools import chain, product
from typing import NamedTuple

import cv2
import numpy as np

from lrface.arrays import Pixels
from lrface.runtime import Session, spread

STRIDE = 4
ANCHOR_PX = 15.0
SMALLEST_PX = 9.0
_AROUND = np.ones((3, 3), np.uint8)


class Peak(NamedTuple):
    """In the pixels of the whole image."""

    logit: float
    centre: complex
    size_px: float


class Level(NamedTuple):
    pixels: Pixels
    scale: int


class Scanner(NamedTuple):
    """Its network gives, for each cell: a logit, the offset to the face's centre, and the log of its size.

    Tiles keep the network's activations in cache, and its memory independent of the image's size.
    """

    network: Session
    tile_px: int
    overlap_px: int

    def peaks(self, level: Level, least_logit: float) -> list[Peak]:
        (pixels, scale), side, overlap = level, self.tile_px, self.overlap_px

        def in_tile(corner: tuple[int, int]) -> list[Peak]:
            top, left = corner
            upper, lefter = max(0, top - overlap), max(0, left - overlap)
            tile = pixels[None, upper : top + side + overlap, lefter : left + side + overlap]
            cells = self.network.run(None, {"image": np.ascontiguousarray(tile)})[0][0]
            logits = np.ascontiguousarray(cells[..., 0])
            rows, columns = np.nonzero((logits > least_logit) & (logits >= cv2.dilate(logits, _AROUND)))
            peaks = []
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
                x, y = lefter + (column + 0.5) * STRIDE, upper + (row + 0.5) * STRIDE
                if top <= y < top + side and left <= x < left + side:
                    logit, right, down, log_size = cells[row, column].tolist()
                    centre = complex(x + right * STRIDE, y + down * STRIDE)
                    peaks.append(Peak(logit, centre * scale, ANCHOR_PX * math.exp(log_size) * scale))
            return peaks

        return list(chain(*spread(in_tile, product(range(0, pixels.shape[0], side), range(0, pixels.shape[1], side)))))


def pyramid(pixels: Pixels) -> list[Level]:
    """The image itself, and each half of the last."""
    levels = [Level(pixels, 1)]
    while min(pixels.shape[:2]) // 2 >= SMALLEST_PX + 2:
        height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
        pixels = cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        levels.append(Level(pixels, 2 * levels[-1].scale))
    return levels
