"""Snapshots that arrive together are embedded together."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from lrface.api.batching import Batches
from tests.support.faces import PEOPLE, encoded, scene, tiny


def together(work, *pieces):
    async def run_all():
        batches = Batches()
        return await asyncio.gather(*(batches.run(kind, work, piece) for kind, piece in pieces), return_exceptions=True)

    return asyncio.run(run_all())


def test_each_piece_gets_its_own_result_and_kinds_stay_apart():
    results = together(lambda pieces: [(piece, len(pieces)) for piece in pieces], ("a", 1), ("b", 2), ("a", 3))
    assert results == [(1, 2), (2, 1), (3, 2)]


def test_a_failure_reaches_its_own_batch_and_no_other():
    first, second, other = together(lambda pieces: [1 / piece for piece in pieces], ("a", 1), ("a", 0), ("b", 2))
    assert (type(first), type(second), other) == (ZeroDivisionError, ZeroDivisionError, 0.5)


def test_snapshots_sent_at_once_get_the_answers_that_they_get_alone(enrolled):
    crowd = encoded(scene([(PEOPLE[row], 4, 4 + 30 * row, 6, 26) for row in range(3)], (100, 44)))
    images = [crowd, b"no image", *(tiny(person, 4, 20) for person in PEOPLE[:3] * 2)]
    options = [{}, {"collection": "empty"}, {"top_k": 2}, {"stranger_rate": 0.1}]
    requests = [(image, form) for image in images for form in options]

    def answer(request):
        reply = enrolled.http.post("/identify", files={"images": request[0]}, data=request[1]).json()
        faces = reply["results"][0]["faces"] if "results" in reply else []
        return reply.get("error"), [
            (face["box"], face["reason"], face["threshold"], [lead["subject"] for lead in face["candidates"]])
            for face in faces
        ]

    alone = list(map(answer, requests))
    assert len(alone[0][1]) == 3
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(answer, requests * 3)) == alone * 3
