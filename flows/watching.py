"""Who follows a run. The steps are written once: the terminal and Prefect only watch them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ..tasks.filesystem import redact


class Watcher:
    """Runs each step and says nothing."""

    flow_run: dict[str, str] | None = None

    def step(self, name: str, work: Callable[[], None]) -> None:
        work()

    def progress(self, stage: str, done: int, total: int) -> None:
        pass


# A flow's parameters must be plain data, so this is how the command line's progress bars get into one.
onlooker: ContextVar[Watcher] = ContextVar("onlooker", default=Watcher())  # noqa: B039


@contextmanager
def warnings_to(tell: Callable[[str], None]) -> Iterator[None]:
    """Passes on what Hedgerow logs, such as the loss of a worker."""

    class Relay(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tell(redact(record.getMessage()))

    logger, relay = logging.getLogger("hedgerow"), Relay(logging.WARNING)
    logger.addHandler(relay)
    try:
        yield
    finally:
        logger.removeHandler(relay)


def redacted(value: Any) -> Any:
    """Plain data with no secrets in its text."""
    if isinstance(value, dict):
        return {key: redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value
