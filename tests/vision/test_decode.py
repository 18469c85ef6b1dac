import io
import re
import struct
import zlib
from importlib.util import find_spec
from itertools import accumulate, product
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, TiffImagePlugin

from lrface.dataset_files import SUFFIXES
from lrface.errors import LrfaceError
from lrface.vision.decode import Upload, decode
from tests.support.faces import PEOPLE, encoded, picture
from tests.support.service import error_of, reference

UNDO = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


def saved_forms(image):
    grey = np.asarray(image.convert("L")).astype(np.uint16)
    forms = {kind: encoded(image, kind) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM")}
    forms |= {f"PNG {mode}": encoded(image.convert(mode)) for mode in ("L", "LA", "RGBA")} | {
        "PNG P": encoded(image.quantize())
    }
    forms |= {f"{kind} CMYK": encoded(image.convert("CMYK"), kind) for kind in ("JPEG", "TIFF")}
    forms |= {
        f"{kind} {bits} bits": encoded(Image.fromarray(grey << (bits - 8)), kind)
        for kind in ("PNG", "TIFF", "PPM")
        for bits in (12, 16)
    }
    forms["TIFF float"] = encoded(Image.fromarray((grey / 255).astype(np.float32)), "TIFF")
    forms["TIFF LAB"] = encoded(image.convert("LAB"), "TIFF")
    forms["progressive"] = encoded(image, "JPEG", progressive=True)
    forms["MPO"] = encoded(image, "MPO", save_all=True, append_images=[ImageOps.invert(image)])
    forms["trailing bytes"] = forms["JPEG"] + b"a motion photo's video"
    forms["broken EXIF"] = encoded(image, "JPEG", exif=b"Exif\0\0MM\0*garbage")
    for orientation, undo in UNDO.items():
        exif = Image.Exif()
        exif[0x0112] = orientation
        for kind in ("JPEG", "WEBP", "PNG", "TIFF", "AVIF"):
            forms[f"{kind} orientation {orientation}"] = encoded(
                image.transpose(Image.Transpose[undo]), kind, exif=exif.tobytes()
            )
    return forms


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_every_ordinary_file_gives_the_same_picture_and_person(enrolled):
    image = picture(PEOPLE[0])
    for form, data in saved_forms(image).items():
        assert np.abs(decode(Upload(form, data)) - np.asarray(image, int)).mean() < 6, form
        assert enrolled.name(("wrong.txt", data)) == PEOPLE[0], form


VIDEO = b"\0\0\0\x18ftypmp42" + Random(0).randbytes(20_000)
JPEG_OPTIONS = st.fixed_dictionaries(
    {
        "quality": st.integers(30, 98),
        "subsampling": st.integers(0, 2),
        "progressive": st.booleans(),
        "restart_marker_rows": st.integers(0, 2),
    }
)


def pixels_of(data):
    return decode(Upload("a", data))


@given(JPEG_OPTIONS, st.sampled_from(["RGB", "L", "CMYK"]), st.sampled_from([b"", b"\xff", bytes(99), VIDEO]))
def test_a_jpeg_without_its_end_marker_is_read_whole(options, mode, after):
    whole = encoded(picture(PEOPLE[0]).convert(mode), "JPEG", **options)
    assert np.array_equal(pixels_of(whole[:-2] + after), pixels_of(whole))


@given(JPEG_OPTIONS, st.floats(0.3, 0.97), st.sampled_from([b"", b"\xff\xda", b"\xff\xd2"]))
def test_a_jpeg_that_lacks_pixels_is_refused_even_if_cut_at_a_marker(options, share, marker):
    whole = encoded(picture(PEOPLE[0]), "JPEG", **options)
    end = int(share * len(whole))
    with pytest.raises(LrfaceError):
        pixels_of(whole[: whole.index(marker, end) if marker in whole[end:] else end])


@given(JPEG_OPTIONS)
def test_a_jpeg_that_is_cut_within_a_marker_or_a_stuffed_byte_is_refused(options):
    whole = encoded(picture(PEOPLE[0]), "JPEG", **options)
    for start in re.finditer(b"\xff", whole[: int(0.97 * len(whole))]):
        with pytest.raises(LrfaceError):
            pixels_of(whole[: start.end()])


def exif_of(*entries):
    """Each entry is a tag, a type, a count and a value of four bytes."""
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_broken_exif_is_read_as_far_as_it_can_be(kind):
    upright, sideways = picture(PEOPLE[0]), picture(PEOPLE[0]).rotate(90, expand=True)
    turned, centimetres = (0x0112, 3, 1, b"\6"), (0x0128, 3, 1, b"\3")
    for image, exif in [
        (sideways, exif_of(turned, (0x011A, 2, 3, b"72"))),  # a resolution as text
        (sideways, exif_of(turned, (0x011A, 1, 1, b"H"), centimetres)),  # or as one byte
        (sideways, exif_of((0x010F, 11, 1, b"\0\0\x80?"), turned)),  # a maker as a number
        (sideways, exif_of((0x0112, 1, 1, b"\6"))),
        (sideways, exif_of((0x0112, 2, 2, b"6"))),
        (upright, exif_of((0x0112, 2, 3, b"up"))),
        (upright, b"Exif\0\0garbage, and no TIFF header"),
    ]:
        assert np.abs(pixels_of(encoded(image, kind, exif=exif)) - np.asarray(upright, int)).mean() < 6, exif


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".ppm"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_colour_with_some_of_16_bits_is_as_bright_as_with_8(suffix, bits):
    colour = (np.asarray(picture(PEOPLE[0])) * [1, 0.8, 0.5]).astype(np.uint16)
    deep = colour[..., ::-1] << (bits - 8)
    for alpha in [None] if suffix == ".ppm" else [None, 2**bits - 1, 2**16 - 1]:
        values = deep if alpha is None else np.dstack([deep, np.full_like(deep[..., 0], alpha)])
        assert np.abs(pixels_of(cv2.imencode(suffix, values)[1].tobytes()) - colour.astype(int)).max() <= 1


def deep_tiff(values, planar, deflated, tiled, order):
    """To be turned by a quarter. Its strips or tiles are 32 rows high."""
    height, width, samples = values.shape
    if tiled:
        values = np.pad(values, ((0, -height % 32), (0, -width % 16), (0, 0)))
    planes = np.dsplit(values, samples) if planar else [values]
    pieces = [each[top : top + 32].astype(f"{order}u2").tobytes() for each in planes for top in range(0, height, 32)]
    pieces = [zlib.compress(piece) if deflated else piece for piece in pieces]
    sizes = tuple(map(len, pieces))
    starts = tuple(accumulate(sizes[:-1], initial=0))
    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II" if order == "<" else b"MM")
    tags.update({256: width, 257: height, 258: (16,) * samples, 259: 8 if deflated else 1, 262: 2, 274: 6})
    tags.update({277: samples, 284: 1 + planar} | ({338: 2} if samples == 4 else {}))
    if tiled:
        tags.update({322: values.shape[1], 323: 32, 324: starts, 325: sizes})
        end = tags.save(io.BytesIO())
        tags[324] = tuple(end + start for start in starts)
    else:
        tags.update({278: 32, 273: starts, 279: sizes})
    tags.save(file := io.BytesIO())
    return file.getvalue() + b"".join(pieces)


@pytest.mark.parametrize("planar", [False, True], ids=["chunky", "planar"])
@pytest.mark.parametrize("bits", [12, 16])
def test_a_deep_tiff_is_bright_turned_once_and_not_scrambled(planar, bits):
    upright = (np.asarray(picture(PEOPLE[0])) * [1, 0.8, 0.5]).astype(np.uint16)
    colour = np.rot90(upright) << (bits - 8)
    opaque = np.dstack([colour, np.full_like(colour[..., 0], 2**16 - 1)])
    for values, *layout in product([colour, opaque], [False, True], [False, True], "<>"):
        assert np.abs(pixels_of(deep_tiff(values, planar, *layout)) - upright.astype(int)).max() <= 1, layout


def test_a_large_image_is_converted_in_strips_without_seams():
    values = np.random.default_rng(0).integers(0, 256, (1100, 1000, 3), np.uint8)
    assert np.array_equal(pixels_of(encoded(Image.fromarray(values).convert("RGBA"), "TIFF")), values)


def test_what_is_transparent_is_white_whatever_lies_under_it():
    assert decode(Upload("a", encoded(Image.new("RGBA", (4, 4), (9, 99, 9, 0))))).min() == 255


def test_heic_works_or_names_the_extra(enrolled):
    if find_spec("pillow_heif"):
        import pillow_heif

        pillow_heif.from_pillow(picture(PEOPLE[0])).save(file := io.BytesIO())
        assert enrolled.name(file.getvalue()) == PEOPLE[0]
    else:
        reply = enrolled.http.post("/identify", files={"images": b"\0\0\0\x18ftypheic" + bytes(50)})
        assert error_of(reply) == (422, "heic_not_installed")
        assert "heic extra" in reply.text


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    data = encoded(Image.new("RGB", (1, 1)))
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "not_an_image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not_an_image"),
        (encoded(picture(PEOPLE[0]), "JPEG")[:1500], "damaged_image"),
        (png_claiming(30_000, 30_000), "image_too_large"),
        (png_claiming(100_000, 10), "image_too_large"),
    ],
    ids=["empty", "postscript", "cut short", "bomb", "ribbon"],
)
def test_bad_files_name_the_file_and_the_cause(data, code):
    with pytest.raises(LrfaceError, match=r"door\.jpg") as caught:
        decode(Upload("door.jpg", data))
    assert caught.value.code == code


def test_reference_files_all_decode():
    files = [path for path in reference("data/formats").rglob("*.*") if path.suffix in SUFFIXES]
    assert len(files) > 100
    for path in files:
        if path.name == "ultrahdr.jpg":  # Pillow keeps only the headers of this one
            continue
        assert decode(Upload(path.name, path.read_bytes())).shape[2] == 3
