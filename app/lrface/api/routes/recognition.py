"""Enrol, identify, verify, detect and embed."""

import time
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    Field,
    PlainValidator,
    StringConstraints,
    field_validator,
)
from pydantic_core import from_json

from lrface.api import forms
from lrface.api.callers import Caller, Identifier, authorise, droppable
from lrface.api.forms import File
from lrface.api.replies import json_reply
from lrface.errors import BadInputError
from lrface.recognition.portraits import FaceChoice
from lrface.schemas.base import StrangerRate, TypedCollection, TypedName
from lrface.schemas.faces import Box, Detected, Embedded, Identified, Verified
from lrface.schemas.framing import Aspect, Rotation
from lrface.schemas.gallery import Enrolled, Metadata
from lrface.services import embeddings, enrolling, identifying, people
from lrface.services.gallery_cache import Serving
from lrface.services.locating import locate
from lrface.storage.faces import Terms
from lrface.vision.decode import Picture
from lrface.vision.framing import Framing

router = APIRouter(tags=["Recognition"])
_FACES_IN_PLACE = 2  # more would hold up the event loop


class FilesForm(BaseModel):
    images: list[File] = Field(min_length=1)


class DetectForm(FilesForm):
    rotate: Rotation = 0
    aspect: Aspect | None = Field(None, description="The true shape of a squeezed image before `rotate`, such as 16:9")

    @property
    def framing(self) -> Framing:
        return Framing.of(self.rotate, self.aspect)


class CropsForm(FilesForm):
    aligned: bool = Field(False, description="Each image is the face crop itself, so no detection runs")


class EmbedForm(DetectForm, CropsForm):
    pass


class ImagesForm(CropsForm):
    collection: TypedCollection | None = None


class JudgedForm(DetectForm, ImagesForm):
    stranger_rate: StrangerRate | None = Field(None, description="For this request, in place of the collection's")


class IdentifyForm(JudgedForm):
    top_k: int = Field(5, ge=1, le=100, description="How many candidates to give")
    same_person: bool = Field(False, description="The images are frames of one person: add a fused answer")


class VerifyForm(JudgedForm):
    subject: TypedName | None = Field(
        None, description="Compare one image with this person. Without it, send two: the reference first"
    )


class EnrollForm(ImagesForm):
    subject: TypedName
    face: FaceChoice = Field("only", description="Which face, in a photo with several of like size")
    box: Annotated[Box | None, PlainValidator(Box.of), forms.json_text("")] = Field(
        None, description="Which face of the one photo, as x,y,width,height: its box from /detect or /identify"
    )
    force: bool = Field(False, description="Also take photos that are unlike this person, or show somebody else")
    metadata: Annotated[
        Metadata | None, BeforeValidator(lambda text: from_json(str(text), allow_inf_nan=False)), forms.json_text("")
    ] = Field(None, description='A JSON object, such as {"team": "night"}. It replaces the person\'s metadata')
    consent: Annotated[str, StringConstraints(max_length=500, pattern=r"^[^\x00]*$")] | None = Field(
        None, description="Where consent is recorded"
    )
    expires_at: AwareDatetime | None = Field(
        None, description="When these faces are erased, such as 2031-01-31T00:00:00Z"
    )

    @field_validator("expires_at")
    @classmethod
    def _in_the_future(cls, moment: AwareDatetime) -> AwareDatetime:
        if moment.timestamp() <= time.time() or moment.year > 9000:
            raise ValueError("must lie in the future, and before the year 9000")
        return moment


@router.post("/identify", response_model=Identified, openapi_extra=forms.documented(IdentifyForm))
async def identify(request: Request) -> Response:
    """Name the faces in each image. Only `match` is an answer; `candidates` are leads.

    The body may also be one image itself, with the other fields in the query.
    """
    if forms.is_bare_file(request):
        # The form judges this query, so the check for stray parameters is not shown it.
        caller = authorise(Request({**request.scope, "query_string": b""}, request.receive), "identify")
        form = await forms.read_bare_file(request, IdentifyForm, "images")
    else:
        caller = authorise(request, "identify")
        form = await forms.read(request, IdentifyForm)
    collection = caller.collection(form.collection)

    def reply(identified: Identified) -> Response:
        if caller.key.role == "admin":
            identifying.add_metadata(caller.context, collection, identified)
        return json_reply(identified)

    def work(serving: Serving) -> Response:
        pictures, judge = droppable(form.images, form.framing), serving.judge(collection, form.stranger_rate)
        return reply(
            identifying.identify(
                serving, pictures, judge, aligned=form.aligned, top_k=form.top_k, same_person=form.same_person
            )
        )

    if not form.same_person and (snapshot := caller.snapshot(form.images, collection, form.framing)):
        return reply(await _identify_snapshot(caller, *snapshot, collection, form))
    return await caller.infer(work)


