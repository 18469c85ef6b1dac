"""The database narrows a search for people down, and must lose nobody in doing so."""

from hypothesis import given, settings
from hypothesis import strategies as st

from lrface.services import searching
from lrface.storage import subjects

TEXTS = ["Ann_Lee", "ANN", "Ånna", "Søren Groß", "\uff21nn", "100%", 'a"b\\c', "김 ann", "I-7", "lee"]


def test_it_finds_whom_folding_everybody_would(context):
    people = {name: [] for name in TEXTS} | {f"p{row}": [text, 4711] for row, text in enumerate(TEXTS)}
    with context.database.write() as write:
        for name, values in people.items():
            subjects.set_metadata(write, subjects.create(write, "default", name), {"key": values} if values else {})

    @settings(max_examples=60)
    @given(st.sampled_from([*TEXTS, "4711", "key", "oren gross"]), st.integers(0, 3), st.integers(1, 9))
    def check(text, start, length):
        typed = text[start : start + length] or text
        expected = sorted(
            (name.casefold(), name)
            for name, values in people.items()
            if any(searching._folded(typed) in searching._folded(str(each)) for each in (name, *values))
        )
        found = searching.search(context, "default", typed, 1, 3)
        assert ([each.subject for each in found.subjects], found.total) == (
            [name for _, name in expected[1:4]],
            len(expected),
        )

    check()
