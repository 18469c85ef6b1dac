"""Rebuild the shipped weights: python -m recipes label, detector, networks, adapter and assemble, in order."""

from pathlib import Path
from typing import Annotated, Literal

import torch
import typer

from lrface.recognition import hub, shipped
from lrface.recognition.edgeface import EdgeFace
from lrface.runtime import open_session
from lrface.vision.yunet import YuNet
from recipes import adapter, assemble, crowds, detector, embedders, face_sets, pack
from recipes.face_sets import FaceSets

app = typer.Typer(no_args_is_help=True, add_completion=False)
Data = Annotated[
    Path, typer.Argument(exists=True, help="A folder with lfw/train.csv, lfw/dev.csv and scenes/faces.csv")
]
Checkpoint = Annotated[Path, typer.Argument(exists=True, help="edgeface_xs_q.pt")]
Work = Annotated[Path, typer.Option(help="For labels and checkpoints, from which a second run goes on")]
Minutes = Annotated[float, typer.Option(help="In all, over every run. On a CPU, only the time that it gets counts")]
_WORK = Path("build/training")


@app.callback()
def _before() -> None:
    torch.set_flush_denormal(True)  # EdgeFace has weights so small that arithmetic on them is slow
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True


def _edgeface(checkpoint: Path) -> EdgeFace:
    hub.recognised(data := checkpoint.read_bytes(), checkpoint.name)
    return EdgeFace(shipped.adapter(), data)


@app.command()
def label(
    data: Data,
    sets: Annotated[Path, typer.Argument(exists=True, help="A folder with fairface, utk, cfp and wider")],
    checkpoint: Checkpoint,
    yunet: Annotated[Path, typer.Argument(exists=True, help="YuNet, as ONNX with a free input size")],
    work: Work = _WORK,
) -> None:
    """Align the faces of every set, embed them with EdgeFace, and give the crowds' boxes landmarks."""
    work.mkdir(parents=True, exist_ok=True)
    landmarker = YuNet(open_session(yunet.read_bytes()), face_sets.LEAST_YUNET_SCORE)
    face_sets.label(data, sets, landmarker, teacher := _edgeface(checkpoint), work)
    faces = FaceSets.open(work)
    crowds.label(sets / "wider", landmarker, teacher, faces.vectors[faces.source == "dev"], work)


@app.command("pack")
def write_pack(data: Data, file: Path, work: Work = _WORK, faces: int = 70_000) -> None:
    """Compress the labelled faces into one file, for `networks` and `adapter` on another machine."""
    pack.pack(data, FaceSets.open(work), faces, file)


@app.command()
def unpack(file: Annotated[Path, typer.Argument(exists=True)], work: Work = _WORK) -> None:
    """In place of `label`. The work folder is then the data folder too."""
    pack.unpack(file, work)


@app.command("detector")
def train_detector(data: Data, work: Work = _WORK, minutes: Minutes = 180) -> None:
    """Train the detector further."""
    detector.train(data, FaceSets.open(work), work, minutes)


@app.command()
def networks(data: Data, checkpoint: Checkpoint, work: Work = _WORK, minutes: Minutes = 78) -> None:
    """Train the embedding networks further."""
    embedders.train(data, FaceSets.open(work), _edgeface(checkpoint).checkpoint, work, minutes)


@app.command("adapter")
def tune(checkpoint: Checkpoint, work: Work = _WORK, minutes: Minutes = 62) -> None:
    """Tune EdgeFace to small faces."""
    teacher = _edgeface(checkpoint)
    adapter.train(FaceSets.open(work), teacher.checkpoint, teacher, work, minutes)


@app.command("assemble")
def write(
    checkpoint: Checkpoint,
    work: Work = _WORK,
    out: Annotated[Path, typer.Option(exists=True, help="Where the files go")] = shipped.FOLDER,
    bursts: Annotated[int, typer.Option(help="How many runs of eight frames calibration probes with")] = 3000,
    only: Annotated[Literal["default", "adapter", "starter"] | None, typer.Option(help="Write just that file")] = None,
) -> None:
    """Calibrate the networks, and write the shipped files."""
    assemble.write(checkpoint.read_bytes(), work, out, bursts, only)


app()
