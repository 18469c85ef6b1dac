"""Run the application on uvicorn."""

import os
import tempfile
from typing import Any

import uvicorn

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


def run(settings: Settings) -> None:
    os.environ.update(settings.as_environment())
    with tempfile.TemporaryDirectory(prefix="lrface-metrics-") as shared:
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        uvicorn.run(
            "lrface.api.app:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=_logging(settings.log_level),
            access_log=False,  # its paths would hold names
            lifespan="on",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
