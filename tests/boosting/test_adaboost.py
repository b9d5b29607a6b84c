import numpy as np
import pytest
from made_up import mixed_table
from sklearn.datasets import load_digits, load_iris, make_classification

from hedgerow.ensemble import AdaBoostClassifier, C45Classifier, diagnostics, from_bytes
from hedgerow.ensemble.errors import SettingsError

STUMP = C45Classifier(max_depth=1)


@pytest.mark.parametrize(
    ("algorithm", "rounds", "rate"), [("m1", 5000, 1), ("samme", 300, 3), ("m2", 300, 3), ("oc", 300, 10)]
)
def test_long_or_reckless_runs_stay_finite(algorithm, rounds, rate):
    X, y = load_iris(return_X_y=True)
    model = AdaBoostClassifier(None, rounds, algorithm=algorithm, learning_rate=rate).fit(X, y)
    assert np.isfinite(diagnostics.rounds(model)).all(axis=None)
    np.testing.assert_allclose(from_bytes(model.to_bytes()).predict_proba(X).sum(axis=1), 1)
    if rate == 1:
        assert (len(model.rounds_), model.score(X, y)) == (5000, 1)


@pytest.mark.parametrize("algorithm", ["auto", "m2", "oc"])
def test_a_perfect_first_tree_is_not_the_last(algorithm):
    X = np.random.default_rng(0).normal(size=(100, 3))
    model = AdaBoostClassifier(algorithm=algorithm).fit(X, X[:, 0] > 0)
    assert model.rounds_[0]["error"] == 0
    assert len(model.rounds_) == 50


@pytest.mark.parametrize(("depth", "chosen"), [(1, "oc"), (4, "samme"), (None, "m1")])
def test_weak_rounds_do_not_end_the_default(depth, chosen):
    X, y = make_classification(1000, 12, n_informative=10, n_classes=12, random_state=0)
    model = AdaBoostClassifier(C45Classifier(max_depth=depth)).fit(X, y)
    assert (model.algorithm_, len(model.rounds_)) == (chosen, 50)
    assert model.score(X, y) > C45Classifier(max_depth=depth).fit(X, y).score(X, y) + 0.05


def test_the_default_goes_on_where_noise_stalls_m1():
    X, y = load_digits(return_X_y=True)
    random = np.random.default_rng(0)
    y = np.where(random.random(len(y)) < 0.3, random.integers(10, size=len(y)), y)
    tree = C45Classifier(min_cases=4, max_depth=10)
    assert len(AdaBoostClassifier(tree, algorithm="m1").fit(X, y).rounds_) < 50
    assert len(AdaBoostClassifier(tree).fit(X, y).rounds_) == 50


def test_m1_says_when_no_tree_is_good_enough():
    X, y = make_classification(500, 12, n_informative=10, n_classes=12, random_state=0)
    model = AdaBoostClassifier(STUMP, algorithm="m1").fit(X, y)
    assert (model.rounds_, model.stop_reason_) == ([], "no tree was accurate enough")
    assert (model.predict(X) == C45Classifier(max_depth=1).fit(X, y).predict(X)).all()
    assert diagnostics.rounds(model).empty


@pytest.mark.parametrize("options", [{}, {"voting": "confidence"}, {"algorithm": "m2"}])
def test_stops_at_the_first_round_with_no_training_error(options):
    X, y = mixed_table(300, missing=0)
    errors = diagnostics.staged_error(AdaBoostClassifier(**options).fit(X, y), X, y)
    model = AdaBoostClassifier(stop_at_zero_error=True, **options).fit(X, y)
    assert 1 < len(model.rounds_) == errors.eq(0).idxmax() < 50
    assert model.stop_reason_ == "the training error reached zero"


@pytest.mark.parametrize("voting", ["alpha", "alpha_confidence", "confidence"])
def test_another_vote_needs_no_new_trees(voting):
    X, y = mixed_table(300)
    changed = AdaBoostClassifier(n_estimators=5, voting="confidence").fit(X, y).with_voting(voting)
    assert changed.to_bytes() == AdaBoostClassifier(n_estimators=5, voting=voting).fit(X, y).to_bytes()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_decision_function_follows_the_sorted_classes(n_classes):
    X, y = mixed_table(300, n_classes)
    model = AdaBoostClassifier(STUMP, 20).fit(X, y)
    votes = model.decision_function(X)
    assert (model.classes_[(votes > 0) * 1 if n_classes == 2 else votes.argmax(1)] == model.predict(X)).all()
    assert np.abs(votes).max() <= 1 + 1e-12


@pytest.mark.parametrize("algorithm", ["samme", "m2", "oc"])
def test_a_weight_is_that_many_copies(algorithm):
    X, y = make_classification(300, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
    copies = np.random.default_rng(0).integers(4, size=300)
    model = AdaBoostClassifier(C45Classifier(max_depth=2), 5, algorithm=algorithm)
    weighted = model.fit(X, y, sample_weight=copies).predict_proba(X)
    np.testing.assert_allclose(model.fit(X.repeat(copies, 0), y.repeat(copies)).predict_proba(X), weighted)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "m2", "within_class": True}, "within_class needs"),
        ({"algorithm": "samme.r"}, "algorithm must be"),
        ({"estimator": "tree"}, "estimator must be"),
        ({"estimator": C45Classifier}, "estimator must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        AdaBoostClassifier(**settings).check_settings()
