"""Trees that vote together, and how their votes become probabilities."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .maths import portable_exp, portable_log
from .tree.model import Tree
from .tree.votes import Voting

Link = Literal["normalise", "softmax", "logistic"]
FLOOR = 1e-3  # Lets calibration move a share of the votes away from 0 and 1.


@dataclass(frozen=True, eq=False)
class Committee:
    """A row's scores are `offset` plus each tree's vote times its strength."""

    trees: tuple[Tree, ...]
    strengths: np.ndarray
    voting: Voting
    link: Link
    offset: np.ndarray  # By class.
    sharpness: float | None = None  # The inverse temperature that calibration found.
    share: float = 1.0  # Of the probabilities, in a model that blends committees.

    def probabilities(self, scores: np.ndarray, multi_label: bool = False) -> np.ndarray:
        """Both are [class, row]. Within a row, a higher score is never less probable."""
        if self.link == "normalise":
            shares = _normalised(scores + 1e-300)
            if self.sharpness is None:
                return shares
            scores = portable_log(shares + FLOOR)
        if self.sharpness is not None:
            scores = scores * self.sharpness
        if self.link == "logistic":
            each = 1 / (1 + portable_exp(-scores))
            return each if multi_label else _normalised(each)
        return _normalised(portable_exp(scores - scores.max(axis=0)))


def _normalised(amounts: np.ndarray) -> np.ndarray:
    amounts /= sum(amounts)  # Line by line: NumPy's own order of addition depends on the number of rows.
    return amounts
