"""Arithmetic on ranges of row numbers."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple


class Seat(NamedTuple):
    """Where a holder lives. A restarted worker may have its old address, but never its old key."""

    address: str
    key: str


class Span(NamedTuple):
    """Encoded rows that a holder has in one piece."""

    start: int
    stop: int
    seat: Seat


def divide(start: int, stop: int, shares: Sequence[int]) -> list[tuple[int, int]]:
    """Consecutive ranges in proportion to the shares."""
    total = sum(shares)
    return list(pairwise(start + (stop - start) * upto // total for upto in accumulate(shares, initial=0)))


def cover(spans: Iterable[Span], start: int, stop: int) -> list[Span] | None:
    """Parts of the spans that hold each row of the range once, in order. None if a row is in no span."""
    parts = []
    for span in sorted(span for span in spans if span.start < stop and span.stop > start):
        if span.start <= start < min(span.stop, stop):
            parts.append(Span(start, min(span.stop, stop), span.seat))
            start = parts[-1].stop
    return parts if start == stop else None
