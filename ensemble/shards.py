"""Where learners meet rows.

A learner never touches the table. It sends *steps*, plain module-level functions that take a shard first,
to every shard and adds up their answers. Answers are integers, so the total does not depend on how the rows
are divided. `LocalShards` runs steps on threads; `hedgerow.tasks` runs the same steps on Dask workers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from .threads import Threads

if TYPE_CHECKING:
    from .encoding.binning import Binning
    from .encoding.rows import Rows


LINE_BYTES = 64


@dataclass
class Shard:
    """Consecutive rows of the table, and what the running learner remembers about them."""

    rows: Rows
    binning: Binning
    state: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rows = self.rows.completed()

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """Room for state that grows with the rows. A shard that lives on disk overrides this."""
        return np.zeros(shape, dtype)

    def scratch(self, name: str, size: int, dtype: DTypeLike) -> np.ndarray:
        """An array that is reused from step to step, since fresh memory is slow to touch."""
        if name not in self.state or len(self.state[name]) < size:
            headroom = size // 16  # Samples vary in size, and each outgrown array leaves a hole in the heap.
            self.state[name] = aligned(self.zeros, size + headroom, dtype)
        return self.state[name][:size]


def aligned(allocate: Callable[..., np.ndarray], size: int, dtype: DTypeLike) -> np.ndarray:
    """An array that starts on a cache line, so that no vector of lanes straddles two."""
    padded = allocate(size + LINE_BYTES, dtype)
    return padded[-padded.ctypes.data % LINE_BYTES // padded.itemsize :][:size]


class Summing(Protocol):
    binning: Binning

    def sum[Result](self, step: Callable[..., Result], *args: Any) -> Result:
        """The `add`ed results of `step(shard, *args)`."""
        ...


class Nearby(Summing, Protocol):
    """The shards, as seen from a process that holds some of them."""

    threads: Threads  # For the work between steps.


class Shards(Summing, Protocol):
    """All the shards of one table."""

    def nearby[Result](self, task: Callable[..., Result], *args: Any) -> Result:
        """`task(shards, *args)` with `Nearby` shards, so that many short steps make one trip to a cluster."""
        ...

    def collect[Result](self, step: Callable[..., Result], *args: Any) -> list[Result]:
        """Each shard's `step(shard, *args)`, in row order."""
        ...

    def regroup[Result](
        self, take: Callable[..., Any], jobs: Sequence[Any], finish: Callable[..., Result]
    ) -> list[Result]:
        """For each job, `finish(binning, [take(shard, job) for each shard in row order], job)`.

        This is the only call that moves rows, and they need not pass through the caller.
        """
        ...

    def replicate[Item, Result](
        self, task: Callable[[Shards, Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with `task(shards, item)`, in any order.

        Tasks are independent: each sees all the rows and must set up any state that it reads.
        """
        ...

    def meanwhile(self, task: Callable[[Shards], Any]) -> AbstractContextManager:
        """If a thread here is idle, it works on an independent `task(shards)` until the block ends."""
        ...


def add(total: Any, part: Any) -> Any:
    """Adds two answers to a step: None, integers, integer arrays or tuples of those. May reuse `total`."""
    if isinstance(total, tuple):
        return tuple(map(add, total, part, strict=True))
    if total is not None:
        total += part
    return total
