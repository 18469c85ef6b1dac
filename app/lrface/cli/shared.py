"""What the commands share: the connection, options and output."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lrface.errors import BadInputError

if TYPE_CHECKING:
    from rich.progress import Progress

    from lrface.client import Client
    from lrface.services.context import Context
    from lrface.settings import Settings

Aligned = Annotated[bool, typer.Option("--aligned", help="Each image is the face crop itself.")]
InCollection = Annotated[
    str | None, typer.Option("--collection", "-c", help="The collection of people.", show_default="default")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ParamsText = Annotated[str, typer.Option("--params", help='Parameters as JSON, such as {"k": 4}.', show_default=False)]


def override(**settings: object) -> None:
    """Options win over the environment."""
    os.environ.update({f"LRFACE_{name.upper()}": str(value) for name, value in settings.items() if value is not None})


def connect(collection: str | None = None) -> Client:
    from lrface.client import Client

    return Client(collection=collection)


def local_settings() -> Settings:
    """For commands that work on the database itself, whether or not the service is running."""
    from lrface.client.transport import is_local
    from lrface.settings import Settings

    settings = Settings()
    named = settings.database_url or "data_dir" in settings.model_fields_set
    if settings.url and not is_local(settings.url, settings) and not named:
        raise BadInputError(
            "not_local",
            "This command works on the data itself, and cannot reach the service that --url or LRFACE_URL names. "
            "Run it on that machine, or name the data here with --data-dir or LRFACE_DATABASE_URL.",
        )
    return settings


@contextmanager
def local_data(must_exist: bool = False) -> Iterator[Context]:
    from lrface.services.context import Context

    settings = local_settings()
    if must_exist and not settings.database_url and not settings.database_file.exists():
        raise BadInputError(
            "no_data", f"There is no lrface data in {settings.data_dir}. Name the folder with --data-dir."
        )
    with closing(Context.open(settings)) as context:
        yield context


def parse_params(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise typer.BadParameter(f"--params is not JSON: {error}") from None


def plain(text: object) -> str:
    """File names may hold control characters, which a terminal would obey."""
    return "".join(
        character if character.isprintable() else " " if character.isspace() else "?" for character in str(text)
    )


def say(text: str) -> None:
    """To standard error, which leaves standard output to the results."""
    typer.echo(plain(text), err=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns, which stay whole in a pipe and stay quick at any length."""
    from rich.cells import cell_len

    lines = [list(headers), *(["-" if cell is None else plain(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    text = [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        for line in lines
    ]
    typer.echo("\n".join([typer.style(text[0], bold=True), *text[1:]]))


def progress_bar() -> Progress:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
