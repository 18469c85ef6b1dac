"""The answers on this processor beside those on an older one: python -m benchmarks.processors DATA MODELS

The older one is emulated by qemu-x86_64, of Debian's qemu-user. Without VNNI, ONNX Runtime multiplies 8-bit numbers
with other instructions, which overflow on weights that use the whole range.
"""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Annotated

import numpy as np
import typer

from benchmarks import inputs
from lrface.arrays import Array
from lrface.recognition import hub, shipped
from lrface.recognition.edgeface import EdgeFace
from lrface.recognition.gallery import FixedGallery
from lrface.recognition.mapping import Probes, unit
from lrface.recognition.recogniser import Recogniser
from lrface.vision.decode import Upload, decode

_SIZES_PX = (12, 16, 24, 64)
_ENROLLED, _STRANGER_RATE = 100, 0.01
_LEAST_COSINE = 0.98  # an 8-bit rounding that goes the other way costs less, and an overflow more
_EMULATED = "from benchmarks.processors import answer_input; answer_input()"


def _recognisers(checkpoint: bytes) -> dict[str, Recogniser]:
    backbones = {"built-in": None, "EdgeFace": EdgeFace(shipped.adapter(), checkpoint)}
    return {name: Recogniser.of(shipped.model(), backbone) for name, backbone in backbones.items()}


def _probes(checkpoint: bytes, snapshots: Sequence[bytes]) -> tuple[list[int], dict[str, Probes]]:
    """The snapshots in which a face was found, and what each model makes of those faces."""
    found = [shipped.detector().find(decode(Upload("snapshot", each))) for each in snapshots]
    faces = [each[0].face for each in found if each]
    probes = {name: recogniser.probe(faces) for name, recogniser in _recognisers(checkpoint).items()}
    return [row for row, each in enumerate(found) if each], probes


def answer_input() -> None:
    pickle.dump(_probes(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)


def main(
    data: Annotated[Path, typer.Argument(help="With lfw/dev.csv")],
    models: Annotated[Path, typer.Argument(help="With edgeface_xs_q.pt")],
    cpu: Annotated[
        str, typer.Option(help="As qemu names it. Haswell has AVX2, and Nehalem lacks even AVX")
    ] = "Haswell",
    faces: Annotated[int, typer.Option(min=1, max=_ENROLLED)] = 16,
) -> None:
    rng, roles = Random(0), inputs.by_role(data / "lfw/dev.csv")
    people, portraits = list(dict(roles["probe"]).items())[:_ENROLLED], dict(roles["gallery"])
    snapshots = [
        inputs.snapshot(face, _SIZES_PX[row % len(_SIZES_PX)], rng) for row, (_, face) in enumerate(people[:faces])
    ]
    checkpoint = (models / hub.EDGEFACE.filename).read_bytes()
    command = ["qemu-x86_64", "-cpu", f"{cpu},check=off", sys.executable, "-c", _EMULATED]
    emulated = subprocess.run(command, input=pickle.dumps((checkpoint, snapshots)), stdout=subprocess.PIPE, check=True)
    (found_here, here), (found_there, there) = _probes(checkpoint, snapshots), pickle.loads(emulated.stdout)
    if found_here != found_there:
        sys.exit(f"Faces were found in snapshots {found_here} here, and in {found_there} on {cpu}.")
    worst = 1.0
    for name, recogniser in _recognisers(checkpoint).items():
        photos = {person: recogniser.mapping.gallery([portraits[person]]) for person, _ in people}
        gallery = FixedGallery.of(photos, recogniser.mapping.parts)
        pairs = list(
            zip(*(recogniser.decide(each[name], gallery, _STRANGER_RATE) for each in (here, there)), strict=True)
        )
        cosines: Array = np.sum(unit(here[name].vectors) * unit(there[name].vectors), axis=1)
        worst = min(worst, cosines.min())
        print(
            f"{name}: the same answer for {sum(ours.name == theirs.name for ours, theirs in pairs)} of {len(pairs)} "
            f"faces, of which {sum(bool(ours.name) for ours, _ in pairs)} are named. Best scores differ by at most "
            f"{max(abs(ours.leads[0].score - theirs.leads[0].score) for ours, theirs in pairs):.3f}, "
            f"and vectors have a cosine of at least {cosines.min():.4f}"
        )
    if worst < _LEAST_COSINE:
        sys.exit(f"The vectors on {cpu} are too unlike those here.")


if __name__ == "__main__":
    typer.run(main)
