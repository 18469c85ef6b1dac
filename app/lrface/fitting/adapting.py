"""Adapt the shipped network to a site: the same recipe, with the site's photos, cameras and backbone."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from random import Random

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from sklearn.linear_model import Ridge

from lrface.arrays import Array, Pixels
from lrface.deep.blends import MARGIN, SIZE, Blender
from lrface.deep.distil import BATCH, Batch, distil, pooled
from lrface.deep.export import served_graph
from lrface.deep.student import Student
from lrface.deep.views import view
from lrface.errors import BadInputError
from lrface.evaluation.dataset import Dataset
from lrface.evaluation.protocol import shuffled
from lrface.fitting import recipes
from lrface.fitting.calibrating import calibrate
from lrface.fitting.report import compare, hold_out
from lrface.fitting.train import Stage
from lrface.imaging import camera
from lrface.imaging.face import Face
from lrface.imaging.site_camera import SiteCamera
from lrface.recognition import shipped
from lrface.recognition.backbone import Backbone
from lrface.recognition.mapping import unit
from lrface.recognition.model import Model
from lrface.recognition.network import INPUT, NetworkMapping
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.training import JobRequest

LEAST_PHOTOS = 20
_LEAST_TO_CALIBRATE = 50
_RATE = 1e-3
_LABELLING_SHARE = 0.2
_MOST_BLENDS = 60_000
_SITE_SHARE = 0.6
_REAL_FRAMES, _NOT_FACES = 6, 2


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

    stage("labelling blends", 0)
    course = _Course(held.rest.without(strangers), backbone, until=started + seconds * _LABELLING_SHARE)
    torch.set_num_threads(os.cpu_count() or 1)
    student = Student()
    student.load_state_dict(load_file(shipped.TRAINABLE_WEIGHTS))

    def batches() -> Iterator[Batch]:
        begun = time.monotonic()
        # Exporting and scoring take the rest of the budget.
        length = max(1, started + seconds * 0.93 - begun)
        while (progress := (time.monotonic() - begun) / length) < 1:
            stage("training", _LABELLING_SHARE + 0.73 * progress)
            yield course.batch(progress)

    distil(student, batches(), course.targets, _RATE)
    stage("scoring", 0.95)
    graph = served_graph(student, [course.batch(1).views[:32] for _ in range(12)])
    network = NetworkMapping(graph, shipped.network().cohort, course.camera)
    calibration = shipped.model().calibration
    if strangers:
        calibration = calibrate([(network, held.rest.of(strangers))], held.rest).no_looser_than(calibration)
    report = compare(dataset, held, Recogniser.of(Model(card, network, calibration), backbone), active)
    return Model(card.model_copy(update={"report": report}), network, calibration)


class _Course:
    def __init__(self, dataset: Dataset, backbone: Backbone | None, until: float) -> None:
        self._rng = Random(0)
        self._backbone = backbone
        faces = [sample.face for sample in dataset.large]
        people = [sample.person or f"\x01{row}" for row, sample in enumerate(dataset.large)]
        blender = Blender(faces, people)
        lessons = [self._label(list(blender.crops[start : start + 256])) for start in range(0, len(faces), 256)]
        workers = os.cpu_count() or 1

        def blend_until(seed: int) -> list[tuple[Array, Array, Array]]:
            rng = np.random.default_rng(seed)
            made: list[tuple[Array, Array, Array]] = []
            while not made or (time.monotonic() < until and len(made) * 128 * workers < _MOST_BLENDS):
                made.append(self._label([blender.blend(rng) for _ in range(128)]))
            return made

        with ThreadPoolExecutor(workers) as pool:
            lessons += [lesson for made in pool.map(blend_until, range(workers)) for lesson in made]
        self._crops, own, taught = (np.concatenate(column) for column in zip(*lessons, strict=True))
        # A backbone's space is its own, so it is carried into the network's.
        # The network's own opinion keeps it from forgetting.
        self.targets = unit(own + 2 * unit(Ridge().fit(taught, own).predict(taught))) if backbone else own
        self.targets[: len(faces)] = pooled(self.targets[: len(faces)], np.array(people))
        row_of = {person: row for row, person in enumerate(people)}
        self._frames = [(sample.face, row_of[sample.person]) for sample in dataset.small if sample.person in row_of]
        self.camera = (
            SiteCamera.learn([(each.face, each.jpeg_quality) for each in dataset.small], faces)
            if dataset.small
            else None
        )

    def _label(self, crops: list[Pixels]) -> tuple[Array, Array, Array]:
        faces = [Face.from_crop(crop, MARGIN) for crop in crops]
        network = shipped.network()
        own = unit(network.glance(faces).vectors + network.glance([face.mirrored() for face in faces]).vectors)
        halved = np.array([cv2.resize(crop, (SIZE // 2, SIZE // 2), interpolation=cv2.INTER_AREA) for crop in crops])
        return halved, own, self._backbone.embed(faces) if self._backbone else own[:, :0]

    def _view(self, face: Face) -> Pixels:
        if self.camera and self._rng.random() < _SITE_SHARE:
            filmed = self.camera.film(face, self._rng)
            return camera.misaligned(filmed, self._rng).crop(INPUT)
        return view(face, self._rng)

    def _not_a_face(self) -> Face:
        pixels = self._crops[self._rng.randrange(len(self._crops))]
        centre = complex(self._rng.uniform(0, SIZE / 2), self._rng.uniform(0, SIZE / 2))
        return Face.from_crop(
            Face.around(pixels, centre, self._rng.choice([1j, -1, -1j]) * self._rng.uniform(0.1, 0.5)).crop(INPUT)
        )

    def batch(self, progress: float) -> Batch:
        rng = self._rng
        real = rng.choices(self._frames, k=min(_REAL_FRAMES, 1 + len(self._frames) // 100)) if self._frames else []
        rows = rng.choices(range(len(self._crops)), k=BATCH - len(real) - _NOT_FACES)
        views = [self._view(Face.from_crop(self._crops[row], MARGIN)) for row in rows]
        views += [
            camera.misaligned(face.mirrored() if rng.random() < 0.5 else face, rng).crop(INPUT) for face, _ in real
        ]
        views += [self._view(self._not_a_face()) for _ in range(_NOT_FACES)]
        return Batch(np.stack(views), self.targets[rows + [row for _, row in real]], progress)
