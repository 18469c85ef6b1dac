"""Identify the faces in files or a folder."""

import csv
import json
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from lrface.cli import videos
from lrface.cli.files import concerns_the_file, images_in
from lrface.cli.shared import Aligned, InCollection, connect, print_table, progress_bar, say
from lrface.errors import LrfaceError
from lrface.spreadsheets import inert

if TYPE_CHECKING:
    from lrface.dataset_files import Entry
    from lrface.schemas.faces import IdentifiedFace, ImageFaces
    from lrface.schemas.videos import Track

_COLUMNS = ["file", "x", "y", "size_px", "match", "reason", "lead", "score", "stranger_chance"]
_TRACK_COLUMNS = ["file", "start", "end", *_COLUMNS[3:]]
_AT_ONCE = 3


def identify(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Images or clips, or folders of them.")],
    output: Annotated[Literal["table", "json", "csv"], typer.Option("--format", "-f")] = "table",
    annotate: Annotated[
        Path | None, typer.Option(file_okay=False, help="Write copies with boxes and names to this folder.")
    ] = None,
    top_k: Annotated[int, typer.Option(min=1, max=100, help="Candidates a face in an image, in JSON.")] = 5,
    same_person: Annotated[
        bool, typer.Option("--same-person", help="The images are frames of one person: add a fused answer.")
    ] = False,
    rotate: Annotated[
        int | None, typer.Option(metavar="90|180|270", help="The degrees clockwise that set the images upright.")
    ] = None,
    aspect: Annotated[str | None, typer.Option(help="The true shape of squeezed images, such as 16:9.")] = None,
    stranger_rate: Annotated[
        float | None, typer.Option(help="The share of strangers that may be named.", show_default="the collection's")
    ] = None,
    aligned: Aligned = False,
    collection: InCollection = None,
) -> None:
    """Name the faces in images, or say who appears when in clips. Exits with 1 if any file could not be read."""
    from lrface.schemas.faces import ImageFaces

    if not (aligned or same_person) and (clips := videos.clips_in(paths)):
        with connect(collection) as client:
            tracks, unread = videos.read_clips(
                client, clips, annotate, rotate=rotate, aspect=aspect, stranger_rate=stranger_rate
            )
        _print_tracks(tracks, output)
        _exit(unread)
    entries, client = images_in(paths, "images or clips"), connect(collection)
    failures: list[str] = []

    def send(group: Sequence[Entry]) -> list[ImageFaces]:
        try:
            images = [(entry.path.name, entry.read()) for entry in group]
            reply = client.identify(
                *images,
                aligned=aligned,
                top_k=top_k,
                same_person=same_person,
                rotate=rotate,
                aspect=aspect,
                stranger_rate=stranger_rate,
            )
        except (LrfaceError, OSError) as error:
            if same_person or not concerns_the_file(error):
                raise
            hint = " Give clips a command of their own." if group[0].path.suffix.lower() in videos.SUFFIXES else ""
            failures.append(f"{group[0].path}: {error}{hint}")
            return []
        results = [
            ImageFaces(filename=str(entry.path).encode(errors="replace").decode(), faces=each.faces)
            for entry, each in zip(group, reply.results, strict=True)
        ]
        if annotate:
            from lrface.cli.annotate import write_annotated

            for (_, data), result in zip(images, results, strict=True):
                write_annotated(data, result, annotate)
        return results + ([ImageFaces(filename="(fused)", faces=[reply.fused])] if reply.fused else [])

    groups = [entries] if same_person else [[entry] for entry in entries]
    pool = ThreadPoolExecutor(_AT_ONCE)
    with client, progress_bar() as bar:
        try:
            results = [
                each
                for found in bar.track(pool.map(send, groups), len(groups), description="Identifying")
                for each in found
            ]
        finally:
            pool.shutdown(cancel_futures=True)
    _print(results, output)
    _exit(failures)


def _exit(failures: Sequence[str]) -> NoReturn:
    for failure in failures:
        say(failure)
    raise typer.Exit(1 if failures else 0)


def _print(results: Sequence[ImageFaces], output: str) -> None:
    if output == "json":
        _print_json([result.model_dump() for result in results])
        return
    per_file = [
        (result.filename, [[face.box.x, face.box.y, *_verdict_cells(face)] for face in result.faces])
        for result in results
    ]
    _print_rows(_COLUMNS, per_file, output)


def _print_tracks(results: Sequence[tuple[str, Sequence[Track]]], output: str) -> None:
    if output == "json":
        _print_json([{"filename": name, "tracks": [each.model_dump() for each in tracks]} for name, tracks in results])
        return
    per_file = [(name, [[each.start, each.end, *_verdict_cells(each)] for each in tracks]) for name, tracks in results]
    _print_rows(_TRACK_COLUMNS, per_file, output)


def _print_json(results: object) -> None:
    typer.echo(json.dumps(results, indent=2, ensure_ascii=False))


def _print_rows(columns: list[str], per_file: Sequence[tuple[str, Sequence[Sequence[object]]]], output: str) -> None:
    no_face = [None, None, None, None, "no_face", None, None, None]
    rows = [[name, *cells] for name, found in per_file for cells in found or [no_face]]
    if output == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([columns, *(map(inert, row) for row in rows)])
    else:
        print_table(columns, rows)


def _verdict_cells(face: IdentifiedFace | Track) -> Sequence[object]:
    lead = face.candidates[0] if face.candidates else None
    return [
        face.size_px,
        face.match and face.match.subject,
        face.reason,
        lead and lead.subject,
        lead and lead.score,
        lead and lead.stranger_chance,
    ]
