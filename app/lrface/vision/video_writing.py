"""Write pictures as an MP4 file."""

from collections.abc import Iterable
from fractions import Fraction
from typing import IO

import av
from PIL import Image

_TICK = Fraction(1, 60_000)


def write_clip(file: IO[bytes], frames: Iterable[tuple[float, Image.Image]]) -> None:
    """Each picture comes with its time in seconds, and takes the size of the first."""
    # An FFmpeg that was built without GPL code has no x264.
    h264 = "libx264" in av.codecs_available
    codec, options = ("libx264", {"preset": "veryfast", "crf": "20"}) if h264 else ("mpeg4", {"qmax": "4"})
    with av.open(file, "w", "mp4") as container:
        stream, tick = container.add_stream(codec, options=options), -1
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.time_base = _TICK
        for seconds, image in frames:
            if tick < 0:
                encoder.width, encoder.height = (length + length % 2 for length in image.size)
            picture = av.VideoFrame.from_image(image)
            picture.pts = tick = max(tick + 1, round(seconds / _TICK))
            picture.time_base = _TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
