"""Every row of the 27 sets, in every engine.

By default each set is tried with one tree and with one kind of ensemble, in turn, and SQLite gets 500 rows.
HEDGEROW_FULL=1 runs every kind on every set, and every row.
"""

import os

import numpy as np
import pytest
from engines import check_onnx, sql_predictions
from public_data import UCI27, shared
from sklearn.base import clone

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier, RealAdaBoostClassifier
from hedgerow.tasks import read_table

FULL = bool(os.environ.get("HEDGEROW_FULL"))
ENSEMBLES = {
    "bagging": BaggingClassifier(n_estimators=10),
    "majority": BaggingClassifier(C45Classifier(subsets=True), 10, voting="majority"),
    "adaboost": AdaBoostClassifier(n_estimators=10),
    "confidence": AdaBoostClassifier(n_estimators=10, voting="confidence"),
    "m2": AdaBoostClassifier(n_estimators=10, algorithm="m2"),
    "oc": AdaBoostClassifier(n_estimators=10, algorithm="oc"),
    "real": RealAdaBoostClassifier(n_estimators=10),
}
CASES = [
    (name, kind)
    for turn, name in enumerate(UCI27)
    for kind in ("tree", *(ENSEMBLES if FULL else [list(ENSEMBLES)[turn % len(ENSEMBLES)]]))
]


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_exports_give_the_models_predictions(name, kind):
    table = read_table(shared(f"data/uci27/{name}.arff"))
    X = table.iloc[:, :-1]
    model = clone(ENSEMBLES.get(kind, C45Classifier())).fit(X, table.iloc[:, -1])
    expected, in_sqlite = model.predict(X), slice(None if FULL else 500)
    np.testing.assert_array_equal(sql_predictions(model, X, "duckdb"), expected)
    np.testing.assert_array_equal(sql_predictions(model, X[in_sqlite], "sqlite"), expected[in_sqlite])
    assert not check_onnx(model, X)[X.notna().all(axis=1)].any()
