from hypothesis import given
from hypothesis import strategies as st

from hedgerow.tasks.cluster.spans import Seat, Span, cover, divide

ranges = st.tuples(st.integers(0, 20), st.integers(1, 12)).map(lambda pair: (pair[0], sum(pair)))


@given(st.lists(ranges, max_size=8), ranges)
def test_cover_takes_each_row_once_from_a_span_that_has_it(held, wanted):
    spans = [Span(*rows, Seat(str(number), "")) for number, rows in enumerate(held)]
    parts = cover(spans, *wanted)
    if not set(range(*wanted)) <= {row for rows in held for row in range(*rows)}:
        assert parts is None
        return
    assert [row for part in parts for row in range(part.start, part.stop)] == list(range(*wanted))
    for part in parts:
        start, stop = held[int(part.seat.address)]
        assert start <= part.start < part.stop <= stop


@given(ranges, st.lists(st.integers(1, 8), min_size=1, max_size=6))
def test_divide_is_proportional(rows, shares):
    parts = divide(*rows, shares)
    assert [row for part in parts for row in range(*part)] == list(range(*rows))
    for (start, stop), share in zip(parts, shares, strict=True):
        assert abs(stop - start - (rows[1] - rows[0]) * share / sum(shares)) < 1