async def _identify_snapshot(
    caller: Caller, serving: Serving, picture: Picture, collection: str, form: IdentifyForm
) -> Identified:
    """Together with the snapshots that arrive with it, which is cheaper for each."""
    name = partial(identifying.named, serving.judge(collection, form.stranger_rate), top_k=form.top_k)
    (found,) = locate([picture], serving.detector, form.aligned)
    if len(found) > _FACES_IN_PLACE:
        (faces,) = await caller.threads.inference.run(lambda: name([found]), caller.receive)
    else:
        faces = await caller.threads.in_place.run(
            (id(serving), collection, form.stranger_rate, form.top_k), name, found
        )
    return identifying.as_reply(serving, [picture], [faces])


@router.post("/enroll", status_code=201, response_model=Enrolled, openapi_extra=forms.documented(EnrollForm))
async def enroll(request: Request) -> Response:
    """Add good photos of one person. Each that is unusable, or contradicts the gallery, is listed with its cause."""
    caller = authorise(request, "enrol")
    form = await forms.read(request, EnrollForm)
    if form.box and (len(form.images) > 1 or form.aligned or form.face != "only"):
        raise BadInputError("invalid_field", "box: it goes with one image, and with neither aligned nor face.")
    terms = Terms(form.consent, form.expires_at.timestamp() if form.expires_at else None)

    def work() -> Response:
        collection, subject = caller.person(form.subject, form.collection)
        enrolment = enrolling.Enrolment(
            subject,
            collection,
            form.aligned,
            form.box or form.face,
            form.metadata,
            terms,
            may_change=caller.key.role == "admin",
            force=form.force,
        )
        return json_reply(enrolling.enrol(caller.context, enrolment, form.images), 201)

    return await caller.compute(work)


@router.post("/verify", openapi_extra=forms.documented(VerifyForm))
async def verify(request: Request, caller: Identifier) -> Verified:
    """Is this that person? The reference is an enrolled `subject`, or the first of two images."""
    form = await forms.read(request, VerifyForm)
    collection = caller.collection(form.collection)
    if len(form.images) != (1 if form.subject else 2):
        raise BadInputError("invalid_field", "images: send one image and a subject, or two images and no subject.")

    def work(serving: Serving, pictures: list[Picture]) -> Verified:
        pictures[-1].framing = form.framing  # it describes the camera, which did not take the reference
        subject = caller.person(form.subject, collection)[1] if form.subject else None
        if subject:
            photos, reference = people.subject_vectors(caller.context, serving, collection, subject), None
        else:
            photos, reference = identifying.reference_from(serving, pictures[0], form.aligned)
        judge = serving.judge(collection, form.stranger_rate).against(photos, subject)
        return identifying.verify(serving, pictures[-1], judge, reference, form.aligned)

    return await caller.run_inference(form.images, work)


@router.post("/detect", openapi_extra=forms.documented(DetectForm))
async def detect(request: Request, caller: Identifier) -> Detected:
    """Find faces without naming them."""
    form = await forms.read(request, DetectForm)
    return await caller.run_inference(form.images, identifying.detect, framing=form.framing)


@router.post("/embed", openapi_extra=forms.documented(EmbedForm))
async def embed(request: Request, caller: Identifier) -> Embedded:
    """Give each face's embedding under the active model. Nothing is stored."""
    form = await forms.read(request, EmbedForm)
    return await caller.run_inference(
        form.images, lambda serving, pictures: embeddings.embed(serving, pictures, form.aligned), framing=form.framing
    )
