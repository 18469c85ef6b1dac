"""ONNX Runtime sessions, set up the one way that every network here runs."""

from collections.abc import Sequence
from typing import TypeAlias

import onnxruntime

from lrface.errors import BadInputError

CPU = ("CPUExecutionProvider",)
Session: TypeAlias = onnxruntime.InferenceSession


def open_session(graph: bytes, providers: Sequence[str] = CPU, any_size: bool = False) -> Session:
    """One thread a call: requests and workers are the parallelism, and pools would multiply."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # An arena saves page faults, but keeps the memory of the largest input ever seen.
    options.enable_cpu_mem_arena = not any_size
    options.enable_mem_pattern = False
    return Session(graph, options, providers=list(providers))


def require_providers(providers: Sequence[str]) -> None:
    """ONNX Runtime would fall back to the CPU with no more than a warning."""
    available = onnxruntime.get_available_providers()
    if missing := [name for name in providers if name not in available]:
        raise BadInputError("bad_provider", f"ONNX Runtime has no {', '.join(missing)}. It has {', '.join(available)}.")
