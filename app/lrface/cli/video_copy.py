"""Copies of clips with boxes and names drawn in."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from lrface.arrays import Array
from lrface.cli.annotate import NAMED, UNKNOWN, font_of, new_copy
from lrface.schemas.videos import Track
from lrface.vision.framing import AS_SENT
from lrface.vision.video import Clip, open_clip
from lrface.vision.video_writing import write_clip

_LEAST_SIDE = 480
_LINGER_SECONDS = 0.07  # until the frame that would have been analysed next


def write_copy(source: Path, tracks: Sequence[Track], folder: Path, progress: Callable[[float], object]) -> None:
    """Without sound."""
    with source.open("rb") as original, open_clip(original) as clip, new_copy(source, folder, ".mp4") as copy:
        write_clip(copy, _drawn(clip, tracks, progress))


def _drawn(
    clip: Clip, tracks: Sequence[Track], progress: Callable[[float], object]
) -> Iterator[tuple[float, Image.Image]]:
    for frame in clip:
        zoom = max(1, _LEAST_SIDE // max(frame.size))
        size = zoom * np.array(frame.framing(AS_SENT).true_size(*frame.size))
        image = Image.fromarray(frame.pixels()).resize(size.tolist(), Image.Resampling.BICUBIC)
        draw, font_size = ImageDraw.Draw(image), max(14, max(image.size) // 60)
        for track in tracks:
            if track.start <= round(frame.time, 3) <= track.end + _LINGER_SECONDS:
                left, top, right, bottom = (_corners(track, frame.time) * size / frame.size).ravel().tolist()
                label, colour = (track.match.subject, NAMED) if track.match else ("unknown", UNKNOWN)
                draw.rectangle((left, top, right, bottom), outline=colour, width=font_size // 7)
                place = left, min(bottom + 2, image.height - font_size - 4)
                draw.text(place, label, "white", font_of(font_size), stroke_width=2, stroke_fill=colour)
        progress(clip.progress)
        yield frame.time, image


def _corners(track: Track, time: float) -> Array:
    """Of the box, between the two steps around that time."""
    after = bisect_right(track.path, time, key=lambda step: step.time)
    steps = track.path[max(0, after - 1) : after + 1]
    boxes = np.array([(box.x, box.y, box.x + box.width, box.y + box.height) for box in (each.box for each in steps)])
    return np.array([np.interp(time, [step.time for step in steps], edge) for edge in boxes.T]).reshape(2, 2)
