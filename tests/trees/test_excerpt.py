import numpy as np
import pytest
from made_up import every_storage

from hedgerow.ensemble import RealAdaBoostClassifier, local_shards
from hedgerow.ensemble.boosting import shortlist


@pytest.mark.parametrize("n_classes", [2, 3, 12])
def test_a_shortlist_grows_the_trees_that_a_table_of_only_its_columns_does(n_classes, monkeypatch):
    X, y = every_storage(3000, n_classes)
    model, left_out = RealAdaBoostClassifier(n_estimators=5, max_features=None), ["b", "colour", "street"]
    monkeypatch.setattr(shortlist, "draw", lambda *_: None)
    expected = model.fit(X.drop(columns=left_out), y).predict_proba(X)

    features = model.fit(X, y).schema_.features
    listed = np.flatnonzero([feature.column not in left_out for feature in features])
    monkeypatch.setattr(shortlist, "draw", lambda *_: listed)
    assert (model.fit(X, y).predict_proba(X) == expected).all()


def test_shortlists_give_one_model_on_any_number_of_threads(monkeypatch):
    X, y = every_storage(3000, 3)
    monkeypatch.setattr(local_shards, "_SHARD_ROWS", 500)
    models = [RealAdaBoostClassifier(n_estimators=20, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3)]
    assert models[0].digest_ == models[1].digest_
    assert models[0].score(X, y) > 0.8
