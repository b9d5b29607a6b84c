import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from customers import command_error, command_json, customers, run_command
from prefect_server import HEDGEROW, environment
from public_data import shared

from hedgerow.flows.cli import COMMANDS
from hedgerow.tasks import Registry

QUICKLY = ("--method", "c45", "--no-prefect")


def packages_imported_by(*words):
    script = "import sys; from hedgerow.flows.cli import main; assert not main(); print('\\n', *sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_commands_import_only_what_they_need():
    customers(300).to_csv("churn.csv", index=False)
    orchestration = {"prefect", "dask", "distributed"}
    assert not packages_imported_by("--help") & {"numpy", "pydantic", "rich", "fsspec"}
    assert not packages_imported_by("train", "churn.csv", "--target", "churned", *QUICKLY) & orchestration
    assert not packages_imported_by("predict", "churn", "churn.csv", "--out", "o.csv") & orchestration
    assert not packages_imported_by("show", "churn") & {*orchestration, "pandas", "numba", "sklearn"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_in_the_reference(command):
    code, out, _ = run_command(command, "--help")
    assert (code, "--json" in out) == (0, True)
    assert f"`hedgerow {command}" in (Path(__file__).parents[2] / "docs" / "commands.md").read_text()


def test_the_demo_runs_with_no_settings_on_a_temporary_server(tmp_path):
    done = subprocess.run(
        [*HEDGEROW, "demo", "--rows", "20000", "--json"],
        env=environment(PREFECT_HOME=tmp_path / "prefect"),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    tumours, generated = json.loads(done.stdout)["runs"]
    assert tumours["metrics"]["scores"]["error"]["value"] < 0.05
    assert generated["metrics"]["scores"]["error"]["value"] < 0.2
    assert generated["flow_run"]
    assert Registry("hedgerow-store").names() == ["demo-generated", "demo-tumours"]


def test_the_summary_tells_what_was_left_out_and_keeps_names_as_text():
    table = customers(1500).replace({"churned": {"yes": "[bold]\x1b[2J"}})
    table.loc[:11, "churned"] = None
    table.to_csv("churn.csv", index=False)
    code, out, err = run_command("train", "churn.csv", "--target", "churned", "--ignore", "plan", *QUICKLY)
    assert (code, err) == (0, "")
    assert "Left out: customer (an identifier), plan (ignored by a setting)." in out
    assert "12 rows have no label" in out
    assert re.search(r"error +\d+\.\d\d%", out)
    assert re.search(r"actual \\ predicted +\[bold\]\?\[2J +no", out)
    assert str(Path("hedgerow-store/churn/versions/000001").absolute()) in out
    assert out in run_command("show", "churn")[1]
    assert "spend <=" in run_command("show", "churn", "--tree")[1]
    assert re.search(r"churn +1 +1 +c45 +1,488", run_command("models")[1])


def test_a_version_can_be_read_as_a_report_as_rules_and_row_by_row(train):
    train(1500, "--set", "report.enabled=true")
    page = Path(command_json("show", "churn", "--report")["report"])
    assert page.name == "churn-1.html"
    assert page.read_bytes() == Registry("hedgerow-store").read("churn", 1, "report.html")
    assert re.search(r"Rule 1.*spend", run_command("show", "churn", "--rules")[1], re.DOTALL)
    command_json("predict", "churn", "churn.csv", "--out", "out.csv", "--explain")
    sizes = pd.read_csv("out.csv").filter(like="contribution_").abs().mean()
    assert sizes.idxmax() == "contribution_spend"


def test_a_report_that_fails_is_told_of_and_the_version_stands(train, monkeypatch):
    monkeypatch.setattr("hedgerow.flows.retraining.version_report", lambda *_, **__: 1 / 0)
    customers(300).to_csv("churn.csv", index=False)
    code, out, err = run_command(
        "train", "churn.csv", "--target", "churned", *QUICKLY, "--set", "report.enabled=1"
    )
    assert (code, "Promoted" in out, "The report could not be made" in err) == (0, True, True)


def test_predict_keeps_rows_and_columns_counts_unseen_categories_and_can_be_repeated(train):
    train(1500)
    new = customers(100, seed=1).drop(columns="churned")
    new.loc[:6, "plan"] = "gold"
    new.to_csv("new.csv", index=False)
    for _ in range(2):
        assert command_json("predict", "churn@1", "new.csv", "--out", "out.csv")["unseen"] == {"plan": 7}
    scored, model = pd.read_csv("out.csv"), Registry("hedgerow-store").load("churn")
    pd.testing.assert_frame_equal(scored[new.columns], new)
    assert scored.prediction.tolist() == model.predict(new).tolist()
    assert np.allclose(scored[["probability_no", "probability_yes"]], model.predict_proba(new))
    command_json("predict", "churn", "new.csv", "--out", "few.parquet", "--keep", "customer")
    assert list(pd.read_parquet("few.parquet")) == [
        "customer",
        "prediction",
        "probability_no",
        "probability_yes",
    ]


@pytest.mark.parametrize(
    ("data", "out"), [("churn.csv", "./churn.csv"), ("*.csv", "out.csv"), (".", "out.csv")]
)
def test_predict_never_writes_into_its_input(train, data, out):
    train(300)
    assert "would be part of the input" in command_error("predict", "churn", data, "--out", out)
    pd.testing.assert_frame_equal(pd.read_csv("churn.csv"), customers(300))


def test_evaluate_leaves_out_training_rows_and_scores_a_new_file_whole(train):
    trained = train(2000)
    assert command_json("evaluate", "churn", "churn.csv")["metrics"] == trained["metrics"]
    new = customers(500, seed=1)
    new.loc[:4, "churned"] = "paused"
    new.to_csv("new.csv", index=False)
    metrics = command_json("evaluate", "churn", "new.csv")["metrics"]
    wrong = Registry("hedgerow-store").load("churn").predict(new) != new.churned
    assert metrics["scores"]["error"]["value"] == pytest.approx(wrong.mean())
    assert metrics["classes"]["paused"] == {"recall": 0, "precision": None}


def test_labels_that_look_continuous_train_and_evaluate_as_a_category(train):
    table = customers(2000).replace({"churned": {"yes": "0.50", "no": "1.25"}})
    trained = train(table, "--set", "column_types.churned=category")
    assert command_json("evaluate", "churn", "churn.csv")["metrics"] == trained["metrics"]


def test_weights_count_in_the_metrics_and_are_not_needed_to_predict(train):
    table = customers(2000)
    outcome = train(table.assign(w=np.where(table.churned == "yes", 5, 1)), "--weight", "w")
    (right_no, wrong_no), (wrong_yes, right_yes) = outcome["metrics"]["confusion"]
    expected = (wrong_no + 5 * wrong_yes) / (right_no + wrong_no + 5 * (wrong_yes + right_yes))
    assert outcome["metrics"]["scores"]["error"]["value"] == pytest.approx(expected)
    table.to_csv("plain.csv", index=False)
    assert command_json("predict", "churn", "plain.csv", "--out", "out.csv")["rows"] == 2000


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "churn.csv", "--target", "churnd"], "'churned'"),
        (["train", "churn.csv"], "--target"),
        (["train", "absent.csv", "--target", "y"], "absent.csv"),
        (["train", "churn.csv", "--target", "spend", "--no-prefect"], "continuous"),
        (["train", "churn.csv", "--target", "churned", "--ignore", "plna"], "'plan'"),
        (["train", "churn.csv", "--target", "churned", "--set", "read.delimeter=;"], "'read.delimiter'"),
        (["train", "churn.csv", "--target", "churned", "--store", "s3://key:hunter2@bucket"], "AWS sources"),
        (["train", "--bogus"], "--bogus"),
        (["predict", "churn", "churn.csv", "--out", "o.csv"], "no model named 'churn'"),
        (["show", "churn@latest"], "a version is a number"),
        (["rollback", "../churn"], "cannot name a model"),
        (["schedule", "absent.toml", "--cron", "0 3 * * *"], "no settings file"),
    ],
)
def test_errors_are_one_line_and_store_nothing(words, message):
    customers(300).to_csv("churn.csv", index=False)
    error = command_error(*words)
    assert message in error
    assert "hunter2" not in error
    assert json.loads(run_command(*words, "--json")[1])["status"] == "failed"
    assert not [file for file in Path("hedgerow-store").rglob("*") if file.is_file()]


