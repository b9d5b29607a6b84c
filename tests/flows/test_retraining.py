"""`train`, run again and again as a schedule would."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from customers import command_error, command_json, customers
from sklearn.metrics import log_loss

from hedgerow.ensemble import C45Classifier
from hedgerow.flows import retraining
from hedgerow.flows.settings import load_settings
from hedgerow.flows.watching import Watcher
from hedgerow.tasks import Registry
from hedgerow.tasks.evaluation.holdout import Holdout

STUMP = ("--set", "model.max_depth=1")
TRAIN = ("train", "churn.csv", "--target", "churned", "--method", "c45", "--no-prefect")


def shuffled(table):
    return table.assign(churned=np.random.default_rng(0).permutation(table.churned))


def held(outcome, table):
    return Holdout.from_dict(outcome["holdout"]).holds(table)


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_a_models_life_in_order(train, place, request, monkeypatch):
    if place == "s3":
        monkeypatch.setenv("HEDGEROW_STORE", request.getfixturevalue("bucket"))

    def step(table=None, *words):
        outcome = train(table, *words)
        return outcome["status"], outcome["version"], outcome["champion"]

    assert step(1500) == ("promoted", 1, 1)
    assert step() == ("skipped", 1, 1)
    assert step(1500) == ("skipped", 1, 1), "the same export, written again"
    assert step(20_000) == ("promoted", 2, 2)
    assert step(shuffled(customers(20_000))) == ("rejected", 3, 2)
    assert step() == ("skipped", 3, 2)
    assert command_json("rollback", "churn")["champion"] == 1
    assert step(20_000) == ("skipped", 2, 1)
    assert "version 2, which was rolled back" in train(None, "--force")["reason"]
    listing = command_json("models", "churn")
    assert [v["status"] for v in listing["versions"]] == ["champion", "rolled back", "rejected", "rejected"]
    assert command_json("promote", "churn@2")["champion"] == 2
    assert command_json("clean", "churn", "--keep", "1")["removed"] == [3]


def test_a_skipped_run_starts_no_cluster(train, monkeypatch):
    train(1500)
    monkeypatch.delattr(retraining, "cluster_for")
    assert train(None, "--workers", "2")["status"] == "skipped"


def test_the_model_and_its_metrics_are_the_librarys_on_the_same_split(train):
    table = customers(3000)
    outcome = train(table)
    learned, tested = table[~held(outcome, table)], table[held(outcome, table)]
    model = C45Classifier(calibrate=True).fit(learned.drop(columns="churned"), learned.churned)
    scores = outcome["metrics"]["scores"]
    assert outcome["digest"] == model.digest_
    assert scores["error"]["value"] == pytest.approx((model.predict(tested) != tested.churned).mean())
    assert scores["log_loss"]["value"] == pytest.approx(log_loss(tested.churned, model.predict_proba(tested)))


def test_a_version_records_its_lineage(train):
    train(1500, "--set", "model.random_state=7")
    manifest = Registry("hedgerow-store").manifest("churn")
    (file,) = manifest["data"]["files"]
    assert (file["url"], file["size"]) == (os.path.abspath("churn.csv"), os.path.getsize("churn.csv"))
    assert (manifest["seed"], manifest["settings"]["model"]) == (7, {"random_state": 7})
    assert manifest["packages"]["numpy"] == np.__version__
    assert manifest["decision"]["status"] == "promoted"
    assert manifest["left_out"] == {"customer": "an identifier"}


def test_how_the_rows_are_filed_changes_nothing(train):
    table = customers(12_000)
    Path("parts").mkdir()
    for part, rows in enumerate(np.split(np.arange(12_000), [10, 10, 700, 11_000])):
        table.iloc[rows].to_parquet(f"parts/{part}.parquet", index=False)
    whole, parts = train(table), command_json(*TRAIN[:1], "parts", *TRAIN[2:])
    assert (parts["digest"], parts["holdout"]) == (whole["digest"], whole["holdout"])
    assert parts["metrics"]["confusion"] == whole["metrics"]["confusion"]


def test_rows_keep_their_side_when_an_export_is_renumbered_and_gains_a_column(train):
    def export(n_rows, day):
        table = customers(n_rows).sample(frac=1, random_state=day, ignore_index=True)
        return table.assign(row=table.index, exported=day)

    first = train(export(2000, day=1))
    second = train(export(4000, day=2).assign(age=np.arange(4000) % 70))
    assert first["holdout"]["columns"] == second["holdout"]["columns"] == ["plan", "spend", "visits"]


def test_after_the_rule_changes_the_gate_uses_rows_that_both_held_out(train):
    table = customers(6000)
    first, second = train(table), train(None, "--set", "holdout.salt=new", *STUMP)
    assert second["decision"]["comparison"]["rows"] == (held(first, table) & held(second, table)).sum()
    assert second["status"] == "rejected"


def test_rows_with_one_key_stay_on_one_side(train):
    table = customers(4000).assign(customer=np.arange(4000) // 4)
    outcome = train(table, "--set", "holdout.key=customer")
    assert np.ptp(held(outcome, table).reshape(-1, 4).astype(int), axis=1).max() == 0
    assert "customer" not in outcome["features"]


def test_a_time_holdout_is_the_latest_rows(train):
    table = customers(5000).assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(5000) // 50, "D")
    )
    by_time = ("--set", "holdout.time=day", "--ignore", "day")
    first, second = train(table[:3000], *by_time), train(table, *by_time)
    assert np.array_equal(held(first, table), table.index >= 2400)
    assert (first["metrics"]["rows"], second["decision"]["comparison"]["rows"]) == (600, 1000)


def test_a_small_table_is_cross_validated_and_fitted_whole(train):
    table = customers(400)
    outcome = train(table)
    assert (outcome["folds"], outcome["metrics"]["rows"]) == (10, 400)
    assert outcome["digest"] == C45Classifier(calibrate=True).fit(table.iloc[:, :-1], table.churned).digest_


def test_a_small_champion_gets_no_credit_for_rows_that_it_memorised(train):
    def champions_error(outcome):
        return outcome["decision"]["comparison"]["scores"]["error"]["champion"]

    first = train(900, "--method", "adaboost", "--set", "model.n_estimators=20")
    assert champions_error(train(None, *STUMP)) == pytest.approx(first["metrics"]["scores"]["error"]["value"])
    grown = train(1100)
    rows = customers(1100)[held(grown, customers(1100))]
    from_memory = (Registry("hedgerow-store").load("churn", 1).predict(rows) != rows.churned).mean()
    assert champions_error(grown) > from_memory + 0.02


def test_a_small_champion_is_not_judged_on_updated_rows_of_keys_that_it_knows(train):
    by_key = ("--set", "holdout.key=customer")
    train(300, *by_key)
    later = customers(400).assign(visits=lambda table: table.visits + 1)
    assert train(later, *by_key)["decision"]["comparison"]["rows"] == 100


def test_multi_label_answers_keep_their_columns_in_any_order():
    table = customers(400).assign(z=lambda t: (t.spend < 100) * 1, a=lambda t: (t.visits > 10) * 1)
    table.to_csv("churn.csv", index=False)
    words = ("--target", "z", "--target", "a", "--method", "real", "--set", "holdout.folds=2", "--no-prefect")
    assert command_json("train", "churn.csv", *words)["metrics"]["scores"]["error"]["value"] < 0.02


def test_a_long_table_of_few_different_rows_is_not_split_by_hash(train):
    table = customers(15_000)
    outcome = train(table.assign(spend=table.spend < 150, visits=table.visits // 10).drop(columns="customer"))
    assert outcome["folds"] == 10
    assert outcome["metrics"]["scores"]["error"]["value"] < 0.2


def test_a_worse_model_is_rejected_and_its_changes_are_recorded(train):
    table = customers(5000)
    train(table)
    outcome = train(None, *STUMP)
    assert (outcome["status"], outcome["champion"]) == ("rejected", 1)
    old, new = (
        Registry("hedgerow-store").load("churn", v).predict(table[held(outcome, table)]) for v in (1, 2)
    )
    comparison = outcome["decision"]["comparison"]
    assert (
        comparison["flipped"]["rows"]
        == sum(flip["rows"] for flip in comparison["flips"])
        == (old != new).sum()
    )
    assert train(None, *STUMP, "--new-baseline")["status"] == "promoted"


def test_a_model_that_ignores_a_rare_class_is_rejected(train):
    table = customers(20_000)
    table["churned"] = np.where((table.spend < 50) & (table.visits > 33), "yes", "no")
    train(table)
    outcome = train(None, *STUMP)
    assert outcome["metrics"]["scores"]["error"]["value"] < 0.02
    assert outcome["status"] == "rejected"


@pytest.mark.parametrize("n_rows", [500, 5000])
def test_broken_labels_never_replace_a_champion(train, n_rows):
    table = customers(n_rows)
    train(table)
    noise = train(shuffled(table))
    assert noise["decision"]["comparison"]["scores"]["log_loss"]["gain"] > 0, "scores alone would promote it"
    assert "learned nothing" in noise["reason"]
    assert "look swapped" in train(table.replace({"churned": {"yes": "no", "no": "yes"}}))["reason"]
    assert Registry("hedgerow-store").champion("churn") == 1


def test_a_tie_goes_to_newer_data(train):
    table = customers(3000)
    train(table)
    assert "a tie goes to newer data" in train(table.assign(customer=table.customer + "b"))["reason"]
    table.assign(customer=table.customer + "c").to_csv("churn.csv", index=False)
    os.utime("churn.csv", (1, 1))
    assert "which has newer data" in train()["reason"]


def test_floors_and_stricter_gates(train):
    assert "below the floor of 0.99" in train(1500, "--set", "gate.min_recall.yes=0.99")["reason"]
    assert "churn has no champion" in command_error("show", "churn")
    assert train()["status"] == "promoted"
    assert "could be chance" in train(None, "--set", "gate.significant=true")["reason"]
    assert "gains less than 0.5" in train(20_000, "--set", "gate.min_gain=0.5")["reason"]
    assert "did you mean 'gate.min_recall.yes'" in command_error(*TRAIN, "--set", "gate.min_recall.yess=0.5")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda t: t.drop(columns="spend"), "column 'spend' is lost"),
        (lambda t: t.assign(visits="n" + t.visits.astype(str)), "'visits' held numbers and now holds text"),
        (lambda t: t.assign(churned=t.churned.replace("yes", "left")), "class 'yes' had"),
        (lambda t: t[:900], "rows fell from 2,000 to 900"),
        (lambda t: t.assign(spend=t.spend.mask(t.index % 3 == 0)), "values in 'spend' rose from 0% to 33%"),
        (lambda t: t.assign(churned=t.churned.mask(t.index % 3 == 0)), "missing labels rose"),
    ],
)
def test_a_broken_export_stops_the_run_with_the_cause(train, damage, cause):
    train(2000)
    damage(customers(2000)).to_csv("churn.csv", index=False)
    assert cause in command_error(*TRAIN)
    assert Registry("hedgerow-store").versions("churn") == [1]
    assert train(None, "--new-baseline")["status"] == "promoted"


def test_drift_is_reported_for_each_column(train):
    train(3000)
    table = customers(3000, seed=1)
    drift = train(table.assign(spend=table.spend + 200))["decision"]["comparison"]["drift"]
    assert drift["spend"] > 1
    assert max(drift["visits"], drift["plan"], drift["customer"]) < 0.02


def test_the_same_settings_resume_an_interrupted_run(train):
    class Interrupting(Watcher):
        def progress(self, stage, done, total):
            if (stage, done) == ("trees", 5):
                raise KeyboardInterrupt

    class Noting(Watcher, dict):
        def progress(self, stage, done, total):
            self[stage] = done

    whole = train(2000, "--method", "adaboost", "--name", "undisturbed")
    settings = load_settings(None, {"data": "churn.csv", "target": "churned", "method": "adaboost"})
    with pytest.raises(KeyboardInterrupt):
        retraining.Retraining(settings).run(Interrupting())
    assert retraining.Retraining(settings).run(stages := Noting())["digest"] == whole["digest"]
    assert stages["resumed"] >= 5
    assert not [file for file in Path("hedgerow-store/churn/checkpoints").rglob("*") if file.is_file()]


def race(slow, fast):
    """`fast` runs from start to finish between the gate's decision on `slow` and its publication."""

    class Overtaken(Watcher):
        def step(self, name, work):
            if name == "publish":
                fast()
            work()

    settings = {"data": slow, "target": "churned", "name": "churn", "method": "c45"}
    return retraining.Retraining(load_settings(None, settings)).run(Overtaken())


