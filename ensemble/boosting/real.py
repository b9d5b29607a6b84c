"""Schapire and Singer's confidence-rated boosting, as AdaBoost.MH: each leaf scores every label."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from ..classifier import Classifier
from ..committee import Committee
from ..encoding.binning import BYTE_BINS, MaxBins
from ..fitted import Fitted
from ..maths import portable_exp, portable_log
from ..randomness import derive
from ..settings import FLAG, MAX_FEATURES, NONE, above, count_features, one_of, whole
from ..threads import Threads
from ..training import Training
from ..tree.levels import grow_levels
from ..tree.model import Tree
from ..tree.nodes import LEAF
from ..tree.scored import ScoreRules, ScoreSplitter
from ..tree.votes import Voting
from ..weights import unit_for
from . import label_weights
from .label_weights import LARGEST_EXPONENT, Loss, Sample

_UNSAMPLED_ROWS = 50_000
_SAMPLED_SHARE = 0.15
_HISTOGRAM_TOTAL = 2.0**30  # Half of what fits, which leaves room for a sample's luck.


class RealAdaBoostClassifier(Classifier):
    """Parameters
    ----------
    loss : "logistic" or, as first published, "exponential".
    n_estimators : the most rounds. "auto" is 60 for each class, from 150 to 500.
    max_depth : 1 boosts stumps.
    learning_rate : shrinks each tree's scores.
    smoothing : weight added to each leaf, which keeps the scores of light leaves and rare classes small.
    min_weight : the weight that each side of a split needs.
    max_samples : about how large a fraction of the rows each tree sees, drawn by weight. "auto" is all of a
        table of up to 50,000 rows, and the larger of that number and 15% of a longer one.
    max_features : about how many features each node draws: a number, a fraction, "sqrt" or "log2".
    max_bins : for each numeric feature.
    patience : stop after this many rounds without a better loss on validation rows. None never stops early.

    `y` may be a 0/1 matrix, with a column for each label. The other parameters are in docs/reference.md.
    """

    expected: ClassVar = Classifier.expected | {
        "loss": one_of("logistic", "exponential"),
        "n_estimators": one_of("auto") | whole(1),
        "max_depth": whole(1, 16),
        "learning_rate": above(0, 10),
        "smoothing": above(0),
        "min_weight": above(0),
        "max_samples": one_of("auto") | above(0, 1),
        "max_features": MAX_FEATURES,
        "max_bins": whole(2, BYTE_BINS),
        "patience": NONE | whole(1),
        "calibrate": FLAG | one_of("auto"),
    }
    multi_label: ClassVar[bool] = True

    def __init__(
        self,
        loss: str = "logistic",
        n_estimators: int | str = "auto",
        *,
        max_depth: int = 6,
        learning_rate: float = 0.25,
        smoothing: float = 1.0,
        min_weight: float = 1.0,
        max_samples: float | str = "auto",
        max_features: str | float | None = None,
        max_bins: int = 127,
        patience: int | None = 20,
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
        self.patience = patience
        self.class_weight = class_weight
        self.costs = costs
        self.calibrate = calibrate
        self.column_types = column_types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def bins(self) -> MaxBins:
        return self.max_bins

    def grow(self, training: Training) -> Fitted:
        shards, exponential = training.shards, self.loss == "exponential"
        two_classes = training.n_classes == 2 and not training.schema.multi_label
        offset = self._prior_scores(training)[two_classes:]
        pairs = training.total_weight * len(offset)
        # The room to spare covers the largest weight, and the validation rows' largest loss.
        loss = Loss(exponential, 0.0, 1 / unit_for(pairs * float(portable_exp(LARGEST_EXPONENT))))
        shards.sum(label_weights.begin, training.weights, offset)
        n_rounds = self.n_estimators
        if isinstance(n_rounds, str):
            n_rounds = min(max(150, 60 * training.n_classes), 500)
        training.journal.expect(training.stage, n_rounds)
        threads = Threads(self.n_jobs)
        stops_early = self.patience is not None and len(training.weights.held_out) > 0

        trees, rounds, best, reason = [], [], 0, "reached n_estimators"
        mass = shards.sum(label_weights.advance, None, loss)[0] / loss.per_unit
        for index in range(n_rounds):
            tree = training.tree(index, partial(self._grow_tree, training, threads, len(offset), mass, index))
            normalised = float(portable_log(mass / pairs)) if exponential else 0.0
            loss = loss._replace(shift=loss.shift + normalised)
            before = pairs if exponential else mass
            mass, held_loss = (
                units / loss.per_unit for units in shards.sum(label_weights.advance, tree, loss)
            )
            trees.append(tree._replace(classes=tree.classes + np.int16(two_classes)))
            rounds.append(
                {"normaliser": mass / before} | ({"validation_loss": held_loss} if stops_early else {})
            )
            if not stops_early or held_loss < rounds[best]["validation_loss"]:
                best = index
            if not mass or index - best == self.patience:
                reason = "the validation loss stopped falling" if mass else "no weight was left"
                break

        link, kept = "softmax" if two_classes else "logistic", best + 1
        offset, to_log_odds = np.r_[[0.0] * two_classes, offset], 2.0 if exponential else 1.0
        committee = Committee(
            tuple(trees[:kept]), np.full(kept, to_log_odds), Voting.SCORES, link, offset * to_log_odds
        )
        return Fitted(training.schema, (committee,), {"rounds": rounds[:kept], "stop_reason": reason})

    def _prior_scores(self, training: Training) -> np.ndarray:
        having = training.class_totals
        log_odds = portable_log((having + 0.5) / (np.maximum(training.total_weight - having, 0) + 0.5))
        return log_odds / 2 if self.loss == "exponential" else log_odds

    def _grow_tree(
        self, training: Training, threads: Threads, n_labels: int, mass: float, index: int
    ) -> Tree:
        n_cases, exponential, n_features = (
            training.n_cases,
            self.loss == "exponential",
            len(training.schema.features),
        )
        if isinstance(self.max_samples, str):
            wanted = max(_UNSAMPLED_ROWS, _SAMPLED_SHARE * n_cases)
        else:
            wanted = max(self.max_samples * n_cases, 1000)
        threshold = mass / wanted if wanted < n_cases else 0.0
        sample = Sample(derive(self.seed, 2 * index), threshold, _HISTOGRAM_TOTAL / mass, exponential)
        # Exponential weights are a distribution, scaled here to one case for each (row, label).
        scale = training.total_weight * n_labels / mass if exponential else 1.0
        sampling_noise = 2 * threshold * scale
        rules = ScoreRules(
            unit=scale / sample.per_unit,
            n_labels=n_labels,
            exponential=exponential,
            smoothing=self.smoothing + 2 * sampling_noise,
            min_weight=float(self.min_weight),
            noise=max(min(n_labels, 2) * training.total_weight / n_cases, sampling_noise),
            min_gain=0.0,
            max_depth=int(self.max_depth),
            feature_share=count_features(self.max_features, n_features) / n_features,
        )
        binning = training.shards.binning
        splitter, select = (
            ScoreSplitter(binning, rules, threads),
            partial(label_weights.sampled_cases, sample),
        )
        draft, _ = grow_levels(training.shards, select, splitter, derive(self.seed, 2 * index + 1))

        def leaf_scores(totals: np.ndarray, nodes: np.ndarray) -> np.ndarray:
            return splitter.scores(totals) * self.learning_rate * (nodes["test"] == LEAF)[:, None]

        return Tree.of_draft(draft, binning.layout.features, leaf_scores)

    def _calibrates(self) -> bool:
        return self.loss == "logistic" if self.calibrate == "auto" else bool(self.calibrate)

    def _validates(self) -> bool:
        return self._calibrates() or self.patience is not None

    def _grow_again(self, training: Training, trial: Fitted) -> Fitted:
        settled: Any = clone(self)
        fitted = settled.set_params(n_estimators=len(trial.committees[0].trees)).grow(training)
        fitted.record["stop_reason"] = trial.record["stop_reason"]
        return fitted

    @property
    def rounds_(self) -> list[dict[str, Any]]:
        return self.learned.record["rounds"]

    @property
    def stop_reason_(self) -> str:
        return self.learned.record["stop_reason"]
