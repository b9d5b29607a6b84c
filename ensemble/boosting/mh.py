"""The rounds of Schapire and Singer's AdaBoost.MH: one tree each, whose leaves score every label."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..committee import Committee
from ..encoding.codes import WIDE
from ..fitted import Fitted
from ..maths import portable_exp, portable_log
from ..randomness import derive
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

_HISTOGRAM_TOTAL = 2.0**30  # Half of what fits, which leaves room for a sample's luck.
# Columns of hundreds of categories make up most of a histogram. While none is tested, few trees count them.
_WIDE_EVERY = 4


@dataclass(frozen=True)
class AdaBoostMH:
    training: Training
    exponential: bool
    n_rounds: int
    max_depth: int
    learning_rate: float
    smoothing: float
    min_weight: float
    sample_rows: float
    max_features: int
    patience: int | None  # None if there are no validation rows to stop by.
    seed: int
    threads: Threads

    @cached_property
    def _first_label(self) -> int:
        """Of two classes only the second needs a score."""
        return int(self.training.n_classes == 2 and not self.training.schema.multi_label)

    @cached_property
    def _n_labels(self) -> int:
        return self.training.n_classes - self._first_label

    @cached_property
    def _pairs(self) -> float:
        """Exponential weights are a distribution, scaled to one case for each (row, label)."""
        return self.training.total_weight * self._n_labels

    def run(self) -> Fitted:
        training, shards = self.training, self.training.shards
        to_log_odds, prior = 2.0 if self.exponential else 1.0, self._prior_log_odds()
        shards.sum(label_weights.begin, training.weights, prior / to_log_odds)
        training.journal.expect(training.stage, self.n_rounds)
        # The room to spare covers the largest weight, and the validation rows' largest loss.
        loss = Loss(self.exponential, 0.0, 1 / unit_for(self._pairs * float(portable_exp(LARGEST_EXPONENT))))
        mass, _ = self._advance(None, loss)

        trees, rounds, best, reason = [], [], 0, "reached n_estimators"
        for index in range(self.n_rounds):
            with_wide = not index % _WIDE_EVERY or self._tests_wide(trees[-1])
            tree = training.tree(index, partial(self._grow_tree, loss, mass, index, with_wide))
            trees.append(tree._replace(classes=tree.classes + np.int16(self._first_label)))
            before = mass
            if self.exponential:
                loss = loss._replace(shift=loss.shift + float(portable_log(mass / self._pairs)))
                before = self._pairs
            mass, validation_loss = self._advance(tree, loss)
            rounds.append({"normaliser": mass / before})
            if self.patience:
                rounds[-1]["validation_loss"] = validation_loss
            if not self.patience or validation_loss < rounds[best]["validation_loss"]:
                best = index
            if not mass or index - best == self.patience:
                reason = "the validation loss stopped falling" if mass else "no weight was left"
                break

        kept, link = best + 1, "softmax" if self._first_label else "logistic"
        offset = np.r_[np.zeros(self._first_label), prior]
        committee = Committee(tuple(trees[:kept]), np.full(kept, to_log_odds), Voting.SCORES, link, offset)
        return Fitted(training.schema, (committee,), {"rounds": rounds[:kept], "stop_reason": reason})

    def _prior_log_odds(self) -> np.ndarray:
        having = self.training.class_totals[self._first_label :]
        return portable_log((having + 0.5) / (np.maximum(self.training.total_weight - having, 0) + 0.5))

    def _tests_wide(self, tree: Tree) -> bool:
        tested = tree.nodes["feature"][tree.nodes["test"] != LEAF]
        return bool((self.training.shards.binning.layout.features["storage"][tested] == WIDE).any())

    def _advance(self, tree: Tree | None, loss: Loss) -> tuple[float, float]:
        mass, validation_loss = self.training.shards.sum(label_weights.advance, tree, loss)
        return mass / loss.per_unit, validation_loss / loss.per_unit

    def _grow_tree(self, loss: Loss, mass: float, index: int, with_wide: bool) -> Tree:
        training, binning = self.training, self.training.shards.binning
        threshold = mass / self.sample_rows if self.sample_rows < training.n_cases else 0.0
        sample = Sample(derive(self.seed, 2 * index), threshold, _HISTOGRAM_TOTAL / mass, loss)
        scale = self._pairs / mass if self.exponential else 1.0
        # A sampled row stands for many, so that sums are noisier than their weight suggests.
        sampling_noise = 2 * threshold * scale
        rules = ScoreRules(
            unit=scale / sample.per_unit,
            n_labels=self._n_labels,
            exponential=self.exponential,
            smoothing=self.smoothing + 2 * sampling_noise,
            min_weight=self.min_weight,
            noise=max(min(self._n_labels, 2) * training.total_weight / training.n_cases, sampling_noise),
            max_depth=self.max_depth,
            max_features=self.max_features,
        )
        splitter = ScoreSplitter(binning, rules, self.threads, with_wide)
        select = partial(label_weights.sampled_cases, sample)
        draft, _ = grow_levels(training.shards, select, splitter, derive(self.seed, 2 * index + 1))

        def leaf_scores(totals: np.ndarray, nodes: np.ndarray) -> np.ndarray:
            return splitter.scores(totals) * self.learning_rate * (nodes["test"] == LEAF)[:, None]

        return Tree.of_draft(draft, binning.layout.features, leaf_scores)
