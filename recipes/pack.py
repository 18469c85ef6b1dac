"""What the embedding networks and the adapter train on, small enough to send to a machine with a GPU."""

import io
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from PIL import Image

from lrface.arrays import Pixels, batches
from recipes import photos
from recipes.face_sets import CROPS, LABELS, FaceSets

_FACES_A_SHEET = 64  # a file's header would be a quarter of one face
_QUALITY, _SCENES = 62, 200


def pack(data: Path, sets: FaceSets, count: int, file: Path) -> None:
    """`count` training faces, drawn as training draws them, and some scenes without a face."""
    rows = np.sort(sets.sampled_rows(count))
    with ZipFile(file, "w") as archive:
        with archive.open(LABELS, "w") as labels:
            columns = (each[rows] for each in (sets.source, sets.person, sets.points, sets.sharpness))
            np.savez_compressed(labels, *columns, sets.vectors[rows].astype(np.float16))
        for number, sheet in enumerate(batches(rows, _FACES_A_SHEET)):
            archive.writestr(f"faces/{number:05}.avif", _avif(np.concatenate(sets.crops[sheet])))
        for scene in [each for each in photos.scenes(data)[0] if not each.labels][:_SCENES]:
            archive.writestr(f"scenes/{scene.path.stem}.avif", _avif(scene.pixels))


def unpack(file: Path, work: Path) -> None:
    """`work` then stands for the data folder too."""
    (scenes := work / "scenes/images").mkdir(parents=True, exist_ok=True)
    (work / "scenes/faces.csv").touch()
    with ZipFile(file) as archive, (work / CROPS).open("wb") as crops:
        (work / LABELS).write_bytes(archive.read(LABELS))
        for name in archive.namelist()[1:]:
            with Image.open(archive.open(name)) as image:
                if name.startswith("faces/"):
                    crops.write(image.tobytes())
                else:
                    image.save(scenes / f"{Path(name).stem}.jpg", quality=95)


def _avif(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "AVIF", quality=_QUALITY, speed=8)
    return file.getvalue()
