"""The commands of docs/operations.md, in order, as a new user would run them."""

import re
import shlex
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psutil
from customers import command_json
from prefect_server import HEDGEROW, PrefectApi, environment, eventually, running
from s3_server import free_port

PAGE = Path(__file__).parents[2] / "docs" / "operations.md"


def test_the_page_leads_from_nothing_to_a_scheduled_retrain_and_a_rollback(tmp_path):
    port = free_port()
    variables = {"PREFECT_HOME": tmp_path / "prefect", "PREFECT_RUNNER_POLL_FREQUENCY": 1}
    with ExitStack() as stack:
        for block in re.findall(r"```sh\n(.*?)```", PAGE.read_text().replace("4200", str(port)), re.DOTALL):
            if block.startswith("hedgerow schedule"):
                schedule = stack.enter_context(
                    running([*HEDGEROW, *shlex.split(block)[1:]], "log", **variables)
                )
                stack.callback(stop, schedule)
                eventually(lambda s=schedule: "being served" in Path("log").read_text() or s.poll())
                assert listening_on(schedule) == {"127.0.0.1"}, Path("log").read_text()
                continue
            script = f'set -e; hedgerow() {{ {shlex.join(HEDGEROW)} "$@"; }}\n{block}'
            done = subprocess.run(
                ["bash", "-c", script], env=environment(**variables), capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
        (deployment,) = PrefectApi(port).post("deployments/filter")

    assert deployment["schedules"][0]["schedule"]["cron"] == "0 3 * * *"
    assert deployment["global_concurrency_limit"]["limit"] == 1
    assert "Skipped digits" in done.stdout
    history = [(entry["action"], entry["champion"]) for entry in command_json("models", "digits")["history"]]
    assert history == [("promoted", 1), ("promoted", 2), ("rolled back", 1)]
    assert command_json("show", "digits@2")["flow_run"]
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port)) != 0, "the server stops with the schedule"


def listening_on(process):
    family = psutil.Process(process.pid).children(recursive=True)
    return {c.laddr.ip for child in family for c in child.net_connections() if c.status == psutil.CONN_LISTEN}


def stop(process):
    process.send_signal(signal.SIGTERM)
    process.wait(60)
