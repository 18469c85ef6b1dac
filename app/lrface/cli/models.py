"""Manage models and pretrained networks."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lrface.cli.shared import connect, local_data, local_settings, print_table, say
from lrface.cli.train import print_report, report_calibrations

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
    report_calibrations(found)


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
    client = connect()
    say(f"Model {client.activate(model_id).id} is active.")
    report_calibrations(client.models())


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
    names: Annotated[list[str] | None, typer.Argument(help="edgeface, yunet or both.", show_default="both")] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option(
            "--from", exists=True, dir_okay=False, help="Take this copy of a network's file, and no download."
        ),
    ] = None,
    download_only: Annotated[bool, typer.Option("--download-only", help="Only fill the Hugging Face cache.")] = False,
) -> None:
    """Fetch pretrained networks from their authors and use them from now on, even in a running service."""
    from lrface.recognition import hub
    from lrface.services import networks
    from lrface.services.models import list_models
    from lrface.settings import Settings

    if unknown := set(names or ()) - set(hub.CATALOGUE):
        raise typer.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(hub.CATALOGUE)}")
    if files and download_only:
        raise typer.BadParameter("--from downloads nothing, so leave out --download-only")
    settings = Settings() if download_only else local_settings()
    # All are at hand before any is used, so that a failure changes nothing.
    at_hand = {hub.recognised(data := file.read_bytes(), file.name): data for file in files or ()}
    for entry in (hub.CATALOGUE[name] for name in names or (() if files else hub.CATALOGUE)):
        if entry not in at_hand:
            at_hand[entry] = hub.download(entry, settings)
    if not download_only:
        with local_data() as context:
            for entry, data in at_hand.items():
                networks.pull(context, entry, data)
                say(f"{entry.name} is now the {entry.role}.")
            report_calibrations(list_models(context))


@app.command()
def drop(role: Literal["backbone", "detector"]) -> None:
    """Stop using a pulled network."""
    from lrface.services import networks
    from lrface.services.models import list_models

    with local_data(must_exist=True) as context:
        networks.remove(context, role)
        report_calibrations(list_models(context))
