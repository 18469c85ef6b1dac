"""Say who appears when in clips."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lrface.cli.shared import progress_bar
from lrface.errors import LrfaceError

if TYPE_CHECKING:
    from lrface.client import Client
    from lrface.schemas.videos import Track

SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".flv", ".wmv"}
    | {".asf", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"}
)


def clips_in(paths: Sequence[Path]) -> list[Path]:
    """The clips meant, or none if any of the paths is a photo or a folder with photos."""
    from lrface.dataset_files import in_folder

    clips = []
    for path in paths:
        if path.is_dir() and not in_folder(path):
            files = (Path(parent, name) for parent, _, names in os.walk(path) for name in names if name[0] != ".")
            clips += sorted(file for file in files if file.suffix.lower() in SUFFIXES)
        elif path.is_file() and (path.suffix.lower() in SUFFIXES or _is_animated_gif(path)):
            clips.append(path)
        else:
            return []
    return clips


def _is_animated_gif(path: Path) -> bool:
    from PIL import GifImagePlugin

    try:
        with GifImagePlugin.GifImageFile(path) as image:
            return bool(image.is_animated)
    except Exception:  # Pillow has many ways to refuse a file, and the service will say what is wrong with it
        return False


def read_clips(
    client: Client, clips: Sequence[Path], annotate: Path | None, **options: Any
) -> tuple[list[tuple[str, list[Track]]], list[str]]:
    """Each clip's tracks in the order of their start, and what went wrong with the other clips."""
    results, failures = [], []
    with progress_bar() as bar:

        def stage(description: str) -> Callable[[float], None]:
            bar.reset(task, description=description)
            return lambda share: bar.update(task, completed=share)

        task = bar.add_task("", total=1)
        for number, clip in enumerate(clips, 1):
            try:
                tracks = _tracks(client, clip, stage(f"Reading clip {number} of {len(clips)}"), options)
                results.append((str(clip).encode(errors="replace").decode(), tracks))
                if annotate:
                    from lrface.cli.video_copy import write_copy

                    write_copy(clip, tracks, annotate, stage(f"Drawing clip {number} of {len(clips)}"))
            except (LrfaceError, OSError) as error:
                if isinstance(error, LrfaceError) and (
                    error.status in (401, 403) or error.code in ("invalid_field", "unreachable")
                ):
                    raise
                failures.append(f"{clip}: {error}")
    return results, failures


def _tracks(client: Client, clip: Path, progress: Callable[[float], None], options: dict[str, Any]) -> list[Track]:
    sent = client.send_video(clip, **options)
    try:
        read = client.wait_for_video(sent, lambda video: progress(video.progress))
    finally:  # which also stops the reading, after Ctrl-C
        with suppress(LrfaceError):
            client.delete_video(sent.id)
    return sorted(read.tracks, key=lambda track: track.start)
