"""Shards in this process, whose steps run on threads."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import reduce
from typing import Any

from .encoding.binning import Binning
from .shards import Shard, Shards, add
from .threads import Threads

_SHARD_ROWS, _SHARD_CELLS = 25_000, 1_000_000  # With less of both, a shard is not worth a thread.
_FEWEST_SHARD_ROWS = 15_000  # However wide: fewer take less time than clearing and adding their histograms.


def worthwhile_shards(n_rows: int, n_columns: int) -> int:
    by_cells = min(n_rows * n_columns // _SHARD_CELLS, n_rows // _FEWEST_SHARD_ROWS)
    return max(1, n_rows // _SHARD_ROWS, by_cells)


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
