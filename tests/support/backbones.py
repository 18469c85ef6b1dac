"""ArcFace-style backbones for tests: the shipped network behind a 112 px input, with its output turned."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy.stats import ortho_group

from lrface.recognition import shipped


def backbone(path, scale=1.0, matrix=None):
    """It expects pixels divided by `scale`."""
    model = onnx.load_from_string(shipped.network().graphs["heavy"])
    graph = model.graph
    turn = np.vstack([ortho_group.rvs(128, random_state=0), np.zeros(128)]) if matrix is None else matrix
    graph.initializer.extend(
        [numpy_helper.from_array(turn.astype(np.float32), "turn"), numpy_helper.from_array(np.float32(scale), "scale")]
    )
    nodes = [
        helper.make_node("Mul", ["data", "scale"], ["pixels"]),
        helper.make_node("AveragePool", ["pixels"], ["halved"], kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("Transpose", ["halved"], ["last"], perm=[0, 2, 3, 1]),
        helper.make_node("Cast", ["last"], ["crops"], to=onnx.TensorProto.UINT8),
        *graph.node,
        helper.make_node("MatMul", ["output", "turn"], ["embedding"]),
    ]
    source = helper.make_tensor_value_info("data", onnx.TensorProto.FLOAT, [1, 3, 112, 112])
    result = helper.make_tensor_value_info("embedding", onnx.TensorProto.FLOAT, [1, 128])
    model.graph.CopyFrom(helper.make_graph(nodes, "stand-in", [source], [result], graph.initializer))
    onnx.save(model, path)
    return path
