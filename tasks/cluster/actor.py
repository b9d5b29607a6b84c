"""A holder as a Dask actor, and the calls that reach it over Dask's own connections."""

from __future__ import annotations

import asyncio
import pickle
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial, reduce
from typing import Any

import pandas as pd
from distributed import Worker, get_worker
from distributed.protocol.pickle import dumps
from distributed.utils_comm import gather_from_workers

from ...ensemble.shards import add
from ...ensemble.threads import Threads
from ...ensemble.warm_up import compile_kernels
from ..partitions import Computed, check_access
from .errors import ClusterError, WorkerLostError
from .holder import Holder
from .memory import Memory
from .spans import Seat, divide
from .version import code_version

_BRANCHES = 2  # Of the tree in which answers are added.

# Steps change the shards, so they run in turn. Answers to peers must never wait behind a job that awaits a peer.
_STEPS = {"sum", "collect", "take_stock", "gather", "settle"}
_ANSWERS = {"rows", "take", "room", "clear"}


class Line:
    """Calls on holders. Each bears the number of its attempt, so that a straggler cannot disturb the next."""

    def __init__(self, connect: Callable[[str], Any], loop: asyncio.AbstractEventLoop) -> None:
        self.connect, self._loop = connect, loop
        self.attempt = 0
        self._running: set[Future] = set()

    def begin(self, attempt: int) -> None:
        """Abandons earlier calls, which may be waiting for a worker that will never answer."""
        self.attempt = attempt
        for future in list(self._running):
            future.cancel()

    def start(self, coroutine: Coroutine) -> Future:
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    async def send(self, attempt: int, seats: Sequence[Seat], method: str, request: bytes) -> bytes:
        """The sum of these holders' answers, which the first of them gathers."""
        address, key = seats[0]
        args = attempt, [tuple(seat) for seat in seats[1:]], method, request
        try:
            reply = await self.connect(address).actor_execute(actor=key, function="serve", args=args)
        except (OSError, KeyError) as error:
            raise WorkerLostError(f"worker {address} was lost") from error
        if reply["status"] != "OK":
            raise reply["exception"]
        return reply["result"]

    async def spread(self, attempt: int, seats: Sequence[Seat], method: str, request: bytes) -> list[bytes]:
        branches = [seats[a:b] for a, b in divide(0, len(seats), [1] * _BRANCHES) if a < b]
        return await asyncio.gather(*(self.send(attempt, branch, method, request) for branch in branches))


class _Peers:
    def __init__(self, worker: Worker, line: Line) -> None:
        self._worker, self._line = worker, line

    def ask(self, seat: Seat, method: str, *args: Any) -> Future:
        async def ask(attempt: int, request: bytes) -> Any:
            return pickle.loads(await self._line.send(attempt, [seat], method, request))

        return self._line.start(ask(self._line.attempt, dumps(args)))

    def fetch(self, partition: Computed) -> pd.DataFrame:
        async def fetch(worker: Any, key: Any) -> Any:
            data = worker.data
            if key not in data:
                data, *_ = await gather_from_workers(await worker.scheduler.who_has(keys=[key]), worker.rpc)
            if key not in data:
                raise WorkerLostError("a worker that held part of the DataFrame was lost")
            return data[key]

        return self._line.start(fetch(self._worker, partition.key)).result()


class HolderActor:
    """The scheduler frees it when the driver lets go of it, or dies."""

    def __init__(self, seat: Seat, version: str, urls: list[str]) -> None:
        if version != code_version():
            raise ClusterError(f"it has Hedgerow {code_version()}, and the driver has {version}")
        check_access(urls)
        compile_kernels()
        worker: Any = get_worker()
        threads, memory = (
            worker.state.nthreads,
            Memory(worker.memory_manager.memory_limit, worker.local_directory),
        )
        self._line = Line(worker.rpc, worker.loop.asyncio_loop)
        self.holder = Holder(seat, Threads(threads), memory, _Peers(worker, self._line))
        self._steps = ThreadPoolExecutor(1, "hedgerow-steps")
        self._answers = ThreadPoolExecutor(threads, "hedgerow-answers")
        self._jobs = ThreadPoolExecutor(threads + 1, "hedgerow-jobs")

    async def serve(self, attempt: int, below: Sequence[Seat], method: str, request: bytes) -> bytes:
        if attempt > self._line.attempt:
            self._line.begin(attempt)
        pool = self._steps if method in _STEPS else self._answers if method in _ANSWERS else self._jobs
        in_pool = partial(asyncio.get_running_loop().run_in_executor, pool)
        if not below:
            return await in_pool(lambda: _packed(self._run(attempt, method, request)))
        others = asyncio.wrap_future(self._line.start(self._line.spread(attempt, below, method, request)))
        own, answers = await asyncio.gather(in_pool(self._run, attempt, method, request), others)
        return await in_pool(lambda: _packed(reduce(add, map(pickle.loads, answers), own)))

    def _run(self, attempt: int, method: str, request: bytes) -> Any:
        if attempt < self._line.attempt:
            raise WorkerLostError("the call belongs to an abandoned attempt")
        return getattr(self.holder, method)(*pickle.loads(request))


def _packed(answer: Any) -> bytes:
    """In one pickle, so that arrays arrive aligned and writable, as kernels need them."""
    return dumps(answer, protocol=5)


def replicate_here(seat: Seat, task: Callable[..., Any], item: Any) -> Any:
    actor: Any = get_worker().state.actors.get(seat.key)
    if actor is None:
        raise WorkerLostError(f"worker {seat.address} was restarted")
    return actor.holder.replicate(task, item)
