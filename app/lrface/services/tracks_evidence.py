"""A track's best frames, and the verdict on them.

Every look at a track is one more chance for a stranger to be named. The looks therefore share the stranger rate by a
schedule that is fixed beforehand and sums to one, which bounds the whole track's rate however the looks correlate.
When to look depends on the frames' quality alone, never on a score.
"""

import math
from dataclasses import dataclass

from lrface.recognition.mapping import Mapping
from lrface.recognition.recogniser import Verdict
from lrface.services.deciding import Judge
from lrface.services.locating import Located
from lrface.services.observing import Observation, observe
from lrface.vision import stored
from lrface.vision.face import SIDE

BEST_FRAMES = 8  # as many as fusing is calibrated for
_LARGE_PX, _LARGE_FRAMES = 64, 4  # more frames of so large a face would tell little that is new
_MOMENT_SECONDS = 0.125  # frames that close together say the same, so one is kept
_SIZE_POWER = 0.25
_LOOK_SECONDS = 0.55
_WORTH_A_LOOK = 1.03  # the gain in the kept frames' merit
_EARLY_SHARE = 0.6
_HALF_SPENT_AFTER = 4  # looks


def share_of_look(number: int) -> float:
    """Of the stranger rate, for a track's first, second, ... early look. The series telescopes to `_EARLY_SHARE`."""
    return _spent(number) - _spent(number - 1)


def share_of_last_look(early_looks: int) -> float:
    return 1 - _spent(early_looks)


def _spent(looks: int) -> float:
    return _EARLY_SHARE * looks / (looks + _HALF_SPENT_AFTER)


@dataclass
class _Kept:
    merit: float
    moment: int
    located: Located
    observation: Observation | None = None


class Evidence:
    def __init__(self) -> None:
        self._kept: list[_Kept] = []
        self._mapping: Mapping | None = None
        self._looks, self._looked_at, self._merit_looked_at = 0, -math.inf, 0.0

    def offer(self, time: float, located: Located, quality: float) -> None:
        """Quality levels off with size sooner than recognition does, so size counts too."""
        merit = quality * min(1, located.face.size_px / SIDE) ** _SIZE_POWER
        moment = math.floor(time / _MOMENT_SECONDS)
        rivals = [each for each in self._kept if each.moment == moment] or self._kept[BEST_FRAMES - 1 :]
        if rivals and merit <= rivals[0].merit:
            return
        face = stored.detached(located.face)
        kept = [each for each in self._kept if not (rivals and each is rivals[0])]
        self._kept = sorted([*kept, _Kept(merit, moment, located._replace(face=face))], key=lambda each: -each.merit)

    def observations(self, judge: Judge) -> list[Observation]:
        """Best first. A frame is embedded once, and again only if the model has changed."""
        if self._mapping is not judge.recogniser.mapping:
            self._mapping = judge.recogniser.mapping
            for each in self._kept:
                each.observation = None
        due = [each for each in self._enough() if not each.observation]
        for each, seen in zip(due, observe(judge.recogniser, [each.located for each in due], True), strict=True):
            each.observation = seen
        return [each.observation for each in self._enough() if each.observation]

    def _enough(self) -> list[_Kept]:
        few = self._kept[:_LARGE_FRAMES]
        return few if all(each.located.face.size_px >= _LARGE_PX for each in few) else self._kept

    def early_look(self, time: float, judge: Judge, top_k: int) -> Verdict | None:
        """None where it is too soon, or the frames are hardly better than at the look before."""
        merit = sum(each.merit for each in self._kept)
        if time - self._looked_at < _LOOK_SECONDS or merit <= _WORTH_A_LOOK * self._merit_looked_at:
            return None
        self._looks, self._looked_at, self._merit_looked_at = self._looks + 1, time, merit
        return self._look(judge, share_of_look(self._looks), top_k)

    def last_look(self, judge: Judge, top_k: int) -> Verdict:
        """With all of the rate that the early looks have left."""
        return self._look(judge, share_of_last_look(self._looks), top_k)

    def _look(self, judge: Judge, share: float, top_k: int) -> Verdict:
        return judge._replace(stranger_rate=judge.stranger_rate * share).frames(self.observations(judge), top_k)
