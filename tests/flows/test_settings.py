import re
from pathlib import Path
from typing import get_args

import pytest

from hedgerow.ensemble.errors import SettingsError
from hedgerow.flows.estimators import ESTIMATORS, estimator_to_train
from hedgerow.flows.settings import METHODS, MetricName, Settings, Table, load_settings
from hedgerow.tasks.evaluation.metrics import METRICS

REFERENCE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()


def from_toml(text, *layers):
    Path("project").mkdir(exist_ok=True)
    Path("project/h.toml").write_bytes(text.encode())
    return load_settings("project/h.toml", *layers)


def test_flags_override_the_environment_which_overrides_the_file(monkeypatch):
    monkeypatch.setenv("HEDGEROW_NAME", "2024")
    monkeypatch.setenv("HEDGEROW_HOLDOUT__FRACTION", "0.3")
    monkeypatch.setenv("HEDGEROW_MODEL__MAX_DEPTH", "3")
    monkeypatch.setenv("HEDGEROW_METHOD", "real")
    monkeypatch.setenv("HEDGEROW_SCHEDULER_PORT", "tcp://10.0.0.1:8786")  # as Kubernetes sets it
    settings = from_toml(
        'name = "file"\n[holdout]\nfraction = 0.1\nsalt = "s"', {"method": "c45", "name": None}
    )
    assert (settings.name, settings.method, settings.model) == ("2024", "c45", {"max_depth": 3})
    assert (settings.holdout.fraction, settings.holdout.salt) == (0.3, "s")


def test_paths_in_a_file_are_relative_to_it_however_it_was_saved():
    settings = from_toml('\ufeffdata = ["rows/*.csv", "s3://b/x.csv"]\r\n[score]\r\nout = "../out.csv"\r\n')
    assert settings.data == (str(Path("project/rows/*.csv").absolute()), "s3://b/x.csv")
    assert settings.store == str(Path("project/hedgerow-store").absolute())
    assert settings.score.out == str(Path("out.csv").absolute())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('traget = "y"', "did you mean 'target'"),
        ("[holdout]\nfractoin = 0.1", "did you mean 'holdout.fraction'"),
        ('[cluster.tls]\ncafile = "x"', "did you mean 'cluster.tls.ca_file'"),
        ("[holdout]\nfraction = 20", "'holdout.fraction': Input should be less than 1"),
        ('method = "forest"', "'method': Input should be 'auto', 'c45'"),
        ('name = "../x"', "cannot name a model"),
        ('target = "y"\n[holdout]\nkey = "y"', "cannot decide which rows are held out"),
        ("target = y", "h.toml is not TOML in UTF-8.*line 1"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(SettingsError, match=message):
        from_toml(text)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        ("a/Churn 2024.csv.gz", "Churn-2024"),
        ("s3://bucket/rows/*.parquet", "rows"),
        ("exports/churn/", "churn"),
        ("./sales-*.csv", "sales"),
        ("../*.csv", "model"),
    ],
)
def test_the_data_names_the_model(data, name):
    assert load_settings(None, {"data": data}).model_name == name


def test_the_model_table_reaches_nested_estimators_and_suggests_their_keys():
    model = estimator_to_train("adaboost", {"n_estimators": 7, "estimator": {"max_depth": 2}}, {})
    assert (model.n_estimators, model.estimator.max_depth, model.calibrate) == (7, 2, True)
    assert not estimator_to_train("c45", {"calibrate": False}, {}).calibrate
    with pytest.raises(SettingsError, match=r"did you mean 'model\.estimator\.max_depth'"):
        estimator_to_train("bagging", {"estimator": {"maxdepth": 2}}, {})


def test_the_choices_are_those_that_exist():
    assert (set(METHODS), set(get_args(MetricName))) == (set(ESTIMATORS), set(METRICS))


def test_the_reference_lists_every_setting_and_its_example_is_valid():
    def keys(table, prefix=""):
        for name, field in table.model_fields.items():
            is_table = isinstance(field.default, Table)
            yield from keys(field.annotation, f"{name}.") if is_table else [prefix + (field.alias or name)]

    assert [key for key in keys(Settings) if f"`{key}`" not in REFERENCE] == []
    example = from_toml(re.search(r"```toml\n(.*?)```", REFERENCE, re.DOTALL)[1])
    assert estimator_to_train(example.method, example.model, example.column_types).n_estimators == 200
