"""Whether to watch for another thread or worker before sleeping, which spares the time of waking.

A watcher yields its core to whoever wants it. A busy program, however low its priority, then keeps it for
longer than a boosting step lasts. So a watcher that is often kept waiting gives up watching for a while.
"""

import math
import os
import time
from collections.abc import Callable
from typing import Any

_KEPT_WAITING = 0.001  # Seconds. A scheduler's time slice is longer.
_AFFORDABLE = 1 / 30  # The share of all time that may be lost so,
_AHEAD = 0.3  # counting these seconds to come, since even a quiet machine is interrupted now and then.


class Watch:
    def __init__(self) -> None:
        self._paid_off_at = -math.inf if hasattr(os, "sched_yield") else math.inf

    def pays(self) -> bool:
        return self._paid_off_at < time.monotonic() + _AHEAD

    def keep(self, yielding: Callable[..., None], *args: Any) -> None:
        """Calls a function that yields the core, and returns within a millisecond if nobody wants it."""
        start = time.monotonic()
        yielding(*args)
        waited = time.monotonic() - start
        if waited > _KEPT_WAITING:
            self._paid_off_at = max(self._paid_off_at, start) + waited / _AFFORDABLE
