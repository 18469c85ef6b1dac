"""Run the service."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lrface.cli.port import Port
from lrface.cli.shared import override

if TYPE_CHECKING:
    from lrface.settings import Settings


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Where the database and the first key are kept.", show_default="~/.lrface")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            help="Processes. Each holds the gallery in memory, unless pgvector does.",
            show_default="one a core, up to 4",
        ),
    ] = None,
) -> None:
    """Run the service."""
    from lrface.settings import THREAD_VARIABLES, Settings

    override(host=host, port=port, data_dir=data_dir, workers=workers)
    settings = Settings()
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    port_held = Port(settings.host, settings.port)  # first, so that a second start does not touch the data
    from lrface.cli import server
    from lrface.workers.startup import prepare

    with prepare(settings):
        _greet(settings)
        server.run(settings, port_held)


def _greet(settings: Settings) -> None:
    typer.echo(f"lrface is at {settings.local_url} and its API reference at {settings.local_url}/docs")
    if not settings.api_key and settings.key_file.exists():
        typer.echo(f"The admin key is in {settings.key_file}. Paste it into the page, or try:")
        typer.echo(f'  curl -H "X-API-Key: $(cat {shlex.quote(str(settings.key_file))})" {settings.local_url}/subjects')
