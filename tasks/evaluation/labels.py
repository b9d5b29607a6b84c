"""Labels and models' answers, by class name, so that two models and a table can be lined up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...ensemble.schema import text_of
from ...ensemble.schema.cells import evened
from ...ensemble.schema.labels import label_matrix
from ..labelled import split_target


def class_numbers(labels: Any, classes: Sequence[str]) -> np.ndarray:
    codes, distinct = pd.factorize(pd.Series(labels))
    numbers = {spell(name): i for spell in (evened, str) for i, name in enumerate(classes)}
    found = [numbers.get(text, numbers.get(evened(text), -1)) for text in map(text_of, distinct)]
    return np.array(found, np.intp)[codes]


def joined_classes(own: Sequence[str], others: Iterable[str]) -> list[str]:
    """A model's classes, and then those of the others that look like none before them."""
    known = set(map(evened, own))
    return [*own, *{evened(name): name for name in others if evened(name) not in known}.values()]


@dataclass(frozen=True)
class Target:
    """The label column, or the 0/1 columns of a multi-label table, and the weight column."""

    columns: tuple[str, ...]
    weight: str | None = None

    @property
    def multi_label(self) -> bool:
        return len(self.columns) > 1

    @property
    def selector(self) -> str | list[str]:
        return list(self.columns) if self.multi_label else self.columns[0]

    def split(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Any, Any, int]:
        """Features, labels and weights of the rows that count, and how many rows have no label."""
        return split_target(frame, self.selector, self.weight)

    def marks(self, labels: Any, classes: Sequence[str]) -> np.ndarray:
        """Whether each row has each class: bool [rows, classes]."""
        if self.multi_label:
            return label_matrix(pd.DataFrame(labels)) > 0
        return class_numbers(labels, classes)[:, None] == np.arange(len(classes))


@dataclass(frozen=True)
class Answers:
    chosen: np.ndarray  # bool [rows, classes]
    probabilities: np.ndarray  # float64 [rows, classes]

    @classmethod
    def blank(cls, n_rows: int, n_classes: int) -> Answers:
        return cls(np.zeros((n_rows, n_classes), bool), np.zeros((n_rows, n_classes)))

    @classmethod
    def of(cls, model: Any, rows: pd.DataFrame, target: Target, classes: Sequence[str]) -> Answers:
        if not len(rows):
            return cls.blank(0, len(classes))
        own = [text_of(label) for label in model.classes_]
        probabilities = model.predict_proba(rows)
        return cls(target.marks(model.decide(probabilities), own), probabilities).renamed(own, classes)

    def renamed(self, own: Sequence[str], classes: Sequence[str]) -> Answers:
        """The same answers with a column for each of `classes`, which include their `own`."""
        answers = Answers.blank(len(self.chosen), len(classes))
        for source, target in enumerate(class_numbers(own, classes)):  # Look-alikes may share a target.
            answers.chosen[:, target] |= self.chosen[:, source]
            answers.probabilities[:, target] += self.probabilities[:, source]
        return answers

    def __getitem__(self, rows: Any) -> Answers:
        return Answers(self.chosen[rows], self.probabilities[rows])

    def __setitem__(self, where: Any, other: Answers) -> None:
        self.chosen[where], self.probabilities[where] = other.chosen, other.probabilities
