"""The files that a command is given: finding the images, and going on past one that is bad."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from lrface.cli.shared import say
from lrface.errors import BadInputError, LrfaceError

if TYPE_CHECKING:
    from lrface.dataset_files import Entry


def report_skipped(file: Path) -> None:
    say(f"Skipped {file}: it is not named as an image.")


def files_in(paths: Sequence[Path]) -> Iterator[Entry]:
    """The given files, and the photos in the given folders, with paths as the user would type them."""
    from lrface import dataset_files

    for path in paths:
        if path.is_dir():
            entries = dataset_files.in_folder(path, report_skipped)
            yield from (entry._replace(path=PurePosixPath(path.as_posix(), entry.path)) for entry in entries)
        else:
            yield dataset_files.of_file(path)


def images_in(paths: Sequence[Path], sought: str = "images") -> list[Entry]:
    if not (entries := list(files_in(paths))):
        raise BadInputError("no_photos", f"No {sought} were found there.")
    return entries


def concerns_the_file(error: LrfaceError | OSError) -> bool:
    """Otherwise it would be the same for every file, and the command should end."""
    return isinstance(error, OSError) or (error.status in (413, 422) and error.code != "invalid_field")
