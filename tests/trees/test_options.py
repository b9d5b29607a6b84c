"""Options and awkward input that all classifiers share."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from made_up import mixed_table
from sklearn.base import clone
from sklearn.metrics import log_loss, recall_score

from hedgerow.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    C45Classifier,
    RealAdaBoostClassifier,
    from_bytes,
)
from hedgerow.ensemble.errors import DataError, SettingsError

X, y = mixed_table(4000)
TRAIN, TEST = (X[:2000], y[:2000]), (X[2000:], y[2000:])
each_learner = pytest.mark.parametrize(
    "model",
    [
        C45Classifier(),
        BaggingClassifier(n_estimators=5),
        AdaBoostClassifier(n_estimators=5),
        RealAdaBoostClassifier(n_estimators=30),
    ],
    ids=lambda model: type(model).__name__,
)


@each_learner
def test_a_row_of_weight_zero_is_absent(model):
    weights = np.arange(len(X)) < 2000
    assert clone(model).fit(X, y, weights).digest_ == clone(model).fit(*TRAIN).digest_


@each_learner
@pytest.mark.parametrize("weight", [1 / 2000, 1e-200, 1e20])
def test_weights_on_any_scale_still_learn(model, weight):
    assert (
        clone(model).fit(*TRAIN, np.full(2000, weight)).score(*TEST)
        > clone(model).fit(*TRAIN).score(*TEST) - 0.08
    )


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_negative_or_missing_weight_is_refused(bad):
    with pytest.raises(DataError, match=f"Weights must be between 0 and .* one is {bad}"):
        C45Classifier().fit(*TRAIN, np.r_[np.ones(1999), bad])


@each_learner
def test_class_weights_favour_a_class(model):
    plain, weighted = (clone(model).set_params(class_weight=each).fit(*TRAIN) for each in (None, {"k1": 20}))
    recalls = [recall_score(TEST[1] == "k1", each.predict(TEST[0]) == "k1") for each in (plain, weighted)]
    assert recalls[1] > recalls[0]


@each_learner
def test_costs_choose_the_cheapest_class_and_leave_the_probabilities(model):
    plain, costly = (
        clone(model).set_params(costs=each).fit(*TRAIN) for each in (None, {"k1": {"k2": 7.3, "k3": 3.1}})
    )
    probabilities = costly.predict_proba(TEST[0])
    assert np.array_equal(probabilities, plain.predict_proba(TEST[0]))
    expected_costs = probabilities @ np.array([[0, 7.3, 3.1], [1, 0, 1], [1, 1, 0]])
    chosen = expected_costs[np.arange(2000), np.searchsorted(costly.classes_, costly.predict(TEST[0]))]
    assert chosen == pytest.approx(expected_costs.min(axis=1), abs=1e-5)
    assert np.array_equal(costly.decide(probabilities), costly.predict(TEST[0]))


@pytest.mark.parametrize("model", [C45Classifier(), AdaBoostClassifier(n_estimators=20)], ids=repr)
def test_calibration_lowers_log_loss_and_keeps_the_predictions(model):
    plain, calibrated = (clone(model).set_params(calibrate=each).fit(*TRAIN) for each in (False, True))
    losses = [log_loss(TEST[1], each.predict_proba(TEST[0])) for each in (plain, calibrated)]
    assert losses[1] < losses[0]
    assert np.array_equal(plain.predict(TEST[0]), calibrated.predict(TEST[0]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (C45Classifier(confidence=0.9), "confidence must be a number above 0 and at most 0.5, not 0.9"),
        (C45Classifier(max_depth=10**6), "max_depth must be None or a whole number from 1 to 9999"),
        (BaggingClassifier(C45Classifier(max_features="half")), "max_features must be"),
        (RealAdaBoostClassifier("hinge"), "loss must be 'logistic' or 'exponential'"),
        (C45Classifier(class_weight={"kk1": 2}), "'kk1', which is not a class. The nearest is 'k1'"),
        (C45Classifier(costs={"k1": {"k2": -1}}), "at least 0"),
    ],
)
def test_a_wrong_setting_is_named(model, message):
    with pytest.raises(SettingsError, match=message):
        model.fit(*TRAIN)


@each_learner
@pytest.mark.parametrize("values", [(-np.inf, 0, np.inf), (-1.7e308, 1e308, 1.7e308), (1e-9, 2e-9, 3e-9)])
def test_extreme_values_are_ordinary(model, values):
    labels = np.arange(300) % 3
    table = np.array(values)[labels, None]
    assert from_bytes(clone(model).fit(table, labels).to_bytes()).score(table, labels) == 1


@each_learner
def test_columns_with_nothing_to_learn_give_the_commonest_class(model):
    table = pd.DataFrame({"same": np.ones(90), "empty": np.nan, "word": "a"})
    assert set(clone(model).fit(table, ["no", "yes", "yes"] * 30).predict(table)) == {"yes"}


@each_learner
def test_a_row_is_predicted_alike_alone_or_in_a_crowd(model):
    fitted = clone(model).fit(*TRAIN)
    alone = np.vstack([fitted.predict_proba(X[i : i + 1]) for i in range(100)])
    assert np.array_equal(alone, fitted.predict_proba(pd.concat([X] * 3))[:100])


@pytest.mark.parametrize("model", [C45Classifier(subsets=True), RealAdaBoostClassifier()], ids=repr)
def test_subsets_use_a_column_of_thousands_of_values_only_if_it_matters(model):
    random = np.random.default_rng(0)
    signal, noise, x = (
        random.integers(2000, size=80_000),
        random.integers(3000, size=80_000),
        random.normal(size=80_000),
    )
    labels = random.choice([-1.5, 1.5], 2000)[signal] + x + random.normal(size=80_000) > 0
    table = pd.DataFrame({"signal": pd.Categorical(signal), "noise": pd.Categorical(noise), "x": x})
    fitted = clone(model).fit(table[:60_000], labels[:60_000])
    assert fitted.score(table[60_000:], labels[60_000:]) > 0.87
    assert not any((tree.nodes["feature"] == 1).any() for tree in fitted.committees_[0].trees[:5])


def test_text_becomes_tests_for_words_and_phrases():
    random = np.random.default_rng(0)
    words = [*(f"word{i}" for i in range(40)), "not", "good"]
    texts = [
        " ".join(random.choice(words, 12)) + random.choice([" not good", " good not", ""])
        for _ in range(3000)
    ]
    table, labels = pd.DataFrame({"review": texts}), ["not good" in text for text in texts]
    for model in C45Classifier(), C45Classifier(subtree_rows=100), RealAdaBoostClassifier():
        assert model.fit(table[:2000], labels[:2000]).score(table[2000:], labels[2000:]) == 1
    assert 'review has "not good": True' in C45Classifier().fit(table, labels).to_text()


@pytest.mark.parametrize(
    "options", [{}, {"subtree_rows": 100}, {"max_features": 0.3, "min_cases": 1, "prune": False}], ids=repr
)
def test_terms_give_the_tree_that_columns_of_flags_do(options):
    random = np.random.default_rng(0)
    words = np.minimum(random.zipf(1.3, (1200, 6)), 200)
    number = np.where(random.random(1200) < 0.1, np.nan, random.normal(size=1200))
    table = pd.DataFrame({"number": number, "text": [" ".join(f"w{i}" for i in row) for row in words]})
    labels, weights = (words % 7 == 3).sum(axis=1) + (number > 0), random.uniform(0.2, 2, 1200)
    on_terms = C45Classifier(**options).fit(table, labels, weights)

    padded = " " + table["text"] + " "
    flags = [padded.str.contains(f" {term} ") for term in on_terms.schema_.columns[1].terms]
    matrix = np.column_stack([number, *flags])
    on_flags = C45Classifier(**options).fit(matrix, labels, weights)
    assert on_terms.get_n_leaves() == on_flags.get_n_leaves() > 20
    assert np.array_equal(on_terms.predict_proba(table), on_flags.predict_proba(matrix))


@pytest.mark.parametrize("min_cases", [5000, 10**12])
def test_a_very_large_min_cases_needs_no_more_room(min_cases):
    X, y = mixed_table(30_000, decimals=12)
    tracemalloc.start()
    model = C45Classifier(min_cases=min_cases).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.get_n_leaves() < 50
    assert peak < 200 * 2**20
