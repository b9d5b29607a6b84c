"""A real Prefect server on loopback, and the programs that talk to it."""

import os
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager, suppress

import httpx
import pytest
from s3_server import free_port, wait_for_port

HEDGEROW = [sys.executable, "-c", "from hedgerow.flows.cli import main; raise SystemExit(main())"]


def environment(**variables):
    """With `prefect`, `dask` and `python` of this interpreter on PATH."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return os.environ | {"PATH": path} | {name: str(value) for name, value in variables.items()}


@contextmanager
def running(command, log, **variables):
    with open(log, "w") as file:
        process = subprocess.Popen(
            command, env=environment(**variables), stdout=file, stderr=file, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def eventually(look, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.3)
    return found


class PrefectApi:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/api"

    def post(self, path, items=None, **fields):
        """The server answers 503 while its database is busy, and expects clients to ask again."""

        def answer():
            response = httpx.post(f"{self.url}/{path}", json=items or fields, trust_env=False, timeout=60)
            return response.status_code != httpx.codes.SERVICE_UNAVAILABLE and response

        return eventually(answer).raise_for_status().json()

    def of_run(self, kind, run_id):
        if kind == "logs":
            return self.post("logs/filter", logs={"flow_run_id": {"any_": [run_id]}})
        return self.post(f"{kind}/filter", flow_runs={"id": {"any_": [run_id]}})

    def events(self, model):
        resource = {"id": [f"hedgerow.model.{model}"]}
        return self.post("events/filter", filter={"resource": resource, "order": "ASC"})["events"]


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("prefect"), free_port()
    command = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-ui"]
    quick = {
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": 2,
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": 1,
    }
    with running(command, home / "server.log", PREFECT_HOME=home, **quick):
        wait_for_port(port, 180)
        yield PrefectApi(port)
