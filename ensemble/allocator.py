"""When glibc gives freed memory back to the system. Fresh pages cost more to touch than to fill."""

import ctypes
import platform
from functools import cache

import numpy as np


@cache
def keep_freed_memory() -> None:
    """It hands a block back unless it has seen one that large freed before (see mallopt)."""
    np.empty(31 * 2**20, np.uint8)


def reuse_freed_memory() -> None:
    """For a worker, where Dask has it give everything back at once."""
    if glibc := _glibc():
        trim_threshold, mmap_threshold = -1, -3
        glibc.mallopt(mmap_threshold, 2**24)
        glibc.mallopt(trim_threshold, 2**25)


def return_freed_pages() -> None:
    if glibc := _glibc():
        glibc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
