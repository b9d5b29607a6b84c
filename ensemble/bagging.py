"""Breiman's bagging: each tree is grown on a bootstrap replicate of the rows, and they all vote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .committee import Committee
from .draws import Draws, Line
from .fitted import Fitted
from .members import Ensemble, Grower, Member, add_vote, clear_votes, unit_of
from .randomness import derive
from .settings import FLAG, above, one_of
from .shards import Shard, Shards
from .training import Training
from .tree.votes import Voting
from .weights import CaseWeights, quantised

_VOTINGS = {"probability": Voting.PROBABILITY, "majority": Voting.MAJORITY}
_MOST_DRAWS_A_ROW = 20  # Heavier rows than this are drawn as fewer, heavier cases.


class BaggingClassifier(Ensemble):
    """Parameters
    ----------
    estimator : the C45Classifier whose settings the trees take. With `max_features` this is a random forest.
        None is C45Classifier(subsets=100).
        Any other scikit-learn classifier is bagged as it is, but the model cannot then be saved.
    n_estimators : the number of replicates.
    voting : "probability" averages the trees' probabilities; "majority" counts their predictions.
    max_samples : the size of a replicate, as a fraction of the table's weight.
    oob_score : whether to measure `oob_score_`, the accuracy of each row's trees that did not draw it.

    The other parameters are common to all classifiers; see docs/reference.md.
    """

    expected: ClassVar = Ensemble.expected | {
        "voting": one_of(*_VOTINGS),
        "max_samples": above(0, 1),
        "oob_score": FLAG,
    }

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 50,
        *,
        voting: str = "probability",
        max_samples: float = 1.0,
        oob_score: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        calibrate: bool = False,
        column_types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.voting = voting
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.class_weight = class_weight
        self.costs = costs
        self.calibrate = calibrate
        self.column_types = column_types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def grow(self, training: Training) -> Fitted:
        grower = self._grower(training)
        bootstrap = Bootstrap.of(training, unit_of(grower), self.max_samples, self.seed)
        journal, stage = training.journal, training.stage
        journal.expect(stage, self.n_estimators)
        found = {index: journal.recall(stage, index) for index in range(self.n_estimators)}
        pending = [index for index, tree in found.items() if tree is None]
        for index, tree in training.shards.replicate(partial(_grow_replicate, grower, bootstrap), pending):
            journal.record(stage, index, tree)
            found[index] = tree

        trees = tuple(tree for tree in found.values() if tree is not None)
        voting, record = _VOTINGS[self.voting], {}
        if self.oob_score:
            record["oob_score"] = _oob_score(training, bootstrap, trees, voting)
        committee = Committee(trees, np.ones(len(trees)), voting, "normalise", np.zeros(training.n_classes))
        return self._fitted(training, committee, record)

    @property
    def oob_score_(self) -> float:
        if "oob_score" not in self.learned.record:
            raise AttributeError("oob_score_ needs oob_score=True")
        score = self.learned.record["oob_score"]
        return np.nan if score is None else score


@dataclass(frozen=True)
class Bootstrap:
    """A row of weight k is drawn as often as k copies of it would be."""

    line: Line
    n_draws: int
    draw_weight: int
    seed: int

    @classmethod
    def of(cls, training: Training, unit: float, fraction: float, seed: int) -> Bootstrap:
        line = Line.measure(training.shards, partial(_lengths, training.weights, unit))
        cases = min(max(round(training.total_weight), training.n_cases), _MOST_DRAWS_A_ROW * training.n_cases)
        return cls(line, max(1, round(cases * fraction)), line.total // cases, seed)

    def draws(self, replicate: int) -> Draws:
        return self.line.draw(self.n_draws, derive(self.seed, 2 * replicate))


def _lengths(weights: CaseWeights, unit: float, shard: Shard) -> np.ndarray:
    return quantised(shard, weights, unit)


def _grow_replicate(grower: Grower, bootstrap: Bootstrap, shards: Shards, replicate: int) -> Member:
    select = partial(bootstrap.draws(replicate).cases, bootstrap.draw_weight)
    return grower.grow(shards, select, derive(bootstrap.seed, 2 * replicate + 1))


def _oob_score(
    training: Training, bootstrap: Bootstrap, trees: Sequence[Member], voting: Voting
) -> float | None:
    """None if every tree drew every row."""
    training.shards.sum(clear_votes, training.n_classes)
    for replicate, tree in enumerate(trees):  # One at a time: together they may not fit in a worker.
        training.shards.sum(_vote_out_of_bag, bootstrap.draws(replicate), tree, voting)
    right, voted = training.shards.sum(_weigh_votes, bootstrap.line)
    return right / voted if voted else None


def _vote_out_of_bag(shard: Shard, draws: Draws, tree: Member, voting: Voting) -> None:
    votes, unseen = shard.state["votes"], np.flatnonzero(draws.counts(shard) == 0)
    own = votes.take(unseen, axis=1)
    add_vote(tree, shard.binning, shard.rows.take(unseen).completed().codes, 1.0, voting, own)
    votes[:, unseen] = own


def _weigh_votes(shard: Shard, line: Line) -> tuple[int, int]:
    """The weight of the rows that are predicted correctly, and of all that some tree did not draw."""
    votes = shard.state["votes"]
    weights = line.lengths(shard) * votes.any(axis=0)
    return int(weights[votes.argmax(axis=0) == shard.rows.labels].sum()), int(weights.sum())
