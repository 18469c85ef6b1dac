"""Train and calibrate, on a folder, a zip or the enrolled faces."""

import shlex
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from lrface.cli.files import report_skipped
from lrface.cli.shared import (
    Aligned,
    AsJson,
    InCollection,
    ParamsText,
    connect,
    parse_params,
    print_table,
    progress_bar,
    say,
)
from lrface.literals import FeatureKind, Method

if TYPE_CHECKING:
    from lrface.client import Client
    from lrface.schemas.training import CalibrationReport, Job, Models, Report

_NAMING = ("named right %", "named wrong %", "strangers named %")
Photos = Annotated[
    Path | None,
    typer.Argument(exists=True, help="A folder or zip with a folder a person.", show_default="the enrolled faces"),
]


@contextmanager
def _zipped(photos: Path | None) -> Iterator[IO[bytes] | None]:
    if photos is None:
        yield None
    elif photos.is_file():
        with photos.open("rb") as file:
            yield file
    else:
        from lrface import dataset_files

        with tempfile.TemporaryFile() as spool:
            with zipfile.ZipFile(spool, "w") as archive:
                for entry in dataset_files.in_folder(photos, report_skipped):
                    archive.writestr(str(entry.path).encode(errors="replace").decode(), entry.read())
            yield spool


def _follow(client: Client, job: Job) -> Job:
    try:
        with progress_bar() as bar:
            task = bar.add_task(job.stage, total=1)
            return client.wait(job, lambda now: bar.update(task, description=now.stage, completed=now.progress))
    except KeyboardInterrupt:
        client.cancel(job.id)
        say("The job is cancelled.")
        raise


def print_report(report: Report) -> None:
    typer.echo(report.protocol)
    rows = [
        [
            new.size_px or "real",
            label,
            row.right,
            row.wrong,
            row.strangers,
            row.rank1,
            "{} to {}".format(*row.rank1_interval),
        ]
        for new, old in zip(report.model, report.active_model, strict=True)
        for label, row in (("new", new), ("active", old))
    ]
    print_table(["px", "model", *_NAMING, "rank-1 %", "95% interval"], rows)
    if names := report.names:
        typer.echo(
            f"Of {names.probes} probes it names {names.model} rightly, and the active model {names.active_model}."
        )
    typer.echo(f"It {'beats' if report.beats_active else 'does not beat'} the model that was active.")
    if report.skipped:
        from lrface.dataset_files import left_out

        typer.echo(left_out(report.skipped).strip())


def _print_calibration(report: CalibrationReport) -> None:
    typer.echo(report.protocol)
    rows = [[label, *row.model_dump().values()] for label, row in (("before", report.before), ("after", report.after))]
    print_table(["", *_NAMING], rows)
    if report.applied:
        say(f"The collection {report.collection} is calibrated on these photos.")
    else:
        say(f"That would not help, so the collection {report.collection} stays as it was.")


def report_calibrations(models: Models) -> None:
    for collection in models.outdated_calibrations:
        say(
            f"The calibration of {collection} was for another model, and is not in use. "
            f"To redo it: lrface calibrate -c {shlex.quote(collection)}"
        )


def train(
    photos: Photos = None,
    method: Annotated[Method | None, typer.Option(show_default="picked by cross-validation")] = None,
    features: Annotated[FeatureKind | None, typer.Option(show_default="the paper's own")] = None,
    params: ParamsText = "{}",
    activate: Annotated[bool, typer.Option("--activate", help="Serve the model once it is fitted.")] = False,
    aligned: Aligned = False,
    collection: InCollection = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to your own photos, and compare it with the active one. Ctrl-C cancels."""
    with connect(collection) as client, _zipped(photos) as dataset:
        job = _follow(
            client,
            client.train(
                dataset,
                method=method,
                features=features,
                params=parse_params(params),
                aligned=aligned,
                activate=activate,
            ),
        )
        if activate:
            report_calibrations(client.models())
    if as_json:
        typer.echo(job.model_dump_json(indent=2))
    elif job.report:
        print_report(job.report)
        typer.echo(f"Model {job.model} is active." if activate else f"To serve it: lrface models activate {job.model}")


def calibrate(
    photos: Photos = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the calibration that the model came with.")
    ] = False,
    aligned: Aligned = False,
    collection: InCollection = None,
) -> None:
    """Fit one collection's threshold for "unknown" to five or more of your own people, if that helps."""
    with connect(collection) as client, _zipped(photos) as dataset:
        if reset:
            client.reset_calibration()
            say("The collection has the model's own calibration again.")
        elif report := _follow(client, client.calibrate(dataset, aligned=aligned)).calibration:
            _print_calibration(report)
