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
from lrface.training.neural.distil import losses
from lrface.training.neural.networks import DESIGNS, INPUT, Student
from lrface.training.neural.views import views
from recipes import embedders
from recipes import sampler as samplers
from recipes.teacher import Teacher

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(samplers, "_NOT_FACES", 32)
    monkeypatch.setitem(embedders._FACES, "cpu", 32)


@pytest.mark.parametrize("name", DESIGNS)
def test_the_trainable_weights_are_those_that_are_served(sets, name):
    crops = np.array([sets.face(row).crop(INPUT) for row in range(16)])
    served = open_session(shipped.network().graphs[name]).run(None, {"crops": crops})[0]
    trainable = Student.shipped(name).eval()(torch.tensor(crops)).detach().numpy()
    assert np.sum(unit(served) * unit(trainable), axis=1).min() > 0.98


def test_the_teacher_answers_as_edgeface_does(sets, teacher):
    answers, hints = Teacher(teacher.checkpoint, CPU)(torch.tensor(sets.crops[:8]).permute(0, 3, 1, 2))
    assert np.sum(answers.numpy() * sets.vectors[:8], axis=1).min() > 0.95
    assert hints.shape[2:] == (7, 7)


def test_a_batch_ends_with_what_is_no_face_and_its_targets_become_negatives(data, sets, teacher):
    sampler = samplers.Sampler(data, sets, teacher.checkpoint, 0, CPU)
    targets = sampler.batch(64).targets
    assert targets.norm(dim=1).tolist() == pytest.approx([1] * 63 + [0], abs=1e-4)
    assert torch.equal(sampler.negatives[:63], targets[:63])


def test_both_students_learn_and_a_second_run_goes_on(data, sets, teacher, tmp_path, time_for):
    for steps in (1, 3):
        embedders.train(data, sets, teacher.checkpoint, tmp_path, time_for(steps))
        assert torch.load(tmp_path / embedders.CHECKPOINT)["steps"] == steps
    sampler = samplers.Sampler(data, sets, teacher.checkpoint, 0, CPU)
    batch = sampler.batch(64)
    crops = views(batch.faces).crops
    for name in DESIGNS:
        student = Student.shipped(name)
        before = losses(student(crops), batch.targets, sampler.negatives).mean()
        student.load_state_dict(load_file(tmp_path / f"{name}.safetensors"))
        assert losses(student(crops), batch.targets, sampler.negatives).mean() < before
