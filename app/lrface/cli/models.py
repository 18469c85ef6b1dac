"""Manage models and pretrained networks."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lrface.cli.shared import connect, local_data, print_table, say
from lrface.cli.train import print_report

app = typer.Typer(no_args_is_help=True, help="Manage models and pretrained networks.")
ModelId = Annotated[str, typer.Argument(metavar="ID")]


@app.command("list")
def list_() -> None:
    """List the models, and the pretrained networks in use."""
    found = connect().models()
    rows = [
        [
            m.id,
            m.method,
            m.features,
            f"{m.created_at:%Y-%m-%d %H:%M}" if m.created_at else "shipped",
            "active" * m.active,
        ]
        for m in found.models
    ]
    print_table(["id", "method", "features", "created (UTC)", ""], rows)
    say(f"Backbone: {found.backbone or 'none'}. Extra detector: {found.detector or 'none'}.")


@app.command()
def show(model_id: ModelId) -> None:
    """Print a model's parameters and report."""
    model = connect().model(model_id)
    typer.echo(f"{model.method} on {model.features}: {model.params.model_dump_json(exclude_none=True)}")
    if model.report:
        print_report(model.report)


@app.command()
def activate(model_id: ModelId) -> None:
    """Serve a model. Nobody has to enrol again."""
    say(f"Model {connect().activate(model_id).id} is active.")


@app.command()
def export(model_id: ModelId, file: Path) -> None:
    """Write a model to a new file."""
    data = connect().export_model(model_id)
    with file.open("xb") as target:
        target.write(data)


@app.command("import")
def import_(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Add an exported model, and print its id."""
    typer.echo(connect().import_model(file.read_bytes()).id)


@app.command()
def delete(model_id: ModelId) -> None:
    """Delete a model that is not active."""
    connect().delete_model(model_id)


@app.command()
def pull(
    names: Annotated[list[str] | None, typer.Argument(help="yunet, sface or both.", show_default="both")] = None,
    download_only: Annotated[bool, typer.Option("--download-only", help="Only fill the Hugging Face cache.")] = False,
) -> None:
    """Fetch pretrained networks from huggingface.co and use them from now on, even in a running service."""
    from lrface.recognition import hub
    from lrface.recognition.backbone import InputFormat
    from lrface.services import networks

    if unknown := set(names or ()) - set(hub.CATALOGUE):
        raise typer.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(hub.CATALOGUE)}")
    wanted = {name: hub.CATALOGUE[name] for name in names or hub.CATALOGUE}
    for entry in wanted.values():  # all first, so that a failure changes nothing
        hub.download(entry)
    if not download_only:
        with local_data() as context:
            for name, entry in wanted.items():
                networks.install(context, entry.role, name, InputFormat())
                say(f"{name} is now the {entry.role}.")


@app.command()
def drop(role: Literal["backbone", "detector"]) -> None:
    """Stop using a pulled network."""
    from lrface.services import networks

    with local_data(must_exist=True) as context:
        networks.remove(context, role)
