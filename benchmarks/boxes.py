"""Score answers against published boxes: the faces found in crowds, and the people named in a clip."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from benchmarks import harness
from benchmarks.scoring import Site

_HEIGHTS_PX = (12, 16, 24, 48)  # where each band begins
_LEAST_REACH_PX = 4
_RATE, _LEAST_SECONDS = 30, 2  # whoever is in view for less need not be named


class _Box(NamedTuple):
    label: str
    centre: complex
    height: float

    def holds(self, point: complex) -> bool:
        return abs(point - self.centre) < max(self.height / 2, _LEAST_REACH_PX)


def _boxes(table: Path, by: str, label: str) -> dict[str, list[_Box]]:
    boxes = defaultdict(list)
    with table.open(newline="") as file:
        for row in csv.DictReader(file):
            box = dict(zip(("x", "y", "width", "height"), (float(row[name]) for name in "xywh"), strict=True))
            boxes[row[by]].append(_Box(row[label], harness.centre(box), box["height"]))
    return boxes


def found_in_crowds(site: Site, folder: Path) -> str:
    photos, found, false = _boxes(folder / "faces.csv", "path", "ignore"), defaultdict(list), 0
    for name, boxes in photos.items():
        points = [harness.centre(face["box"]) for face in site.faces((folder / name).read_bytes())]
        false += sum(not any(box.holds(point) for box in boxes) for point in points)
        for box in boxes:
            if box.label == "0" and (bands := [least for least in _HEIGHTS_PX if box.height >= least]):
                found[bands[-1]].append(any(map(box.holds, points)))
    cells = (f"from {least} px {100 * np.mean(found[least]):5.1f}" for least in _HEIGHTS_PX)
    return "  ".join([*cells, f"false faces a photo {false / len(photos):.2f}"])


def _shrunken(clip: Path, times: int) -> bytes:
    with av.open(clip) as source, av.open(file := io.BytesIO(), "w", "mp4") as copy:
        decoder = source.streams.video[0].codec_context
        width, height = (length // (2 * times) * 2 for length in (decoder.width, decoder.height))
        stream = copy.add_stream("libx264", _RATE, {"crf": "20"}, width=width, height=height)
        for frame in source.decode(video=0):
            pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="BICUBIC")
            copy.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        copy.mux(stream.encode())
    return file.getvalue()


def named_in_clip(sites: Sequence[Site], folder: Path) -> Iterator[tuple[str, str]]:
    """Each person is enrolled at one of the sites. A track on nobody is a reflection, and may name anybody in view."""
    frames = _boxes(folder / "clip.csv", "frame", "person")
    in_view = Counter(box.label for boxes in frames.values() for box in boxes if box.label)
    expected = {person for person, count in in_view.items() if count >= _RATE * _LEAST_SECONDS}

    def person_on(path: Sequence[Any], times: int) -> str | None:
        met = Counter(
            box.label
            for step in path
            for box in frames.get(str(round(step["time"] * _RATE)), ())
            if box.label and box.holds(times * harness.centre(step["box"]))
        )
        return max(met, key=met.__getitem__, default=None)

    for times in (1, 4, 6):
        clip = _shrunken(folder / "clip.mp4", times) if times > 1 else (folder / "clip.mp4").read_bytes()
        tracks = [track for site in sites for track in harness.tracks(site.http, site.collection, clip)]
        pairs = [(person_on(track["path"], times), track["match"] and track["match"]["subject"]) for track in tracks]
        right = {person for person, name in pairs if person == name} & expected
        wrong = sum(name != person and bool(person or name not in in_view) for person, name in pairs if name)
        on_people = sum(person is not None for person, _ in pairs) / len(sites)
        yield f"at 1/{times}", f"named {len(right)} of {len(expected)}  wrong {wrong}  tracks {on_people:.0f}"
