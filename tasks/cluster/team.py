"""The driver's view of its holders, and the team of one that needs no cluster."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import TYPE_CHECKING, Any

from ...ensemble.shards import Shards
from ...ensemble.threads import Threads
from ..partitions import Computed, Partition, partitions_of
from .errors import WorkerLostError
from .holder import Holder
from .memory import Memory
from .spans import Seat

if TYPE_CHECKING:
    from distributed import Client

    from .table import Layout


class Team(ABC):
    threads: dict[Seat, int]  # The members, longest serving first.
    partitions: Sequence[Partition | Computed]

    @abstractmethod
    def call(self, seat: Seat, method: str, *args: Any) -> Future:
        """Starts a method of a member's holder."""

    @abstractmethod
    def shards(self, layout: Layout, may_start_again: Callable[[], bool]) -> Shards:
        """They raise `WorkersJoined` when newcomers could take a share and `may_start_again` agrees."""

    @abstractmethod
    def close(self) -> None: ...

    def muster(self) -> None:  # noqa: B027
        """Begins an attempt, with the workers that there are now."""

    def forgive(self, loss: WorkerLostError, progress: object) -> None:
        """Returns if another attempt is worthwhile. `progress` changes whenever work gets done."""
        raise loss

    def sharers(self, n_rows: int) -> list[Seat]:
        """The members that should hold a table's rows."""
        return list(self.threads)

    def shelved(self) -> list[Seat | None]:
        """For each partition, a member that has it on its shelf."""
        return [None] * len(self.partitions)

    def homes(self) -> list[Seat | None]:
        """For each partition, a member that has it in memory, on a shelf or otherwise."""
        return self.shelved()

    def wait(self, futures: Collection[Future]) -> set[Future]:
        """Blocks until some are done, and returns those."""
        return wait(futures, return_when=FIRST_COMPLETED).done

    def lookahead(self) -> int:
        """How far `map` may run ahead of the answer that it yields next, without answers piling up."""
        return 2 * sum(self.threads.values())

    def each(self, method: str, arguments: Mapping[Seat, tuple]) -> dict[Seat, Any]:
        futures = {seat: self.call(seat, method, *args) for seat, args in arguments.items()}
        pending = set(futures.values())
        while pending:
            for future in self.wait(pending):
                future.result()
                pending.remove(future)
        return {seat: future.result() for seat, future in futures.items()}

    def all(self, method: str, *args: Any) -> dict[Seat, Any]:
        return self.each(method, dict.fromkeys(self.threads, args))

    def map(
        self,
        method: str,
        jobs: Sequence[tuple],
        homes: Sequence[Seat | None] | None = None,
        among: Sequence[Seat] | None = None,
        extra: int = 0,
        lookahead: Callable[[], int] | None = None,
    ) -> Iterator[Any]:
        """Each job's answer, in order. A job runs at its home, or else on whichever member is free.

        A member runs as many jobs at once as it has threads, and `extra` more.
        """
        queues: dict[Seat | None, deque[int]] = defaultdict(deque)
        for index in range(len(jobs)):
            queues[homes[index] if homes else None].append(index)
        running: dict[Future, tuple[int, Seat]] = {}
        seats, load = among or self.threads, Counter[Seat]()
        answers: dict[int, Any] = {}

        def start_one(seat: Seat, before: int) -> bool:
            queue = next((each for each in (queues[seat], queues[None]) if each and each[0] < before), None)
            if not queue or load[seat] >= self.threads[seat] + extra:
                return False
            index = queue.popleft()
            running[self.call(seat, method, *jobs[index])] = index, seat
            load[seat] += 1
            return True

        for wanted in range(len(jobs)):
            while True:
                before = wanted + lookahead() if lookahead else len(jobs)
                while sum(start_one(seat, before) for seat in sorted(seats, key=load.__getitem__)):
                    pass
                if wanted in answers:
                    break
                for future in self.wait(running):
                    index, seat = running.pop(future)
                    answers[index] = future.result()
                    load[seat] -= 1
            yield answers.pop(wanted)


class LocalTeam(Team):
    def __init__(self, data: Any, n_jobs: int | None) -> None:
        seat, threads = Seat("this process", ""), Threads(n_jobs)
        self.threads, self.partitions = {seat: threads.count}, partitions_of(data)
        self._holder = Holder(seat, threads, Memory(None, None))
        self._pool = ThreadPoolExecutor(threads.count, "hedgerow-reader")

    def call(self, seat: Seat, method: str, *args: Any) -> Future:
        return self._pool.submit(getattr(self._holder, method), *args)

    def shards(self, layout: Layout, may_start_again: Callable[[], bool]) -> Shards:
        return self._holder.shards

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def open_team(client: Client | None, data: Any, n_jobs: int | None = -1) -> closing[Team]:
    """`data` is what `open_data` returned."""
    if client is None:
        return closing(LocalTeam(data, n_jobs))
    from .dask_team import DaskTeam

    return closing(DaskTeam(client, data))
