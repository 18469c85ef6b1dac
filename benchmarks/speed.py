"""lrface, with and without EdgeFace, beside the baseline in one run: python -m benchmarks.speed DATA MODELS"""

import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import Annotated, Any, NamedTuple

import httpx
import typer

from benchmarks import harness, inputs
from benchmarks.harness import Load, Server, load, request
from benchmarks.scoring import Site
from lrface.arrays import batches
from lrface.recognition import hub
from lrface.vision.face import Face

_ROUNDS = 3
_WARMING_CLIENTS, _WARMING_SECONDS = 8, 0.3  # enough clients to reach every worker
_FRAMES = 40
_ENLARGED = {"enlarge": "2"}  # as a frame is sent, YuNet overlooks over half of its 12 px faces


class Side(NamedTuple):
    name: str
    server: Server
    key: str
    fields: Mapping[str, str] = {}  # of its own, for /identify

    def http(self) -> httpx.Client:
        return httpx.Client(base_url=self.server.client().url, headers={"X-API-Key": self.key}, timeout=300)


class Race(NamedTuple):
    ours: list[Side]
    theirs: list[Side]  # one thread a call suits many clients and two suit one. The better one counts
    seconds: float

    @property
    def sides(self) -> list[Side]:
        return self.ours + self.theirs

    def compare(self, work: str, clients: int, measure: Callable[[Side], Load], rounds: int = _ROUNDS) -> None:
        """The sides take turns and each one's median round counts, since a machine's speed drifts."""
        measured = zip(*([measure(side) for side in self.sides] for _ in range(rounds)), strict=True)

        def speed(each: Load) -> float:
            return 1 / each.median_ms if clients == 1 else each.rate

        medians = [sorted(each, key=speed)[rounds // 2] for each in measured]
        baseline = max(medians[len(self.ours) :], key=speed)
        print(f"{work}, {clients} at a time")
        for name, each in (*zip((side.name for side in self.ours), medians, strict=False), ("baseline", baseline)):
            figures = f"{each.rate:7.1f}/s, median {each.median_ms:7.1f} ms, p99 {each.p99_ms:7.1f}"
            print(f"  {name:10}{figures}  {speed(each) / speed(baseline):4.1f}x", flush=True)

    def identify(self, work: str, clients: int, uploads: Sequence[Sequence[bytes]], **fields: str) -> None:
        requests = {
            side.server.port: [request("/identify", each, key=side.key, **fields, **side.fields) for each in uploads]
            for side in self.sides
        }

        def measure(side: Side, clients: int = clients, seconds: float = self.seconds) -> Load:
            return load(side.server, requests[side.server.port], clients, seconds)

        for side in self.sides:
            measure(side, _WARMING_CLIENTS, _WARMING_SECONDS)
        self.compare(work, clients, measure)

    def enrol(self, work: str, clients: int, requests: list[bytes]) -> None:
        self.compare(work, clients, lambda side: load(side.server, requests, clients), rounds=1)


def main(
    data: Annotated[Path, typer.Argument(help="With lfw/dev.csv, scenes/images and door")],
    models: Annotated[Path, typer.Argument(help="With yunet_n_dynamic.onnx, edgeface_xs.onnx and edgeface_xs_q.pt")],
    seconds: Annotated[float, typer.Option(help="Of each of a measurement's three rounds")] = 1,
    brief: Annotated[bool, typer.Option(help="Only enrolment, snapshots, 720p frames and the clip")] = False,
    soak: Annotated[int, typer.Option(help="Then send this many requests, watching memory")] = 0,
    postgres: harness.Postgres = None,
) -> None:
    rng, roles = Random(7), inputs.by_role(data / "lfw/dev.csv")
    faces = [face for _, face in roles["probe"] + roles["stranger"]]
    scenes = sorted((data / "scenes/images").iterdir())
    with ExitStack() as stack:
        race = Race(
            [
                _lrface(stack, name, backbone, postgres)
                for name, backbone in (("built-in", None), ("EdgeFace", models / hub.EDGEFACE.filename))
            ],
            [Side("baseline", stack.enter_context(harness.baseline(models, n)), harness.KEY) for n in (1, 2)],
            seconds,
        )
        portraits = [request("/enroll", [inputs.portrait(face)], subject=name) for name, face in roles["gallery"]]
        race.enrol("Bulk enrolment", 4, portraits)
        snapshots = {size: [[inputs.snapshot(face, size, rng)] for face in faces] for size in (16, 64)}
        for size, uploads in snapshots.items():
            for clients in (8, 1):
                race.identify(f"{size} px snapshots", clients, uploads)
        frames = [inputs.frame(scenes, faces, 1280, 720, rng) for _ in range(_FRAMES)]
        thorough = race._replace(theirs=[side._replace(fields=_ENLARGED) for side in race.theirs])
        _frames(thorough, "720p frames, both finding faces from 12 px", frames)
        _frames(race, "720p frames, not enlarged for the baseline", frames)
        _clip(race, data / "door")
        if not brief:
            frames = [inputs.frame(scenes, faces, 1920, 1080, rng) for _ in range(_FRAMES)]
            _frames(race, "1080p frames, not enlarged for the baseline", frames)
            _batches_and_large_photos(race, faces, rng)
            side = race.ours[0]
            requests = [request("/identify", images, key=side.key) for images in snapshots[16]]
            nothing = load(race.theirs[0].server, [request("/nothing", snapshots[16][0])], 8, seconds)
            print(f"A route that does nothing: {nothing.rate:.0f}/s")
            _while_training(side.server, requests, _ROUNDS * seconds)
        if soak:
            _soak(race.ours[0].server, [request("/identify", images) for images in snapshots[16]], soak)


def _lrface(stack: ExitStack, name: str, backbone: Path | None, postgres: str | None) -> Side:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    database_url = stack.enter_context(harness.scratch_database(postgres))
    server = stack.enter_context(harness.lrface(folder, database_url=database_url, backbone=backbone))
    print(f"Empty, {name}: first answer after {server.start_seconds:.1f} s, {server.megabytes():.0f} MB")
    return Side(name, server, server.client().create_key("camera").key)  # a stored key, which costs more to check


def _frames(race: Race, work: str, frames: Sequence[inputs.Frame]) -> None:
    for clients in (3, 1):
        race.identify(work, clients, [[frame.jpeg] for frame in frames])
    for side in (race.ours[0], race.theirs[-1]):
        print(f"  {side.name} finds {_found(side, frames)}")


def _found(side: Side, frames: Sequence[inputs.Frame]) -> str:
    """How many of the faces that were put in, so that speed is seen not to come from overlooking the smallest."""
    counts = dict.fromkeys(frames[0].centres, 0)
    with side.http() as http:
        site = Site(http, "default")
        for frame in frames:
            centres = [harness.centre(face["box"]) for face in site.faces(frame.jpeg, **side.fields)]
            for size, centre in frame.centres.items():
                counts[size] += any(abs(each - centre) < size / 2 for each in centres)
    return ", ".join(f"{count / len(frames):.0%} at {size} px" for size, count in counts.items())


def _clip(race: Race, door: Path) -> None:
    """From the upload to the verdicts. lrface's first clip also starts the process that reads them."""
    photos, clip = sorted((door / "enrol").iterdir()), (door / "clip.mp4").read_bytes()
    enrolments = [request("/enroll", [photo.read_bytes()], subject=photo.stem, collection="door") for photo in photos]
    tracks: dict[str, list[dict[str, Any]]] = {}

    def read(side: Side) -> Load:
        with side.http() as http:
            began = time.perf_counter()
            tracks[side.name] = harness.tracks(http, "door", clip)
            taken = time.perf_counter() - began
        return Load(1 / taken, 1000 * taken, 1000 * taken)

    for side in race.sides:
        load(side.server, enrolments, 1)
    firsts = [f"{side.name} {read(side).median_ms:.0f} ms" for side in race.ours]
    race.compare("The door clip", 1, read)
    print(f"  The first time: {', '.join(firsts)}")
    for side in (*race.ours, race.theirs[-1]):
        names = {track["match"]["subject"] for track in tracks[side.name] if track["match"]}
        print(f"  {side.name} gives {len(names)} names, in {len(tracks[side.name])} tracks")


def _batches_and_large_photos(race: Race, faces: list[Face], rng: Random) -> None:
    crops = [inputs.encoded(face.crop(16), "PNG") for face in faces[:1280]]
    for clients in (3, 1):
        race.identify("64 aligned crops", clients, list(batches(crops, 64)), aligned="true")
    photos = [
        request("/enroll", [inputs.phone_photo(face, rng)], subject=f"phone {row}", force="true")
        for row, face in enumerate(faces[:24])
    ]
    race.enrol("12 MP enrolment", 1, photos)


def _while_training(server: Server, snapshots: list[bytes], seconds: float) -> None:
    idle, client = load(server, snapshots, 8, seconds), server.client()
    job = client.train()
    while (job := client.job(job.id)).stage != "cross-validating":
        if job.status not in ("queued", "running"):
            raise RuntimeError(job)
        time.sleep(0.1)
    print(f"While a job trains: {load(server, snapshots, 8, seconds).rate / idle.rate:.0%} of the idle rate")
    client.cancel(job.id)


def _soak(server: Server, snapshots: list[bytes], count: int) -> None:
    sizes = [server.megabytes()]
    for _ in range(5):
        load(server, [snapshots[row % len(snapshots)] for row in range(count // 5)], 8)
        sizes.append(server.megabytes())
    print(f"Memory over {count} requests:", ", ".join(f"{size:.0f}" for size in sizes), "MB")


if __name__ == "__main__":
    typer.run(main)
