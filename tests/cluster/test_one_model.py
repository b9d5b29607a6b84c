"""The model does not depend on workers, threads, files or the form of the data."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from unittest import mock

import dask.config
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_cluster import digest_in_memory, learner, noisy_table, wait_until, write_parts
from distributed import Client
from sklearn.tree import DecisionTreeClassifier

from hedgerow.ensemble import (
    AdaBoostClassifier,
    AutoClassifier,
    BaggingClassifier,
    C45Classifier,
    RealAdaBoostClassifier,
)
from hedgerow.ensemble.errors import DataError, SettingsError
from hedgerow.tasks import fit, map_partitions
from hedgerow.tasks.cluster import table as table_module
from hedgerow.tasks.cluster.wire import Wire

LEARNERS = ["c45", "bagging", "adaboost", "real"]


def default_learners():
    return [
        C45Classifier(),
        BaggingClassifier(n_estimators=2),
        AdaBoostClassifier(n_estimators=2),
        RealAdaBoostClassifier(n_estimators=3),
    ]


@pytest.fixture(scope="module")
def sorted_case(tmp_path_factory):
    """Rows in order of class, so that most partitions have one class, and their digests in memory."""

    @cache
    def case(n_rows):
        frame = noisy_table(n_rows).sort_values("y", kind="stable")
        folders = {count: write_parts(frame, tmp_path_factory.mktemp("parts"), count) for count in (1, 7, 50)}
        return folders, [digest_in_memory(model, frame) for model in default_learners()]

    return case


def test_shortlists_of_a_wide_table_are_the_same_on_workers(cluster, tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).integers(9, size=(12_000, 300))).add_prefix("noise ")
    frame, model = noisy_table(12_000).join(noise), RealAdaBoostClassifier(n_estimators=12)
    expected = digest_in_memory(model, frame)
    assert fit(model, write_parts(frame, tmp_path, 5), "y", client=cluster.resize(2)).digest_ == expected


@pytest.mark.parametrize("n_rows", [3_000, 151_000])
@pytest.mark.parametrize("partitions", [1, 7, 50])
@pytest.mark.parametrize("workers", [1, 2, 3])
def test_any_workers_and_partitions(cluster, sorted_case, workers, partitions, n_rows):
    folders, expected = sorted_case(n_rows)
    client = cluster.resize(workers)
    with dask.config.set({"hedgerow.rows-per-worker": 50_000}):
        models = [fit(model, folders[partitions], "y", client=client) for model in default_learners()]
    assert [model.digest_ for model in models] == expected


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_without_a_cluster(sorted_case, n_jobs):
    folders, expected = sorted_case(151_000)
    models = [fit(model.set_params(n_jobs=n_jobs), folders[7], "y") for model in default_learners()]
    assert [model.digest_ for model in models] == expected


def test_without_a_cluster_dask_is_not_imported(files):
    script = f"""
