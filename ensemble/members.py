"""What bagging and AdaBoost are made of: C4.5 trees, or the models of any scikit-learn classifier."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from .c45 import C45Classifier
from .classifier import Classifier
from .committee import Committee
from .encoding.binning import Binning, MaxBins
from .encoding.codes import Codes
from .errors import SettingsError
from .fitted import Fitted
from .foreign import ForeignFitted, ForeignGrower, ForeignMember
from .settings import NONE, Expected, whole
from .shards import Shard
from .staged import Staged
from .training import Journal, Training
from .tree import votes
from .tree.c45 import C45Grower
from .tree.model import Tree
from .tree.reach import Cases
from .tree.votes import Forest, Voting

_MANY_CATEGORIES = 100  # A branch for each of more than these lets every tree memorise its rows.

Member = Any  # A Tree or a ForeignMember.
Grower = C45Grower | ForeignGrower
Select = Callable[[Shard], Cases]


def _is_classifier(value: Any) -> bool:
    has_methods = all(hasattr(value, name) for name in ("fit", "predict", "__sklearn_tags__"))
    return (
        has_methods
        and not isinstance(value, type)
        and value.__sklearn_tags__().estimator_type == "classifier"
    )


class Ensemble(Staged):
    """Many members, each made by one `estimator` from the rows under other weights."""

    expected: ClassVar = Classifier.expected | {
        "estimator": NONE | Expected("a C45Classifier or a scikit-learn classifier", _is_classifier),
        "n_estimators": whole(1),
    }
    estimator: Any
    n_estimators: int

    @property
    def grows_trees(self) -> bool:
        return self.estimator is None or isinstance(self.estimator, C45Classifier)

    @property
    def _tree(self) -> C45Classifier:
        return self.estimator or C45Classifier(subsets=_MANY_CATEGORIES)

    def check_settings(self) -> None:
        super().check_settings()
        if self.calibrate and not self.grows_trees:
            raise SettingsError(
                "calibrate needs C4.5 trees: wrap this model in CalibratedClassifierCV instead"
            )

    def bins(self, n_rows: int) -> MaxBins:
        return self._tree.bins(n_rows) if self.grows_trees else "exact"

    def learn(self, training: Training) -> Any:
        # A journal stores trees, and has no way to store other members.
        return super().learn(training if self.grows_trees else replace(training, journal=Journal()))

    def _grower(self, training: Training, n_classes: int | None = None) -> Grower:
        if self.grows_trees:
            return self._tree.grower(training, n_classes)
        return ForeignGrower.of(self.estimator, training, n_classes)

    def _fitted(self, training: Training, committee: Committee, record: dict[str, Any]) -> Fitted:
        return (Fitted if self.grows_trees else ForeignFitted)(training.schema, (committee,), record)


def unit_of(grower: Grower) -> float:
    """The cases that one unit of the grower's integer weights stands for."""
    return grower.rules.unit if isinstance(grower, C45Grower) else grower.unit


def clear_votes(shard: Shard, n_classes: int) -> None:
    """Begins a count of the members' votes [class, row], in `shard.state["votes"]`."""
    shard.state["votes"] = shard.zeros((n_classes, len(shard.rows)), np.float64)


def add_vote(
    member: Member, binning: Binning, codes: Codes, strength: float, voting: Voting, out: np.ndarray
) -> None:
    """Adds to `out[class, row]`."""
    if isinstance(member, Tree):
        Forest([member], len(out)).add_votes(binning, codes, np.array([strength], float), voting, out)
    else:
        out += strength * member.votes(member.inputs.of_codes(binning, codes), voting)


def classify(member: Tree | ForeignMember, n_classes: int, shard: Shard, out: np.ndarray) -> None:
    """Writes each row's most probable class to `out`."""
    if isinstance(member, Tree):
        votes.classify(member, n_classes, shard.binning, shard.rows.codes, out)
    else:
        out[:] = member.classify(member.inputs.of_codes(shard.binning, shard.rows.codes))
