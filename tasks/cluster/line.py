"""Calls on holders, from the driver or from another worker, over Dask's own connections."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any

from distributed.actor import ProxyRPC
from distributed.core import ConnectionPool

from .errors import WorkerLostError
from .spans import Seat


class Line:
    """Each call bears the number of its attempt, so that a straggler cannot disturb the next attempt."""

    def __init__(self, pool: ConnectionPool, loop: asyncio.AbstractEventLoop) -> None:
        self.pool, self._loop = pool, loop
        self.proxy: Any = None  # The scheduler, if workers can only be reached through it.
        self.attempt = 0
        self._running: set[Future] = set()

    def begin(self, attempt: int) -> None:
        """Abandons earlier calls, which may be waiting for a worker that will never answer."""
        self.attempt = attempt
        for future in list(self._running):
            future.cancel()

    def check(self, attempt: int) -> None:
        if attempt < self.attempt:
            raise WorkerLostError("an attempt was abandoned")

    def start(self, attempt: int, coroutine: Coroutine) -> Future:
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        if attempt < self.attempt:
            future.cancel()
        return future

    async def call(self, seat: Seat, function: str, *args: Any) -> Any:
        """Calls a method of a `HolderActor`."""
        worker: Any = ProxyRPC(self.proxy, seat.address) if self.proxy else self.pool(seat.address)
        try:
            reply = await worker.actor_execute(actor=seat.key, function=function, args=args)
        except (OSError, KeyError) as error:
            raise lost(seat) from error
        if reply["status"] != "OK":
            raise reply["exception"]
        return reply["result"]


def lost(seat: Seat) -> WorkerLostError:
    return WorkerLostError(f"worker {seat.address} was lost")
