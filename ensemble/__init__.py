"""C4.5 trees and their ensembles, as scikit-learn estimators."""

from .bagging import BaggingClassifier
from .boosting.adaboost import AdaBoostClassifier
from .boosting.real import RealAdaBoostClassifier
from .c45 import C45Classifier
from .model import from_bytes

__all__ = [
    "AdaBoostClassifier",
    "BaggingClassifier",
    "C45Classifier",
    "RealAdaBoostClassifier",
    "from_bytes",
]
