"""Where blocking work runs. Each kind has threads of its own, so that none waits for a slot that another holds."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, Self

from anyio import CancelScope, CapacityLimiter, move_on_after, to_thread
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from lrface.api.batching import Batches
from lrface.errors import UnavailableError
from lrface.settings import available_cores

_MOST_CORES = 8
_LOOKUP_THREADS, _LOOKUP_WAIT_SECONDS = 4, 5


def overloaded() -> UnavailableError:
    return UnavailableError("overloaded", "The service is busy. Try again shortly.")


class Lookups:
    """For quick reads. They come before the limit on requests, so a deadline bounds their queue."""

    def __init__(self) -> None:
        self._slots = CapacityLimiter(_LOOKUP_THREADS)

    async def run[T](self, work: Callable[[], T]) -> T:
        with move_on_after(_LOOKUP_WAIT_SECONDS):  # it ends only the wait for a slot
            return await to_thread.run_sync(work, limiter=self._slots)
        raise overloaded()


class Computations:
    """Only as many at once as there are cores to run them."""

    def __init__(self) -> None:
        self._slots = CapacityLimiter(1 + min(_MOST_CORES, available_cores()))

    async def run[T](self, work: Callable[[], T], receive: Receive) -> T:
        """Once the client has left, `work` is not begun, and `anyio.from_thread.check_cancelled` ends it."""
        with CancelScope() as wanted:
            watcher = asyncio.create_task(_cancel_on_disconnect(receive, wanted))
            try:
                return await to_thread.run_sync(work, limiter=self._slots)
            finally:
                watcher.cancel()
        raise ClientDisconnect


async def _cancel_on_disconnect(receive: Receive, scope: CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


class Threads(NamedTuple):
    """Routes that are plain functions run on none of these, but on the framework's threads."""

    keys: Lookups
    health: Lookups
    inference: Computations
    writes: Computations
    in_place: Batches  # for what takes less time than handing it to a thread is worth

    @classmethod
    def create(cls) -> Self:
        return cls(Lookups(), Lookups(), Computations(), Computations(), Batches())
