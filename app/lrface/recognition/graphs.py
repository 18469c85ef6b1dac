"""Checks and rewrites of ONNX graphs."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from lrface.arrays import Array

_PLAIN_OPERATORS = frozenset(
    {"Add", "Div", "Mul", "Sqrt", "Sub", "Clip", "Gelu", "Relu", "Softmax", "ReduceL2", "ReduceMean"}
    | {"Conv", "Gemm", "MatMul", "LayerNormalization", "QuantizeLinear", "DequantizeLinear"}
    | {"Cast", "Concat", "Constant", "Flatten", "Identity", "Reshape", "Split", "Squeeze", "Transpose"}
)


def require_plain(graph: bytes) -> None:
    """Refuse a graph that could loop or read files. lrface's own networks use few operators."""
    model = onnx.load_from_string(graph)
    if strange := {node.op_type for node in model.graph.node if node.domain or node.op_type not in _PLAIN_OPERATORS}:
        raise ValueError(f"its network uses the operators {sorted(strange)}")
    tensors = [*model.graph.initializer, *(field.t for node in model.graph.node for field in node.attribute)]
    sparse = any(field.HasField("sparse_tensor") for node in model.graph.node for field in node.attribute)
    if sparse or model.functions or model.graph.sparse_initializer or any(tensor.external_data for tensor in tensors):
        raise ValueError("its network refers to data or code outside its graph")


def prepared_backbone(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    # Older exporters list the weights as inputs, which stops ONNX Runtime from folding them.
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [source for source in model.graph.input if source.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    prelu_as_convolutions(model)
    return bytes(model.SerializeToString())


def weights_of(graph: bytes) -> dict[str, Array]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load_from_string(graph).graph.initializer}


def with_weights(graph: bytes, weights: dict[str, Array]) -> bytes:
    """The graph with these weights in the place of its own of the same names."""
    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name], tensor.name))
    return bytes(model.SerializeToString())


def with_free_image_size(graph: bytes) -> bytes:
    """The published YuNet declares 640 x 640, though it is convolutional throughout."""
    model = onnx.load_from_string(graph)
    height, width = model.graph.input[0].type.tensor_type.shape.dim[2:]
    height.dim_param, width.dim_param = "height", "width"
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())


def prelu_as_convolutions(model: onnx.ModelProto) -> None:
    """Write PReLU(y) as y + (1 - slope) ReLU(-y), in per-channel convolutions.

    ONNX Runtime leaves its fast blocked layout at every PReLU, which is most of the time that
    an ArcFace-style network takes on a CPU.
    """
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        slopes = constants.get(node.input[1]) if node.op_type == "PRelu" else None
        if slopes is None or list(slopes.dims[-2:]) != [1, 1] or np.prod(slopes.dims) < 2:
            nodes.append(node)
            continue
        slope = numpy_helper.to_array(slopes).reshape(-1, 1, 1, 1)
        source, name, channels = node.input[0], node.output[0], len(slope)
        graph.initializer.append(numpy_helper.from_array(-np.ones_like(slope), f"{name}/minus"))
        graph.initializer.append(numpy_helper.from_array(1 - slope, f"{name}/rest"))
        nodes += [
            helper.make_node("Conv", [source, f"{name}/minus"], [f"{name}/1"], group=channels, kernel_shape=[1, 1]),
            helper.make_node("Relu", [f"{name}/1"], [f"{name}/2"]),
            helper.make_node("Conv", [f"{name}/2", f"{name}/rest"], [f"{name}/3"], group=channels, kernel_shape=[1, 1]),
            helper.make_node("Add", [f"{name}/3", source], [name]),
        ]
    del graph.node[:]
    graph.node.extend(nodes)
