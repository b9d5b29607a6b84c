"""All that a round of confidence-rated boosting needs to know of those before it."""

import math
from typing import NamedTuple

from ..tree.model import Tree
from .label_weights import Loss
from .shortlist import lately_tested

_LAG = 4  # The lagging loss is that of about the last quarter of the rounds.
# Pace is the validation loss's relative fall for each relative rise in rounds.
_CRAWL, _STROLL = 0.02, 0.12  # Between these, steps keep their length.
_SLOWEST, _HASTE = 1 / 3, 6.0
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

    def paced(self, learning_rate: float) -> float:
        """Steps lengthen while there is much to learn, and shorten when most of what is left is noise."""
        loss = self.weighing.validation_loss
        if self.n_played <= _LAG or not loss:
            return learning_rate
        pace = _LAG * (self.lagging_loss / loss - 1)
        crawl = _CRAWL * (1 - _LAG / self.n_played)  # At first the lag is short, and any pace looks slow.
        if pace < crawl:
            return learning_rate * max(pace / crawl, _SLOWEST)
        return min(learning_rate * (1 + _HASTE * max(0.0, pace - _STROLL)), _FASTEST_RATE)
