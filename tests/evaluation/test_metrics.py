from functools import reduce
from operator import add

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from hedgerow.tasks.evaluation.cross_validation import stratified_folds
from hedgerow.tasks.evaluation.labels import Answers
from hedgerow.tasks.evaluation.metrics import contrast, estimate_skill, summarize
from hedgerow.tasks.evaluation.tally import Tally, Truth


def predictions(n_rows, n_classes, signal=1.5, seed=0):
    random = np.random.default_rng(seed)
    shares = 0.5 ** np.arange(n_classes)
    labels = np.random.default_rng(1).choice(n_classes, n_rows, p=shares / shares.sum())
    odds = np.exp(random.normal(size=(n_rows, n_classes)) + signal * np.eye(n_classes)[labels])
    return labels, odds / odds.sum(axis=1, keepdims=True)


def tally(labels, probabilities, weights=None, parts=1):
    one_hot = np.eye(probabilities.shape[1], dtype=bool)
    weights = np.ones(len(labels)) if weights is None else weights
    truth = Truth(one_hot[labels], weights, np.arange(len(labels), dtype=np.uint64), multi_label=False)
    answers = Answers(one_hot[probabilities.argmax(axis=1)], probabilities)
    pieces = [np.arange(0), *np.array_split(np.arange(len(labels)), parts)]
    return reduce(add, (Tally.of(truth[rows], answers[rows]) for rows in pieces))


@pytest.mark.parametrize("n_classes", [2, 5])
def test_metrics_equal_scikit_learns(n_classes):
    labels, probabilities = predictions(3000, n_classes)
    chosen, weights = probabilities.argmax(axis=1), np.random.default_rng(2).uniform(0.1, 3, 3000)
    summary = summarize(tally(labels, probabilities, weights, parts=4), list("abcde"[:n_classes]))
    scores, weighted = {name: s["value"] for name, s in summary["scores"].items()}, {"sample_weight": weights}
    if n_classes == 2:
        auc = reference.roc_auc_score(labels, probabilities[:, 1], **weighted)
        assert scores.pop("roc_auc") == pytest.approx(auc, abs=1e-4)
    assert scores == pytest.approx(
        {
            "error": 1 - reference.accuracy_score(labels, chosen, **weighted),
            "balanced_error": 1 - reference.balanced_accuracy_score(labels, chosen, **weighted),
            "macro_f1": reference.f1_score(labels, chosen, average="macro", **weighted),
            "log_loss": reference.log_loss(labels, probabilities, **weighted),
            "brier": reference.brier_score_loss(labels, probabilities, **weighted),
        }
    )
    assert summary["confusion"] == reference.confusion_matrix(labels, chosen).tolist()
    precision, recall, *_ = reference.precision_recall_fscore_support(
        labels, chosen, average=None, **weighted
    )
    assert [scores["recall"] for scores in summary["classes"].values()] == pytest.approx(recall)
    assert [scores["precision"] for scores in summary["classes"].values()] == pytest.approx(precision)
    assert sum(b["cases"] * b["true"] for b in summary["calibration"]) == pytest.approx(
        (labels == chosen).sum()
    )


def test_multi_label_metrics_equal_scikit_learns():
    random = np.random.default_rng(0)
    probabilities = random.random((500, 4))
    marks, chosen = random.random((500, 4)) < probabilities, probabilities > 0.5
    truth = Truth(marks, np.ones(500), np.arange(500, dtype=np.uint64), multi_label=True)
    scores = summarize(Tally.of(truth, Answers(chosen, probabilities)), "abcd")["scores"]
    assert scores["error"]["value"] == pytest.approx(reference.hamming_loss(marks, chosen))
    assert scores["macro_f1"]["value"] == pytest.approx(reference.f1_score(marks, chosen, average="macro"))
    assert scores["log_loss"]["value"] == pytest.approx(
        reference.log_loss(marks.ravel(), probabilities.ravel())
    )


def test_the_paired_interval_is_as_wide_as_a_paired_t_tests():
    labels, first = predictions(5000, 3)
    second = 0.9 * first + 0.1 * predictions(5000, 3, seed=5)[1]
    found = contrast(tally(labels, second), tally(labels, first))["log_loss"]
    own = np.arange(5000), labels
    expected = stats.ttest_rel(np.log(second[own]), np.log(first[own])).confidence_interval()
    width = expected.high - expected.low
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected), abs=0.1 * width)


def test_no_mistakes_in_a_few_rows_still_leaves_doubt():
    labels, probabilities = predictions(30, 2, signal=20)
    error = summarize(tally(labels, probabilities), "ab")["scores"]["error"]
    wilson = stats.binomtest(0, 30).proportion_ci(method="wilson")
    assert (error["value"], error["high"]) == pytest.approx((0, wilson.high), abs=1e-4)


def test_skill_tells_a_weak_model_from_guessers():
    def beats_chance(signal, seed):
        return estimate_skill(tally(*predictions(2000, 2, signal, seed)))["low"] > 0

    assert not any(beats_chance(0, seed) for seed in range(2, 22))
    assert all(beats_chance(0.3, seed) for seed in range(2, 7))


def test_folds_are_stratified_and_keep_a_key_together():
    strata = np.repeat([0, 1, 2], [100, 40, 6])
    folds = stratified_folds(np.arange(146, dtype=np.uint64) // np.uint64(2), strata, 10, "salt")
    assert np.array_equal(folds[::2], folds[1::2])
    for stratum in range(3):
        assert np.ptp(np.bincount(folds[strata == stratum][::2], minlength=10)) <= 1
