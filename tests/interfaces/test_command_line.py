import csv
import io
import json
import signal
import subprocess
import sys

from PIL import Image

from lrface.client import Client
from tests.support.faces import PEOPLE, dataset, encoded, photo, scene, tiny, write_files
from tests.support.service import KEY, clean_environment, free_port, until
from tests.support.webhooks import Receiver


def test_enrolling_a_folder_lists_refusals_and_survives_an_interruption(service, tmp_path):
    files = {f"person {number}/1.png": photo(PEOPLE[number % len(PEOPLE)]) for number in range(150)}
    folder = write_files(
        tmp_path / "staff",
        files | {"person 1/bad.jpg": b"x", "person 1/Thumbs.db": b"x", "loose.png": photo(PEOPLE[0])},
    )
    process = subprocess.Popen(
        [sys.executable, "-m", "lrface", "enroll", folder, "--force"], env=service.environment, stderr=subprocess.PIPE
    )
    until(service.names)
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    for again in ([], ["--resume"]):
        done = service.command("enroll", folder, "--force", *again, check=False)
        assert done.returncode == 1
        assert "bad.jpg is not an image" in done.stdout
        assert "loose.png" in done.stdout
        assert [each.face_count for each in service.client.subjects()] == [1] * 150


def test_albums_inside_peoples_folders_are_not_taken_for_people(service, tmp_path):
    write_files(tmp_path, {"ann/2019/a.png": photo(PEOPLE[0]), "bob/2019/b.png": photo(PEOPLE[1])})
    assert "unclear whose" in service.command("enroll", tmp_path, check=False).stderr
    service.command("enroll", tmp_path / "ann", "--subject", "Ann")
    assert service.names() == ["Ann"]


def test_identify_prints_tables_json_and_inert_csv_and_annotates(service, tmp_path):
    service.client.enroll("=HYPERLINK(1) [bold]", photo(PEOPLE[0]))
    write_files(tmp_path / "in", {"a.png": tiny(PEOPLE[0], 0, 32), "sub/a.png": encoded(scene([]))})
    assert "=HYPERLINK(1) [bold]" in service.command("identify", "in", "--annotate", "out", cwd=tmp_path).stdout
    assert [Image.open(tmp_path / f"out/in/{name}-faces.jpg").width for name in ("a", "sub/a")] == [260, 640]
    rows = list(csv.DictReader(io.StringIO(service.command("identify", "in", "-f", "csv", cwd=tmp_path).stdout)))
    assert [(row["file"], row["match"], row["reason"]) for row in rows] == [
        ("in/a.png", "'=HYPERLINK(1) [bold]", ""),
        ("in/sub/a.png", "", "no_face"),
    ]
    (tmp_path / "in/bad.jpg").write_bytes(b"x")
    done = service.command("identify", "in", "-f", "json", cwd=tmp_path, check=False)
    assert (done.returncode, len(json.loads(done.stdout)), "bad.jpg" in done.stderr) == (1, 2, True)


def test_training_from_a_folder_and_managing_models(service, tmp_path):
    write_files(tmp_path / "site", dataset(PEOPLE[:4]))
    model = json.loads(service.command("train", tmp_path / "site", "--method", "cm", "--json").stdout)["model"]
    service.command("models", "export", model, tmp_path / "m.lrface")
    copy = service.command("models", "import", tmp_path / "m.lrface").stdout.strip()
    service.command("models", "activate", copy)
    service.command("models", "delete", model)
    assert "rank-1" in service.command("models", "show", copy).stdout
    assert [line.split()[0] for line in service.command("models", "list").stdout.splitlines() if "active" in line] == [
        copy
    ]


def test_errors_are_one_line_with_an_exit_code(service, tmp_path):
    for words, status, text in [
        (["--url", f"http://127.0.0.1:{free_port()}", "subjects", "list"], 1, "Is `lrface serve` running?"),
        (["--url", "http://localhost:port", "subjects", "list"], 1, "address cannot be read"),
        (["serve"], 1, "Address already in use"),
        (["subjects", "delete", "nobody"], 1, "Nobody of that name"),
        (["identify", tmp_path / "missing.png"], 2, "does not exist"),
        (["train", "--params", "{"], 2, "not JSON"),
        (["--data-dir", tmp_path / "none", "backup", tmp_path / "b"], 1, "no lrface data"),
        (["evaluate", tmp_path], 1, "no person with"),
    ]:
        done = service.command(*words, check=False)
        assert (done.returncode, text in done.stderr) == (status, True), done.stderr


def test_commands_on_local_data_do_not_pass_for_ones_on_another_machine(tmp_path):
    (backup := tmp_path / "old.backup").touch()
    for words in (["restore", backup, "--replace"], ["backup", tmp_path / "new"], ["models", "pull", "--from", backup]):
        command = [sys.executable, "-m", "lrface", "--url", "https://lrface.invalid", *words]
        done = subprocess.run(command, env=clean_environment() | {"HOME": tmp_path}, capture_output=True, text=True)
        assert (done.returncode, "Run it on that machine" in done.stderr) == (1, True), done.stderr
    assert list(tmp_path.iterdir()) == [backup]


def test_a_service_on_this_machine_is_not_reached_through_a_proxy(service, monkeypatch):
    with Receiver() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        assert Client(service.url, KEY).collections() == []
    assert proxy.deliveries == []


def test_the_client_lists_collections_past_one_page(service, monkeypatch):
    monkeypatch.setattr("lrface.client._PAGE", 2)
    for name in "abc":
        Client(service.url, KEY, collection=name).enroll("Ann", photo(PEOPLE[0]))
    assert [each.name for each in service.client.collections()] == ["a", "b", "c"]
    assert service.command("subjects", "collections").stdout == service.command("collections", "list").stdout


def test_the_command_and_the_service_import_only_what_they_need():
    def loaded(code):
        return set(
            subprocess.check_output(
                [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"], text=True
            ).split()
        )

    assert not loaded("import lrface.cli.main, lrface.client") & {"numpy", "fastapi", "sqlalchemy"}
    assert not loaded("from lrface.cli.server import worker_app; worker_app()") & {
        "torch",
        "sklearn",
        "scipy",
        "matplotlib",
        "huggingface_hub",
    }
