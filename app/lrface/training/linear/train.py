"""Train one of the papers' methods: choose, calibrate, report, and fit on everything."""

from collections.abc import Callable

from lrface.dataset_files import require_people
from lrface.evaluation.dataset import Dataset
from lrface.recognition.backbone import Backbone
from lrface.recognition.model import Model
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.training import JobRequest, ModelCard
from lrface.training.calibrating import calibrate
from lrface.training.linear.fitting import Fitter
from lrface.training.linear.selection import folds, select
from lrface.training.report import compare, hold_out

Stage = Callable[[str, float], None]
# A model of few people has about as many dimensions, and the fewer those are, the more alike strangers seem.
# So it is calibrated on models that lack as few of them as can be afforded.
_FEW_PEOPLE, _MANY_FOLDS = 100, 10
# These are not taught to tell people apart. Now and then a stranger is all but somebody's double to them, which a few
# calibration people seldom show.
_WITHOUT_LABELS, _DOUBT_WITHOUT_LABELS = ("cm", "clpm", "lcpcm1", "ds"), 9
_DOUBT = 4  # a linear mapping of a few people holds lookalikes whom its folds do not show


def fit_calibrated(fitter: Fitter, dataset: Dataset, card: ModelCard) -> Model:
    """Each fold of the people are the strangers of a model fitted on the rest."""
    everyone = set(dataset.people)
    split = folds(dataset.people, _MANY_FOLDS) if len(everyone) < _FEW_PEOPLE else folds(dataset.people)
    trials = [(fitter.fit(card, everyone - set(fold)), dataset.of(fold)) for fold in split]
    doubt = _DOUBT_WITHOUT_LABELS if card.method in _WITHOUT_LABELS else _DOUBT
    return Model(card, fitter.fit(card, everyone), calibrate(trials, dataset, doubt=doubt))


def train(dataset: Dataset, request: JobRequest, active: Recogniser, backbone: Backbone | None, stage: Stage) -> Model:
    require_people(len(dataset.people), dataset.skipped)
    held = hold_out(dataset)
    card = select(held.rest, request, backbone, lambda done: stage("cross-validating", 0.5 * done))
    stage("calibrating", 0.5)
    fitter = Fitter(dataset, backbone)
    by_people = len(held.rest.people) < len(dataset.people)
    trial = fit_calibrated(fitter if by_people else Fitter(held.rest, backbone), held.rest, card)
    stage("scoring", 0.75)
    report = compare(dataset, held, Recogniser.of(trial, backbone), active)
    stage("fitting", 0.85)
    card = card.model_copy(update={"report": report})
    if by_people and len(dataset.people) < _FEW_PEOPLE:
        return fit_calibrated(fitter, dataset, card)
    return Model(card, fitter.fit(card), trial.calibration)
