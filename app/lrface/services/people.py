"""Read, rename and export people and their faces."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, Table

from lrface.arrays import Array, batches
from lrface.errors import ConflictError, NotFoundError
from lrface.recognition.gallery import SIGHTING_TRUST
from lrface.schemas.gallery import (
    Faces,
    Metadata,
    StoredFace,
    Subject,
    Subjects,
)
from lrface.schemas.sightings import ExportedSighting, PersonExport
from lrface.services.context import Context
from lrface.services.enrolling import MAX_FACES_A_PERSON, require_room
from lrface.services.gallery_cache import Serving
from lrface.storage import (
    corrections,
    faces,
    jobs,
    places,
    prototypes,
    sightings,
    subjects,
    tables,
    vault,
    vectors,
    videos,
)
from lrface.storage.database import Write, read_state
from lrface.storage.faces import Ref
from lrface.vision import stored


def unknown_subject() -> NotFoundError:
    return NotFoundError("unknown_subject", "Nobody of that name is enrolled in this collection.")


def _unknown_face() -> NotFoundError:
    return NotFoundError("unknown_face", "There is no face with that id.")


def subject_id(connection: Connection, collection: str, name: str) -> int:
    if (found := subjects.find(connection, collection, name)) is None:
        raise unknown_subject()
    return found


def face_ref(connection: Connection, face_id: str, within: str | None) -> Ref:
    """`within` is the collection that the caller is confined to, if any."""
    if not (found := faces.find(connection, [face_id], within)):
        raise _unknown_face()
    return found[0]


def list_subjects(context: Context, collection: str, offset: int, limit: int) -> Subjects:
    with context.database.read() as connection:
        return subjects.page(connection, collection, offset, limit)


def all_names(context: Context, collection: str) -> list[str]:
    with context.database.read() as connection:
        return subjects.all_names(connection, collection)


def _subject(connection: Connection, collection: str, name: str) -> Subject:
    found = subject_id(connection, collection, name)
    own = faces.page(connection, collection, found, 0, MAX_FACES_A_PERSON).faces
    return Subject(subject=name, collection=collection, faces=own, **subjects.details(connection, found)._asdict())


def read_subject(context: Context, collection: str, name: str) -> Subject:
    with context.database.read() as connection:
        return _subject(connection, collection, name)


def create_subject(context: Context, collection: str, name: str) -> None:
    with context.database.write() as write:
        _require_free(write, collection, name)
        subjects.create(write, collection, name)


def _require_free(write: Write, collection: str, name: str) -> None:
    if subjects.find(write.connection, collection, name):
        raise ConflictError("subject_exists", "Somebody of that name is enrolled already.")


def tie_to_models(write: Write, subject_ids: Sequence[int]) -> None:
    """Before these people lose their names, by which alone a training zip knows them."""
    named = subjects.named(write.connection, subject_ids)
    prototypes.claim(write, named)
    # No later erasure could find them in the model of a job under way, so it leaves them out.
    jobs.note_erasures(write, [(person.name, person.id) for person in named])


def update_subject(
    context: Context, collection: str, name: str, new_name: str | None, metadata: Metadata | None, merge: bool
) -> Subject:
    with context.database.write() as write:
        found = subject_id(write.connection, collection, name)
        if new_name and new_name != name:
            tie_to_models(write, [found])
            if merge and (other := subjects.find(write.connection, collection, new_name)):
                require_room(faces.move(write, found, other))
                prototypes.move(write, found, other)
                corrections.move(write, found, other)
                combined = (
                    subjects.details(write.connection, found).metadata
                    | subjects.details(write.connection, other).metadata
                )
                try:
                    subjects.set_metadata(write, other, TypeAdapter(Metadata).validate_python(combined))
                except ValidationError:
                    raise ConflictError(
                        "too_much_metadata", "Their metadata is too large together. Shorten one's first."
                    ) from None
                subjects.delete(write, [found])
                found = other
            else:
                _require_free(write, collection, new_name)
                subjects.rename(write, found, new_name)
        if metadata is not None:
            subjects.set_metadata(write, found, metadata)
        updated = _subject(write.connection, collection, new_name or name)
    context.database.purge_log()
    return updated


def export_subject(context: Context, collection: str, name: str) -> PersonExport:
    with context.database.read() as connection:
        person = subjects.Named(subject_id(connection, collection, name), collection, name)
        held, space = places.held_on(connection, person.id), read_state(connection).space
        uids = {face["id"]: face["uid"] for face in held[tables.faces]}
        return PersonExport(
            **_subject(connection, collection, name).__dict__,
            images={face["uid"]: _base64(face["crop_slot"]) for face in held[tables.faces]},
            vectors={
                uids[row["face_id"]]: vectors.read_vector(row["slot"]).tolist()
                for row in held[tables.vectors]
                if row["space"] == space
            },
            prototype_of=sorted(
                {row["model_id"] for row in held[tables.prototypes]} | prototypes.unclaimed_in(connection, person)
            ),
            sightings=_exported_sightings(connection, held),
            tracks=[
                track.model_copy(update={"candidates": track.candidates[:1]})
                for track in videos.tracks(connection, subject_id=person.id)
            ],
        )


def _base64(data: bytes) -> str:
    return base64.b64encode(vault.unpadded(data)).decode()


def _exported_sightings(connection: Connection, held: dict[Table, list[dict[str, Any]]]) -> list[ExportedSighting]:
    images = defaultdict(list)
    for frame in held[tables.sighting_frames]:
        images[frame["sighting_id"]].append(_base64(frame["crop_slot"]))
    probes = {row["id"]: vectors.read_vector(row["vector_slot"]).tolist() for row in held[tables.sightings]}
    return [
        ExportedSighting(**each.__dict__, images=images[each.id], vector=probes[each.id])
        for ids in batches(list(probes), 2000)
        for each in sightings.describe(connection, ids)
    ]


def _vectors(connection: Connection, serving: Serving, refs: Sequence[Ref]) -> Array:
    mapping = serving.recogniser.mapping
    known = vectors.of_faces(connection, serving.state.space, [ref.id for ref in refs])
    # A model activated just now may have taken this serving's vectors with it.
    rows = [
        known[ref.id] if ref.id in known else mapping.gallery([stored.decode(faces.crop(connection, ref.id))])[0]
        for ref in refs
    ]
    return np.array(rows)


def subject_vectors(context: Context, serving: Serving, collection: str, name: str) -> Array:
    with context.database.read() as connection:
        found = subject_id(connection, collection, name)
        if not (refs := faces.unexpired(connection, faces.of_subjects(connection, [found]))):
            raise unknown_subject()
        # Pooled with portraits, confirmed frames would count in full.
        confirmed = faces.from_sightings(connection, found)
        if portraits := [ref for ref in refs if ref.id not in confirmed]:
            return _vectors(connection, serving, portraits)
        return SIGHTING_TRUST * _vectors(connection, serving, refs)


def face_vectors(context: Context, serving: Serving, face_id: str, within: str | None) -> Array:
    with context.database.read() as connection:
        if not (refs := faces.unexpired(connection, [face_ref(connection, face_id, within)])):
            raise _unknown_face()
        return _vectors(connection, serving, refs)


def list_faces(context: Context, collection: str, name: str | None, offset: int, limit: int) -> Faces:
    with context.database.read() as connection:
        found = subjects.find(connection, collection, name) if name else None
        return (
            Faces(faces=[], total=0) if name and not found else faces.page(connection, collection, found, offset, limit)
        )


def read_face(context: Context, face_id: str, within: str | None) -> StoredFace:
    with context.database.read() as connection:
        row = face_ref(connection, face_id, within).id
        return faces.describe(connection, [row])[row]


def face_image(context: Context, face_id: str, within: str | None) -> bytes:
    with context.database.read() as connection:
        return faces.crop(connection, face_ref(connection, face_id, within).id)
