"""What Prefect sees of a run: a task for each step, artifacts, and an event for the outcome."""

import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import httpx
from prefect import Flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.events import emit_event
from prefect.runtime import flow_run

from ..tasks.filesystem import redact
from .failures import explain, without_secrets
from .summary import Block, Grid
from .watching import Watcher, onlooker, redacted, warnings_to

PROGRESS_SECONDS = 2  # each update is a request to the server


class DiscreetFlow(Flow):
    """Prefect records a run's parameters before the run can look at them, so they are cleaned here."""

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return _masked(redacted(super().serialize_parameters(parameters)))


def _masked(parameters: dict[str, Any]) -> dict[str, Any]:
    """Without a cluster's arguments, or any value whose key names a secret."""
    return {
        key: "***"
        if key == "arguments" or redact(f"{key}=x") != f"{key}=x"
        else (_masked(value) if isinstance(value, dict) else value)
        for key, value in parameters.items()
    }


def discreet_flow(function: Callable[..., Any]) -> Flow:
    # The run validates its own settings: Prefect's messages would repeat the values.
    name = f"hedgerow-{function.__name__}"
    return DiscreetFlow(function, name=name, validate_parameters=False, persist_result=False)


class PrefectWatcher(Watcher):
    """A context for the body of a flow, so that a failure is an outcome too."""

    def __init__(self, activity: str) -> None:
        self.activity, self.model = activity, "unknown"
        self.flow_run = {"id": flow_run.get_id() or "", "name": flow_run.get_name() or ""}
        self._onlooker = onlooker.get()
        self._bar: Any = None  # the progress artifact of the current step
        self._next_update = 0.0

    def __enter__(self) -> PrefectWatcher:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            self._emit({"status": "failed", "reason": explain(error)})
            if (shown := without_secrets(error)) is not error:
                raise shown from None

    def step(self, name: str, work: Callable[[], None]) -> None:
        # No arguments and no result: Prefect would walk and hash them.
        @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
        def run() -> None:
            try:
                with warnings_to(get_run_logger().warning):
                    self._onlooker.step(name, work)
            except Exception as error:
                if (shown := without_secrets(error)) is error:
                    raise
                raise shown from None
            if self._bar:
                self._show_progress(100, name)

        self._bar = None
        run()

    def progress(self, stage: str, done: int, total: int) -> None:
        self._onlooker.progress(stage, done, total)
        if time.monotonic() >= self._next_update:
            self._show_progress(100 * done / max(total, done, 1), stage)
            self._next_update = time.monotonic() + PROGRESS_SECONDS

    def _show_progress(self, percent: float, description: str) -> None:
        with suppress(httpx.HTTPError):  # a server that is restarting must not cost hours of training
            if self._bar:
                update_progress_artifact(self._bar, percent, description=description)
            else:
                self._bar = create_progress_artifact(percent, description=description)

    def finish(self, outcome: dict[str, Any], blocks: Iterable[Block]) -> None:
        headline = f"{self.model}, version {outcome['version']}: {outcome['status']}"
        headline += f". Reason: {outcome['reason']}" if "reason" in outcome else ""
        get_run_logger().info("%s", headline)
        key = re.sub(r"[^a-z0-9]+", "-", f"{self.model}-{self.activity}".lower())
        create_markdown_artifact(markdown(blocks), key=key, description=_text(headline))
        self._emit(outcome)

    def _emit(self, outcome: dict[str, Any]) -> None:
        facts = ("status", "reason", "version", "digest", "champion", "rows", "out", "unseen")
        emit_event(
            f"hedgerow.{self.activity}.{outcome['status']}",
            resource={
                "prefect.resource.id": f"hedgerow.model.{self.model}",
                "prefect.resource.name": self.model,
            },
            payload={fact: outcome[fact] for fact in facts if fact in outcome},
        )


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(
        _markdown_table(block) if isinstance(block, Grid) else _text(block) for block in blocks
    )


def _markdown_table(grid: Grid) -> str:
    lines = [map(_text, grid.header), ["---"] * len(grid.header), *(map(_text, row) for row in grid.rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(text: str) -> str:
    """Names come from users' files, and must not become links, images or HTML."""
    return re.sub(r"([\\`*_\[\]<>|#&~!@]|:(?=//)|(?<=www)\.)", r"\\\1", " ".join(text.split()))
