"""Follow each face through a clip or a stream, and give each track one verdict."""

import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from typing import IO, Literal, NamedTuple

import cv2
import numpy as np

from lrface.arrays import Array, Pixels
from lrface.recognition import shipped
from lrface.recognition.recogniser import Verdict
from lrface.runtime import read_ahead
from lrface.schemas.faces import Candidate
from lrface.schemas.videos import Step, Track
from lrface.services.deciding import Judge
from lrface.services.gallery_cache import Serving
from lrface.services.identifying import figures
from lrface.services.locating import find_faces
from lrface.services.observing import Observation
from lrface.services.tracks_evidence import Evidence
from lrface.services.tracks_path import extend_path
from lrface.vision.detector import DetectedFace, Detector
from lrface.vision.face import Face
from lrface.vision.framing import AS_SENT, Framing
from lrface.vision.motion import Motion, Zone
from lrface.vision.scanning import SMALLEST_PX
from lrface.vision.tracking import Follower, Trail
from lrface.vision.video import MAX_SECONDS, open_clip
from lrface.vision.video_frame import Frame

_CLIP_SECONDS = 0.1  # between the frames of a clip that are looked at
_DETECT_SECONDS = 0.13  # between searches of the whole frame. In the other frames the tracks lead to the faces
# In a large frame, the smallest faces take most of a search's time and are the slowest to cross it.
_LARGE_FRAME_PX, _QUICKLY_FOUND_PX, _FINE_SECONDS = 480 * 360, 24, 0.35
_STILL_SECONDS = 1.0  # between checks that the faces of a still scene are there
_LOST_SECONDS = 2.0
_WAITING_SECONDS = 10.0  # in a clip, for the end of the tracks that were in view with one that has ended
_FRAMES_AHEAD = 6
# A track that is not named is reported if it was detected so often, or once so clearly.
_LEAST_DETECTIONS, _CLEAR_QUALITY = 3, 0.65


class TrackEvent(NamedTuple):
    """`named` comes at most once for a track, and `ended` once, with the same name."""

    kind: Literal["named", "ended"]
    track: Track
    verdict: Verdict
    best: list[Observation]  # best first, by the model of the judge that was last given


@dataclass
class _Followed:
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    evidence: Evidence = field(default_factory=Evidence)
    path: list[Step] = field(default_factory=list)
    best_quality: float = 0
    named: Verdict | None = None
    taken: dict[str, float] = field(default_factory=dict)  # the names of faces in view with it, and their scores

    def overlaps(self, other: _Followed) -> bool:
        return (
            self is not other and self.path[0].time <= other.path[-1].time and other.path[0].time <= self.path[-1].time
        )


