"""A worker's cache of the database, which catches up to the latest revision before every answer."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from lrface.arrays import Array, batches
from lrface.errors import UnavailableError
from lrface.recognition.backbone import Backbone
from lrface.recognition.gallery import Gallery
from lrface.recognition.model import Model
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.training import ModelRef
from lrface.search.memory import MemoryIndex
from lrface.search.sketches import Sketches
from lrface.services import loading
from lrface.services.deciding import Judge
from lrface.services.people_index import PeopleIndex, update_all
from lrface.services.stored_people import StoredPeople, caught_up_sketches
from lrface.settings import Settings
from lrface.storage import collection_settings, corrections, faces, search_sets, vectors
from lrface.storage.database import EVERYONE, KEPT_REVISIONS, SETTINGS, Database, State, read_state
from lrface.vision.detector import Detector

_CHANGES_A_READ = 5000
_LOADING_SECONDS = 60  # how long a request waits while another loads the gallery


class Strictness(NamedTuple):
    stranger_rate: float  # of the collections that have none of their own
    stranger_rates: dict[str, float]
    calibrated: dict[str, Recogniser]
    rejected: dict[str, dict[str, list[Array]]]


@dataclass(frozen=True)
class Serving:
    """One model together with that model's indexes, so that vectors of two models never meet."""

    state: State
    model: Model
    backbone: Backbone | None
    recogniser: Recogniser
    detector: Detector
    indexes: Mapping[str, Gallery]
    strictness: Strictness
    # Expired faces are left out here, since their erasure may have to wait for the database.
    read_at: float
    next_expiry: float

    @property
    def model_ref(self) -> ModelRef:
        return ModelRef(id=self.state.model_id, method=self.model.card.method)

    def index(self, collection: str) -> Gallery:
        return self.indexes.get(collection) or PeopleIndex(MemoryIndex(sum(self.recogniser.mapping.parts)))

    def judge(self, collection: str, stranger_rate: float | None = None) -> Judge:
        strictness = self.strictness
        return Judge(
            strictness.calibrated.get(collection, self.recogniser),
            self.index(collection),
            stranger_rate or strictness.stranger_rates.get(collection, strictness.stranger_rate),
            strictness.rejected.get(collection, {}),
        )


class GalleryCache:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._providers = settings.providers
        self._stranger_rate = settings.stranger_rate
        self._lock = threading.Lock()
        self._in_memory: dict[str, PeopleIndex] = {}
        self._sketches: dict[int, Sketches] = {}
        self._serving: Serving | None = None

    def if_ready(self) -> Serving | None:
        """The serving, if it can be known to be current without waiting for anything."""
        serving = self._serving
        return serving if serving and self._database.file and self._is_current(serving) else None

    def recent(self) -> Serving:
        """The serving without catching up, for a write that checks its space under the lock anyway."""
        return self._serving or self.current()

    def current(self) -> Serving:
        serving = self._serving
        if serving and self._is_current(serving):
            return serving
        if not self._lock.acquire(timeout=_LOADING_SECONDS):
            raise UnavailableError("gallery_loading", "The gallery is still being loaded. Try again shortly.")
        try:
            with self._database.read() as connection:
                self._serving = self._catch_up(connection, self._serving)
                return self._serving
        finally:
            self._lock.release()

    def _is_current(self, serving: Serving) -> bool:
        return serving.state.revision == self._database.revision() and time.time() < serving.next_expiry

    def _catch_up(self, connection: Connection, old: Serving | None) -> Serving:
        state, now = read_state(connection), time.time()
        if old and old.state.revision == state.revision and now < old.next_expiry:
            return old
        if old and (old.state.space, old.state.backbone_id) == (state.space, state.backbone_id):
            model, backbone, recogniser = old.model, old.backbone, old.recogniser
        else:
            model = loading.load_model(connection, state.model_id)
            backbone = loading.load_backbone(connection, state.backbone_id, self._providers)
            if loading.space_of(state.model_id, model, state.backbone_id) != state.space:
                raise UnavailableError("other_version", "The gallery was projected by another version of lrface.")
            recogniser = Recogniser.of(model, backbone)
        if old and old.state.detector_id == state.detector_id:
            detector = old.detector
        else:
            detector = loading.load_detector(connection, state.detector_id, self._providers)
        changed = _changes(connection, old, state, now)
        if old and old.recogniser is recogniser and not changed & {EVERYONE, SETTINGS}:
            strictness = old.strictness
        else:
            strictness = self._strictness(connection, state, recogniser)
        parts, next_expiry = recogniser.mapping.parts, faces.next_expiry(connection, now)
        if state.search == "pgvector":
            indexes = self._in_database(connection, state.space, parts, changed)
        else:
            indexes = self._in_this_process(connection, state.space, parts, changed, now)
        return Serving(state, model, backbone, recogniser, detector, indexes, strictness, now, next_expiry)

    def _in_database(
        self, connection: Connection, space: str, parts: tuple[int, ...], changed: set[int]
    ) -> Mapping[str, Gallery]:
        sets = search_sets.by_collection(connection, space)
        self._in_memory, self._sketches = {}, caught_up_sketches(connection, sets.values(), self._sketches, changed)
        return {
            collection: StoredPeople(self._database, space, parts, collection, size, self._sketches.get(set_id))
            for collection, (set_id, size) in sets.items()
        }

    def _in_this_process(
        self, connection: Connection, space: str, parts: tuple[int, ...], changed: set[int], now: float
    ) -> Mapping[str, Gallery]:
        if EVERYONE in changed:
            indexes: dict[str, PeopleIndex] = {}
            for people in vectors.everyone(connection, space, now):
                update_all(indexes, [], people, parts)
        else:
            indexes = dict(self._in_memory)
            for batch in batches(list(changed), _CHANGES_A_READ):
                update_all(indexes, batch, vectors.people(connection, space, batch, now), parts)
        self._in_memory, self._sketches = indexes, {}
        return indexes

    def _strictness(self, connection: Connection, state: State, recogniser: Recogniser) -> Strictness:
        calibrations = collection_settings.calibrations_for(connection, state.space)
        calibrated = {collection: recogniser.calibrated(site) for collection, site in calibrations.items()}
        rates, rejected = collection_settings.rates(connection), corrections.rejected_faces(connection)
        return Strictness(self._stranger_rate, rates, calibrated, rejected)


def _changes(connection: Connection, old: Serving | None, state: State, now: float) -> set[int]:
    """The people who are no longer as `old` has them."""
    if not old or (old.state.space, old.state.search) != (state.space, state.search):
        return {EVERYONE}
    if not 0 <= state.revision - old.state.revision < KEPT_REVISIONS:
        return {EVERYONE}
    changed = vectors.changed_since(connection, old.state.revision)
    return changed | faces.people_expiring(connection, old.read_at, now) if old.next_expiry <= now else changed
