"""A tour on sample faces, in a temporary gallery."""

import io
import tempfile
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lrface.cli.shared import print_table, say

if TYPE_CHECKING:
    from lrface.schemas.videos import Track

_ENROLLED, _STRANGERS, _PHOTOS = 10, 3, 4


def _shrunken(photo: Path, size: int) -> bytes:
    from PIL import Image

    image = Image.open(photo)
    image.resize((round(size * image.width / image.height), size), Image.Resampling.BICUBIC).save(
        file := io.BytesIO(), "PNG"
    )
    return file.getvalue()


def demo(
    size: Annotated[int, typer.Option(min=10, max=112, help="The height of the probes, in pixels.")] = 20,
    save: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Also write the photos and the clip here, to try on a running service."),
    ] = None,
) -> None:
    """Enrol sample faces and identify tiny ones, in photos and in a clip. Your own data is not touched."""
    from lrface.cli.video_sample import sample_clip
    from lrface.samples import sample_faces
    from lrface.services import enrolling, identifying
    from lrface.services.context import Context
    from lrface.services.switching import switch
    from lrface.services.tracks import read_clip
    from lrface.settings import Settings
    from lrface.vision.decode import Picture, Upload

    people = dict(list(sample_faces().items())[: _ENROLLED + _STRANGERS])
    known = list(people)[:_ENROLLED]
    probes = {name: _shrunken(photos[-1], size) for name, photos in people.items()}
    walkers = [*known[-3:-1], list(people)[-1], known[-1]]
    clip = sample_clip([people[name][_PHOTOS:] for name in walkers], size)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Context.open(Settings(data_dir=Path(folder), database_url=None))) as context,
    ):
        switch(context)
        for name in known:
            enrolling.enrol(
                context,
                enrolling.Enrolment(name, "demo"),
                [Upload(path.name, path.read_bytes()) for path in people[name][:_PHOTOS]],
            )
        pictures = [Picture(Upload(name, data)) for name, data in probes.items()]
        serving = context.gallery.current()
        reply = identifying.identify(serving, pictures, serving.judge("demo"), aligned=False, top_k=1)
        tracks = [ended.track for ended in read_clip(serving, serving.judge("demo"), io.BytesIO(clip))]
    say(f"Enrolled {_ENROLLED} people of ORL (Olivetti Research Laboratory). Probes are other photos, {size} px high.")
    rows: list[list[object]] = []
    for result in reply.results:
        truth = result.filename if result.filename in known else "a stranger"
        if not result.faces:
            rows.append([truth, "no face", None, None, None])
            continue
        face, lead = result.faces[0], result.faces[0].candidates[0]
        rows.append([truth, lead.subject if face.match else "unknown", lead.subject, lead.score, face.threshold])
    print_table(["probe", "answer", "best lead", "score", "needed"], rows)
    say(
        f"In a clip these walk past, in turn: {', '.join(name if name in known else 'a stranger' for name in walkers)}."
    )
    print_table(
        ["from", "to", "answer", "best lead", "score", "needed"], map(_row, sorted(tracks, key=lambda each: each.start))
    )
    if save:
        _save(save, {name: people[name][:_PHOTOS] for name in known}, probes, clip)


def _row(track: Track) -> list[object]:
    lead = track.candidates[0]
    answer = lead.subject if track.match else "unknown"
    return [f"{track.start:.1f} s", f"{track.end:.1f} s", answer, lead.subject, lead.score, track.threshold]


def _save(folder: Path, people: dict[str, list[Path]], probes: dict[str, bytes], clip: bytes) -> None:
    from PIL import Image

    for name, photos in people.items():
        (folder / "people" / name).mkdir(parents=True, exist_ok=True)
        for number, photo in enumerate(photos, 1):
            Image.open(photo).save(folder / "people" / name / f"{number}.png")
    (folder / "probes").mkdir(exist_ok=True)
    for name, data in probes.items():
        (folder / "probes" / f"{name}.png").write_bytes(data)
    (folder / "door.mp4").write_bytes(clip)
    say(f"Wrote the photos to {folder / 'people'}, the probes to {folder / 'probes'} and {folder / 'door.mp4'}.")
