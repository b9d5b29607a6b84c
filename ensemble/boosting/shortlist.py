"""The features that one confidence-rated tree may test.

Among hundreds of features most are never tested, yet counting them is most of the work. So a tree takes those
that the latest splits tested, and a random few of the others, which stay for as long as they are tested.
"""

import numpy as np

from ..encoding.codes import WIDE, Records
from ..randomness import uniforms
from ..tree.model import Tree
from ..tree.nodes import LEAF

_LATEST_SPLITS = 128
_FEWEST_DRAWN, _LEAST_CHANCE = 64, 1 / 8
_WIDE_CHANCE = 1 / 4  # One column of hundreds of categories can be most of a histogram.
_WORTHWHILE = 3 / 4  # Of the cells. With more, copying the list's features costs what it saves.


def lately_tested(before: tuple[int, ...], tree: Tree) -> tuple[int, ...]:
    return (*tree.nodes["feature"][tree.nodes["test"] != LEAF].tolist(), *before)[:_LATEST_SPLITS]


def draw(features: Records, lately: tuple[int, ...], only_wide: bool, seed: int) -> np.ndarray | None:
    """Sorted numbers of features, or None for all. With `only_wide`, the others are always listed."""
    chance = 1 if only_wide else max(_FEWEST_DRAWN / len(features), _LEAST_CHANCE)
    is_wide = features["storage"] == WIDE
    if not lately or (chance >= 1 and not is_wide.any()):
        return None
    listed = uniforms(seed, len(features)) < np.where(is_wide, min(chance, _WIDE_CHANCE), chance)
    listed[list(lately)] = True
    codes = features["codes"]
    return listed.nonzero()[0] if codes[listed].sum() <= _WORTHWHILE * codes.sum() else None
