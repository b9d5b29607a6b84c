"""Freund and Schapire's AdaBoost, with Quinlan's ways of voting."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..committee import Committee
from ..draws import Lengths, Line
from ..errors import SettingsError
from ..fitted import Fitted
from ..foreign import ForeignGrower
from ..maths import portable_log
from ..members import Ensemble, Grower, Member, Select, add_vote, clear_votes, unit_of
from ..randomness import derive
from ..settings import FLAG, above, check, one_of
from ..shards import Shard
from ..staged import staged_scores
from ..training import Training
from ..tree.model import MAX_DEPTH
from ..tree.reach import Cases
from ..tree.votes import Voting
from ..weights import CaseWeights, cases_with_weight
from .boosted import Boosted
from .pair_weights import PairWeights
from .reweighting import RowWeights

PSEUDO_LOSS = ("m2", "oc")
_RETRIES = 10
_EARLY_ROUNDS, _WEAK_FIRST_TREE = 5, 0.3
_SHALLOW = 3  # Trees up to this depth do better with two groups of classes than with all of them,
_MOST_PAIRS = 4_000_000  # but that takes a weight for each row and class.


class AdaBoostClassifier(Ensemble, Boosted):
    """Parameters
    ----------
    estimator : the C45Classifier whose settings the trees take. `max_depth=1` boosts stumps.
        None is C45Classifier(subsets=100).
        Any other scikit-learn classifier is boosted as it is, but the model cannot then be saved.
    n_estimators : the most rounds.
    algorithm : "m1" needs each tree's error below 1/2; "samme" only below that of guessing. "m2" and "oc"
        weigh each row against each wrong class. "auto" chooses by the trees' depth and first errors.
    voting : under "m1" and "samme", a tree votes its "alpha", its "confidence" in the row's class, or
        "alpha_confidence", the product.
    learning_rate : multiplies each alpha.
    resample : grow each tree on rows drawn by weight, `max_samples` times as many as the table has.
    stop_at_zero_error : stop once the ensemble has every training row right.
    within_class : keep each class's total weight fixed, under "m1" and "samme".

    A tree with no error is kept, as if half a case were wrong. A tree with too much error is dropped. Neither
    moves the weights, so the next tree is grown on a resample; ten dropped in a row end the training.
    `rounds_` and `stop_reason_` say what happened. The other parameters are in docs/reference.md.
    """

    expected: ClassVar = Ensemble.expected | {
        "algorithm": one_of("auto", "m1", "samme", *PSEUDO_LOSS),
        "voting": one_of("alpha", "alpha_confidence", "confidence"),
        "learning_rate": above(0, 10),
        "resample": FLAG,
        "max_samples": above(0, 1),
        "stop_at_zero_error": FLAG,
        "within_class": FLAG,
    }

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 50,
        *,
        algorithm: str = "auto",
        voting: str = "alpha",
        learning_rate: float = 1.0,
        resample: bool = False,
        max_samples: float = 1.0,
        stop_at_zero_error: bool = False,
        within_class: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        calibrate: bool = False,
        column_types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.algorithm = algorithm
        self.voting = voting
        self.learning_rate = learning_rate
        self.resample = resample
        self.max_samples = max_samples
        self.stop_at_zero_error = stop_at_zero_error
        self.within_class = within_class
        self.class_weight = class_weight
        self.costs = costs
        self.calibrate = calibrate
        self.column_types = column_types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        if self.within_class and self.algorithm in PSEUDO_LOSS:
            raise SettingsError(f"within_class needs the algorithm 'm1' or 'samme', not {self.algorithm!r}")

    def grow(self, training: Training) -> Fitted:
        algorithm, n_classes = self._algorithm_for(training), training.n_classes
        grower = self._grower(training, 2 if algorithm == "oc" else None)
        if algorithm in PSEUDO_LOSS:
            weights = PairWeights(training, unit_of(grower), algorithm == "oc")
        else:
            weights = RowWeights(training, unit_of(grower), self.within_class)
        if self.stop_at_zero_error:
            training.shards.sum(clear_votes, n_classes)
        training.journal.expect(training.stage, self.n_estimators)

        trees, rounds, dropped, attempt, stuck, reason = [], [], [], 0, False, None
        while not reason:
            seed = derive(self.seed, attempt)
            learn = partial(self._grow_member, training, grower, seed, stuck)
            tree = training.tree(attempt, partial(weights.grow, learn, derive(seed, 2)))
            error, by_class = weights.grade(tree)
            if algorithm == "m1" and n_classes > 2 and self._gives_up_m1(error, len(trees)):
                algorithm = "samme"
            rivals = n_classes - 1 if algorithm == "samme" else 1
            attempt, stuck = attempt + 1, _too_weak(error, rivals) or error == 0
            if _too_weak(error, rivals):
                dropped.append(tree)
                reason = "no tree was accurate enough" if len(dropped) == _RETRIES else None
                continue
            floored = error or 0.5 / training.n_cases
            alpha = self.learning_rate * float(portable_log(rivals * (1 - floored) / floored))
            facts = {"error": error, "alpha": alpha, "normaliser": weights.reweigh(alpha)}
            rounds.append(facts | {"class_weights": (by_class / by_class.sum()).tolist()})
            trees.append(tree)
            dropped = []
            if self.stop_at_zero_error and not training.shards.sum(
                _count_errors,
                training.weights,
                _committee([tree], [alpha], algorithm, self.voting, n_classes),
            ):
                reason = "the training error reached zero"
            elif len(trees) == self.n_estimators:
                reason = "reached n_estimators"

        alphas = [each["alpha"] for each in rounds] or [1.0]
        committee = _committee(trees or dropped[:1], alphas, algorithm, self.voting, n_classes)
        record = {"algorithm": algorithm, "rounds": rounds, "stop_reason": reason}
        return self._fitted(training, committee, record)

    def _algorithm_for(self, training: Training) -> str:
        """Under "auto", M1 may still give way to SAMME: see `_gives_up_m1`."""
        if self.algorithm != "auto":
            return self.algorithm
        if training.n_classes == 2 or (self.grows_trees and (self._tree.max_depth or MAX_DEPTH) > _SHALLOW):
            return "m1"
        has_few_pairs = training.n_rows * training.n_classes <= _MOST_PAIRS
        return "oc" if self.grows_trees and has_few_pairs and not self.within_class else "samme"

    def _gives_up_m1(self, error: float, n_trees: int) -> bool:
        if self.algorithm != "auto":
            return False
        # Late in the day, SAMME's trees are too poor to be trusted with confidence votes.
        may_change = self.voting == "alpha" or n_trees < _EARLY_ROUNDS
        return may_change and (_too_weak(error, 1) if n_trees else error >= _WEAK_FIRST_TREE)

    def _grow_member(
        self,
        training: Training,
        grower: Grower,
        seed: int,
        stuck: bool,
        weights: Lengths,
        colours: np.ndarray | None,
    ) -> Member:
        select = partial(_weighted, weights)
        if self.resample or stuck or (isinstance(grower, ForeignGrower) and not grower.takes_weights):
            line = Line.measure(training.shards, weights)
            draws = line.draw(max(1, round(self.max_samples * training.n_cases)), derive(seed, 0))
            select = partial(draws.cases, max(1, line.total // training.n_cases))
        if colours is not None:
            select = partial(_coloured, select, colours)
        return grower.grow(training.shards, select, derive(seed, 1))

    def with_voting(self, voting: str) -> AdaBoostClassifier:
        """The same trees under another vote, uncalibrated. Nothing is grown again."""
        check("voting", voting, self.expected["voting"])
        alphas = [each["alpha"] for each in self.rounds_] or [1.0]
        committee = _committee(self.committees_[0].trees, alphas, self.algorithm_, voting, len(self.classes_))
        other = type(self)(**self.get_params(deep=False) | {"voting": voting, "calibrate": False})
        return other.adopt(replace(self.learned, committees=(committee,)))

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's share of the possible votes; for two classes, the second's less the first's."""
        (committee,) = self.committees_
        (scores,) = next(staged_scores(self, [committee], X, [len(committee.trees)]))
        shares = scores[self._sorted].T / committee.strengths.sum()
        return shares[:, 1] - shares[:, 0] if len(scores) == 2 else shares

    @property
    def algorithm_(self) -> str:
        return self.learned.record["algorithm"]


