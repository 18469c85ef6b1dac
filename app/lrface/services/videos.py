"""Submit, follow and erase uploaded videos. workers/video_runner.py has them read."""

import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import IO

from pydantic import BaseModel

from lrface.errors import LrfaceError, NotFoundError, UnavailableError
from lrface.schemas.base import Problem
from lrface.schemas.training import JobStatus
from lrface.schemas.videos import Video
from lrface.services.context import Context
from lrface.storage import leases, videos
from lrface.storage.jobs import INTERRUPTED
from lrface.vision.framing import Framing

_SHARE_A_KEY = 0.75


class VideoRequest(BaseModel):
    stranger_rate: float | None
    framing: Framing
    record: bool
    keep_unknown: bool
    place: str | None
    taken_at: float | None


def lease_name(video_id: str) -> str:
    return f"video {video_id}"


def submit(context: Context, key_id: str, collection: str, request: VideoRequest, file: IO[bytes]) -> Video:
    """Queue it for any process to claim. This closes the file."""
    video_id, limit = uuid.uuid4().hex, context.settings.max_videos
    with file, context.leases.claim(lease_name(video_id)):  # so that a crash during the copy is noticed
        with context.database.ledger() as ledger:
            senders = [row.key_id for row in videos.unfinished(ledger.connection)]
            if len(senders) >= limit or senders.count(key_id) >= _SHARE_A_KEY * limit:
                raise UnavailableError("too_many_videos", "Too many videos are waiting or being read. Try later.")
            videos.add(ledger.connection, video_id, key_id, collection, request.model_dump_json())
        try:
            file.seek(0)
            context.uploads.put(video_id, file)
            with context.database.transaction() as connection:
                videos.update(connection, video_id, uploaded=True)
        except LrfaceError:
            with suppress(LrfaceError):  # then housekeeping ends it
                _erase(context, [video_id])
            raise
    return Video(id=video_id, status="queued")


def read_video(context: Context, video_id: str, key_id: str) -> Video:
    with context.database.read() as connection:
        if not (row := videos.get(connection, video_id)) or row.key_id != key_id:
            raise NotFoundError("unknown_video", "This key has sent no video with that id, or it has expired.")
        error = row.error and Problem.model_validate_json(row.error)
        tracks = [] if row.status in ("queued", "running") else videos.tracks(connection, video_id)
        return Video(id=row.id, status=row.status, progress=row.progress, tracks=tracks, error=error)


def end(context: Context, video_id: str, status: JobStatus, problem: Problem | None = None) -> None:
    """It has no effect on one that has ended already."""
    context.uploads.erase(video_id)
    with context.database.transaction() as connection:
        videos.end(connection, video_id, status, problem)


def abandoned(context: Context) -> list[str]:
    with context.database.read() as connection:
        begun = [row.id for row in videos.unfinished(connection) if row.status == "running" or not row.uploaded]
        held = leases.names(connection) if begun else set()
    return [video_id for video_id in begun if lease_name(video_id) not in held]


def interrupt(context: Context, video_ids: Iterable[str]) -> None:
    for video_id in video_ids:
        end(context, video_id, "failed", INTERRUPTED)


def interrupt_all(context: Context) -> None:
    with context.database.read() as connection:
        unfinished = videos.unfinished(connection)
    interrupt(context, [row.id for row in unfinished])


def erase_video(context: Context, video_id: str, key_id: str) -> None:
    read_video(context, video_id, key_id)
    _erase(context, [video_id])


def erase_expired(context: Context) -> None:
    with context.database.read() as connection:
        expired = videos.ended_before(connection, time.time() - context.settings.video_hours * 3600)
    _erase(context, expired)


def erase_collection(context: Context, collection: str) -> int:
    """How many it had."""
    with context.database.read() as connection:
        theirs = videos.ids_in(connection, collection)
    _erase(context, theirs)
    return len(theirs)


def _erase(context: Context, video_ids: list[str]) -> None:
    for video_id in video_ids:
        with context.database.ledger() as ledger:
            videos.delete(ledger, video_id)
        context.uploads.erase(video_id)
    if video_ids:
        context.database.purge_log()
