"""Pretrained networks: a file of the user's, or a name that is fetched from huggingface.co."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lrface.errors import BadInputError, UnavailableError

NetworkRole = Literal["backbone", "detector"]


@dataclass(frozen=True)
class Published:
    role: NetworkRole
    repository: str
    filename: str
    sha256: str


CATALOGUE = {
    "yunet": Published(
        "detector",
        "opencv/face_detection_yunet",
        "face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
    "sface": Published(
        "backbone",
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec.onnx",
        "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    ),
}


def fetch(source: str, role: NetworkRole) -> bytes:
    """The ONNX file that a name or a path stands for."""
    known = [name for name, entry in CATALOGUE.items() if entry.role == role]
    if source in known:
        return download(CATALOGUE[source])
    if not Path(source).is_file():
        raise BadInputError(
            "unknown_network", f"The {role} '{source}' is neither a file nor one of: {', '.join(known)}."
        )
    return Path(source).read_bytes()


def download(entry: Published) -> bytes:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import

    cached = try_to_load_from_cache(entry.repository, entry.filename)
    if isinstance(cached, str) and _matches(data := Path(cached).read_bytes(), entry):
        return data
    try:
        path = hf_hub_download(entry.repository, entry.filename, force_download=True)
    except Exception as error:  # the client lets its HTTP library's errors through
        cause = " ".join(str(error.__cause__ or error).split())
        raise UnavailableError("download_failed", f"Could not download {entry.repository}: {cause}") from error
    if not _matches(data := Path(path).read_bytes(), entry):
        raise UnavailableError(
            "wrong_hash", f"{entry.filename} does not have the expected SHA-256, so it was not used."
        )
    return data


def _matches(data: bytes, entry: Published) -> bool:
    return hashlib.sha256(data).hexdigest() == entry.sha256
