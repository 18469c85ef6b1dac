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
from lrface.training.neural.networks import DESIGNS, INPUT, Student
from recipes import embedders
from recipes import sampler as samplers
from recipes.fine_network import Fine
from recipes.schedule import save_trainable
from recipes.teacher import DEPTH_WIDTHS, Teacher, without_margin

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(samplers, "_NOT_FACES", 32)
    monkeypatch.setattr(embedders, "_TYPICAL", 64)
    monkeypatch.setitem(embedders._PACES, "cpu", embedders._PACES["cpu"]._replace(labelled=32, views=32))


@pytest.fixture
def crops(sets):
    return torch.tensor(np.array([sets.face(row).crop(INPUT) for row in range(16)]))


@pytest.mark.parametrize(("name", "least"), [("light", 0.98), ("heavy", 0.98), ("fine", 0.97)])
def test_the_trainable_weights_are_those_that_are_served(crops, name, least):
    served = open_session(shipped.network().graphs[name]).run(None, {"crops": crops.numpy()})[0]
    trainable = embedders.Students(CPU).get_submodule(name).eval()(crops).detach().numpy()
    assert np.sum(unit(served) * unit(trainable), axis=1).min() > least


def test_the_fine_networks_matrices_that_train_are_the_convolutions_that_serve(crops):
    network = Fine.shipped()
    served = network.eval()(crops)
    for layer in network.modules():
        layer.training = not isinstance(layer, torch.nn.BatchNorm2d)
    assert (network(crops) - served).abs().max() < 1e-3 * served.abs().max()


def test_the_teacher_answers_as_edgeface_does_and_its_maps_lie_on_the_fine_networks_grids(sets, teacher, crops):
    images = without_margin(torch.tensor(sets.crops[:40]).permute(0, 3, 1, 2))
    answers, hints = Teacher(teacher.checkpoint, CPU)(images, range(len(DEPTH_WIDTHS)))
    assert np.sum(answers.numpy() * sets.vectors[:40], axis=1).min() > 0.95
    assert [each.shape[1:3] for each in hints] == [each.shape[2:] for each in Fine().depths(crops)[0]]


def test_a_batch_ends_with_what_is_no_face_and_its_targets_become_negatives(data, sets, teacher):
    sampler = samplers.Sampler(data, sets, teacher.checkpoint, 0, CPU)
    targets = sampler.batch(64).targets
    assert targets.norm(dim=1).tolist() == pytest.approx([1] * 63 + [0], abs=1e-4)
    assert torch.equal(sampler.negatives[:63], targets[:63])


def test_every_network_learns_from_random_weights_and_a_second_run_goes_on(
    data, sets, teacher, tmp_path, monkeypatch, time_for
):
    torch.manual_seed(0)
    untrained = {name: Student(design) for name, design in DESIGNS.items()} | {"fine": Fine()}
    (folder := tmp_path / "untrained").mkdir()
    for name, network in untrained.items():
        save_trainable(network, folder / f"{name}.safetensors")
    monkeypatch.setattr(shipped, "trainable", lambda name: folder / f"{name}.safetensors")
    for steps in (1, 4):
        embedders.train(data, sets, teacher.checkpoint, tmp_path, time_for(steps))
        assert torch.load(tmp_path / embedders.CHECKPOINT)["steps"] == steps
    sampler = samplers.Sampler(data, sets, teacher.checkpoint, 0, CPU)
    lesson, students = next(iter(embedders.Lessons(sampler, embedders._PACES["cpu"]))), embedders.Students(CPU)
    before = students(lesson)
    for name in embedders.NETWORKS:
        students.get_submodule(name).load_state_dict(load_file(tmp_path / f"{name}.safetensors"))
    after = students(lesson)
    for loss in (*embedders.NETWORKS, "depth_hints"):
        assert (getattr(after, loss) < getattr(before, loss)).all(), loss
