"""What an ensemble's rounds show, as data. Each function takes a fitted or loaded classifier."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .boosting.adaboost import PSEUDO_LOSS, AdaBoostClassifier
from .boosting.rank import RankBoost
from .boosting.real import RealAdaBoostClassifier
from .classifier import Classifier
from .committee import Committee
from .errors import DataError
from .model import Model
from .predictor import blend
from .settings import above, check
from .staged import rounds_of, staged_probabilities, staged_scores
from .tree.model import Tree
from .tree.nodes import LEAF
from .tree.votes import Voting


def rounds(model: Model) -> pd.DataFrame:
    """A line for each round of boosting; none for other models.

    `bound` is the product of the normalisers so far, which the training error cannot exceed. Where alpha is
    the published one, so do `error_bound`, prod 2 sqrt(e (1 - e)), and `edge_bound`, exp(-2 sum (1/2 - e)^2).
    AdaBoost's bounds are on the vote by alpha.
    """
    table = _by_round(model.learned.record.get("rounds", [])).drop(columns="class_weights", errors="ignore")
    n_classes = len(model.schema_.classes)
    if isinstance(model, RealAdaBoostClassifier | RankBoost):
        factor = 1 if model.schema_.multi_label else n_classes / 2
        return table.assign(bound=factor * _product(table["normaliser"]))
    if table.empty or not isinstance(model, AdaBoostClassifier) or model.within_class:
        return table
    factor = n_classes - 1 if model.algorithm_ in PSEUDO_LOSS else 1
    table["bound"] = factor * _product(table["normaliser"])
    if model.learning_rate == 1 and (model.algorithm_ != "samme" or n_classes == 2):
        error = 1 / (1 + np.exp(table["alpha"]))  # For a perfect tree, the error that it was credited with.
        table["error_bound"] = factor * _product(2 * np.sqrt(error * (1 - error)))
        table["edge_bound"] = factor * np.exp(-2 * np.cumsum((0.5 - error) ** 2))
    return table


def class_weights(model: Classifier) -> pd.DataFrame:
    """AdaBoost's share of the weight [round, class]. One class taking it over is a sign of trouble."""
    shares = [
        each["class_weights"] for each in model.learned.record.get("rounds", []) if "class_weights" in each
    ]
    return _by_round(shares, model.schema_.classes)


def staged_error(model: Classifier, X: Any, y: Any, rounds: Iterable[int] | None = None) -> pd.Series:
    """The share of rows, or of (row, label) pairs, that are wrong after each round."""
    schema, rounds = model.schema_, rounds_of(model, rounds)
    labels = _labels(model, X, y)
    predictions = map(model.decide, staged_probabilities(model, X, rounds))
    errors = [
        np.mean((each if schema.multi_label else schema.labels(each)) != labels) for each in predictions
    ]
    return pd.Series(errors, pd.Index(rounds, name="round"), name="error")


def margins(model: Classifier, X: Any, y: Any, round: int | None = None) -> np.ndarray:
    """The vote for each row's class less that for its strongest rival, over the most that it could be.

    It is from -1 to 1, and above 0 when the row is right. A blend's votes are its probabilities. A row with
    several labels has the least of their margins.
    """
    return next(_staged_margins(model, X, y, rounds_of(model, None if round is None else [round])[-1:]))


def margin_distribution(model: Classifier, X: Any, y: Any, rounds: Iterable[int]) -> pd.DataFrame:
    """The share of rows [margin, round] whose margin is at most -1, -0.99, ... 1."""
    rounds, steps = rounds_of(model, rounds), np.arange(-100, 101) / 100
    shares = [
        np.searchsorted(np.sort(each), steps + 1e-12) / len(each)
        for each in _staged_margins(model, X, y, rounds)
    ]
    return pd.DataFrame(shares, pd.Index(rounds, name="round"), pd.Index(steps, name="margin")).T


def generalization_terms(model: Classifier, n_rows: int, margin: float = 0.1) -> pd.Series:
    """Orders of magnitude, without constants or logarithms, for T trees of VC dimension d on m rows.

    Test error exceeds training error by about `vc_term`, sqrt(T d / m), and the share of training rows
    below `margin` by about `margin_term`, sqrt(d / (m margin^2)). d is taken as tests x log2(features + 1).
    """
    check("n_rows", n_rows, above(0))
    check("margin", margin, above(0, 1))
    trees = [tree for committee in model.committees_ for tree in committee.trees]
    if not isinstance(trees[0], Tree):
        raise DataError("The VC dimension can be estimated only for Hedgerow's own trees")
    tests = max(1.0, float(np.mean([(tree.nodes["test"] != LEAF).sum() for tree in trees])))
    dimension = tests * np.log2(len(model.schema_.features) + 1)
    terms = {
        "vc_dimension": dimension,
        "vc_term": np.sqrt(len(trees) * dimension / n_rows),
        "margin_term": np.sqrt(dimension / n_rows) / margin,
    }
    return pd.Series(terms, name="order of magnitude")


