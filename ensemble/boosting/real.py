"""Confidence-rated boosting: its settings, and what "auto" makes of them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from ..classifier import Classifier
from ..encoding.binning import BYTE_BINS, MaxBins
from ..fitted import Fitted
from ..settings import FLAG, MAX_FEATURES, NONE, above, count_features, one_of, whole
from ..staged import Staged
from ..training import Training
from ..tree.in_one_call import fits_one_call
from ..validation import SMALL_TABLE
from .boosted import Boosted
from .mh import AdaBoostMH

_AUTO = one_of("auto")
_LONG_TABLE = 100_000  # With fewer rows, fine bins gain less accuracy than they cost time.
_FEWEST_SAMPLED = 1000  # A smaller sample's sums could stray far enough to overflow.
_ROWS_A_CATEGORY = 20  # Fewer tell little of it, and counting so many takes no longer than scanning it.
_LABEL_GROUPS = 8  # One cache line of a histogram. Four are faster, but cost a point of accuracy or two.


class RealAdaBoostClassifier(Staged, Boosted):
    """Boosted trees whose leaves hold real-valued scores: the method for large, noisy tables.

    Parameters
    ----------
    loss : "logistic" or, as first published, "exponential".
    n_estimators : the most rounds. "auto" is 50 for each class, from 150 to 500.
    max_depth : 1 boosts stumps. "auto" is 5, or 6 above 50,000 rows or 8 classes. Above 10,000 rows it is
        up to 3 less while the validation loss hardly falls, but for every eighth tree.
    learning_rate : shrinks each tree's scores. "auto" rises from 0.15 to 0.25 at 1,000,000 rows, and is 0.25
        above 8 classes. Above 10,000 rows it goes up to 0.4 while the validation loss falls quickly.
        Trees that keep leaving most rows in one leaf get up to 0.8.
    smoothing : weight added to each leaf, which keeps the scores of light leaves and rare classes small.
    min_weight : the weight that each side of a split needs.
    max_samples : about how large a fraction of the rows each tree sees, drawn by weight. "auto" is all of a
        table of up to 10,000 rows. Of a longer one it is the most of 15%, 50,000 rows, and 20 rows for each
        category of any one column.
    max_features : how many features each node draws: a number, a fraction, "sqrt" or "log2". "auto" is two
        thirds of them, and at least 8; among hundreds, of a shortlist that each tree makes.
    max_bins : for each numeric feature. "auto" is 127, or 255 above 100,000 rows.
    label_groups : with more labels than this, each tree deals them into so many groups and chooses its splits
        for those. Its leaves still score every label. "auto" is 8 for logistic loss and one class a row, and
        otherwise None, which never groups.
    patience : stop after this many rounds without a better loss on validation rows. None never stops early.
    calibrate : "auto" calibrates with logistic loss only.

    `y` may be a 0/1 matrix, with a column for each label. The other parameters are in docs/reference.md.
    """

    expected: ClassVar = Classifier.expected | {
        "loss": one_of("logistic", "exponential"),
        "n_estimators": _AUTO | whole(1),
        "max_depth": _AUTO | whole(1, 16),
        "learning_rate": _AUTO | above(0, 10),
        "smoothing": above(0),
        "min_weight": above(0),
        "max_samples": _AUTO | above(0, 1),
        "max_features": _AUTO | MAX_FEATURES,
        "max_bins": _AUTO | whole(2, BYTE_BINS),
        "label_groups": _AUTO | NONE | whole(2),
        "patience": NONE | whole(1),
        "calibrate": FLAG | _AUTO,
    }
    multi_label: ClassVar[bool] = True

    def __init__(
        self,
        loss: str = "logistic",
        n_estimators: int | str = "auto",
        *,
        max_depth: int | str = "auto",
        learning_rate: float | str = "auto",
        smoothing: float = 3.0,
        min_weight: float = 1.0,
        max_samples: float | str = "auto",
        max_features: str | float | None = "auto",
        max_bins: int | str = "auto",
        label_groups: int | str | None = "auto",
        patience: int | None = 30,
        class_weight: Mapping[Any, float] | str | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        calibrate: bool | str = "auto",
        column_types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.loss = loss
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.smoothing = smoothing
        self.min_weight = min_weight
        self.max_samples = max_samples
        self.max_features = max_features
        self.max_bins = max_bins
        self.label_groups = label_groups
        self.patience = patience
        self.class_weight = class_weight
        self.costs = costs
        self.calibrate = calibrate
        self.column_types = column_types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def bins(self, n_rows: int) -> MaxBins:
        return _or(self.max_bins, BYTE_BINS if n_rows > _LONG_TABLE else BYTE_BINS // 2)

    def grow(self, training: Training) -> Fitted:
        return self._booster(training).run(training)

    def _booster(self, training: Training) -> AdaBoostMH:
        n_rows, n_features = training.n_rows, len(training.schema.features)
        # Few rows overfit deep trees and long steps, unless one tree must serve many classes.
        many_classes = training.n_classes > 8
        as_published = self.loss == "exponential" or training.schema.multi_label
        follows_pace = n_rows > SMALL_TABLE and not as_published
        depth = 6 if many_classes or n_rows > 50_000 else 5
        max_features = None if self.max_features == "auto" else count_features(self.max_features, n_features)
        return AdaBoostMH(
            n_classes=training.n_classes,
            multi_label=training.schema.multi_label,
            n_cases=training.n_cases,
            total_weight=training.total_weight,
            exponential=self.loss == "exponential",
            n_rounds=_or(self.n_estimators, min(max(150, 50 * training.n_classes), 500)),
            max_depth=int(_or(self.max_depth, depth)),
            least_depth=int(_or(self.max_depth, depth - 3 if follows_pace else depth)),
            learning_rate=_or(self.learning_rate, 0.25 if many_classes else min(0.15 + n_rows / 1e7, 0.25)),
            hastens=self.learning_rate == "auto" and not as_published,
            follows_pace=follows_pace,
            smoothing=float(self.smoothing),
            min_weight=float(self.min_weight),
            sample_rows=self._sample_rows(training.n_cases, training.shards.binning.most_codes),
            max_features=max_features,
            label_groups=_or(self.label_groups, None if as_published else _LABEL_GROUPS),
            patience=self.patience if len(training.weights.held_out) else None,
            in_one_call=fits_one_call(training.shards, n_rows),
            seed=self.seed,
        )

    def _sample_rows(self, n_cases: int, most_codes: int) -> float:
        """Rows with less than one part in this many of the weight are left to chance."""
        if self.max_samples == "auto":
            wanted = max(50_000, 0.15 * n_cases, _ROWS_A_CATEGORY * most_codes)
            return wanted if n_cases > SMALL_TABLE else math.inf
        sampled = max(float(self.max_samples) * n_cases, _FEWEST_SAMPLED)
        return sampled if sampled < n_cases else math.inf

    def _calibrates(self) -> bool:
        return _or(self.calibrate, self.loss == "logistic")

    def _validates(self) -> bool:
        return self._calibrates() or self.patience is not None

    def _grow_again(self, training: Training, trial: Fitted) -> Fitted:
        fitted = replace(self._booster(training), n_rounds=len(trial.committees[0].trees)).run(training)
        fitted.record["stop_reason"] = trial.record["stop_reason"]
        return fitted


def _or(setting: Any, automatic: Any) -> Any:
    return automatic if setting == "auto" else setting
