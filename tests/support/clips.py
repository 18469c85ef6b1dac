"""Clips in which the sample faces walk about."""

import io
from fractions import Fraction

import av

from lrface.vision.video import open_clip
from tests.support.faces import scene

SIZE = (320, 180)


def walk(person, start=(20, 60), end=(260, 70), height=40, frames=20, photos=(3, 4)):
    """Where a face is in each frame, for `pictures`. It shows photos that the `enrolled` fixture does not use."""
    return [
        (
            person,
            photos[number * len(photos) // frames],
            *(round(a + (b - a) * number / max(1, frames - 1)) for a, b in zip(start, end, strict=True)),
            height,
        )
        for number in range(frames)
    ]


def pictures(*walks, size=SIZE):
    """A later walk passes in front of an earlier one. A step that is None is out of sight."""
    count = max(map(len, walks))
    return [scene([each[n] for each in walks if n < len(each) and each[n]], size) for n in range(count)]


def empty(frames, size=SIZE):
    return [scene([], size)] * frames


def encoded_clip(images, kind="mp4", codec="libx264", rate=10, times=None, prepare=None, **container_options):
    """`times` are the frames' own, in seconds. `prepare` is given the stream before anything is written."""
    options = {
        "libx264": {"preset": "ultrafast", "crf": "18", "g": "10"},
        "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none:pools=none"},
        "mjpeg": {"qmax": "3"},
    }
    with av.open(file := io.BytesIO(), "w", kind, container_options=container_options) as container:
        stream = container.add_stream(codec, rate=rate, options=options.get(codec, {}))
        stream.codec_context.width, stream.codec_context.height = images[0].size
        stream.codec_context.pix_fmt = {"mjpeg": "yuvj420p", "gif": "gray", "png": "rgb24"}.get(codec, "yuv420p")
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_image(image)
            if times:
                frame.pts, frame.time_base = round(1000 * times[number]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def clip_of(*walks, **options):
    return encoded_clip(pictures(*walks), **options)


def frames_of(clip):
    with open_clip(io.BytesIO(clip)) as frames:
        return list(frames)
