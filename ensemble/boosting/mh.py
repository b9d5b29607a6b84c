"""The rounds of Schapire and Singer's AdaBoost.MH: one tree each, whose leaves score every label."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..committee import Committee
from ..encoding.codes import WIDE
from ..fitted import Fitted
from ..maths import portable_exp, portable_log
from ..randomness import derive, uniforms
from ..training import Training
from ..tree.levels import grow_levels
from ..tree.model import Tree
from ..tree.nodes import LEAF, NODE
from ..tree.scored import ScoreRules, ScoreSplitter
from ..tree.votes import Voting
from ..weights import unit_for
from . import label_weights
from .label_sample import Sample, leaf_totals, sampled_cases
from .label_weights import LARGEST_EXPONENT, Loss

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
    label_groups: int | None
    patience: int | None  # None if there are no validation rows to stop by.
    seed: int

    @cached_property
    def _first_label(self) -> int:
        """Of two classes only the second needs a score."""
        return int(self.training.n_classes == 2 and not self.training.schema.multi_label)

    @cached_property
    def _n_labels(self) -> int:
        return self.training.n_classes - self._first_label

    @cached_property
    def _n_lanes(self) -> int:
        return min(self._n_labels, int(self.label_groups or self._n_labels))

    @cached_property
    def _pairs(self) -> float:
        """Exponential weights are a distribution, scaled to one case for each (row, label)."""
        return self.training.total_weight * self._n_labels

    def run(self) -> Fitted:
        training, shards = self.training, self.training.shards
        to_log_odds, prior = 2.0 if self.exponential else 1.0, self._prior_log_odds()
        shards.sum(label_weights.begin, training.weights, self._n_labels)
        training.journal.expect(training.stage, self.n_rounds)
        # The room to spare covers the largest weight, and the validation rows' largest loss.
        loss = Loss(self.exponential, 0.0, 1 / unit_for(self._pairs * float(portable_exp(LARGEST_EXPONENT))))
        mass, _ = self._advance(_one_leaf(prior / to_log_odds), loss)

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

    def _advance(self, tree: Tree, loss: Loss) -> tuple[float, float]:
        scores = np.ascontiguousarray(tree.dense_values(self._n_labels).T, np.float32)
        mass, validation_loss = self.training.shards.sum(label_weights.advance, tree, scores, loss)
        return mass / loss.per_unit, validation_loss / loss.per_unit

    def _grow_tree(self, loss: Loss, mass: float, index: int, with_wide: bool) -> Tree:
        shards, seed = self.training.shards, derive(self.seed, 2 * index)
        lanes = self._deal_labels(derive(seed, 0))
        sample = Sample(seed, mass / self.sample_rows, _HISTOGRAM_TOTAL / mass, loss, lanes, self._n_lanes)
        splitter = ScoreSplitter(shards.binning, self._rules(sample, mass), shards.threads, with_wide)
        select = partial(sampled_cases, sample)
        grown = grow_levels(shards, select, splitter, derive(self.seed, 2 * index + 1))

        draft = grown.draft.trimmed()  # Grown by levels and never pruned, so it is in a tree's order.
        leaves = np.flatnonzero(draft.nodes["test"] == LEAF)
        if self._n_lanes < self._n_labels:
            totals = shards.sum(leaf_totals, grown.last_splits, leaves)
        else:
            totals = draft.totals[leaves, : self._n_labels]
        scores = np.zeros((len(draft.nodes), self._n_labels))
        scores[leaves] = splitter.scores(totals) * self.learning_rate
        return Tree.of_values(draft.nodes, draft.subsets.copy(), scores)

    def _deal_labels(self, seed: int) -> np.ndarray:
        """Each label's lane. Two labels in one lane hide each other, so every tree deals them anew."""
        if self._n_lanes == self._n_labels:
            return np.arange(self._n_labels)
        return np.argsort(uniforms(seed, self._n_labels), kind="stable") % self._n_lanes

    def _rules(self, sample: Sample, mass: float) -> ScoreRules:
        training, scale = self.training, self._pairs / mass if self.exponential else 1.0
        # A sampled row stands for many, so that sums are noisier than their weight suggests.
        sampling_noise = 2 * sample.threshold * scale
        return ScoreRules(
            unit=scale / sample.per_unit,
            n_lanes=self._n_lanes,
            exponential=self.exponential,
            smoothing=self.smoothing + 2 * sampling_noise,
            min_weight=self.min_weight,
            noise=max(min(self._n_labels, 2) * training.total_weight / training.n_cases, sampling_noise),
            max_depth=self.max_depth,
            max_features=self.max_features,
        )


def _one_leaf(scores: np.ndarray) -> Tree:
    return Tree.of_values(np.zeros(1, NODE), np.zeros(0, np.uint8), scores[None])
