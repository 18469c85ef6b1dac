"""EdgeFace-XS as the gallery mapping, and a copy that is tuned to small faces as the probe mapping.

lrface ships none of EdgeFace's weights. The adapter holds the network's graph, with the differences that tuning made
in the place of weights, and both networks are put together from it and the authors' checkpoint.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, FiniteFloat

from lrface.arrays import Array
from lrface.recognition import array_file
from lrface.recognition.calibration import Calibration
from lrface.recognition.checkpoint import state_dict
from lrface.recognition.curve import Curve
from lrface.recognition.mapping import unit
from lrface.recognition.normaliser import CohortSettings, Normaliser
from lrface.runtime import CPU, Session, open_session, spread
from lrface.vision.face import SIDE, Face

DIMENSION = 192
_USUAL_LEVEL, _USUAL_CONTRAST, _LEAST_VARIANCE = 120, 55, 16


class AdapterSettings(BaseModel, frozen=True):
    tuned_below_px: FiniteFloat  # a larger probe goes through the untouched network
    share: Curve  # of the score, by the probe's size; the rest is the built-in networks'
    cohort: CohortSettings
    calibration: Calibration  # of that fusion


@dataclass(frozen=True, eq=False)
class Adapter:
    graph: bytes
    settings: AdapterSettings
    normaliser: Normaliser

    @classmethod
    def load(cls, data: bytes) -> Self:
        manifest, arrays = array_file.read(data)
        settings = AdapterSettings.model_validate_json(manifest)
        normaliser = Normaliser(settings.cohort, arrays["cohort"].astype(np.float32), arrays["whitening"])
        return cls(arrays["graph"].tobytes(), settings, normaliser)

    def added_to(self, checkpoint: dict[str, Array]) -> dict[str, Array]:
        """The tuned network's weights."""
        from lrface.recognition.graphs import weights_of

        differences = weights_of(self.graph)
        return {name: weight + differences.get(name, 0) for name, weight in checkpoint.items()}

    def dump(self) -> bytes:
        assert self.normaliser.whitening is not None
        arrays = {"cohort": self.normaliser.cohort.astype(np.float16), "whitening": self.normaliser.whitening}
        return array_file.write(self.settings, {**arrays, "graph": np.frombuffer(self.graph, np.uint8)})


@dataclass(frozen=True, eq=False)
class EdgeFace:
    adapter: Adapter
    checkpoint: bytes = field(repr=False)
    providers: Sequence[str] = CPU
    dimension = DIMENSION

    def embed(self, faces: Sequence[Face]) -> Array:
        return self._embedded(faces, tuned_below_px=0)

    def embed_probes(self, faces: Sequence[Face]) -> Array:
        return self._embedded(faces, self.adapter.settings.tuned_below_px)

    def _embedded(self, faces: Sequence[Face], tuned_below_px: float) -> Array:
        sessions, basis = self._networks

        def run(face: Face) -> Array:
            crops, tuned = face.crop(SIDE)[None].astype(np.float32), face.size_px < tuned_below_px
            (output,) = sessions[tuned].run(None, {"crops": well_exposed(crops) if tuned else crops})
            return np.asarray(output[0] @ basis)

        return unit(np.array(spread(run, faces)))

    @cached_property
    def _networks(self) -> tuple[dict[bool, Session], Array]:
        from lrface.recognition.edgeface_graph import quick_graph  # onnx is slow to import
        from lrface.recognition.graphs import with_weights

        untouched, sessions = state_dict(self.checkpoint), {}
        for tuned in (False, True):
            weights = _without_specks(self.adapter.added_to(untouched) if tuned else untouched)
            # Other providers lack the 8-bit operators.
            graph = quick_graph(weights) if tuple(self.providers) == CPU else with_weights(self.adapter.graph, weights)
            sessions[tuned] = open_session(graph, self.providers)
        return sessions, output_basis(untouched)


def _without_specks(weights: dict[str, Array]) -> dict[str, Array]:
    """Weight decay has left some weights so small that arithmetic on them is slow."""
    return {name: np.where(np.abs(weight) > 1e-9, weight, 0) for name, weight in weights.items()}


def well_exposed(crops: Array) -> Array:
    """What the tuned network is shown: each crop at the usual level and contrast."""
    centred = crops - crops.mean(axis=(1, 2, 3), keepdims=True)
    variance = np.einsum("nijk,nijk->n", centred, centred)[:, None, None, None] / centred[0].size
    return np.asarray(centred * (_USUAL_CONTRAST / np.sqrt(variance + _LEAST_VARIANCE)) + _USUAL_LEVEL)


def output_basis(weights: dict[str, Array]) -> Array:
    """Orthonormal axes for the 512 outputs, which are an affine map of 192 numbers whose sum is zero."""
    matrix, bias, gain, offset = (
        weights[f"model.head.{name}"].astype(np.float64)
        for name in ("fc.weight", "fc.bias", "norm.weight", "norm.bias")
    )
    linear, constant = matrix * gain, matrix @ offset + bias
    axes, triangle = np.linalg.qr(linear - linear.mean(axis=1, keepdims=True) + constant[:, None] / DIMENSION**0.5)
    return np.asarray(axes * np.sign(np.diag(triangle)), np.float32)  # the signs make it the same on every machine
