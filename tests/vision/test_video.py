import io
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lrface.errors import BadInputError, LrfaceError, TooLargeError
from lrface.vision.framing import AS_SENT, Framing
from lrface.vision.motion import Motion
from lrface.vision.video import open_clip
from lrface.vision.video_writing import write_clip
from tests.support.clips import SIZE, empty, encoded_clip, frames_of, pictures, walk
from tests.support.faces import PEOPLE, encoded
from tests.support.webhooks import Receiver

IMAGES = pictures(walk(PEOPLE[0], frames=12))
TIMES = [number / 10 for number in range(12)]


def difference(frame, image):
    return np.abs(frame.pixels() - np.asarray(image, int)).mean()


@pytest.mark.parametrize(
    ("kind", "codec"),
    [
        *(("mp4", codec) for codec in ("libx264", "libx265", "mpeg4")),
        *((kind, "libx264") for kind in ("mov", "matroska", "mpegts", "flv", "h264")),
        *((kind, "mjpeg") for kind in ("avi", "mjpeg", "mpjpeg")),
        ("hevc", "libx265"),
        ("webm", "libvpx"),
        ("mpeg", "mpeg2video"),
        ("asf", "wmv2"),
    ],
)
def test_what_phones_and_recorders_write_is_read(kind, codec):
    frames = frames_of(encoded_clip(IMAGES, kind, codec))
    assert max(difference(frame, image) for frame, image in zip(frames, IMAGES, strict=True)) < 4
    # Bare JPEGs have no times.
    expected = [number / 25 for number in range(12)] if kind in ("mjpeg", "mpjpeg") else TIMES
    assert [frame.time for frame in frames] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("kind", ["mp4", "avi", "mpegts", "h264"])
def test_frames_that_are_stored_out_of_order_keep_their_times(kind):
    def reorder(stream):
        stream.codec_context.options = {"preset": "veryfast", "x264-params": "bframes=3:b-adapt=0"}

    frames = frames_of(encoded_clip(IMAGES, kind, prepare=reorder))
    assert [frame.time for frame in frames] == pytest.approx(TIMES, abs=0.002)


def test_an_animated_gif_keeps_its_delays():
    frames = frames_of(encoded(IMAGES[0], "GIF", save_all=True, append_images=IMAGES[1:3], duration=[100, 700, 50]))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.8])
    assert difference(frames[2], IMAGES[2]) < 6


def test_a_variable_frame_rate_gives_the_true_times_from_the_start():
    frames = frames_of(encoded_clip(IMAGES[:4], "matroska", times=[5, 5.03, 5.5, 7.25]))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.03, 0.5, 2.25])


def test_time_goes_on_where_two_recordings_were_joined():
    frames = frames_of(2 * encoded_clip(IMAGES, "mpegts"))
    assert len(frames) == 24
    assert all(0 < later.time - earlier.time < 0.11 for earlier, later in pairwise(frames))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotation_tag_sets_the_frames_upright(degrees):
    lying = IMAGES[0].rotate(-degrees, expand=True)
    (frame,) = frames_of(encoded_clip([lying], prepare=lambda stream: stream.set_display_rotation(degrees)))
    assert frame.size == SIZE
    assert difference(frame, IMAGES[0]) < 3


@pytest.mark.parametrize(("kind", "degrees"), [("mp4", 0), ("mp4", 90), ("h264", 0)])
def test_squeezed_pixels_declare_the_true_shape(kind, degrees):
    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    (frame,) = frames_of(encoded_clip([IMAGES[0].resize((160, 180))], kind, prepare=squeeze))
    assert frame.framing(AS_SENT).true_size(*frame.size) == (SIZE[::-1] if degrees else SIZE)
    assert frame.framing(Framing(0, 1.5)).aspect == 1.5


