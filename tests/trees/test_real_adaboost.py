import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import many_classes, mixed_table
from public_data import shared
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import f1_score, log_loss

from hedgerow.ensemble import C45Classifier, RealAdaBoostClassifier, from_bytes
from hedgerow.ensemble.errors import DataError
from hedgerow.tasks import read_table

PLAIN = {"patience": None, "calibrate": False}


def naive_scores(X, signs, loss, rounds, depth, rate):
    """AdaBoost.MH by Schapire and Singer's formulas; with logistic loss, Friedman's Newton steps."""

    def sums(rows):
        g = (signs * weights)[rows].sum(axis=0)
        return g, (weights if loss == "exponential" else weights * (1 - weights))[rows].sum(axis=0)

    def merit(rows):
        g, h = sums(rows)
        return (-np.sqrt(np.abs(h * h - g * g)) if loss == "exponential" else g * g / (h + 1)).sum()

    def grow(rows, depth):
        splits = [(rows & (x <= cut), rows & (x > cut)) for x in X.T for cut in np.unique(x[rows])[:-1]]
        splits = [sides for sides in splits if all(sums(side)[1].sum() >= 1 for side in sides)]
        best = max(splits, key=lambda sides: sum(map(merit, sides)), default=None)
        if depth and best and sum(map(merit, best)) > merit(rows) + 1e-4:
            return sum(grow(side, depth - 1) for side in best)
        g, h = sums(rows)
        return np.outer(rows, np.log((h + g + 2) / (h - g + 2)) / 2 if loss == "exponential" else g / (h + 1))

    prior = np.log(((signs > 0).sum(axis=0) + 0.5) / ((signs < 0).sum(axis=0) + 0.5))
    scores = np.zeros(signs.shape) + (prior / 2 if loss == "exponential" else prior)
    for _ in range(rounds):
        if loss == "exponential":
            weights = np.exp(-signs * scores) / np.exp(-signs * scores).mean()
        else:
            weights = 1 / (1 + np.exp(signs * scores))
        scores += rate * grow(np.ones(len(X), bool), depth)
    return 2 * scores if loss == "exponential" else scores


@pytest.mark.parametrize("loss", ["exponential", "logistic"])
@pytest.mark.parametrize("labels", ["two classes", "five classes", "multi-label"])
def test_matches_the_published_formulas(loss, labels):
    X, y = mixed_table(300, 2 if labels == "two classes" else 5, missing=0, decimals=1)
    X, signs = X.select_dtypes("number").to_numpy(), pd.get_dummies(y.astype(str)).to_numpy() * 2.0 - 1
    if labels == "multi-label":
        signs[:, 0] = np.sign(X[:, 0] + X[:, 1] + 0.05)
        y = (signs > 0).astype(int)
    signs = signs[:, 1:] if labels == "two classes" else signs
    expected = 1 / (1 + np.exp(-naive_scores(X, signs, loss, rounds=6, depth=2, rate=0.7)))
    if labels == "five classes":
        expected /= expected.sum(axis=1, keepdims=True)
    model = RealAdaBoostClassifier(loss, 6, max_depth=2, learning_rate=0.7, smoothing=1, **PLAIN).fit(X, y)
    assert model.predict_proba(X)[:, -signs.shape[1] :] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("loss", ["exponential", "logistic"])
def test_leaves_score_each_label_though_labels_share_lanes(loss):
    X, y = many_classes(2000, 12)
    X = np.sign(X[:, :2])  # Four cells, so that any tree of depth 2 has the same leaves.
    signs = pd.get_dummies(y).to_numpy() * 2.0 - 1
    expected = 1 / (1 + np.exp(-naive_scores(X, signs, loss, rounds=1, depth=2, rate=0.7)))
    model = RealAdaBoostClassifier(
        loss, 1, max_depth=2, learning_rate=0.7, smoothing=1, label_groups=5, **PLAIN
    ).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=1e-4)


def test_grouping_labels_is_about_as_accurate_as_keeping_them_apart():
    X, y = many_classes(9000, 20)
    grouped, apart = (
        RealAdaBoostClassifier(n_estimators=100, label_groups=groups).fit(X[:4000], y[:4000])
        for groups in ("auto", None)
    )
    assert grouped.digest_ != apart.digest_
    assert grouped.score(X[4000:], y[4000:]) > apart.score(X[4000:], y[4000:]) - 0.01


def test_published_settings_never_group_labels():
    X, y = many_classes(500, 12)
    for loss, target in ("exponential", y), ("logistic", pd.get_dummies(y).astype(int)):
        default, apart = (RealAdaBoostClassifier(loss, 3, label_groups=each) for each in ("auto", None))
        assert default.fit(X, target).digest_ == apart.fit(X, target).digest_


