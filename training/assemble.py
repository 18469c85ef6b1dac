"""Turn the trained network into the shipped model files, calibrated on people it never saw."""

from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors.torch import save

from lrface.arrays import Array
from lrface.deep.export import served_graph
from lrface.deep.student import Student
from lrface.deep.views import view
from lrface.evaluation.dataset import Dataset, Sample
from lrface.evaluation.scoring import enrol
from lrface.fitting.calibrating import calibrate
from lrface.fitting.linear import Fitter
from lrface.fitting.recipes import recipe
from lrface.recognition import shipped
from lrface.recognition.mapping import unit
from lrface.recognition.model import Model, dump
from lrface.recognition.network import NetworkMapping
from lrface.schemas.training import ModelCard, Params
from training import photos

_CALIBRATION_PROBES = 5000


def _dataset(chosen: list[photos.Photo]) -> Dataset:
    dataset = Dataset()
    while chosen:
        photo = chosen.pop()
        dataset.add(Sample(photo.named.person, photo.face))
    return dataset


def _cohort(graph: bytes, trained: Dataset) -> Array:
    """Means of three lookalikes each: spread as real faces are, and nobody's own."""
    people = unit(enrol(NetworkMapping(graph, np.empty(0)), trained.large).templates)
    return unit(people[np.argsort(-people @ people.T, axis=1)[:, :3]].sum(axis=1))


def write(data: Path, work: Path, models: Path) -> None:
    trained, unseen = map(_dataset, photos.people(data))
    student = Student()
    student.load_state_dict(torch.load(work / "student.pt", weights_only=True))
    rng = Random(0)
    graph = served_graph(
        student, [np.stack([view(sample.face, rng) for sample in rng.sample(trained.large, 32)]) for _ in range(16)]
    )
    network = NetworkMapping(graph, _cohort(graph, trained))
    weights = {
        name: tensor.contiguous().half() if tensor.ndim > 1 else tensor for name, tensor in student.state_dict().items()
    }
    (models / shipped.TRAINABLE_WEIGHTS.name).write_bytes(save(weights))
    everyone = Dataset(trained.large + unseen.large)
    calibration = calibrate([(network, unseen)], everyone, _CALIBRATION_PROBES)
    card = ModelCard(method="deep", features="net", params=Params())
    (models / "default.lrface").write_bytes(dump(Model(card, network, calibration)))

    card = recipe("lcpcm2", given=Params(small_px=16, large_px=48, components=200, dimension=100, ridge=0.01))
    starter = Fitter(trained).fit(card)
    (models / "starter-lcpcm.lrface").write_bytes(
        dump(Model(card, starter, calibrate([(starter, unseen)], everyone, _CALIBRATION_PROBES)))
    )
