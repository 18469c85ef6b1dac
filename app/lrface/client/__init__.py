"""A typed client for a running lrface service."""

import json
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import IO

from lrface.client.transport import Image, as_files, given, path_to
from lrface.client.videos import VideoCalls
from lrface.client.watching import WatchingCalls
from lrface.errors import LrfaceError
from lrface.literals import FeatureKind, Method, Pretrained, Role
from lrface.schemas.access import Audit, AuditEntry, Health, Key, Keys, NewKey
from lrface.schemas.base import DEFAULT_COLLECTION
from lrface.schemas.faces import Box, Detected, Embedded, Identified, Verified
from lrface.schemas.gallery import (
    Checkup,
    Collection,
    Collections,
    Enrolled,
    Metadata,
    Subject,
    Subjects,
    SubjectSummary,
)
from lrface.schemas.sightings import PersonExport
from lrface.schemas.training import Job, ModelInfo, Models

_PAGE = 1000


class Client(VideoCalls, WatchingCalls):
    """Without arguments, it finds the address and the key as the `lrface` command does.

    Every failure raises `LrfaceError`, with the service's `code`, `message` and `status`.
    """

    def health(self) -> Health:
        return self._call(Health, "GET", "/health")

    def enroll(
        self,
        subject: str,
        *images: Image,
        aligned: bool = False,
        face: str | None = None,
        box: Box | None = None,
        force: bool = False,
        metadata: Metadata | None = None,
        consent: str | None = None,
        expires_at: datetime | None = None,
    ) -> Enrolled:
        """`box` chooses a face, as `detect` gave it. If no photo is taken, the error's `rejected` lists them."""
        expiry = expires_at and expires_at.astimezone().isoformat()
        text = None if metadata is None else json.dumps(metadata)
        form = self._scoped(
            subject=subject,
            aligned=aligned,
            face=face,
            box=box and f"{box.x},{box.y},{box.width},{box.height}",
            force=force or None,
            metadata=text,
            consent=consent,
            expires_at=expiry,
        )
        return self._call(Enrolled, "POST", "/enroll", data=form, files=as_files(images))

    def identify(
        self,
        *images: Image,
        aligned: bool = False,
        top_k: int = 5,
        same_person: bool = False,
        rotate: int | None = None,
        aspect: str | None = None,
        stranger_rate: float | None = None,
    ) -> Identified:
        """`rotate` is the degrees clockwise that set the images upright, and `aspect` their true shape, as "16:9"."""
        form = self._scoped(
            aligned=aligned,
            top_k=top_k,
            same_person=same_person,
            rotate=rotate,
            aspect=aspect,
            stranger_rate=stranger_rate,
        )
        return self._call(Identified, "POST", "/identify", data=form, files=as_files(images))

    def verify(
        self,
        image: Image,
        *,
        subject: str | None = None,
        reference: Image | None = None,
        aligned: bool = False,
        rotate: int | None = None,
        aspect: str | None = None,
        stranger_rate: float | None = None,
    ) -> Verified:
        files = as_files([image] if reference is None else [reference, image])
        form = self._scoped(subject=subject, aligned=aligned, rotate=rotate, aspect=aspect, stranger_rate=stranger_rate)
        return self._call(Verified, "POST", "/verify", data=form, files=files)

    def detect(self, *images: Image, rotate: int | None = None, aspect: str | None = None) -> Detected:
        return self._call(Detected, "POST", "/detect", data=given(rotate=rotate, aspect=aspect), files=as_files(images))

    def embed(
        self, *images: Image, aligned: bool = False, rotate: int | None = None, aspect: str | None = None
    ) -> Embedded:
        form = given(aligned=aligned, rotate=rotate, aspect=aspect)
        return self._call(Embedded, "POST", "/embed", data=form, files=as_files(images))

    def subjects(self, search: str = "") -> Iterator[SubjectSummary]:
        offset, total, size = 0, 1, _PAGE
        while offset < total:
            page = self._call(
                Subjects, "GET", "/subjects", params=self._scoped(search=search, offset=offset, limit=size)
            )
            yield from page.subjects
            # Each page costs the service a sort of all the names, so a large gallery gets few, large pages.
            offset, total, size = offset + size, page.total, 100 * _PAGE

    def checkup(self, photos_a_request: int | None = None) -> Checkup:
        """Of the client's whole collection."""
        whole = Checkup(people=0, duplicates=[], odd_photos=[], poor_subjects=[], next=0)
        while whole.next is not None:
            part = self._call(Checkup, "GET", "/checkup", params=self._scoped(after=whole.next, limit=photos_a_request))
            whole.people, whole.next = whole.people + part.people, part.next
            whole.duplicates += part.duplicates
            whole.odd_photos += part.odd_photos
            whole.poor_subjects += part.poor_subjects
        return whole.distinct()

    def subject(self, name: str) -> Subject:
        return self._call(Subject, "GET", path_to("subjects", name), params=self._scoped())

    def rename(self, name: str, new_name: str, *, merge: bool = False) -> Subject:
        return self._call(
            Subject,
            "PATCH",
            path_to("subjects", name),
            params=self._scoped(),
            json={"subject": new_name, "merge": merge},
        )

    def export(self, name: str) -> PersonExport:
        return self._call(PersonExport, "GET", path_to("exports", name), params=self._scoped())

    def delete(self, name: str) -> None:
        self._send("DELETE", path_to("subjects", name), params=self._scoped())

    def delete_face(self, face_id: str) -> None:
        self._send("DELETE", path_to("faces", face_id))

    def collections(self) -> list[Collection]:
        found: list[Collection] = []
        while True:
            page = self._call(Collections, "GET", "/collections", params={"offset": len(found), "limit": _PAGE})
            found += page.collections
            if len(found) >= page.total:
                return found

    def set_stranger_rate(self, rate: float | None) -> Collection:
        """Of the client's collection. None goes back to the service's own."""
        path = path_to("collections", self._collection or DEFAULT_COLLECTION)
        return self._call(Collection, "PATCH", path, json={"stranger_rate": rate})

    def train(
        self,
        dataset: IO[bytes] | None = None,
        *,
        method: Method | None = None,
        features: FeatureKind | None = None,
        params: dict[str, float] | None = None,
        aligned: bool = False,
        activate: bool = False,
    ) -> Job:
        """`dataset` is an open zip with a folder a person. Without it, the enrolled faces are used."""
        form = self._scoped(
            method=method, features=features, params=json.dumps(params or {}), aligned=aligned, activate=activate
        )
        return self._call(Job, "POST", "/train", data=form, files=dataset and {"dataset": ("dataset.zip", dataset)})

    def calibrate(self, dataset: IO[bytes] | None = None, *, aligned: bool = False) -> Job:
        return self._call(
            Job,
            "POST",
            "/calibrate",
            data=self._scoped(aligned=aligned),
            files=dataset and {"dataset": ("dataset.zip", dataset)},
        )

    def reset_calibration(self) -> None:
        self._send("DELETE", "/calibration", params=self._scoped())

    def job(self, job_id: str) -> Job:
        return self._call(Job, "GET", path_to("jobs", job_id))

    def cancel(self, job_id: str) -> Job:
        return self._call(Job, "POST", path_to("jobs", job_id) + "/cancel")

    def wait(self, job: Job, on_progress: Callable[[Job], object] = lambda _: None) -> Job:
        """The job once it has succeeded. Raises if it fails or is cancelled."""
        while job.status in ("queued", "running"):
            time.sleep(0.25)
            on_progress(job := self.job(job.id))
        if job.status != "succeeded":
            raise (
                LrfaceError(**job.error.model_dump())
                if job.error
                else LrfaceError("cancelled", "The job was cancelled.")
            )
        return job

    def models(self) -> Models:
        return self._call(Models, "GET", "/models")

    def pull(self, name: Pretrained = "edgeface") -> Models:
        """Have the service download a pretrained network, and use it."""
        return self._call(Models, "POST", "/models/pull", json={"name": name})

    def model(self, model_id: str) -> ModelInfo:
        return self._call(ModelInfo, "GET", path_to("models", model_id))

    def activate(self, model_id: str) -> ModelInfo:
        return self._call(ModelInfo, "POST", path_to("models", model_id) + "/activate")

    def export_model(self, model_id: str) -> bytes:
        return self._send("GET", path_to("models", model_id) + "/file").content

    def import_model(self, data: bytes) -> ModelInfo:
        return self._call(ModelInfo, "POST", "/models", files={"file": ("model.lrface", data)})

    def delete_model(self, model_id: str) -> None:
        self._send("DELETE", path_to("models", model_id))

    def list_keys(self) -> list[Key]:
        return self._call(Keys, "GET", "/keys").keys

    def create_key(self, label: str, role: Role = "identify", collection: str | None = None) -> NewKey:
        return self._call(NewKey, "POST", "/keys", json={"label": label, "role": role, "collection": collection})

    def revoke_key(self, key_id: str) -> None:
        self._send("DELETE", path_to("keys", key_id))

    def audit(self, limit: int = 100) -> list[AuditEntry]:
        return self._call(Audit, "GET", "/audit", params={"limit": limit}).entries
