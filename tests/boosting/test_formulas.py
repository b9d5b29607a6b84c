"""Each algorithm against its published formulas, written out plainly around one C4.5 tree a round."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import mixed_table
from sklearn.datasets import make_classification

from hedgerow.ensemble import AdaBoostClassifier, C45Classifier, RealAdaBoostClassifier, diagnostics

N, ROUNDS = 400, 8


def table(n_classes):
    return make_classification(N, 6, n_informative=4, n_classes=n_classes, flip_y=0.1, random_state=1)


def weak_tree(X, y, distribution, depth=3):
    return C45Classifier(mdl_correction=False, max_depth=depth).fit(
        X, y, sample_weight=N * distribution / distribution.sum()
    )


def leaf_of(model, row):
    nodes, at = model.tree_.nodes, 0
    while nodes["children"][at]:
        at = nodes["child"][at] + (row[nodes["feature"][at]] > nodes["threshold"][at])
    return at


def same_leaf(model, X):
    leaves = np.array([leaf_of(model, row) for row in X])
    return leaves[:, None] == leaves


def naive_adaboost(X, y, samme=False, voting="alpha", within_class=False, rate=1.0):
    K = y.max() + 1
    D, votes, rounds = np.full(N, 1 / N), np.zeros((N, K)), []
    for _ in range(ROUNDS):
        tree = weak_tree(X, y, D, depth=4)
        h = tree.predict(X)
        error = D[h != y].sum()
        alpha = rate * (np.log((1 - error) / error) + samme * np.log(K - 1))
        cases = same_leaf(tree, X) * N * D
        H = ((cases * (y == h[:, None])).sum(axis=1) + 1) / (cases.sum(axis=1) + K)
        votes[np.arange(N), h] += {"alpha": alpha, "alpha_confidence": alpha * H, "confidence": H}[voting]
        rounds.append(
            (error, alpha, (D * np.exp(np.where(h == y, -alpha, alpha) / 2)).sum(), *np.bincount(y, D))
        )
        D = D * np.exp(alpha * (h != y))
        D = D * (np.bincount(y) / N / np.bincount(y, D))[y] if within_class else D / D.sum()
    return np.array(rounds), votes


def naive_pseudo_loss(X, y, plausibility):
    """`plausibility(round, D)` gives h [row, class] for the distribution D over wrong classes."""
    wrong = y[:, None] != np.arange(y.max() + 1)
    D, votes, rounds = wrong / wrong.sum(), 0, []
    for t in range(ROUNDS):
        h = plausibility(t, D)
        own = h[np.arange(N), y][:, None]
        loss = (D * (1 - own + h)).sum() / 2
        beta = loss / (1 - loss)
        votes = votes + np.log(1 / beta) * h
        rounds.append(
            (loss, np.log(1 / beta), (D * beta ** ((own - h) / 2)).sum(), *np.bincount(y, D.sum(1)))
        )
        D = D * beta ** ((1 + own - h) / 2)
        D /= D.sum()
    return np.array(rounds), votes


def assert_agrees(model, X, rounds, votes):
    found = diagnostics.rounds(model)[["error", "alpha", "normaliser"]].join(diagnostics.class_weights(model))
    np.testing.assert_allclose(found, rounds, rtol=1e-7)
    odds = np.exp(votes - votes.max(axis=1, keepdims=True))
    np.testing.assert_allclose(model.predict_proba(X), odds / odds.sum(axis=1, keepdims=True), rtol=1e-6)


@pytest.mark.parametrize(
    ("n_classes", "algorithm", "options"),
    [
        (2, "auto", {}),
        (3, "m1", {}),
        (4, "samme", {}),
        (3, "m1", {"voting": "alpha_confidence"}),
        (3, "samme", {"voting": "confidence"}),
        (3, "samme", {"within_class": True}),
    ],
)
@pytest.mark.parametrize("rate", [1.0, 0.5])
def test_one_weight_a_row(n_classes, algorithm, options, rate):
    X, y = table(n_classes)
    options = {"voting": "alpha"} | options
    model = AdaBoostClassifier(
        C45Classifier(mdl_correction=False, max_depth=4), ROUNDS, algorithm=algorithm, learning_rate=rate
    )
    model.set_params(**options).fit(X, y)
    assert_agrees(model, X, *naive_adaboost(X, y, algorithm == "samme", rate=rate, **options))


def test_m2():
    X, y = table(4)

    def best_plausibility(_, D):
        for_class = np.eye(4)[y] * D.sum(axis=1, keepdims=True)
        return (same_leaf(weak_tree(X, y, D.sum(axis=1)), X) @ (for_class - D) > 0) * 1.0

    model = AdaBoostClassifier(C45Classifier(mdl_correction=False, max_depth=3), ROUNDS, algorithm="m2").fit(
        X, y
    )
    assert_agrees(model, X, *naive_pseudo_loss(X, y, best_plausibility))


def test_output_codes():
    X, y = table(5)
    model = AdaBoostClassifier(C45Classifier(mdl_correction=False, max_depth=3), ROUNDS, algorithm="oc").fit(
        X, y
    )
    codes = [tree.dense_values(5)[0] == tree.nodes["label"][0] for tree in model.committees_[0].trees]
    assert {code.sum() for code in codes} <= {2, 3}
    assert len({tuple(code) for code in codes}) > 3

    def coded_plausibility(t, D):
        colours = codes[t]
        tree = weak_tree(X, colours[y], (D * (colours[y][:, None] != colours)).sum(axis=1))
        return (tree.predict(X)[:, None] == colours) * 1.0

    assert_agrees(model, X, *naive_pseudo_loss(X, y, coded_plausibility))


@given(
    seed=st.integers(0, 1000),
    n_classes=st.integers(2, 4),
    algorithm=st.sampled_from(["auto", "m1", "samme", "m2", "oc"]),
    depth=st.sampled_from([1, 3, None]),
    rate=st.sampled_from([1.0, 1.0, 0.3, 1.7]),
    resample=st.booleans(),
)
def test_training_error_stays_under_its_bounds(seed, n_classes, algorithm, depth, rate, resample):
    X, y = mixed_table(150, n_classes, seed=seed)
    model = AdaBoostClassifier(
        C45Classifier(mdl_correction=False, max_depth=depth), 15, algorithm=algorithm, voting="alpha"
    )
    model.set_params(learning_rate=rate, resample=resample).fit(X, y)
    chain = diagnostics.rounds(model).filter(like="bound")
    chain.insert(0, "error", diagnostics.staged_error(model, X, y))
    assert (np.diff(chain, axis=1) >= -1e-9).all()


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_confidence_rated_training_error_stays_under_its_bound(loss, n_classes):
    X, y = mixed_table(300, n_classes)
    model = RealAdaBoostClassifier(loss, 40, patience=None).fit(X, y)
    bound = diagnostics.rounds(model)["bound"]
    assert (diagnostics.staged_error(model, X, y) <= bound).all()
    assert bound.iloc[-1] < bound.iloc[0] / 2
