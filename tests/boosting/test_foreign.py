"""scikit-learn's classifiers as members."""

import numpy as np
import pandas as pd
import pytest
from made_up import mixed_table
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, diagnostics
from hedgerow.ensemble.errors import ModelFormatError, SettingsError


class Spy(ClassifierMixin, BaseEstimator):
    """Takes no weights, remembers what it was given, and predicts by the sign of the first column."""

    def fit(self, X, y):
        self.X_, self.classes_ = X, np.unique(y)
        return self

    def predict(self, X):
        return X[:, 0] > 0


def test_samme_is_scikit_learns():
    X, y = make_classification(500, 6, n_informative=4, n_classes=3, random_state=0)
    ours = AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), 25).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(n_estimators=25).fit(X, y)
    np.testing.assert_allclose(diagnostics.rounds(ours)["alpha"], theirs.estimator_weights_)
    for own, other in zip(ours.staged_predict(X), theirs.staged_predict(X), strict=True):
        assert (own == other).all()


def test_a_learner_without_weights_gets_rows_drawn_by_weight():
    x = np.random.default_rng(0).normal(size=(120_000, 1))
    wrong = np.arange(len(x)) % 10 == 0
    model = AdaBoostClassifier(Spy(), 2, learning_rate=0.5).fit(x, (x[:, 0] > 0) != wrong)
    first, second = (member.estimator.X_ for member in model.committees_[0].trees)
    assert first.shape == second.shape == x.shape
    assert np.isin(second, x).all(), "no value was binned"
    assert np.isin(first, x[wrong]).mean() == pytest.approx(0.1, abs=0.005)
    assert np.isin(second, x[wrong]).mean() == pytest.approx(0.3 / 1.2, abs=0.005)


@pytest.mark.parametrize(
    "model",
    [
        BaggingClassifier(LogisticRegression(), 5),
        BaggingClassifier(LinearSVC(), 5),
        BaggingClassifier(make_pipeline(StandardScaler(), KNeighborsClassifier(15)), 5, voting="majority"),
        BaggingClassifier(AdaBoostClassifier(n_estimators=3), 3),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), 20, algorithm="m2"),
        AdaBoostClassifier(LinearSVC(), 20, algorithm="oc"),
        AdaBoostClassifier(GaussianNB(), 5, stop_at_zero_error=True),
    ],
    ids=repr,
)
def test_raw_columns_are_learned_but_cannot_be_saved(model):
    X, y = mixed_table(900)
    model.fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > y.value_counts(normalize=True).max() + 0.1
    assert ((diagnostics.margins(model, X, y) > 0) <= (model.predict(X) == y)).all()
    for refused in (model.to_bytes, lambda: model.digest_):
        with pytest.raises(ModelFormatError, match="cannot be saved"):
            refused()


def test_text_reaches_the_learner_as_sparse_terms():
    random = np.random.default_rng(0)
    y = random.random(600) < 0.5
    texts = [
        " ".join([f"w{n}" for n in random.integers(700, size=8)] + ["wheat"] * int(is_so)) for is_so in y
    ]
    X = pd.DataFrame({"text": texts})
    model = BaggingClassifier(BernoulliNB(), 3, column_types={"text": "text"}).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.9


def test_a_replicate_with_one_class_is_harmless():
    X, y = np.arange(12.0)[:, None], np.arange(12) == 11
    assert BaggingClassifier(LogisticRegression(), 20).fit(X, y).predict_proba(X)[-1, 1] > 0.1


def test_what_cannot_work_is_refused():
    with pytest.raises(SettingsError, match="scikit-learn classifier"):
        BaggingClassifier(LinearRegression()).check_settings()
    with pytest.raises(SettingsError, match="CalibratedClassifierCV"):
        BaggingClassifier(GaussianNB(), calibrate=True).check_settings()
