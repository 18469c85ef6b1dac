"""Copies of images with boxes and names drawn in. No name is written over a face that was found."""

import os
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import IO

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from lrface.schemas.faces import ImageFaces
from lrface.vision.decode import Upload, decode

_LEAST_SIDE, _MOST_ZOOMED_SIDE = 320, 4096
_LEAST_FACE_PX, _LEGEND_ROW_PX = 32, 64
NAMED, UNKNOWN = "#12805c", "#b45309"
_Corners = tuple[int, int, int, int]


def write_annotated(data: bytes, result: ImageFaces, folder: Path) -> None:
    """Under the folders of its own path."""
    image = annotated(Image.fromarray(decode(Upload(result.filename, data))), result)
    source = Path(os.path.relpath(result.filename))
    with new_copy(source, folder.joinpath(*(part for part in source.parent.parts if part != "..")), ".jpg") as file:
        image.save(file, "JPEG", quality=90)


def new_copy(source: Path, folder: Path, suffix: str) -> IO[bytes]:
    """Never overwrites a file, since the originals may be in that folder."""
    folder.mkdir(parents=True, exist_ok=True)
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    while True:
        with suppress(FileExistsError):
            return (folder / f"{source.stem}-faces{next(endings)}{suffix}").open("xb")


def annotated(image: Image.Image, result: ImageFaces) -> Image.Image:
    smallest = min((max(face.box.width, face.box.height) for face in result.faces), default=_LEAST_FACE_PX)
    longest = max(image.size)
    zoom = max(1, _LEAST_SIDE // longest, min(_LEAST_FACE_PX // smallest, _MOST_ZOOMED_SIDE // longest))
    clean = image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)
    draw, line = ImageDraw.Draw(image := clean.copy()), max(2, longest * zoom // 1000)
    boxes = [
        (zoom * box.x, zoom * box.y, zoom * (box.x + box.width), zoom * (box.y + box.height))
        for box in (face.box for face in result.faces)
    ]
    taken, crowded = list(boxes), []
    for face, box in zip(result.faces, boxes, strict=True):
        outside = box[0] - line, box[1] - line, box[2] + line - 1, box[3] + line - 1
        draw.rectangle(outside, outline=NAMED if face.match else UNKNOWN, width=line)
        if not face.match:
            continue
        font = font_of(max(14, min(longest * zoom // 60, (box[3] - box[1]) // 3)))
        if place := _free_place(
            box, round(font.getlength(face.match.subject)) + 4, sum(font.getmetrics()), taken, image
        ):
            taken.append(place)
            draw.rectangle((*place[:2], place[2] - 1, place[3] - 1), NAMED)
            draw.text((place[0] + 2, place[1]), face.match.subject, "white", font)
        else:
            crowded.append((face.match.subject, clean.crop(box)))
    return _with_legend(image, crowded)


@cache
def font_of(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), size)


def _free_place(box: _Corners, width: int, height: int, taken: list[_Corners], image: Image.Image) -> _Corners | None:
    left = max(0, min(box[0], image.width - width))
    for x, y in ((left, box[3]), (left, box[1] - height), (box[2], box[1]), (box[0] - width, box[1])):
        in_view = 0 <= x <= image.width - width and 0 <= y <= image.height - height
        if in_view and not any(
            x < each[2] and each[0] < x + width and y < each[3] and each[1] < y + height for each in taken
        ):
            return x, y, x + width, y + height
    return None


def _with_legend(image: Image.Image, faces: list[tuple[str, Image.Image]]) -> Image.Image:
    """Below the picture, those whose name found no room in it."""
    sheet = Image.new("RGB", (image.width, image.height + _LEGEND_ROW_PX * len(faces)), NAMED)
    sheet.paste(image)
    for row, (name, face) in enumerate(faces):
        top = image.height + _LEGEND_ROW_PX * row
        sheet.paste(face.resize((_LEGEND_ROW_PX, _LEGEND_ROW_PX)), (0, top))
        ImageDraw.Draw(sheet).text((_LEGEND_ROW_PX + 8, top + _LEGEND_ROW_PX // 2), name, "white", font_of(16), "lm")
    return sheet
