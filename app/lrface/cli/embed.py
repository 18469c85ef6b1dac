"""Print the embeddings of the faces in files or a folder."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lrface.cli.files import concerns_the_file, images_in
from lrface.cli.shared import Aligned, connect, say
from lrface.errors import LrfaceError


def embed(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Images, or folders of them.")],
    aligned: Aligned = False,
) -> None:
    """Print each face's embedding, as a line of JSON an image. Exits with 1 if any file could not be read."""
    entries, failures = images_in(paths), 0
    with connect() as client:
        for entry in entries:
            try:
                reply = client.embed((entry.path.name, entry.read()), aligned=aligned)
            except (LrfaceError, OSError) as error:
                if not concerns_the_file(error):
                    raise
                say(f"{entry.path}: {error}")
                failures += 1
            else:
                line = reply.results[0].model_dump() | {"filename": str(entry.path), "space": reply.space}
                typer.echo(json.dumps(line))
    raise typer.Exit(1 if failures else 0)
