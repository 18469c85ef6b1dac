"""Adapt the light network to a site: the same recipe, with the site's photos, cameras and backbone."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch
from safetensors.torch import load_file

from lrface.deep.distil import RIVALS, losses
from lrface.deep.export import served_graph
from lrface.deep.optimiser import Optimiser, fast_precision
from lrface.deep.student import LIGHT, Student
from lrface.errors import BadInputError
from lrface.evaluation.dataset import Dataset
from lrface.evaluation.protocol import shuffled
from lrface.fitting import recipes
from lrface.fitting.calibrating import calibrate
from lrface.fitting.report import compare, hold_out
from lrface.fitting.site_course import SiteCourse
from lrface.fitting.train import Stage
from lrface.recognition import shipped
from lrface.recognition.backbone import Backbone
from lrface.recognition.model import Model
from lrface.recognition.network import NetworkMapping
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.training import JobRequest

LEAST_PHOTOS = 20
_LEAST_TO_CALIBRATE = 50
_RATE = 3e-4
_TRAINING_SHARE = 0.93  # exporting and scoring take the rest of the budget


def adapt(dataset: Dataset, request: JobRequest, active: Recogniser, backbone: Backbone | None, stage: Stage) -> Model:
    if len(dataset.large) < LEAST_PHOTOS:
        message = f"Adapting needs {LEAST_PHOTOS} large faces, in the zip or enrolled, and has {len(dataset.large)}."
        raise BadInputError("too_few_photos", message)
    card = recipes.recipe("deep", given=request.params)
    seconds, started = 60 * (card.params.minutes or 0), time.monotonic()
    if len(dataset.people) < LEAST_PHOTOS:  # too few labels to score with, so each unlabelled photo counts as a person
        large = [sample._replace(person=sample.person or f"\x01{row}") for row, sample in enumerate(dataset.large)]
        dataset = Dataset(large, dataset.small, dataset.skipped)
    held = hold_out(dataset)
    people = held.rest.people
    strangers = shuffled(people)[: min(200, len(people) // 5)] if len(people) >= _LEAST_TO_CALIBRATE else []

    stage("labelling photos", 0)
    course = SiteCourse(held.rest.without(strangers), backbone)
    student = _trained(
        course, started + seconds * _TRAINING_SHARE, lambda done: stage("training", _TRAINING_SHARE * done)
    )
    stage("scoring", _TRAINING_SHARE)
    graph = served_graph(student, [course.batch()[0].numpy() for _ in range(4)])
    network = NetworkMapping({**shipped.network().graphs, "light": graph}, shipped.network().cohort, course.camera)
    calibration = shipped.model().calibration
    if strangers:
        calibration = calibrate([(network, held.rest.of(strangers))], held.rest).no_looser_than(calibration)
    report = compare(dataset, held, Recogniser.of(Model(card, network, calibration), backbone), active)
    return Model(card.model_copy(update={"report": report}), network, calibration)


def _trained(course: SiteCourse, until: float, progress: Callable[[float], None]) -> Student:
    student = Student(LIGHT)
    student.load_state_dict(load_file(shipped.TRAINABLE_WEIGHTS))
    optimiser = Optimiser(student, _RATE)
    rivals = torch.tensor(shipped.network().cohort)
    begun = time.monotonic()
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(course.batch)
        while (done := (time.monotonic() - begun) / max(1, until - begun)) < 1:
            progress(done)
            (crops, targets), coming = coming.result(), maker.submit(course.batch)
            with fast_precision(crops.device):
                output = student(crops)
            optimiser.step(losses(output, targets, rivals).mean(), done)
            rivals = torch.cat([targets, rivals])[:RIVALS]
    return student
