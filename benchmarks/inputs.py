"""Varied inputs, rendered from a protocol table of real photos."""

import io
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from lrface.arrays import Pixels
from lrface.evaluation.table import read_table
from lrface.vision import camera
from lrface.vision.face import Face


def encoded(pixels: Pixels, kind: str = "JPEG", quality: int = 90) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, quality=quality)
    return file.getvalue()


def by_role(table: Path) -> dict[str, list[tuple[str, Face]]]:
    roles: dict[str, list[tuple[str, Face]]] = {}
    for row in read_table(table):
        if row.person:
            roles.setdefault(row.role, []).append((row.person, row.face()))
    return roles


def portrait(face: Face) -> bytes:
    return encoded(
        Face.around(face.pixels, face.centre, abs(face.across)).crop(round(face.size_px * 1.5), 0.25), quality=95
    )


def cut_out(face: Face, size: int, rng: Random) -> Pixels:
    """Loose, off-centre and not aligned, with the face at `size` px."""
    margin = rng.uniform(0.15, 0.35)
    centre = face.centre + face.size_px * complex(rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1))
    side = round(size * (1 + 2 * margin))
    return camera.shrink(Face.around(face.pixels, centre, abs(face.across)).crop(160, margin), side, side)


def snapshot(face: Face, size: int, rng: Random) -> bytes:
    return encoded(cut_out(face, size, rng), quality=rng.randint(75, 95))


class Frame(NamedTuple):
    jpeg: bytes
    centres: dict[int, complex]  # of the faces that were put in, by their size


def frame(scenes: list[Path], faces: list[Face], width: int, height: int, rng: Random) -> Frame:
    """Everyday photos, tiled at twice their size, with three faces of 12 to 32 px."""
    canvas, centres = Image.new("RGB", (width, height)), {}
    for top in range(0, height, 600):
        for left in range(0, width, 600):
            canvas.paste(Image.open(rng.choice(scenes)).resize((600, 600)), (left, top))
    for size in (12, 20, 32):
        face = Image.fromarray(cut_out(rng.choice(faces), size, rng))
        left, top = rng.randrange(width - 60), rng.randrange(height - 60)
        canvas.paste(face, (left, top))
        centres[size] = complex(left + face.width / 2, top + face.height / 2)
    return Frame(encoded(np.asarray(canvas), quality=85), centres)


def phone_photo(face: Face, rng: Random) -> bytes:
    """12 megapixels, with enough grain to weigh what a phone's files do."""
    enlarged = Face.around(face.pixels, face.centre, abs(face.across)).crop(4000, 0.6)[:, 500:3500]
    return encoded(camera.add_noise(np.ascontiguousarray(enlarged), 4, rng), quality=92)
