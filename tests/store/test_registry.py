import json

import pytest
from customers import customers
from s3fs import S3FileSystem

from hedgerow.ensemble import C45Classifier
from hedgerow.ensemble.errors import ModelFormatError, SettingsError
from hedgerow.tasks.store import Registry, StoreError


@pytest.fixture(scope="module")
def models():
    tables = [customers(300, seed) for seed in range(3)]
    return [C45Classifier().fit(table.drop(columns="churned"), table.churned) for table in tables]


@pytest.fixture(params=["disk", "s3"])
def registry(request, tmp_path):
    return Registry(tmp_path if request.param == "disk" else f"{request.getfixturevalue('bucket')}/models")


def promote_all(registry, models):
    for model in models:
        registry.promote("churn", registry.add("churn", model))


def test_the_champion_loads_by_default_and_any_version_by_number(registry, models):
    promote_all(registry, models[:2])
    assert registry.add("churn", models[2], {"note": "spare"}) == 3
    assert (registry.names(), registry.versions("churn")) == (["churn"], [1, 2, 3])
    assert registry.load("churn").digest_ == models[1].digest_
    assert registry.load("churn", version=3).digest_ == models[2].digest_
    assert registry.manifest("churn", 3)["note"] == "spare"


def test_rollbacks_go_further_and_further_back(registry, models):
    promote_all(registry, models)
    assert [registry.rollback("churn"), registry.rollback("churn")] == [2, 1]
    with pytest.raises(StoreError, match="no earlier champion"):
        registry.rollback("churn")
    registry.promote("churn", 3)
    history = registry.history("churn")
    assert [history.status(version) for version in (1, 2, 3)] == ["retired", "rolled back", "champion"]
    assert [history.withdrawn(model.digest_) for model in models] == [None, 2, None]
    assert registry.rollback("churn") == 1


def test_clean_spares_the_champion_and_its_rollback_target(registry, models):
    promote_all(registry, models * 2)
    registry.rollback("churn")
    registry.rollback("churn")
    assert registry.clean("churn", keep=1) == [1, 2, 5]
    assert registry.clean("churn", keep=0) == [6]
    assert registry.versions("churn") == [3, 4]
    assert registry.rollback("churn") == 3
    assert registry.add("churn", models[0]) == 7, "a number is never used twice"
    assert 7 not in registry.clean("churn", keep=0), "its run may be about to promote it"
    with pytest.raises(StoreError, match="no version 2"):
        registry.promote("churn", 2)


def test_a_version_promoted_during_a_clean_up_is_spared(tmp_path, models, monkeypatch):
    registry = Registry(tmp_path)
    promote_all(registry, models)
    chosen = registry.expendable("churn", 0)
    registry.promote("churn", 1)
    monkeypatch.setattr(registry, "expendable", lambda *_: chosen)
    assert (chosen, registry.clean("churn", 0)) == ([1], [])
    assert registry.load("churn").digest_ == models[0].digest_


@pytest.mark.parametrize("name", ["..", "../x", "a/b", "/etc", "a\\b", "", ".hidden", "a*", "a\n", "x" * 101])
def test_a_name_cannot_reach_outside_the_store(tmp_path, models, name):
    registry = Registry(tmp_path / "store")
    for action in (
        lambda: registry.add(name, models[0]),
        lambda: registry.load(name),
        lambda: registry.rollback(name),
        lambda: registry.clean(name, 0),
        lambda: registry.drop_checkpoints(name),
    ):
        with pytest.raises(SettingsError, match="cannot name a model"):
            action()
    assert not list(tmp_path.iterdir())


def test_a_misspelt_name_gets_a_suggestion(registry, models):
    promote_all(registry, models[:1])
    with pytest.raises(StoreError, match="did you mean 'churn'"):
        registry.load("chrun")


def test_a_store_that_ignores_create_only_writes_is_refused(bucket, models, monkeypatch):
    send = S3FileSystem._call_s3
    monkeypatch.setattr(S3FileSystem, "_call_s3", lambda *call, IfNoneMatch=None, **rest: send(*call, **rest))
    with pytest.raises(StoreError, match="ignores create-only writes"):
        Registry(bucket).add("churn", models[0])
    assert Registry(bucket).names() == []


def test_a_missing_bucket_is_named(s3_server):
    with pytest.raises(StoreError, match="s3://no-such-bucket"):
        Registry("s3://no-such-bucket").check_writable("churn")


@pytest.mark.parametrize("file", ["log/000001.json", "versions/000001/manifest.json"])
def test_newer_and_damaged_records_are_refused_by_name(tmp_path, models, file):
    promote_all(Registry(tmp_path), models[:1])
    path = tmp_path / "churn" / file
    record = json.loads(path.read_text())
    assert record["format"] == 1
    path.write_text(json.dumps(record | {"format": 2}))
    with pytest.raises(StoreError, match=f"{file} was written by a newer"):
        Registry(tmp_path).load("churn")
    path.write_text(json.dumps(record)[:-9])
    with pytest.raises(StoreError, match=f"{file} is damaged"):
        Registry(tmp_path).load("churn")


def test_a_swapped_model_is_neither_loaded_nor_rolled_back_to(tmp_path, models):
    registry = Registry(tmp_path)
    promote_all(registry, models[:2])
    (tmp_path / "churn/versions/000001/model.bin").write_bytes(models[2].to_bytes())
    with pytest.raises(ModelFormatError, match="not the model that its manifest describes"):
        registry.rollback("churn")
    assert registry.champion("churn") == 2
