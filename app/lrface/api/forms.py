"""Multipart forms, validated by pydantic models that also describe them in the OpenAPI schema.

FastAPI's own form handling takes 3 to 7 times the CPU, spools faces over 1 MB to disk, and reads a whole upload
before it looks at the field's name.
"""

import io
import tempfile
from collections.abc import Iterable
from functools import cache
from typing import IO, Annotated, Any, Literal, NamedTuple, get_args
from urllib.parse import parse_qsl

from fastapi import Request
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header
from pydantic import BaseModel, PlainValidator, ValidationError, WithJsonSchema

from lrface.api.replies import invalid, unknown
from lrface.errors import BadInputError, DiskFullError, TooLargeError
from lrface.vision.decode import Upload

MAX_FILES = 256
MAX_FIELD_BYTES = 16_384
_MAX_FIELDS = 32
_BINARY = WithJsonSchema({"type": "string", "format": "binary"})
_Kind = Literal["text", "file", "files", "spooled"]


class Spooled(NamedTuple):
    file: IO[bytes]


def _only(kind: type) -> PlainValidator:
    def check(value: object) -> object:
        if not isinstance(value, kind):
            raise ValueError("must be a file, not text")
        return value

    return PlainValidator(check)


File = Annotated[Upload, _only(Upload), _BINARY]
DatasetFile = Annotated[Spooled | None, _only(Spooled), _BINARY]


def json_text(example: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "examples": [example]})


def documented(form: type[BaseModel], without: Iterable[str] = ()) -> dict[str, Any]:
    """A route's `openapi_extra`, without the fields that it documents as query parameters."""
    schema = _schema(form)
    for name in without:
        del schema["properties"][name]
    return {"requestBody": {"required": "required" in schema, "content": {"multipart/form-data": {"schema": schema}}}}


def _schema(form: type[BaseModel]) -> dict[str, Any]:
    schema = form.model_json_schema()
    for field in schema["properties"].values():
        # A form has no null: an optional field is left out.
        options = [option for option in field.pop("anyOf", []) if option.get("type") != "null"]
        field.update(options[0] if options else {})
        if "items" in field:
            field["items"]["examples"] = [""]  # what Swagger sends for a row with no file
        if field.get("default", "") is None:
            del field["default"]
            if field.get("format") != "binary":
                field["examples"] = [""]  # or Swagger would fill in the word "string", or the first choice
    return schema


async def read[Form: BaseModel](request: Request, form: type[Form], lenient: bool = False) -> Form:
    """`lenient` passes over the fields that the form lacks, which are otherwise refused."""
    fields = _Fields(_kinds(form), lenient)
    content_type, options = parse_options_header(request.headers.get("content-type", ""))
    if content_type == "multipart/form-data":
        await _read_parts(request, options.get("boundary", ""), fields)
    elif body := await request.body():
        if content_type != "application/x-www-form-urlencoded" or len(body) > _MAX_FIELDS * MAX_FIELD_BYTES:
            raise BadInputError("bad_form", "Send the request as multipart/form-data.")
        for name, value in parse_qsl(body.decode(errors="replace")):
            if fields.admits(name, is_file=False):
                fields.add(name, value)
    return _validated(form, fields)


def is_bare_file(request: Request) -> bool:
    """Whether the body is a file itself. By default curl calls it URL-encoded, and no such form has files."""
    content_type = request.headers.get("content-type", "").lower()
    return not content_type.startswith(("multipart/", "application/json"))


async def read_bare_file[Form: BaseModel](request: Request, form: type[Form], field: str) -> Form:
    """The body is the file of that field, and the other fields are in the query."""
    fields = _Fields(_kinds(form), lenient=False)
    for name, value in request.query_params.multi_items():
        if fields.admits(name, is_file=False) and value:
            fields.add(name, value)
    if body := await request.body():
        fields.add(field, Upload("image", body))
    return _validated(form, fields)


def _validated[Form: BaseModel](form: type[Form], fields: _Fields) -> Form:
    try:
        return form.model_validate(fields.values)
    except ValidationError as error:
        raise invalid(error.errors()) from None


@cache
def _kinds(form: type[BaseModel]) -> dict[str, _Kind]:
    return {
        name: _kind(form.model_fields[name].annotation, field) for name, field in _schema(form)["properties"].items()
    }


def _kind(annotation: object, schema: dict[str, Any]) -> _Kind:
    if Spooled in (annotation, *get_args(annotation)):
        return "spooled"
    return "files" if schema.get("type") == "array" else "file" if schema.get("format") == "binary" else "text"


class _Fields:
    """A form's values. Each field is judged by its name, before any of its bytes are kept."""

    def __init__(self, kinds: dict[str, _Kind], lenient: bool) -> None:
        self.kinds, self._lenient = kinds, lenient
        self._files = self._texts = 0
        self.values: dict[str, Any] = {}

    def admits(self, name: str, is_file: bool) -> bool:
        self._files, self._texts = self._files + is_file, self._texts + (not is_file)
        if self._files > MAX_FILES or self._texts > _MAX_FIELDS:
            raise TooLargeError("too_many_files", f"A request may have {MAX_FILES} files and {_MAX_FIELDS} fields.")
        if not (kind := self.kinds.get(name)):
            if self._lenient:
                return False
            raise unknown(name, "field", self.kinds)
        if is_file and kind == "text":
            raise BadInputError("invalid_field", f"{name}: must be text, not a file.")
        if name in self.values and kind != "files":
            raise BadInputError("invalid_field", f"{name}: given more than once.")
        return True

    def add(self, name: str, value: object) -> None:
        self.values[name] = [*self.values.get(name, ()), value] if self.kinds[name] == "files" else value


async def _read_parts(request: Request, boundary: str, fields: _Fields) -> None:
    sink: IO[bytes]
    try:
        with PushMultipartParser(boundary) as parser:
            async for chunk in request.stream():
                for event in parser.parse(chunk):
                    if isinstance(event, MultipartSegment):
                        name, filename = event.name or "", event.filename
                        wanted = fields.admits(name, is_file=filename is not None)
                        spooled = wanted and fields.kinds[name] == "spooled" and filename is not None
                        sink = tempfile.TemporaryFile() if spooled else io.BytesIO()  # noqa: SIM115
                    elif not wanted:
                        continue
                    elif event:
                        sink.write(event)
                        if filename is None and sink.tell() > MAX_FIELD_BYTES:
                            raise TooLargeError("field_too_large", f"{name}: a field may have {MAX_FIELD_BYTES} bytes.")
                    elif filename or sink.tell():  # browsers send what was left blank as an empty part
                        fields.add(name, _value(sink, filename))
    except MultipartError as error:
        raise BadInputError("bad_form", f"The multipart body is malformed: {error}.") from error
    except UnicodeDecodeError as error:
        raise BadInputError("bad_form", "The form's text is not UTF-8.") from error
    except OSError as error:
        raise DiskFullError("disk_full", f"The upload could not be kept: {error.strerror}.") from error


def _value(sink: IO[bytes], filename: str | None) -> Spooled | Upload | str:
    if not isinstance(sink, io.BytesIO):
        sink.flush()
        return Spooled(sink)
    return sink.getvalue().decode() if filename is None else Upload(filename or "image", sink.getvalue())
