"""A thread that shares short steps with its caller.

A boosting step lasts under a millisecond, and waking two sleeping threads would add a tenth to it. So each
side watches for the other a moment before it sleeps.
"""

import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np

from .intrinsics import read_afresh, yield_core
from .kernel import kernel
from .watch import Watch

_LOOKS = 1000  # About half a millisecond.


class Partner:
    def __init__(self) -> None:
        self._calls, self._answers = SimpleQueue(), SimpleQueue()
        self._asked, self._answered = np.zeros(1, np.int64), np.zeros(1, np.int64)
        self._watch = Watch()
        line = self._calls, self._answers, self._asked, self._answered, self._watch
        threading.Thread(target=_serve, args=line, name="hedgerow-partner", daemon=True).start()
        weakref.finalize(self, self._calls.put, None)

    def start(self, function: Callable[[Any], Any], item: Any) -> None:
        self._calls.put((function, item))
        _signal_and_watch(self._asked, 1, self._answered, 0, 0)

    def finish(self) -> tuple[Any, BaseException | None]:
        """The result, or the error."""
        self._watch.keep(_signal_and_watch, self._asked, 0, self._answered, 0, _LOOKS * self._watch.pays())
        return self._answers.get()


def _serve(
    calls: SimpleQueue, answers: SimpleQueue, asked: np.ndarray, answered: np.ndarray, watch: Watch
) -> None:
    while call := calls.get():
        try:
            answers.put((call[0](call[1]), None))
        except BaseException as error:
            answers.put((None, error))
        del call  # It may hold this thread's owner, and a table.
        watch.keep(_signal_and_watch, answered, 1, asked, 1, _LOOKS * watch.pays())


@kernel
def _signal_and_watch(own: np.ndarray, step: int, other: np.ndarray, lead: int, looks: int) -> None:
    """Adds to one count, then waits for the other to lead it. Without the GIL, which the other side needs."""
    own[0] += step
    for _ in range(looks):
        if read_afresh(other) >= own[0] + lead:
            return
        yield_core()
