"""What a worker has room for, and shards on its disk for what it has not."""

from __future__ import annotations

import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
import pyarrow as pa
from numpy.typing import DTypeLike

from ...ensemble.allocator import return_freed_pages
from ...ensemble.local_shards import LocalShards
from ...ensemble.shards import Shard, Shards
from ..machine import memory_limit
from .errors import ClusterError

if TYPE_CHECKING:
    from ...ensemble.encoding.rows import Rows

_USABLE = 0.65  # Dask pauses a worker at 80% of its limit. Histograms and jobs need the rest.


@dataclass(frozen=True)
class Room:
    """In bytes."""

    free: int  # Up to the limit.
    spare: int  # For rows.
    disk: int


class Memory:
    def __init__(self, limit: int | None, folder: str | None) -> None:
        self._process = psutil.Process()
        self.limit = limit or _limit_beyond(self._process.memory_info().rss)
        self.folder = folder or tempfile.gettempdir()
        self._at_start = self.spare()

    def spare(self) -> int:
        """Measured, so that it counts whatever else the worker holds."""
        return int(_USABLE * self.limit) - self._process.memory_info().rss

    def is_ample(self) -> bool:
        """Rows on their way into shards may fill half of the room."""
        return self.spare() > abs(self._at_start) / 2

    def room(self) -> Room:
        free = self.limit - self._process.memory_info().rss
        return Room(free, self.spare(), shutil.disk_usage(self.folder).free)


def _limit_beyond(in_use: int) -> int:
    """A container's figure may be a mere reservation, and is one if the process is already past it."""
    available = in_use + psutil.virtual_memory().available
    return memory_limit() if in_use < memory_limit() < available else available


def return_freed_frames() -> None:
    """Arrow keeps the memory of dropped frames, which encoded rows could otherwise take over."""
    pa.default_memory_pool().release_unused()


def return_freed_memory() -> None:
    return_freed_frames()
    return_freed_pages()


class Disk:
    """Arrays mapped from nameless files, which vanish with the arrays or the process."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._maps: list[weakref.ref[mmap.mmap]] = []
        _allow_many_files()

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if not size:
            return np.zeros(shape, dtype)
        try:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                file.truncate(size)
                if hasattr(os, "posix_fallocate"):  # Or a full disk would show as a crash, on first use.
                    os.posix_fallocate(file.fileno(), 0, size)
                pages = mmap.mmap(file.fileno(), size)
        except OSError as error:
            raise ClusterError(f"Rows that exceed memory cannot be kept in {self._folder}: {error}") from None
        self._maps = [*(ref for ref in self._maps if ref() is not None), weakref.ref(pages)]
        return np.frombuffer(pages, dtype).reshape(shape)

    def copy(self, array: np.ndarray) -> np.ndarray:
        copy = self.zeros(array.shape, array.dtype)
        copy[...] = array
        return copy

    def release(self) -> None:
        """Hands the pages back to the system, which caches them if it can. Dask counts mapped ones."""
        for ref in self._maps:
            if (pages := ref()) is not None and hasattr(pages, "madvise"):
                pages.madvise(mmap.MADV_DONTNEED)


def _allow_many_files() -> None:
    """Every mapped array keeps a file open."""
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, hard), hard))


@dataclass(frozen=True)
class Block:
    """Encoded rows, in memory or on a disk."""

    rows: Rows
    disk: Disk | None = None

    @classmethod
    def on_disk(cls, rows: Rows, folder: str) -> Block:
        disk = Disk(folder)
        rows = rows.map_arrays(disk.copy)
        disk.release()
        return cls(rows, disk)

    @property
    def range(self) -> tuple[int, int]:
        return self.rows.start, self.rows.start + len(self.rows)

    def read(self, start: int, stop: int) -> Rows:
        """These rows of the table, lean and in memory."""
        if (start, stop) != self.range:
            rows = self.rows.slice(start - self.rows.start, stop - self.rows.start)
        else:
            rows = self.rows.lean().map_arrays(np.copy) if self.disk else self.rows.lean()
        if self.disk:
            self.disk.release()
        return rows


@dataclass(kw_only=True)
class DiskShard(Shard):
    disk: Disk

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return self.disk.zeros(shape, dtype)


class DiskShards(LocalShards):
    """Only the shards that a step is working on take up memory."""

    def sum[Result](self, step: Callable[..., Result], *args: Any) -> Result:
        return super().sum(partial(_and_release, step), *args)

    def collect[Result](self, step: Callable[..., Result], *args: Any) -> list[Result]:
        return super().collect(partial(_and_release, step), *args)

    def regroup[Result](
        self, take: Callable[..., Any], jobs: Sequence[Any], finish: Callable[..., Result]
    ) -> list[Result]:
        return super().regroup(partial(_and_release, take), jobs, finish)

    def meanwhile(self, task: Callable[[Shards], Any]) -> Any:
        return nullcontext()

    def replicate[Item, Result](
        self, task: Callable[[Shards, Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        return ((item, task(self, item)) for item in items)


def _and_release[Result](step: Callable[..., Result], shard: DiskShard, *args: Any) -> Result:
    result = step(shard, *args)
    shard.disk.release()
    return result
