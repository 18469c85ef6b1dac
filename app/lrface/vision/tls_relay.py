"""Speak TLS to a camera on FFmpeg's behalf, and pass nothing on until the camera has proved who it is.

FFmpeg cannot pin a certificate, and its own check refuses what most cameras have: one that names no address.
"""

import hashlib
import re
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from lrface.errors import BadInputError, UnavailableError

PIN_MARK = "#sha256="
PORTS = {"rtsps": 322, "https": 443}
_POLL_SECONDS = 0.02
_CHUNK = 65_536  # more than a TLS record, so that none is left half read where `select` cannot see it


class _Camera(NamedTuple):
    host: str
    port: int
    pin: str | None
    timeout: float

    def connect(self) -> ssl.SSLSocket:
        try:
            connection = self._handshake(verified=not self.pin)
        except ssl.SSLCertVerificationError as error:
            with self._handshake(verified=False) as unproved:
                raise _untrusted(error.verify_message.rstrip("."), unproved) from None
        if self.pin and _fingerprint(connection) != self.pin:
            with connection:
                raise _untrusted("it is not the pinned one", connection)
        return connection

    def _handshake(self, verified: bool) -> ssl.SSLSocket:
        context = ssl.create_default_context()
        if not verified:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = socket.create_connection((self.host, self.port), self.timeout)
        return context.wrap_socket(connection, server_hostname=self.host)


@contextmanager
def relayed(url: str, timeout: float) -> Iterator[str]:
    """A plain address on loopback for an rtsps or https one. The connections made inside this outlast it."""
    url, pinned, pin = url.partition(PIN_MARK)
    if pinned and not re.fullmatch(r"[0-9a-f]{64}", pin := pin.replace(":", "").lower()):
        raise BadInputError("invalid_field", f"url: 64 hexadecimal digits must follow {PIN_MARK}.")
    parts = urlsplit(url)
    camera = _Camera(parts.hostname or "", parts.port or PORTS[parts.scheme], pin or None, timeout)
    failures: list[UnavailableError] = []

    def serve(decoder: socket.socket) -> None:
        with decoder:
            try:
                with camera.connect() as connection:
                    _pass_on(decoder, connection)
            except UnavailableError as error:
                failures.append(error)
            except (OSError, UnicodeError) as error:
                reason = "it does not answer" if isinstance(error, TimeoutError) else error
                failures.append(UnavailableError("camera_unreachable", f"The camera cannot be read: {reason}."))

    def accept() -> None:
        with suppress(OSError):  # once the listener is closed
            while True:
                with suppress(TimeoutError):
                    threading.Thread(target=serve, args=[listener.accept()[0]], name="tls", daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(_POLL_SECONDS)
        threading.Thread(target=accept, name="tls", daemon=True).start()
        login, at, _ = parts.netloc.rpartition("@")
        netloc = f"{login}{at}127.0.0.1:{listener.getsockname()[1]}"
        try:
            yield parts._replace(scheme=parts.scheme.removesuffix("s"), netloc=netloc).geturl()
        except Exception:
            if failures:  # the decoder only knows that it was hung up on
                raise failures[0] from None
            raise


def _pass_on(decoder: socket.socket, camera: ssl.SSLSocket) -> None:
    """Until either side hangs up."""
    camera.setblocking(False)  # what has arrived may be TLS's own talk, with no data behind it
    other = {decoder: camera, camera: decoder}
    with suppress(OSError):
        while True:
            for ready in select.select(list(other), [], [])[0]:
                with suppress(ssl.SSLWantReadError):
                    if not (data := ready.recv(_CHUNK)):
                        return
                    other[ready].sendall(data)


def _fingerprint(connection: ssl.SSLSocket) -> str:
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()


def _untrusted(cause: str, connection: ssl.SSLSocket) -> UnavailableError:
    return UnavailableError(
        "camera_untrusted",
        f"The camera's certificate is not trusted: {cause}. No password was sent. If the camera's own settings "
        f"show this fingerprint, end its address with {PIN_MARK}{_fingerprint(connection)}",
    )
