"""Do the work of requests that arrive together in one go, on the event loop. None waits for others to arrive."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Any


class Batches:
    def __init__(self) -> None:
        self._open: dict[Hashable, list[tuple[Any, asyncio.Future[Any]]]] = {}

    async def run[Piece, Result](
        self, kind: Hashable, work: Callable[[list[Piece]], Sequence[Result]], piece: Piece
    ) -> Result:
        """`work` gives a result for each piece. Pieces of one kind may be given to any of their callers' `work`."""
        loop = asyncio.get_running_loop()
        if kind not in self._open:
            loop.call_soon(self._finish, kind, work)
        result: asyncio.Future[Result] = loop.create_future()
        self._open.setdefault(kind, []).append((piece, result))
        return await result

    def _finish(self, kind: Hashable, work: Callable[[list[Any]], Sequence[Any]]) -> None:
        waiting = [(piece, result) for piece, result in self._open.pop(kind) if not result.cancelled()]
        if not waiting:
            return
        try:
            for (_, result), value in zip(waiting, work([piece for piece, _ in waiting]), strict=True):
                result.set_result(value)
        except Exception as error:
            for _, result in waiting:
                if not result.done():
                    result.set_exception(error)
