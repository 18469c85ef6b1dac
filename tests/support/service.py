"""A real `lrface serve` process on a loopback port."""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from lrface.client import Client

KEY = "5f0c1d9e-test-admin-key"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def clean_environment(**settings):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LRFACE_")}
    return kept | {f"LRFACE_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def require(available, what):
    """CI installs everything, so nothing may be skipped there."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


class Service:
    def __init__(self, folder, api_key=KEY, environment=None, prefix=(), **settings):
        folder.mkdir(exist_ok=True)
        self.data_dir, self.log, self.prefix = settings.pop("data_dir", folder / "data"), folder / "log.txt", prefix
        self.port = settings.pop("port", None) or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        settings.setdefault("workers", 1)
        self.environment = clean_environment(port=self.port, data_dir=self.data_dir, api_key=api_key, **settings) | (
            environment or {}
        )
        self.http = httpx.Client(base_url=self.url, headers={"X-API-Key": api_key or ""}, timeout=120)
        self.client = Client(self.url, api_key or "none")
        self.process = None

    def launch(self):
        with self.log.open("ab") as log:
            command = [*self.prefix, sys.executable, "-m", "lrface", "serve"]
            self.process = subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def start(self):
        self.launch()
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if self.http.get("/health").is_success:
                    return self
            time.sleep(0.03)
        raise RuntimeError(self.log.read_text())

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def children(self, module):
        """Its living processes that run this module of lrface.workers."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [child] * (f"lrface.workers.{module}" in child.cmdline())
        return found

    def command(self, *words, check=True, **options):
        done = subprocess.run(
            [sys.executable, "-m", "lrface", *map(str, words)],
            env=self.environment,
            capture_output=True,
            text=True,
            **options,
        )
        assert "Traceback" not in done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def begin_upload(self, length, key=KEY, path="/enroll"):
        """Opens a request and sends none of its body."""
        headers = {"X-API-Key": key, "Content-Length": length, "Content-Type": "multipart/form-data; boundary=b"}
        return self._begin("POST", path, {"Host": "localhost", **headers})

    def send_only(self, method, path, **options):
        """Sends a whole request and does not wait for the reply."""
        request = self.http.build_request(method, path, **options)
        connection = self._begin(method, path, request.headers)
        connection.sendall(request.read())
        return connection

    def _begin(self, method, path, headers):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return connection

    def name(self, image, **options):
        """Whom the largest face is matched with."""
        faces = self.client.identify(image, **options).results[0].faces
        return faces[0].match.subject if faces and faces[0].match else None

    def names(self):
        return [each.subject for each in self.client.subjects()]

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.data_dir.rglob("*") if path.is_file())


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def answered(connections):
    """Those on which a reply has begun to arrive."""
    return select.select(connections, [], [], 0)[0]


def status_on(connection):
    return int(connection.recv(100).split()[1])


def error_of(reply):
    assert set(reply.json()["error"]) == {"code", "message"}
    return reply.status_code, reply.json()["error"]["code"]


def reference(path):
    """A file from REFERENCE_DATA, a folder of third parties' images and networks that the repository cannot hold."""
    found = Path(os.environ.get("REFERENCE_DATA", "nowhere"), path)
    if not found.exists():
        pytest.skip(f"needs REFERENCE_DATA/{path}")
    return found.resolve()
