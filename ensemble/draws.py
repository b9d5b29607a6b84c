"""Draws rows with replacement, in proportion to their weights, with the same result for any shards.

Lay the rows end to end, each as long as its integer weight, and cut that line into equal blocks. The driver
deals exactly N draws to the blocks; each shard then works out where the draws of its own blocks fall.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from .intrinsics import toss_up
from .kernel import inlined, kernel
from .randomness import mix, uniform
from .shards import Shard, Shards
from .tree.reach import Cases
from .weights import cases_with_weight

_BLOCK_DRAWS = 1024

Lengths = Callable[[Shard], np.ndarray]


@dataclass(frozen=True)
class Line:
    lengths: Lengths
    offsets: dict[int, int]  # Where each shard begins, by its first row.
    total: int

    @classmethod
    def measure(cls, shards: Shards, lengths: Lengths) -> Line:
        starts, totals = zip(*shards.collect(_measure, lengths), strict=True)
        return cls(lengths, dict(zip(starts, accumulate(totals, initial=0), strict=False)), sum(totals))

    def draw(self, n_draws: int, seed: int) -> Draws:
        blocks = np.zeros(-(-n_draws // _BLOCK_DRAWS), np.int64)
        _deal(seed, n_draws, blocks)
        return Draws(self, blocks, seed)


@dataclass(frozen=True)
class Draws:
    line: Line
    blocks: np.ndarray  # How many draws each block has.
    seed: int

    def counts(self, shard: Shard) -> np.ndarray:
        """How often each of the shard's rows was drawn."""
        ends = shard.scratch("line", len(shard.rows), np.int64)
        np.cumsum(self.line.lengths(shard), out=ends)
        counts = shard.zeros(len(ends), np.int64)
        if len(ends):
            _count(self.seed, self.blocks, self.line.total, self.line.offsets[shard.rows.start], ends, counts)
        return counts

    def cases(self, draw_weight: int, shard: Shard) -> Cases:
        weights = self.counts(shard)
        weights *= draw_weight
        return cases_with_weight(shard, weights)


def _measure(shard: Shard, lengths: Lengths) -> tuple[int, int]:
    return shard.rows.start, int(lengths(shard).sum())


@kernel
def _deal(seed: int, n_draws: int, blocks: np.ndarray) -> None:
    for i in range(n_draws):
        blocks[int(uniform(seed, i) * len(blocks))] += 1


@inlined
def _row_at(ends: np.ndarray, position: int, row: int, candidates: int) -> int:
    while candidates > 1:
        half = candidates >> 1
        row += toss_up(ends[np.uint64(row + half - 1)] <= position, half, 0)
        candidates -= half
    return row


@kernel
def _count(
    seed: int, blocks: np.ndarray, total: int, offset: int, ends: np.ndarray, counts: np.ndarray
) -> None:
    size, longer = divmod(total, len(blocks))
    for block, n_draws in enumerate(blocks):
        start, length = block * size + min(block, longer) - offset, size + (block < longer)
        if start + length <= 0 or start >= ends[-1]:
            continue
        first = _row_at(ends, start, 0, len(ends))
        candidates = _row_at(ends, start + length, 0, len(ends)) - first + 1
        block_seed = mix(seed, -2 - block)
        for i in range(n_draws):
            position = start + min(int(uniform(block_seed, i) * length), length - 1)
            if 0 <= position < ends[-1]:
                counts[_row_at(ends, position, first, candidates)] += 1
