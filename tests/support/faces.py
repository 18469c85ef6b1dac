"""Real faces (ORL) in the shapes that tests send."""

import io
import zipfile
from functools import cache

import numpy as np
from PIL import Image

from lrface.samples import sample_faces

PHOTOS = sample_faces()
PEOPLE = list(PHOTOS)


@cache
def picture(person, number=0):
    return Image.open(PHOTOS[person][number]).convert("RGB")


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def photo(person, number=0):
    return encoded(picture(person, number))


def tiny(person, number=0, height=16):
    image = picture(person, number)
    return encoded(image.resize((round(height * image.width / image.height), height), Image.BICUBIC))


def scene(placed, size=(640, 360)):
    """`placed` is (person, photo number, left, top, height) for each face."""
    frame = Image.fromarray(np.random.default_rng(0).integers(70, 130, (9, 16, 3), np.uint8)).resize(
        size, Image.BICUBIC
    )
    for person, number, left, top, height in placed:
        frame.paste(picture(person, number).resize((round(height * 92 / 112), height), Image.BICUBIC), (left, top))
    return frame


def zipped(files, **options):
    with zipfile.ZipFile(file := io.BytesIO(), "w", **options) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    file.seek(0)
    return file


def dataset(people, count=4):
    return {f"{person}/{number}.png": photo(person, number) for person in people for number in range(count)}


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
