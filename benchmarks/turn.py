"""Copy a backbone with its output turned by a random rotation, so that it is a stranger to the shipped network."""

from pathlib import Path

import numpy as np
import onnx
import typer
from scipy.stats import ortho_group


def main(source: Path, target: Path) -> None:
    model = onnx.load(source)
    output = model.graph.output[0]
    rotation = ortho_group.rvs(output.type.tensor_type.shape.dim[1].dim_value, random_state=0).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(rotation, "rotation"))
    model.graph.node.append(onnx.helper.make_node("MatMul", [output.name, "rotation"], ["turned"]))
    output.name = "turned"
    onnx.save(model, target)


if __name__ == "__main__":
    typer.run(main)
