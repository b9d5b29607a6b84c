"""The same rows, settings and seed give the same bytes, however the work is divided and on any CPU."""

import json
import os
import platform
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import mixed_table
from sklearn.base import clone

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier, RealAdaBoostClassifier
from hedgerow.ensemble.in_memory import encode_table
from hedgerow.ensemble.local_shards import LocalShards
from hedgerow.ensemble.shards import Shard
from hedgerow.ensemble.threads import Threads
from hedgerow.ensemble.training import Journal
from hedgerow.ensemble.tree import in_one_call, jobs, levels


def learners(**tree):
    return [
        C45Classifier(**tree),
        C45Classifier(subsets=True, max_features=3, calibrate=True, class_weight="balanced", **tree),
        BaggingClassifier(C45Classifier(**tree), 2),
        AdaBoostClassifier(C45Classifier(**tree), 3),
        AdaBoostClassifier(C45Classifier(max_depth=3, **tree), 3, resample=True),
        RealAdaBoostClassifier(n_estimators=4, max_samples=0.4),
        RealAdaBoostClassifier("exponential", 4),
        RealAdaBoostClassifier(n_estimators=4, label_groups=2),
    ]


SMALL_NODES = learners(subtree_rows=200)


def encoded(model, n_rows=3000):
    X, y = mixed_table(n_rows)
    return encode_table(X, y, np.random.default_rng(0).lognormal(size=n_rows), None, model.bins, 1)


@pytest.mark.parametrize("n_rows", [60_000, 110_000])
@pytest.mark.parametrize("model", learners(), ids=repr)
def test_threads_change_no_byte(model, n_rows):
    X, y = mixed_table(n_rows, missing=0.01)
    one, two = (clone(model).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert one.digest_ == two.digest_
    assert one.to_bytes() == two.to_bytes()


@given(model=st.sampled_from(SMALL_NODES), cuts=st.sets(st.integers(1, 2999), min_size=1, max_size=6))
def test_shards_may_be_cut_anywhere(model, cuts):
    whole = encoded(model)
    rows, binning = whole.shards.shards[0].rows, whole.shards.binning
    shards = [Shard(rows.slice(start, stop), binning) for start, stop in pairwise([0, *sorted(cuts), 3000])]
    cut = replace(whole, shards=LocalShards(shards, binning, Threads(2)))
    assert clone(model).learn(cut).digest_ == clone(model).learn(whole).digest_


@pytest.mark.parametrize("model", SMALL_NODES, ids=repr)
def test_the_budget_for_histograms_changes_no_split(model, monkeypatch):
    expected = clone(model).learn(encoded(model)).digest_
    monkeypatch.setattr(levels, "HISTOGRAM_BYTES", 1)
    monkeypatch.setattr(jobs, "HISTOGRAM_BYTES", 1)
    monkeypatch.setattr(in_one_call, "_MOST_ROWS", 0)
    assert clone(model).learn(encoded(model)).digest_ == expected


@pytest.mark.parametrize("settings", [{}, {"subsets": True}, {"max_features": 2}, {"max_bins": 32}])
def test_levels_and_subtree_jobs_grow_the_same_tree(settings):
    X, y = mixed_table(5000, missing=0)
    whole, by_levels = (
        C45Classifier(subtree_raising=False, subtree_rows=limit, **settings).fit(X, y)
        for limit in (5000, 100)
    )
    assert whole.get_n_leaves() > 50
    assert whole.to_text() == by_levels.to_text()


@pytest.mark.parametrize("n_columns", [3, 4, 9])
def test_long_shards_counted_by_columns_agree_with_short_ones_counted_by_rows(n_columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, n_columns))
    y = np.digitize(X @ np.linspace(1, 2, n_columns) + random.normal(size=len(X)), [-1, 1])
    model = AdaBoostClassifier(
        C45Classifier(max_depth=1, max_bins=255, subtree_rows=100), 12, algorithm="samme"
    )
    whole = encode_table(X, y, None, None, model.bins, 1)
    rows, binning = whole.shards.shards[0].rows, whole.shards.binning
    short = [Shard(rows.slice(start, start + 2000), binning) for start in range(0, len(X), 2000)]
    cut = replace(whole, shards=LocalShards(short, binning, Threads(1)))
    assert clone(model).learn(cut).digest_ == clone(model).learn(whole).digest_


class Remembering(Journal):
    def __init__(self, trees=()):
        self.trees, self.grown = dict(trees), 0

    def recall(self, stage, index):
        return self.trees.get((stage, index))

    def record(self, stage, index, tree):
        self.trees[stage, index] = tree
        self.grown += 1


@pytest.mark.parametrize("model", SMALL_NODES, ids=repr)
def test_replaying_finished_trees_continues_the_same_training(model):
    first = Remembering()
    expected = clone(model).learn(replace(encoded(model), journal=first)).digest_
    resumed = Remembering(list(first.trees.items())[:-1])
    assert clone(model).learn(replace(encoded(model), journal=resumed)).digest_ == expected
    assert resumed.grown == 1


def test_the_seed_matters():
    X, y = mixed_table(500)
    assert (
        len({BaggingClassifier(n_estimators=2, random_state=seed).fit(X, y).digest_ for seed in (0, 1)}) == 2
    )


def digests(table):
    with np.load(table) as arrays:
        X, y = arrays["X"], arrays["y"]
    tables = (X[:3000], y[:3000]), (X, y)
    return [model.fit(*table).digest_ for table in tables for model in learners()]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="masks the features of x86 CPUs")
def test_a_cpu_without_vector_or_fma_instructions_gives_the_same_digests(tmp_path):
    X, y = mixed_table(101_000, missing=0.01, decimals=12)
    np.savez(tmp_path / "table.npz", X=X.select_dtypes("number"), y=y.cat.codes)
    masks = {
        "NUMBA_CPU_NAME": "x86-64",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": " ".join(np.show_config("dicts")["SIMD Extensions"]["found"]),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX2,-AVX,-FMA",
    }
    program = f"import json, runpy; print(json.dumps(runpy.run_path({__file__!r})['digests']('table.npz')))"
    support = str(Path(__file__).parents[1] / "support")
    environment = os.environ | masks | {"PYTHONPATH": os.pathsep.join([support, os.getenv("PYTHONPATH", "")])}
    masked = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True
    )
    assert json.loads(masked.stdout or "null") == digests(tmp_path / "table.npz"), masked.stderr
