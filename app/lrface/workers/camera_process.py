"""The process that watches one camera: `python -m lrface.workers.camera_process CAMERA PARENT`.

One thread decodes, one analyses, and one writes, so that neither a slow frame nor a slow database builds up a lag.
"""

import io
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PIL import Image

from lrface.errors import BadInputError, DiskFullError, UnavailableError
from lrface.schemas.base import Problem
from lrface.schemas.cameras import CameraState
from lrface.services import recording, telling
from lrface.services.cameras import REPORT_SECONDS
from lrface.services.context import Context
from lrface.services.tracks import Tracker, TrackEvent
from lrface.services.visits import Visits
from lrface.settings import Settings
from lrface.storage import cameras
from lrface.storage.cameras import StoredCamera
from lrface.vision.framing import Framing
from lrface.workers import children
from lrface.workers.camera_feed import Arrival, Feed

_FRAME_SECONDS = 0.09  # the least between two frames that are looked at
_POLL_SECONDS = 0.25  # between looks at the gallery's revision, and for an admin who wants a frame
_MOST_UNWRITTEN = 1000
_SHOWN_PX = 1280


class Watcher:
    def __init__(self, context: Context, camera: StoredCamera) -> None:
        self._context, self._camera, options = context, camera, camera.options
        self._serving, self._caught_up_at = context.gallery.current(), time.monotonic()
        framing = Framing.of(options.rotate, options.aspect)
        self._tracker, self._visits = Tracker(framing, options.zone, top_k=1), Visits(context, camera)
        self._feed = Feed(camera.url)
        self._unwritten: deque[Callable[[], None]] = deque()
        self._to_write, self._alive = threading.Event(), threading.Event()
        self._shown: tuple[bytes, float] | None = None
        self._frame_asked_at: float | None = None
        self._refusal: Problem | None = None
        self._reported = time.monotonic(), 0, 0

    def watch(self) -> None:
        writer = threading.Thread(target=self._keep_writing, name="writer", daemon=True)
        writer.start()
        last: Arrival | None = None
        while writer.is_alive():
            arrival, began = self._feed.take(timeout=1), time.monotonic()
            self._alive.set()
            self._catch_up()
            judge = self._serving.judge(self._camera.collection, self._camera.options.stranger_rate)
            if last and (not arrival or arrival.connection != last.connection):
                self._keep(self._tracker.finish(judge), last.zero)
            if last := arrival:
                analysed = self._tracker.analysed
                try:
                    events = self._tracker.feed(arrival.frame.time, arrival.frame, self._serving.detector, judge)
                except BadInputError as error:  # its `aspect` does not suit the stream
                    self._refusal, events = Problem(code=error.code, message=error.message), []
                else:  # a frame that was skipped proves nothing
                    self._refusal = self._refusal if self._tracker.analysed == analysed else None
                self._keep(events, arrival.zero)
                self._show(arrival)
            time.sleep(max(0, began + _FRAME_SECONDS - time.monotonic()))

    def _catch_up(self) -> None:
        """During an outage it goes on with the gallery that it has. Nobody who is erased by then is recorded."""
        if time.monotonic() - self._caught_up_at > _POLL_SECONDS:
            self._caught_up_at = time.monotonic() + 10 * REPORT_SECONDS  # a failure has cost seconds of frames
            with suppress(UnavailableError):
                self._serving, self._caught_up_at = self._context.gallery.current(), time.monotonic()

    def _keep(self, events: list[TrackEvent], zero: float) -> None:
        for kind, track, verdict, best in events:
            times = zero + track.start, zero + track.end
            seen = recording.seen_in(self._serving, self._visits.origin, best, verdict, *times)
            if len(self._unwritten) >= _MOST_UNWRITTEN:
                seen = None
            if seen or (kind == "ended" and verdict.name):
                note = partial(self._visits.note, track.id, seen, self._serving.recogniser, ended=kind == "ended")
                self._unwritten.append(note)
                self._to_write.set()

    def _show(self, arrival: Arrival) -> None:
        if asked_at := self._frame_asked_at:
            image = Image.fromarray(arrival.frame.pixels())
            image.thumbnail((_SHOWN_PX, _SHOWN_PX))
            image.save(file := io.BytesIO(), "JPEG", quality=80)
            self._shown, self._frame_asked_at = (file.getvalue(), asked_at), None
            self._to_write.set()

    def _keep_writing(self) -> None:
        while True:
            self._to_write.wait(_POLL_SECONDS)
            self._to_write.clear()
            try:
                self._write()
            except UnavailableError, DiskFullError:
                time.sleep(1)

    def _write(self) -> None:
        database, camera_id = self._context.database, self._camera.id
        while self._unwritten:
            self._unwritten[0]()
            self._unwritten.popleft()
        if shown := self._shown:
            self._shown = None
            with database.ledger() as ledger:
                cameras.put_frame(ledger, camera_id, *shown)
        with database.read() as connection:
            self._frame_asked_at = cameras.frame_asked_at(connection, camera_id)
        # If analysis hangs the reports stop, and the worker starts this process again.
        if self._alive.is_set() and time.monotonic() - self._reported[0] > REPORT_SECONDS:
            self._alive.clear()
            with database.ledger() as ledger:
                if cameras.get(ledger.connection, camera_id) == self._camera:
                    cameras.report(ledger, camera_id, self._state())
                    self._visits.keep_open(ledger)

    def _state(self) -> CameraState:
        before, self._reported = self._reported, (time.monotonic(), self._feed.received, self._tracker.analysed)
        seconds, received, analysed = (now - then for now, then in zip(self._reported, before, strict=True))
        if not (arrival := self._feed.latest):
            return CameraState(status="reconnecting" if self._feed.problem else "connecting", error=self._feed.problem)
        return CameraState(
            status="watching",
            error=self._refusal,
            width=arrival.frame.size[0],
            height=arrival.frame.size[1],
            received_fps=round(received / seconds, 1),
            analysed_fps=0 if self._refusal else round(analysed / seconds, 1),
        )


def main(camera_id: str, parent: str) -> None:
    children.follow(parent, niceness=2)
    context = Context.open(Settings())
    with context.database.read() as connection:
        camera = cameras.get(connection, camera_id)
    if camera:
        announcing = partial(telling.announce_camera, context.settings, camera.options.name)
        threading.Thread(target=announcing, daemon=True).start()
        Watcher(context, camera).watch()


if __name__ == "__main__":
    main(*sys.argv[1:])
