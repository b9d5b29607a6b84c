"""The learner's calls, carried out by a team on Dask."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from ...ensemble.shards import Shards
from .actor import replicate_here
from .branches import result_of
from .errors import WorkersJoined
from .leader import Leader
from .memory import Room
from .packing import forwardable
from .spans import Seat
from .table import Layout

if TYPE_CHECKING:
    from .dask_team import DaskTeam


class DaskShards:
    def __init__(self, team: DaskTeam, layout: Layout, may_start_again: Callable[[], bool]) -> None:
        self._team, self._layout, self.binning = team, layout, layout.binning
        self._seats = list(dict.fromkeys(span.seat for span in layout.spans))
        self._may_start_again, self._useful = may_start_again, team.useful_workers(layout.n_rows)
        self._leader = team.leader_of(self._seats)
        self._has_table: dict[Seat, bool] = {}  # Of the members that have been considered for a copy.
        team.demand(self._useful)

    def sum[Result](self, step: Callable[..., Result], *args: Any) -> Result:
        return self.nearby(Leader.sum, step, *args)

    def collect[Result](self, step: Callable[..., Result], *args: Any) -> list[Result]:
        return self.nearby(Leader.collect, step, *args)

    def nearby[Result](self, task: Callable[..., Result], *args: Any) -> Result:
        if min(len(self._team.threads), self._useful) > len(self._seats) and self._may_start_again():
            raise WorkersJoined
        self._team.watch()
        self._leader.send(forwardable((task, *args)))
        return result_of(self._leader.receive())

    def regroup[Result](
        self, take: Callable[..., Any], jobs: Sequence[Any], finish: Callable[..., Result]
    ) -> list[Result]:
        # With one job more than threads, the next job's rows travel while the last one grows.
        orders = [(self._seats, take, job, finish) for job in jobs]
        return list(self._team.map("finish", orders, among=self._seats, extra=1))

    def meanwhile(self, task: Callable[[Shards], Any]) -> Any:
        return nullcontext()

    def replicate[Item, Result](
        self, task: Callable[[Shards, Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """Hands out items as threads fall free, so that a worker that joins takes its share."""
        team, has_table, waiting = self._team, self._has_table, deque(items)
        team.demand(len(waiting))
        copying: dict[Future, Seat] = {}
        running: dict[Future, tuple[Item, Seat]] = {}
        load: Counter[Seat] = Counter()
        while waiting or running:
            newcomers = [seat for seat in team.threads if seat not in has_table]
            del newcomers[max(0, len(waiting) - len(copying)) :]
            for seat, room in team.each("room", dict.fromkeys(newcomers, ())).items():
                has_table[seat] = False
                if self._fits(room, team.threads[seat]):
                    copying[team.call(seat, "copy_table", self._layout.spans, self.binning)] = seat
            for seat in filter(has_table.get, has_table):
                # A second task waits behind each thread, until the last few need spreading evenly.
                depth = 2 if len(waiting) > sum(team.threads.values()) else 1
                while waiting and load[seat] < depth * team.threads[seat]:
                    item = waiting.popleft()
                    future = team.submit(
                        seat, "hedgerow-replicate", partial(replicate_here, seat, task, item)
                    )
                    running[future] = item, seat
                    load[seat] += 1
            if not running and not copying:
                if len(has_table) >= len(team.threads):
                    yield from ((item, task(self, item)) for item in waiting)
                    return
                continue
            for future in team.wait([*copying, *running]):
                result = future.result()
                if future in copying:
                    has_table[copying.pop(future)] = True
                else:
                    item, seat = running.pop(future)
                    load[seat] -= 1
                    yield item, result

    def _fits(self, room: Room, threads: int) -> bool:
        """Whether a worker can hold the whole table, twice as it arrives, and a replicate for each thread."""
        layout = self._layout
        return layout.n_rows * (2 * layout.row_bytes + threads * layout.state_bytes) <= room.spare
