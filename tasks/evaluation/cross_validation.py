"""Judging a model that is fitted on every row of a small table."""

import io
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from ... import ensemble
from ...ensemble.threads import Threads
from ..machine import memory_limit
from .census import Census
from .hashing import hash_rows, scramble
from .holdout import Holdout
from .labels import Answers, Target

_PROCESS_BYTES = 2**30  # Of the machine's memory, for each.


@dataclass(frozen=True)
class OutOfFold:
    """For each row, the answer of a model that was fitted without it. Rows are kept only as hashes."""

    seen: np.ndarray  # every row that the model learned from, as its holdout rule identifies it
    hashes: np.ndarray  # of the features of the rows that have an answer here
    classes: list[str]
    answers: Answers

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(
            file, seen=self.seen, hashes=self.hashes, classes=self.classes, **vars(self.answers)
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> OutOfFold:
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        answers = Answers(arrays["chosen"], arrays["probabilities"])
        return cls(arrays["seen"], arrays["hashes"], arrays["classes"].tolist(), answers)


def stratified_folds(units: np.ndarray, strata: np.ndarray, n_folds: int, salt: str) -> np.ndarray:
    """Each row's fold. Units are shuffled within their first row's stratum, then dealt out like cards."""
    distinct, first_rows, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    order = np.lexsort((scramble(distinct, salt), strata[first_rows]))
    return (np.argsort(order) % n_folds)[unit_of_row]


def cross_validate(
    model: Any,
    census: Census,
    target: Target,
    holdout: Holdout,
    n_folds: int,
    progress: Callable[[str, int, int], None],
) -> OutOfFold:
    table, classes = census.sample, list(target.columns) if target.multi_label else sorted(census.classes)
    features, labels, weights, _ = target.split(table)
    marks = target.marks(labels, classes)
    units = holdout.independent_units(holdout.identify(table))
    folds = stratified_folds(units, marks.argmax(axis=1), n_folds, holdout.salt)
    unfitted: Any = clone(model)  # All that another process needs of it.
    unfitted.set_params(n_jobs=1)

    def answer(fold: int) -> Answers:
        tested, learned = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if len(np.unique(marks[learned], axis=0)) < 2:  # the fold took all but one class: nothing to fit
            only = marks[[learned[0] if len(learned) else 0]]
            return Answers(only, only.astype(np.float64))
        fitted: Any = clone(unfitted)
        fitted.fit(
            features.take(learned), labels.take(learned), None if weights is None else weights[learned]
        )
        return Answers.of(fitted, features.take(tested), target, classes)

    answers, numbers = Answers.blank(*marks.shape), np.unique(folds).tolist()
    for done, answered in enumerate(_side_by_side(model, features.size, answer, numbers)):
        answers[folds == numbers[done]] = answered
        progress("cross-validation", done + 1, len(numbers))
    return OutOfFold(census.distinct, hash_rows(table, holdout.columns), classes, answers)


def _side_by_side(
    model: Any, n_cells: int, answer: Callable[[int], Answers], folds: list[int]
) -> Iterable[Any]:
    """Threads would queue for the GIL between AutoClassifier's thousands of trees, so it gets processes."""
    threads = Threads(model.n_jobs)
    if not isinstance(model, ensemble.AutoClassifier):
        return threads.for_table(n_cells).stream(answer, folds)
    count = min(threads.count, len(folds), max(1, memory_limit() // _PROCESS_BYTES))
    # The fit on all the rows has given any warnings.
    quietly = {"initializer": warnings.simplefilter, "initargs": ("ignore",)}
    return Parallel(count, return_as="generator", max_nbytes=None, **quietly)(map(delayed(answer), folds))
