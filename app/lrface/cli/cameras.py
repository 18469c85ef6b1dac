"""Add, list and delete cameras."""

from typing import Annotated

import typer

from lrface.cli.shared import InCollection, connect, print_table, say
from lrface.errors import NotFoundError

app = typer.Typer(no_args_is_help=True, help="Add, list and delete cameras.")


@app.command()
def add(
    name: str,
    url: Annotated[str, typer.Argument(envvar="CAMERA_URL", help="RTSP, or MJPEG over HTTP.")],
    keep_unknown: Annotated[bool, typer.Option("--keep-unknown", help="Also record faces that get no name.")] = False,
    zone: Annotated[
        str | None, typer.Option(help="A polygon, in shares of the frame, such as '0,0.5 1,0.5 1,1 0,1'.")
    ] = None,
    rotate: Annotated[int, typer.Option(metavar="90|180|270", help="The degrees clockwise that set it upright.")] = 0,
    aspect: Annotated[str | None, typer.Option(help="The true shape of a squeezed stream, such as 16:9.")] = None,
    stranger_rate: Annotated[
        float | None, typer.Option(help="For each track.", show_default="the collection's")
    ] = None,
    collection: InCollection = None,
) -> None:
    """Watch a stream, and record a sighting of everybody who gets a name."""
    corners = [corner.split(",") for corner in zone.split()] if zone else None
    camera = connect(collection).add_camera(
        name, url, keep_unknown=keep_unknown, zone=corners, rotate=rotate, aspect=aspect, stranger_rate=stranger_rate
    )
    say(f"Added {camera.name}, at {camera.address}. `lrface cameras list` shows how it is doing.")


@app.command("list")
def list_() -> None:
    """List the cameras, and how each is doing."""
    rows = [
        [
            each.name,
            each.collection,
            each.address,
            state.status,
            state.analysed_fps,
            state.error and state.error.message,
        ]
        for each in connect().cameras()
        for state in [each.state]
    ]
    print_table(["camera", "collection", "address", "status", "analysed a second", "error"], rows)


@app.command()
def delete(name: str) -> None:
    """Stop watching a camera, and erase its address. Its sightings stay until they expire."""
    from lrface.schemas.base import plainly_spelled

    client, name = connect(), plainly_spelled(name).strip()
    if not (camera := next((each for each in client.cameras() if each.name == name), None)):
        raise NotFoundError("unknown_camera", "There is no camera of that name.")
    client.delete_camera(camera.id)
    say(f"Deleted {name}.")
