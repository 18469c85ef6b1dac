"""Serve another model or backbone: re-project the gallery beside the old one, then swap in one write."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from lrface.arrays import Array
from lrface.recognition import shipped
from lrface.recognition.mapping import Mapping, templates
from lrface.recognition.model import Model
from lrface.recognition.recogniser import Recogniser
from lrface.services import indexing, loading
from lrface.services.context import Context
from lrface.storage import corrections, models, search_sets, sightings, vectors
from lrface.storage.database import Write, read_state
from lrface.vision import stored

_BATCH = 256
_DROP_BATCH = 5000


class NewNetwork(NamedTuple):
    entry: models.StoredNetwork
    graph: bytes


class BackboneChange(NamedTuple):
    to: NewNetwork | None


class Successor(NamedTuple):
    id: str
    model: Model
    install: Callable[[Write], None]  # stores it, in the write that makes it active


def switch(
    context: Context,
    model_id: str | None = None,
    backbone: BackboneChange | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> None:
    """With no arguments it only re-projects, and only if an upgrade has changed the space."""
    while not _try_switch(context, model_id, backbone, progress):
        pass


def replace_active(context: Context, active_id: str, successor: Successor) -> None:
    """Does nothing if another model or backbone is activated meanwhile."""
    with context.database.read() as connection:
        before = read_state(connection)
        backbone = loading.load_backbone(connection, before.backbone_id, context.settings.providers)
    space = loading.space_of(successor.id, successor.model, before.backbone_id)
    mapping = Recogniser.of(successor.model, backbone).mapping
    rejected = _project(context, space, mapping, lambda _: None)
    with context.database.write() as write:
        if (write.state.model_id, write.state.backbone_id) == (active_id, before.backbone_id):
            _project_stragglers(write, space, mapping, rejected)
            successor.install(write)
            write.set_state(space=space, model_id=successor.id)
    _tidy(context)


def _try_switch(
    context: Context, model_id: str | None, change: BackboneChange | None, progress: Callable[[float], None]
) -> bool:
    providers = context.settings.providers
    with context.database.read() as connection:
        before = read_state(connection)
        model_id = model_id or before.model_id
        model = loading.load_model(connection, model_id)
        backbone_id = (change.to and change.to.entry.id) if change else before.backbone_id
        space = loading.space_of(model_id, model, backbone_id)
        if space == before.space and not change:
            return True
        if change:
            backbone = change.to and loading.backbone_from(*change.to, providers)
        else:
            backbone = loading.load_backbone(connection, backbone_id, providers)
    mapping = Recogniser.of(model, backbone).mapping
    rejected = _project(context, space, mapping, progress)
    with context.database.write() as write:
        if (write.state.model_id, write.state.backbone_id) != (before.model_id, before.backbone_id):
            return False
        if model_id not in shipped.MODEL_IDS and not models.exists(write.connection, model_id):
            raise loading.unknown_model()
        _project_stragglers(write, space, mapping, rejected)
        if change and change.to:
            models.put_network(write, *change.to)
        write.set_state(space=space, model_id=model_id, backbone_id=backbone_id)
    _tidy(context)
    return True


def _project(context: Context, space: str, mapping: Mapping, progress: Callable[[float], None]) -> dict[str, Array]:
    """Stores the faces' vectors. Those of rejected sightings have room for one space, so they are returned."""
    with context.database.read() as connection:
        total = vectors.face_count(connection)
    after = done = 0
    while True:
        with context.database.read() as connection:
            crops = vectors.unprojected(connection, space, after, _BATCH)
        if not crops:
            break
        embedded = mapping.gallery([stored.decode(jpeg) for jpeg in crops.values()])
        with context.database.write() as write:
            # Meanwhile a face may have been erased or projected, or a restore may have given its id to another.
            current = vectors.unprojected(write.connection, space, after, _BATCH)
            wanted = [current.get(face_id) == jpeg for face_id, jpeg in crops.items()]
            vectors.put(write, space, list(compress(crops, wanted)), embedded[wanted])
        after, done = max(crops), done + len(crops)
        progress(done / max(done, total))
    indexing.prepare_space(context, space)
    with context.database.read() as connection:
        frames = {each: sightings.frames_of(connection, each) for each, _ in corrections.all_rejections(connection)}
    return {sighting_id: rejected_vector(mapping, own) for sighting_id, own in frames.items()}


def _project_stragglers(write: Write, space: str, mapping: Mapping, rejected: dict[str, Array]) -> None:
    after = 0
    while crops := vectors.unprojected(write.connection, space, after, _BATCH):
        vectors.put(write, space, list(crops), mapping.gallery([stored.decode(jpeg) for jpeg in crops.values()]))
        after = max(crops)
    if write.state.search != "memory":
        search_sets.fill_all(write.connection, space)
    for sighting_id, subject_id in corrections.all_rejections(write.connection):
        if sighting_id not in rejected:
            rejected[sighting_id] = rejected_vector(mapping, sightings.frames_of(write.connection, sighting_id))
        corrections.reject(write, sighting_id, subject_id, rejected[sighting_id])


def rejected_vector(mapping: Mapping, frames: Sequence[sightings.Frame]) -> Array:
    embedded = mapping.gallery([stored.decode(frame.jpeg) for frame in frames])
    return np.asarray(templates(embedded, np.zeros(1, int), mapping.parts)[0])


def _tidy(context: Context) -> None:
    indexing.drop_other_spaces(context)
    after: int | None = 0
    while after is not None:
        with context.database.write() as write:
            if (after := vectors.drop_other_spaces(write, after, _DROP_BATCH)) is None:
                models.drop_unused_networks(write)
