"""EdgeFace-XS as a graph that is quick on a CPU: 8-bit matrix products, with the constants around them folded in.

It takes one crop at a time. Each product finds the range of its own input, so nothing needs calibrating, and a face's
vector never depends on the faces beside it. `recipes/edgenext.py` has the same network in its plain form.
"""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from lrface.arrays import Array
from lrface.vision.face import SIDE

_PATCH, _HEADS, _EPSILON = 4, 4, 1e-6
_BLOCKS = (3, 3, 9, 2)  # of each stage. The checkpoint's very last block has decayed to nothing
_WAVES, _LONGEST_WAVE = 16, 10_000
_MOST_WEIGHT = 63  # without VNNI, two products are summed in 16 bits, which larger weights would overflow
# A few huge values in these blocks would take the whole 8-bit range, and cause half of all the error.
_WITH_OUTLIERS = ("stages.1.blocks.2", "stages.2.blocks.7", "stages.3.blocks.1")
_CONTRIBUTED = "com.microsoft"


def quick_graph(weights: dict[str, Array]) -> bytes:
    """`weights` have the checkpoint's names. The input and the output are the plain graph's."""
    network = _Network({name.removeprefix("model."): weight for name, weight in weights.items()})
    graph = helper.make_graph(
        network.nodes,
        "edgeface",
        [helper.make_tensor_value_info("crops", TensorProto.FLOAT, (1, SIDE, SIDE, 3))],
        [helper.make_tensor_value_info(network.output, TensorProto.FLOAT, None)],
        network.constants,
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIBUTED, 1)]
    return bytes(helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString())


