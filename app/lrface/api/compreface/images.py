"""CompreFace's routes that take an image."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request

from lrface.api import forms
from lrface.api.callers import Enroller, Identifier
from lrface.api.compreface import inputs
from lrface.api.compreface.inputs import NamedImage, OneImage, Options, QueryOptions, TwoImages
from lrface.api.compreface.similarity import similarity
from lrface.errors import BadInputError
from lrface.schemas.base import TypedName
from lrface.schemas.faces import Detection
from lrface.services import embeddings, enrolling, identifying, people
from lrface.services.deciding import Judge
from lrface.services.gallery_cache import Serving
from lrface.services.locating import locate
from lrface.vision.decode import Picture

router = APIRouter(prefix="/api/v1", tags=["CompreFace"])
Reply = dict[str, Any]
_ONE_IMAGE = forms.documented(OneImage, without=Options.model_fields)


def _likely[Found: Detection](faces: Sequence[Found], options: Options) -> list[Found]:
    if not (likely := [face for face in faces if (face.confidence or 1) >= options.det_prob_threshold]):
        raise BadInputError("no_face", "No face is found in the given image")
    return likely


def _described[Found: Detection](
    serving: Serving, picture: Picture, faces: Sequence[Found], options: Options, aligned: bool = False
) -> list[tuple[Found, Reply]]:
    """The faces that the options ask for, each with its box and what the plugins add."""
    wanted = _likely(faces, options)[: options.limit or None]
    replies: list[tuple[Found, Reply]] = [(face, {"box": _box(face)}) for face in wanted]
    plugins = options.face_plugins.replace(" ", "").split(",")
    if "landmarks" in plugins:
        for face, reply in replies:
            reply["landmarks"] = [[round(x), round(y)] for x, y in face.landmarks]
    if "calculator" in plugins:
        (found,) = locate([picture], serving.detector, aligned)
        at = {tuple(each.detection.landmarks): each.face for each in found}
        vectors = embeddings.of_faces(serving, [at[tuple(face.landmarks)] for face in wanted])
        for (_, reply), vector in zip(replies, vectors, strict=True):
            reply["embedding"] = vector
    return replies


def _box(face: Detection) -> Reply:
    box = face.box
    return {
        "probability": face.confidence or 1.0,
        "x_min": box.x,
        "y_min": box.y,
        "x_max": box.x + box.width,
        "y_max": box.y + box.height,
    }


def _compared(serving: Serving, picture: Picture, judge: Judge, options: Options) -> list[Reply]:
    verified = identifying.verify(serving, picture, judge, None, aligned=False)
    return [
        reply | {"similarity": similarity(face.score, face.threshold, face.same)}
        for face, reply in _described(serving, picture, verified.faces, options)
    ]


@router.post("/recognition/recognize", openapi_extra=_ONE_IMAGE)
async def recognize(request: Request, caller: Identifier, query: QueryOptions) -> Reply:
    form = await inputs.read(request, OneImage, query)
    collection, aligned = caller.collection(), not form.detect_faces

    def work(serving: Serving, pictures: list[Picture]) -> Reply:
        identified = identifying.identify(
            serving, pictures, serving.judge(collection), aligned=aligned, top_k=form.top_k
        )
        result = []
        for face, reply in _described(serving, pictures[0], identified.results[0].faces, form, aligned):
            subjects = [
                {"subject": each.subject, "similarity": similarity(each.score, face.threshold, each == face.match)}
                for each in face.candidates
            ]
            result.append(reply | {"subjects": subjects})
        return {"result": result}

    return await caller.run_inference([form.file], work, collection)


@router.post("/recognition/faces", status_code=201, openapi_extra=forms.documented(NamedImage, without=["subject"]))
async def add_face(request: Request, caller: Enroller, subject: TypedName | None = None) -> Reply:
    """`subject` may also be a field of the form."""
    form = await inputs.read(request, NamedImage)
    if not (typed := subject or form.subject):
        raise BadInputError("missing_field", "subject: Field required.")

    def work() -> Reply:
        collection, name = caller.person(typed)
        enrolment = enrolling.Enrolment(name, collection, may_change=caller.key.role == "admin", force=True)
        return {"image_id": enrolling.enrol(caller.context, enrolment, [form.file]).faces[0].id, "subject": name}

    return await caller.compute(work)


@router.post("/recognition/faces/{image_id}/verify", openapi_extra=_ONE_IMAGE)
async def verify_enrolled(request: Request, caller: Identifier, image_id: str, query: QueryOptions) -> Reply:
    form = await inputs.read(request, OneImage, query)

    def work(serving: Serving, pictures: list[Picture]) -> Reply:
        photo = people.face_vectors(caller.context, serving, image_id, caller.collection())
        return {"result": _compared(serving, pictures[0], serving.judge(caller.collection()).against(photo), form)}

    return await caller.run_inference([form.file], work)


@router.post("/detection/detect", openapi_extra=_ONE_IMAGE)
async def detect_faces(request: Request, caller: Identifier, query: QueryOptions) -> Reply:
    form = await inputs.read(request, OneImage, query)

    def work(serving: Serving, pictures: list[Picture]) -> Reply:
        faces = identifying.detect(serving, pictures).results[0].faces
        return {"result": [reply for _, reply in _described(serving, pictures[0], faces, form)]}

    return await caller.run_inference([form.file], work)


@router.post("/verification/verify", openapi_extra=forms.documented(TwoImages, without=Options.model_fields))
async def verify_pair(request: Request, caller: Identifier, query: QueryOptions) -> Reply:
    form = await inputs.read(request, TwoImages, query)

    def work(serving: Serving, pictures: list[Picture]) -> Reply:
        source, target = pictures
        (found,) = locate([source], serving.detector, aligned=False)
        if len(likely := _likely([each.detection for each in found], form)) > 1:
            raise BadInputError("several_faces", "More than one face in the source image")
        photo = serving.recogniser.mapping.gallery([each.face for each in found if each.detection in likely])
        ((_, reference),) = _described(serving, source, likely, form)
        matches = _compared(serving, target, serving.judge(caller.collection()).against(photo), form)
        return {"result": [{"source_image_face": reference, "face_matches": matches}]}

    return await caller.run_inference([form.source_image, form.target_image], work)
