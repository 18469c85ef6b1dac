from contextlib import closing
from itertools import count

import pytest

from lrface.runtime import read_ahead


def test_pieces_come_in_order_and_then_their_error():
    pieces = read_ahead((6 // number for number in (1, 2, 3, 0, 6)), 2)
    assert [next(pieces) for _ in range(3)] == [6, 3, 2]
    with pytest.raises(ZeroDivisionError):
        next(pieces)


def test_it_reads_only_so_far_ahead():
    source = count()
    with closing(read_ahead(source, 3)) as pieces:
        assert next(pieces) == 0
    assert next(source) <= 4
