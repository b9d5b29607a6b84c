import numpy as np
import pandas as pd
import pytest
from made_up import mixed_table
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from hedgerow.ensemble import (
    AdaBoostClassifier,
    AutoClassifier,
    BaggingClassifier,
    C45Classifier,
    RealAdaBoostClassifier,
    candidates,
    from_bytes,
)
from hedgerow.ensemble.errors import DataError, SettingsError
from hedgerow.ensemble.in_memory import encode_table

QUICK = {
    "shallow": RealAdaBoostClassifier(n_estimators=8, max_depth=3, learning_rate=0.7),
    "deep": RealAdaBoostClassifier("exponential", 4, learning_rate=0.7),
}


@parametrize_with_checks([AutoClassifier(QUICK)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_default_is_a_calibrated_blend_that_explains_itself():
    X, y = mixed_table(5600)
    model = from_bytes(AutoClassifier().fit(X[:600], y[:600]).to_bytes())
    rival = AdaBoostClassifier(calibrate=True).fit(X[:600], y[:600])
    X, y = X[600:], y[600:]
    probabilities = model.predict_proba(X)
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(X)).all()
    assert probabilities.max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.03)
    assert log_loss(y, probabilities) < log_loss(y, rival.predict_proba(X))
    assert model.candidates_["share"].sum() == pytest.approx(1)
    assert model.choice_.startswith("Blended")
    assert all(name in model.choice_ for name in model.candidates_.index)


def test_a_failing_method_is_left_out():
    X = np.random.default_rng(0).normal(size=(1500, 4))
    stumps = AdaBoostClassifier(C45Classifier(max_depth=1), 10)
    model = AutoClassifier({"stumps": stumps, "forest": BaggingClassifier(n_estimators=10)})
    model.fit(X, np.abs(X[:, 0]) > np.abs(X[:, 1]))
    assert model.candidates_["share"].to_dict() == {"stumps": 0, "forest": 1}
    assert len(model.committees_) == 1
    assert model.choice_.startswith("Chose forest")
    assert "Left out stumps" in model.choice_


@pytest.mark.parametrize(("noise", "tried"), [(0.0, 2), (0.2, 1)])
def test_a_large_table_gets_full_trees_only_while_there_is_more_to_learn(noise, tried, monkeypatch):
    monkeypatch.setattr(candidates, "LARGE_TABLE", 10_000)
    random = np.random.default_rng(0)
    X = random.integers(40, size=(11_000, 2))
    y = X[:, 0] > 20 if noise else (X[:, 0] // 3 + X[:, 1] // 3) % 2 > 0
    model = AutoClassifier().fit(X, y ^ (random.random(len(X)) < noise))
    assert len(model.candidates_) == tried
    assert ("levelled off" in model.choice_) == (tried == 1)


@pytest.mark.parametrize(("n_words", "tries_full_trees"), [(4, True), (100, False)])
def test_much_text_gets_no_full_trees(n_words, tries_full_trees):
    words = np.random.default_rng(0).integers(n_words, size=(10_001, 8))
    X = pd.DataFrame({"review": [" ".join(f"w{i}" for i in row) for row in words]})
    model = AutoClassifier(column_types={"review": "text"}).fit(X, (words == 0).any(axis=1))
    assert ("boosted C4.5" in model.candidates_.index) == tries_full_trees
    assert model.score(X, (words == 0).any(axis=1)) == 1


@pytest.mark.parametrize(("n_empty", "has_forest"), [(4, True), (12, False)])
def test_a_mostly_missing_table_gets_no_full_trees(n_empty, has_forest):
    X = np.random.default_rng(0).integers(4, size=(10_001, 20)).astype(float)
    X[1:, -n_empty:] = np.nan
    model = AutoClassifier().fit(X, X[:, 0] > 1)
    assert ("random forest" in model.candidates_.index) == has_forest
    assert model.score(X, X[:, 0] > 1) == 1


def test_every_booster_finds_the_one_column_that_matters_among_many():
    X = np.random.default_rng(0).integers(4, size=(160, 1100))
    model = AutoClassifier().fit(X[:60], X[:60, 700] > 1)
    assert model.candidates_.error.drop("random forest").max() < 0.05
    assert model.score(X[60:], X[60:, 700] > 1) == 1


@pytest.mark.parametrize(("n_rows", "depth", "tried"), [(500, 2, 0.5), (5000, 5, 64)])
def test_more_rows_of_a_bulky_table_get_deeper_trees_on_fewer_features(n_rows, depth, tried):
    X = np.random.default_rng(0).normal(size=(n_rows, 800))
    table = encode_table(X, np.arange(n_rows) % 10, None, None, AutoClassifier().bins, 1)
    chosen = candidates.default_candidates(table)
    assert chosen["logistic boosting"].max_depth == depth
    assert chosen["boosted C4.5"].estimator.max_features == tried


def test_several_labels():
    X, Y = make_multilabel_classification(500, n_classes=3, random_state=0)
    Y = pd.DataFrame(Y, columns=["news", "art", "sport"])
    model = AutoClassifier().fit(X[:300], Y[:300])
    assert np.mean(model.predict(X[300:]) != Y[300:]) < 0.2
    with pytest.raises(DataError, match="candidate 'tree' cannot"):
        AutoClassifier({"tree": C45Classifier()}).fit(X, Y)


def test_a_few_rows_and_a_class_seen_once():
    X, y = mixed_table(60, 2)
    y = ["rare", *y[1:]]
    assert "too few rows" in AutoClassifier().fit(X[:10], y[:10]).choice_
    probabilities = AutoClassifier(class_weight="balanced").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    "given",
    [
        {},
        [C45Classifier()],
        {"a": GaussianNB()},
        {"a": BaggingClassifier(GaussianNB())},
        {"a": C45Classifier(2)},
    ],
)
def test_bad_candidates_are_refused(given):
    with pytest.raises(SettingsError, match="must be"):
        AutoClassifier(given).check_settings()
