"""Every other feature, at the usual size and ten times that: python -m benchmarks.features DATA"""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from benchmarks import harness, inputs
from benchmarks.harness import load, request, seconds
from lrface.vision.face import Face


def _measure(people: list[tuple[str, Face]], folder: Path, database_url: str | None, only: str) -> dict[str, float]:
    rng = Random(0)
    (folder / "probes").mkdir()
    for name, face in people:
        for path, shown in (("people/{}/1", face), ("pairs/{}/1", face), ("pairs/{}/2", face.mirrored())):
            (file := folder / f"{path.format(name)}.jpg").parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(inputs.portrait(shown))
        (folder / "probes" / f"{name}.jpg").write_bytes(inputs.snapshot(face, 16, rng))
    (table := folder / "staff.csv").write_text("name,photo\n" + "".join(f"{n},people/{n}/1.jpg\n" for n, _ in people))
    probes = [path.read_bytes() for path in (folder / "probes").iterdir()]
    compreface = [
        request("/api/v1/recognition/recognize?detect_faces=false", [probe]).replace(b'name="images"', b'name="file"  ')
        for probe in probes
    ]
    with harness.lrface(folder / "data", database_url=database_url) as server:
        client, staff = server.client(), ("--collection", "staff")
        work: dict[str, Callable[[], object]] = {
            "lrface enroll": partial(server.command, "enroll", folder / "people"),
            "lrface identify": partial(server.command, "identify", folder / "probes"),
            "lrface subjects list": partial(server.command, "subjects", "list"),
            "Client.identify, a probe a person": lambda: [client.identify(probe) for probe in probes],
            "CompreFace recognize, a probe a person": lambda: load(server, compreface, 1),
            "Train lcpcm2, whole job": lambda: client.wait(client.train(method="lcpcm2")),
            "Train ds-lda, whole job": lambda: client.wait(client.train(method="ds-lda")),
            "Activate starter-lcpcm and default again": lambda: [
                client.activate(name) for name in ("starter-lcpcm", "default")
            ],
            "lrface evaluate: deep and lcpcm2": partial(
                server.command, "evaluate", folder / "pairs", "-m", "deep", "-m", "lcpcm2", "--out", folder / "report"
            ),
            "lrface backup": partial(server.command, "backup", folder / "backup"),
            "lrface restore": partial(server.command, "restore", folder / "backup", "--replace"),
            "lrface enroll, from a table": partial(server.command, "enroll", table, *staff),
            "lrface collections checkup": partial(server.command, "collections", "checkup", *staff),
            "lrface photos group": partial(server.command, "photos", "group", folder / "probes", "--collection", "x"),
            "Client.record, a probe a person": lambda: [client.record(probe, keep_unknown=True) for probe in probes],
        }
        return {name: seconds(action) for name, action in work.items() if re.search(only, name)}


def main(
    data: Path,
    postgres: harness.Postgres = None,
    only: Annotated[
        str, typer.Option(help="A regular expression for the rows. Most need an enrolment before them")
    ] = "",
) -> None:
    people = inputs.by_role(data / "lfw/dev.csv")["gallery"]
    columns = []
    for count in (len(people) // 10, len(people)):
        with tempfile.TemporaryDirectory() as folder, harness.scratch_database(postgres) as database_url:
            columns.append(_measure(people[:count], Path(folder), database_url, only))
    for name in columns[0]:
        print(f"{name:42} {columns[0][name]:6.2f} s {columns[1][name]:6.2f} s")


if __name__ == "__main__":
    typer.run(main)
