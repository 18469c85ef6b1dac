"""How the client reaches the service, and turns its refusals into errors."""

import time
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
from pydantic import BaseModel, Field, ValidationError

from lrface.errors import BadInputError, LrfaceError, UnavailableError
from lrface.schemas.base import ErrorReply
from lrface.schemas.gallery import Rejected
from lrface.settings import Settings

Image = str | PathLike[str] | bytes | tuple[str, bytes]  # a path, the bytes, or a file name and the bytes
_BUSY_TRIES = 5
# httpx would send even a request for loopback, with its key and photos, to the environment's proxy.
_NO_PROXY = dict.fromkeys(("http://", "https://", "all://"))


class RejectedError(LrfaceError):
    """No photo of an enrolment was taken."""

    def __init__(self, code: str, message: str, rejected: list[Rejected]) -> None:
        super().__init__(code, message)
        self.rejected = rejected


class _Refusal(ErrorReply):
    rejected: list[Rejected] = Field(default_factory=list)


class Transport:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        collection: str | None = None,
        settings: Settings | None = None,
    ) -> None:
        settings = settings or Settings()
        self.url = url or settings.url or settings.local_url
        local = is_local(self.url, settings)
        if not api_key and settings.api_key:
            api_key = settings.api_key.get_secret_value()
        # The data folder's key belongs to the service on this machine, and is sent to no other.
        elif not api_key and local and settings.key_file.is_file():
            api_key = settings.key_file.read_text().strip()
        self._collection = collection
        self._http = httpx.Client(
            base_url=self.url,
            headers={b"X-API-Key": api_key.encode()} if api_key else None,
            timeout=httpx.Timeout(None, connect=10),
            mounts=_NO_PROXY if local else None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        for attempt in range(_BUSY_TRIES):
            try:
                reply = self._http.request(method, path, **options)
            except httpx.TransportError as error:
                raise UnavailableError(
                    "unreachable", f"No answer from {self.url} ({error}). Is `lrface serve` running?"
                ) from error
            if reply.is_success:
                return reply
            if (problem := _problem(reply)).code != "overloaded":
                break
            time.sleep(0.2 * 2**attempt)
        raise problem

    def _call[Reply: BaseModel](self, kind: type[Reply], method: str, path: str, **options: Any) -> Reply:
        return kind.model_validate_json(self._send(method, path, **options).content)

    def _scoped(self, **values: Any) -> dict[str, Any]:
        return given(collection=self._collection, **values)


def is_local(url: str, settings: Settings) -> bool:
    try:
        return httpx.URL(url).host in (settings.host, "127.0.0.1", "localhost", "::1")
    except httpx.InvalidURL as error:
        raise BadInputError("bad_url", f"The service's address cannot be read: {error}.") from None


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def path_to(kind: str, name: str) -> str:
    return f"/{kind}/{quote(name, safe='').replace('.', '%2E')}"


def as_files(images: Iterable[Image]) -> list[tuple[str, tuple[str, bytes]]]:
    return [("images", _named(image)) for image in images]


def _named(image: Image) -> tuple[str, bytes]:
    if isinstance(image, bytes):
        return "image", image
    name, data = image if isinstance(image, tuple) else (Path(image).name, Path(image).read_bytes())
    return name.encode(errors="replace").decode(), data


def _problem(reply: httpx.Response) -> LrfaceError:
    try:
        refusal = _Refusal.model_validate_json(reply.content)
        cause = refusal.error.code, refusal.error.message
        error = RejectedError(*cause, refusal.rejected) if refusal.rejected else LrfaceError(*cause)
    except ValidationError:  # a proxy's page, or some other service
        error = LrfaceError("unexpected_reply", f"{reply.url.host} answered {reply.status_code} {reply.reason_phrase}.")
    error.status = reply.status_code
    return error
