import re

import pytest
from customers import command_error, command_json, customers, run_command
from engines import DATABASES, onnx_session
from mixed_models import mixed_model

from hedgerow.ensemble import BaggingClassifier
from hedgerow.ensemble.export import ExportError, to_dot
from hedgerow.tasks import Registry

X = customers(300).drop(columns=["customer", "churned"])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    registry = Registry(tmp_path_factory.mktemp("store"))
    registry.promote(
        "churn", registry.add("churn", BaggingClassifier(n_estimators=2).fit(X, customers(300)["churned"]))
    )
    return registry


@pytest.fixture
def words(store, tmp_path):
    return "export", "churn", "--store", store.url(), "--out", tmp_path / "out"


@pytest.mark.parametrize("dialect", DATABASES)
def test_sql(words, store, dialect):
    result = command_json(
        *words, "--format", "sql", "--table", "rows", "--dialect", dialect, "--column", "guess"
    )
    assert (result["version"], result["bytes"]) == (1, words[-1].stat().st_size)
    assert (DATABASES[dialect](words[-1].read_text(), X)["guess"] == store.load("churn").predict(X)).all()


def test_onnx(words, store):
    assert run_command(*words, "--format", "onnx")[1].startswith("Wrote churn, version 1")
    feed = {name: cells.to_numpy(object if name == "plan" else float) for name, cells in X.items()}
    (prediction,) = onnx_session(words[-1]).run(["prediction"], feed)
    assert (prediction == store.load("churn").predict(X)).all()


def test_dot(words, store):
    command_json(*words, "--format", "dot", "--tree", 2)
    assert words[-1].read_text().count(" -> ") == len(store.load("churn").committees_[0].trees[1].nodes) - 1


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--format", "sql"], "--table"),
        (["--format", "onnx", "--table", "t"], "--table does not apply"),
        (["--format", "dot", "--tree", "3"], "from 1 to 2"),
    ],
)
def test_a_refusal_leaves_the_file_alone(words, options, reason):
    words[-1].write_text("earlier")
    assert reason in command_error(*words, *options)
    assert words[-1].read_text() == "earlier"


def test_dot_keeps_names_as_text():
    labels = re.findall(r'\[label="((?:[^"\\]|\\.)*)"[],]', drawing := to_dot(mixed_model("tree")))
    assert len(labels) == drawing.count("label=")
    assert {'= say \\"hi\\"', "= back\\\\slash", "= <b>&amp;amp;"} <= set(labels)


def test_dot_refuses_what_cannot_be_laid_out(monkeypatch):
    monkeypatch.setattr("hedgerow.ensemble.export.dot.MAX_DOT_NODES", 40)
    with pytest.raises(ExportError, match="Choose one tree"):
        to_dot(mixed_model("real"))
    assert "or missing" in to_dot(mixed_model("real"), tree=1)
