"""Quinlan's C4.5, as Weka's J48 grows it."""

from collections.abc import Mapping
from functools import partial
from statistics import NormalDist
from typing import Any, ClassVar, Literal

import numpy as np

from .classifier import Classifier
from .committee import Committee
from .encoding.binning import BYTE_BINS, MaxBins
from .fitted import Fitted
from .maths import TOLERANCE, portable_log
from .randomness import derive
from .settings import FLAG, MAX_FEATURES, NONE, above, count_features, one_of, whole
from .shards import Shard
from .training import Training
from .tree.c45 import C45Grower
from .tree.model import MAX_DEPTH, Tree
from .tree.reach import Cases
from .tree.rules import C45Rules
from .tree.text import count_leaves, tree_text
from .tree.votes import Voting
from .weights import CaseWeights, cases_with_weight, quantised, unit_for

_EXACT_ROWS = 100_000
_LIGHTEST_BINNED = 0.1  # Without a floor, missing values multiply the cases at every level of a deep tree.


class C45Classifier(Classifier):
    """One decision tree, split by gain ratio and pruned by its pessimistic error.

    Parameters
    ----------
    confidence : the confidence level of pruning. Lower prunes more.
    min_cases : the weight that at least two branches of a split must have.
    prune, subtree_raising : whether to prune, and whether a node may give way to its largest branch.
    max_depth : 1 grows a stump.
    subsets : split categories into two groups, rather than a branch for each. A number does so only
        for columns with more categories than that.
    max_features : how many features each node draws: a number, a fraction, "sqrt" or "log2".
    max_bins : "auto" keeps every value up to 100,000 rows, and uses 255 bins above; "exact" always does.
    mdl_correction : charge a numeric split for the thresholds that it was chosen from.
    subtree_rows : nodes with up to this many rows are finished in one place, where raising is possible.

    The other parameters are common to all classifiers; see docs/reference.md.
    """

    expected: ClassVar = Classifier.expected | {
        "confidence": above(0, 0.5),
        "min_cases": above(0),
        "prune": FLAG,
        "subtree_raising": FLAG,
        "max_depth": NONE | whole(1, MAX_DEPTH - 1),
        "subsets": FLAG | whole(2),
        "max_features": MAX_FEATURES,
        "max_bins": one_of("auto", "exact") | whole(2, BYTE_BINS),
        "mdl_correction": FLAG,
        "subtree_rows": whole(1),
    }
    refit_rows: ClassVar[float] = np.inf  # Calibration must not change the tree.

    def __init__(
        self,
        confidence: float = 0.25,
        min_cases: float = 2,
        *,
        prune: bool = True,
        subtree_raising: bool = True,
        max_depth: int | None = None,
        subsets: bool | int = False,
        max_features: str | float | None = None,
        max_bins: MaxBins | Literal["auto"] = "auto",
        mdl_correction: bool = True,
        subtree_rows: int = 100_000,
        class_weight: Mapping[Any, float] | str | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        calibrate: bool = False,
        column_types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.confidence = confidence
        self.min_cases = min_cases
        self.prune = prune
        self.subtree_raising = subtree_raising
        self.max_depth = max_depth
        self.subsets = subsets
        self.max_features = max_features
        self.max_bins: MaxBins | Literal["auto"] = max_bins
        self.mdl_correction = mdl_correction
        self.subtree_rows = subtree_rows
        self.class_weight = class_weight
        self.costs = costs
        self.calibrate = calibrate
        self.column_types = column_types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def bins(self, n_rows: int) -> MaxBins:
        if self.max_bins == "auto":
            return "exact" if n_rows <= _EXACT_ROWS else BYTE_BINS
        return self.max_bins

    def grower(self, training: Training, n_classes: int | None = None) -> C45Grower:
        """Grows trees with these settings, on weights that add up to about the training's total.

        `n_classes` is for ensembles that give the rows labels of their own.
        """
        unit, exact = unit_for(training.total_weight), training.shards.binning.exact
        features = training.schema.features
        many_values = 0.3 * training.n_cases
        if all(len(each.categories or ()) >= many_values - TOLERANCE for each in features):
            many_values = np.inf
        rules = C45Rules(
            unit=unit,
            min_cases=float(self.min_cases),
            max_depth=int(self.max_depth or MAX_DEPTH),
            max_features=count_features(self.max_features, len(features)),
            declared_classes=n_classes or training.schema.n_declared_classes,
            many_values=many_values,
            exact=bool(exact),
            subsets_above=_subsets_above(self.subsets),
            mdl_correction=bool(self.mdl_correction),
            lightest=1 if exact else int(_LIGHTEST_BINNED * training.total_weight / training.n_cases / unit),
            prune=bool(self.prune),
            raising=bool(self.subtree_raising),
            log_confidence=float(portable_log(self.confidence)),
            z=round(-NormalDist().inv_cdf(self.confidence), 12),  # Its last bits come from the system's log.
        )
        return C45Grower(rules, n_classes or training.n_classes, training.n_rows, int(self.subtree_rows))

    def grow(self, training: Training) -> Fitted:
        grower = self.grower(training)
        select = partial(_all_cases, training.weights, grower.rules.unit)
        training.journal.expect(training.stage, 1)
        tree = training.tree(0, lambda: grower.grow(training.shards, select, derive(self.seed, 0)))
        committee = Committee(
            (tree,), np.ones(1), Voting.PROBABILITY, "normalise", np.zeros(training.n_classes)
        )
        return Fitted(training.schema, (committee,))

    @property
    def tree_(self) -> Tree:
        return self.committees_[0].trees[0]

    def get_n_leaves(self) -> int:
        return count_leaves(self.tree_, self.schema_)

    def to_text(self) -> str:
        """The tree in J48's layout. A leaf shows its class, its cases and those of other classes."""
        return tree_text(self.tree_, self.schema_, self.prune)


def _subsets_above(subsets: bool | int) -> int:
    if isinstance(subsets, bool | np.bool_):
        return 0 if subsets else 2**31
    return int(subsets)


def _all_cases(weights: CaseWeights, unit: float, shard: Shard) -> Cases:
    return cases_with_weight(shard, quantised(shard, weights, unit))
