"""The weights that come with lrface."""

from functools import cache
from pathlib import Path

from lrface.recognition.edgeface import Adapter
from lrface.recognition.model import Model
from lrface.recognition.model_file import load
from lrface.recognition.network import NetworkMapping
from lrface.runtime import open_session
from lrface.vision.detector import CascadeDetector, Stages
from lrface.vision.doubts import Weights

DEFAULT = "default"
MODEL_IDS = (DEFAULT, "starter-lcpcm")

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it at its root.
FOLDER = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"
ADAPTER_FILE = FOLDER / "edgeface-adapter.safetensors"
CLUE_WEIGHTS = "detector-clues.json"


def model_file(model_id: str) -> bytes:
    return (FOLDER / f"{model_id}.lrface").read_bytes()


def trainable(network: str) -> Path:
    """The weights from which training goes on."""
    return FOLDER / "trainable" / f"{network}.safetensors"


@cache
def model(model_id: str = DEFAULT) -> Model:
    return load(model_file(model_id))


def network() -> NetworkMapping:
    mapping = model().mapping
    assert isinstance(mapping, NetworkMapping)
    return mapping


@cache
def adapter() -> Adapter:
    return Adapter.load(ADAPTER_FILE.read_bytes())


@cache
def detector() -> CascadeDetector:
    return cascade()


def cascade(**graphs: bytes) -> CascadeDetector:
    """The detector, with these graphs in the place of its stages of the same names."""
    stages = Stages(*(open_session(graphs.get(stage) or detector_graph(stage)) for stage in Stages._fields))
    return CascadeDetector(stages, Weights.model_validate_json((FOLDER / CLUE_WEIGHTS).read_bytes()))


def detector_graph(stage: str) -> bytes:
    return (FOLDER / f"detector-{stage}.onnx").read_bytes()
