"""The scikit-learn face of every classifier: fitting, class weights, calibration, costs and prediction."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from .encoding.binning import MaxBins
from .errors import DataError, SettingsError
from .fitted import Fitted
from .head_start import head_start
from .in_memory import encode_table
from .maths import TOLERANCE
from .model import Model
from .schema import Schema, as_frame
from .schema.frames import locate
from .settings import FLAG, MAPPING, NONE, NOT_NEGATIVE, above, check, class_index, one_of
from .training import Training
from .validation import FEWEST_ROWS, SMALL_TABLE, best_sharpness, score_held_out, validation_rows
from .warm_up import compile_kernels

_LEAST_MEAN_WEIGHT = 0.1


class Classifier(ClassifierMixin, Model):
    expected: ClassVar = Model.expected | {
        "class_weight": NONE | one_of("balanced") | MAPPING,
        "costs": NONE | MAPPING,
        "calibrate": FLAG,
    }
    multi_label: ClassVar[bool] = False
    refit_rows: ClassVar[float] = SMALL_TABLE
    class_weight: Mapping[Any, float] | str | None
    costs: Mapping[Any, Mapping[Any, float]] | None
    calibrate: bool | str

    def bins(self, n_rows: int) -> MaxBins:
        raise NotImplementedError

    def grow(self, training: Training) -> Fitted:
        """The learning algorithm itself. Rows that `training` holds out may be used to stop early."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.check_settings()
        compile_kernels()
        return self.learn(encode_table(X, y, sample_weight, self.column_types, self.bins, self.n_jobs))

    def learn(self, training: Training) -> Self:
        """Fits an encoded table, wherever its shards are."""
        if training.schema.multi_label and not (self.multi_label and self.class_weight is self.costs is None):
            raise DataError(
                "y has several label columns, which only RealAdaBoostClassifier learns, "
                "without class_weight or costs"
            )
        self._cost_matrix(training.schema)
        training = self._weighted(training)
        if self._validates() and training.n_rows >= FEWEST_ROWS:
            return self.adopt(self._grow_validated(training))
        return self.adopt(self.grow(training))

    def adopt(self, fitted: Fitted) -> Self:
        classes = fitted.schema.class_array()
        self._sorted = np.arange(len(classes)) if fitted.schema.multi_label else _sort_order(classes)
        self._classes, self.cost_matrix_ = classes, self._cost_matrix(fitted.schema)
        self.classes_, self.n_features_in_ = classes[self._sorted], len(fitted.schema.inputs)
        vars(self).pop("feature_names_in_", None)
        if any(name != f"x{position}" for position, name in enumerate(fitted.schema.inputs)):
            self.feature_names_in_ = np.array(fitted.schema.inputs, object)
        return super().adopt(fitted)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        return self._for_rows(X, lambda probabilities: probabilities[self._sorted].T)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class or, with `costs`, the cheapest. For multi-label targets, a 0/1 matrix."""
        return self._for_rows(X, self._decide)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """What `predict` gives for the rows that have this `predict_proba`."""
        return self._decide(probabilities.T[np.argsort(self._sorted)])

    def contributions(self, X: Any) -> Any:
        """Each column's share of each row's score, by TreeSHAP. See `explain.contributions`."""
        from .explain import contributions

        return contributions(self, X)

    @property
    def feature_importances_(self) -> np.ndarray:
        from .explain import importances

        try:
            return importances(self).to_numpy()
        except SettingsError as error:
            raise AttributeError(str(error)) from None

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.schema_.multi_label:
            return (probabilities.T > 0.5).astype(np.int64)
        merit = probabilities if self.cost_matrix_ is None else -(self.cost_matrix_.T @ probabilities)
        # As in J48, a tie goes to the class that was declared first.
        return self._classes[(merit >= merit.max(axis=0) - TOLERANCE).argmax(axis=0)]

    def _for_rows(self, X: Any, finish: Any) -> np.ndarray:
        compile_kernels()
        predictor = self.learned.predictor
        return predictor.in_chunks(
            lambda part: finish(predictor.probabilities(part)), self._frame(X), self.n_jobs
        )

    def _frame(self, X: Any) -> pd.DataFrame:
        frame, schema = as_frame(X), self.schema_
        locate(frame, [column.name for column in schema.columns], schema.inputs)  # Even those no tree tests.
        return frame

    def _calibrates(self) -> bool:
        return bool(self.calibrate)

    def _validates(self) -> bool:
        return self._calibrates()

    def _grow_again(self, training: Training, trial: Fitted) -> Fitted:
        """On all the rows, given what the trial without the validation rows showed."""
        return self.grow(training)

    def _grow_validated(self, training: Training) -> Fitted:
        part = training.reweighted(held_out=validation_rows(training, self.seed))
        if training.n_rows <= self.refit_rows:
            with head_start(self.grow, training) as begun:
                trial = self.grow(part.staged("validation"))
            fitted = self._grow_again(begun, trial)
        else:
            fitted = trial = self.grow(part)
        if self._calibrates():
            (scores,), labels, weights = score_held_out(part, trial.committees)
            sharpness = best_sharpness(trial.committees[0], scores, labels, weights)
            fitted.committees = (replace(fitted.committees[0], sharpness=sharpness),)
        return fitted

    def _weighted(self, training: Training) -> Training:
        total = training.total_weight
        if total < max(_LEAST_MEAN_WEIGHT * training.n_rows, 1 + TOLERANCE):
            # Trees read weights as numbers of cases, and would learn nothing from weights that add up to 1.
            training = training.reweighted(scale=training.n_rows / total)
        if isinstance(self.class_weight, str):
            totals = training.class_totals
            return training.reweighted(class_factors=training.total_weight / (len(totals) * totals))
        if self.class_weight:
            factors = np.ones(training.n_classes)
            for name, factor in self.class_weight.items():
                check(f"class_weight[{name!r}]", factor, above(0))
                factors[class_index("class_weight", name, training.schema.classes)] = factor
            return training.reweighted(class_factors=factors)
        return training

    def _cost_matrix(self, schema: Schema) -> np.ndarray | None:
        """[true, predicted] in the schema's order of classes, scaled to at most 1."""
        if not self.costs:
            return None
        matrix = 1 - np.eye(len(schema.classes))
        for true, line in self.costs.items():
            check(f"costs[{true!r}]", line, MAPPING)
            for predicted, cost in line.items():
                check(f"costs[{true!r}][{predicted!r}]", cost, NOT_NEGATIVE)
                matrix[
                    class_index("costs", true, schema.classes),
                    class_index("costs", predicted, schema.classes),
                ] = cost
        return matrix / (matrix.max() or 1)

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_label = self.multi_label
        return tags


def _sort_order(classes: np.ndarray) -> np.ndarray:
    """Numbers before text, when the labels are a mixture."""
    return np.array(sorted(range(len(classes)), key=lambda i: (isinstance(classes[i], str), classes[i])))
