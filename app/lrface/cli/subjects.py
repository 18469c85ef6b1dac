"""List, rename, export and delete people."""

import json
from typing import Annotated

import typer

from lrface.cli import collections
from lrface.cli.shared import AsJson, InCollection, connect, print_table, say

app = typer.Typer(no_args_is_help=True, help="List, rename, export and delete people.")


@app.command("list")
def list_(
    search: Annotated[str, typer.Argument(help="A part of the name, or of a value in the metadata.")] = "",
    collection: InCollection = None,
    as_json: AsJson = False,
) -> None:
    """List the enrolled people."""
    people = list(connect(collection).subjects(search))
    if as_json:
        typer.echo(json.dumps([person.model_dump() for person in people], indent=2, ensure_ascii=False))
    else:
        print_table(["subject", "faces"], [[person.subject, person.face_count] for person in people])


@app.command()
def show(name: str, collection: InCollection = None) -> None:
    """Print a person's faces and metadata as JSON."""
    typer.echo(connect(collection).subject(name).model_dump_json(indent=2))


@app.command()
def export(name: str, collection: InCollection = None) -> None:
    """Print all that is held on a person, crops and vectors included, as JSON."""
    typer.echo(connect(collection).export(name).model_dump_json())


@app.command()
def rename(
    name: str,
    new_name: str,
    merge: Annotated[bool, typer.Option("--merge", help="If the new name exists, make the two one person.")] = False,
    collection: InCollection = None,
) -> None:
    """Rename a person."""
    say(f"Renamed to {connect(collection).rename(name, new_name, merge=merge).subject}.")


@app.command()
def delete(names: list[str], collection: InCollection = None) -> None:
    """Erase people for good."""
    client = connect(collection)
    for name in names:
        client.delete(name)
        say(f"Erased {name}.")


@app.command()
def delete_face(face_ids: Annotated[list[str], typer.Argument(help="As `subjects show` gives them.")]) -> None:
    """Erase single faces for good. A person is erased with their last face."""
    client = connect()
    for face_id in face_ids:
        client.delete_face(face_id)
        say(f"Erased the face {face_id}.")


app.command("collections", hidden=True)(collections.list_)  # where it was in 0.1.0