def _too_weak(error: float, rivals: int) -> bool:
    return error >= rivals / (rivals + 1) - 1e-9


def _committee(members: Any, alphas: list[float], algorithm: str, vote: str, n_classes: int) -> Committee:
    if algorithm in PSEUDO_LOSS:
        voting, strengths = Voting.SCORES, np.array(alphas)
    else:
        voting = Voting.MAJORITY if vote == "alpha" else Voting.CONFIDENCE
        strengths = np.ones(len(alphas)) if vote == "confidence" else np.array(alphas)
    return Committee(tuple(members), strengths, voting, "softmax", np.zeros(n_classes))


def _weighted(weights: Lengths, shard: Shard) -> Cases:
    return cases_with_weight(shard, weights(shard))


def _coloured(select: Select, colours: np.ndarray, shard: Shard) -> Cases:
    return select(shard)._replace(lanes=colours[shard.rows.labels])


def _count_errors(shard: Shard, weights: CaseWeights, newest: Committee) -> int:
    """Adds the newest member's vote, and counts the training rows that the ensemble has wrong."""
    votes = shard.state["votes"]
    add_vote(newest.trees[0], shard.binning, shard.rows.codes, newest.strengths[0], newest.voting, votes)
    return int(((weights.of(shard) > 0) & (votes.argmax(axis=0) != shard.rows.labels)).sum())
