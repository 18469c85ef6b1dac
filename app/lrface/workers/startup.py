"""What the service does once, before its workers start."""

import logging
from contextlib import ExitStack, closing

from lrface.services import access, erasing, indexing, jobs, models, networks, pruning, videos
from lrface.services.context import Context
from lrface.services.switching import switch
from lrface.settings import Settings
from lrface.storage import leases, sqlite
from lrface.storage.database import LONG_PATIENCE

_MOST_BYTES_CHECKED = 200 * 10**6  # reading more would hold up the start
_log = logging.getLogger("lrface.worker")


def prepare(settings: Settings) -> ExitStack:
    """Run once before any worker starts: migrate, recover from a crash, and apply the settings.

    No other service can then start on the same SQLite folder, until this process ends or closes the result.
    """
    with ExitStack() as claim:
        if not settings.database_url:
            claim.enter_context(sqlite.claim_folder(settings.data_dir))
        with closing(Context.open(settings, LONG_PATIENCE)) as context:
            if file := context.database.file:
                if file.stat().st_size <= _MOST_BYTES_CHECKED:
                    context.database.require_whole()
                _recover(context)
            access.ensure_admin_key(context)
            if advice := access.missing_key_advice(context):
                _log.warning(advice)
            networks.apply_settings(context)
            switch(context)
            indexing.apply_setting(context)
            _advise(context)
            context.database.purge_log(patience=1)
        return claim.pop_all()


def _advise(context: Context) -> None:
    served = models.list_models(context)
    if not served.backbone:
        _log.warning(
            "EdgeFace is not pulled. With it, lrface names about twice as many small faces. "
            "Run `lrface models pull`, or press the button on the web page."
        )
    if count := len(served.outdated_calibrations):
        _log.warning(
            f"{count} of the collections were calibrated for another model. "
            "`lrface collections list` shows which, and `lrface calibrate` redoes one."
        )


def _recover(context: Context) -> None:
    """No other service can be using this file, so whatever was under way is over."""
    with context.database.transaction() as connection:
        leases.release_all(connection)
    videos.interrupt_all(context)
    jobs.interrupt_all(context)
    erasing.erase_expired(context)
    if pruning.outdated_models(context):
        pruning.try_pruning(context)
