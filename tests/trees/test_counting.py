"""The quicker ways to count a confidence-rated tree's cases give the trees that the plain way does."""

import numpy as np
import pandas as pd
import pytest
from made_up import every_storage

from hedgerow.ensemble import RealAdaBoostClassifier, local_shards
from hedgerow.ensemble.in_memory import encode_table
from hedgerow.ensemble.tree import flags, in_one_call


@pytest.mark.parametrize("n_classes", [2, 3, 12])
@pytest.mark.parametrize("max_features", ["auto", 2])
@pytest.mark.parametrize("left_out", [[], ["note"]])
def test_one_call_grows_the_trees_that_levels_do(n_classes, max_features, left_out, monkeypatch):
    X, y = every_storage(1000, n_classes)
    X, model = X.drop(columns=left_out), RealAdaBoostClassifier(n_estimators=4, max_features=max_features)
    digests = {model.fit(X, y).digest_}
    monkeypatch.setattr(in_one_call, "HISTOGRAM_BYTES", 50_000)  # Room for a few histograms, or none.
    digests.add(model.fit(X, y).digest_)
    monkeypatch.setattr(in_one_call, "_MOST_ROWS", 0)
    assert digests == {model.fit(X, y).digest_}


def with_flags(n_classes, left_out):
    """Some are True or False and some 0 or 1. One is common, and one has a gap near the end."""
    X, y = every_storage(2000, n_classes)
    towns = np.random.default_rng(2).integers(8, size=len(X)) + y.cat.codes.to_numpy(int)
    numbers = pd.get_dummies(towns, prefix="town", dtype=float).assign(common=X.a > 0)
    numbers.loc[1990, "town_4"] = np.nan
    return pd.concat([X.drop(columns=["place", *left_out]), pd.get_dummies(X.place), numbers], axis=1), y


@pytest.mark.parametrize("n_classes", [2, 12])
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("left_out", [[], ["note"], ["note", "shop", "street"]])
def test_flags_counted_as_terms_change_no_tree(n_classes, n_jobs, left_out, monkeypatch):
    X, y = with_flags(n_classes, left_out)
    monkeypatch.setattr(local_shards, "_SHARD_ROWS", 500)
    model = RealAdaBoostClassifier(n_estimators=6, n_jobs=n_jobs)
    as_terms = model.fit(X, y).digest_
    monkeypatch.setattr(flags, "_FEWEST_FLAGS", np.inf)
    assert model.fit(X, y).digest_ == as_terms


def test_only_rare_flags_with_no_gap_in_the_shard_become_terms(monkeypatch):
    X, y = with_flags(2, ["note"])
    monkeypatch.setattr(local_shards, "_SHARD_ROWS", 500)
    halves = encode_table(X, y, None, None, lambda _: 255, 2).shards.shards
    assert [flags.for_counting(shard).layout.n_terms for shard in halves] == [12 + 9, 12 + 8]
