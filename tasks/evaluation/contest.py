"""Challenger and champion on the same rows, none of which either has learned from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...ensemble.schema import text_of
from .cross_validation import OutOfFold
from .hashing import hash_rows, tell_apart
from .holdout import Holdout
from .labels import Answers, Target, joined_classes
from .metrics import contrast, estimate_skill, summarize
from .tally import Tally, Truth, cross_count


@dataclass(frozen=True)
class Contestant:
    """A model, and the record of what it learned from. Without one, every row counts as new to it."""

    model: Any
    holdout: Holdout | None = None
    out_of_fold: OutOfFold | None = None

    @property
    def classes(self) -> list[str]:
        return [text_of(label) for label in self.model.classes_]

    def answer(
        self, rows: pd.DataFrame, identities: np.ndarray | None, target: Target, classes: Sequence[str]
    ) -> tuple[np.ndarray, Answers]:
        """The positions of the rows that it can be judged on, and its answers for those."""
        if self.out_of_fold:
            return self._answer_from_folds(rows, target, classes)
        fair = np.flatnonzero(self.holdout.holds(rows, identities)) if self.holdout else np.arange(len(rows))
        return fair, Answers.of(self.model, _at(rows, fair), target, classes)

    def _answer_from_folds(
        self, rows: pd.DataFrame, target: Target, classes: Sequence[str]
    ) -> tuple[np.ndarray, Answers]:
        """The model was fitted on every row, so for those rows its cross-validated answers stand in."""
        assert self.holdout and self.out_of_fold
        hashes = tell_apart(hash_rows(rows, self.holdout.columns))
        stored = pd.Index(tell_apart(self.out_of_fold.hashes)).get_indexer(pd.Index(hashes))
        recalled, new = stored >= 0, ~np.isin(self.holdout.identify(rows), self.out_of_fold.seen)
        answers = Answers.blank(len(rows), len(classes))
        answers[recalled] = self.out_of_fold.answers[stored[recalled]].renamed(
            self.out_of_fold.classes, classes
        )
        answers[new] = Answers.of(self.model, rows.take(np.flatnonzero(new)), target, classes)
        fair = np.flatnonzero(recalled | new)
        return fair, answers[fair]


@dataclass(frozen=True)
class Duel:
    challenger: Tally
    champion: Tally
    flips: np.ndarray  # rows by [champion's class, challenger's class]
    flipped: np.ndarray  # rows that were answered differently: in all, now right, no longer right

    def __add__(self, other: Duel) -> Duel:
        return Duel(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Result:
    """Those of partitions add up."""

    challenger: Tally
    duel: Duel | None

    def __add__(self, other: Result) -> Result:
        duel = self.duel + other.duel if self.duel and other.duel else None
        return Result(self.challenger + other.challenger, duel)


@dataclass(frozen=True)
class Contest:
    target: Target
    classes: list[str]
    challenger: Contestant
    champion: Contestant | None = None

    @classmethod
    def between(
        cls,
        target: Target,
        classes: Iterable[str],
        challenger: Contestant,
        champion: Contestant | None = None,
    ) -> Contest:
        """The table's classes are joined by any that only a model knows."""
        others = [*classes, *(champion.classes if champion else ())]
        return cls(target, joined_classes(challenger.classes, others), challenger, champion)

    def judge(self, frame: pd.DataFrame) -> Result:
        rows, labels, weights, _ = self.target.split(frame)
        holdout = self._holdout(rows)
        identities = holdout.identify(rows)
        fair, answers = self.challenger.answer(rows, identities, self.target, self.classes)
        rows, identities = _at(rows, fair), identities[fair]
        truth = Truth(
            self.target.marks(labels.take(fair), self.classes),
            np.ones(len(fair)) if weights is None else np.asarray(weights, np.float64)[fair],
            holdout.independent_units(identities),
            self.target.multi_label,
        )
        return Result(Tally.of(truth, answers), self._duel(rows, identities, truth, answers))

    def metrics(self, result: Result) -> dict[str, Any]:
        return summarize(result.challenger, self.classes)

    def comparison(self, duel: Duel) -> dict[str, Any]:
        changes = [] if self.target.multi_label else np.argwhere(duel.flips).tolist()
        return {
            "rows": duel.challenger.rows,
            "scores": contrast(duel.challenger, duel.champion),
            "champion_skill": estimate_skill(duel.champion),
            "flipped": dict(zip(("rows", "now_right", "now_wrong"), duel.flipped.tolist(), strict=True)),
            "flips": [
                {"from": self.classes[old], "to": self.classes[new], "rows": int(duel.flips[old, new])}
                for old, new in changes
                if old != new
            ],
        }

    def _holdout(self, rows: pd.DataFrame) -> Holdout:
        return self.challenger.holdout or Holdout(tuple(rows.columns))

    def _duel(
        self, rows: pd.DataFrame, identities: np.ndarray, truth: Truth, answers: Answers
    ) -> Duel | None:
        if not self.champion:
            return None
        its_own = identities if self._holdout(rows).identifies_like(self.champion.holdout) else None
        shared, old = self.champion.answer(rows, its_own, self.target, self.classes)
        truth, new = truth[shared], answers[shared]
        was_right, is_right = ((each.chosen == truth.marks).all(axis=1) for each in (old, new))
        flipped = [(old.chosen != new.chosen).any(axis=1), is_right & ~was_right, was_right & ~is_right]
        flips = cross_count(old.chosen, new.chosen)
        return Duel(Tally.of(truth, new), Tally.of(truth, old), flips, np.sum(flipped, axis=1))


def _at(rows: pd.DataFrame, positions: np.ndarray) -> pd.DataFrame:
    """The positions are in order, and most often they are all of them."""
    return rows if len(positions) == len(rows) else rows.take(positions)
