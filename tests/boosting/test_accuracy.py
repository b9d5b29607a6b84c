"""Error on public data. benchmarks/accuracy.py measures the figures that take longer."""

import numpy as np
import pandas as pd
from public_data import UCI27, shared
from sklearn.metrics import f1_score

from hedgerow.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    C45Classifier,
    RealAdaBoostClassifier,
    diagnostics,
)
from hedgerow.tasks import read_table
from hedgerow.tasks.evaluation.comparison import fold_numbers


def labelled(path):
    table = read_table(shared(path))
    return table.iloc[:, :-1], table.iloc[:, -1]


def error_on_reference_folds(model, name):
    X, y = labelled(f"data/uci27/{name}.arff")
    folds = fold_numbers(y, 10, repeat=0)
    tested = [folds == fold for fold in range(10)]
    return (
        100
        * sum((model.fit(X[~rows], y[~rows]).predict(X[rows]) != y[rows]).sum() for rows in tested)
        / len(y)
    )


def test_the_first_repeat_has_the_reference_folds():
    peers = pd.read_csv(shared("reference/peer-errors.csv"), index_col="data")
    for name in ("glass", "labor", "vote"):
        assert round(error_on_reference_folds(C45Classifier(), name), 3) == peers.loc[name, "weka_j48"]


def test_ten_trees_do_as_well_as_wekas():
    for model in BaggingClassifier(None, 10, oob_score=False), AdaBoostClassifier(None, 10, algorithm="m1"):
        assert np.mean([error_on_reference_folds(model, name) for name in UCI27]) <= 14.1


def test_boosted_c45_on_letter():
    X, y = labelled("data/uci27/letter.arff")
    model = AdaBoostClassifier(n_estimators=100).fit(X[:16_000], y[:16_000])
    assert model.score(X[16_000:], y[16_000:]) >= 1 - 0.033
    assert diagnostics.margins(model, X[:16_000], y[:16_000]).min() > 0.4


def test_flipped_labels_are_the_suspects():
    X, y = labelled("data/uci27/letter.arff")
    random, labels = np.random.default_rng(0), y.cat.codes.to_numpy(copy=True)
    flipped = random.choice(len(y), 1000, replace=False)
    labels[flipped] = (labels[flipped] + random.integers(1, 26, 1000)) % 26
    found = diagnostics.suspects(AdaBoostClassifier().fit(X, labels), X, labels)
    assert found.index[:1000].isin(flipped).mean() >= 0.8


def test_boostexter_categorizes_raw_text():
    model = RealAdaBoostClassifier(
        "exponential", 100, max_depth=1, learning_rate=1, max_features=None, patience=None
    )
    model.fit(*labelled("data/forms/ReutersCorn-train.arff"))
    X, y = labelled("data/forms/ReutersCorn-test.arff")
    assert f1_score(y, model.predict(X), pos_label=model.classes_[1]) >= 0.92
