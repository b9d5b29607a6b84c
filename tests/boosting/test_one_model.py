"""Each method gives the same bytes on any number of threads, on a cluster, and after a resume."""

from dataclasses import replace

import dask.config
import numpy as np
import pytest
from dask_cluster import SMALL_SHARDS, SUBTREE_ROWS, Cluster, noisy_table, write_parts
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from hedgerow.ensemble import (
    AdaBoostClassifier,
    AutoClassifier,
    BaggingClassifier,
    C45Classifier,
    RealAdaBoostClassifier,
    from_bytes,
)
from hedgerow.ensemble.in_memory import encode_table
from hedgerow.ensemble.training import Journal
from hedgerow.tasks import fit

TREE = C45Classifier(subtree_rows=SUBTREE_ROWS)
AUTO = AutoClassifier(
    {
        "real": RealAdaBoostClassifier(n_estimators=5),
        "bagged": BaggingClassifier(TREE, 2),
        "boosted": AdaBoostClassifier(TREE, 2),
    }
)
METHODS = {
    "m2": AdaBoostClassifier(TREE, 3, algorithm="m2"),
    "oc": AdaBoostClassifier(C45Classifier(max_depth=2), 4, algorithm="oc", resample=True, calibrate=True),
    "quinlan": AdaBoostClassifier(TREE, 3, voting="confidence", stop_at_zero_error=True, within_class=True),
    "groups": RealAdaBoostClassifier(n_estimators=4, label_groups=2),
    "auto": AUTO,
}
each_method = pytest.mark.parametrize("model", METHODS.values(), ids=METHODS)


@pytest.fixture(scope="module")
def client():
    cluster = Cluster()
    cluster.resize(2)
    with dask.config.set(SMALL_SHARDS):
        yield cluster.client
    cluster.close()


def in_memory(model, table, n_jobs=1):
    return clone(model).set_params(n_jobs=n_jobs).fit(table.drop(columns="y"), table.y)


@each_method
def test_threads(model):
    table = noisy_table(52_000).fillna({"a": 0, "colour": "red"})
    assert in_memory(model, table).to_bytes() == in_memory(model, table, n_jobs=2).to_bytes()


@pytest.mark.parametrize(("name", "n_rows"), [*((name, 3000) for name in METHODS), ("auto", 11_000)])
def test_cluster(name, n_rows, client, tmp_path):
    table = noisy_table(n_rows)
    model = fit(clone(METHODS[name]), write_parts(table, tmp_path, 5), "y", client=client)
    assert from_bytes(model.to_bytes()).digest_ == in_memory(METHODS[name], table).digest_


@pytest.mark.parametrize("kind", [BaggingClassifier, AdaBoostClassifier])
def test_scikit_learn_members_on_a_cluster(kind, client, tmp_path):
    table, model = noisy_table(3000), kind(LogisticRegression(), 3)
    fitted = fit(
        clone(model), write_parts(table, tmp_path, 5), "y", client=client, checkpoint=str(tmp_path / "c")
    )
    np.testing.assert_allclose(fitted.predict_proba(table), in_memory(model, table).predict_proba(table))


class Remembering(Journal):
    def __init__(self, trees):
        self.trees, self.new = dict(trees), 0

    def recall(self, stage, index):
        return self.trees.get((stage, index))

    def record(self, stage, index, tree):
        self.trees[stage, index] = tree
        self.new += 1


@each_method
def test_finished_trees_are_replayed(model):
    table = noisy_table(1500)
    training = encode_table(table.drop(columns="y"), table.y, None, None, model.bins, 1)
    first = Remembering({})
    digest = clone(model).learn(replace(training, journal=first)).digest_
    second = Remembering(list(first.trees.items())[:-2])
    assert clone(model).learn(replace(training, journal=second)).digest_ == digest
    assert second.new == 2
