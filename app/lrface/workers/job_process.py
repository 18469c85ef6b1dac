"""The process of one job: `python -m lrface.workers.job_process JOB PARENT`."""

import sys
import time
from contextlib import suppress
from typing import IO

from lrface import dataset_files
from lrface.errors import ConflictError, LrfaceError, UnavailableError
from lrface.evaluation import dataset as datasets
from lrface.evaluation.dataset import Dataset, Sample
from lrface.recognition import shipped
from lrface.recognition.curve import Curve
from lrface.recognition.model import name_digest, photo_digest
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.base import DEFAULT_COLLECTION, Problem
from lrface.schemas.training import CalibrationReport
from lrface.services import loading
from lrface.services.context import Context
from lrface.services.jobs import end
from lrface.services.sightings import as_seen
from lrface.services.switching import switch
from lrface.settings import Settings
from lrface.storage import collection_settings, faces, jobs, models, subjects
from lrface.storage.database import LONG_PATIENCE, Write, read_state
from lrface.storage.prototypes import Origin
from lrface.training.linear.train import train
from lrface.training.site_calibration import fit_site
from lrface.vision import stored
from lrface.workers import children

_MOST_ENROLLED = 20_000
_READING, _FITTING = 0.15, 0.8  # shares of the progress bar


class Work:
    def __init__(self, context: Context, job_id: str) -> None:
        self.context, self.job_id = context, job_id
        self._reported = 0.0, ""
        self._face_ids: dict[bytes, int] = {}  # of the enrolled photos in the dataset
        providers = context.settings.providers
        with context.database.read() as connection:
            self.request = jobs.request_of(connection, job_id)
            self.collection = self.request.collection or DEFAULT_COLLECTION
            self.has_upload = jobs.has_upload(connection, job_id)
            self.state = read_state(connection)
            self.model = loading.load_model(connection, self.state.model_id)
            self.backbone = loading.load_backbone(connection, self.state.backbone_id, providers)
            self.detector = loading.load_detector(connection, self.state.detector_id, providers)
            self.active = Recogniser.of(self.model, self.backbone)
            if site := collection_settings.calibrations_for(connection, self.state.space).get(self.collection):
                self.active = self.active.calibrated(site)
            rates = collection_settings.rates(connection)
            self.stranger_rate = rates.get(self.collection, context.settings.stranger_rate)

    def report(self, stage: str, progress: float) -> None:
        if time.monotonic() - self._reported[0] > 0.5 or stage != self._reported[1]:
            # An hour's training should outlive a restart of the database, and not wait for a long write.
            with suppress(UnavailableError), self.context.database.transaction(patience=0.2) as connection:
                if not jobs.update(connection, self.job_id, stage=stage, progress=round(progress, 3)):
                    sys.exit(0)
            self._reported = time.monotonic(), stage

    def dataset(self, upload: IO[bytes] | None) -> Dataset:
        self.report("reading photos", 0)
        dataset = Dataset()
        if upload:
            entries = dataset_files.in_zip(upload)
            dataset = datasets.read(
                entries,
                self.detector,
                self.request.aligned,
                lambda done: self.report("reading photos", _READING * done),
            )
            self._find_enrolled(dataset)
        # Camera frames may come without large photos, which enrolment then supplies.
        wanted = {sample.person for sample in dataset.small} - set(dataset.people)
        everyone = not upload or (self.request.method == "deep" and not dataset.large)
        if everyone or wanted:
            with self.context.database.read() as connection:
                for crop in faces.enrolled_crops(connection, self.collection, _MOST_ENROLLED):
                    if not (everyone or crop.name in wanted):
                        continue
                    face = as_seen(crop.jpeg, crop.size_px) if crop.small else stored.decode(crop.jpeg)
                    (dataset.small if crop.small else dataset.large).append(Sample(crop.name, face))
                    self._face_ids[photo_digest(crop.name, face)] = crop.face_id
        return dataset

    def _find_enrolled(self, dataset: Dataset) -> None:
        """Deleting a photo that is in the upload too must reach what it made."""
        people = {name_digest(name): samples for name, samples in datasets.by_person(dataset.large).items()}
        with self.context.database.read() as connection:
            for digest, subject_id in subjects.meant(connection, self.collection, people.keys()).items():
                enrolled = faces.by_crop(connection, subject_id)
                for sample in people[digest]:
                    if face_id := enrolled.get(stored.encode(sample.face)):
                        self._face_ids[photo_digest(sample.person, sample.face)] = face_id

    def origin(self, write: Write) -> Origin:
        return Origin(self.collection, self._face_ids, jobs.erasures(write.connection, self.job_id))

    def train(self, dataset: Dataset) -> None:
        def stage(name: str, done: float) -> None:
            self.report(name, _READING + _FITTING * done)

        if self.request.method == "deep":
            from lrface.training.neural.adapting import adapt  # needs PyTorch

            model = adapt(dataset, self.request, self.active, self.backbone, stage)
        else:
            model = train(dataset, self.request, self.active, self.backbone, stage)
        with self.context.database.write() as write:
            if self.job_id not in jobs.unfinished(write.connection):
                return
            model_id = models.add(write, model, self.origin(write))
            jobs.update(
                write.connection,
                self.job_id,
                model_id=model_id,
                report=model.card.report and model.card.report.model_dump_json(),
            )
        if self.request.activate:
            switch(
                self.context,
                model_id,
                progress=lambda done: self.report("activating", _READING + _FITTING + 0.05 * done),
            )

    def calibrate(self, dataset: Dataset) -> None:
        self.report("calibrating", _READING)
        # A model of the user's may have been trained on these very people, who would then look too distinct.
        trained = self.state.model_id not in shipped.MODEL_IDS
        least_shift = (self.model.calibration.site_shift or Curve.level(0)) if trained else None
        site = fit_site(self.active, dataset, self.stranger_rate, least_shift)
        report = CalibrationReport(
            collection=self.collection,
            people=len(dataset.people),
            protocol=site.protocol,
            stranger_rate=self.stranger_rate,
            before=site.before,
            after=site.after,
            applied=site.helps,
        )
        with self.context.database.write() as write:
            outcome = {"model_id": self.state.model_id, "report": report.model_dump_json()}
            if jobs.update(write.connection, self.job_id, **outcome) and site.helps:
                collection_settings.set_calibration(write, self.collection, self.state.space, site.calibration)


def _read_dataset(work: Work) -> Dataset:
    if not work.has_upload:
        return work.dataset(None)
    try:
        with work.context.uploads.open(work.job_id) as upload:
            return work.dataset(upload)
    except FileNotFoundError:
        raise ConflictError("upload_gone", "The job's upload has been deleted. Submit it again.") from None
    finally:
        work.context.uploads.erase(work.job_id)


def main(job_id: str, parent: str) -> None:
    children.follow(parent, niceness=15)
    context = Context.open(Settings(), LONG_PATIENCE)
    problem = None
    try:
        work = Work(context, job_id)
        (work.calibrate if work.request.task == "calibrate" else work.train)(_read_dataset(work))
    except LrfaceError as error:
        problem = Problem(code=error.code, message=error.message)
    end(context, job_id, "failed" if problem else "succeeded", problem)


if __name__ == "__main__":
    main(*sys.argv[1:])
