"""All that a round of confidence-rated boosting needs to know of those before it."""

import math
from typing import NamedTuple

from ..tree.model import Tree
from .label_weights import Loss
from .shortlist import lately_tested

_LAG = 4  # The lagging loss is that of about the last quarter of the rounds.
# Pace is the validation loss's relative fall for each relative rise in rounds. Noisy tables only stroll.
_STROLL, _HASTE = 0.12, 6.0
_FASTEST_RATE = 0.4


class Weighing(NamedTuple):
    """The rows' weights after a round."""

    loss: Loss
    mass: float
    validation_loss: float
    normaliser: float


class Standing(NamedTuple):
    weighing: Weighing
    n_played: int = 0
    n_improved: int = 0  # Up to the round with the least validation loss.
    least_loss: float = math.inf
    lagging_loss: float = 0.0
    lately_tested: tuple[int, ...] = ()

    def after(self, tree: Tree, weighing: Weighing) -> "Standing":
        n_played, loss = self.n_played + 1, weighing.validation_loss
        return Standing(
            weighing,
            n_played,
            n_played if loss < self.least_loss else self.n_improved,
            min(loss, self.least_loss),
            self.lagging_loss + (loss - self.lagging_loss) * min(1, _LAG / n_played),
            lately_tested(self.lately_tested, tree),
        )

    def hastened(self, learning_rate: float) -> float:
        """While the loss falls quickly there is much to learn and little noise, so steps can be longer."""
        loss = self.weighing.validation_loss
        pace = _LAG * (self.lagging_loss / loss - 1) if loss else 0.0
        return min(learning_rate * (1 + _HASTE * max(0.0, pace - _STROLL)), _FASTEST_RATE)
