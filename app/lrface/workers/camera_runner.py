"""Claim this worker's share of the cameras, and keep a process watching each."""

import logging
import math
import time
import uuid
from contextlib import ExitStack
from dataclasses import dataclass

from lrface.services.context import Context
from lrface.storage import cameras, leases
from lrface.storage.cameras import Report, StoredCamera
from lrface.workers import children

TICK_SECONDS = 0.5
_PRESENCE = "watcher "
# Two minutes, long enough to load a large gallery. An outage does not count: the watcher then holds unwritten events.
_SILENT_RENEWALS = 120 // leases.RENEWAL_SECONDS
_RESTART_SECONDS = 5  # so that one that dies at once does not take a core
_log = logging.getLogger("lrface.worker")


def _lease_name(camera_id: str) -> str:
    return f"camera {camera_id}"


@dataclass
class _Watch:
    camera: StoredCamera
    lease: ExitStack
    process: children.Child
    started_at: float
    heard_at: int  # in the leases' renewals
    report: Report | None = None


class CameraRunner:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._watches: dict[str, _Watch] = {}
        # Every worker holds a lease of its own while there are cameras, so that each can count the others.
        self._presence_name, self._presence = _PRESENCE + uuid.uuid4().hex, ExitStack()

    def tick(self) -> None:
        with self._context.database.read() as connection:
            wanted = {camera.id: camera for camera in cameras.every(connection) if camera.options.enabled}
            held, reports = (leases.names(connection), cameras.reports(connection)) if wanted else (set(), {})
        if not wanted:
            self.stop()
        elif not self._context.leases.holds(self._presence_name):
            self._presence.enter_context(self._context.leases.claim(self._presence_name))
        else:
            share = math.ceil(len(wanted) / max(1, sum(name.startswith(_PRESENCE) for name in held)))
            for place, (camera_id, watch) in enumerate(list(self._watches.items())):
                if place >= share or camera_id not in wanted or not self._context.leases.holds(_lease_name(camera_id)):
                    self._give_up(camera_id)
                elif wanted[camera_id] != watch.camera or self._has_failed(watch, reports.get(camera_id)):
                    children.kill(watch.process)
                    self._start(wanted[camera_id], watch.lease)
            for camera in wanted.values():
                if len(self._watches) < share and _lease_name(camera.id) not in held:
                    self._claim(camera)

    def stop(self) -> None:
        for camera_id in list(self._watches):
            self._give_up(camera_id)
        self._presence.close()

    def _has_failed(self, watch: _Watch, report: Report | None) -> bool:
        if report != watch.report:
            watch.report, watch.heard_at = report, self._context.leases.renewals
        silent = self._context.leases.renewals - watch.heard_at > _SILENT_RENEWALS
        dead = watch.process.poll() is not None and time.time() - watch.started_at > _RESTART_SECONDS
        if silent or dead:
            _log.warning("a camera's process is started again", extra={"camera": watch.camera.id})
        return silent or dead

    def _claim(self, camera: StoredCamera) -> None:
        with ExitStack() as lease:
            if lease.enter_context(self._context.leases.claim(_lease_name(camera.id))):
                self._start(camera, lease)
                self._watches[camera.id].lease = lease.pop_all()

    def _start(self, camera: StoredCamera, lease: ExitStack) -> None:
        process = children.spawn("camera_process", self._context.settings, camera.id)
        self._watches[camera.id] = _Watch(camera, lease, process, time.time(), self._context.leases.renewals)

    def _give_up(self, camera_id: str) -> None:
        watch = self._watches.pop(camera_id)
        with watch.lease:
            children.kill(watch.process)
