"""CompreFace's images and options. An image is a file or base64, and an option is in the query or beside the image."""

import base64
from typing import Annotated

from fastapi import Query, Request
from pydantic import BaseModel, BeforeValidator, ValidationError

from lrface.api import forms
from lrface.api.replies import invalid
from lrface.errors import BadInputError
from lrface.schemas.base import TypedName
from lrface.vision.decode import Upload

_MOST_PREDICTIONS = 100


def _decoded(value: object) -> object:
    """Either alphabet, padded or not, in lines or not, and bare or as a data URL."""
    if not isinstance(value, str):
        return value
    text = "".join(value.rpartition(",")[2].split()).rstrip("=").replace("-", "+").replace("_", "/")
    try:
        return Upload("image", base64.b64decode(text + "=" * (-len(text) % 4), validate=True))
    except ValueError as error:
        raise ValueError(f"is not base64 ({error})") from None


_Image = Annotated[forms.File, BeforeValidator(_decoded)]


class Options(BaseModel):
    """Of `face_plugins`, only calculator and landmarks do anything: lrface guesses nothing about a person."""

    limit: Annotated[int, BeforeValidator(lambda text: text or 0), Query(ge=0)] = 0
    prediction_count: Annotated[int, BeforeValidator(lambda text: text or 1), Query(ge=1)] = 1
    det_prob_threshold: Annotated[float, BeforeValidator(lambda text: text or 0), Query(ge=0, le=1)] = 0
    detect_faces: Annotated[bool, BeforeValidator(lambda text: True if text == "" else text)] = True
    face_plugins: Annotated[str, BeforeValidator(lambda text: text or "")] = ""

    @property
    def top_k(self) -> int:
        return min(self.prediction_count, _MOST_PREDICTIONS)


QueryOptions = Annotated[Options, Query()]


class OneImage(Options):
    file: _Image


class TwoImages(Options):
    source_image: _Image
    target_image: _Image


class NamedImage(BaseModel):
    file: _Image
    subject: TypedName | None = None


async def read[Form: (OneImage, TwoImages, NamedImage)](
    request: Request, form: type[Form], query: Options | None = None
) -> Form:
    """An option in the query wins over one in the body."""
    try:
        sent = await _read_body(request, form)
    except BadInputError as error:
        if error.code not in ("missing_field", "bad_form"):
            raise
        images = " and ".join(name for name, field in form.model_fields.items() if field.is_required())
        raise BadInputError("missing_part", f"Send {images} as a file, or as base64 in JSON.") from error
    return sent.model_copy(update={name: value for name, value in query or () if name in request.query_params})


async def _read_body[Form: (OneImage, TwoImages, NamedImage)](request: Request, form: type[Form]) -> Form:
    if not request.headers.get("content-type", "").startswith("application/json"):
        return await forms.read(request, form, lenient=True)
    try:
        return form.model_validate_json(await request.body() or b"{}")
    except ValidationError as error:
        raise invalid(error.errors()) from None
