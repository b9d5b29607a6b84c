"""A team of actors, one on each worker of a Dask cluster, kept up to date as workers come and go."""

import asyncio
import logging
import pickle
import time
import uuid
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from functools import partial
from typing import Any

import dask.config
from distributed import Client, KilledWorker

from ...ensemble.errors import SettingsError
from ...ensemble.shards import Shards
from ..filesystem import redact
from ..partitions import Computed, is_dask_frame, partitions_of, urls_to_check
from ..reading import TableSource
from .actor import HolderActor
from .branches import Branch
from .dask_shards import DaskShards
from .errors import ClusterError, WorkerLostError
from .line import Line, lost
from .packing import packed, unframed
from .roster import Roster, seconds
from .spans import Seat
from .table import Layout
from .team import Team
from .version import code_version

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_CONNECT_SECONDS = 3
_MOST_LOSSES = 6  # In a row, with no work finished in between.
_BUFFER_BYTES = 2**28  # Of answers that wait in the driver for their turn.


class DaskTeam(Team):
    def __init__(self, client: Client, data: Any) -> None:
        if client.asynchronous:
            raise SettingsError("Hedgerow needs a Dask client that was made without asynchronous=True.")
        self._client: Any = client
        self._roster = Roster(client)
        self._line = Line(client.rpc, self._client.loop.asyncio_loop)
        self._urls = urls_to_check(data)
        self._computed = self._client.compute(data.to_delayed()) if is_dask_frame(data) else []
        self.partitions = [Computed(future.key) for future in self._computed] or partitions_of(data)
        self._shelf = data.shelf if isinstance(data, TableSource) else None
        self._who_has: dict[Any, list[str]] = {}
        self.threads = {}
        self._actors: dict[Seat, Any] = {}  # Members, and workers on their way to becoming members.
        self._tasks: dict[Future, Seat] = {}
        self._refusals: dict[Seat, str] = {}
        self._has_started, self._next_poll = False, 0.0
        self._losses, self._progress = 0, None
        self._largest_answer = self._wanted_threads = self._false_starts = 0
        self._rows_per_worker: int = dask.config.get("hedgerow.rows-per-worker")

    # Membership

    def muster(self) -> None:
        self._line.begin(self._line.attempt + 1)
        self.demand(len(self.partitions))
        patience = seconds("hedgerow.wait-for-workers")
        deadline, pause = time.monotonic() + patience, 0.002
        while not self._is_ready(is_late=time.monotonic() > deadline):
            if not self.threads and time.monotonic() > deadline:
                raise ClusterError(
                    f"The cluster had no worker to offer for {patience:g} s: {self._why_none()}."
                )
            if not self._actors or pause > 0.05:  # Asking takes longer than a ready cluster does to answer.
                self._roster.demand(self._wanted_threads)
            time.sleep(pause)
            pause = min(1.2 * pause, _POLL_SECONDS / 2)
        if not self._has_started or self._line.proxy:  # The worker that was tried may merely have died.
            self._line.proxy = None if self._client.sync(self._reaches_workers) else self._client.scheduler
        self._has_started = True

    def _is_ready(self, is_late: bool) -> bool:
        """At the start, every worker is checked. Later, those still getting ready join when they are."""
        self._refresh()
        if not self._has_started and self._refusals:
            raise ClusterError(next(iter(self._refusals.values())))
        if not self.threads and self._false_starts >= _MOST_LOSSES * max(1, len(self._actors)):
            raise ClusterError(
                f"{self._false_starts} workers were lost while loading Hedgerow, which takes about 300 MB. "
                "Look in their logs for a lack of memory."
            )
        all_in = self._has_started or is_late or len(self.threads) == len(self._actors)
        return bool(self.threads) and all_in and self._frames_are_computed()

    def _why_none(self) -> str:
        causes = [*self._roster.stalled.values(), *self._refusals.values()]
        return causes[0] if causes else "its workers are busy" if self._actors else "it has no workers"

    def demand(self, threads: int) -> None:
        self._wanted_threads = threads

    def forgive(self, loss: WorkerLostError, progress: object) -> None:
        self._losses = self._losses + 1 if progress == self._progress else 1
        self._progress = progress
        if self._losses >= _MOST_LOSSES:
            raise ClusterError(
                f"Gave up after losing a worker {self._losses} times at the same point; last, {loss}. "
                "Look in the workers' logs for a lack of memory, or of a route to each other."
            ) from loss
        logger.warning("Carrying on, though %s.", loss)
        time.sleep(0.05 * 2**self._losses)  # The scheduler may not have noticed yet.

    def sharers(self, n_rows: int) -> list[Seat]:
        return list(self.threads)[: self.useful_workers(n_rows)]

    def useful_workers(self, n_rows: int) -> int:
        return max(1, (n_rows - 1) // self._rows_per_worker)

    def _refresh(self) -> list[str]:
        """Invites new workers, admits those that are ready and drops those that are gone, saying why."""
        roster, losses = self._roster, []
        self._tasks = {task: seat for task, seat in self._tasks.items() if not task.done()}
        roster.refresh(may_pause={seat.address for seat in self.threads.keys() - self._tasks.values()})
        self._next_poll = time.monotonic() + _POLL_SECONDS
        for seat, actor in list(self._actors.items()):
            was_member = seat in self.threads
            if seat.address not in roster.threads or (was_member and actor.status != "finished"):
                self._actors.pop(seat).release()
                self._refusals.pop(seat, None)
                if self.threads.pop(seat, None):
                    losses.append(roster.why_gone(seat.address))
                else:
                    self._false_starts += 1
            elif actor.status == "finished":
                self.threads[seat], self._false_starts = roster.threads[seat.address], 0
            elif actor.status == "error" and seat not in self._refusals:
                self._refusals[seat] = redact(f"Worker {seat.address} cannot take part: {actor.exception()}")
                if self._has_started:
                    logger.warning("%s", self._refusals[seat])
        for address in sorted(roster.threads.keys() - {seat.address for seat in self._actors}):
            seat = Seat(address, f"hedgerow-holder-{uuid.uuid4().hex}")
            start = partial(HolderActor, seat, code_version(), self._urls)
            self._actors[seat] = self._submit(seat.address, seat.key, start, actor=True, priority=100)
        return losses

    def _frames_are_computed(self) -> bool:
        for future in self._computed:
            if future.status in ("error", "cancelled"):
                future.result()
        if not self._computed:
            return True
        self._who_has = self._roster.ask_scheduler("who_has", keys=[future.key for future in self._computed])
        return all(self._roster.threads.keys() & set(addresses) for addresses in self._who_has.values())

    def shelved(self) -> list[Seat | None]:
        kept = self.all("shelved", self._shelf) if self._shelf else {}
        having = [[seat for seat in kept if number in kept[seat]] for number in range(len(self.partitions))]
        # Workers that are threads of one process share a shelf.
        return [seats[number % len(seats)] if seats else None for number, seats in enumerate(having)]

    def homes(self) -> list[Seat | None]:
        addresses = [self._who_has[future.key] for future in self._computed]
        computed = [next((seat for seat in self.threads if seat.address in each), None) for each in addresses]
        return computed or self.shelved()

    def keep_shelves(self) -> None:
        """Leaves the team with no other work, and so with no wish for more workers."""
        with suppress(WorkerLostError):
            self.muster()
            self.all("take_up", self._shelf)
        self._roster.close()

    async def _reaches_workers(self) -> bool:
        """From outside a cluster's network, only its scheduler can be reached."""
        if self._client.direct_to_workers is False:
            return False
        with suppress(OSError):
            worker = self._client.rpc(next(iter(self.threads)).address)
            return bool(await asyncio.wait_for(worker.ping(), _CONNECT_SECONDS))
        return False

    # Calls

    def watch(self) -> None:
        """Raises if a member has left or fallen silent. It is cheap enough to call at every step."""
        if time.monotonic() > self._next_poll:
            if losses := self._refresh():
                raise WorkerLostError(losses[0])
            self._roster.demand(self._wanted_threads)

    def wait(self, futures: Collection[Future]) -> set[Future]:
        while True:
            self.watch()
            if done := wait(futures, _POLL_SECONDS, FIRST_COMPLETED).done:
                return done

    def call(self, seat: Seat, method: str, *args: Any) -> Future:
        async def call(request: bytes) -> Any:
            answer = await self._line.call(seat, "serve", attempt, method, request)
            self._largest_answer = max(self._largest_answer, sum(map(len, answer)))
            return unframed(answer)

        attempt = self._line.attempt
        return self._line.start(attempt, call(packed(args)))

    def leader_of(self, seats: Sequence[Seat]) -> Branch:
        return Branch(self._line, self._line.attempt, seats, self.watch, leads=True)

    def submit(self, seat: Seat, name: str, function: Callable[[], Any]) -> Future:
        """Runs an ordinary Dask task on a member's worker."""

        async def result(task: Any) -> Any:
            # Releasing the task ends Dask's wait for it quietly. Cancelling that wait would log tracebacks.
            fetching = asyncio.ensure_future(task.result())
            fetching.add_done_callback(lambda done: done.cancelled() or done.exception())
            try:
                return await asyncio.shield(fetching)
            except KilledWorker as error:
                raise lost(seat) from error
            finally:
                task.release()

        task = self._submit(seat.address, f"{name}-{uuid.uuid4().hex}", function)
        future = self._line.start(self._line.attempt, result(task))
        self._tasks[future] = seat
        return future

    def _submit(self, address: str, key: str, function: Callable[[], Any], **options: Any) -> Any:
        # As bytes, so the scheduler needs no Hedgerow and a worker without it reports an ordinary error.
        return self._client.submit(
            lambda packed: pickle.loads(packed)(), packed(function), key=key, workers=[address], **options
        )

    def lookahead(self) -> int:
        fitting = _BUFFER_BYTES // self._largest_answer if self._largest_answer else 16
        return max(2, min(fitting, super().lookahead()))

    def shards(self, layout: Layout, may_start_again: Callable[[], bool]) -> Shards:
        return DaskShards(self, layout, may_start_again)

    def close(self) -> None:
        self._line.begin(self._line.attempt + 1)
        if self._client.status == "running":
            wait([self.call(seat, "clear") for seat in self.threads], 1)
            self._line.begin(self._line.attempt + 1)
        self._roster.close()
        for future in (*self._actors.values(), *self._computed):
            future.release()
