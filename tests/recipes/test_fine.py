import os

import numpy as np
import pytest

if not os.environ.get("CI"):  # where a missing PyTorch is a failure
    pytest.importorskip("torch")

import torch
from safetensors.torch import load_file

from lrface.recognition import shipped
from lrface.recognition.mapping import unit
from lrface.runtime import open_session
from lrface.training.neural.networks import INPUT
from recipes import fine
from recipes import sampler as samplers
from recipes.fine_network import Fine
from recipes.teacher import Teacher

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(samplers, "_NOT_FACES", 32)
    monkeypatch.setattr(fine, "_FIRST", 64)
    monkeypatch.setattr(fine, "_KEPT", 96)
    monkeypatch.setitem(fine._MICRO_BATCH, "cpu", 16)


@pytest.fixture
def crops(sets):
    return torch.tensor(np.array([sets.face(row).crop(INPUT) for row in range(16)]))


def test_the_trainable_weights_are_those_that_are_served(crops):
    served = open_session(shipped.network().graphs["fine"]).run(None, {"crops": crops.numpy()})[0]
    trainable = Fine.shipped().eval()(crops).detach().numpy()
    assert np.sum(unit(served) * unit(trainable), axis=1).min() > 0.97


def test_the_matrices_that_train_are_the_convolutions_that_serve(crops):
    network = Fine.shipped()
    served = network.eval()(crops)
    for layer in network.modules():
        layer.training = not isinstance(layer, torch.nn.BatchNorm2d)
    assert (network(crops) - served).abs().max() < 1e-3 * served.abs().max()


def test_the_teachers_depths_end_in_its_answer_and_lie_on_the_networks_grids(sets, teacher, crops):
    answers, hints = Teacher(teacher.checkpoint, CPU).at_every_depth(crops)
    assert np.sum(answers.numpy() * sets.vectors[:16], axis=1).min() > 0.95
    assert [each.shape[1:3] for each in hints] == [each.shape[2:] for each in Fine().depths(crops)[0]]


def test_it_learns_the_hints_from_random_weights(data, sets, teacher, tmp_path, monkeypatch, time_for):
    torch.manual_seed(0)
    monkeypatch.setattr(Fine, "shipped", Fine)
    fine.train(data, sets, teacher.checkpoint, tmp_path, time_for(steps=20))
    sampler = samplers.Sampler(data, sets, teacher.checkpoint, 1, CPU)
    lessons, network = next(iter(fine._FreshLessons(sampler, 32))), Fine()
    before = fine._losses(network, lessons, sampler.negatives)
    network.load_state_dict(load_file(tmp_path / "fine.safetensors"))
    assert (fine._losses(network, lessons, sampler.negatives) < before)[:-1].all()
