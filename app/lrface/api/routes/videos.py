"""Follow and name the faces in a clip."""

from fastapi import APIRouter, Request
from pydantic import Field

from lrface.api import forms
from lrface.api.callers import Identifier
from lrface.api.routes.sightings import RecordingForm
from lrface.errors import BadInputError
from lrface.schemas.base import StrangerRate, TypedCollection
from lrface.schemas.framing import Aspect, Rotation
from lrface.schemas.sightings import RecordId
from lrface.schemas.videos import Video
from lrface.services import videos
from lrface.vision.framing import Framing

router = APIRouter(prefix="/videos", tags=["Videos"])


class VideoForm(RecordingForm):
    video: forms.DatasetFile
    collection: TypedCollection | None = None
    stranger_rate: StrangerRate | None = Field(None, description="For each track, in place of the collection's")
    rotate: Rotation = 0
    aspect: Aspect | None = Field(None, description="The true shape of a squeezed video before `rotate`, such as 16:9")
    record: bool = Field(False, description="Record a sighting of each track that gets a name")


@router.post("", status_code=202, openapi_extra=forms.documented(VideoForm))
async def submit_video(request: Request, caller: Identifier) -> Video:
    """Queue a clip. Ask for it by its id until it has ended."""
    form = await forms.read(request, VideoForm)
    if form.keep_unknown and not form.record:
        raise BadInputError("invalid_field", "keep_unknown: it needs record=true.")
    assert form.video
    file, collection = form.video.file, caller.collection(form.collection)
    wanted = videos.VideoRequest(
        **form.model_dump(include={"stranger_rate", "record", "keep_unknown", "place"}),
        framing=Framing.of(form.rotate, form.aspect),
        taken_at=form.taken_at.timestamp() if form.taken_at else None,
    )
    return await caller.compute(lambda: videos.submit(caller.context, caller.key.id, collection, wanted, file))


@router.get("/{video_id}")
def read_video(caller: Identifier, video_id: RecordId) -> Video:
    """For the key that sent it. The tracks are there once it has ended."""
    return videos.read_video(caller.context, video_id, caller.key.id)


@router.delete("/{video_id}", status_code=204)
def delete_video(caller: Identifier, video_id: RecordId) -> None:
    """Stop reading it, and erase it and its tracks. Its sightings stay."""
    videos.erase_video(caller.context, video_id, caller.key.id)
