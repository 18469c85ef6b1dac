"""Servers on loopback, and a load generator light enough to share their cores."""

import asyncio
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
import psycopg
import typer
import uvloop

from lrface.client import Client
from lrface.settings import THREAD_VARIABLES

KEY = "benchmark"
Postgres = Annotated[str | None, typer.Option(help="Use a scratch database on the server at this URL, not SQLite")]
_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    start_seconds: float
    environment: dict[str, str]

    def client(self) -> Client:
        return Client(f"http://127.0.0.1:{self.port}", KEY)

    def megabytes(self) -> float:
        """Of the largest process."""
        main = psutil.Process(self.pid)
        return float(max(each.memory_info().rss for each in [main, *main.children()]) / 1e6)

    def peak_megabytes(self) -> float:
        """Of a server with one worker, since its start."""
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1e6

    def command(self, *words: object) -> None:
        command = [sys.executable, "-m", "lrface", *map(str, words)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        # Enrolling a folder ends with an error status when a few real photos are refused.
        if done.returncode and (words[0] != "enroll" or "Error:" in done.stderr or "Traceback" in done.stderr):
            raise RuntimeError(done.stderr)


@contextmanager
def _running(words: list[str], settings: dict[str, str]) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LRFACE_")}
    environment |= {**settings, "LRFACE_PORT": str(port)}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}") as http:
        started = time.perf_counter()
        command = [sys.executable, "-m", *words, "--port", str(port)]
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    http.get("/health")
                    break
                time.sleep(0.02)
            else:
                raise RuntimeError(f"{words[0]} did not start")
            yield Server(port, process.pid, time.perf_counter() - started, environment)
        finally:
            process.terminate()
            process.wait()


@contextmanager
def scratch_database(postgres: str | None, keep: str | None = None) -> Iterator[str | None]:
    """The URL of a database on that server, which is dropped unless it has a name to `keep`. None stands for SQLite."""
    if not postgres:
        yield None
        return
    name = "lrface_benchmark_" + re.sub(r"\W", "_", (keep or uuid.uuid4().hex).lower())
    with psycopg.connect(postgres, autocommit=True) as connection:
        with suppress(psycopg.errors.DuplicateDatabase):
            connection.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(postgres)._replace(path=name).geturl()
        finally:
            if not keep:
                connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def lrface(data_dir: Path, **settings: object) -> Iterator[Server]:
    values = {"data_dir": data_dir, "api_key": KEY, **settings}
    with _running(
        ["lrface", "serve"], {f"LRFACE_{name.upper()}": str(value) for name, value in values.items() if value}
    ) as server:
        yield server


@contextmanager
def baseline(models: Path, threads: int) -> Iterator[Server]:
    words = ["uvicorn", "benchmarks.baseline:create_app", "--factory", "--no-access-log"]
    settings = {"BASELINE_MODELS": str(models), "BASELINE_THREADS": str(threads), "ORT_DISABLE_TELEMETRY": "1"}
    # NumPy's and OpenCV's own threads would fight with the requests', and cost it most of its rate.
    with _running(words, settings | dict.fromkeys(THREAD_VARIABLES, "1")) as server:
        yield server


def request(path: str, images: Sequence[bytes] = (), method: str = "POST", key: str = KEY, **fields: str) -> bytes:
    files = [("images", ("image", image)) for image in images]
    built = httpx.Request(method, f"http://localhost{path}", headers={"X-API-Key": key}, data=fields, files=files)
    headers = "".join(f"{name}: {value}\r\n" for name, value in built.headers.items())
    return f"{method} {path} HTTP/1.1\r\n{headers}\r\n".encode() + built.read()


@dataclass(frozen=True)
class Load:
    rate: float
    median_ms: float
    p99_ms: float


def load(server: Server, requests: Sequence[bytes], clients: int, seconds: float | None = None) -> Load:
    """Send the requests round and round for `seconds`, or once each."""
    queue = cycle(requests) if seconds else iter(requests)
    times: list[float] = []
    started = time.perf_counter()

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        for data in queue:
            sent = time.perf_counter()
            writer.write(data)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(length[1]) if (length := _LENGTH.search(head)) else 0)
            # A few real photos are refused at enrolment. Anything else would flatter the figures.
            if head[9:10] != b"2" and not (head[9:12] == b"422" and data.startswith(b"POST /enroll")):
                raise RuntimeError(body)
            times.append(time.perf_counter() - sent)
            if seconds and sent > started + seconds:
                break
        writer.close()

    async def everybody() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    uvloop.run(everybody())
    median, p99 = 1000 * np.percentile(times, [50, 99])
    return Load(len(times) / (time.perf_counter() - started), median, p99)


def tracks(http: httpx.Client, collection: str, clip: bytes) -> list[dict[str, Any]]:
    video = http.post("/videos", data={"collection": collection}, files={"video": clip}).raise_for_status().json()
    while video["status"] in ("queued", "running"):
        time.sleep(_POLL_SECONDS)
        video = http.get(f"/videos/{video['id']}").raise_for_status().json()
    if video["status"] != "succeeded":
        raise RuntimeError(video)
    return list(video["tracks"])


def centre(box: Mapping[str, float]) -> complex:
    return complex(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started
