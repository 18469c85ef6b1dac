"""List, search, group and erase sightings, and keep their vectors in the active model's space."""

import time
from collections.abc import Sequence

from lrface.errors import NotFoundError
from lrface.schemas.sightings import MAX_GROUPED, Group, Groups, Resemblance, Resemblances, Sighting, Sightings
from lrface.services import grouping, identifying
from lrface.services.context import Context
from lrface.services.deciding import fuse
from lrface.services.gallery_cache import Serving
from lrface.storage import corrections, sightings
from lrface.storage.database import read_state
from lrface.storage.sightings import Filter
from lrface.vision import stored
from lrface.vision.decode import Picture
from lrface.vision.face import Face

_MOST_SCORED = 2000  # twice the longest reply, since scores do not quite rank as cosines do
_ERASED_AT_ONCE, _EMBEDDED_AT_ONCE = 100, 20  # between which other writers, and other chores, get their turn
_DAY = 86400


def unknown_sighting() -> NotFoundError:
    return NotFoundError("unknown_sighting", "There is no sighting with that id.")


def as_seen(jpeg: bytes, size_px: float) -> Face:
    """A stored crop at the size that the camera caught it, which a probe's mapping and training go by."""
    face = stored.decode(jpeg)
    return stored.compact(face, max(1, round(stored.SIZE * size_px / face.size_px))) if size_px < face.size_px else face


def list_sightings(context: Context, wanted: Filter, offset: int, limit: int) -> Sightings:
    with context.database.read() as connection:
        return sightings.page(connection, wanted, offset, limit)


def read_sighting(context: Context, sighting_id: str, within: str | None) -> Sighting:
    with context.database.read() as connection:
        if found := sightings.describe(connection, [sighting_id], within):
            return found[0]
    raise unknown_sighting()


def best_crop(context: Context, sighting_id: str, within: str | None) -> bytes:
    with context.database.read() as connection:
        if sightings.rows_of(connection, [sighting_id], within):
            return sightings.frames_of(connection, sighting_id)[0].jpeg
    raise unknown_sighting()


def search(
    context: Context, serving: Serving, picture: Picture, aligned: bool, wanted: Filter, limit: int
) -> Resemblances:
    photo, _ = identifying.reference_from(serving, picture, aligned)
    with context.database.read() as connection:
        ids, probes, searched = sightings.nearest(connection, wanted, serving.state.space, photo[0], _MOST_SCORED)
    if not ids:
        return Resemblances(results=[], searched=0)
    judge = serving.judge(wanted.collection).against(photo)
    # Every sighting is one more chance for a stranger, so they share the rate.
    verdicts = judge.recogniser.decide(probes, judge.gallery, judge.stranger_rate / searched)
    best = dict(sorted(zip(ids, verdicts, strict=True), key=lambda each: -each[1].leads[0].score)[:limit])
    with context.database.read() as connection:
        results = [
            Resemblance(sighting=each, same=not best[each.id].reason, score=round(best[each.id].leads[0].score, 3))
            for each in sightings.describe(connection, list(best))
        ]
    return Resemblances(results=results, searched=searched)


def group_unknown(context: Context, serving: Serving, wanted: Filter, offset: int, limit: int) -> Groups:
    with context.database.read() as connection:
        ids, probes = sightings.probes(connection, wanted._replace(unknown=True), serving.state.space, MAX_GROUPED)
    groups = grouping.by_person(serving.recogniser, probes)
    with context.database.read() as connection:
        shown = [sightings.describe(connection, [ids[row] for row in rows]) for rows in groups[offset : offset + limit]]
    return Groups(groups=[Group(sightings=each) for each in shown if each], total=len(groups))


def erase_sighting(context: Context, sighting_id: str, within: str | None) -> None:
    read_sighting(context, sighting_id, within)
    _erase(context, [sighting_id])
    context.database.purge_log()


def erase_collection(context: Context, collection: str) -> None:
    while True:
        with context.database.read() as connection:
            ids = sightings.ids_in(connection, collection, _ERASED_AT_ONCE)
        if not ids:
            break
        _erase(context, ids)
    context.database.purge_log()


def _erase(context: Context, ids: Sequence[str]) -> None:
    """A write to the gallery, since their rejections go with them."""
    with context.database.write() as write:
        corrections.withdraw_rejections(write, ids)
        sightings.delete(write.ledger, ids)


def erase_expired(context: Context) -> None:
    settings, erased = context.settings, _ERASED_AT_ONCE
    ages = time.time() - settings.sighting_days * _DAY, time.time() - settings.unknown_days * _DAY
    with context.database.read() as connection:
        if not sightings.expired(connection, *ages, limit=1):
            return
    while erased == _ERASED_AT_ONCE:
        with context.database.ledger() as ledger:
            sightings.delete(ledger, ids := sightings.expired(ledger.connection, *ages, _ERASED_AT_ONCE))
        erased = len(ids)
    context.database.purge_log()


def any_outdated(context: Context) -> bool:
    with context.database.read() as connection:
        return bool(sightings.in_other_spaces(connection, read_state(connection).space, limit=1))


def embed_outdated(context: Context) -> None:
    """One batch of those that another model embedded."""
    serving = context.gallery.current()
    recogniser, space = serving.recogniser, serving.state.space
    with context.database.read() as connection:
        ids = sightings.in_other_spaces(connection, space, _EMBEDDED_AT_ONCE)
        frames = [sightings.frames_of(connection, each) for each in ids]
    probes = [fuse(recogniser, recogniser.probe([as_seen(*each) for each in own], thorough=True)) for own in frames]
    with context.database.ledger() as ledger:
        left = {row.id for row in sightings.rows_of(ledger.connection, ids)}
        for sighting_id, probe in zip(ids, probes, strict=True):
            if sighting_id in left:
                sightings.set_probe(ledger, sighting_id, probe, space)
