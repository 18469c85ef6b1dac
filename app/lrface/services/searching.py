"""Find people by a part of their name or metadata, typed without care for case, accents or underscores."""

import heapq
import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from pydantic import JsonValue

from lrface.schemas.gallery import Subjects
from lrface.services.context import Context
from lrface.storage import lookups

_MOST_WORDS = 4
# Only the accents of Latin, Greek and Cyrillic go, since other scripts spell with their marks.
_PLAIN = dict.fromkeys(range(0x300, 0x370), "") | {
    ord(letter): plain for letter, plain in zip("_\u2019øłđ\u0131æœ", [*" 'oldi", "ae", "oe"], strict=True)
}


def search(context: Context, collection: str, text: str, offset: int, limit: int) -> Subjects:
    wanted = _folded(text)
    words = re.findall("[a-z0-9]+", wanted)[:_MOST_WORDS]  # a space may be stored as an underscore
    with context.database.read() as connection:
        found = (
            (person.name.casefold(), person.name, person.id)
            for person in lookups.possibly_mentioning(connection, collection, words)
            if any(wanted in _folded(each) for each in (person.name, *_values(person.metadata)))
        )
        # Counted as they pass, so that only the first are held.
        counter = count()
        first = heapq.nsmallest(offset + limit, (each for each, _ in zip(found, counter, strict=False)))
        shown = {subject_id: name for _, name, subject_id in first[offset:]}
        return Subjects(subjects=lookups.summaries(connection, shown), total=next(counter))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN))


def _values(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
    elif value is not None:
        yield str(value)