class _Network:
    """Each method adds a layer's nodes, and returns the name of its result. Maps are 1 x H x W x C."""

    def __init__(self, weights: dict[str, Array]) -> None:
        self._weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        maps, self._side = self._stem("crops"), SIDE // _PATCH
        for stage, blocks in enumerate(_BLOCKS):
            if stage:
                maps = self._downsampled(maps, f"stages.{stage}.downsample")
                self._side //= 2
            for block in range(blocks):
                maps = self._block(maps, f"stages.{stage}.blocks.{block}")
        pooled = self._norm(self._node("ReduceMean", maps, np.array([1, 2]), keepdims=0), "head.norm")
        self.output = self._node("Gemm", pooled, *self._layer("head.fc"), transB=1)

    def _node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [name := f"node{len(self.nodes)}"], **attributes))
        return name

    def _constant(self, values: Array) -> str:
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, name := f"constant{len(self.constants)}"))
        return name

    def _layer(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _scaled_layer(self, name: str, scales: str) -> tuple[Array, Array]:
        matrix, bias = self._layer(name)
        return matrix * self._weights[scales][:, None], bias * self._weights[scales]

    def _reshaped(self, values: str, *shape: int) -> str:
        return self._node("Reshape", values, np.array(shape))

    def _norm(self, maps: str, name: str) -> str:
        return self._node("LayerNormalization", maps, *self._layer(name), epsilon=_EPSILON)

    def _product(self, maps: str, matrix: Array, bias: Array) -> str:
        steps = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _MOST_WEIGHT
        rounded = np.rint(matrix.T / steps).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", maps, rounded, steps, "", bias, domain=_CONTRIBUTED)

    def _convolved(self, maps: str, kernels: Array, bias: Array, **attributes: Any) -> str:
        planes = self._node("Conv", self._node("Transpose", maps, perm=(0, 3, 1, 2)), kernels, bias, **attributes)
        return self._node("Transpose", planes, perm=(0, 2, 3, 1))

    def _depthwise(self, maps: str, kernels: Array, bias: Array) -> str:
        middle = kernels.shape[-1] // 2
        reach = min(middle, self._side - 1)  # the rest of a kernel only ever meets padding
        used = slice(middle - reach, middle + reach + 1)
        return self._convolved(maps, kernels[..., used, used], bias, group=len(kernels), pads=[reach] * 4)

    def _stem(self, crops: str) -> str:
        """Rows of interleaved colours are read as one plane, which spares transposing them."""
        kernels, bias = self._layer("stem.0")
        flat = kernels.transpose(0, 2, 3, 1).reshape(-1, 1, _PATCH, 3 * _PATCH)
        plane = self._reshaped(crops, 1, 1, SIDE, 3 * SIDE)
        planes = self._node("Conv", plane, flat / 127.5, bias - flat.sum(axis=(1, 2, 3)), strides=flat.shape[2:])
        return self._norm(self._node("Transpose", planes, perm=(0, 2, 3, 1)), "stem.1")

    def _downsampled(self, maps: str, name: str) -> str:
        return self._convolved(self._norm(maps, f"{name}.0"), *self._layer(f"{name}.1"), strides=(2, 2))

    def _block(self, maps: str, name: str) -> str:
        if f"{name}.conv_dw.weight" in self._weights:
            mixed = self._depthwise(maps, *self._layer(f"{name}.conv_dw"))
        else:
            mixed = self._scales(maps, name)
            mixed = self._node("Add", mixed, self._attention(self._norm(mixed, f"{name}.norm_xca"), name))
        return self._node("Add", maps, self._mlp(mixed, name))

    def _mlp(self, maps: str, name: str) -> str:
        (gain, offset), (matrix, bias) = self._layer(f"{name}.norm"), self._layer(f"{name}.mlp.fc1")
        normal = self._node("LayerNormalization", maps, np.ones_like(gain), epsilon=_EPSILON)
        hidden = self._node("Gelu", self._product(normal, matrix * gain, matrix @ offset + bias))
        matrix, bias = self._scaled_layer(f"{name}.mlp.fc2", f"{name}.gamma")
        if name in _WITH_OUTLIERS:
            return self._node("Add", self._node("MatMul", hidden, matrix.T), bias)
        return self._product(hidden, matrix, bias)

    def _scales(self, maps: str, name: str) -> str:
        """Each group of channels but the last is convolved, together with the result of the group before."""
        width = len(self._weights[f"{name}.gamma"])
        scales: list[str] = []
        start = 0
        while f"{name}.convs.{len(scales)}.weight" in self._weights:
            kernels, bias = self._layer(f"{name}.convs.{len(scales)}")
            part = self._channels(maps, start, start := start + len(bias))
            scales.append(self._depthwise(self._node("Add", part, scales[-1]) if scales else part, kernels, bias))
        mixed = self._node("Concat", *scales, self._channels(maps, start, width), axis=-1)
        if f"{name}.pos_embd.token_projection.weight" not in self._weights:
            return mixed
        projection, bias = self._layer(f"{name}.pos_embd.token_projection")
        return self._node("Add", mixed, _waves(self._side) @ projection[..., 0, 0].T + bias)

    def _channels(self, maps: str, start: int, stop: int) -> str:
        return self._node("Slice", maps, np.array([start]), np.array([stop]), np.array([-1]))

    def _attention(self, maps: str, name: str) -> str:
        """Channels attend to channels. Only matrices are transposed, which is quick."""
        (matrix, bias), places = self._layer(f"{name}.xca.qkv"), self._side**2
        rows = self._reshaped(maps, places, -1)
        queries, keys, values = (
            self._reshaped(self._node("Transpose", self._product(rows, *third)), _HEADS, -1, places)
            for third in zip(np.split(matrix, 3), np.split(bias, 3), strict=True)
        )
        units = (self._node("LpNormalization", each) for each in (queries, keys))
        cosines = self._node("FusedMatMul", *units, transB=1, domain=_CONTRIBUTED)
        shares = self._node("Softmax", self._node("Mul", cosines, self._weights[f"{name}.xca.temperature"]))
        mixed = self._node("Transpose", self._reshaped(self._node("MatMul", shares, values), -1, places))
        projected = self._product(mixed, *self._scaled_layer(f"{name}.xca.proj", f"{name}.gamma_xca"))
        return self._reshaped(projected, 1, self._side, self._side, -1)


def _waves(side: int) -> Array:
    """The sines and cosines that tell each place's row and column."""
    places = np.arange(1, side + 1) / (side + _EPSILON) * 2 * np.pi
    angles = places[:, None] / _LONGEST_WAVE ** (np.arange(_WAVES) / _WAVES)
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(side, -1)
    return np.concatenate(np.broadcast_arrays(waves[:, None], waves[None]), axis=-1)
