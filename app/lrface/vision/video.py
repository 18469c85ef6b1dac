"""The frames of a clip or of a camera's stream, decoded by FFmpeg."""

import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import IO, Self
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from lrface.errors import BadInputError, LrfaceError, TooLargeError, UnavailableError
from lrface.vision import tls_relay
from lrface.vision.video_frame import Converter, Frame

MAX_SECONDS = 4 * 3600
MAX_FRAMES = 60 * MAX_SECONDS
MAX_FRAME_PIXELS = 4096 * 3072
STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")

# None of these demuxers follows a reference, as those of playlists, concat files and image sequences do.
_CLIP_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,dhav,gif,h264,hevc,m4v,mjpeg,mpjpeg,jpeg_pipe"
_CODECS = frozenset(
    {"h264", "hevc", "mjpeg", "gif", "vp8", "vp9", "av1", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v3", "h263"}
    | {"flv1", "wmv2", "wmv3", "vc1", "prores"}
)
# FFmpeg would otherwise decode a few frames while it probes, before any limit on their size applies.
_PROBE_WITHOUT_DECODING = {"codec_whitelist": "none"}
_CLIP_OPTIONS = {"format_whitelist": _CLIP_FORMATS, "protocol_whitelist": "none"}
_RTSP_OPTIONS = {
    "format_whitelist": "rtsp",
    "protocol_whitelist": "tcp",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
}
_HTTP_OPTIONS = {
    "format_whitelist": "mpjpeg,mjpeg,jpeg_pipe",
    "protocol_whitelist": "http,tcp",
    "max_redirects": "0",
    "http_proxy": "none",  # or the environment's proxy would be sent the password
}
_STAMPED_IN_DECODING_ORDER = ("avi", "asf")
_USUAL_RATE, _FASTEST_RATE = 25, 240
_PIXEL_LIMIT = f"A frame may have {MAX_FRAME_PIXELS / 10**6:.1f} megapixels."
_UNREADABLE = "It is no video of a kind that lrface reads, or it was cut short before its index was written."


class _Source:
    def __init__(self, container: InputContainer) -> None:
        self._container = container
        videos = [each for each in container.streams.video if not each.disposition & each.disposition.attached_pic]
        try:
            if not videos:
                raise BadInputError("not_a_video", "There is no video in it.")
            self._stream = videos[0]
            self._decoder = self._stream.codec_context
            if not self._decoder or self._decoder.codec.canonical_name not in _CODECS:
                raise BadInputError("unsupported_codec", "Its codec is not one that lrface reads. Use H.264.")
            if self._decoder.width * self._decoder.height > MAX_FRAME_PIXELS:
                raise TooLargeError("too_many_pixels", _PIXEL_LIMIT)
        except LrfaceError:
            self.close()
            raise
        # The size may change midway. Decoders pad their buffers, and count the padding.
        self._decoder.options = {"max_pixels": str(round(1.05 * MAX_FRAME_PIXELS))}
        self._decoder.thread_count = 1
        self._converter = Converter()
        self._seconds: float | None = None
        self._stamp: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def _decoded(self, packet: av.Packet[av.VideoStream] | None) -> list[av.VideoFrame]:
        """A damaged packet costs only its own frames."""
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            return []

    def _time_of(self, picture: av.VideoFrame) -> float:
        """Seconds from the first frame. They always advance, even where timestamps are missing or start again."""
        ticks = picture.dts if self._container.format.name in _STAMPED_IN_DECODING_ORDER else picture.pts
        stamp = None if ticks is None else float(ticks * (self._stream.time_base or 0))
        step = 0 if stamp is None or self._stamp is None else stamp - self._stamp
        if step <= 0:
            rate = self._decoder.framerate or self._stream.average_rate or 0
            step = 1 / float(rate if 1 <= rate <= _FASTEST_RATE else _USUAL_RATE)
        self._seconds, self._stamp = 0.0 if self._seconds is None else self._seconds + step, stamp
        return self._seconds

    def _frame(self, picture: av.VideoFrame, seconds: float) -> Frame:
        pixel_aspect = self._stream.sample_aspect_ratio or self._decoder.sample_aspect_ratio or 1
        return Frame(seconds, picture, float(pixel_aspect), self._converter)


class Clip(_Source):
    """Iterate over it once. A file that was cut short gives the frames that it has."""

    def __init__(self, container: InputContainer, size: int, max_seconds: float) -> None:
        super().__init__(container)
        self._size, self._max_seconds = size, max_seconds
        self.progress = 0.0  # the share of the file that has been read

    def __iter__(self) -> Iterator[Frame]:
        count = 0
        for count, picture in enumerate(self._pictures(), 1):
            if (seconds := self._time_of(picture)) > self._max_seconds or count > MAX_FRAMES:
                raise TooLargeError("too_long", f"A clip may last {self._max_seconds:g} seconds. Send it in parts.")
            yield self._frame(picture, seconds)
        if not count:
            raise BadInputError("not_a_video", f"Its frames are damaged or too large. {_PIXEL_LIMIT}")

    def _pictures(self) -> Iterator[av.VideoFrame]:
        with suppress(av.FFmpegError):
            for packet in self._container.demux(self._stream):
                self.progress = min(1, max(self.progress, (packet.pos or 0) / self._size))
                yield from self._decoded(packet)
        yield from self._decoded(None)


class Stream(_Source):
    """Its frames never run out: when the camera stops sending, `UnavailableError` is raised."""

    def __init__(self, container: InputContainer, timeout: float) -> None:
        super().__init__(container)
        self._timeout = timeout

    def __iter__(self) -> Iterator[Frame]:
        stamped = self._container.format.name == "rtsp"
        opened = last_frame = time.monotonic()
        try:
            for packet in self._container.demux(self._stream):
                for picture in self._decoded(packet):
                    yield self._frame(picture, self._time_of(picture) if stamped else time.monotonic() - opened)
                    last_frame = time.monotonic()
                # A key frame may be a while in coming.
                if time.monotonic() - last_frame > 3 * self._timeout:
                    raise UnavailableError("stream_lost", "The camera sends nothing that can be decoded.")
        except av.FFmpegError as error:
            raise _unavailable("stream_lost", "The stream broke off", error) from None
        raise UnavailableError("stream_lost", "The camera ended the stream.")


def open_clip(file: IO[bytes], max_seconds: float = MAX_SECONDS) -> Clip:
    """`file` must be seekable. FFmpeg reads nothing else."""
    size = file.seek(0, 2)
    file.seek(0)
    try:
        options = _CLIP_OPTIONS | _PROBE_WITHOUT_DECODING
        container = av.open(file, "r", container_options=options)
    except av.FFmpegError, OSError:
        raise BadInputError("not_a_video", _UNREADABLE) from None
    return Clip(container, max(1, size), max_seconds)


def open_stream(url: str, timeout: float = 10) -> Stream:
    """RTSP, or MJPEG over HTTP. No error repeats the address, since it may hold a password."""
    scheme, separator, rest = url.partition("://")
    if not separator or (scheme := scheme.lower()) not in STREAM_SCHEMES or not rest.isprintable():
        raise BadInputError("invalid_field", "url: it must start with rtsp://, rtsps://, http:// or https://.")
    options = (_RTSP_OPTIONS if scheme.startswith("rtsp") else _HTTP_OPTIONS) | _PROBE_WITHOUT_DECODING
    options |= {"analyzeduration": "100000", "fpsprobesize": "0"}
    url, secure = f"{scheme}://{rest}", scheme in tls_relay.PORTS
    if tls_relay.PIN_MARK in url and not secure:
        raise BadInputError("invalid_field", "url: only rtsps:// and https:// have a certificate to pin.")
    if scheme == "https":
        options["headers"] = f"Host: {urlsplit(url).netloc.rpartition('@')[2]}\r\n"
    av.logging.set_level(None)
    try:
        with tls_relay.relayed(url, timeout) if secure else nullcontext(url) as address:
            container = av.open(address, container_options=options, timeout=timeout)
    except av.FFmpegError as error:
        raise _unavailable("camera_unreachable", "The camera cannot be read", error) from None
    return Stream(container, timeout)


def _unavailable(code: str, what: str, error: av.FFmpegError) -> UnavailableError:
    reason = "it does not answer" if isinstance(error, av.ExitError) else error.strerror
    return UnavailableError(code, f"{what}: {reason}.")