@pytest.mark.parametrize(
    ("file", "words", "most_error"),
    [
        ("golf.data", [], 0.7),
        ("crx.data", [], 0.2),
        ("hypo.data", [], 0.02),
        ("labor-neg.data", [], 0.35),
        ("breast-w-ranges.arff", [], 0.08),
        ("vowel-quoted.arff", [], 0.3),
        ("ReutersCorn-train.arff", [], 0.02),
        ("telco-churn.csv", ["--target", "Churn"], 0.25),
    ],
)
def test_public_files_train_with_at_most_a_target(file, words, most_error):
    outcome = command_json("train", shared(f"data/forms/{file}"), *words, *QUICKLY)
    assert outcome["status"] == "promoted"
    assert outcome["metrics"]["scores"]["error"]["value"] < most_error


def test_several_targets_are_several_labels():
    file = shared("data/forms/medical-sparse.arff")
    labels = re.findall(r"@attribute (Class-\S+)", file.read_text())
    Path("medical.toml").write_text(f"target = {json.dumps(labels)}\nmethod = 'real'\nholdout.folds = 2")
    outcome = command_json(
        "train", file, "--config", "medical.toml", "--no-prefect", "--set", "model.n_estimators=30"
    )
    assert len(outcome["metrics"]["classes"]) == 45
    assert outcome["metrics"]["scores"]["error"]["value"] < 0.02
