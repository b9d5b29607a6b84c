"""A connection to a Dask worker's port, taken out of the event loop.

A boosting step computes for about a millisecond. Two event loops and Dask's framing would add as much again,
so steps travel on plain sockets, between the threads that ask and answer. Dask opens and secures them.
Like a `Partner`, a worker watches its socket a moment before it sleeps, since waking would take too long.
"""

import os
import socket
import ssl
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ...ensemble.watch import Watch

_SIZE = np.dtype("<i8")
_ONE_WRITE_BYTES = 2**16
_IDLE_SECONDS = 0.25
_WATCH_SECONDS = 0.005

Transfer = Callable[[memoryview], int]


def can_wire(address: str) -> bool:
    return address.startswith(("tcp://", "tls://"))


class Wire:
    def __init__(self, comm: Any, on_idle: Callable[[], None], watches: bool = True) -> None:
        """Call it in the comm's event loop. `on_idle` runs while nothing moves, and may raise to give up."""
        stream = comm.stream
        stream.io_loop.remove_handler(stream.socket)
        self._socket, stream.socket = stream.socket, socket.socket()
        comm.abort()
        self._socket.setblocking(False)
        # An answer may wait unread for as long as another step takes.
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 0)
        self._on_idle, self._watch_seconds = on_idle, _WATCH_SECONDS if watches else 0
        self._watch = Watch()
        self.close = weakref.finalize(self, self._socket.close)

    def send(self, frames: list[Any]) -> None:
        """Small frames share one write. Others go as they lie in memory, which spares a copy."""
        sizes = np.array([len(frames), *map(len, frames)], _SIZE)
        joined = len(frames) if sizes.sum() < _ONE_WRITE_BYTES else 1
        for part in b"".join([sizes.tobytes(), *frames[:joined]]), *frames[joined:]:
            self._move(self._socket.send, memoryview(part))

    def receive(self) -> list[Any]:
        (count,) = self._read(_SIZE.itemsize).view(_SIZE)
        return [self._read(size) for size in self._read(count * _SIZE.itemsize).view(_SIZE)]

    def _read(self, size: int) -> Any:
        data = np.empty(size, np.uint8)
        self._move(self._socket.recv_into, data.data)
        return data

    def _move(self, transfer: Transfer, rest: memoryview) -> None:
        while rest:
            moved = self._stay_awake(transfer, rest) or self._sleep(transfer, rest)
            if not moved:
                raise ConnectionResetError
            rest = rest[moved:]

    def _stay_awake(self, transfer: Transfer, rest: memoryview) -> int:
        deadline = time.monotonic() + self._watch_seconds
        while True:
            with suppress(BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                return transfer(rest)
            if time.monotonic() >= deadline or not self._watch.pays():
                return 0
            self._watch.keep(os.sched_yield)

    def _sleep(self, transfer: Transfer, rest: memoryview) -> int:
        self._socket.settimeout(_IDLE_SECONDS)
        while True:
            try:
                moved = transfer(rest)
            except TimeoutError as error:
                if error.errno:  # The connection's own time-out, not ours.
                    raise
                self._on_idle()
            else:
                self._socket.setblocking(False)
                return moved
