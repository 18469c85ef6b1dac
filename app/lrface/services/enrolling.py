"""Enrol a person's photos."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lrface.arrays import Array
from lrface.errors import BadInputError, ConflictError, ForbiddenError, LrfaceError
from lrface.recognition.portraits import FaceChoice, portrait, require_enrollable
from lrface.schemas.faces import Box
from lrface.schemas.gallery import Enrolled, EnrolledFace, Metadata, Rejected
from lrface.services.context import Context
from lrface.services.contradictions import Contradiction, PhotoJudge
from lrface.services.locating import require_modest, room_for
from lrface.storage import faces, subjects, vectors
from lrface.storage.database import Write
from lrface.storage.faces import Ref, Terms
from lrface.vision import stored
from lrface.vision.decode import Picture, Upload
from lrface.vision.detector import Detector
from lrface.vision.face import Face

MAX_FACES_A_PERSON = 2000
_FRESH_SECONDS = 0.1


@dataclass(frozen=True)
class Enrolment:
    subject: str
    collection: str
    aligned: bool = False
    face: FaceChoice | Box = "only"
    metadata: Metadata | None = None
    terms: Terms = field(default_factory=Terms)
    may_change: bool = False  # without it, what is stored already is neither changed nor shown
    force: bool = False  # take photos that contradict the gallery too


class _Accepted(NamedTuple):
    filename: str
    jpeg: bytes
    face: Face
    size_px: float


class _Person(NamedTuple):
    id: int | None  # None for somebody new
    face_ids: dict[bytes, int]  # by crop


class NothingUsableError(BadInputError):
    def __init__(self, rejected: list[Rejected]) -> None:
        super().__init__(rejected[0].code, " ".join(each.message for each in rejected))
        self.rejected = rejected


def enrol(context: Context, enrolment: Enrolment, uploads: Sequence[Upload]) -> Enrolled:
    serving, inspected_with = context.gallery.recent(), None
    if not enrolment.force and time.time() - serving.read_at > _FRESH_SECONDS:
        serving = context.gallery.current()  # which leaves little catching up to the check, under the write lock
    while True:
        used = serving.state
        if serving.detector is not inspected_with:
            accepted, rejected = _inspect(uploads, inspected_with := serving.detector, enrolment)
        if accepted:
            embedded = serving.recogniser.mapping.gallery([each.face for each in accepted])
            with context.database.write() as write:
                if (write.state.space, write.state.detector_id) == (used.space, used.detector_id):
                    person = _person(write, enrolment)
                    refused = {} if enrolment.force else _refuse(context, write, enrolment, person, accepted, embedded)
                    rejected += refused.values()
                    if not (rows := [row for row in range(len(accepted)) if row not in refused]):
                        raise NothingUsableError(rejected)
                    kept = _store(write, enrolment, person, [accepted[row] for row in rows], embedded[rows])
                    return Enrolled(subject=enrolment.subject, faces=kept, rejected=rejected)
        serving = context.gallery.current()  # another model or detector may have been activated meanwhile
        if not accepted and serving.detector is inspected_with:
            raise NothingUsableError(rejected)


def _inspect(
    uploads: Sequence[Upload], detector: Detector, enrolment: Enrolment
) -> tuple[list[_Accepted], list[Rejected]]:
    pictures, accepted, rejected = [], [], []
    for upload in uploads:
        try:
            pictures.append(Picture(upload))
        except LrfaceError as error:
            rejected.append(Rejected(filename=upload.filename, code=error.code, message=error.message))
    require_modest(pictures)
    for picture in pictures:
        name = picture.upload.filename
        try:
            with room_for(picture):
                seen = portrait(picture, detector, enrolment.aligned, enrolment.face)
                # Vectors come from the stored crop, so that re-projecting gives the very same ones.
                seen = seen._replace(face=stored.decode(jpeg := stored.encode(seen.face)))
            require_enrollable(seen, name)
            accepted.append(_Accepted(name, jpeg, seen.face, round(seen.size_px, 1)))
        except LrfaceError as error:
            rejected.append(Rejected(filename=name, code=error.code, message=error.message))
    return accepted, rejected


def _person(write: Write, enrolment: Enrolment) -> _Person:
    found = subjects.find(write.connection, enrolment.collection, enrolment.subject)
    return _Person(found, faces.by_crop(write.connection, found) if found else {})


def _refuse(
    context: Context,
    write: Write,
    enrolment: Enrolment,
    person: _Person,
    accepted: Sequence[_Accepted],
    embedded: Array,
) -> dict[int, Rejected]:
    """By row. It runs under the write lock, so that of two requests at once the second sees the first."""
    serving = context.gallery.current()
    new = [row for row, each in enumerate(accepted) if each.jpeg not in person.face_ids]
    if not new or not (judge := PhotoJudge.of(serving.recogniser)):
        return {}
    known = embedded[:0]
    if person.id:
        known = vectors.people(write.connection, write.state.space, [person.id], time.time()).vectors
    # Only this collection is searched, whose names any key that enrols here may learn from /identify.
    found = judge.contradictions(enrolment.subject, embedded[new], known, serving.index(enrolment.collection))
    return {
        new[place]: _rejected(accepted[new[place]].filename, enrolment.subject, found[place]) for place in sorted(found)
    }


def _rejected(filename: str, subject: str, contradiction: Contradiction) -> Rejected:
    advice = "Check the name, or force the enrolment if it is right."
    if lead := contradiction.looks_like:
        message = f"{filename} looks like {lead.name}, who is enrolled already. {advice}"
        return Rejected(filename=filename, code="somebody_else", message=message, looks_like=lead.name)
    message = f"{filename} does not look like the other photos of {subject}. {advice}"
    return Rejected(filename=filename, code="not_this_person", message=message)


def _store(
    write: Write, enrolment: Enrolment, person: _Person, accepted: Sequence[_Accepted], embedded: Array
) -> list[EnrolledFace]:
    found, known = person
    if found and not known and enrolment.terms.expires_at and not enrolment.may_change:
        raise ForbiddenError("forbidden", "This person would be erased with these photos. That needs an admin key.")
    subject_id = found or subjects.create(write, enrolment.collection, enrolment.subject)
    if enrolment.metadata is not None and (enrolment.may_change or not found):
        subjects.set_metadata(write, subject_id, enrolment.metadata)
    face_ids, new_rows = [], []
    for row, each in enumerate(accepted):
        if each.jpeg in known:
            _renew(write, Ref(known[each.jpeg], subject_id), enrolment)
        else:
            known[each.jpeg] = faces.add(write, subject_id, each.jpeg, each.size_px, enrolment.terms)
            new_rows.append(row)
        face_ids.append(known[each.jpeg])
    require_room(len(known))
    vectors.put(write, write.state.space, [face_ids[row] for row in new_rows], embedded[new_rows])
    described, kept = faces.describe(write.connection, face_ids), []
    for row, (face_id, each) in enumerate(zip(face_ids, accepted, strict=True)):
        withheld = {} if row in new_rows or enrolment.may_change else dict.fromkeys(Terms._fields)
        shown = described[face_id].__dict__ | withheld
        kept.append(EnrolledFace(**shown, filename=each.filename, duplicate=row not in new_rows))
    return kept


def _renew(write: Write, face: Ref, enrolment: Enrolment) -> None:
    old, given = faces.terms_of(write.connection, face.id), enrolment.terms
    if old.expires_at and old.expires_at <= time.time():
        faces.set_terms(write, face, given)  # it only awaits erasure, so this enrols it anew
    elif enrolment.may_change and any(given):
        faces.set_terms(write, face, Terms(given.consent or old.consent, given.expires_at or old.expires_at))


def require_room(face_count: int) -> None:
    if face_count > MAX_FACES_A_PERSON:
        raise ConflictError("too_many_photos", f"A person may have {MAX_FACES_A_PERSON} photos. Delete some first.")