import sys
import hedgerow.tasks
assert not {{"dask", "pandas"}} & set(sys.modules)
from hedgerow.ensemble import C45Classifier
hedgerow.tasks.fit(C45Classifier(), {files!r}, "y")
assert not {{"dask", "distributed", "prefect"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", LEARNERS)
def test_answers_are_added_through_a_tree_of_uneven_workers(cluster, files, undisturbed, name):
    if len(cluster.workers) != 7:
        cluster.resize(6)
        cluster.add(nthreads=3)
    assert fit(learner(name), files, "y", client=cluster.client).digest_ == undisturbed(name)


@pytest.mark.parametrize("form", ["pandas", "dask", "csv"])
@pytest.mark.parametrize("on_cluster", [False, True])
def test_forms_of_data(cluster, table, undisturbed, tmp_path, form, on_cluster):
    table.to_csv(tmp_path / "rows.csv", index=False)
    data = {"pandas": table, "dask": dd.from_pandas(table, npartitions=5), "csv": tmp_path / "rows.csv"}[form]
    client = cluster.resize(2) if on_cluster else None
    assert fit(learner("adaboost"), data, "y", client=client).digest_ == undisturbed("adaboost")


def test_the_models_column_types_reach_the_reader(tmp_path):
    (tmp_path / "rows.csv").write_text("zip,y\n" + "10115,a\n80331,b\n" * 5000 + "abroad,a\n")
    model = fit(C45Classifier(column_types={"zip": "category"}), tmp_path / "rows.csv", "y")
    assert model.schema_.features[0].categories == ("10115", "80331", "abroad")


def test_many_fragments_share_calls(cluster, table, undisturbed, tmp_path, monkeypatch):
    monkeypatch.setattr(table_module, "_MOST_BATCHES", 4)
    folder = write_parts(table, tmp_path, 50)
    assert fit(learner("real"), folder, "y", client=cluster.resize(2)).digest_ == undisturbed("real")


@pytest.mark.parametrize("name", LEARNERS)
def test_weights_text_a_filter_and_unlabelled_rows(cluster, table, tmp_path, name):
    random = np.random.default_rng(1)
    words = random.choice(["late", "fine", "lost", "bag", "crew", "seat"], (len(table), 5))
    frame = table.assign(w=random.integers(4, size=len(table)) / 2, y=table.y.mask(table.d > 2))
    frame["note"] = [
        " ".join([*row, label]) for row, label in zip(words, table.y.shift(fill_value="no"), strict=True)
    ]
    model = learner(name, 3).set_params(column_types={"note": "text"})
    kept = frame[(frame.c > -1) & frame.y.notna()]
    expected = model.fit(kept.drop(columns=["y", "w"]), kept.y, kept.w).digest_

    folder, client = write_parts(frame, tmp_path, 7), cluster.resize(2)
    assert fit(model, folder, "y", client=client, weight="w", keep=lambda f: f[f.c > -1]).digest_ == expected


def test_foreign_learners_and_blends(cluster, table, files):
    client, stump = cluster.resize(2), DecisionTreeClassifier(max_depth=2)
    candidates = {name: learner(name, 3) for name in ("bagging", "adaboost", "real")}
    for model in (BaggingClassifier(stump, 3), AdaBoostClassifier(stump, 3), AutoClassifier(candidates)):
        expected = model.fit(table.drop(columns="y"), table.y).predict_proba(table)
        np.testing.assert_array_equal(fit(model, files, "y", client=client).predict_proba(table), expected)


def test_early_stopping_is_one_decision(cluster, table, files):
    model = RealAdaBoostClassifier(n_estimators=60, learning_rate=1.0, patience=3)
    expected = digest_in_memory(model, table)
    assert len(model.committees_[0].trees) < 60
    assert fit(model, files, "y", client=cluster.resize(3)).digest_ == expected


@pytest.mark.parametrize("groups", [None, 2])
def test_a_round_is_one_trip_from_the_driver(cluster, table, files, groups):
    model, trips = learner("real").set_params(label_groups=groups), []
    expected = digest_in_memory(model, table)

    def progress(stage, done, total):
        if stage == "trees" and done:
            trips.append(send.call_count)

    with mock.patch.object(Wire, "send", autospec=True, side_effect=Wire.send) as send:
        assert fit(model, files, "y", client=cluster.resize(3), progress=progress).digest_ == expected
    assert np.diff(trips).tolist() == [1] * 5


def test_later_rounds_share_a_trip(cluster, table, files):
    model, trips = learner("real", 40), {}
    expected = digest_in_memory(model, table)

    def progress(stage, done, total):
        if stage == "trees" and done:
            trips[done] = send.call_count

    with mock.patch.object(Wire, "send", autospec=True, side_effect=Wire.send) as send:
        assert fit(model, files, "y", client=cluster.resize(2), progress=progress).digest_ == expected
    assert list(trips) == list(range(1, 41))
    assert len(set(trips.values())) < 40


def test_through_the_scheduler_when_workers_are_out_of_reach(cluster, files, undisturbed):
    cluster.resize(3)
    with Client(cluster.address, direct_to_workers=False, set_as_default=False) as client:
        assert fit(learner("adaboost"), files, "y", client=client).digest_ == undisturbed("adaboost")
        assert list(client.rpc.available) == [cluster.address]


def test_two_trainings_share_a_cluster_and_leave_nothing(cluster, files, undisturbed):
    client = cluster.resize(2)
    with ThreadPoolExecutor(3) as pool:
        digests = list(pool.map(lambda name: fit(learner(name), files, "y", client=client).digest_, LEARNERS))
    assert digests == [undisturbed(name) for name in LEARNERS]
    wait_until(cluster.is_idle)


def test_a_table_that_is_one_job_stays_on_one_worker(cluster):
    held = []

    def progress(stage, done, total):
        held.append(sorted(cluster.holders()))

    with dask.config.set({"hedgerow.rows-per-worker": 50_000}):
        fit(
            C45Classifier(max_depth=1), noisy_table(100_000), "y", client=cluster.resize(2), progress=progress
        )
    assert [shards > 0 for shards in held[-1]] == [False, True]  # A worker has a shard for each thread.


@pytest.mark.parametrize("on_cluster", [False, True])
def test_bad_input_is_named(cluster, table, files, on_cluster):
    client = cluster.resize(2) if on_cluster else None
    with pytest.raises(DataError, match="colour"):
        fit(C45Classifier(), files, "color", client=client)
    with pytest.raises(DataError, match="no labelled rows"):
        fit(C45Classifier(), table.iloc[:0], "y", client=client)
    with pytest.raises(SettingsError, match="min_cases"):
        fit(C45Classifier(min_cases=-1), "no such file", "y", client=client)
    with pytest.raises(SettingsError, match="DecisionTreeClassifier"):
        fit(DecisionTreeClassifier(), files, "y", client=client)
    with pytest.raises(ZeroDivisionError):
        fit(C45Classifier(), dd.from_map(lambda n: pd.DataFrame({"y": [1 // n]}), [1, 0]), "y", client=client)
    wait_until(cluster.is_idle)


@pytest.mark.parametrize("direct", [True, False])
def test_large_trees_reach_every_worker(cluster, direct):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(120_000, 3)), columns=list("abc"))
    noise["y"] = random.integers(10, size=len(noise))
    model = AdaBoostClassifier(C45Classifier(prune=False, mdl_correction=False), 2)
    expected = digest_in_memory(model, noise)
    assert model.committees_[0].trees[0].nodes.nbytes > 2**20
    cluster.resize(4)
    with Client(cluster.address, direct_to_workers=direct, set_as_default=False) as client:
        assert fit(model, noise, "y", client=client).digest_ == expected


@pytest.mark.parametrize("direct", [True, False])
def test_large_answers_arrive_as_kernels_need_them(cluster, table, direct):
    def arrays(frame):
        random = np.random.default_rng(0)
        return [
            random.integers(200, size=(1001, 1101), dtype=kind) for kind in (np.uint8, np.int64, np.uint8)
        ]

    cluster.resize(1)
    with Client(cluster.address, direct_to_workers=direct, set_as_default=False) as client:
        (answer,) = map_partitions(arrays, table, client=client)
    for arrived, sent in zip(answer, arrays(table), strict=True):
        np.testing.assert_array_equal(arrived, sent, strict=True)
        assert arrived.flags.behaved
