"""Which of a cluster's workers are fit for work, and how many it should have."""

import time
import uuid
from collections.abc import Container
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client

from .errors import ClusterError

dask.config.update_defaults(
    {"hedgerow": {"worker-timeout": "60s", "wait-for-workers": "10 minutes", "rows-per-worker": 50_000}}
)


def seconds(setting: str) -> float:
    return parse_timedelta(dask.config.get(setting))


class Roster:
    """Judges workers by their heartbeats, which go on during a long step and stop when a process freezes."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._timeout = seconds("hedgerow.worker-timeout")
        self._beats: dict[
            str, tuple[float, float]
        ] = {}  # The last good one, on the scheduler's clock and ours.
        self._demand: list[Any] = []
        self.threads: dict[str, int] = {}
        self.stalled: dict[str, str] = {}  # Why each is unfit.

    def refresh(self, may_pause: Container[str]) -> None:
        """Dask pauses a worker that is short of memory. It then starts no tasks, but its actors go on."""
        workers = self.ask_scheduler("identity", n_workers=-1)["workers"]
        now, latest = time.monotonic(), max((info["last_seen"] for info in workers.values()), default=0)
        self.threads, self.stalled = {}, {}
        for address, info in workers.items():
            beat, is_working = info["last_seen"], info["status"] == "running" or address in may_pause
            if address not in self._beats or (is_working and beat != self._beats[address][0]):
                self._beats[address] = beat, now - (latest - beat)
            if now - self._beats[address][1] <= self._timeout:
                self.threads[address] = info["nthreads"]
            else:
                state = "paused for lack of memory" if info["status"] == "paused" else "silent"
                self.stalled[address] = f"worker {address} has been {state} for over {self._timeout:g} s"

    def why_gone(self, address: str) -> str:
        return self.stalled.get(address, f"worker {address} was lost")

    def ask_scheduler(self, question: str, **arguments: Any) -> Any:
        client: Any = self._client
        if client.status != "running":
            raise ClusterError("The connection to the Dask scheduler was lost.")
        try:
            return client.sync(
                getattr(client.scheduler, question), callback_timeout=self._timeout, **arguments
            )
        except OSError as error:
            raise ClusterError(f"The Dask scheduler was lost, or does not answer: {error}") from None

    def demand(self, threads: int) -> None:
        """Asks an adaptive cluster for so many threads.

        Dask sizes a cluster by its backlog of tasks, and calls on actors are not tasks. These placeholders
        are a backlog that never runs, since no worker has their resource.
        """
        each = seconds("distributed.adaptive.target-duration") / seconds(
            "distributed.scheduler.unknown-task-duration"
        )
        threads = min(threads, 16 + 4 * sum(self.threads.values()))  # The rest as the cluster grows.
        missing = int(threads * each) - len(self._demand)
        if missing > 0:
            keys = [f"hedgerow-wants-workers-{uuid.uuid4().hex}" for _ in range(missing)]
            self._demand += self._client.map(int, range(missing), key=keys, resources={"hedgerow-never": 1})

    def close(self) -> None:
        while self._demand:
            self._demand.pop().release()
