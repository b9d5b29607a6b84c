"""A connection to a Dask worker's port, taken out of the event loop.

A boosting step computes for about a millisecond. Two event loops and Dask's framing would add as much again,
so steps travel on blocking sockets, between the threads that ask and answer. Dask opens and secures them.
"""

import socket
import struct
import weakref
from collections.abc import Callable
from typing import Any

_LENGTH = struct.Struct("<Q")
_IDLE_SECONDS = 0.25
_SMALL = 2**16


def can_wire(address: str) -> bool:
    return address.startswith(("tcp://", "tls://"))


class Wire:
    def __init__(self, comm: Any, on_idle: Callable[[], None]) -> None:
        """Call it in the comm's event loop. `on_idle` runs while nothing moves, and may raise to give up."""
        stream = comm.stream
        stream.io_loop.remove_handler(stream.socket)
        self._socket, stream.socket = stream.socket, socket.socket()
        comm.abort()
        self._socket.settimeout(_IDLE_SECONDS)
        if hasattr(
            socket, "TCP_USER_TIMEOUT"
        ):  # An answer may wait unread for as long as another step takes.
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 0)
        self._on_idle = on_idle
        self.close = weakref.finalize(self, self._socket.close)

    def send(self, message: bytes | bytearray) -> None:
        length = _LENGTH.pack(len(message))
        for part in (length + message,) if len(message) < _SMALL else (length, message):
            self._move(self._socket.send, memoryview(part))

    def receive(self) -> bytearray:
        return self._read(*_LENGTH.unpack(self._read(_LENGTH.size)))

    def _read(self, size: int) -> bytearray:
        message = bytearray(size)
        self._move(self._socket.recv_into, memoryview(message))
        return message

    def _move(self, transfer: Callable[[memoryview], int], rest: memoryview) -> None:
        while rest:
            try:
                moved = transfer(rest)
            except TimeoutError as error:
                if error.errno:  # The connection's own time-out, not ours.
                    raise
                self._on_idle()
                continue
            if not moved:
                raise ConnectionResetError
            rest = rest[moved:]
