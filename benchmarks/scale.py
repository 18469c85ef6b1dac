"""A site with a million people, and as many sightings as you ask for: python -m benchmarks.scale"""

import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from playwright.sync_api import sync_playwright

from benchmarks import filling, harness
from benchmarks import recall as recall_of
from benchmarks.harness import Server, load, request, seconds
from benchmarks.population import Population
from benchmarks.site import SMALL, Site
from lrface.samples import sample_faces
from lrface.services.context import Context
from lrface.storage import sightings

Work = dict[str, Callable[[], object]]
_SEARCHES, _SHORTLIST, _CHECKED_PHOTOS = 200, 32, 200
_WARMING_SEARCHES = 1500  # about what brings a million people into PostgreSQL's buffers
_SHOWS = "text => document.body.innerText.includes(text)"


def _time(work: Work) -> None:
    for name, action in work.items():
        print(f"  {name}: {1000 * seconds(action):.0f} ms", flush=True)


def _search(context: Context) -> None:
    serving = context.gallery.current()
    population = Population(serving.recogniser.mapping, seed=2)
    for collection, count in (("default", _WARMING_SEARCHES), ("default", _SEARCHES), (SMALL, _SEARCHES)):
        index, queries = serving.index(collection), population.probes(population.people(count)).vectors
        began = time.process_time()
        times = [seconds(partial(index.search, query[None], _SHORTLIST)) for query in queries]
        median, p99, own = 1000 * np.append(np.percentile(times, [50, 99]), (time.process_time() - began) / count)
        print(f"  {count} searches among {len(index)}: {median:.1f} ms, p99 {p99:.1f}; {own:.1f} ms of our CPU")


def _identify_and_enrol(server: Server) -> None:
    photos = [paths[0].read_bytes() for paths in sample_faces().values()]
    probes = [request("/identify", [photo], aligned="true") for photo in photos]
    enrolments = [request("/enroll", [photo], subject=f"new{row}") for row, photo in enumerate(photos)]
    forced = [request("/enroll", [photo], subject=f"new{row}", force="true") for row, photo in enumerate(photos)]
    deletions = [request(f"/subjects/new{row}", method="DELETE") for row in range(len(photos))]
    idle, enrol = load(server, probes, 1), load(server, enrolments, 1)
    load(server, forced, 1)  # any that were refused
    delete = load(server, deletions, 1)
    print(f"  identify {idle.median_ms:.1f} ms, enrol {enrol.median_ms:.1f} ms, delete {delete.median_ms:.1f} ms")
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(load, server, probes, 1, 1)
        load(server, forced + deletions, 1)
    print(f"  identify during those writes: p99 {busy.result().p99_ms:.1f} ms")


def _getting(server: Server, *paths: str) -> Work:
    return {f"GET {path}": partial(load, server, [request(path, method="GET")], 1) for path in paths}


def _with_people(server: Server) -> Work:
    return _getting(server, "/subjects?limit=24", "/subjects?search=7777", f"/checkup?limit={_CHECKED_PHOTOS}")


def _with_sightings(server: Server, context: Context) -> Work:
    client, photo, now = server.client(), next(iter(sample_faces().values()))[0], datetime.now(UTC)
    day = (now - timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%SZ")

    def strangers_just_seen() -> None:
        recent = sightings.Filter("default", unknown=True, camera=filling.CAMERAS[0], since=now.timestamp() - 60)
        with context.database.read() as connection:
            sightings.probes(connection, recent, context.gallery.recent().state.space, 50)

    return {
        **_getting(server, "/sightings", "/sightings?subject=person%207", f"/sightings/attendance?since={day}"),
        "Client.record, and delete": lambda: client.delete_sighting(
            client.record(photo, keep_unknown=True).sightings[0].id
        ),
        "a camera's look for a returning stranger": strangers_just_seen,
        "Client.search_sightings": partial(client.search_sightings, photo),
        "Client.unknown_groups": client.unknown_groups,
        "lrface sightings list": partial(server.command, "sightings", "list"),
        "lrface sightings groups": partial(server.command, "sightings", "groups"),
    }


@contextmanager
def _page(server: Server) -> Iterator[Work]:
    if not (program := shutil.which("chromium")):
        print("  the web page is not timed: it needs chromium")
        yield {}
        return
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(bypass_csp=True)
        page.goto(f"http://127.0.0.1:{server.port}/#people")
        page.get_by_label("API key").fill(harness.KEY)

        def until_shown(act: Callable[[], object], text: str) -> None:
            act()
            page.wait_for_function(_SHOWS, arg=text, timeout=0)

        steps: dict[str, tuple[Callable[[], object], str]] = {
            "people": (partial(page.keyboard.press, "Enter"), "1 to 24"),
            "search": (partial(page.locator("#search").fill, "person 777"), "person 777"),
            "sightings": (page.get_by_role("navigation").get_by_role("link", name="Sightings").click, "1 to 48"),
        }
        yield {f"web page, {name}": partial(until_shown, *step) for name, step in steps.items()}


def _serve(context: Context, with_sightings: bool) -> None:
    settings = context.settings
    chosen = {"search": settings.search, "backbone": settings.backbone, "workers": 1}
    url = settings.database_url and settings.database_url.get_secret_value()
    with harness.lrface(settings.data_dir, database_url=url, **chosen) as server:
        print(f"  first answer after {server.start_seconds:.1f} s")
        _identify_and_enrol(server)
        _time(_with_people(server))
        print(f"  {server.peak_megabytes():.0f} MB at most so far")
        if with_sightings:
            _time(_with_sightings(server, context))
            with _page(server) as steps:
                _time(steps)
            print(f"  {server.peak_megabytes():.0f} MB at most")


def main(
    people: Annotated[int, typer.Option(min=1000)] = 1_000_000,
    sightings: Annotated[int, typer.Option(help="With any, their features and the web page are timed too")] = 0,
    postgres: harness.Postgres = None,
    pgvector: Annotated[bool, typer.Option(help="Search in that PostgreSQL")] = False,
    edgeface: Annotated[Path | None, typer.Option(help="The path of edgeface_xs_q.pt, to use it")] = None,
    keep: Annotated[
        Path | None, typer.Option(help="Keep the site for later runs, in or named after this folder")
    ] = None,
    recall: Annotated[bool, typer.Option(help="Compare verdicts with an exact search's, and time nothing")] = False,
) -> None:
    with Site(people, sightings, postgres, pgvector, edgeface, keep).opened() as context:
        if recall:
            recall_of.report(context)
        else:
            _search(context)
            _serve(context, bool(sightings))


if __name__ == "__main__":
    typer.run(main)
