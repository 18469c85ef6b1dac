"""Rebuild every shipped weight: python -m training DATA TEACHER.onnx"""

from pathlib import Path
from typing import Annotated

import typer

from lrface.recognition import shipped
from training import assemble, finder, lessons, student

_SHARDS = 36


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="A folder with lfw/train.csv and scenes/faces.csv")],
    teacher: Annotated[Path, typer.Argument(exists=True, help="MobileFaceNet, as ONNX")],
    work: Annotated[Path, typer.Option(help="For lessons and checkpoints: about 9 GB")] = Path("build/training"),
    minutes: Annotated[float, typer.Option(help="How long the embedding network trains")] = 104,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    finder.train(data, work, shipped.FOLDER)
    lessons.write(data, teacher, work / "lessons", range(_SHARDS))
    student.train(data, work, minutes)
    assemble.write(data, work, shipped.FOLDER)


typer.run(main)
