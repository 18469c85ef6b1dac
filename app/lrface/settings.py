"""Every setting, each read from an LRFACE_* environment variable."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from lrface.schemas.base import StrangerRate

# A worker sets these to 1 before NumPy loads.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_MOST_DEFAULT_WORKERS = 4
MQTT = "mqtt"


def available_cores() -> int:
    """The cores that this process may use, under `taskset` or a container's CPU quota. This loads NumPy."""
    from joblib import cpu_count

    return int(cpu_count())


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LRFACE_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    workers: int | None = Field(None, ge=1)
    data_dir: Path = Field(default_factory=lambda: Path.home() / ".lrface")
    database_url: SecretStr | None = None
    search: Literal["memory", "pgvector"] = "memory"
    api_key: SecretStr | None = None
    url: str | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    stranger_rate: StrangerRate = 0.01
    detector: str | None = None
    backbone: str | None = None
    edgeface_url: str = (
        "https://gitlab.idiap.ch/bob/bob.paper.tbiom2023_edgeface/-/raw/master/checkpoints/edgeface_xs_q.pt"
    )
    backbone_colour: Literal["rgb", "bgr"] = "rgb"
    backbone_mean: float = 0.0
    backbone_scale: float = Field(1.0, gt=0)
    providers: Annotated[tuple[str, ...], NoDecode] = ("CPUExecutionProvider",)

    webhook_urls: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    webhook_secret: SecretStr | None = None
    mqtt_url: SecretStr | None = None
    mqtt_prefix: str = Field("lrface", pattern=r"^[\w-]+(/[\w-]+)*$")

    max_body_mb: int = Field(200, ge=1)
    max_dataset_mb: int = Field(4000, ge=1)
    max_video_mb: int = Field(1000, ge=1)
    max_pending: int = Field(128, ge=1)
    upload_seconds: float = Field(60, gt=0)
    max_jobs: int = Field(8, ge=1)
    max_videos: int = Field(32, ge=1)
    max_cameras: int = Field(16, ge=0)
    video_hours: float = Field(24, gt=0)
    audit_days: float = Field(90, gt=0)
    sighting_days: float = Field(30, gt=0)
    unknown_days: float = Field(7, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_link(cls, value: object) -> object:
        """Kubernetes gives every pod LRFACE_PORT=tcp://... once a Service is named lrface."""
        if str(value).startswith("tcp://"):
            raise PydanticUseDefault
        return value

    @field_validator("providers", "cors_origins", "webhook_urls", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _can_search(self) -> Self:
        if self.search == "pgvector" and not self.database_url:
            raise ValueError("LRFACE_SEARCH=pgvector needs LRFACE_DATABASE_URL")
        return self

    @model_validator(mode="after")
    def _can_notify(self) -> Self:
        if self.webhook_urls and not self.webhook_secret:
            raise ValueError("LRFACE_WEBHOOK_URLS needs LRFACE_WEBHOOK_SECRET, to sign with")
        if not all(_as_text(url).startswith(("http://", "https://")) for url in self.webhook_urls):
            raise ValueError("each of LRFACE_WEBHOOK_URLS must start with http:// or https://")
        if self.mqtt_url and not _as_text(self.mqtt_url).startswith(("mqtt://", "mqtts://")):
            raise ValueError("LRFACE_MQTT_URL must start with mqtt:// or mqtts://")
        return self

    @property
    def worker_count(self) -> int:
        return self.workers or min(_MOST_DEFAULT_WORKERS, available_cores())

    @property
    def receivers(self) -> dict[str, SecretStr]:
        """The addresses to notify, by names that are fit for the database and the log."""
        named = {f"webhook {hashlib.sha256(_as_text(url).encode()).hexdigest()[:6]}": url for url in self.webhook_urls}
        return named | ({MQTT: self.mqtt_url} if self.mqtt_url else {})

    @property
    def database_file(self) -> Path:
        return self.data_dir / "lrface.db"

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    @property
    def local_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def as_environment(self) -> dict[str, str]:
        """The variables that give a child process these same settings."""
        return {f"LRFACE_{name.upper()}": _as_text(value) for name, value in self if value is not None}


def _as_text(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return ",".join(map(_as_text, value)) if isinstance(value, tuple) else str(value)