def test_letter_is_as_accurate_as_lightgbm():
    X = read_table(shared("data/uci27/letter.arff"))
    y = X.pop(X.columns[-1])
    assert 1 - RealAdaBoostClassifier().fit(X[:16_000], y[:16_000]).score(X[16_000:], y[16_000:]) <= 0.0353


@given(seed=st.integers(0, 1000), rounds=st.integers(1, 30), depth=st.integers(1, 3))
def test_training_error_is_within_the_product_of_the_normalisers(seed, rounds, depth):
    X, y = mixed_table(200, 2, seed=seed)
    model = RealAdaBoostClassifier("exponential", rounds, max_depth=depth, learning_rate=1, **PLAIN).fit(X, y)
    assert 1 - model.score(X, y) <= np.prod([each["normaliser"] for each in model.rounds_]) <= 1 + 1e-6


@pytest.mark.parametrize("loss", ["exponential", "logistic"])
def test_very_rare_classes_do_not_make_it_diverge(loss):
    X, y = mixed_table(60_000)
    y = y.astype(str)
    y.iloc[[5, 777, 30_000]] = "rare", "rare", "unique"
    model = RealAdaBoostClassifier(loss, 60, learning_rate=1, **PLAIN).fit(X[:50_000], y[:50_000])
    common = RealAdaBoostClassifier(loss, 60, learning_rate=1, **PLAIN).fit(
        X[31_000:50_000], y[31_000:50_000]
    )
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.score(X[50_000:], y[50_000:]) > common.score(X[50_000:], y[50_000:])


@pytest.mark.parametrize("loss", ["exponential", "logistic"])
def test_thousands_of_rounds_on_separable_rows_stay_finite(loss):
    X = np.arange(40.0)[:, None]
    model = RealAdaBoostClassifier(loss, 2000, max_depth=1, learning_rate=3, **PLAIN).fit(X, X[:, 0] > 19)
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.score(X, X[:, 0] > 19) == 1


@pytest.mark.parametrize("loss", ["exponential", "logistic"])
def test_a_long_separable_table_stays_learned_as_its_weight_vanishes(loss):
    X = np.random.default_rng(0).integers(4, size=(1_000_000, 1)).astype(float)
    model = RealAdaBoostClassifier(loss, 40, learning_rate=2, smoothing=0.01, **PLAIN).fit(X, X[:, 0] > 1)
    assert max(each["normaliser"] for each in model.rounds_) <= 1.001
    assert model.score(X, X[:, 0] > 1) == 1


def test_stops_early_and_says_why():
    X, y = mixed_table(12_000)
    model = RealAdaBoostClassifier(n_estimators=2000, learning_rate=0.8).fit(X, y)
    assert len(model.rounds_) == len(model.committees_[0].trees) < 100
    assert model.stop_reason_ == "the validation loss stopped falling"
    assert RealAdaBoostClassifier(n_estimators=2000).fit(X[:500], y[:500]).stop_reason_ == model.stop_reason_


def test_learns_from_whether_a_value_is_missing():
    x = np.random.default_rng(0).normal(size=400)
    X = pd.DataFrame({"number": np.where(x > 0, np.nan, 1.0), "word": np.where(abs(x) > 1, None, "here")})
    y = (x > 0) * 2 + (abs(x) > 1)
    assert RealAdaBoostClassifier().fit(X, y).score(X, y) == 1


def test_multi_label_targets():
    X, Y = make_multilabel_classification(1500, n_classes=4, random_state=0)
    Y = pd.DataFrame(Y, columns=["d", "c", "b", "a"])
    model = from_bytes(RealAdaBoostClassifier().fit(X[:1000], Y[:1000]).to_bytes())
    assert model.classes_.tolist() == ["d", "c", "b", "a"]
    forest = RandomForestClassifier(random_state=0).fit(X[:1000], Y[:1000])
    ours, theirs = (f1_score(Y[1000:], each.predict(X[1000:]), average="micro") for each in (model, forest))
    assert ours > theirs - 0.02
    with pytest.raises(DataError, match="several label columns"):
        C45Classifier().fit(X, Y)


def test_flights_is_as_accurate_as_lightgbm():
    X = pd.read_parquet(shared("data/large/flights.parquet"))
    y, test = X.pop("status"), np.arange(len(X)) % 5 == 0
    model = RealAdaBoostClassifier().fit(X[~test], y[~test])
    assert 1 - model.score(X[test], y[test]) <= 0.2178
    assert log_loss(y[test], model.predict_proba(X[test])) <= 0.530


