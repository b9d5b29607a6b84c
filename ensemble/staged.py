"""What an ensemble would have predicted had it stopped at an earlier round."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .classifier import Classifier
from .committee import Committee
from .predictor import blend
from .settings import check, whole
from .warm_up import compile_kernels

_SCORES_AT_ONCE = 2**22


class Staged(Classifier):
    def staged_predict_proba(self, X: Any, rounds: Iterable[int] | None = None) -> Iterator[np.ndarray]:
        """`predict_proba` after each round, or after each of `rounds` in rising order."""
        return staged_probabilities(self, X, rounds)

    def staged_predict(self, X: Any, rounds: Iterable[int] | None = None) -> Iterator[np.ndarray]:
        return map(self.decide, self.staged_predict_proba(X, rounds))


def rounds_of(model: Classifier, rounds: Iterable[int] | None = None) -> list[int]:
    """In rising order; by default every one. A round past the last stands for the whole ensemble."""
    if rounds is None:
        return list(range(1, 1 + max(len(committee.trees) for committee in model.committees_)))
    rounds = list(rounds)
    for each in rounds:
        check("A round", each, whole(1))
    return sorted({int(each) for each in rounds})


def staged_probabilities(model: Classifier, X: Any, rounds: Iterable[int] | None) -> Iterator[np.ndarray]:
    order = pd.Index(model.schema_.class_array()).get_indexer(model.classes_)
    for scores in staged_scores(model, model.committees_, X, rounds_of(model, rounds)):
        yield blend(model.committees_, scores, model.schema_.multi_label)[order].T


def staged_scores(
    model: Classifier, committees: Sequence[Committee], X: Any, rounds: list[int]
) -> Iterator[list[np.ndarray]]:
    """Each committee's scores [class, row], in the schema's order of classes, after each of `rounds`."""
    compile_kernels()
    frame, predictor = model._frame(X), type(model.learned.predictor)
    totals = [committee.offset[:, None].repeat(len(frame), axis=1) for committee in committees]
    stages = [slice(*bounds) for bounds in pairwise([0, *rounds])]
    at_once = max(1, _SCORES_AT_ONCE // max(1, sum(total.size for total in totals)))
    for first in range(0, len(stages), at_once):
        batch = [[_part(each, stage) for each in committees] for stage in stages[first : first + at_once]]
        voting = [part for parts in batch for part in parts if part.trees]
        votes = iter(predictor(model.schema_, voting).scores(frame) if voting else ())
        for parts in batch:
            totals = [
                total + next(votes) if part.trees else total
                for total, part in zip(totals, parts, strict=True)
            ]
            yield totals


def _part(committee: Committee, stage: slice) -> Committee:
    trees, strengths = committee.trees[stage], committee.strengths[stage]
    return replace(committee, trees=trees, strengths=strengths, offset=np.zeros_like(committee.offset))
