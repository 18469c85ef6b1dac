"""Blend training faces and have the teacher label them. Lessons are kept on disk, in shards."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import onnx

from lrface.arrays import Pixels
from lrface.deep.blends import SIZE, Blender
from lrface.imaging.face import SIDE
from lrface.recognition.graphs import prelu_as_convolutions
from lrface.runtime import open_session
from training import photos

SHARD = 10_000
_HINT_LAYER = "blocks.14"
_RIM = (SIZE - SIDE) // 2


def write(data: Path, teacher: Path, folder: Path, shards: Iterable[int]) -> None:
    """Write the real photos' lessons and each shard of blends, unless they are there already."""
    trained, _ = photos.people(data)
    people = [photo.named.person for photo in trained]
    blender = Blender([photo.face for photo in trained], people, [photo.named.points for photo in trained])
    del trained
    model = onnx.load(teacher)
    prelu_as_convolutions(model)
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(_HINT_LAYER))
    session = open_session(model.SerializeToString())

    def label(name: str, faces: Iterable[Pixels]) -> None:
        if (folder / f"{name}.targets.npy").exists():
            return
        crops, targets, hints = [], [], []
        for face in faces:
            crop = face[_RIM:-_RIM, _RIM:-_RIM].transpose(2, 0, 1)[None].astype(np.float32)
            target, hint = session.run(None, {"data": crop})
            crops.append(cv2.resize(face, (SIZE // 2, SIZE // 2), interpolation=cv2.INTER_AREA))
            targets.append(target[0])
            hints.append(hint[0].astype(np.float16))
        for kind, rows in (("crops", crops), ("hints", hints), ("targets", targets)):
            np.save(folder / f"{name}.{kind}.npy", np.stack(rows))
        print(f"lessons {name}", flush=True)

    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "real.people.npy", people * 2)
    label("real", [*blender.crops, *blender.crops[:, :, ::-1]])
    for shard in shards:
        rng = np.random.default_rng(shard)
        label(str(shard), (blender.blend(rng) for _ in range(SHARD)))
