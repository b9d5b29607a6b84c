"""A C4.5 tree as a short list of rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from ..c45 import C45Classifier
from ..errors import DataError, SettingsError
from ..randomness import spread_sample
from ..schema import Schema, as_frame, text_of
from ..schema.frames import locate
from ..tree.nodes import LEAF
from .conditions import Condition, paths
from .nodes import tested_features
from .rule_search import find_rules

MAX_RULE_LEAVES = 50_000
MOST_ROWS = 50_000  # Rules are judged on an even sample of a longer table.
_CELLS_AT_ONCE = 2**22


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]  # There are none in the last rule, the default.
    label: int  # In the schema's classes.
    covered: int  # Rows that meet the conditions; for the default, those that no other rule covers.
    wrong: int

    @property
    def confidence(self) -> float:
        return (self.covered - self.wrong + 1) / (self.covered + 2)


@dataclass(frozen=True, eq=False)
class Ruleset:
    """The first rule whose conditions a row meets gives its class."""

    schema: Schema
    rules: tuple[Rule, ...]
    counts: np.ndarray  # [rule, class]: the rows that each rule decided.

    @classmethod
    def of(cls, tree: C45Classifier, X: Any, y: Any) -> Ruleset:
        """From a fitted tree and the rows that it learned from."""
        _check(tree)
        if (leaves := int((tree.tree_.nodes["test"] == LEAF).sum())) > MAX_RULE_LEAVES:
            raise SettingsError(
                f"The tree has {leaves:,} leaves, and rules are made from up to {MAX_RULE_LEAVES:,}. "
                "Raise min_cases"
            )
        schema, frame, labels = tree.schema_, as_frame(X), tree.schema_.labels(y)
        if len(frame) != len(labels):
            raise DataError(f"X has {len(frame)} rows, but y has {len(labels)}")
        rows = np.flatnonzero(labels >= 0)
        if not len(rows):
            raise DataError("No row has one of the tree's classes as its label")
        if len(rows) > MOST_ROWS:
            rows = rows[spread_sample(len(rows), MOST_ROWS, seed=0)]
        values, labels = _values(schema, frame.take(rows), tested_features([tree.tree_])), labels[rows]

        found, default = find_rules(paths(tree.tree_, schema), values, labels, tree.confidence)
        rules = [
            Rule(r.conditions, r.label, len(r.rows), int((labels[r.rows] != r.label).sum())) for r in found
        ]
        counts = np.zeros((len(rules) + 1, len(schema.classes)), np.int64)
        np.add.at(counts, (_first_met(rules, values, len(labels)), labels), 1)
        left = int(counts[-1].sum())
        return cls(schema, (*rules, Rule((), default, left, left - int(counts[-1, default]))), counts)

    def apply(self, X: Any) -> np.ndarray:
        """For each row, the index in `rules` of the rule that decides it."""
        frame = as_frame(X)
        locate(frame, [column.name for column in self.schema.columns], self.schema.inputs)
        features = sorted({condition.feature for rule in self.rules for condition in rule.conditions})
        step = _CELLS_AT_ONCE // (len(features) + 1)
        parts = (frame.iloc[start : start + step] for start in range(0, max(1, len(frame)), step))
        return np.concatenate(
            [_first_met(self.rules[:-1], _values(self.schema, part, features), len(part)) for part in parts]
        )

    def predict(self, X: Any) -> np.ndarray:
        return self.schema.class_array()[[rule.label for rule in self.rules]][self.apply(X)]

    def to_frame(self) -> pd.DataFrame:
        """A line for each rule, numbered from 1."""
        lines = [
            {
                "if": " and ".join(condition.text(self.schema) for condition in rule.conditions),
                "then": self.schema.classes[rule.label],
                "covered": rule.covered,
                "wrong": rule.wrong,
                "confidence": rule.confidence,
            }
            for rule in self.rules
        ]
        return pd.DataFrame(lines, pd.RangeIndex(1, len(lines) + 1, name="rule"))

    def to_text(self) -> str:
        blocks = [
            f"{len(self.rules) - 1:,} rules from {self.counts.sum():,} rows. The first that fits decides."
        ]
        for number, rule in enumerate(self.rules, 1):
            lines = [
                f"{f'Rule {number}' if rule.conditions else 'Otherwise'}: covers {rule.covered:,}, "
                f"{rule.wrong:,} wrong, confidence {rule.confidence:.1%}",
                *(
                    f"  {' and' if i else '  if'} {each.text(self.schema)}"
                    for i, each in enumerate(rule.conditions)
                ),
                f"  then {text_of(self.schema.classes[rule.label])}",
            ]
            blocks.append("\n".join(lines))
        return "\n\n".join(blocks) + "\n"


class RulesetClassifier(ClassifierMixin, BaseEstimator):
    """Grows a C4.5 tree, and predicts by its simplified rules, `ruleset_`.

    Parameters
    ----------
    estimator : the C45Classifier whose settings the tree takes. Its `confidence` also prunes conditions.
    """

    def __init__(self, estimator: C45Classifier | None = None) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        tree: Any = C45Classifier() if self.estimator is None else clone(self.estimator)
        _check(tree)
        self.ruleset_ = Ruleset.of(tree.fit(X, y), X, y)
        self.estimator_, self.classes_, self.n_features_in_ = tree, tree.classes_, tree.n_features_in_
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

    def predict(self, X: Any) -> np.ndarray:
        return self._rules().predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The smoothed shares of the classes among the training rows that the same rule decided."""
        ruleset = self._rules()
        counts = ruleset.counts + 1 / len(self.classes_)
        # A rule's class stays the most probable, even where earlier rules took most of its rows.
        counts[np.arange(len(counts)), [rule.label for rule in ruleset.rules]] = counts.max(axis=1) + 1e-6
        order = [ruleset.schema.classes.index(label) for label in self.classes_.tolist()]
        return (counts / counts.sum(axis=1, keepdims=True))[:, order][ruleset.apply(X)]

    def get_n_rules(self) -> int:
        """Without the default."""
        return len(self._rules().rules) - 1

    def to_text(self) -> str:
        return self._rules().to_text()

    def _rules(self) -> Ruleset:
        check_is_fitted(self, "ruleset_")
        return self.ruleset_

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _check(tree: Any) -> None:
    if not isinstance(tree, C45Classifier):
        raise SettingsError(
            f"Rules are made from one C4.5 tree (method c45), not from a {type(tree).__name__}"
        )
    if tree.class_weight or tree.costs:
        raise SettingsError("Rules count every mistake alike, so they cannot follow class_weight or costs")


def _values(schema: Schema, frame: pd.DataFrame, features: Sequence[int]) -> dict[int, np.ndarray]:
    """As doubles: NumPy would round a threshold to compare it with a float32."""
    return dict(
        zip(features, np.ascontiguousarray(schema.values(frame, features).T, np.float64), strict=True)
    )


def _first_met(rules: Sequence[Rule], values: dict[int, np.ndarray], n_rows: int) -> np.ndarray:
    first = np.full(n_rows, len(rules))
    for number, rule in reversed(list(enumerate(rules))):
        first[_meeting(rule.conditions, values)] = number
    return first


def _meeting(conditions: Iterable[Condition], values: dict[int, np.ndarray]) -> np.ndarray:
    return np.logical_and.reduce([condition.holds(values[condition.feature]) for condition in conditions])
