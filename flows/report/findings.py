"""What the report works out from rows and trees. Every step is bounded, since each training pays for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...ensemble import diagnostics
from ...ensemble.errors import DataError
from ...ensemble.explain.nodes import levels, reach
from ...ensemble.explain.outline import Line, outline
from ...ensemble.randomness import spread_sample
from ...ensemble.schema import as_frame, text_of
from ...ensemble.schema.labels import as_labels
from ...tasks.evaluation.cross_validation import OutOfFold
from ...tasks.evaluation.labels import Answers, Target, class_numbers, joined_classes
from ...tasks.evaluation.metrics import summarize
from ...tasks.evaluation.tally import Tally, Truth

PLOTTED_ROWS = 2000
SUSPECTS = 10
TREES = 3
NODES = 1500  # Over all the trees that are shown.
DEPTH = 100  # Browsers stop nesting elements at about 500.
_SUSPECT_SCORES = 5_000_000  # Rows times rounds times classes.
_SUSPECT_WEIGHT = 2


@dataclass(frozen=True)
class Rows:
    """Indexed by position in the table, from 0."""

    X: pd.DataFrame
    y: Any

    @classmethod
    def of(cls, X: Any, y: Any) -> Rows | None:
        if X is None and y is None:
            return None
        if X is None or y is None:
            raise DataError("Rows and their labels go together: give both or neither")
        frame, labels = as_frame(X).reset_index(drop=True), as_labels(y).reset_index(drop=True)
        if len(frame) != len(labels):
            raise DataError(f"There are {len(frame)} rows, but {len(labels)} labels")
        return cls(frame, labels).take(np.asarray(pd.DataFrame(labels).notna().all(axis=1)))

    def __len__(self) -> int:
        return len(self.X)

    def take(self, chosen: np.ndarray) -> Rows:
        return Rows(self.X.iloc[chosen], self.y.iloc[chosen])

    def at_most(self, count: int) -> Rows:
        return self if len(self) <= count else self.take(spread_sample(len(self), count, seed=0))


def measure(model: Any, test: Rows) -> dict[str, Any]:
    """The metrics that `train` would record."""
    classes, labels = [text_of(label) for label in model.classes_], test.y
    if model.schema_.multi_label:
        target, labels = Target(tuple(classes)), model.schema_.labels(labels)
    else:
        target, classes = Target(("",)), joined_classes(classes, map(text_of, labels.unique()))
    identities = np.arange(len(test), dtype=np.uint64)
    truth = Truth(target.marks(labels, classes), np.ones(len(test)), identities, target.multi_label)
    return summarize(Tally.of(truth, Answers.of(model, test.X, target, classes)), classes)


class Suspect(NamedTuple):
    row: int
    label: str
    rival: str
    evidence: float


class Suspects(NamedTuple):
    found: list[Suspect]
    examined: int
    cross_validated: bool  # If so the evidence is the label's probability, else the row's weight.


def find_suspects(model: Any, training: Rows, out_of_fold: OutOfFold | None) -> Suspects:
    if out_of_fold and not model.schema_.multi_label:
        return Suspects(list(_doubted_by_folds(training, out_of_fold)), len(training), True)
    rounds = max(len(committee.trees) for committee in model.committees_)
    rows = training.at_most(max(PLOTTED_ROWS, _SUSPECT_SCORES // (rounds * len(model.classes_))))
    if not model.schema_.multi_label:
        rows = rows.take(model.schema_.labels(rows.y) >= 0)
    if not rows:
        return Suspects([], 0, False)
    found = []
    for row, line in diagnostics.suspects(model, rows.X, rows.y).head(SUSPECTS).to_dict("index").items():
        label = line.get("label", "")
        rival = "" if "label" not in line else line["second" if line["first"] == label else "first"]
        if line["weight"] >= _SUSPECT_WEIGHT:
            found.append(Suspect(int(row), text_of(label), text_of(rival), line["weight"]))  # pyright: ignore
    return Suspects(found, len(rows), False)


def _doubted_by_folds(rows: Rows, out_of_fold: OutOfFold) -> Iterator[Suspect]:
    classes, probabilities = out_of_fold.classes, out_of_fold.answers.probabilities
    labels, likeliest = class_numbers(rows.y, classes), probabilities.argmax(axis=1)
    own = probabilities[np.arange(len(rows)), labels]
    wrong = np.flatnonzero(own < probabilities.max(axis=1))
    for i in wrong[np.argsort(own[wrong], kind="stable")[:SUSPECTS]].tolist():
        yield Suspect(rows.X.index.tolist()[i], classes[labels[i]], classes[likeliest[i]], own[i].item())


class FoldingTree(NamedTuple):
    number: int
    lines: list[Line]
    n_nodes: int
    reach: np.ndarray  # By node.
    scores: bool  # Whether its leaves hold scores rather than cases.


def folding_trees(model: Any) -> Iterator[FoldingTree]:
    """The first trees of each committee, cut down to the nodes that most rows reach."""
    each, first = max(1, TREES // len(model.committees_)), 0
    budget = NODES // sum(len(committee.trees[:each]) for committee in model.committees_)
    for committee in model.committees_:
        for number, tree in enumerate(committee.trees[:each], first):
            shares, depths = reach(tree), levels(tree)
            shallow = depths[DEPTH].start if len(depths) > DEPTH else len(shares)
            shown = np.zeros(len(shares), bool)
            shown[np.argsort(-shares[:shallow], kind="stable")[:budget]] = True
            lines = list(outline(model, number, shown))
            yield FoldingTree(number + 1, lines, len(shares), shares, committee.voting.name == "SCORES")
        first += len(committee.trees)
