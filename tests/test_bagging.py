import numpy as np
import pytest
from made_up import mixed_table
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier

from hedgerow.ensemble import BaggingClassifier, C45Classifier


class Counter(DummyClassifier):
    """Remembers how often each row was drawn. The first column is the row's number."""

    def fit(self, X, y, sample_weight=None):
        self.counts_ = dict(zip(X[:, 0].astype(int), sample_weight, strict=True))
        return super().fit(X, y, sample_weight)


def replicates(y, count, weights=None, **settings):
    model = BaggingClassifier(Counter(), count, **settings).fit(np.arange(len(y))[:, None], y, weights)
    members = model.committees_[0].trees
    return np.array([[each.estimator.counts_.get(row, 0) for row in range(len(y))] for each in members])


@pytest.mark.parametrize("voting", ["probability", "majority"])
def test_votes_and_out_of_bag_score_follow_breiman(voting):
    X, y = make_classification(300, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
    X = X.round().clip(-2, 2)  # J48 takes thresholds from the values it sees, so let each replicate see all.
    counts = replicates(y, 7)
    trees = [C45Classifier().fit(X, y, each) for each in counts]
    votes = np.array(
        [t.predict_proba(X) if voting == "probability" else np.eye(3)[t.predict(X)] for t in trees]
    )
    model = BaggingClassifier(n_estimators=7, voting=voting).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), votes.mean(axis=0), atol=1e-6)
    unseen = (votes * (counts == 0)[:, :, None]).sum(axis=0).round(6)
    assert model.oob_score_ == pytest.approx((unseen.argmax(axis=1) == y)[unseen.any(axis=1)].mean())


def test_a_replicate_is_n_draws_with_replacement():
    counts = replicates(np.arange(3000) % 2, 10)
    assert (counts.sum(axis=1) == 3000).all()
    assert (counts == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)
    assert (replicates(np.arange(3000) % 2, 2, max_samples=0.25).sum(axis=1) == 750).all()


def test_heavier_rows_are_drawn_more_often():
    weights = np.tile([1, 3], 1000)
    counts = replicates(np.arange(2000) // 1000, 10, weights)
    assert [counts[:, weights == each].mean() for each in (1, 3)] == pytest.approx([1, 3], abs=0.05)


def test_out_of_bag_score_foretells_the_test_score():
    X, y = mixed_table(4000)
    model = BaggingClassifier(n_estimators=30).fit(X[:2000], y[:2000])
    assert model.oob_score_ == pytest.approx(model.score(X[2000:], y[2000:]), abs=0.03)
    assert not hasattr(BaggingClassifier(n_estimators=1, oob_score=False).fit(X, y), "oob_score_")
