"""Working on four elements at a time.

A loop that reads where to write, and then writes there, can leave each turn waiting for the last. On AMD's
Zen 2 it is up to three times as fast if it reads four places before it writes to any.
"""

import numpy as np

from .kernel import inlined


@inlined
def four_from(first: int) -> tuple:
    """Unsigned indexes, for which Numba leaves out its test of the sign."""
    return np.uint64(first), np.uint64(first + 1), np.uint64(first + 2), np.uint64(first + 3)


@inlined
def four(array: np.ndarray, first: int) -> tuple:
    a, b, c, d = four_from(first)
    return array[a], array[b], array[c], array[d]


@inlined
def in_fours(count: int) -> int:
    """How many of so many make whole fours."""
    return count & -4
