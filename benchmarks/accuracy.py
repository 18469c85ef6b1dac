"""Every accuracy figure of lrface and of the baseline, over HTTP: python -m benchmarks.accuracy DATA MODELS"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from random import Random
from typing import Annotated, Literal, get_args

import numpy as np
import typer
from PIL import Image

from benchmarks import boxes, harness, inputs
from benchmarks.harness import Server
from benchmarks.scoring import Labelled, Site, summary
from lrface.arrays import Pixels
from lrface.recognition import hub
from lrface.vision import camera
from recipes import photos

System = Literal["baseline", "built-in", "edgeface", "edgeface+yunet"]
Lines = Iterator[tuple[str, str]]
_DOOR_DIVISIONS = 12


def _pixels(path: Path) -> Pixels:
    return np.asarray(Image.open(path).convert("RGB"))


def _shrunk(path: Path, size: int, rng: Random) -> bytes:
    return inputs.encoded(camera.shrink(_pixels(path), size, size), quality=rng.randint(75, 95))


def _parts(server: Server, name: str, gallery: Labelled, count: int = 2) -> list[Site]:
    """Each part of the people is enrolled in turn, and the rest are its strangers."""
    return [Site.enrolled(server, f"{name} {count} {part}", gallery[part::count]) for part in range(count)]


def _across(sites: Sequence[Site], probes: Labelled) -> str:
    return summary([answer for site in sites for answer in site.identify(probes)])


def _lfw(server: Server, data: Path) -> Lines:
    rng, roles = Random(0), inputs.by_role(data / "lfw/dev.csv")
    site = Site.enrolled(server, "lfw", [(name, inputs.portrait(face)) for name, face in roles["gallery"]])
    yield "enrolled", f"{site.accepted} of {len(site.people)}"
    faces = roles["probe"] + roles["stranger"]
    crops = [(name, inputs.encoded(camera.shrunken(face, 16).pixels, "PNG")) for name, face in faces]
    yield "aligned 16 px", summary(site.identify(crops, aligned=True))
    for size in (12, 16, 24, 64):
        snapshots = [(name, inputs.snapshot(face, size, rng)) for name, face in faces]
        yield f"snapshot {size} px", summary(site.identify(snapshots))
    scenes = site.identify([("", scene.path.read_bytes()) for scene in photos.scenes(data)[1] if not scene.labels])
    found, named = sum(each.lead is not None for each in scenes), sum(each.named for each in scenes)
    yield "scenes without a face", f"{found} of {len(scenes)} gave one, and {named} a name"


def _door_gallery(data: Path) -> Labelled:
    return [(path.stem, path.read_bytes()) for path in sorted((data / "door/enrol").iterdir())]


def _door(server: Server, data: Path) -> Lines:
    """The walks take turns among many divisions into halves. One alone hides the lookalikes that it keeps together."""
    rng, gallery = Random(0), _door_gallery(data)
    divisions = [_parts(server, f"door {n}", Random(n).sample(gallery, len(gallery))) for n in range(_DOOR_DIVISIONS)]
    for size in (12, 16, 24, 96):
        walks = [
            (walk.parent.name, [_shrunk(path, size, rng) for path in sorted(walk.iterdir())])
            for walk in sorted(data.glob("door/walks/*/*"))
        ]
        turns = [(site, walks[n::_DOOR_DIVISIONS]) for n, sites in enumerate(divisions) for site in sites]
        if size > 12:
            alone = (site.identify([(name, each) for name, frames in own for each in frames]) for site, own in turns)
            yield f"frames {size} px", summary(list(chain(*alone)))
        if size < 96:
            yield f"walks {size} px", summary(list(chain(*(site.identify_together(own) for site, own in turns))))


def _clip(server: Server, data: Path) -> Lines:
    return boxes.named_in_clip(_parts(server, "clip", _door_gallery(data)), data / "door")


def _crowds(server: Server, data: Path) -> Lines:
    yield "faces found", boxes.found_in_crowds(Site.enrolled(server, "crowds", []), data / "crowds")


def _cctv(server: Server, data: Path) -> Lines:
    folders = sorted((data / "cctv").iterdir())
    sites = _parts(server, "cctv", [(folder.name, (folder / "enrol.jpg").read_bytes()) for folder in folders])
    yield (
        "frames",
        _across(sites, [(path.parent.name, path.read_bytes()) for path in sorted(data.glob("cctv/*/frame*"))]),
    )


def _orl(server: Server, data: Path) -> Lines:
    people = {f"s{n}": [_pixels(data / f"orl/s{n}/{k}.pgm") for k in range(1, 11)] for n in range(1, 41)}
    gallery = [(name, inputs.encoded(own[0], "PNG")) for name, own in people.items()]
    small = [(name, inputs.encoded(camera.shrink(each, 16, 20), "PNG")) for name in people for each in people[name][1:]]
    for count in (8, 2):
        yield f"{len(people) // count} enrolled, 20 px high", _across(_parts(server, "orl", gallery, count), small)


def _groups(server: Server, data: Path) -> Lines:
    """The strangers are of the enrolled people's own group."""
    rng = Random(0)
    for group in sorted((data / "groups").iterdir()):
        paths = sorted(group.iterdir())
        halves = paths[::2], paths[1::2]
        for count in (5, 100):
            galleries = [[(path.stem, path.read_bytes()) for path in half[:count]] for half in halves]
            sites = [Site.enrolled(server, f"{group.name} {count} {n}", each) for n, each in enumerate(galleries)]
            cells = [f"enrolled {50 * sum(site.accepted for site in sites) / count:5.1f}"]
            for size in (16, 24, 64):
                strangers = ([(path.stem, _shrunk(path, size, rng)) for path in half] for half in reversed(halves))
                answers = [answer for site, own in zip(sites, strangers, strict=True) for answer in site.identify(own)]
                cells.append(f"{size} px {summary(answers)}")
            yield f"{group.name}, {count} people", "  ".join(cells)


_SETS: dict[str, Callable[[Server, Path], Lines]] = {
    "lfw": _lfw,
    "door": _door,
    "clip": _clip,
    "crowds": _crowds,
    "cctv": _cctv,
    "orl": _orl,
    "groups": _groups,
}


@contextmanager
def serving(system: System, models: Path) -> Iterator[Server]:
    if system == "baseline":
        with harness.baseline(models, threads=1) as server:
            yield server
        return
    backbone = models / hub.EDGEFACE.filename if "edgeface" in system else None
    detector = models / hub.YUNET.filename if "yunet" in system else None
    with (
        tempfile.TemporaryDirectory() as folder,
        harness.lrface(Path(folder), backbone=backbone, detector=detector, workers=1) as server,
    ):
        yield server


def main(
    data: Path,
    models: Path,
    system: Annotated[list[str] | None, typer.Option(help=", ".join(get_args(System)), show_default="all")] = None,
    only: Annotated[list[str] | None, typer.Option(help=", ".join(_SETS), show_default="all")] = None,
) -> None:
    for chosen in (each for each in get_args(System) if not system or each in system):
        with serving(chosen, models) as server:
            for name in only or _SETS:
                for label, figures in _SETS[name](server, data):
                    print(f"{chosen:9} {name:6} {label:28} {figures}", flush=True)


if __name__ == "__main__":
    typer.run(main)
