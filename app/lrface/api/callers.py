"""Who is calling, what they may do, and where their work runs."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

from anyio import from_thread
from fastapi import Depends, Request
from starlette.types import Receive

from lrface.api import parameters
from lrface.api.compreface.codes import PREFIX
from lrface.api.threads import Threads
from lrface.arrays import Pixels
from lrface.errors import ForbiddenError
from lrface.literals import ROLES, Role
from lrface.recognition.backbone import OnnxBackbone
from lrface.schemas.access import Key
from lrface.schemas.base import DEFAULT_COLLECTION
from lrface.services import spelling
from lrface.services.context import Context
from lrface.services.gallery_cache import Serving
from lrface.vision.decode import Picture, Upload
from lrface.vision.framing import AS_SENT, Framing

_SNAPSHOT_BYTES, _SNAPSHOT_PX, _SMALL_GALLERY = 16_000, 128 * 128, 20_000
_TINY_PX = 64 * 64  # which has room for few faces


class _DroppablePicture(Picture):
    """Ends its request's work, between two images, once the client has left."""

    def decode(self, enough_px: int | None = None) -> tuple[Pixels, float]:
        from_thread.check_cancelled()
        return super().decode(enough_px)


def droppable(uploads: Sequence[Upload], framing: Framing) -> list[Picture]:
    return [_DroppablePicture(each, framing) for each in uploads]


@dataclass(frozen=True)
class Caller:
    key: Key
    context: Context
    threads: Threads
    receive: Receive

    def collection(self, asked: str | None = None) -> str:
        if asked is None or asked == self.key.collection:
            return self.key.collection or DEFAULT_COLLECTION
        asked = spelling.collection(self.context, asked)
        if self.key.collection not in (None, asked):
            raise ForbiddenError("forbidden", "This key is confined to another collection.")
        return asked

    def person(self, subject: str, collection: str | None = None) -> tuple[str, str]:
        """The collection and the name that are meant. It may wait for the database."""
        collection = self.collection(collection)
        return collection, spelling.subject(self.context, collection, subject)

    async def compute[T](self, work: Callable[[], T]) -> T:
        """Heavy work that ends in a write, and so may wait for other writers."""
        return await self.threads.writes.run(work, self.receive)

    async def infer[T](self, work: Callable[[Serving], T]) -> T:
        """Heavy work that only reads."""
        return await self.threads.inference.run(lambda: work(self.context.gallery.current()), self.receive)

    async def run_inference[T](
        self,
        uploads: Sequence[Upload],
        work: Callable[[Serving, list[Picture]], T],
        collection: str | None = None,
        framing: Framing = AS_SENT,
    ) -> T:
        """Run `work` on images. One tiny image is done in place: a thread would cost a third as much again."""
        if snapshot := self.snapshot(uploads, collection, framing):
            serving, picture = snapshot
            if picture.area <= _TINY_PX and not serving.backbone:
                return work(serving, [picture])
        return await self.infer(lambda serving: work(serving, droppable(uploads, framing)))

    def snapshot(
        self, uploads: Sequence[Upload], collection: str | None, framing: Framing
    ) -> tuple[Serving, Picture] | None:
        """The image, if it is so small that the event loop may find its faces and judge a few, and nothing waits."""
        if len(uploads) > 1 or len(uploads[0].data) > _SNAPSHOT_BYTES:
            return None
        serving = self.context.gallery.if_ready()
        if not serving or isinstance(serving.backbone, OnnxBackbone):  # which may be a hundred times slower
            return None
        picture, people = Picture(uploads[0], framing), len(serving.indexes.get(collection or "", ()))
        return (serving, picture) if picture.area <= _SNAPSHOT_PX and people < _SMALL_GALLERY else None


def authorise(request: Request, role: Role, whole_service: bool = False) -> Caller:
    state = request.scope["state"]
    key: Key = state["key"]
    if ROLES.index(key.role) < ROLES.index(role):
        raise ForbiddenError(
            "forbidden", f"This needs a key with the {role} role, and this key has the {key.role} role."
        )
    if whole_service and key.collection:
        raise ForbiddenError("forbidden", "This concerns the whole service, and this key is confined to a collection.")
    if not request.scope["path"].startswith(PREFIX):  # CompreFace's clients send parameters that mean nothing here
        parameters.require_known(request)
    return Caller(key, state["context"], state["threads"], request.receive)


def _needs(role: Role, whole_service: bool = False) -> Callable[[Request], Awaitable[Caller]]:
    async def dependency(request: Request) -> Caller:
        return authorise(request, role, whole_service)

    return dependency


Identifier = Annotated[Caller, Depends(_needs("identify"))]
Monitor = Annotated[Caller, Depends(_needs("identify", whole_service=True))]
Enroller = Annotated[Caller, Depends(_needs("enrol"))]
Admin = Annotated[Caller, Depends(_needs("admin"))]
Owner = Annotated[Caller, Depends(_needs("admin", whole_service=True))]
