"""Where learners meet rows.

A learner never touches the table. It sends *steps*, plain module-level functions that take a shard first,
to every shard and adds up their answers. Answers are integers, so the total does not depend on how the rows
are divided. `LocalShards` runs steps on threads; `hedgerow.tasks` runs the same steps on Dask workers.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from .threads import Threads

if TYPE_CHECKING:
    from .encoding.binning import Binning
    from .encoding.rows import Rows


LINE_BYTES = 64
_SHARD_ROWS, _SHARD_CELLS = 25_000, 1_000_000  # With less of both, a shard is not worth a thread.
_FEWEST_SHARD_ROWS = 15_000  # However wide: fewer take less time than clearing and adding their histograms.


@dataclass
class Shard:
    """Consecutive rows of the table, and what the running learner remembers about them."""

    rows: Rows
    binning: Binning
    state: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rows = self.rows.completed()

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """Room for state that grows with the rows. A shard that lives on disk overrides this."""
        return np.zeros(shape, dtype)

    def scratch(self, name: str, size: int, dtype: DTypeLike) -> np.ndarray:
        """An array that is reused from step to step, since fresh memory is slow to touch."""
        if name not in self.state or len(self.state[name]) < size:
            headroom = size // 16  # Samples vary in size, and each outgrown array leaves a hole in the heap.
            self.state[name] = aligned(self.zeros, size + headroom, dtype)
        return self.state[name][:size]


def worthwhile_shards(n_rows: int, n_columns: int) -> int:
    by_cells = min(n_rows * n_columns // _SHARD_CELLS, n_rows // _FEWEST_SHARD_ROWS)
    return max(1, n_rows // _SHARD_ROWS, by_cells)


def aligned(allocate: Callable[..., np.ndarray], size: int, dtype: DTypeLike) -> np.ndarray:
    """An array that starts on a cache line, so that no vector of lanes straddles two."""
    padded = allocate(size + LINE_BYTES, dtype)
    return padded[-padded.ctypes.data % LINE_BYTES // padded.itemsize :][:size]


class Summing(Protocol):
    binning: Binning

    def sum[Result](self, step: Callable[..., Result], *args: Any) -> Result:
        """The `add`ed results of `step(shard, *args)`."""
        ...


class Nearby(Summing, Protocol):
    """The shards, as seen from a process that holds some of them."""

    threads: Threads  # For the work between steps.


class Shards(Summing, Protocol):
    """All the shards of one table."""

    def nearby[Result](self, task: Callable[..., Result], *args: Any) -> Result:
        """`task(shards, *args)` with `Nearby` shards, so that many short steps make one trip to a cluster."""
        ...

    def collect[Result](self, step: Callable[..., Result], *args: Any) -> list[Result]:
        """Each shard's `step(shard, *args)`, in row order."""
        ...

    def regroup[Result](
        self, take: Callable[..., Any], jobs: Sequence[Any], finish: Callable[..., Result]
    ) -> list[Result]:
        """For each job, `finish(binning, [take(shard, job) for each shard in row order], job)`.

        This is the only call that moves rows, and they need not pass through the caller.
        """
        ...

    def replicate[Item, Result](
        self, task: Callable[[Shards, Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with `task(shards, item)`, in any order.

        Tasks are independent: each sees all the rows and must set up any state that it reads.
        """
        ...

    def meanwhile(self, task: Callable[[Shards], Any]) -> AbstractContextManager:
        """If a thread here is idle, it works on an independent `task(shards)` until the block ends."""
        ...


def add(total: Any, part: Any) -> Any:
    """Adds two answers to a step: None, integers, integer arrays or tuples of those. May reuse `total`."""
    if isinstance(total, tuple):
        return tuple(map(add, total, part, strict=True))
    if total is not None:
        total += part
    return total


class LocalShards:
    def __init__(self, shards: Iterable[Shard], binning: Binning, threads: Threads) -> None:
        self.shards = list(shards)
        self.binning = binning
        self.threads = threads

    def sum[Result](self, step: Callable[..., Result], *args: Any) -> Result:
        # Each thread adds as it goes, so that many shards never hold many histograms at once.
        def add_share(share: list[Shard]) -> Result:
            return reduce(add, (step(shard, *args) for shard in share))

        count = min(self.threads.count, len(self.shards))
        return reduce(add, self.threads.map(add_share, [self.shards[i::count] for i in range(count)]))

    def nearby[Result](self, task: Callable[..., Result], *args: Any) -> Result:
        return task(self, *args)

    def collect[Result](self, step: Callable[..., Result], *args: Any) -> list[Result]:
        return self.threads.map(lambda shard: step(shard, *args), self.shards)

    def regroup[Result](
        self, take: Callable[..., Any], jobs: Sequence[Any], finish: Callable[..., Result]
    ) -> list[Result]:
        return self.threads.map(
            lambda job: finish(self.binning, [take(shard, job) for shard in self.shards], job), jobs
        )

    def replicate[Item, Result](
        self, task: Callable[[Shards, Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        is_over = threading.Event()

        def run(item: Item) -> tuple[Item, Result]:
            return item, task(_Replica(self, is_over), item)

        try:
            yield from self._threads_for_tasks().stream(run, items)
        finally:
            is_over.set()

    @contextmanager
    def meanwhile(self, task: Callable[[Shards], Any]) -> Iterator[None]:
        is_over, threads = threading.Event(), self._threads_for_tasks()
        has_idle_thread = threads.count > 1 and len(self.shards) == 1
        running = threads.stream(task, [_Replica(self, is_over)] if has_idle_thread else [])
        try:
            yield
        finally:
            is_over.set()
        with suppress(CancelledError):
            list(running)

    def _threads_for_tasks(self) -> Threads:
        n_rows = sum(len(shard.rows) for shard in self.shards)
        return self.threads.for_table(n_rows * len(self.binning.layout.features))


class _Replica(LocalShards):
    """The same rows, for one task on a thread. Ends the task when it is not wanted, as after Ctrl-C."""

    def __init__(self, table: LocalShards, is_over: threading.Event) -> None:
        fresh = (Shard(shard.rows, table.binning) for shard in table.shards)
        super().__init__(fresh, table.binning, Threads(1))
        self._is_over = is_over

    def sum[Result](self, step: Callable[..., Result], *args: Any) -> Result:
        self._stop_if_over()
        return super().sum(step, *args)

    def nearby[Result](self, task: Callable[..., Result], *args: Any) -> Result:
        self._stop_if_over()  # But not within the task, whose rounds would all be lost.
        return task(LocalShards(self.shards, self.binning, self.threads), *args)

    def replicate[Item, Result](
        self, task: Callable[[Shards, Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        for finished in super().replicate(task, items):
            self._stop_if_over()
            yield finished

    def _stop_if_over(self) -> None:
        if self._is_over.is_set():
            raise CancelledError
