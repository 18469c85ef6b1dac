"""List, search and correct sightings."""

import sys
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lrface.cli.shared import InCollection, connect, print_table

if TYPE_CHECKING:
    from lrface.schemas.sightings import Sighting

app = typer.Typer(no_args_is_help=True, help="List, search and correct sightings.")
Ids = Annotated[list[str], typer.Argument(help="The sightings' ids.")]
Since = Annotated[datetime | None, typer.Option(help="In local time.")]
_COLUMNS = ["id", "start", "place", "subject", "score", "size_px"]


def _row(each: Sighting) -> list[object]:
    return [each.id, f"{each.start.astimezone():%Y-%m-%d %H:%M:%S}", each.place, each.subject, each.score, each.size_px]


def _show(sightings: Iterable[Sighting]) -> None:
    print_table(_COLUMNS, map(_row, sightings))


def _with_zone(moment: datetime | None) -> str | None:
    return moment.astimezone().isoformat() if moment else None


@app.command("list")
def list_(
    subject: Annotated[str | None, typer.Option("--subject", "-s")] = None,
    place: Annotated[str | None, typer.Option(help="Such as a camera's name.")] = None,
    since: Since = None,
    limit: int = 100,
    collection: InCollection = None,
) -> None:
    """List sightings, newest first."""
    _show(connect(collection).sightings(subject=subject, place=place, since=_with_zone(since), limit=limit))


@app.command()
def attendance(
    timezone: Annotated[str, typer.Option(help="Such as Europe/Paris.")] = "UTC",
    since: Since = None,
    collection: InCollection = None,
) -> None:
    """Print a CSV of each person's first and last time a day."""
    sys.stdout.buffer.write(connect(collection).attendance(timezone=timezone, since=_with_zone(since)))


@app.command()
def search(
    photo: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], collection: InCollection = None
) -> None:
    """List the sightings of the person in a photo, enrolled or not."""
    _show(each.sighting for each in connect(collection).search_sightings(photo, limit=1000).results if each.same)


@app.command()
def groups(collection: InCollection = None) -> None:
    """Group the unknown sightings by person."""
    numbered = enumerate(connect(collection).unknown_groups(), 1)
    print_table(["group", *_COLUMNS], ([number, *_row(each)] for number, group in numbered for each in group.sightings))


@app.command()
def confirm(subject: str, ids: Ids) -> None:
    """These sightings are that person, new or enrolled."""
    _show(connect().confirm(subject, *ids))


@app.command()
def reject(subject: str, ids: Ids) -> None:
    """These sightings are not that person."""
    _show(connect().reject(subject, *ids))


@app.command()
def undo(ids: Ids) -> None:
    """Take back the corrections of these sightings."""
    _show(connect().undo_corrections(*ids))
