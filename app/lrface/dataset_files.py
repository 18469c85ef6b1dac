"""Which files of a folder or zip are photos, and whose: a folder a person."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from lrface.errors import BadInputError, TooLargeError
from lrface.schemas.base import clean_name

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"}
    | {".pgm", ".ppm", ".pbm", ".pnm", ".heic", ".heif"}
)
SMALL_FOLDER = "small"
LEAST_PEOPLE = 2
MAX_ZIP_FILES = 100_000
MAX_UNPACKED_GB = 16
MAX_MEMBER_MB = 200
_CLUTTER = re.compile(r"(^|/)(\.[^/.]|__MACOSX/|@eaDir/|\$RECYCLE\.BIN/|Thumbs\.db$|desktop\.ini$)")


class Entry(NamedTuple):
    path: PurePosixPath
    person: str  # empty for a photo that is in no person's folder
    small: bool
    read: Callable[[], bytes]


def of_file(file: Path) -> Entry:
    return Entry(PurePosixPath(file.as_posix()), "", False, file.read_bytes)


def in_folder(folder: Path, on_skipped: Callable[[Path], object] = lambda _: None) -> list[Entry]:
    """`on_skipped` hears of each file that is no photo, but for those that operating systems leave."""
    found = (Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    files = {file.relative_to(folder).as_posix(): file for file in found}
    entries = _entries((name, file.read_bytes) for name, file in files.items())
    for name in sorted(files.keys() - {str(entry.path) for entry in entries}):
        if not _CLUTTER.search(name):
            on_skipped(files[name])
    return entries


def in_zip(file: IO[bytes]) -> list[Entry]:
    """Nothing is unpacked to disk, so a member's path can lead nowhere."""
    try:
        try:
            archive = zipfile.ZipFile(file, metadata_encoding="utf-8")  # macOS writes UTF-8 without saying so
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise BadInputError("bad_dataset", "The dataset is not a whole zip file.") from error
    members = archive.infolist()
    if len(members) > MAX_ZIP_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_GB * 10**9:
        raise TooLargeError(
            "dataset_too_large", f"A zip may hold {MAX_ZIP_FILES} files and {MAX_UNPACKED_GB} GB unpacked."
        )
    if any(member.file_size > MAX_MEMBER_MB * 10**6 for member in members):
        raise TooLargeError("dataset_too_large", f"A file in the zip unpacks to more than {MAX_MEMBER_MB} MB.")
    if any(member.flag_bits & 1 for member in members):
        raise BadInputError("bad_dataset", "The zip is encrypted. Send it without a password.")
    # The other methods cannot be stopped at the size that a member declares.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise BadInputError(
            "bad_dataset", "The zip uses a compression other than Deflate. Make it again with the default."
        )
    files = [member for member in members if member.filename and not member.is_dir()]
    return _entries((member.filename.replace("\\", "/"), partial(_unpack, archive, member)) for member in files)


def require_one_level(entries: Iterable[Entry]) -> None:
    """In ann/2019 and bob/2019, or staff/ann and guests/bob, nothing says which folder is the person."""
    examples = {entry.path.parents[1 + entry.small]: entry.path for entry in entries if entry.person}
    if len(examples) > 1:
        first, second, *_ = examples.values()
        message = (
            f"It is unclear whose {first} and {second} are. Put each person's folder side by side, with no subfolders."
        )
        raise BadInputError("unclear_folders", message)


def left_out(skipped: dict[str, int] | None) -> str:
    """A sentence to end a message with, or nothing."""
    causes = ", ".join(f"{cause.replace('_', ' ')} ({count})" for cause, count in (skipped or {}).items())
    return causes and f" Files left out: {causes}."


def require_people(count: int, skipped: dict[str, int] | None = None) -> None:
    if count < LEAST_PEOPLE:
        raise BadInputError(
            "too_few_people",
            f"Training needs usable photos of at least {LEAST_PEOPLE} people, a folder each, "
            f"and has {count}.{left_out(skipped)}",
        )


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except Exception as error:  # zipfile lets zlib's, struct's and its own errors through
        raise BadInputError("damaged_in_zip", f"{member.filename} is damaged in the zip.") from error


def _entries(files: Iterable[tuple[str, Callable[[], bytes]]]) -> list[Entry]:
    entries = []
    for name, read in files:
        path = PurePosixPath(name)
        if path.suffix.lower() in SUFFIXES | {""} and not _CLUTTER.search(name):
            entries.append(Entry(path, "", path.parent.name.lower() == SMALL_FOLDER, read))
    homes = [entry.path.parents[1 if entry.small else 0] for entry in entries]
    # A folder that holds other people's folders only wraps them, and its own files are nobody's.
    wrappers = {PurePosixPath()} | {parent for home in set(homes) for parent in home.parents}
    named = [
        entry if home in wrappers else entry._replace(person=_person(home))
        for entry, home in zip(entries, homes, strict=True)
    ]
    return sorted((entry for entry in named if entry.person or entry.path.suffix), key=_natural_order)


def _person(folder: PurePosixPath) -> str:
    try:
        return clean_name(folder.name)
    except ValueError as error:
        raise BadInputError("bad_name", f"The folder {folder.name!r} cannot name a person: {error}.") from error


def _natural_order(entry: Entry) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), str(entry.path))
