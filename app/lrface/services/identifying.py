"""Name the faces in images, compare one with another, or only find them."""

from collections.abc import Sequence

import numpy as np

from lrface.arrays import Array
from lrface.errors import BadInputError
from lrface.gallery.current import Snapshot
from lrface.imaging.decode import Picture
from lrface.recognition import mapping
from lrface.recognition.mapping import Probes
from lrface.schemas.faces import (
    Candidate,
    Comparison,
    Detected,
    Detection,
    Face,
    Identified,
    ImageDetections,
    ImageFaces,
    Verified,
)
from lrface.services.finding import require_modest, sightings


def detect(snapshot: Snapshot, pictures: Sequence[Picture]) -> Detected:
    require_modest(pictures)
    results = []
    for picture in pictures:
        faces = [each.detection for each in sightings(picture, snapshot.detector, aligned=False)]
        results.append(ImageDetections(filename=picture.upload.filename, faces=faces))
    return Detected(results=results)


def identify(
    snapshot: Snapshot,
    pictures: Sequence[Picture],
    collection: str,
    stranger_rate: float,
    *,
    aligned: bool,
    top_k: int,
    same_person: bool = False,
) -> Identified:
    require_modest(pictures)
    per_image = [sightings(picture, snapshot.detector, aligned) for picture in pictures]
    seen = [each for found in per_image for each in found]
    ends = np.cumsum([len(found) for found in per_image]).tolist()
    faces, together = [], None
    if seen:
        probes = snapshot.recogniser.probe([each.face for each in seen], thorough=same_person)
        faces = _name(snapshot, probes, [each.detection for each in seen], collection, stranger_rate, top_k)
        if same_person:
            largest = [end - len(found) for end, found in zip(ends, per_image, strict=True) if found]
            frames = Probes(probes.vectors[largest], probes.quality[largest])
            probe = mapping.fused(frames, snapshot.recogniser.mapping.parts)
            best = seen[largest[int(probes.quality[largest].argmax())]].detection
            (together,) = _name(snapshot, probe, [best], collection, stranger_rate, top_k)
    results = [
        ImageFaces(filename=picture.upload.filename, faces=faces[end - len(found) : end])
        for picture, found, end in zip(pictures, per_image, ends, strict=True)
    ]
    return Identified(model=snapshot.model_ref, results=results, fused=together)


def _name(
    snapshot: Snapshot, probes: Probes, places: Sequence[Detection], collection: str, stranger_rate: float, top_k: int
) -> list[Face]:
    index = snapshot.index(collection)
    nearest = index.search(probes.vectors, max(top_k, snapshot.recogniser.shortlist))
    verdicts = snapshot.recogniser.decide(probes, nearest.cosines, nearest.vectors, len(index), stranger_rate)
    all_scores, threshold = verdicts.scores[:, :top_k].astype(float).round(3).tolist(), round(verdicts.threshold, 3)
    faces = []
    for place, names, scores, reason in zip(places, nearest.names, all_scores, verdicts.reasons, strict=True):
        candidates = [{"subject": name, "score": score} for name, score in zip(names, scores, strict=False)]
        match = None if reason else Candidate(subject=names[0], score=scores[0])
        faces.append(Face(**place.__dict__, match=match, reason=reason, candidates=candidates, threshold=threshold))
    return faces


def reference_from(snapshot: Snapshot, picture: Picture, aligned: bool) -> tuple[Array, Detection]:
    """The gallery vector of an image's largest face."""
    if not (found := sightings(picture, snapshot.detector, aligned)):
        raise BadInputError("no_face", f"No face was found in {picture.upload.filename}.")
    return snapshot.recogniser.mapping.gallery([found[0].face])[0], found[0].detection


def verify(
    snapshot: Snapshot,
    picture: Picture,
    template: Array,
    reference: Detection | None,
    stranger_rate: float,
    aligned: bool,
) -> Verified:
    faces = []
    if seen := sightings(picture, snapshot.detector, aligned):
        probes = snapshot.recogniser.probe([each.face for each in seen], thorough=True)
        verdicts = snapshot.recogniser.decide(
            probes, probes.vectors @ template[:, None], template[None, None], 1, stranger_rate
        )
        faces = [
            Comparison(
                **each.detection.__dict__,
                same=not reason,
                score=round(score, 3),
                threshold=round(verdicts.threshold, 3),
            )
            for each, reason, score in zip(seen, verdicts.reasons, verdicts.scores[:, 0].tolist(), strict=True)
        ]
    same, score = (faces[0].same, faces[0].score) if faces else (False, None)
    return Verified(model=snapshot.model_ref, same=same, score=score, reference=reference, faces=faces)