def suspects(model: Classifier, X: Any, y: Any) -> pd.DataFrame:
    """Training rows by their mean weight over the rounds, heaviest first: likely outliers or wrong labels.

    The mean is geometric, so that a row must be heavy throughout, and an average row has `weight` 1. A model
    that does not boost weighs a row by its doubt of the label. `first` and `second` are the leading classes.
    """
    schema, labels = model.schema_, _labels(model, X, y)
    if (labels < 0).any():
        raise DataError("Suspects are sought among training rows, but y has a class that training never saw")
    voter = model.with_voting("alpha") if isinstance(model, AdaBoostClassifier) else model
    stages, truth, logs = rounds_of(model), _truth(labels, len(schema.classes)), np.zeros(len(labels))
    if not isinstance(model, AdaBoostClassifier | RealAdaBoostClassifier):
        stages = stages[-1:]
    scores: list[np.ndarray] = []
    for scores in staged_scores(model, voter.committees_, X, stages):
        logs += np.log(_row_weights(voter, scores, truth) + 1e-300) / len(stages)
    weight = _sum_of_exp(logs[None])

    # Boosting ends by fitting even a wrong label, often with certainty, so rank the classes by their votes.
    leading = schema.class_array()[np.argsort(-_votes(voter, scores, stages[-1]), axis=0, kind="stable")[:2]]
    table = pd.DataFrame(
        {"weight": weight / weight.mean(), "first": leading[0], "second": leading[1]},
        X.index if isinstance(X, pd.DataFrame) else None,
    )
    if not schema.multi_label:
        table.insert(1, "label", schema.class_array()[labels])
    return table.sort_values("weight", ascending=False, kind="stable")


def _row_weights(model: Classifier, scores: Sequence[np.ndarray], truth: np.ndarray) -> np.ndarray:
    """In proportion to the weights that boosting gave the rows when they had these scores."""
    if isinstance(model, AdaBoostClassifier):
        own = (scores[0] * truth).sum(axis=0)
        if model.algorithm_ in PSEUDO_LOSS:
            return _sum_of_exp(np.where(truth, -np.inf, (scores[0] - own) / 2))
        weights = _sum_of_exp(-own[None])
        if model.within_class:
            weights *= (truth.sum(axis=1) / np.maximum(truth @ weights, 1e-300)) @ truth
        return weights
    if isinstance(model, RealAdaBoostClassifier):
        first = int(len(truth) == 2 and not model.schema_.multi_label)  # Two classes are one label.
        against = np.where(truth, -scores[0], scores[0])[first:]
        return _sum_of_exp(against / 2 if model.loss == "exponential" else -np.logaddexp(0, -against))
    return np.abs(truth - blend(model.committees_, scores, model.schema_.multi_label)).sum(axis=0)


def _sum_of_exp(exponents: np.ndarray) -> np.ndarray:
    return np.exp(exponents - exponents.max()).sum(axis=0)


def _staged_margins(model: Classifier, X: Any, y: Any, rounds: list[int]) -> Iterator[np.ndarray]:
    truth = _truth(_labels(model, X, y), len(model.classes_))
    for count, scores in zip(rounds, staged_scores(model, model.committees_, X, rounds), strict=True):
        votes = _votes(model, scores, count)
        if model.schema_.multi_label:
            margins = np.where(truth, votes, -votes).min(axis=0)
        else:
            margins = votes.max(axis=0, where=truth, initial=-np.inf) - votes.max(
                axis=0, where=~truth, initial=-np.inf
            )
        yield np.clip(margins, -1, 1)


def _votes(model: Classifier, scores: Sequence[np.ndarray], count: int) -> np.ndarray:
    """[class, row] after `count` rounds, scaled so that no margin can pass 1."""
    multi_label = model.schema_.multi_label
    if len(scores) == 1:
        return scores[0] / max(_widest_margin(model.committees_[0], count, multi_label), 1e-300)
    probabilities = blend(model.committees_, scores, multi_label)
    return 2 * probabilities - 1 if multi_label else probabilities


def _widest_margin(committee: Committee, count: int, multi_label: bool) -> float:
    def width(values: np.ndarray) -> float:
        return float((np.abs(values) if multi_label else np.ptp(values, axis=-1)).max())

    if committee.voting != Voting.SCORES or not isinstance(committee.trees[0], Tree):
        return float(committee.strengths[:count].sum())
    widths = [width(tree.dense_values(len(committee.offset))) for tree in committee.trees[:count]]
    return width(committee.offset) + float(committee.strengths[:count] @ widths)


def _labels(model: Classifier, X: Any, y: Any) -> np.ndarray:
    labels = model.schema_.labels(y)
    if len(labels) != len(X):
        raise DataError(f"X and y have inconsistent numbers of samples: {len(X)} and {len(labels)}")
    return labels


def _truth(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Whether [class, row] holds."""
    return labels.T > 0 if labels.ndim > 1 else labels == np.arange(n_classes)[:, None]


def _by_round(lines: list, columns: Any = None) -> pd.DataFrame:
    return pd.DataFrame(lines, pd.RangeIndex(1, len(lines) + 1, name="round"), columns)


def _product(factors: Any) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.exp(np.minimum(np.cumsum(np.log(np.asarray(factors, float))), 700))
