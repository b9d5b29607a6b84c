import numpy as np
import pandas as pd
import pytest
from made_up import mixed_table
from scipy.stats import spearmanr

from hedgerow.ensemble import RankBoost, diagnostics, from_bytes
from hedgerow.ensemble.errors import DataError


def queries(n_rows, size=10):
    X, _ = mixed_table(n_rows, decimals=1)
    merit = X["a"].fillna(1) - (X["b"] > 0) + (X["colour"] == "red")
    grades = (merit + np.random.default_rng(1).normal(size=n_rows) / 2).round()
    return X, grades.to_numpy(), np.arange(n_rows) % (n_rows // size)


def all_pairs(grades, groups):
    return np.argwhere((grades[:, None] > grades) & (groups[:, None] == groups))


def naive_rankboost(X, pairs, rounds):
    rankers = []
    for _, column in X.items():
        for value in column.dropna().unique():
            answers = column == value if column.dtype == "category" else column > value
            rankers += [np.where(column.isna(), default, answers) for default in (0.0, 1.0)]
    higher, lower = pairs.T
    D, scores, normalisers = np.full(len(pairs), 1 / len(pairs)), 0, []
    for _ in range(rounds):
        h = max(rankers, key=lambda h: abs(D @ (h[higher] - h[lower])))
        r = D @ (h[higher] - h[lower])
        alpha = np.log((1 + r) / (1 - r)) / 2
        D = D * np.exp(alpha * (h[lower] - h[higher]))
        normalisers.append(D.sum())
        D, scores = D / D.sum(), scores + alpha * h
    return scores, normalisers


def test_grades_and_pairs_follow_the_published_formulas():
    X, grades, groups = queries(200)
    pairs = all_pairs(grades, groups)
    scores, normalisers = naive_rankboost(X, pairs, 15)
    for model in RankBoost(15).fit(X, grades, groups=groups), RankBoost(15).fit(X, pairs=pairs):
        found = model.predict(X)
        np.testing.assert_allclose(found, scores, atol=1e-9)
        np.testing.assert_allclose([each["normaliser"] for each in model.rounds_], normalisers)
        assert np.mean(found[pairs[:, 0]] <= found[pairs[:, 1]]) <= diagnostics.rounds(model)["bound"][15]


def test_billions_of_pairs_give_one_model_on_any_threads():
    X, grades, _ = queries(100_000)
    one, two = (RankBoost(10, n_jobs=n_jobs).fit(X, grades) for n_jobs in (1, 2))
    assert one.to_bytes() == two.to_bytes()
    assert spearmanr(from_bytes(one.to_bytes()).predict(X), grades).statistic > 0.8


def test_grades_compare_only_within_a_query():
    x = np.tile(np.arange(4.0), 50)
    groups = np.arange(200) // 4
    X = (x + 4 * groups)[:, None]
    scores = RankBoost(20).fit(np.c_[X, x], 10 * groups - x, groups=groups).predict(np.c_[X, x])
    assert (np.diff(scores.reshape(50, 4)) < 0).all()


def test_a_perfect_ranker_stays_finite():
    X = pd.DataFrame({"text": ["a fine red wine", "a thin red wine"] * 20})
    grades = pd.Categorical(["good", "bad"] * 20, ["bad", "good"], ordered=True)
    model = RankBoost(5000, column_types={"text": "text"}).fit(X, grades)
    good, bad = from_bytes(model.to_bytes()).predict(X[:2])
    assert 0 < good - bad < np.inf
    assert model.stop_reason_ == "no ranker could improve the order"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either y"),
        ({"y": [1, 2, 3], "pairs": [(0, 1)]}, "either y"),
        ({"y": [1, 2]}, "a value for each of 3 rows"),
        ({"y": [1, 2, None]}, "missing"),
        ({"y": ["low", "high", "low"]}, "ordered category"),
        ({"y": [1, 2, 3], "groups": ["a", "b", "c"]}, "nothing to rank"),
        ({"pairs": [(0, 3)]}, "from 0 to 2"),
        ({"pairs": [(1, 1)]}, "above itself"),
        ({"pairs": [0, 1]}, "must list"),
    ],
)
def test_bad_preferences_are_named(given, message):
    with pytest.raises(DataError, match=message):
        RankBoost().fit([[1.0], [2.0], [3.0]], **given)
