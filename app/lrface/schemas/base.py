"""Names, and the error body."""

import unicodedata
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

DEFAULT_COLLECTION = "default"
MAX_NAME = 200


def clean_name(name: str) -> str:
    """One spelling for each name, however the keyboard or the file system composed it."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= MAX_NAME:
        raise ValueError(f"a name must have 1 to {MAX_NAME} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise ValueError("a name cannot hold control characters")
    if name in (".", ".."):
        raise ValueError("a name cannot be '.' or '..', which no URL can address")
    return name


Name = Annotated[str, AfterValidator(clean_name), Field(examples=["Ada Lovelace"])]
CollectionName = Annotated[str, AfterValidator(clean_name), Field(examples=[DEFAULT_COLLECTION])]


class Problem(BaseModel):
    code: str = Field(examples=["not_an_image"])
    message: str = Field(examples=["notes.txt is not an image."])


class ErrorReply(BaseModel):
    error: Problem