@pytest.mark.parametrize(("kind", "options"), [("mp4", {"movflags": "frag_keyframe+empty_moov"}), ("matroska", {})])
def test_a_file_cut_short_gives_the_frames_that_it_has(kind, options):
    whole = encoded_clip(IMAGES * 3, kind, **options)
    frames = frames_of(whole[: len(whole) * 2 // 3])
    assert 10 <= len(frames) < 36
    assert difference(frames[9], IMAGES[9]) < 3


@pytest.mark.parametrize("kind", ["mp4", "matroska", "avi"])
def test_a_title_that_is_not_utf_8_does_no_harm(kind):
    clip = encoded_clip(empty(3), kind, prepare=lambda stream: stream.container.metadata.update(title="Haustur"))
    assert b"Haustur" in clip
    assert len(frames_of(clip.replace(b"Haustur", "Haustür".encode("latin-1")))) == 3


def test_an_mp4_that_has_lost_its_index_is_refused():
    with pytest.raises(BadInputError, match="cut short"):
        frames_of(encoded_clip(IMAGES)[:-1000])


SMALL = [encoded_clip([image.resize((64, 36)) for image in IMAGES], kind) for kind in ("mp4", "matroska", "mpegts")]


@given(st.sampled_from(SMALL), st.lists(st.tuples(st.floats(0, 0.999), st.binary(min_size=1, max_size=8)), max_size=6))
def test_a_damaged_file_gives_frames_in_order_or_a_refusal(clip, damage):
    data = bytearray(clip)
    for share, noise in damage:
        data[(place := int(share * len(data))) : place + len(noise)] = noise
    with suppress(LrfaceError):
        frames = frames_of(bytes(data))
        assert all(earlier.time < later.time for earlier, later in pairwise(frames))
        assert all(frame.pixels().shape == (*frame.size[::-1], 3) for frame in frames)


@pytest.mark.parametrize(
    "data", [b"", b"no video", encoded_clip(IMAGES[:1], "mov", "png")], ids=["empty", "text", "png"]
)
def test_what_is_no_readable_video_is_refused(data):
    with pytest.raises(BadInputError):
        frames_of(data)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n"),
        ("list.ffconcat", "ffconcat version 1.0\nfile '{target}'\n"),
    ],
    ids=["playlist", "concat"],
)
def test_an_upload_makes_the_decoder_open_nothing_else(tmp_path, name, text):
    (tmp_path / "other.ts").write_bytes(encoded_clip(IMAGES, "mpegts"))
    with Receiver() as server:
        for target in (f"{server.url}.ts", "other.ts"):
            (tmp_path / name).write_text(text.format(target=target))
            with (tmp_path / name).open("rb") as file, pytest.raises(BadInputError):
                open_clip(file)
    assert server.deliveries == []
    with av.open(tmp_path / name) as unguarded:
        assert next(unguarded.decode()).width == SIZE[0]


def test_a_long_clip_is_refused():
    with open_clip(io.BytesIO(encoded_clip(IMAGES)), max_seconds=1) as clip, pytest.raises(TooLargeError):
        list(clip)


def test_huge_frames_are_refused_even_after_small_ones():
    huge, small = encoded(Image.new("L", (4400, 3200)), "JPEG"), encoded(IMAGES[0], "JPEG")
    for data in (encoded(Image.new("P", (4400, 3200)), "GIF"), 3 * huge):
        with pytest.raises(LrfaceError, match="megapixels"):
            frames_of(data)
    assert {frame.size for frame in frames_of(30 * small + huge + small)} == {SIZE}


def test_memory_does_not_grow_with_length():
    with open_clip(io.BytesIO(150 * encoded_clip(IMAGES, "h264"))) as clip:
        used = [psutil.Process().memory_info().rss for frame in clip if frame.pixels().size]
    assert len(used) == 1800
    assert used[-1] - used[100] < 10e6
    assert clip.progress > 0.99


def test_a_written_clip_keeps_its_times_whatever_its_size():
    write_clip(file := io.BytesIO(), [(time, IMAGES[0].resize((101, 57))) for time in (0, 0.04, 1.5)])
    assert [frame.time for frame in frames_of(file.getvalue())] == pytest.approx([0, 0.04, 1.5])


def test_noise_is_no_motion_but_a_tiny_face_is():
    size, rng = (1280, 720), np.random.default_rng(0)
    scenes = 3 * empty(1, size) + pictures(walk(PEOPLE[0], (600, 300), (604, 300), 14, frames=2), size=size)
    noisy = [
        Image.fromarray((np.asarray(each) + rng.integers(0, 12, (720, 1280, 1))).clip(0, 255).astype(np.uint8))
        for each in scenes
    ]
    frames = frames_of(encoded_clip(noisy))
    assert list(map(Motion().moved, frames)) == [True, False, False, True, True]
    assert list(map(Motion([(0, 0), (0.3, 0), (0.3, 1)]).moved, frames)) == [True, False, False, False, False]
