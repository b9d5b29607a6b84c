"""Ways to read a fitted model: contributions to a prediction, the importance of columns, and rules."""

from .attribution import Contributions, contributions, explanation_columns
from .importance import importances
from .outline import trees_text
from .ruleset import Ruleset, RulesetClassifier

__all__ = [
    "Contributions",
    "Ruleset",
    "RulesetClassifier",
    "contributions",
    "explanation_columns",
    "importances",
    "trees_text",
]
