"""lrface's errors as CompreFace's statuses and codes."""

from lrface.errors import BadInputError, LrfaceError

PREFIX = "/api/v1/"
_CODES = {
    "missing_key": (400, 20),
    "wrong_key": (404, 10),
    "no_face": (400, 28),
    "several_faces": (400, 31),
    "not_an_image": (400, 21),
    "damaged_image": (400, 21),
    "heic_not_installed": (400, 21),
    "missing_field": (400, 33),
    "missing_part": (400, 34),
    "subject_exists": (400, 43),
    "unknown_subject": (404, 42),
    "unknown_face": (404, 44),
}
_INVALID_VALUE, _UNDEFINED = 26, 0


def translate(error: LrfaceError) -> tuple[int, int]:
    return _CODES.get(
        error.code, (400, _INVALID_VALUE) if isinstance(error, BadInputError) else (error.status, _UNDEFINED)
    )
