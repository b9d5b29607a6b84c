"""Serving the `train` flow on a cron schedule."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.schedules import CronSchedule
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from ..ensemble.errors import HedgerowError, SettingsError
from ..tasks.filesystem import redact
from .orchestration import train
from .retraining import Retraining
from .settings import load_settings

START_SECONDS = 180


def serve(config: str, cron: str, timezone: str, port: int) -> str:
    """Runs until it is stopped, and returns the model's name."""
    if redact(config) != config:
        raise SettingsError("the settings file's URL would be stored by Prefect, so it cannot hold a secret")
    config = config if "://" in config else os.path.abspath(config)
    name = Retraining(load_settings(config)).name  # mistakes should show now, not at night
    try:
        schedule = Cron(cron, timezone=timezone)
        CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        raise SettingsError(f"{cron!r} in the time zone {timezone!r} is not a cron schedule") from None
    with _prefect_server(port):
        train.serve(
            name=name,
            schedule=schedule,
            parameters={"config": config},
            entrypoint_type=EntrypointType.MODULE_PATH,
            global_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
        )
    return name


@contextmanager
def _prefect_server(port: int) -> Iterator[None]:
    """The configured server, or else one of our own on loopback, with its UI."""
    if get_current_settings().api.url:
        yield
        return
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise SettingsError(f"port {port} is in use: choose another with --port, or set PREFECT_API_URL")
    address = f"http://127.0.0.1:{port}"
    server = subprocess.Popen(
        [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)],
        env=os.environ | {"PREFECT_API_URL": f"{address}/api"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C must leave it up until the schedule has been paused
    )
    try:
        _wait_for(server, f"{address}/api/health")
        with temporary_settings({PREFECT_API_URL: f"{address}/api", PREFECT_UI_URL: address}):
            yield
    finally:
        server.terminate()
        server.wait()


def _wait_for(server: subprocess.Popen, url: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if httpx.get(url, trust_env=False).is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.2)
    raise HedgerowError("Prefect's server did not start")
