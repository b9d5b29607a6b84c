"""A holder as a Dask actor."""

import asyncio
import os
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import pandas as pd
from distributed import Status, Worker, get_worker
from distributed.utils_comm import gather_from_workers

from ...ensemble.allocator import reuse_freed_memory
from ...ensemble.threads import Threads
from ...ensemble.warm_up import compile_kernels
from ..partitions import Computed, check_access
from .branches import OPEN_WIRE, Branches, outcome
from .errors import ClusterError, WorkerLostError
from .holder import Holder
from .leader import Leader
from .line import Line
from .memory import Memory
from .packing import forwardable, framed, packed, unframed
from .spans import Seat
from .version import code_version
from .wire import Wire

_QUICK = {
    "rows",
    "take",
    "room",
    "shelved",
    "clear",
}  # They must never queue behind a job that awaits a peer.


class HolderActor:
    """The scheduler frees it when the driver lets go of it, or dies."""

    def __init__(self, seat: Seat, version: str, urls: list[str]) -> None:
        if version != code_version():
            raise ClusterError(f"it has Hedgerow {code_version()}, and the driver has {version}")
        check_access(urls)
        compile_kernels(may_share=False)  # A worker's memory is rationed.
        reuse_freed_memory()
        worker: Any = get_worker()
        _accept_wires(worker)
        threads = worker.state.nthreads
        memory = Memory(worker.memory_manager.memory_limit, worker.local_directory)
        self._line = Line(worker.rpc, worker.loop.asyncio_loop)
        self._gate = _Gate(self._line)
        self.holder = Holder(seat, Threads(threads), memory, _Peers(worker, self._line, self._gate))
        self._branches: Branches | None = None
        self._quick = ThreadPoolExecutor(threads, "hedgerow-answers")
        self._jobs = ThreadPoolExecutor(threads + 1, "hedgerow-jobs")

    async def serve(self, attempt: int, method: str, request: bytes) -> list[Any]:
        """Runs a method of the holder."""
        if attempt > self._line.attempt:
            self._line.begin(attempt)
        pool = self._quick if method in _QUICK else self._jobs
        return await asyncio.wrap_future(
            pool.submit(lambda: framed(self._run(attempt, method, *pickle.loads(request))))
        )

    async def relay(self, attempt: int, below: Sequence[Seat], leads: bool, request: bytes) -> bytes:
        return await asyncio.wrap_future(
            self._jobs.submit(lambda: packed(self._relay(attempt, below, leads, pickle.loads(request))))
        )

    def relay_on_wire(self, comm: Any, attempt: int, below: Sequence[Seat], leads: bool) -> None:
        wire = Wire(comm, partial(self._line.check, attempt))

        def relay_until_closed() -> None:
            _wake_gently()
            with closing(wire), suppress(OSError, WorkerLostError):
                while True:
                    wire.send(forwardable(self._relay(attempt, below, leads, wire.receive())))

        threading.Thread(target=relay_until_closed, name="hedgerow-steps", daemon=True).start()

    def _relay(self, attempt: int, below: Sequence[Seat], leads: bool, request: list[Any]) -> Any:
        """Runs a step here and on the holders below. The leader runs a whole task instead."""

        def answer() -> Any:
            branches, run = self._branches, partial(self._run, attempt)
            if not branches or branches.attempt != attempt:
                on_idle = partial(self._line.check, attempt)
                branches = self._branches = Branches(self._line, attempt, below, on_idle)
            if leads:
                (task, *args), (binning, threads) = unframed(request), run("surroundings")
                return task(Leader(binning, threads, branches, run), *args)
            return branches.total(request, lambda: run(*unframed(request)))

        return outcome(answer)

    def _run(self, attempt: int, method: str, *args: Any) -> Any:
        with self._gate.entered(attempt):
            return getattr(self.holder, method)(*args)


class _Gate:
    """Lets an attempt at the holder only when the calls of earlier attempts have ended."""

    def __init__(self, line: Line) -> None:
        self._line, self._changed = line, threading.Condition()
        self.attempt = self._inside = 0

    @contextmanager
    def entered(self, attempt: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: attempt <= self.attempt or not self._inside)
            self._line.check(attempt)
            self.attempt = attempt
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()


def _wake_gently() -> None:
    """On one machine, a thread woken by a step would take the sender's core before the others have theirs."""
    with suppress(AttributeError, OSError):  # Only Linux has this policy, and a sandbox may forbid it.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _accept_wires(worker: Any) -> None:
    async def accept(comm: Any, key: str, place: tuple) -> Any:
        actor = worker.state.actors.get(key)
        if actor is None:
            return "gone"
        await comm.write("OK")
        actor.relay_on_wire(comm, *place)
        return Status.dont_reply

    worker.handlers[OPEN_WIRE] = accept


def replicate_here(seat: Seat, task: Callable[..., Any], item: Any) -> Any:
    actor: Any = get_worker().state.actors.get(seat.key)
    if actor is None:
        raise WorkerLostError(f"worker {seat.address} was restarted")
    return actor.holder.replicate(task, item)


class _Peers:
    def __init__(self, worker: Worker, line: Line, gate: _Gate) -> None:
        self._worker, self._line, self._gate = worker, line, gate

    def ask(self, seat: Seat, method: str, *args: Any) -> Future:
        async def ask(request: bytes) -> Any:
            return unframed(await self._line.call(seat, "serve", attempt, method, request))

        attempt = self._gate.attempt
        return self._line.start(attempt, ask(packed(args)))

    def fetch(self, partition: Computed) -> pd.DataFrame:
        async def fetch(worker: Any, key: Any) -> Any:
            data = worker.data
            if key not in data:
                data, *_ = await gather_from_workers(await worker.scheduler.who_has(keys=[key]), worker.rpc)
            if key not in data:
                raise WorkerLostError("a worker that held part of the DataFrame was lost")
            return data[key]

        return self._line.start(self._gate.attempt, fetch(self._worker, partition.key)).result()
