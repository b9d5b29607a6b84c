"""`predict` and `map_partitions`."""

import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_cluster import learner, wait_until

from hedgerow.ensemble import C45Classifier, RealAdaBoostClassifier
from hedgerow.ensemble.errors import DataError
from hedgerow.tasks import fit, map_partitions, predict


@pytest.fixture(scope="module")
def model(table):
    return fit(learner("bagging"), table, "y")


@pytest.mark.parametrize("form", ["files", "pandas", "dask"])
@pytest.mark.parametrize("on_cluster", [False, True])
def test_predictions_equal_the_models(cluster, model, table, files, form, on_cluster):
    data = {"files": files, "pandas": table, "dask": dd.from_pandas(table, npartitions=4)}[form]
    client = cluster.resize(2) if on_cluster else None
    lazy = predict(model, data, client=client)
    scored = lazy.compute(scheduler=client or "synchronous")
    added = ["prediction", "probability_high", "probability_low", "probability_mid"]
    assert list(scored) == list(lazy.columns) == [*table, *added]
    assert scored.prediction.dtype == lazy.prediction.dtype
    assert list(scored.prediction) == list(model.predict(table))
    np.testing.assert_array_equal(scored[added[1:]], model.predict_proba(table))
    np.testing.assert_array_equal(scored.b, table.b)


def test_integer_classes_and_repeated_index_values(table):
    frame = table.assign(y=(table.y == "low").astype(int)).set_axis([0] * len(table))
    model = fit(C45Classifier(), frame, "y")
    scored = predict(model, frame).compute(scheduler="synchronous")
    np.testing.assert_array_equal(scored.prediction, model.predict(frame), strict=True)


def test_several_labels(cluster, table):
    frame = pd.concat([table.drop(columns="y"), pd.get_dummies(table.y, dtype=int)], axis=1)
    model = fit(RealAdaBoostClassifier(n_estimators=3), frame, ["low", "high"], client=cluster.resize(2))
    scored = predict(model, frame).compute(scheduler="synchronous")
    np.testing.assert_array_equal(scored[["prediction_low", "prediction_high"]], model.predict(frame))


def test_no_column_is_overwritten(model, table):
    with pytest.raises(DataError, match="already has a column named 'prediction'"):
        predict(model, table.assign(prediction=0))


@pytest.mark.parametrize("on_cluster", [False, True])
def test_partitions_come_in_order(cluster, table, files, on_cluster):
    client = cluster.resize(3) if on_cluster else None
    parts = map_partitions(lambda frame, column: frame[column], files, "b", client=client)
    np.testing.assert_array_equal(pd.concat(parts), table.b)


def test_arguments_reach_each_worker_once(cluster, files):
    seen = set(
        map_partitions(lambda _, big: (os.getpid(), id(big)), files, np.ones(9), client=cluster.resize(2))
    )
    assert len(seen) == len({pid for pid, _ in seen}) == 2


def test_mapping_outlives_its_workers(cluster, table):
    parts = []
    for part in map_partitions(
        lambda f: f.b, dd.from_pandas(table, npartitions=40), client=cluster.resize(2)
    ):
        parts.append(part)
        if len(parts) == 2:
            cluster.resize(0)
            cluster.add(wait=False)
    np.testing.assert_array_equal(pd.concat(parts), table.b)


def test_an_abandoned_mapping_frees_the_cluster(cluster, files):
    next(map_partitions(len, files, client=cluster.resize(2)))
    wait_until(cluster.is_idle)
