"""Enrol files, folders or a table."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lrface.cli.files import files_in
from lrface.cli.shared import Aligned, InCollection, connect, print_table, progress_bar, say
from lrface.errors import BadInputError, LrfaceError

if TYPE_CHECKING:
    from lrface.cli.rosters import Person, Roster
    from lrface.dataset_files import Entry
    from lrface.schemas.faces import Box
    from lrface.schemas.gallery import Enrolled

_AT_ONCE = 4
_FILES_A_REQUEST, _BYTES_A_REQUEST = 16, 16 * 10**6
_EXAMPLES = 5
_TABLES, _WORKBOOKS = (".csv", ".tsv", ".txt"), (".xlsx", ".xls", ".ods", ".numbers")
_OPTIONS = {
    "no_face": "for a bare face crop, --aligned",
    "several_faces": "--face or --box",
    "somebody_else": "--force",
    "not_this_person": "--force",
}
Outcome = tuple[str, str]  # the file, and "enrolled", "duplicate" or why it was refused


def enroll(
    paths: Annotated[
        list[Path],
        typer.Argument(
            exists=True, help="A folder with a folder or a file a person; a CSV table; or, with --subject, photos."
        ),
    ],
    subject: Annotated[str | None, typer.Option("--subject", "-s", help="The one person in all these photos.")] = None,
    by: Annotated[
        Literal["folder", "file"] | None, typer.Option(help="Whose name is the person's, where that is unclear.")
    ] = None,
    name_column: Annotated[str | None, typer.Option(help="The heading of a table's names.")] = None,
    photo_column: Annotated[str | None, typer.Option(help="The heading of a table's photos.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show who would be enrolled, and send nothing.")] = False,
    aligned: Aligned = False,
    face: Annotated[
        str | None, typer.Option(help="Among several faces: largest, leftmost, rightmost or central.")
    ] = None,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="The face to take from one photo.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also take photos that are unlike the person, or show somebody else.")
    ] = False,
    consent: Annotated[str | None, typer.Option(help="Where consent is recorded.")] = None,
    expires: Annotated[datetime | None, typer.Option(help="When these faces are erased, in local time.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Pass over people who have as many faces as photos here.")
    ] = False,
    collection: InCollection = None,
) -> None:
    """Enrol good photos. Running it again makes no duplicates. Exits with 1 if any file was refused."""
    roster = _roster(paths, subject, by, name_column, photo_column)
    people, outcomes = roster.people, roster.refused
    if not people and not outcomes:
        raise BadInputError("no_photos", "No photos of people were found. For one person's photos, give --subject.")
    chosen = _box(box, roster) if box else None
    if dry_run:
        _show(list(people.values()))
        _end(outcomes)
    with connect(collection) as client, progress_bar() as bar:
        for known in client.subjects() if resume else ():
            if known.subject in people and known.face_count >= len(people[known.subject].photos):
                outcomes += [(str(entry.path), "duplicate") for entry in people.pop(known.subject).photos]
        request = partial(
            client.enroll, aligned=aligned, face=face, box=chosen, force=force, consent=consent, expires_at=expires
        )
        task = bar.add_task("Enrolling", total=sum(len(person.photos) for person in people.values()))
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            for results in pool.map(partial(_send, request), people.values()):
                outcomes += results
                bar.advance(task, len(results))
        finally:
            pool.shutdown(cancel_futures=True)
    refused = [outcome for outcome in outcomes if outcome[1] not in ("enrolled", "duplicate")]
    new = sum(result == "enrolled" for _, result in outcomes)
    say(f"Enrolled {new} photos; {len(outcomes) - new - len(refused)} were there already; {len(refused)} were refused.")
    _end(refused)


def _roster(
    paths: Sequence[Path],
    subject: str | None,
    by: Literal["folder", "file"] | None,
    name_column: str | None,
    photo_column: str | None,
) -> Roster:
    from lrface.cli.rosters import Roster, plain_layout

    roster, files, groups = Roster(), [], []
    for path in paths:
        if path.is_dir():
            groups.append([path])
        elif path.suffix.lower() in _WORKBOOKS:
            raise BadInputError("bad_table", f"{path.name} is a workbook. Save it as 'CSV UTF-8'.")
        elif path.suffix.lower() in _TABLES and not subject:
            roster.add_table(path, name_column, photo_column)
        else:
            files.append(path)
    for group in [*groups, files]:
        if not (entries := list(_good_photos(group))):
            continue
        if subject:
            roster.person(subject).photos += entries
        elif layout := by or plain_layout(entries):
            roster.add_files(entries, layout)
        else:
            _show_layouts(entries)
            raise BadInputError(
                "unclear_layout",
                "It is unclear who these people are, so nobody was enrolled. Give one of those options.",
            )
    return roster


def _good_photos(paths: Sequence[Path]) -> Iterator[Entry]:
    for entry in files_in(paths):
        if entry.small:
            say(f"Skipped {entry.path}: a folder named small holds camera frames, for training.")
        else:
            yield entry


def _show_layouts(entries: Sequence[Entry]) -> None:
    readings = {
        "--by file": [entry.path.stem for entry in entries],
        "--by folder": [entry.person for entry in entries if entry.person],
        "--subject NAME": ["NAME"] * len(entries),
    }
    rows = []
    for option, owners in readings.items():
        if names := list(dict.fromkeys(owners)):
            rows.append([option, len(names), len(owners), ", ".join(names[:_EXAMPLES])])
    print_table(["option", "people", "photos", "such as"], rows)


def _show(people: Sequence[Person]) -> None:
    rows = [
        [
            person.typed_name,
            ", ".join(entry.path.name for entry in person.photos),
            "; ".join(f"{key}: {value}" for key, value in sorted(person.metadata.items())) or None,
        ]
        for person in people
    ]
    print_table(["subject", "photos", "metadata"], rows)


def _box(text: str, roster: Roster) -> Box:
    from lrface.schemas.faces import Box

    if sum(len(person.photos) for person in roster.people.values()) > 1:
        raise typer.BadParameter("--box goes with one photo.")
    try:
        return Box.of(text)
    except ValueError as error:
        raise typer.BadParameter(f"--box {error}.") from None


def _send(request: Callable[..., Enrolled], person: Person) -> list[Outcome]:
    """Several photos a request, so that the good ones outvote a stray one."""
    from lrface.client.transport import RejectedError

    outcomes: list[Outcome] = []
    for batch in _batches(person.photos, outcomes):
        try:
            reply = request(person.typed_name, *batch, metadata=person.metadata or None)
            outcomes += [(face.filename, "duplicate" if face.duplicate else "enrolled") for face in reply.faces]
            rejected = reply.rejected
        except RejectedError as error:
            rejected = error.rejected
        except LrfaceError as error:
            if error.status not in (409, 413):
                raise
            outcomes += [(name, error.message) for name, _ in batch]
            continue
        for each in rejected:
            outcomes.append(
                (each.filename, each.message + (f" ({_OPTIONS[each.code]})" if each.code in _OPTIONS else ""))
            )
    return outcomes


def _batches(entries: Sequence[Entry], unreadable: list[Outcome]) -> Iterator[list[tuple[str, bytes]]]:
    batch: list[tuple[str, bytes]] = []
    for entry in entries:
        try:
            data = entry.read()
        except OSError as error:
            unreadable.append((str(entry.path), str(error.strerror)))
            continue
        size = len(data) + sum(len(each) for _, each in batch)
        if batch and (len(batch) == _FILES_A_REQUEST or size > _BYTES_A_REQUEST):
            yield batch
            batch = []
        batch.append((str(entry.path), data))
    if batch:
        yield batch


def _end(refused: Sequence[Outcome]) -> None:
    if refused:
        print_table(["Refused", "Why"], refused)
    raise typer.Exit(1 if refused else 0)
