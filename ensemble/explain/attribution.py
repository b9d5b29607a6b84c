"""Why a row got its prediction: each column's part in each class's score."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import expit

from ..classifier import Classifier
from ..committee import Committee
from ..errors import SettingsError
from ..schema import Schema, as_frame, text_of
from ..settings import class_index
from ..threads import Threads
from ..tree.nodes import LEAF
from ..tree.votes import Voting
from .nodes import as_votes, owners, reach, tested_features, trees_of
from .shapley import BLOCK, Shapley

if TYPE_CHECKING:
    from ..fitted import Fitted

_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Contributions:
    """A row's score for a class is the baseline plus its columns' contributions."""

    values: np.ndarray  # [row, column, class]
    baseline: np.ndarray  # By class: the score of a row of which nothing is known.
    columns: list[str]
    classes: list[Any]  # As `classes_`.
    index: pd.Index
    scale: str  # "share of the vote" or "log-odds"

    @property
    def scores(self) -> np.ndarray:
        """[row, class]"""
        return self.baseline + self.values.sum(axis=1)

    def of_class(self, label: Any) -> pd.DataFrame:
        values = self.values[:, :, class_index("of_class", label, self.classes)]
        return pd.DataFrame(values, self.index, pd.Index(self.columns))


def contributions(model: Any, X: Any) -> Contributions:
    """Shapley values of the columns, before calibration and costs."""
    explainer, frame = _explainer_of(model), as_frame(X)
    order = _positions(model.schema_, model.classes_)
    values = explainer.in_chunks(frame, model.n_jobs, lambda values, _: values[:, :, order])
    classes = model.classes_.tolist()
    return Contributions(
        values, explainer.baseline[order], explainer.columns, classes, frame.index, explainer.scale
    )


def explanation_columns(model: Any, X: Any) -> pd.DataFrame:
    """`baseline` and `contribution_<column>` for each row's predicted class, or for each of many labels."""
    explainer, frame, schema = _explainer_of(model), as_frame(X), model.schema_
    names = ["baseline", *(f"contribution_{column}" for column in explainer.columns)]
    if schema.multi_label:
        names = [f"{name}_{text_of(label)}" for name in names for label in schema.classes]
        chosen = np.tile(np.arange(len(schema.classes)), (len(frame), 1))
    else:
        chosen = _positions(schema, model.predict(frame) if len(frame) else [])[:, None]
    values = explainer.in_chunks(
        frame, model.n_jobs, lambda values, rows: np.take_along_axis(values, chosen[rows, None], axis=2)
    )
    table = np.concatenate([explainer.baseline[chosen][:, None], values], axis=1)
    return pd.DataFrame(table.reshape(len(frame), len(names)), frame.index, pd.Index(names))


def _positions(schema: Schema, labels: Any) -> np.ndarray:
    return pd.Index(schema.class_array()).get_indexer(labels)


class _Member:
    """One committee's score as a sum over trees."""

    def __init__(self, committee: Committee, slots: np.ndarray, players: np.ndarray) -> None:
        n_classes, self.share = len(committee.offset), committee.share
        # Two classes under softmax have one log-odds between them.
        self.paired = committee.voting == Voting.SCORES and committee.link == "softmax" and n_classes == 2
        self.is_log_odds = self.paired or committee.link == "logistic"
        total = 1.0 if self.is_log_odds else committee.strengths.sum() or 1.0
        trees = [
            as_votes(tree, committee.voting, strength / total, n_classes)
            for tree, strength in zip(committee.trees, committee.strengths, strict=True)
        ]
        baseline = committee.offset / total
        for tree in trees:
            at_leaves = (reach(tree) * (tree.nodes["test"] == LEAF))[owners(tree)]
            baseline += np.bincount(tree.classes, tree.values * at_leaves, n_classes)
        self.baseline, self._shapley = self._unpaired(baseline), Shapley(trees, slots, players, n_classes)

    def values(self, inputs: np.ndarray, n_columns: int) -> np.ndarray:
        return self._unpaired(self._shapley.values(inputs, n_columns))

    def _unpaired(self, scores: np.ndarray) -> np.ndarray:
        return scores - scores[..., ::-1] if self.paired else scores


class _Explainer:
    def __init__(self, model: Any) -> None:
        schema, committees = model.schema_, model.committees_
        self._schema, self.columns = schema, [column.name for column in schema.columns]
        self._features = tested_features(trees_of(model))
        places = {name: place for place, name in enumerate(self.columns)}
        players = np.array([places[feature.column] for feature in schema.features], np.int64)
        slots = np.searchsorted(self._features, np.arange(len(players)))
        self._members = [_Member(committee, slots, players) for committee in committees]
        first, *others = self._members
        if others:
            self.scale = "share of the vote"
            self.baseline = np.sum(
                [m.share * (expit(m.baseline) if m.is_log_odds else m.baseline) for m in self._members],
                axis=0,
            )
        else:
            self.scale, self.baseline = (
                "log-odds" if first.is_log_odds else "share of the vote",
                first.baseline,
            )

    def in_chunks(
        self, frame: pd.DataFrame, n_jobs: int | None, keep: Callable[[np.ndarray, slice], np.ndarray]
    ) -> np.ndarray:
        """Joins what `keep` makes of each chunk's values [row, column, class] and its rows."""
        threads = Threads(n_jobs)
        fitting = _CELLS_AT_ONCE // (len(self.columns) * len(self.baseline) + len(self._features))
        step = BLOCK * max(1, min(fitting, len(frame) // (4 * threads.count)) // BLOCK)
        chunks = [slice(start, start + step) for start in range(0, max(1, len(frame)), step)]
        return np.concatenate(threads.map(lambda rows: keep(self._values(frame.iloc[rows]), rows), chunks))

    def _values(self, frame: pd.DataFrame) -> np.ndarray:
        inputs = self._schema.values(frame, self._features)
        parts = [member.values(inputs, len(self.columns)) for member in self._members]
        if len(parts) == 1:
            return parts[0]
        for member, values in zip(self._members, parts, strict=True):
            slope = _slope(member.baseline, values.sum(axis=1, keepdims=True)) if member.is_log_odds else 1
            values *= member.share * slope
        return np.sum(parts, axis=0)


def _slope(start: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Of the logistic curve's chord, which puts log-odds on the scale of the votes in a blend."""
    step = np.where(np.abs(step) < 1e-7, 1e-7, step)
    return (expit(start + step) - expit(start)) / step


_explainers: WeakKeyDictionary[Fitted, _Explainer] = WeakKeyDictionary()


def _explainer_of(model: Any) -> _Explainer:
    if not isinstance(model, Classifier):
        raise SettingsError(f"A {type(model).__name__} is not a classifier made of Hedgerow's trees")
    if model.learned not in _explainers:
        _explainers[model.learned] = _Explainer(model)
    return _explainers[model.learned]
