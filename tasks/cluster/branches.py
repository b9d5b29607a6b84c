"""The tree through which a step reaches every holder and their answers are added.

The driver sends tasks to the holder at the top, the *leader*, and the tasks' steps go down from there.
Each holder talks to two below it, so nobody's traffic grows with the cluster.
"""

import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import reduce
from typing import Any

from distributed.comm.core import connect

from ...ensemble.shards import add
from .line import Line, lost
from .packing import packed, unframed
from .spans import Seat, divide
from .wire import Wire, can_wire

OPEN_WIRE = "hedgerow-open-wire"  # The name of a worker's handler.

_FAN_OUT = 2


class Branches:
    def __init__(self, line: Line, attempt: int, seats: Sequence[Seat], on_idle: Callable[[], None]) -> None:
        self.attempt = attempt
        groups = [seats[start:stop] for start, stop in divide(0, len(seats), [1] * _FAN_OUT) if start < stop]
        self._branches = [Branch(line, attempt, group, on_idle) for group in groups]

    @property
    def are_none(self) -> bool:
        return not self._branches

    def total(self, request: list[Any], own: Callable[[], Any]) -> Any:
        """The sum, in order, of this holder's own answer and those from below."""
        for branch in self._branches:
            branch.send(request)
        # Every reply is read before one is raised, or the next step would take it for its own.
        replies = [outcome(own), *(branch.receive() for branch in self._branches)]
        return reduce(add, map(result_of, replies))


def outcome(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except Exception as error:
        return error


def result_of(reply: Any) -> Any:
    if isinstance(reply, Exception):
        raise reply
    return reply


class Branch:
    """A holder and those below it: on a wire where there can be one, else through calls."""

    def __init__(
        self,
        line: Line,
        attempt: int,
        seats: Sequence[Seat],
        on_idle: Callable[[], None],
        leads: bool = False,
    ) -> None:
        self._line, self._seat, self._on_idle = line, Seat(*seats[0]), on_idle
        self._attempt = attempt
        self._place = attempt, [tuple(seat) for seat in seats[1:]], leads
        self._wire: Wire | None = None
        if can_wire(self._seat.address) and not line.proxy:
            # A driver that watched its wire would slow the workers.
            self._wire = self._await(line.start(attempt, self._open_wire(watches=not leads)))

    def send(self, request: list[Any]) -> None:
        if self._wire:
            self._on_wire(self._wire.send, request)
        else:
            call = self._line.call(self._seat, "relay", *self._place, packed(request))
            self._call = self._line.start(self._attempt, call)

    def receive(self) -> Any:
        if self._wire:
            return unframed(self._on_wire(self._wire.receive))
        return pickle.loads(self._await(self._call))

    def _on_wire(self, transfer: Callable[..., Any], *args: Any) -> Any:
        try:
            return transfer(*args)
        except OSError as error:
            raise lost(self._seat) from error

    def _await(self, future: Future) -> Any:
        while not wait([future], 0.25).done:
            self._on_idle()
        return future.result()

    async def _open_wire(self, watches: bool) -> Wire:
        try:
            security: Any = self._line.pool.connection_args
            comm = await connect(self._seat.address, **security)
            await comm.write({"op": OPEN_WIRE, "key": self._seat.key, "place": self._place})
            if await comm.read() == "OK":
                return Wire(comm, self._on_idle, watches)
            comm.abort()
        except OSError as error:
            raise lost(self._seat) from error
        raise lost(self._seat)
