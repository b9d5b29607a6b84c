"""Reading four elements before writing any.

Once a loop's read has met one of its own writes, a CPU holds its reads back until it knows where all earlier
writes go. If those places come from reads, each turn then waits for the last, and takes three times as long.
"""

import numpy as np

from .kernel import inlined


@inlined
def four(array: np.ndarray, first: int) -> tuple:
    """With unsigned indexes, for which Numba leaves out its test of the sign."""
    at = np.uint64(first)
    return array[at], array[at + np.uint64(1)], array[at + np.uint64(2)], array[at + np.uint64(3)]


@inlined
def in_fours(count: int) -> int:
    """How many of so many make whole fours."""
    return count & -4
