"""The rounds of Schapire and Singer's AdaBoost.MH: one tree each, whose leaves score every label."""

import time
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..committee import Committee
from ..fitted import Fitted
from ..maths import portable_exp, portable_log
from ..randomness import derive, uniforms
from ..shards import Nearby, Summing
from ..training import Training
from ..tree.draft import NONE
from ..tree.in_one_call import grow_in_one_call
from ..tree.levels import grow_levels
from ..tree.merit import ScoreRules, leaf_scores
from ..tree.model import Tree
from ..tree.nodes import LEAF, NODE
from ..tree.scored import ScoreSplitter
from ..tree.votes import Voting
from ..weights import unit_for
from . import label_weights, shortlist
from .label_sample import Sample, leaf_totals, sampled_cases
from .label_weights import LARGEST_EXPONENT, Loss
from .standing import Standing, Weighing

_HISTOGRAM_TOTAL = 2.0**30  # Half of what fits, which leaves room for a sample's luck.
_TRIP_SECONDS = 0.25


@dataclass(frozen=True)
class AdaBoostMH:
    """Plain numbers, since it travels to the shards."""

    n_classes: int
    multi_label: bool
    n_cases: int
    total_weight: float
    exponential: bool
    n_rounds: int
    max_depth: int
    least_depth: int  # What that limit falls to while the loss hardly falls.
    learning_rate: float
    hastens: bool  # Whether that rate may rise.
    follows_pace: bool  # Whether the validation loss has a say in those two.
    smoothing: float
    min_weight: float
    sample_rows: float
    max_features: int | None  # None is two thirds of a shortlist.
    label_groups: int | None
    patience: int | None  # None if there are no validation rows to stop by.
    in_one_call: bool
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
        standing = Standing(weighing, self.follows_pace)

        played: list[tuple[Tree, Standing]] = []
        while not (stop_reason := self._stop_reason(standing)):
            if tree := journal.recall(stage, len(played)):
                played.append((tree, self._after(shards, tree, standing)))
            else:
                for tree, after in shards.nearby(self._play_rounds, standing):
                    journal.record(stage, len(played), tree)
                    played.append((tree, after))
            _, standing = played[-1]

        kept = played[: standing.n_improved] if self.patience else played
        link = "softmax" if self._first_label else "logistic"
        trees = tuple(tree._replace(classes=tree.classes + np.int16(self._first_label)) for tree, _ in kept)
        offset = np.r_[np.zeros(self._first_label), prior]
        committee = Committee(trees, np.full(len(kept), to_log_odds), Voting.SCORES, link, offset)
        rounds = [self._facts(after.weighing) for _, after in kept]
        return Fitted(training.schema, (committee,), {"rounds": rounds, "stop_reason": stop_reason})

    def _facts(self, weighing: Weighing) -> dict[str, float]:
        validation = {"validation_loss": weighing.validation_loss} if self.patience else {}
        return {"normaliser": weighing.normaliser, **validation}

    def _prior_log_odds(self, class_totals: np.ndarray) -> np.ndarray:
        having = class_totals[self._first_label :]
        return portable_log((having + 0.5) / (np.maximum(self.total_weight - having, 0) + 0.5))

    def _play_rounds(self, shards: Nearby, standing: Standing) -> list[tuple[Tree, Standing]]:
        """Several to a trip. The journal waits for them, so they are only a little of the work so far."""
        played, deadline = [], time.monotonic() + _TRIP_SECONDS
        for _ in range(max(1, standing.n_played // 4)):
            tree = self._grow_tree(shards, standing)
            standing = self._after(shards, tree, standing)
            played.append((tree, standing))
            if self._stop_reason(standing) or time.monotonic() > deadline:
                break
        return played

    def _after(self, shards: Summing, tree: Tree, last: Standing) -> Standing:
        return last.after(tree, self._advance(shards, tree, last.weighing))

    def _stop_reason(self, standing: Standing) -> str | None:
        if standing.n_played and not standing.weighing.mass:
            return "no weight was left"
        if standing.n_played - standing.n_improved == self.patience:
            return "the validation loss stopped falling"
        return "reached n_estimators" if standing.n_played == self.n_rounds else None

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

    def _grow_tree(self, shards: Nearby, standing: Standing) -> Tree:
        index, loss, mass = standing.n_played, standing.weighing.loss, standing.weighing.mass
        seed = derive(self.seed, 2 * index)
        lanes = self._deal_labels(derive(seed, 0))
        sample = Sample(seed, mass / self.sample_rows, _HISTOGRAM_TOTAL / mass, loss, lanes, self._n_lanes)
        features, only_wide = shards.binning.layout.features, self.max_features is not None
        listed = shortlist.draw(features, standing.lately_tested, only_wide, derive(seed, 1))
        rules = self._rules(sample, standing, len(features if listed is None else listed))
        select, root_seed = partial(sampled_cases, sample), derive(self.seed, 2 * index + 1)
        if self.in_one_call:
            draft, last_splits = shards.sum(grow_in_one_call, select, rules, root_seed, listed), None
        else:
            splitter = partial(ScoreSplitter, rules)
            draft, _, last_splits = grow_levels(shards, select, splitter, root_seed, features=listed)

        # Grown breadth first and never pruned, the draft is in a tree's order.
        leaves = np.flatnonzero(draft.nodes["test"] == LEAF)
        if self._n_lanes < self._n_labels:
            totals = shards.sum(leaf_totals, last_splits, leaves)
        else:
            totals = draft.totals[leaves, : self._n_labels]
        rate = standing.hastened(self.learning_rate) if self.hastens else self.learning_rate
        scores = np.zeros((len(draft.nodes), self._n_labels))
        scores[leaves] = leaf_scores(totals, rules) * rate
        if listed is not None:
            draft.nodes["feature"] = np.append(listed, NONE)[draft.nodes["feature"]]  # Leaves keep NONE.
        return Tree.of_values(draft.nodes, draft.subsets.copy(), scores)

    def _deal_labels(self, seed: int) -> np.ndarray:
        """Each label's lane. Two labels in one lane hide each other, so every tree deals them anew."""
        if self._n_lanes == self._n_labels:
            return np.arange(self._n_labels)
        return np.argsort(uniforms(seed, self._n_labels), kind="stable") % self._n_lanes

    def _rules(self, sample: Sample, standing: Standing, n_features: int) -> ScoreRules:
        scale = self._pairs / standing.weighing.mass if self.exponential else 1.0
        # A sampled row stands for many, so that sums are noisier than their weight suggests.
        sampling_noise = 2 * sample.threshold * scale
        return ScoreRules(
            unit=scale / sample.per_unit,
            n_lanes=self._n_lanes,
            exponential=self.exponential,
            smoothing=self.smoothing + 2 * sampling_noise,
            min_weight=self.min_weight,
            noise=max(min(self._n_labels, 2) * self.total_weight / self.n_cases, sampling_noise),
            max_depth=standing.depth(self.least_depth, self.max_depth),
            max_features=self.max_features or max(8, n_features * 2 // 3),
        )


def _one_leaf(scores: np.ndarray) -> Tree:
    return Tree.of_values(np.zeros(1, NODE), np.zeros(0, np.uint8), scores[None])