class _Given(NamedTuple):
    """A detector of faces that are already known, for `find_faces` to give their boxes."""

    found: list[DetectedFace]

    def find(self, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> list[DetectedFace]:
        return self.found


class Tracker:
    """Feed it frames in order, as many as there is time for. It skips still ones by itself.

    With `early_names` off there is no `named` event, and a track's one verdict has the whole stranger rate.
    """

    def __init__(
        self, framing: Framing = AS_SENT, zone: Zone | None = None, top_k: int = 5, early_names: bool = True
    ) -> None:
        self.analysed = 0  # the frames in which faces were searched for or followed
        self._framing, self._zone, self._top_k, self._early_names = framing, zone, top_k, early_names
        self._follower = Follower(_appearances, shipped.detector().realigned)
        self._followed: dict[Trail, _Followed] = {}
        self._lost: dict[Trail, _Followed] = {}  # and not yet judged
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._motion, self._unsearched = Motion(self._zone), False
        self._fed_at = self._searched_at = self._finely_searched_at = self._analysed_at = -math.inf

    def feed(self, time: float, frame: Frame, detector: Detector, judge: Judge) -> list[TrackEvent]:
        """`time` is in seconds on any clock that advances. The detector and the judge may change between frames."""
        if time <= self._fed_at:
            return []
        self._fed_at = time
        lost = [trail for trail in self._followed if time - trail.seen_at > _LOST_SECONDS]
        self._lose(lost)
        events = self._end([trail for trail in self._lost if not self._waits(trail, time)], judge)
        moved = self._motion.moved(frame)
        self._unsearched |= moved or bool(lost)  # after a pause in the frames, a lost face may be where it was
        if self._search_is_due(time):
            fine = time - self._finely_searched_at >= _FINE_SECONDS or math.prod(frame.size) < _LARGE_FRAME_PX
            self._searched_at = time
            if fine:
                self._finely_searched_at, self._unsearched = time, False
            self._analyse(time, frame, detector, SMALLEST_PX if fine else _QUICKLY_FOUND_PX)
        elif moved and self._followed:
            self._analyse(time, frame, _Given([]))
        else:
            for followed in (each for trail, each in self._followed.items() if trail.seen_at == self._analysed_at):
                extend_path(followed.path, time, followed.path[-1].box)
        return events + self._name(time, judge) if self._early_names else events

    def finish(self, judge: Judge) -> list[TrackEvent]:
        """End every track, as when the stream breaks off. The tracker can be fed again afterwards, on any clock."""
        self._start_afresh()
        self._lose(list(self._followed))
        return self._end(list(self._lost), judge)

    def _lose(self, trails: Sequence[Trail]) -> None:
        for trail in trails:
            self._lost[trail] = self._followed.pop(trail)
            self._follower.trails.remove(trail)

    def _waits(self, trail: Trail, time: float) -> bool:
        """Naming it means judging the faces in view with it, whose best frames may yet be replaced by better ones."""
        patient = not self._early_names and time - trail.seen_at < _WAITING_SECONDS
        return patient and any(map(self._lost[trail].overlaps, self._followed.values()))

    def _search_is_due(self, time: float) -> bool:
        if self._unsearched or any(trail.detections < _LEAST_DETECTIONS for trail in self._followed):
            return time - self._searched_at >= _DETECT_SECONDS
        return bool(self._followed) and time - self._searched_at >= _STILL_SECONDS

    def _analyse(self, time: float, frame: Frame, detector: Detector, smallest_px: float = SMALLEST_PX) -> None:
        self.analysed, self._analysed_at = self.analysed + 1, time
        image = frame.framing(self._framing).correct(frame.pixels())

        def in_zone(face: Face) -> bool:
            centre, (width, height) = image.as_sent(face.centre), frame.size
            point = centre.real / width, centre.imag / height
            return not self._zone or cv2.pointPolygonTest(np.array(self._zone, np.float32), point, False) >= 0

        detected = [each for each in detector.find(image.pixels, smallest_px) if in_zone(each.face)]
        seen = self._follower.step(time, image.pixels, detected)
        boxed = find_faces(image, _Given([spot.found for spot in seen.values()]))
        for (trail, spot), located in zip(seen.items(), boxed, strict=True):
            if in_zone(located.face):
                followed = self._followed.setdefault(trail, _Followed())
                extend_path(followed.path, time, located.detection.box)
                followed.evidence.offer(time, located, spot.quality)
                followed.best_quality = max(followed.best_quality, spot.quality)

    def _name(self, time: float, judge: Judge) -> list[TrackEvent]:
        events = []
        for followed in self._followed.values():
            verdict = None if followed.named else followed.evidence.early_look(time, judge, self._top_k)
            if verdict and (verdict := self._claim(followed, verdict, judge)).name:
                events.append(_event("named", followed, verdict, judge))
        return events

    def _end(self, trails: Sequence[Trail], judge: Judge) -> list[TrackEvent]:
        events = []
        for trail in trails:
            followed = self._lost[trail]
            verdict = followed.evidence.last_look(judge, self._top_k)
            if followed.named:
                # A name that has gone out stands.
                verdict = verdict if verdict.name == followed.named.name else followed.named
            elif (verdict := self._claim(followed, verdict, judge)).name and self._early_names:
                events.append(_event("named", followed, verdict, judge))
            if verdict.name or trail.detections >= _LEAST_DETECTIONS or followed.best_quality >= _CLEAR_QUALITY:
                events.append(_event("ended", followed, verdict, judge))
            del self._lost[trail]
        return events

    def _claim(self, followed: _Followed, verdict: Verdict, judge: Judge) -> Verdict:
        """Of the faces in view together that fit one person, the best gets the name.

        Looking at the others spends none of their stranger rate, since it names none of them.
        """
        if not (name := verdict.name):
            return verdict
        score, others = verdict.leads[0].score, list(filter(followed.overlaps, (self._followed | self._lost).values()))
        theirs = (other.named or other.evidence.last_look(judge, 1) for other in others)
        rivals = [followed.taken.get(name, -math.inf), *(each.leads[0].score for each in theirs if each.name == name)]
        if max(rivals) > score:
            return verdict._replace(reason="already_named")
        followed.named = verdict
        for other in others:
            other.taken[name] = max(score, other.taken.get(name, score))
        return verdict


def _appearances(faces: Sequence[Face]) -> tuple[Array, Array]:
    """By the shipped light network, which is quick and stays the same whatever model is served."""
    vectors, quality = shipped.network().embed_fast(faces)
    return shipped.network().normaliser.whitened(vectors), quality


def _event(kind: Literal["named", "ended"], followed: _Followed, verdict: Verdict, judge: Judge) -> TrackEvent:
    best = followed.evidence.observations(judge)
    candidates = [Candidate(subject=lead.name, **figures(lead)) for lead in verdict.leads]
    track = Track(
        id=followed.id,
        start=followed.path[0].time,
        end=followed.path[-1].time,
        match=None if verdict.reason else candidates[0],
        reason=verdict.reason,
        candidates=candidates,
        threshold=round(verdict.threshold, 3),
        size_px=best[0].detection.size_px,
        path=list(followed.path),
    )
    return TrackEvent(kind, track, verdict, best)


def read_clip(
    serving: Serving,
    judge: Judge,
    file: IO[bytes],
    framing: Framing = AS_SENT,
    progress: Callable[[float], object] = lambda share: None,
    *,
    top_k: int = 5,
    max_seconds: float = MAX_SECONDS,
) -> Iterator[TrackEvent]:
    """The `ended` event of each track, as it is judged. `progress` is called often, and may raise to stop reading."""
    tracker = Tracker(framing, top_k=top_k, early_names=False)
    with open_clip(file, max_seconds) as clip, closing(read_ahead(_spaced(clip), _FRAMES_AHEAD)) as frames:
        for frame in frames:
            yield from tracker.feed(frame.time, frame, serving.detector, judge)
            progress(clip.progress)
    yield from tracker.finish(judge)


def _spaced(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The first frame of each interval. The slack is for a clip of that very rate, whose times are rounded."""
    return (next(same) for _, same in groupby(frames, lambda frame: math.floor(frame.time / _CLIP_SECONDS + 0.1)))
