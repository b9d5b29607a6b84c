"""The flows on one real Prefect server."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from customers import command_json, customers
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_server import HEDGEROW, environment, eventually, running
from public_data import shared
from s3_server import free_port

from hedgerow import flows
from hedgerow.ensemble.errors import HedgerowError
from hedgerow.tasks import Registry

DEPLOY = Path(__file__).parents[2] / "deploy"
SECRET = "hunter2-s3cr3t"


@pytest.fixture
def api(prefect_api):
    with temporary_settings({PREFECT_API_URL: prefect_api.url}):
        yield prefect_api


def test_prefect_sees_steps_artifacts_and_an_event_for_each_outcome(api, train):
    table = customers(2000).replace({"churned": {"yes": "[x](http://e.example)"}})
    table.to_csv("churn.csv", index=False)
    given = {"data": "churn.csv", "target": "churned", "name": "Watched_1", "method": "c45"}
    first = flows.train(**given)
    assert first["digest"] == train()["digest"], "the same model as without Prefect"
    flows.train(**given)
    flows.train(**given, settings={"model": {"max_depth": 1}})
    table[:500].to_csv("churn.csv", index=False)
    with pytest.raises(HedgerowError, match="rows fell"):
        flows.train(**given)
    assert flows.score("Watched_1", Path("churn.csv"), "out.csv")["rows"] == 500

    events = eventually(lambda: len(found := api.events("Watched_1")) == 5 and found)
    outcomes = ["train.promoted", "train.skipped", "train.rejected", "train.failed", "score.scored"]
    assert [event["event"] for event in events] == [f"hedgerow.{outcome}" for outcome in outcomes]
    assert "rows fell" in events[3]["payload"]["reason"]
    run = first["flow_run"]["id"]
    steps = {task["name"] for task in api.of_run("task_runs", run)}
    assert steps == {"pin", "check", "fit", "evaluate", "publish"}
    artifacts = {artifact["type"]: artifact["data"] for artifact in api.of_run("artifacts", run)}
    assert artifacts["progress"] == 100
    assert "Promoted: it is the first champion" in artifacts["markdown"]
    assert f"{first['metrics']['scores']['error']['value']:.2%}" in artifacts["markdown"]
    assert r"\[x\](http\://e.example)" in artifacts["markdown"]


def test_no_secret_reaches_prefect_or_the_store(api, bucket, s3_server, capfd):
    customers(1200).to_csv(f"{bucket}/churn.csv", index=False)
    given = {"data": f"{bucket}/churn.csv", "target": "churned", "name": "secrets", "method": "c45"}
    cluster = {"workers": 0, "arguments": {"innocent": SECRET}}
    flows.train(**given, settings={"cluster": cluster})
    for careless in (
        {"data": f"s3://key:{SECRET}@{bucket[5:]}/churn.csv"},
        {"store": f"s3://key:{SECRET}@{bucket[5:]}"},
        {"data": f"{s3_server.environment['AWS_ENDPOINT_URL']}/a/b.csv?X-Amz-Signature={SECRET}"},
        {"config": f"s3://key:{SECRET}@{bucket[5:]}/hedgerow.toml"},
        {"settings": {"aws_secret_access_key": SECRET}},
    ):
        with pytest.raises(Exception) as failure:
            flows.train(**given | careless)
        assert SECRET not in str(failure.value)

    runs = [run for run in api.post("flow_runs/filter") if run["parameters"].get("name") == "secrets"]
    assert len(runs) == 6
    eventually(lambda: all("Finished in state" in str(api.of_run("logs", run["id"])) for run in runs))
    records = [api.of_run(kind, run["id"]) for run in runs for kind in ("logs", "artifacts", "task_runs")]
    stored = [file.read_bytes() for file in Path("hedgerow-store").rglob("*") if file.is_file()]
    everything = str(
        [runs, records, api.events("secrets"), api.events("unknown"), stored, capfd.readouterr()]
    )
    assert SECRET not in everything
    assert s3_server.environment["AWS_SECRET_ACCESS_KEY"] not in everything


@pytest.mark.parametrize("method", ["adaboost", "bagging"])
def test_flights_train_on_two_workers_into_a_bucket_and_score_from_it(api, bucket, method):
    flights = shared("data/large/flights.parquet")
    words = ["train", flights, "--target", "status", "--method", method, "--store", bucket, "--json"]
    done = subprocess.run(
        [*HEDGEROW, *words, "--workers", "2", "--set", "model.n_estimators=4"],
        env=environment(PREFECT_API_URL=api.url),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    outcome = json.loads(done.stdout)
    assert outcome["status"] == "promoted"
    assert api.of_run("flow_runs", outcome["flow_run"]["id"])[0]["state_type"] == "COMPLETED"
    command_json("predict", "flights", flights, "--out", "scored.parquet", "--store", bucket)
    scored = pd.read_parquet("scored.parquet")
    assert len(scored) == 336_776
    assert (scored.prediction != scored.status).mean() < (scored.status != "on_time").mean()


def test_a_deployed_schedule_fires_and_promotes_on_a_separate_dask_cluster(api, bucket, tmp_path):
    customers(3000).to_parquet(f"{bucket}/customers/1.parquet")
    customers(200, seed=1).to_parquet(f"{bucket}/to-score/1.parquet")
    settings = (DEPLOY / "hedgerow.toml").read_text().replace("s3://hedgerow", bucket)
    Path("hedgerow.toml").write_text(f'method = "adaboost"\n{settings}')
    scheduler = f"tcp://127.0.0.1:{free_port()}"
    on_loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with ExitStack() as stack:
        stack.enter_context(
            running(["dask", "scheduler", *on_loopback, "--port", scheduler[16:]], "scheduler.log")
        )
        stack.enter_context(running(["dask", "worker", scheduler, *on_loopback, "--no-nanny"], "dask.log"))
        stack.enter_context(
            running(
                ["sh", DEPLOY / "start-worker.sh", DEPLOY / "prefect.yaml"],
                "worker.log",
                PREFECT_API_URL=api.url,
                PREFECT_WORKER_QUERY_SECONDS=1,
                HEDGEROW_CONFIG=tmp_path / "hedgerow.toml",
                HEDGEROW_CLUSTER__ADDRESS=scheduler,
            )
        )
        found = eventually(
            lambda: len(found := api.post("deployments/filter", sort="NAME_ASC")) == 2 and found
        )
        assert [d["schedules"][0]["schedule"]["cron"] for d in found] == ["0 6 * * *", "0 3 * * *"]
        assert all(d["global_concurrency_limit"]["limit"] == 1 for d in found)
        morning, nightly = (deployment["id"] for deployment in found)

        soon = pd.Timestamp.now("UTC") + pd.Timedelta(seconds=6)  # the test cannot wait for 3 o'clock
        schedule = {"rrule": f"DTSTART:{soon:%Y%m%dT%H%M%SZ}\nRRULE:FREQ=DAILY"}
        api.post(f"deployments/{nightly}/schedules", [{"schedule": schedule}])
        fired = finished_run(api, nightly)
        api.post(f"deployments/{morning}/create_flow_run")
        finished_run(api, morning)

    assert fired["auto_scheduled"]
    assert Registry(f"{bucket}/models").manifest("churn")["flow_run"]["id"] == fired["id"]
    assert "Receive client connection" in Path("scheduler.log").read_text()
    assert pd.read_parquet(f"{bucket}/scores/churn.parquet").customer.equals(customers(200, seed=1).customer)


def finished_run(api, deployment):
    ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
    (run,) = eventually(
        lambda: api.post("flow_runs/filter", deployments={"id": {"any_": [deployment]}}, flow_runs=ended)
    )
    assert run["state_type"] == "COMPLETED", Path("worker.log").read_text()
    return run
