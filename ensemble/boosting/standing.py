"""All that a round of confidence-rated boosting needs to know of those before it."""

import math
from typing import NamedTuple

from ..tree.model import Tree
from ..tree.nodes import LEAF
from .label_weights import Loss
from .shortlist import lately_tested

_LAG = 4  # The lagging loss is that of about the last quarter of the rounds.
_CRAWL, _STROLL = 0.02, 0.12  # Paces below which trees get shallower, and above which steps get longer.
_ASSUMED_PACE = 0.05  # Where there is no validation loss to go by.
_PROBE = 8  # Every so many rounds a tree has full depth, or what only deep trees find would stay hidden.
_HASTE = 6.0
_FASTEST_RATE = 0.4  # Unless the trees are lopsided,
_LOPSIDED = 0.6  # which is to have on average more than this share of the weight in one leaf.
_LOPSIDED_HASTE = 150.0


class Weighing(NamedTuple):
    """The rows' weights after a round."""

    loss: Loss
    mass: float
    validation_loss: float
    normaliser: float


class Standing(NamedTuple):
    weighing: Weighing
    is_paced: bool  # Not on a small table, whose second fit has no validation rows and must match the first.
    n_played: int = 0
    n_improved: int = 0  # Up to the round with the least validation loss.
    least_loss: float = math.inf
    lagging_loss: float = 0.0
    lately_tested: tuple[int, ...] = ()
    heaviest_leaf: float = 0.0  # Its share of a tree's weight, on average.

    def after(self, tree: Tree, weighing: Weighing) -> Standing:
        n_played, loss = self.n_played + 1, weighing.validation_loss
        return Standing(
            weighing,
            self.is_paced,
            n_played,
            n_played if loss < self.least_loss else self.n_improved,
            min(loss, self.least_loss),
            self.lagging_loss + (loss - self.lagging_loss) * min(1, _LAG / n_played),
            lately_tested(self.lately_tested, tree),
            self.heaviest_leaf + (_heaviest_leaf(tree) - self.heaviest_leaf) / n_played,
        )

    def hastened(self, learning_rate: float) -> float:
        """While the loss falls quickly there is much to learn and little noise, so steps can be longer.

        Longer still for lopsided trees, such as flags and words give, since each moves so few of the rows.
        """
        pace = max(0.0, self._pace)
        rate = min(learning_rate * (1 + _HASTE * max(0.0, pace - _STROLL)), _FASTEST_RATE)
        excess = max(0.0, self.heaviest_leaf - _LOPSIDED)
        return min(rate * (1 + _LOPSIDED_HASTE * excess * pace), _FASTEST_RATE + excess)

    def depth(self, least: int, most: int) -> int:
        """While the loss hardly falls, the last levels of a deep tree fit mostly noise."""
        if self.n_played <= _LAG or self.n_played % _PROBE == 0:
            return most
        crawl = _CRAWL * (1 - _LAG / self.n_played)  # At first the lag is short, and any pace looks slow.
        return min(max(least, least + math.floor((most - least + 1) * self._pace / crawl)), most)

    @property
    def _pace(self) -> float:
        """The validation loss's relative fall for each relative rise in rounds."""
        loss = self.weighing.validation_loss
        return _LAG * (self.lagging_loss / loss - 1) if loss and self.is_paced else _ASSUMED_PACE


def _heaviest_leaf(tree: Tree) -> float:
    weights = tree.nodes["weight"]
    return float(weights[tree.nodes["test"] == LEAF].max() / (weights[0] or 1))
