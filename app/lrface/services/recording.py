"""Turn what was seen into sightings. Each is written together with its notifications."""

import time
import uuid
from collections.abc import Sequence
from typing import NamedTuple

from lrface.recognition.recogniser import Verdict
from lrface.schemas.sightings import Recorded, Source
from lrface.services.context import Context
from lrface.services.deciding import Judge, fuse
from lrface.services.gallery_cache import Serving
from lrface.services.identifying import figures, main_face
from lrface.services.locating import locate
from lrface.services.observing import Observation, as_probes, observe
from lrface.storage import outbox, sightings, subjects
from lrface.storage.ledger import Ledger
from lrface.storage.sightings import Appearance, Frame
from lrface.vision import stored
from lrface.vision.decode import Picture

KEPT_FRAMES = 8


class Origin(NamedTuple):
    collection: str
    source: Source
    place: str | None
    keep_unknown: bool
    camera_id: str | None = None


class Seen(NamedTuple):
    verdict: Verdict
    appearance: Appearance
    start: float
    end: float


def seen_in(
    serving: Serving, origin: Origin, observations: Sequence[Observation], verdict: Verdict, start: float, end: float
) -> Seen | None:
    """None for what is not to be kept."""
    best = sorted((each for each in observations if each.quality), key=lambda each: -each.quality)[:KEPT_FRAMES]
    if not best or not (verdict.name or origin.keep_unknown):
        return None
    frames = [Frame(stored.encode(each.face), round(each.face.size_px, 1)) for each in best]
    return Seen(verdict, Appearance(frames, fuse(serving.recogniser, as_probes(best)), serving.state.space), start, end)


def _match_of(ledger: Ledger, origin: Origin, verdict: Verdict) -> dict[str, float] | None:
    """The columns that say who it is. None if that person has been erased or renamed since the verdict."""
    if not verdict.name:
        return {}
    if not (subject_id := subjects.find(ledger.connection, origin.collection, verdict.name)):
        return None
    return {"subject_id": subject_id, "matched_id": subject_id, **figures(verdict.leads[0])}


def record(context: Context, ledger: Ledger, origin: Origin, seen: Seen, sighting_id: str | None = None) -> str | None:
    """Returns the new sighting's id."""
    if (match := _match_of(ledger, origin, seen.verdict)) is None:
        return None
    where = {name: getattr(origin, name) for name in ("collection", "source", "place", "camera_id")}
    sighting_id = sighting_id or uuid.uuid4().hex
    sightings.add(ledger, sighting_id, seen.appearance, started_at=seen.start, ended_at=seen.end, **where, **match)
    outbox.add(ledger.connection, sighting_id, context.settings.receivers)
    return sighting_id


def record_stills(
    context: Context,
    serving: Serving,
    pictures: Sequence[Picture],
    judge: Judge,
    origin: Origin,
    *,
    aligned: bool,
    same_person: bool,
    taken_at: float | None,
) -> Recorded:
    located = locate(pictures, serving.detector, aligned)
    if same_person:
        frames = observe(judge.recogniser, [found[main_face(found)] for found in located if found], thorough=True)
        judged = [(frames, judge.frames(frames))] if frames else []
    else:
        per_image = [observe(judge.recogniser, found, thorough=True) for found in located]
        judged = [
            ([face], verdict)
            for faces, verdicts in zip(per_image, judge.images(per_image), strict=True)
            for face, verdict in zip(faces, verdicts, strict=True)
        ]
    moment = taken_at or time.time()
    kept = [seen for each in judged if (seen := seen_in(serving, origin, *each, moment, moment))]
    if not kept:
        return Recorded(faces=len(judged), sightings=[])
    with context.database.ledger() as ledger:
        ids = [sighting_id for seen in kept if (sighting_id := record(context, ledger, origin, seen))]
        return Recorded(faces=len(judged), sightings=sightings.describe(ledger.connection, ids))
