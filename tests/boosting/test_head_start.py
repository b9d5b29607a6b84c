import threading

import pytest
from made_up import mixed_table
from sklearn.base import clone

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier, RealAdaBoostClassifier
from hedgerow.ensemble.head_start import head_start
from hedgerow.ensemble.in_memory import encode_table
from hedgerow.tasks import fit

STOPS_EARLY = RealAdaBoostClassifier(learning_rate=1.0, patience=10)


@pytest.mark.parametrize(
    "model",
    [
        STOPS_EARLY,
        AdaBoostClassifier(n_estimators=5, calibrate=True),
        BaggingClassifier(n_estimators=5, calibrate=True),
        C45Classifier(calibrate=True),
    ],
)
def test_the_model_is_that_of_one_thread(model):
    X, y = mixed_table(3000)
    alone, helped = (clone(model).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert helped.to_bytes() == alone.to_bytes()


def test_progress_counts_only_the_trees_that_are_kept():
    (X, y), reports = mixed_table(3000), []
    model = clone(STOPS_EARLY).set_params(n_jobs=2)
    fit(model, X.assign(y=y), "y", progress=lambda *report: reports.append(report))
    assert model.learned.record["stop_reason"] == "the validation loss stopped falling"
    n_trees = len(model.committees_[0].trees)
    assert [done for stage, done, _ in reports if stage == "trees"] == list(range(n_trees + 1))


def test_trees_from_the_head_start_are_not_grown_again():
    model, grown, is_done = AdaBoostClassifier(n_estimators=3), [], threading.Event()
    training = encode_table(*mixed_table(3000), None, None, model.bins, n_jobs=2)

    def grow(training):
        grown.extend(model.grow(training).committees[0].trees)
        is_done.set()

    with head_start(grow, training) as begun:
        assert is_done.wait(60)
    assert list(map(id, model.grow(begun).committees[0].trees)) == list(map(id, grown))
