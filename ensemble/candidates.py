"""The methods that AutoClassifier tries. They depend on a table's size, shape and gaps, not its labels."""

from functools import partial
from typing import Any

import numpy as np

from .bagging import BaggingClassifier
from .boosting.adaboost import AdaBoostClassifier
from .boosting.real import RealAdaBoostClassifier
from .c45 import C45Classifier
from .encoding.codes import MISSING
from .fitted import Fitted
from .shards import Shard
from .training import Training
from .validation import SMALL_TABLE

LARGE_TABLE = 50_000  # Beyond this, full trees cost many times what shallow ones do.
_STILL_LEARNING = 0.08  # The fall in validation loss, over the last third of the rounds, that calls for more.
_CHEAP_HISTOGRAM = 12_000  # Cells times labels.
_MUCH_TEXT = 50_000_000  # Terms times rows, up to a small table's. A full tree weighs each term at each node.
_MANY_GAPS = 100_000  # Missing cells. A full tree sends a row down both branches at each that it tests.
_WIDE_TABLE, _FEATURES_OF_WIDE = 1000, 256  # Columns, and how many of them a full tree's node then tries.
_FEWEST_TRIED, _CELLS_TRIED = 64, 300_000  # Of other tables: columns at a node, and those times the rows.
_ROWS_A_SPLIT = 300  # In a tree's last level. Counting so many takes as long as scanning a bulky histogram.

Candidates = dict[str, Any]


def default_candidates(training: Training) -> Candidates:
    """Each errs in its own way, which is what makes a blend better than its parts."""
    candidates: Candidates = {"logistic boosting": RealAdaBoostClassifier()}
    if training.n_rows <= SMALL_TABLE:
        candidates = _random_boosters(training)
    if training.schema.multi_label or _has_much_text(training) or _is_mostly_missing(training):
        return candidates
    tree = partial(C45Classifier, subsets=True, mdl_correction=False)
    pruned = tree(max_features=_features_to_try(training))
    candidates["boosted C4.5"] = AdaBoostClassifier(pruned, 50, voting="alpha_confidence")
    # A forest's few features at each node would seldom include the words that matter.
    if training.n_rows <= LARGE_TABLE and not training.schema.n_terms:
        unpruned = tree(min_cases=1, prune=False, max_features="sqrt")
        candidates["random forest"] = BaggingClassifier(unpruned, 100, oob_score=False)
    return candidates


def _random_boosters(training: Training) -> Candidates:
    """Few rows say little about when to stop. Short steps on few features overfit too slowly to care."""
    depth = min(max(8 - bulk(training), (training.n_rows // _ROWS_A_SPLIT).bit_length(), 2), 7)
    booster = partial(RealAdaBoostClassifier, max_depth=depth, patience=None)
    # "auto" takes about as few of many features, and counts only its shortlist.
    tenth, eighth = ("auto", "auto") if _is_wide(training) else (0.1, 0.125)
    return {
        "logistic boosting": booster(
            "logistic", 250, learning_rate=0.1, max_features=tenth, smoothing=0.3, min_weight=0.1
        ),
        "exponential boosting": booster(
            "exponential", 200, learning_rate=0.2, max_features=eighth, smoothing=2.0, min_weight=0.3
        ),
    }


def _features_to_try(training: Training) -> float:
    """Half of them. Many rows need fewer to be as accurate, unless the features are words, which are rare."""
    if _is_wide(training):
        return _FEATURES_OF_WIDE
    enough = max(_FEWEST_TRIED, _CELLS_TRIED // training.n_rows)
    return 0.5 if training.schema.n_terms or training.schema.n_dense <= 2 * enough else enough


def _is_wide(training: Training) -> bool:
    return training.schema.n_dense > _WIDE_TABLE


def _has_much_text(training: Training) -> bool:
    return training.schema.n_terms * min(training.n_rows, SMALL_TABLE) > _MUCH_TEXT


def _is_mostly_missing(training: Training) -> bool:
    n_cells = training.n_rows * training.schema.n_dense
    return n_cells > _MANY_GAPS and training.shards.sum(_count_missing) > max(_MANY_GAPS, n_cells / 2)


def _count_missing(shard: Shard) -> int:
    codes = shard.rows.codes
    return sum(int(np.count_nonzero(column == MISSING)) for column in (*codes.narrow, *codes.wide))


def bulk(training: Training) -> int:
    """How often a cheap histogram must double to be this table's. With few rows, that takes the time."""
    n_labels = training.n_classes if training.n_classes > 2 else 1
    return (training.shards.binning.layout.n_cells * n_labels // _CHEAP_HISTOGRAM).bit_length()


def is_enough(training: Training, fit: Fitted) -> bool:
    """Once shallow trees stop gaining on a large table, the rest is noise that full ones would memorise."""
    losses = [each["validation_loss"] for each in fit.record.get("rounds", []) if "validation_loss" in each]
    has_levelled_off = bool(losses) and losses[-1] > (1 - _STILL_LEARNING) * losses[2 * len(losses) // 3]
    return training.n_rows > LARGE_TABLE and has_levelled_off
