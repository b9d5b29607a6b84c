import itertools
import multiprocessing
import signal

import publishers
import pytest
from customers import command_json, customers

from hedgerow.tasks import Registry


@pytest.fixture(params=["disk", "s3"])
def settings(request, tmp_path):
    customers(3000).to_csv(tmp_path / "churn.csv", index=False)
    store = str(tmp_path / "store") if request.param == "disk" else request.getfixturevalue("bucket")
    return {
        "data": str(tmp_path / "churn.csv"),
        "target": "churned",
        "method": "c45",
        "store": store,
        "report": {"enabled": False},
    }


def test_eight_processes_leave_one_history_and_lose_no_version(settings):
    barrier = multiprocessing.get_context("forkserver").Barrier(8)
    runs = [settings | {"model": {"max_depth": depth}, "gate": {"guards": []}} for depth in range(1, 9)]
    started = [publishers.start(publishers.wait_for_the_others, run, barrier) for run in runs]
    for process in started:
        process.join()
    assert [process.exitcode for process in started] == [0] * 8

    registry = Registry(settings["store"])
    entries = registry.history("churn").entries
    assert sorted(entry.version for entry in entries) == registry.versions("churn") == list(range(1, 9))
    assert sorted(registry.load("churn", v).max_depth for v in range(1, 9)) == list(range(1, 9))
    for before, entry in itertools.pairwise(entries):
        assert entry.comparison["champion"] == before.champion, "each was gated against the one it met"
        assert entry.champion == (entry.version if entry.action == "promoted" else before.champion)
    losses = {v: registry.manifest("churn", v)["metrics"]["scores"]["log_loss"]["value"] for v in range(1, 9)}
    assert losses[registry.champion("churn")] == min(losses.values())


def test_a_kill_at_each_write_leaves_the_old_champion_scoring(settings, tmp_path):
    data, store = settings["data"], ("--store", settings["store"])
    stump = ("--method", "c45", "--set", "model.max_depth=1", "--no-prefect")
    old = command_json("train", data, "--target", "churned", *stump, *store)
    for fatal in itertools.count(1):
        process = publishers.start(publishers.die_at_write, settings, fatal)
        process.join()
        scored = command_json("predict", "churn", data, "--out", tmp_path / "out.csv", *store)
        if process.exitcode == 0:
            break
        assert (process.exitcode, scored["digest"]) == (-signal.SIGKILL, old["digest"])
        assert command_json("models", "churn", *store)["champion"] == 1
    assert fatal == 7, "two probes, the claim, the model, the manifest and the log entry came first"
    assert scored["digest"] != old["digest"]
