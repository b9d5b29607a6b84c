"""AdaBoost with a weight for each row and wrong class: M2, and output codes (OC).

A member gives each class a plausibility h from 0 to 1. Its pseudo-loss on a pair is
(1 - h(true) + h(wrong)) / 2, and the pair's weight is exp((F(wrong) - F(true)) / 2), where F sums alpha x h.
The two algorithms differ only in how they get a member from a learner that knows nothing of pairs.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..maths import portable_exp
from ..members import Member, add_vote
from ..randomness import uniforms
from ..shards import Shard
from ..training import Training
from ..tree.model import Tree
from ..tree.votes import Voting
from ..weights import CaseWeights, unit_for
from .reweighting import Learn


class PairWeights:
    def __init__(self, training: Training, unit: float, output_codes: bool) -> None:
        self._shards, self._n_classes, self._output_codes = training.shards, training.n_classes, output_codes
        self._wanted_total = training.total_weight / unit
        pair_unit = unit_for(training.total_weight * (training.n_classes - 1))
        self._shards.sum(_begin, training.weights, pair_unit, training.n_classes)
        self._shift = 0.0
        self._total = self._shards.sum(_weigh, self._shift)

    def grow(self, learn: Learn, seed: int) -> Member:
        """A row weighs as much as those of its pairs that the member could tell apart."""
        if not self._output_codes:
            member = learn(partial(_row_weights, None, self._wanted_total / self._total), None)
            return self._with_best_leaves(member) if isinstance(member, Tree) else member
        colours = (np.argsort(uniforms(seed, self._n_classes), kind="stable") % 2).astype(np.int32)
        separated = self._shards.sum(_separated, colours)
        member = learn(partial(_row_weights, colours, self._wanted_total / separated), colours)
        if isinstance(member, Tree):
            return _with_values(member, member.nodes["label"][:, None] == colours)
        return replace(member, colours=colours)

    def grade(self, member: Member) -> tuple[float, np.ndarray]:
        """The member's pseudo-loss, and the weight of each class's rows."""
        loss, by_class = self._shards.sum(_grade, member)
        return loss / self._total, by_class

    def reweigh(self, alpha: float) -> float:
        """Adds the graded member to F. Returns Z."""
        before, shift_before = self._total, self._shift
        self._shift = max(self._shards.collect(_advance, alpha))
        self._total = self._shards.sum(_weigh, self._shift)
        return self._total / before * float(portable_exp(self._shift - shift_before))

    def _with_best_leaves(self, tree: Tree) -> Tree:
        """A class is plausible where its own rows outweigh the pairs that have it as the wrong class."""
        balance: Any = self._shards.sum(_balance_by_node, tree)
        heaviest = tree.nodes["label"][:, None] == np.arange(self._n_classes)
        return _with_values(tree, np.where(balance.any(axis=1)[:, None], balance > 0, heaviest))


def _with_values(tree: Tree, values: np.ndarray) -> Tree:
    return Tree.of_values(tree.nodes, tree.subsets, values.astype(np.float64))


@dataclass
class _State:
    units: np.ndarray  # Each row's case weight.
    exponents: np.ndarray  # [class, row]
    advantages: np.ndarray  # [class, row]: h(class) - h(true), of the member last graded.
    weights: np.ndarray  # int64 [class, row]; nothing for the true class.


def _begin(shard: Shard, weights: CaseWeights, unit: float, n_classes: int) -> None:
    shape = n_classes, len(shard.rows)
    units = weights.of(shard)
    units /= unit
    state = _State(units, *(shard.zeros(shape, dtype) for dtype in (np.float64, np.float64, np.int64)))
    for label, line in enumerate(state.exponents):
        line[(shard.rows.labels == label) | (units == 0)] = -np.inf
    shard.state["pairs"] = state


def _weigh(shard: Shard, shift: float) -> int:
    state: _State = shard.state["pairs"]
    for exponents, weights in zip(state.exponents, state.weights, strict=True):
        weights[:] = np.ceil(portable_exp(exponents - shift) * state.units) * (exponents > -np.inf)
    return int(state.weights.sum())


def _advance(shard: Shard, alpha: float) -> float:
    """Returns the largest exponent."""
    state: _State = shard.state["pairs"]
    state.advantages *= alpha / 2
    state.exponents += state.advantages
    return float(state.exponents.max(initial=-np.inf))


def _grade(shard: Shard, member: Member) -> tuple[int, np.ndarray]:
    state: _State = shard.state["pairs"]
    labels, advantages = shard.rows.labels, state.advantages
    advantages[:] = 0
    add_vote(member, shard.binning, shard.rows.codes, 1.0, Voting.SCORES, advantages)
    advantages -= advantages[labels, np.arange(len(labels))]
    loss = sum(
        int((weights * (1 + line) / 2).astype(np.int64).sum())
        for weights, line in zip(state.weights, advantages, strict=True)
    )
    by_class = np.zeros(len(advantages), np.int64)
    np.add.at(by_class, labels, state.weights.sum(axis=0))
    return loss, by_class


def _pair_totals(shard: Shard, colours: np.ndarray | None) -> np.ndarray:
    weights = shard.state["pairs"].weights
    if colours is None:
        return weights.sum(axis=0)
    return np.einsum("cr,cr->r", weights, colours[:, None] != colours[shard.rows.labels])


def _separated(shard: Shard, colours: np.ndarray) -> int:
    return int(_pair_totals(shard, colours).sum())


def _row_weights(colours: np.ndarray | None, scale: float, shard: Shard) -> np.ndarray:
    return np.ceil(_pair_totals(shard, colours) * scale).astype(np.int64)


def _balance_by_node(shard: Shard, tree: Tree) -> np.ndarray:
    """[node, class]. Rows that a missing value spreads over several nodes are left out."""
    # Let each node vote its number and the square of it: only a spread row's votes have any variance.
    numbers = np.arange(len(tree.nodes), dtype=np.float64)
    moments = np.zeros((2, len(shard.rows)))
    numbered = _with_values(tree, np.c_[numbers, numbers * numbers])
    add_vote(numbered, shard.binning, shard.rows.codes, 1.0, Voting.SCORES, moments)
    whole = np.flatnonzero(moments[0] * moments[0] == moments[1])
    nodes, weights = moments[0, whole].astype(np.int64), shard.state["pairs"].weights

    balance = np.zeros((len(weights), len(tree.nodes)), np.int64)
    for line, own in zip(balance, weights, strict=True):
        np.subtract.at(line, nodes, own[whole])
    np.add.at(balance, (shard.rows.labels[whole], nodes), weights.sum(axis=0)[whole])
    return balance.T.copy()
