"""From a method's name and the settings' `model` table to an estimator."""

from collections.abc import Mapping
from typing import Any

from .. import ensemble
from .settings import refuse_unknown

ESTIMATORS = {
    "auto": "AutoClassifier",
    "c45": "C45Classifier",
    "bagging": "BaggingClassifier",
    "adaboost": "AdaBoostClassifier",
    "real": "RealAdaBoostClassifier",
}


def build_estimator(method: str, parameters: Mapping[str, Any], table: str = "model.") -> Any:
    """A nested `estimator` table sets the parameters of the C4.5 trees in an ensemble."""
    estimator = getattr(ensemble, ESTIMATORS[method])()
    # Column types are a setting of their own, since the reader needs them too.
    refuse_unknown(parameters, estimator.get_params(deep=False).keys() - {"column_types"}, table)
    estimator.set_params(**parameters)
    if isinstance(nested := parameters.get("estimator"), Mapping):
        estimator.set_params(estimator=build_estimator("c45", nested, f"{table}estimator."))
    return estimator


def estimator_to_train(method: str, parameters: Mapping[str, Any], column_types: Mapping[str, str]) -> Any:
    estimator = build_estimator(method, parameters).set_params(column_types=dict(column_types) or None)
    if estimator.get_params().get("calibrate") is False and "calibrate" not in parameters:
        estimator.set_params(calibrate=True)
    estimator.check_settings()
    return estimator


def plain_parameters(estimator: Any) -> dict[str, Any]:
    return {
        name: plain_parameters(value) if hasattr(value, "get_params") else value
        for name, value in estimator.get_params(deep=False).items()
    }