def test_learns_from_common_categories_that_have_a_long_tail_of_rare_ones():
    random = np.random.default_rng(0)
    shops = (random.zipf(1.2, 60_000) - 1) % 20_000
    log_odds = random.normal(size=20_000)[shops]
    X, y = pd.DataFrame({"shop": pd.Categorical(shops)}), log_odds + random.logistic(size=60_000) > 0
    counts = y[:40_000].astype(float), np.ones(40_000)
    wins, cases = (np.bincount(shops[:40_000], each, 20_000) for each in counts)
    by_counting = log_loss(y[40_000:], ((wins + 2) / (cases + 4))[shops[40_000:]])
    model = RealAdaBoostClassifier().fit(X[:40_000], y[:40_000])
    assert log_loss(y[40_000:], model.predict_proba(X[40_000:])) < by_counting + 0.01


def test_trees_see_more_rows_when_a_column_has_thousands_of_categories():
    random = np.random.default_rng(0)
    shops = random.integers(8000, size=250_000)
    X = pd.DataFrame({"shop": pd.Categorical(shops)})
    y = random.normal(size=8000)[shops] + random.logistic(size=len(shops)) > 0
    more, usual = (
        RealAdaBoostClassifier(max_samples=each).fit(X[:200_000], y[:200_000]) for each in ("auto", 0.25)
    )
    losses = [log_loss(y[200_000:], model.predict_proba(X[200_000:])) for model in (more, usual)]
    assert losses[0] < losses[1] - 0.005


def test_shortlists_find_the_few_columns_that_matter_among_hundreds():
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 600))
    y = X[:, 3] * X[:, 70] + X[:, 3] + np.sin(2 * X[:, 599]) + 0.5 * X[:, 200] > 0
    listed, everything = (
        RealAdaBoostClassifier(max_features=each).fit(X[:3000], y[:3000]) for each in ("auto", 400)
    )
    assert listed.digest_ != everything.digest_
    assert set(np.argsort(listed.feature_importances_)[-4:]) == {3, 70, 200, 599}
    assert listed.score(X[3000:], y[3000:]) > everything.score(X[3000:], y[3000:]) - 0.01


def test_steps_lengthen_on_a_large_table_with_little_noise():
    X, y = make_classification(60_000, 30, n_informative=20, random_state=0)
    hastened, steady = (
        RealAdaBoostClassifier(learning_rate=rate).fit(X[:30_000], y[:30_000]) for rate in ("auto", 0.153)
    )
    losses = [log_loss(y[30_000:], model.predict_proba(X[30_000:])) for model in (hastened, steady)]
    assert losses[0] < 0.97 * losses[1]


@pytest.mark.parametrize("n_rows", [5000, 15_000])
def test_rare_flags_are_learned_as_well_as_by_leaf_wise_trees(n_rows):
    random = np.random.default_rng(0)
    X = random.random((n_rows + 15_000, 400)) < 0.03
    y = X @ random.normal(size=400) + random.normal(size=len(X)) > 0
    ours, theirs = (
        model.fit(X[:n_rows], y[:n_rows]).score(X[n_rows:], y[n_rows:])
        for model in (RealAdaBoostClassifier(), HistGradientBoostingClassifier(random_state=0))
    )
    assert ours > theirs - 0.002


def test_trees_get_shallower_on_a_large_table_that_is_mostly_noise():
    random = np.random.default_rng(0)
    X = random.normal(size=(300_000, 20))
    y = 0.15 * X[:, :8].sum(axis=1) + random.logistic(size=len(X)) > 0
    paced, steady = (
        RealAdaBoostClassifier(max_depth=depth).fit(X[:100_000], y[:100_000]) for depth in ("auto", 6)
    )
    losses = [log_loss(y[100_000:], model.predict_proba(X[100_000:])) for model in (paced, steady)]
    assert losses[0] < losses[1] - 0.0003


def test_trees_get_deep_again_when_only_deep_ones_learn():
    random = np.random.default_rng(0)
    X = random.integers(3, size=(100_000, 6))
    y = (X.sum(axis=1) + random.integers(3, size=len(X))) % 4
    model = RealAdaBoostClassifier().fit(X, y)
    impossible = (X.sum(axis=1) + 3) % 4
    assert np.mean(model.predict(X) == impossible) < 0.02


def test_long_tables_get_a_bin_for_each_of_255_values():
    values = np.arange(110_000) % 255
    model = RealAdaBoostClassifier().fit(values[:, None], values % 7 < 3)
    assert model.score(values[:, None], values % 7 < 3) == 1
