"""The rounds of Schapire and Singer's AdaBoost.MH: one tree each, whose leaves score every label."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..committee import Committee
from ..encoding.binning import Binning
from ..encoding.codes import WIDE
from ..fitted import Fitted
from ..maths import portable_exp, portable_log
from ..randomness import derive, uniforms
from ..shards import Nearby, Summing
from ..training import Training
from ..tree.levels import grow_levels
from ..tree.model import Tree
from ..tree.nodes import LEAF, NODE
from ..tree.scored import ScoreRules, ScoreSplitter, leaf_scores
from ..tree.votes import Voting
from ..weights import unit_for
from . import label_weights
from .label_sample import Sample, leaf_totals, sampled_cases
from .label_weights import LARGEST_EXPONENT, Loss

_HISTOGRAM_TOTAL = 2.0**30  # Half of what fits, which leaves room for a sample's luck.
# Columns of hundreds of categories make up most of a histogram. While none is tested, few trees count them.
_WIDE_EVERY = 4


class Weighing(NamedTuple):
    """The rows' weights after a round."""

    loss: Loss
    mass: float
    validation_loss: float
    normaliser: float


@dataclass(frozen=True)
class AdaBoostMH:
    """Plain numbers, since it travels to the shards for each round."""

    n_classes: int
    multi_label: bool
    n_cases: int
    total_weight: float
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
        return int(self.n_classes == 2 and not self.multi_label)

    @cached_property
    def _n_labels(self) -> int:
        return self.n_classes - self._first_label

    @cached_property
    def _n_lanes(self) -> int:
        return min(self._n_labels, int(self.label_groups or self._n_labels))

    @cached_property
    def _pairs(self) -> float:
        """Exponential weights are a distribution, scaled to one case for each (row, label)."""
        return self.total_weight * self._n_labels

    def run(self, training: Training) -> Fitted:
        shards, journal, stage = training.shards, training.journal, training.stage
        to_log_odds, prior = 2.0 if self.exponential else 1.0, self._prior_log_odds(training.class_totals)
        shards.sum(label_weights.begin, training.weights, self._n_labels)
        journal.expect(stage, self.n_rounds)
        # The room to spare covers the largest weight, and the validation rows' largest loss.
        loss = Loss(self.exponential, 0.0, 1 / unit_for(self._pairs * float(portable_exp(LARGEST_EXPONENT))))
        weighing = self._weigh(shards, _one_leaf(prior / to_log_odds), loss, self._pairs)

        trees, rounds, best, reason = [], [], 0, "reached n_estimators"
        for index in range(self.n_rounds):
            if tree := journal.recall(stage, index):
                weighing = self._advance(shards, tree, weighing)
            else:
                with_wide = not index % _WIDE_EVERY or _tests_wide(trees[-1], shards.binning)
                tree, weighing = shards.nearby(self._play_round, weighing, index, with_wide)
                journal.record(stage, index, tree)
            trees.append(tree._replace(classes=tree.classes + np.int16(self._first_label)))
            rounds.append({"normaliser": weighing.normaliser})
            if self.patience:
                rounds[-1]["validation_loss"] = weighing.validation_loss
            if not self.patience or weighing.validation_loss < rounds[best]["validation_loss"]:
                best = index
            if not weighing.mass or index - best == self.patience:
                reason = "the validation loss stopped falling" if weighing.mass else "no weight was left"
                break

        kept, link = best + 1, "softmax" if self._first_label else "logistic"
        offset = np.r_[np.zeros(self._first_label), prior]
        committee = Committee(tuple(trees[:kept]), np.full(kept, to_log_odds), Voting.SCORES, link, offset)
        return Fitted(training.schema, (committee,), {"rounds": rounds[:kept], "stop_reason": reason})

    def _prior_log_odds(self, class_totals: np.ndarray) -> np.ndarray:
        having = class_totals[self._first_label :]
        return portable_log((having + 0.5) / (np.maximum(self.total_weight - having, 0) + 0.5))

    def _play_round(
        self, shards: Nearby, last: Weighing, index: int, with_wide: bool
    ) -> tuple[Tree, Weighing]:
        tree = self._grow_tree(shards, last.loss, last.mass, index, with_wide)
        return tree, self._advance(shards, tree, last)

    def _advance(self, shards: Summing, tree: Tree, last: Weighing) -> Weighing:
        if not self.exponential:
            return self._weigh(shards, tree, last.loss, last.mass)
        shift = last.loss.shift + float(portable_log(last.mass / self._pairs))
        return self._weigh(shards, tree, last.loss._replace(shift=shift), self._pairs)

    def _weigh(self, shards: Summing, tree: Tree, loss: Loss, mass_before: float) -> Weighing:
        scores = np.ascontiguousarray(tree.dense_values(self._n_labels).T, np.float32)
        sums = shards.sum(label_weights.advance, tree, scores, loss)
        mass, validation_loss = (each / loss.per_unit for each in sums)
        return Weighing(loss, mass, validation_loss, mass / mass_before)

    def _grow_tree(self, shards: Nearby, loss: Loss, mass: float, index: int, with_wide: bool) -> Tree:
        seed = derive(self.seed, 2 * index)
        lanes = self._deal_labels(derive(seed, 0))
        sample = Sample(seed, mass / self.sample_rows, _HISTOGRAM_TOTAL / mass, loss, lanes, self._n_lanes)
        rules = self._rules(sample, mass)
        select, splitter = partial(sampled_cases, sample), partial(ScoreSplitter, rules, with_wide)
        grown = grow_levels(shards, select, splitter, derive(self.seed, 2 * index + 1))

        draft = grown.draft  # Grown by levels and never pruned, so it is in a tree's order.
        leaves = np.flatnonzero(draft.nodes["test"] == LEAF)
        if self._n_lanes < self._n_labels:
            totals = shards.sum(leaf_totals, grown.last_splits, leaves)
        else:
            totals = draft.totals[leaves, : self._n_labels]
        scores = np.zeros((len(draft.nodes), self._n_labels))
        scores[leaves] = leaf_scores(totals, rules) * self.learning_rate
        return Tree.of_values(draft.nodes, draft.subsets.copy(), scores)

    def _deal_labels(self, seed: int) -> np.ndarray:
        """Each label's lane. Two labels in one lane hide each other, so every tree deals them anew."""
        if self._n_lanes == self._n_labels:
            return np.arange(self._n_labels)
        return np.argsort(uniforms(seed, self._n_labels), kind="stable") % self._n_lanes

    def _rules(self, sample: Sample, mass: float) -> ScoreRules:
        scale = self._pairs / mass if self.exponential else 1.0
        # A sampled row stands for many, so that sums are noisier than their weight suggests.
        sampling_noise = 2 * sample.threshold * scale
        return ScoreRules(
            unit=scale / sample.per_unit,
            n_lanes=self._n_lanes,
            exponential=self.exponential,
            smoothing=self.smoothing + 2 * sampling_noise,
            min_weight=self.min_weight,
            noise=max(min(self._n_labels, 2) * self.total_weight / self.n_cases, sampling_noise),
            max_depth=self.max_depth,
            max_features=self.max_features,
        )


def _tests_wide(tree: Tree, binning: Binning) -> bool:
    tested = tree.nodes["feature"][tree.nodes["test"] != LEAF]
    return bool((binning.layout.features["storage"][tested] == WIDE).any())


def _one_leaf(scores: np.ndarray) -> Tree:
    return Tree.of_values(np.zeros(1, NODE), np.zeros(0, np.uint8), scores[None])
