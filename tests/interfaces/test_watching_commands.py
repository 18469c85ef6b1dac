"""The commands for folders of photos, sightings and cameras."""

import csv

from tests.support.faces import PEOPLE, dataset, photo, write_files

ANN, STRANGER, OTHER = PEOPLE[0], PEOPLE[20], PEOPLE[25]


def test_a_folders_unknown_faces_are_grouped_named_and_found(enrolled, tmp_path):
    files = dataset([ANN, OTHER], 2) | dataset([STRANGER], 3) | {"broken.jpg": b"no image"}
    folder, table = write_files(tmp_path / "photos", files), tmp_path / "groups.csv"
    table.write_text(enrolled.command("photos", "group", folder).stdout)
    rows = csv.DictReader(table.read_text().splitlines())
    assert [(row["group"], row["file"].split("/")[-2]) for row in rows] == [("1", STRANGER)] * 3 + [("2", OTHER)] * 2
    enrolled.command("photos", "name", table, 1, "Zoe")
    found = enrolled.command("photos", "find", "Zoe", folder).stdout.split()
    assert found == [str(folder / STRANGER / f"{number}.png") for number in range(3)]
    assert enrolled.client.sightings() == []


def test_sightings_and_cameras(enrolled):
    (sighting,) = enrolled.client.record(photo(STRANGER), keep_unknown=True).sightings
    assert sighting.id in enrolled.command("sightings", "groups").stdout
    enrolled.command("sightings", "confirm", "Zoe", sighting.id)
    assert '"Zoe"' in enrolled.command("sightings", "attendance", "--since", "2020-01-01").stdout
    enrolled.client.add_camera("entr\u00e9e", "rtsp://viewer:hush@127.0.0.1:9/door", enabled=False)
    assert "rtsp://127.0.0.1:9  off" in enrolled.command("cameras", "list").stdout
    enrolled.command("cameras", "delete", "entre\u0301e")
    assert enrolled.client.cameras() == []
