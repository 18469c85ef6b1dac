"""Cameras: python -m benchmarks.video DATA. Needs mediamtx, on the PATH or named by MEDIAMTX."""

import io
import json
import os
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle, pairwise
from pathlib import Path
from typing import Annotated, Any

import av
import httpx
import numpy as np
import psutil
import typer
from PIL import Image, ImageOps

from benchmarks import harness
from lrface.errors import LrfaceError
from lrface.samples import sample_faces
from lrface.vision.video import open_clip

_SIZE, _RATE = (1280, 720), 25
_VISITOR = "s5"
_SETTLING_SECONDS = 3


def _recording(images: Iterable[Image.Image]) -> bytes:
    """As a camera sends it: H.264 at 2 Mbit/s, with a key frame a second and none out of order."""
    options = {"preset": "veryfast", "g": str(_RATE), "bf": "0", "b": "2M"}
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", _RATE, options, width=_SIZE[0], height=_SIZE[1])
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def _scenes(clip: Path) -> dict[str, bytes]:
    """The crowd; the empty door, with a sensor's noise; and that door with a face for one second in five."""
    with clip.open("rb") as file:
        with open_clip(file) as frames:
            busy = _recording(ImageOps.pad(Image.fromarray(frame.pixels()), _SIZE) for frame in frames)
        with open_clip(file) as frames:
            door = np.asarray(ImageOps.pad(Image.fromarray(next(iter(frames)).pixels()), _SIZE))
    noises = np.random.default_rng(0).integers(-4, 5, (_RATE, *door.shape[:2], 1), np.int8)
    idle = [Image.fromarray((door.astype(np.int16) + noise).clip(0, 255).astype(np.uint8)) for noise in noises]
    visit, face = [image.copy() for image in idle], Image.open(sample_faces()[_VISITOR][4]).resize((33, 40))
    for step, image in enumerate(visit):
        image.paste(face, (600 + step, 300))
    return {"busy": busy, "idle": _recording(idle), "visit": _recording(visit + 4 * idle)}


@contextmanager
def _rtsp_server(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    config = {"rtspAddress": f"{host}:{port}", "rtspTransports": ["tcp"], "paths": {"all_others": {}}}
    (folder / "mediamtx.yml").write_text(json.dumps(config | dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)))
    command = [os.environ.get("MEDIAMTX", "mediamtx"), str(folder / "mediamtx.yml")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(1)
            yield f"rtsp://{host}:{port}"
        finally:
            process.kill()


@contextmanager
def _camera(http: httpx.Client, server: str, name: str, recording: bytes) -> Iterator[list[float]]:
    """A watched camera that plays in a loop, without encoding anything. Gives the times at which each loop began."""
    url, stopped, loops = f"{server}/{name}", threading.Event(), list[float]()

    def play() -> None:
        with av.open(io.BytesIO(recording), "r") as source, av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as out:
            stream, began = out.add_stream_from_template(source.streams.video[0]), time.monotonic()
            pieces = [bytes(packet) for packet in source.demux() if packet.size]
            for number, piece in enumerate(cycle(pieces)):
                if stopped.wait(began + number / _RATE - time.monotonic()):
                    return
                if number % len(pieces) == 0:
                    loops.append(time.monotonic())
                packet: av.Packet[Any] = av.Packet(piece)
                packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, _RATE), number, number
                out.mux(packet)

    (player := threading.Thread(target=play)).start()
    try:
        camera = http.post("/cameras", json={"name": name, "url": url, "revisit_seconds": 0}).raise_for_status().json()
        yield loops
        http.delete(f"/cameras/{camera['id']}").raise_for_status()
    finally:
        stopped.set()
        player.join()


class _Receiver(HTTPServer):
    """Notes when each webhook about the visitor arrives."""

    def __init__(self) -> None:
        arrivals = self.arrivals = list[float]()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                if json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"]["subject"] == _VISITOR:
                    arrivals.append(time.monotonic())
                self.send_response_only(204)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


def _states(http: httpx.Client) -> list[dict[str, Any]]:
    return [camera["state"] for camera in http.get("/cameras").raise_for_status().json()["cameras"]]


