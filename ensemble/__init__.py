"""C4.5 trees and their ensembles, as scikit-learn estimators.

The names load on first use, so that a command which needs only the errors does not wait for Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .auto import AutoClassifier
    from .bagging import BaggingClassifier
    from .boosting.adaboost import AdaBoostClassifier
    from .boosting.rank import RankBoost
    from .boosting.real import RealAdaBoostClassifier
    from .c45 import C45Classifier
    from .explain import RulesetClassifier
    from .model import from_bytes

__all__ = [
    "AdaBoostClassifier",
    "AutoClassifier",
    "BaggingClassifier",
    "C45Classifier",
    "RankBoost",
    "RealAdaBoostClassifier",
    "RulesetClassifier",
    "from_bytes",
]

_MODULES = {
    "AdaBoostClassifier": ".boosting.adaboost",
    "AutoClassifier": ".auto",
    "BaggingClassifier": ".bagging",
    "C45Classifier": ".c45",
    "RankBoost": ".boosting.rank",
    "RealAdaBoostClassifier": ".boosting.real",
    "RulesetClassifier": ".explain",
    "from_bytes": ".model",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
