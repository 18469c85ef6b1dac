import os

import pytest
from hypothesis import settings

from lrface.settings import THREAD_VARIABLES

os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

from tests.support import postgres as postgres_support  # noqa: E402
from tests.support.faces import PEOPLE, photo  # noqa: E402
from tests.support.hub import Hub  # noqa: E402
from tests.support.service import Service, require  # noqa: E402


@pytest.fixture
def start(tmp_path):
    """Starts services with the given settings, and kills them afterwards."""
    started = []

    def start_one(**settings):
        started.append(Service(tmp_path / f"service{len(started)}", **settings))
        return started[-1].start()

    yield start_one
    for service in started:
        service.kill()


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("shared")).start()
    yield service
    service.kill()


@pytest.fixture
def service(running):
    """One long-lived service, emptied for each test."""
    for job in running.http.get("/jobs").json()["jobs"]:
        running.http.post(f"/jobs/{job['id']}/cancel")
    running.client.activate("default")
    running.client.reset_calibration()
    for model in running.client.models().models:
        if not model.shipped:
            running.client.delete_model(model.id)
    for collection in running.client.collections():
        running.http.delete(f"/collections/{collection.name}")
    return running


@pytest.fixture
def enrolled(service):
    """With ten people, three photos each."""
    for person in PEOPLE[:10]:
        service.client.enroll(person, *(photo(person, number) for number in range(3)))
    return service


@pytest.fixture(scope="session")
def postgres():
    require(postgres_support.programs(), "PostgreSQL's server programs")
    server = postgres_support.Postgres()
    yield server
    server.close()


@pytest.fixture
def pgvector_url(postgres):
    return postgres_support.with_pgvector(postgres.new_database())


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path / "hub") as server:
        yield server
        server.shutdown()
