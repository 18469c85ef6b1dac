"""Sort a folder of photos by who is in them. Nothing is recorded."""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lrface.cli.files import concerns_the_file, images_in
from lrface.cli.shared import InCollection, connect, plain, progress_bar, say
from lrface.errors import BadInputError, LrfaceError

if TYPE_CHECKING:
    from lrface.client import Client
    from lrface.dataset_files import Entry
    from lrface.schemas.faces import EmbeddedFace, IdentifiedFace

app = typer.Typer(no_args_is_help=True, help="Sort a folder of photos by who is in them. Nothing is recorded.")
Photos = Annotated[list[Path], typer.Argument(exists=True, help="Images, or folders of them.")]
_COLUMNS = ["group", "file", "box"]
_PHOTOS_ENROLLED = 5


def _identified(client: Client, paths: list[Path]) -> Iterator[tuple[Entry, list[IdentifiedFace]]]:
    entries = images_in(paths)
    with progress_bar() as bar:
        for entry in bar.track(entries, description="Identifying"):
            try:
                yield entry, client.identify((entry.path.name, entry.read()), top_k=1).results[0].faces
            except (LrfaceError, OSError) as error:
                _pass_over(entry.path, error)


def _pass_over(path: object, error: LrfaceError | OSError) -> None:
    if not concerns_the_file(error):
        raise error
    say(f"Skipped {path}: {error}")


@app.command()
def find(subject: str, paths: Photos, collection: InCollection = None) -> None:
    """List the photos that show an enrolled person."""
    from lrface.schemas.base import plainly_spelled

    name = plainly_spelled(subject).strip()
    for entry, faces in _identified(connect(collection), paths):
        if any(face.match and face.match.subject == name for face in faces):
            typer.echo(plain(entry.path))


@app.command()
def group(paths: Photos, collection: InCollection = None) -> None:
    """Group the faces that get no name by person, and print them as CSV, the largest group first."""
    from lrface.schemas.sightings import MAX_GROUPED

    client, space = connect(collection), ""
    files: list[Path] = []
    unknown: list[EmbeddedFace] = []
    for entry, faces in _identified(client, paths):
        if boxes := [face.box for face in faces if not face.match]:
            embedded = client.embed((entry.path.name, entry.read()))
            usable = [face for face in embedded.results[0].faces if face.box in boxes and face.quality]
            files += [Path(entry.path).absolute()] * len(usable)  # so that no spreadsheet takes a name for a formula
            unknown += usable
            space = space or embedded.space
    rows = sorted(range(len(unknown)), key=lambda row: -unknown[row].quality)[:MAX_GROUPED]
    if len(rows) < len(unknown):
        say(f"Only the best {len(rows)} of {len(unknown)} unknown faces are grouped.")
    groups = client.group_faces(space, [unknown[row] for row in rows]) if rows else []
    (table := csv.writer(sys.stdout, lineterminator="\n")).writerow(_COLUMNS)
    for number, places in enumerate(groups, 1):
        for row in (rows[place] for place in places):
            box = ",".join(map(str, unknown[row].box.model_dump().values()))
            table.writerow([number, files[row], box])


@app.command()
def name(
    table: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="What `lrface photos group` printed.")],
    group: Annotated[str, typer.Argument(help="The group's number.")],
    subject: str,
    collection: InCollection = None,
) -> None:
    """Enrol a group's most typical faces as that person. `lrface subjects delete` takes it back."""
    from lrface.schemas.faces import Box

    with table.open(newline="", errors="surrogateescape") as file:
        rows = [row for row in csv.reader(file) if len(row) == len(_COLUMNS) and row[0] == group]
    client, enrolled = connect(collection), 0
    for _, path, box in rows:
        try:
            client.enroll(subject, path, box=Box.of(box))
        except (LrfaceError, OSError) as error:
            _pass_over(path, error)
        except ValueError as error:
            raise BadInputError("bad_table", f"{table}: a box {error}.") from None
        else:
            if (enrolled := enrolled + 1) == _PHOTOS_ENROLLED:
                break
    if not enrolled:
        raise BadInputError("no_photos", f"{table} has no face in group {group} that can be enrolled.")
    say(f"Enrolled {enrolled} photos of {subject}.")
