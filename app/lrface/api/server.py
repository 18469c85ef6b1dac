"""Run the application on uvicorn."""

import gc
import multiprocessing
import os
import socket
import tempfile
import threading
from multiprocessing.process import BaseProcess
from typing import Any

import uvicorn

from lrface.errors import ConflictError
from lrface.settings import Settings

_GRACE_SECONDS = 20


def _logging(level: str) -> dict[str, Any]:
    formatter = {"()": "pythonjsonlogger.json.JsonFormatter", "fmt": "%(asctime)s %(levelname)s %(name)s %(message)s"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": formatter},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        # Libraries stay at warning: their debug lines could hold names.
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"lrface": {"level": level.upper()}},
    }


def worker_app() -> object:
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_exit_with, args=[parent], daemon=True).start()
    gc.set_threshold(100_000)  # by default, collecting takes half the time that a large gallery needs to load
    from lrface.api.app import create_app  # the supervising process has no use for it

    return create_app()


def _exit_with(parent: BaseProcess) -> None:
    """A worker that outlived a killed supervisor would keep the port."""
    parent.join()
    os._exit(1)


def require_free_port(settings: Settings) -> None:
    """Asked before the data is touched, so that a second start does not disturb the first."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        raise ConflictError(
            "cannot_listen", f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}."
        ) from error


def run(settings: Settings) -> None:
    os.environ.update(settings.as_environment())
    with tempfile.TemporaryDirectory(prefix="lrface-metrics-") as shared:
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        uvicorn.run(
            "lrface.api.server:worker_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=_logging(settings.log_level),
            access_log=False,  # its paths would hold names
            lifespan="on",
            timeout_worker_healthcheck=60,
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
