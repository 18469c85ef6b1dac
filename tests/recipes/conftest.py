from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import savemat

from lrface.recognition import shipped
from lrface.recognition.edgeface import EdgeFace
from lrface.runtime import open_session
from lrface.vision.yunet import YuNet
from tests.support.faces import PEOPLE, encoded, picture, scene, write_files
from tests.support.service import reference

COLUMNS = "path,person,score," + ",".join(f"x{number},y{number}" for number in range(1, 6))
SCORED = PEOPLE[15]
CROWD = ((20, 40, 112), (160, 60, 24), (240, 40, 112), (420, 100, 8))  # left, top and height


@pytest.fixture
def time_for(monkeypatch):
    """The minutes in which a training takes so many steps. Each takes a second, however quick the machine is."""
    clock = count().__next__
    monkeypatch.setattr("recipes.schedule.time", SimpleNamespace(process_time=clock, monotonic=clock))
    return lambda steps: (steps - 0.5) / 60


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """The recipes' data folder in small: ORL's photos for LFW's, and scenes of which half hold a face."""
    folder = tmp_path_factory.mktemp("recipe-data")
    portraits = [(person, picture(person, number).resize((184, 224))) for person in PEOPLE[:12] for number in range(2)]
    scenes = [("", scene([(PEOPLE[-1], 0, 100, 100, 80)] * (number < 4), (300, 300))) for number in range(8)]
    for table, photos in (("lfw/train.csv", portraits), ("scenes/faces.csv", scenes)):
        (images := (folder / table).parent / "images").mkdir(parents=True)
        rows = [COLUMNS]
        for number, (person, image) in enumerate(photos):
            image.save(images / f"{number}.jpg", quality=95)
            for detected in shipped.detector().find(np.asarray(image))[:1]:
                points = ",".join(f"{point.real},{point.imag}" for point in detected.points)
                rows.append(f"images/{number}.jpg,{person},1,{points}")
        (folder / table).write_text("\n".join(rows))
    return folder


def cell(*values):
    """A column of MATLAB cells."""
    cells = np.empty((len(values), 1), object)
    for row, value in enumerate(values):
        cells[row, 0] = value
    return cells


@pytest.fixture(scope="session")
def teacher():
    return EdgeFace(shipped.adapter(), reference("models/edgeface_xs_q.pt").read_bytes())


@pytest.fixture(scope="session")
def work(data, teacher, tmp_path_factory):
    """Each set in small, labelled. The one scored person is in three of them as well, under another name or none."""
    from recipes import crowds, face_sets  # they need PyTorch

    folder = tmp_path_factory.mktemp("sets")
    picture(SCORED).resize((184, 224)).save(data / "lfw/scored.jpg")
    (data / "lfw/dev.csv").write_text(
        "path,person,role,x1,y1,x2,y2,x3,y3,x4,y4,x5,y5\nscored.jpg,Scored,gallery,"
        + ",".join(
            f"{point.real},{point.imag}"
            for point in shipped.detector().find(np.asarray(picture(SCORED).resize((184, 224))))[0].points
        )
    )
    photos = {f"fairface/{person}.jpg": picture(person, 1) for person in PEOPLE[12:18]}
    photos |= {f"utk/{person}.jpg": picture(person) for person in PEOPLE[18:22]}
    photos |= {f"cfp/Images/00{n}/frontal/01.jpg": picture(name, 2) for n, name in ((1, SCORED), (2, PEOPLE[22]))}
    people = zip((PEOPLE[23], PEOPLE[24], SCORED, PEOPLE[25]), CROWD, strict=True)
    photos["wider/WIDER_train/images/parade/a.jpg"] = scene([(name, 3, *place) for name, place in people], (480, 240))
    write_files(folder, {name: encoded(image, "JPEG") for name, image in photos.items()})
    (folder / "cfp/list_name.txt").write_text("An Alias\nSomebody Else\n")
    (folder / "wider/wider_face_split").mkdir()
    columns = {"file_list": "a", "face_bbx_list": np.array([(x, y + 0.1 * h, 0.8 * h, 0.9 * h) for x, y, h in CROWD])}
    columns |= dict.fromkeys(("blur_label_list", "occlusion_label_list", "invalid_label_list"), np.zeros((4, 1)))
    table = {"event_list": cell("parade")} | {name: cell(cell(value)) for name, value in columns.items()}
    savemat(folder / "wider/wider_face_split/wider_face_train.mat", table)
    yunet = YuNet(open_session(reference("models/yunet_n_dynamic.onnx").read_bytes()), face_sets.LEAST_YUNET_SCORE)
    face_sets.label(data, folder, yunet, teacher, folder)
    faces = face_sets.FaceSets.open(folder)
    crowds.label(folder / "wider", yunet, teacher, faces.vectors[faces.source == "dev"], folder)
    return folder


@pytest.fixture(scope="session")
def sets(work):
    from recipes.face_sets import FaceSets

    return FaceSets.open(work)
