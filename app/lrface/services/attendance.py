"""Each person's first and last time a day, as CSV."""

import csv
import io
from collections import defaultdict
from datetime import date, datetime
from zoneinfo import ZoneInfo

from lrface.arrays import batches
from lrface.errors import BadInputError
from lrface.services.context import Context
from lrface.spreadsheets import inert
from lrface.storage import sightings, subjects
from lrface.storage.sightings import Filter


def as_csv(context: Context, wanted: Filter, timezone: str) -> bytes:
    try:
        zone = ZoneInfo(timezone)
    except KeyError, ValueError, OSError:
        raise BadInputError("invalid_field", "timezone: must be a name such as Europe/Paris.") from None
    moments: dict[tuple[date, int], list[float]] = defaultdict(list)
    with context.database.read() as connection:
        for subject_id, *times in sightings.times(connection, wanted):
            for moment in times:
                known = moments[datetime.fromtimestamp(moment, zone).date(), subject_id]
                known[:] = min([moment, *known]), max([moment, *known])
        people = list({subject_id for _, subject_id in moments})
        names = {each.id: each.name for batch in batches(people, 5000) for each in subjects.named(connection, batch)}
    rows = [
        [day.isoformat(), inert(names[person]), *(f"{datetime.fromtimestamp(each, zone):%H:%M:%S}" for each in span)]
        for (day, person), span in moments.items()
    ]
    csv.writer(file := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(
        [["date", "subject", "first", "last"], *sorted(rows)]
    )
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel takes it for Latin-1
