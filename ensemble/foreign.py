"""scikit-learn classifiers as the members of an ensemble.

They see a matrix of numbers: the numeric features, then a 0/1 column for each category and each term.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from .committee import Committee
from .encoding.binning import Binning
from .encoding.codes import MISSING, NARROW, Codes
from .encoding.rows import Rows, chunks
from .errors import ModelFormatError
from .fitted import Fitted
from .predictor import Predictor
from .schema import Schema
from .shards import Shard, Shards
from .training import Training
from .tree.reach import Cases
from .tree.votes import Voting
from .weights import unit_for

_MOST_DENSE_INDICATORS = 500


@dataclass(frozen=True)
class Inputs:
    n_categories: tuple[int, ...]  # Of each feature but the terms; -1 for a number.
    n_terms: int
    takes_sparse: bool

    def of_frame(self, schema: Schema, frame: pd.DataFrame) -> Any:
        return self._matrix(schema.values(frame).astype(np.float64), *schema.terms(frame))

    def of_codes(self, binning: Binning, codes: Codes) -> Any:
        """The binning must be exact, so that each edge is a value of the table."""
        layout = binning.layout
        values = np.empty((codes.narrow.shape[1], len(self.n_categories)))
        for column, feature in zip(values.T, layout.features, strict=False):
            own = (codes.narrow if feature["storage"] == NARROW else codes.wide)[feature["slot"]]
            index = own.astype(np.int64) - 1
            column[:] = index if feature["is_category"] else layout.edges[feature["first_edge"] + index]
            column[own == MISSING] = np.nan
        return self._matrix(values, codes.term_starts, codes.terms)

    def _matrix(self, values: np.ndarray, term_starts: np.ndarray, terms: np.ndarray) -> Any:
        numbers, indicators = values[:, np.array(self.n_categories, int) < 0], []
        for column, count in zip(values.T, self.n_categories, strict=True):
            if count >= 0:
                known = ~np.isnan(column)
                indicators.append(_indicators(np.r_[0, np.cumsum(known)], column[known], count))
        if self.n_terms:
            indicators.append(_indicators(term_starts, terms, self.n_terms))
        if self.takes_sparse and sum(each.shape[1] for each in indicators) > _MOST_DENSE_INDICATORS:
            return sparse.hstack([sparse.csr_matrix(numbers), *indicators], "csr")
        return np.hstack([numbers, *(each.toarray() for each in indicators)])


def _indicators(starts: np.ndarray, columns: np.ndarray, width: int) -> Any:
    return sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(starts) - 1, width))


@dataclass(frozen=True)
class ForeignMember:
    estimator: Any
    imputer: Any  # None if the estimator takes missing values.
    inputs: Inputs
    classes: np.ndarray  # The labels that the estimator was given, in the schema's order.
    colours: np.ndarray | None = None  # With output codes, which of those labels each class was given.

    def classify(self, matrix: Any) -> np.ndarray:
        return self._numbers(self.estimator.predict(self._filled(matrix)))

    def votes(self, matrix: Any, voting: Voting) -> np.ndarray:
        """[class, row]. There are no leaves to be confident in, so confidence is always 1."""
        n_rows = matrix.shape[0]
        votes = np.zeros((len(self.classes), n_rows))
        wants_shares = voting in (Voting.PROBABILITY, Voting.SCORES) and self.colours is None
        if n_rows and wants_shares and hasattr(self.estimator, "predict_proba"):
            votes[self._numbers(self.estimator.classes_)] = self.estimator.predict_proba(
                self._filled(matrix)
            ).T
        elif n_rows:
            votes[self.classify(matrix), np.arange(n_rows)] = 1
        return votes if self.colours is None else votes[self.colours]

    def _filled(self, matrix: Any) -> Any:
        return self.imputer.transform(matrix) if self.imputer else matrix

    def _numbers(self, labels: np.ndarray) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(labels)


@dataclass(frozen=True)
class ForeignGrower:
    """Stands in for a C45Grower. Each fit gathers its rows in one place."""

    estimator: Any
    inputs: Inputs
    classes: np.ndarray
    unit: float

    @classmethod
    def of(cls, estimator: Any, training: Training, n_classes: int | None) -> ForeignGrower:
        schema = training.schema
        dense = [feature for feature in schema.features if feature.term is None]
        n_categories = tuple(-1 if each.categories is None else len(each.categories) for each in dense)
        inputs = Inputs(n_categories, schema.n_terms, get_tags(estimator).input_tags.sparse)
        classes = np.arange(n_classes) if n_classes else schema.class_array()
        return cls(estimator, inputs, classes, unit_for(training.total_weight))

    @property
    def takes_weights(self) -> bool:
        return has_fit_parameter(self.estimator, "sample_weight")

    def grow(self, shards: Shards, select: Callable[[Shard], Cases], seed: int) -> ForeignMember:
        """Unless it `takes_weights`, the cases must be a resample: their weights count the draws."""
        return shards.regroup(_take, [(select, seed)], self._fit)[0]

    def _fit(self, binning: Binning, pieces: list[tuple[Rows, np.ndarray]], job: tuple) -> ForeignMember:
        # Here, because they would slow the loading of every ensemble.
        from sklearn.dummy import DummyClassifier
        from sklearn.impute import SimpleImputer

        rows = Rows.join([piece[0] for piece in pieces]).completed()
        weights = np.hstack([piece[1] for piece in pieces])
        matrix, labels = self.inputs.of_codes(binning, rows.codes), self.classes[rows.labels]
        if self.takes_weights:
            options = {"sample_weight": weights * self.unit}
        else:
            copies = np.repeat(np.arange(len(rows)), weights // np.gcd.reduce(weights))
            matrix, labels, options = matrix[copies], labels[copies], {}
        imputer = None
        if not get_tags(self.estimator).input_tags.allow_nan:
            imputer = SimpleImputer(keep_empty_features=True)
            matrix = imputer.fit_transform(matrix)
        # Many classifiers refuse a single class, which a resample may well be.
        estimator: Any = clone(self.estimator) if np.ptp(rows.labels) else DummyClassifier()
        seeds = {name: job[1] % 2**31 for name in estimator.get_params() if name.endswith("random_state")}
        estimator.set_params(**seeds).fit(matrix, labels, **options)
        return ForeignMember(estimator, imputer, self.inputs, self.classes)


def _take(shard: Shard, job: tuple) -> tuple[Rows, np.ndarray]:
    cases = job[0](shard)
    return replace(shard.rows, labels=cases.lanes, weights=None).take(cases.rows), cases.weights.copy()


class ForeignPredictor(Predictor):
    def __init__(self, schema: Schema, committees: Sequence[Committee]) -> None:
        self.schema, self.committees = schema, committees

    def scores(self, frame: pd.DataFrame) -> list[np.ndarray]:
        members: list[Any] = [committee.trees for committee in self.committees]
        matrix = members[0][0].inputs.of_frame(self.schema, frame)
        return [
            sum(
                (
                    s * member.votes(matrix, committee.voting)
                    for member, s in zip(own, committee.strengths, strict=True)
                ),
                committee.offset[:, None],
            )
            for committee, own in zip(self.committees, members, strict=True)
        ]

    def in_chunks(
        self, function: Callable[[pd.DataFrame], np.ndarray], frame: pd.DataFrame, n_jobs: int | None
    ) -> np.ndarray:
        parts = chunks(max(1, len(frame)), len(self.schema.features))
        return np.concatenate([function(frame.iloc[part]) for part in parts])


class ForeignFitted(Fitted):
    @cached_property
    def predictor(self) -> Predictor:
        return ForeignPredictor(self.schema, self.committees)

    def _sections(self, schema: dict[str, Any]) -> Iterator[bytes]:
        raise ModelFormatError(
            "A model whose members are not C4.5 trees cannot be saved, and has no digest: "
            "that would take a pickle, and models are data"
        )
