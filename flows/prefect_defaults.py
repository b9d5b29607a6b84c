"""Prefect's settings for the servers that we start. It reads them on import; the user's own come first."""

import os

DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",  # its first start builds a database
}
# A command prints its own summary and errors. The run's log still goes to Prefect's server.
QUIET = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}


def set_prefect_defaults(quiet: bool = False) -> None:
    for name, value in (DEFAULTS | QUIET if quiet else DEFAULTS).items():
        os.environ.setdefault(name, value)
