"""Give its end marker back to a JPEG that has every pixel, as some cameras and motion photos save them."""

import io
import re
import zlib
from random import Random

from PIL import Image

_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # not a stuffed byte, padding or a restart
_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
_COEFFICIENTS = 64
_MAX_SEGMENTS = 10_000
# Noise after each of the eight restart markers. A decoder that has every pixel never looks at it.
_NOISE = b"".join(bytes([*Random(n).choices(range(255), k=64), 0xFF, 0xD0 + n % 8]) for n in range(9))


def with_end_marker(data: bytes) -> bytes | None:
    """None if pixels are missing too, which the decoder would fill with grey and not say."""
    header = Image.open(io.BytesIO(data), formats=["JPEG"])
    end = _end_of_last_scan(data, len(header.getbands()), "progressive" in header.info)
    if end is None:
        return None
    scans = data[:end].rstrip(b"\xff")  # which would turn the noise's first byte into a marker
    ended = scans + _END_OF_IMAGE
    return ended if _checksum(ended) == _checksum(scans + _NOISE + _END_OF_IMAGE) else None


def _end_of_last_scan(data: bytes, components: int, progressive: bool) -> int | None:
    """The last scan is the one that brings every coefficient of every component to its lowest bit."""
    missing, at = _COEFFICIENTS * components, 2
    for _ in range(_MAX_SEGMENTS):
        marker = _MARKER.search(data, at)
        if missing <= 0:
            return marker.start() if marker else len(data)
        if not marker:
            break
        at = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if marker[0] == _START_OF_SCAN and marker.end() + 2 < at <= len(data):
            first, last, bits = data[at - 3 : at] if progressive else (0, _COEFFICIENTS - 1, 0)
            if bits % 16 == 0:
                missing -= data[marker.end() + 2] * (last - first + 1)
    return None


def _checksum(jpeg: bytes) -> int:
    return zlib.crc32(Image.open(io.BytesIO(jpeg), formats=["JPEG"]).tobytes())
