"""What a learner is given: an encoded table, and a journal of the trees it has finished."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .shards import Shards
from .weights import CaseWeights

if TYPE_CHECKING:
    from .schema import Schema
    from .tree.model import Tree


class Journal:
    """Finished trees by key.

    Learning is deterministic, so a learner that is run again with the same journal replays these trees
    instead of growing them, and rebuilds its shards' state on the way. That is all there is to recovery.
    This journal keeps nothing; subclasses report progress and store checkpoints.
    """

    def expect(self, stage: str, trees: int) -> None:
        """A stage of at most this many trees begins."""

    def recall(self, stage: str, index: int) -> Tree | None:
        return None

    def record(self, stage: str, index: int, tree: Tree) -> None:
        """A tree has been grown."""


class Notebook(Journal):
    """Keeps the trees of a fit that runs elsewhere, and has one stage."""

    def __init__(self, trees: dict[int, Tree]) -> None:
        self.trees = trees

    def recall(self, stage: str, index: int) -> Tree | None:
        return self.trees.get(index)

    def record(self, stage: str, index: int, tree: Tree) -> None:
        self.trees[index] = tree


@dataclass(frozen=True)
class Training:
    schema: Schema
    shards: Shards
    n_rows: int
    journal: Journal = field(default_factory=Journal)
    stage: str = "trees"
    weights: CaseWeights = field(default_factory=CaseWeights)

    @property
    def n_classes(self) -> int:
        return len(self.schema.classes)

    @property
    def n_cases(self) -> int:
        """The rows that are not held out."""
        return self.n_rows - len(self.weights.held_out)

    @cached_property
    def _totals(self) -> tuple[np.ndarray, float]:
        return self.weights.class_totals(self.shards, self.n_rows, self.n_classes)

    @property
    def class_totals(self) -> np.ndarray:
        return self._totals[0]

    @property
    def total_weight(self) -> float:
        return self._totals[1]

    def reweighted(self, **changes: object) -> Training:
        return replace(self, weights=replace(self.weights, **changes))

    def staged(self, stage: str) -> Training:
        """The same table for one of several fits, whose trees the journal must keep apart."""
        return replace(self, stage=stage)

    def tree(self, index: int, grow: Callable[[], Tree]) -> Tree:
        tree = self.journal.recall(self.stage, index)
        if tree is None:
            tree = grow()
            self.journal.record(self.stage, index, tree)
        return tree
