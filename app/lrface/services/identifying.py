"""Name the faces in uploaded images, compare one with another, or only find them."""

from collections.abc import Sequence
from itertools import chain, islice

from lrface.arrays import Array
from lrface.errors import BadInputError
from lrface.recognition.portraits import LEAST_SHARE_IN_VIEW
from lrface.recognition.recogniser import Lead, Verdict
from lrface.schemas.faces import (
    Candidate,
    Comparison,
    Detected,
    Detection,
    Identified,
    IdentifiedFace,
    ImageDetections,
    ImageFaces,
    Verified,
)
from lrface.services.context import Context
from lrface.services.deciding import Judge
from lrface.services.gallery_cache import Serving
from lrface.services.locating import Located, locate
from lrface.services.observing import Observation, observe
from lrface.storage import lookups
from lrface.vision.decode import Picture


def detect(serving: Serving, pictures: Sequence[Picture]) -> Detected:
    results = []
    for picture, found in zip(pictures, locate(pictures, serving.detector, aligned=False), strict=True):
        faces = [each.detection for each in found]
        results.append(ImageDetections(filename=picture.upload.filename, faces=faces))
    return Detected(results=results)


def identify(
    serving: Serving, pictures: Sequence[Picture], judge: Judge, *, aligned: bool, top_k: int, same_person: bool = False
) -> Identified:
    located = locate(pictures, serving.detector, aligned)
    per_image, fused = _of_one_person(judge, located, top_k) if same_person else (named(judge, located, top_k), None)
    return as_reply(serving, pictures, per_image, fused)


def named(judge: Judge, located: Sequence[Sequence[Located]], top_k: int) -> list[list[IdentifiedFace]]:
    """The faces of each image. They are embedded and searched for together, but no image sways another's answer."""
    return _judged(judge, _observed(judge, located), top_k)


def as_reply(
    serving: Serving,
    pictures: Sequence[Picture],
    per_image: Sequence[list[IdentifiedFace]],
    fused: IdentifiedFace | None = None,
) -> Identified:
    results = [
        ImageFaces(filename=picture.upload.filename, faces=faces)
        for picture, faces in zip(pictures, per_image, strict=True)
    ]
    return Identified(model=serving.model_ref, results=results, fused=fused)


def _of_one_person(
    judge: Judge, located: Sequence[list[Located]], top_k: int
) -> tuple[list[list[IdentifiedFace]], IdentifiedFace | None]:
    """Each image's faces, and the one answer on their main faces, which are set aside for a closer look."""
    places = {row: main_face(found) for row, found in enumerate(located) if found}
    frames = observe(judge.recogniser, [located[row].pop(place) for row, place in places.items()], thorough=True)
    per_image = _observed(judge, located)
    for (row, place), frame in zip(places.items(), frames, strict=True):
        per_image[row].insert(place, frame)
    fused = _identified(max(frames, key=lambda each: each.quality), judge.frames(frames, top_k)) if frames else None
    return _judged(judge, per_image, top_k), fused


def _observed(judge: Judge, located: Sequence[Sequence[Located]]) -> list[list[Observation]]:
    seen = iter(observe(judge.recogniser, list(chain(*located))))
    return [list(islice(seen, len(found))) for found in located]


def _judged(judge: Judge, per_image: Sequence[Sequence[Observation]], top_k: int) -> list[list[IdentifiedFace]]:
    verdicts = judge.images(per_image, top_k)
    return [list(map(_identified, *image, strict=True)) for image in zip(per_image, verdicts, strict=True)]


def add_metadata(context: Context, collection: str, identified: Identified) -> None:
    faces = [*chain(*(result.faces for result in identified.results)), identified.fused]
    if matches := [face.match for face in faces if face and face.match]:
        with context.database.read() as connection:
            for match in matches:
                match.metadata = lookups.metadata_of(connection, collection, match.subject) or None


def main_face(found: Sequence[Located]) -> int:
    """As at enrolment: the largest that is mostly in the picture, or else the largest."""
    shares = (each.detection.box.width * each.detection.box.height / each.detection.size_px**2 for each in found)
    return next((place for place, share in enumerate(shares) if share > LEAST_SHARE_IN_VIEW), 0)


def figures(lead: Lead) -> dict[str, float]:
    return {"score": round(lead.score, 3), "stranger_chance": float(f"{lead.stranger_chance:.2g}")}


def _identified(seen: Observation, verdict: Verdict) -> IdentifiedFace:
    candidates = [Candidate(subject=lead.name, **figures(lead)) for lead in verdict.leads]
    return IdentifiedFace(
        **seen.detection.__dict__,
        match=None if verdict.reason else candidates[0],
        reason=verdict.reason,
        candidates=candidates,
        threshold=round(verdict.threshold, 3),
    )


def reference_from(serving: Serving, picture: Picture, aligned: bool) -> tuple[Array, Detection]:
    """The gallery vector of an image's main face, as the one photo of a person."""
    if not (found := locate([picture], serving.detector, aligned)[0]):
        raise BadInputError("no_face", f"No face was found in {picture.upload.filename}.")
    main = found[main_face(found)]
    return serving.recogniser.mapping.gallery([main.face]), main.detection


def verify(serving: Serving, picture: Picture, judge: Judge, reference: Detection | None, aligned: bool) -> Verified:
    """`judge` knows one person. The picture's faces share its stranger rate, since any of them may be that person."""
    seen = observe(judge.recogniser, locate([picture], serving.detector, aligned)[0], thorough=True)
    (verdicts,) = judge._replace(stranger_rate=judge.stranger_rate / max(1, len(seen))).images([seen])
    faces = [
        Comparison(
            **each.detection.__dict__,
            **figures(verdict.leads[0]),
            same=not verdict.reason,
            threshold=round(verdict.threshold, 3),
        )
        for each, verdict in zip(seen, verdicts, strict=True)
    ]
    same, score = max(((face.same, face.score) for face in faces), default=(False, None))
    return Verified(model=serving.model_ref, same=same, score=score, reference=reference, faces=faces)