def test_a_slow_run_on_older_data_never_displaces_a_newer_model(train):
    customers(5000).to_csv("older.csv", index=False)
    outcome = race("older.csv", lambda: train(5100, *STUMP))
    assert outcome["decision"]["comparison"]["scores"]["log_loss"]["gain"] > 0
    assert (outcome["status"], outcome["champion"]) == ("rejected", 1)
    assert "on newer data" in command_json("show", "churn@2")["decision"]["reason"]


@pytest.mark.parametrize(("rival", "status"), [(STUMP, "promoted"), (("--method", "real"), "rejected")])
def test_the_loser_of_a_race_is_gated_again(train, rival, status):
    customers(5000).to_csv("churn.csv", index=False)
    outcome = race("churn.csv", lambda: train(None, *rival))
    assert (outcome["status"], outcome["decision"]["comparison"]["champion"]) == (status, 1)


@pytest.mark.parametrize("n_rows", [600, 3000])
@pytest.mark.parametrize("step", [1, 3])
def test_a_class_is_the_same_however_its_accents_are_stored(train, monkeypatch, n_rows, step):
    monkeypatch.setenv("HEDGEROW_REPORT__ENABLED", "true")
    table = customers(n_rows).replace({"yes": "r\xe9sili\xe9"})
    first = train(table)
    table.loc[::step, "churned"] = table.churned[::step].str.normalize("NFD")
    second = train(table)
    assert len(second["metrics"]["classes"]) == len(second["profile"]["classes"]) == 2
    assert second["metrics"]["confusion"] == first["metrics"]["confusion"]
    assert second["decision"]["comparison"]["flipped"]["rows"] == 0
    assert command_json("evaluate", "churn@1", "churn.csv")["metrics"] == first["metrics"]
