"""ONNX Runtime sessions, set up the one way that every network here runs, and sharing work among the cores."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import onnxruntime

from lrface.errors import BadInputError
from lrface.settings import available_cores

CPU = ("CPUExecutionProvider",)
type Session = onnxruntime.InferenceSession
_MOST_THREADS = 8


def open_session(graph: bytes, providers: Sequence[str] = CPU, any_size: bool = False) -> Session:
    """One thread a call: ONNX Runtime's own pools spin, and would take the cores from other requests."""
    onnxruntime.disable_telemetry_events()  # Windows has a second channel, which the environment does not close
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # An arena saves page faults, but keeps the memory of the largest input ever seen.
    options.enable_cpu_mem_arena = not any_size
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(graph, options, providers=list(providers))


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool a process, since a fork inherits no threads."""
    return ThreadPoolExecutor(min(_MOST_THREADS, available_cores()), f"spread-{process}")


def spread[Piece, Result](work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
    """Share a request's pieces among the cores, if they are enough to repay it. `work` must not call this again."""
    pieces = list(pieces)
    return list(_threads(os.getpid()).map(work, pieces) if len(pieces) > 2 else map(work, pieces))


def read_ahead[Piece](pieces: Iterator[Piece], count: int) -> Generator[Piece]:
    """Make the next pieces on another core, while these are used. Close it before closing what `pieces` reads."""
    reader = ThreadPoolExecutor(1, "read-ahead")
    try:
        coming = deque(reader.submit(next, pieces, None) for _ in range(count))
        while (piece := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, pieces, None))
            yield piece
    finally:
        reader.shutdown(cancel_futures=True)


def require_providers(providers: Sequence[str]) -> None:
    """ONNX Runtime would fall back to the CPU with no more than a warning."""
    available = onnxruntime.get_available_providers()
    if missing := [name for name in providers if name not in available]:
        raise BadInputError("bad_provider", f"ONNX Runtime has no {', '.join(missing)}. It has {', '.join(available)}.")
