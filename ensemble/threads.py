"""Threads for kernels, which release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from joblib import cpu_count

from .partner import Partner

_cores = cache(cpu_count)  # Respects container quotas, which takes longer than predicting a row.
_FEWEST_CELLS = 5000  # With fewer a tree is mostly Python, and threads lose time in passing the GIL.


class Threads:
    """`n_jobs` as scikit-learn reads it: -1 is every core, -2 all but one, None is one."""

    def __init__(self, n_jobs: int | None) -> None:
        n_jobs = n_jobs or 1
        self.count = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
        self._pool = ThreadPoolExecutor(self.count, "hedgerow")
        self._idle: list[Partner] = []

    def for_table(self, n_cells: int) -> Threads:
        """Those worth using for whole trees."""
        return self if n_cells >= _FEWEST_CELLS else Threads(1)

    def map[Item, Result](self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if self.count == 1 or len(items) <= 1:
            return [function(item) for item in items]
        if len(items) > self.count:
            return self._in_turn(function, items)
        # The caller takes an item itself, which spares a boosting step two thread switches.
        partners = [self._partner() for _ in items[1:]]
        for partner, item in zip(partners, items[1:], strict=True):
            partner.start(function, item)
        try:
            own = function(items[0])
        finally:  # A program that ends on the error must not leave a thread at work.
            outcomes = [partner.finish() for partner in partners]
        self._idle += reversed(partners)  # Each then has the same shard every time, and a warm cache.
        for _, error in outcomes:
            if error:
                raise error
        return [own, *(result for result, _ in outcomes)]

    def _in_turn[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """On the threads that run steps, since memory that a thread has freed serves only that thread."""
        results: list[Any] = [None] * len(items)
        waiting = enumerate(items)

        def work(_: int) -> None:
            try:
                for index, item in waiting:
                    results[index] = function(item)
            finally:
                deque(waiting, 0)  # After an error, the others stop too.

        self.map(work, range(self.count))
        return results

    def _partner(self) -> Partner:
        try:
            return self._idle.pop()
        except IndexError:
            return Partner()

    def share(self, function: Callable[[int, slice], None], size: int, worthwhile: int) -> None:
        """Calls `function(number, part)` for even parts of `range(size)`, on up to `worthwhile` threads."""
        count = max(1, min(self.count, size, worthwhile))
        self.map(lambda i: function(i, slice(i * size // count, (i + 1) * size // count)), range(count))

    def stream[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        return map(function, items) if self.count == 1 else self._pool.map(function, items)
