"""Freund and Schapire's AdaBoost, on C4.5 trees."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..c45 import C45Classifier
from ..classifier import Classifier
from ..committee import Committee
from ..draws import Line
from ..encoding.binning import MaxBins
from ..fitted import Fitted
from ..maths import portable_exp, portable_log
from ..randomness import derive
from ..settings import FLAG, NONE, Expected, above, one_of, whole
from ..training import Training
from ..tree.c45 import C45Grower
from ..tree.model import Tree
from ..tree.votes import Voting
from . import reweighting
from .reweighting import RIGHT, WRONG

_RETRIES = 10


class AdaBoostClassifier(Classifier):
    """Parameters
    ----------
    estimator : the C45Classifier whose settings the trees take. `max_depth=1` boosts stumps.
    n_estimators : the most rounds.
    algorithm : "m1" needs each tree's error below 1/2; "samme" only below that of guessing.
    voting : a tree votes its "alpha", its "confidence" in the row's class, or "alpha_confidence", both.
    learning_rate : multiplies each alpha.
    resample : grow each tree on rows drawn by weight, `max_samples` times as many as the table has.

    A tree with no error is kept, as if half a case were wrong. A tree with too much error is dropped. Neither
    moves the weights, so the next tree is grown on a resample; ten dropped in a row end the training.
    `rounds_` and `stop_reason_` say what happened. The other parameters are in docs/reference.md.
    """

    expected: ClassVar = Classifier.expected | {
        "estimator": NONE | Expected("a C45Classifier", lambda v: isinstance(v, C45Classifier)),
        "n_estimators": whole(1),
        "algorithm": one_of("auto", "m1", "samme"),
        "voting": one_of("alpha", "alpha_confidence", "confidence"),
        "learning_rate": above(0, 10),
        "resample": FLAG,
        "max_samples": above(0, 1),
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
        self.class_weight = class_weight
        self.costs = costs
        self.calibrate = calibrate
        self.column_types = column_types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def bins(self) -> MaxBins:
        return (self.estimator or C45Classifier()).bins()

    def grow(self, training: Training) -> Fitted:
        shards, n_classes = training.shards, training.n_classes
        grower = (self.estimator or C45Classifier()).grower(training)
        total = training.total_weight / grower.rules.unit
        rivals = 1 if self.algorithm == "m1" else n_classes - 1
        shards.sum(reweighting.begin, training.weights, grower.rules.unit)
        training.journal.expect(training.stage, self.n_estimators)

        trees, rounds, dropped, attempt, stuck = [], [], [], 0, False
        while len(trees) < self.n_estimators and len(dropped) < _RETRIES:
            tree = training.tree(attempt, partial(self._grow_tree, training, grower, attempt, stuck))
            outcomes = shards.sum(reweighting.grade, tree, n_classes)
            error = int(outcomes[:, WRONG].sum()) / int(outcomes.sum())
            too_weak = error >= rivals / (rivals + 1) - 1e-9
            attempt, stuck = attempt + 1, too_weak or error == 0
            if too_weak:
                dropped.append(tree)
                continue
            floored = error or 0.5 / training.n_cases
            alpha = self.learning_rate * float(portable_log(rivals * (1 - floored) / floored))
            growth = 1 + error * (float(portable_exp(alpha)) - 1)
            shift = float(portable_log(total / (int(outcomes.sum()) * growth)))
            steps = np.empty((n_classes, 2))
            steps[:, RIGHT], steps[:, WRONG] = shift, shift + alpha
            shards.sum(reweighting.reweigh, steps)
            trees.append(tree)
            rounds.append({"error": error, "alpha": alpha})
            dropped = []

        reason = "no tree was accurate enough" if dropped else "reached n_estimators"
        alphas = np.array([each["alpha"] for each in rounds] or [1.0])
        strengths = np.ones(len(alphas)) if self.voting == "confidence" else alphas
        voting = Voting.MAJORITY if self.voting == "alpha" else Voting.CONFIDENCE
        committee = Committee(tuple(trees or dropped[:1]), strengths, voting, "softmax", np.zeros(n_classes))
        return Fitted(training.schema, (committee,), {"rounds": rounds, "stop_reason": reason})

    def _grow_tree(self, training: Training, grower: C45Grower, attempt: int, stuck: bool) -> Tree:
        select = reweighting.weighted_cases
        if self.resample or stuck:
            line = Line.measure(training.shards, reweighting.current_weights)
            n_draws = max(1, round(self.max_samples * training.n_cases))
            select = partial(
                line.draw(n_draws, derive(self.seed, 2 * attempt)).cases, line.total // training.n_cases
            )
        return grower.grow(training.shards, select, derive(self.seed, 2 * attempt + 1))

    @property
    def rounds_(self) -> list[dict[str, Any]]:
        return self.learned.record["rounds"]

    @property
    def stop_reason_(self) -> str:
        return self.learned.record["stop_reason"]