def _settle(http: httpx.Client) -> None:
    deadline = time.monotonic() + 120
    while any(state["status"] != "watching" for state in _states(http)):
        if time.monotonic() > deadline:
            raise RuntimeError(_states(http))
        time.sleep(0.5)
    time.sleep(_SETTLING_SECONDS)


def _cores_used(server: harness.Server, seconds: float) -> float:
    """By the whole service, over the seconds to come."""
    processes = [main := psutil.Process(server.pid), *main.children(recursive=True)]
    before = sum(sum(each.cpu_times()[:2]) for each in processes)
    time.sleep(seconds)
    return float(sum(sum(each.cpu_times()[:2]) for each in processes) - before) / seconds


def _cores_to_decode(recording: bytes) -> float:
    began = time.thread_time()
    with open_clip(io.BytesIO(recording)) as frames:
        count = sum(1 for _ in frames)
    return (time.thread_time() - began) * _RATE / count


def main(
    data: Annotated[Path, typer.Argument(help="With door/clip.mp4 and door/enrol")],
    backbone: Annotated[Path | None, typer.Option(help="Such as edgeface_xs_q.pt")] = None,
    seconds: Annotated[int, typer.Option(min=1, help="Of each measurement of load")] = 10,
    cameras: Annotated[int, typer.Option(min=1, help="How many to watch at once")] = 4,
    visits: Annotated[int, typer.Option(min=1, help="How many faces to time to their webhook, at 5 s each")] = 4,
) -> None:
    scenes = _scenes(data / "door/clip.mp4")
    with ExitStack() as stack:
        folder, receiver = Path(stack.enter_context(tempfile.TemporaryDirectory())), stack.enter_context(_Receiver())
        stack.callback(receiver.shutdown)
        hook = {"webhook_urls": f"http://127.0.0.1:{receiver.server_port}", "webhook_secret": "benchmark-secret-0123"}
        server = stack.enter_context(harness.lrface(folder / "data", backbone=backbone, **hook))
        client, rtsp = server.client(), stack.enter_context(_rtsp_server(folder))
        http = stack.enter_context(httpx.Client(base_url=client.url, headers={"X-API-Key": harness.KEY}, timeout=60))
        client.enroll(_VISITOR, *sample_faces()[_VISITOR][:3])
        for photo in sorted((data / "door/enrol").iterdir()):
            with suppress(LrfaceError):  # a few real photos are refused
                client.enroll(photo.stem, photo)

        alone = _cores_used(server, _SETTLING_SECONDS)
        with _camera(http, rtsp, "idle", scenes["idle"]):
            _settle(http)
            used, decoding = _cores_used(server, seconds) - alone, _cores_to_decode(scenes["idle"])
        print(f"An idle 720p camera: {used:.1%} of a core, where decoding alone takes {decoding:.1%}")

        for number in range(cameras - 1):
            stack.enter_context(_camera(http, rtsp, f"busy{number}", scenes["busy"]))
        with _camera(http, rtsp, "last", scenes["busy"]):
            _settle(http)
            samples = [
                (_cores_used(server, 1), *(each["analysed_fps"] for each in _states(http))) for _ in range(seconds)
            ]
        cores, *rates = np.mean(samples, axis=0)
        print(f"{cameras} busy: {', '.join(f'{rate:.1f}' for rate in rates)} frames a second, on {cores:.2f} cores")

        with _camera(http, rtsp, "visit", scenes["visit"]) as loops:
            _settle(http)
            first = len(loops)
            while len(loops) <= first + visits:
                time.sleep(0.1)
        # A webhook that has not come by the next visit is missed, and not late.
        delays = [
            min((at - came for at in receiver.arrivals if came < at < again), default=np.inf)
            for came, again in pairwise(loops[first:])
        ]
        listed = ", ".join(f"{delay:.2f} s" if np.isfinite(delay) else "missed" for delay in delays)
        print(f"Beside {cameras - 1} busy, from a face's first frame to its webhook: {listed}")


if __name__ == "__main__":
    typer.run(main)
