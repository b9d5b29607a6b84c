"""`hedgerow schedule`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from ..prefect_defaults import set_prefect_defaults


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="FILE.toml", help="the settings, read afresh by every run")
    parser.add_argument("--cron", required=True, help='when to retrain, such as "0 3 * * *"')
    parser.add_argument("--timezone", default="UTC", help="the schedule's time zone (default: UTC)")
    parser.add_argument(
        "--port", type=int, default=4200, help="for Prefect's server, if none is configured (default: 4200)"
    )


def run(arguments: Namespace) -> dict[str, Any]:
    set_prefect_defaults()
    from ..scheduling import serve

    return {
        "name": serve(arguments.config, arguments.cron, arguments.timezone, arguments.port),
        "status": "stopped",
    }


def blocks(result: dict[str, Any]) -> list[str]:
    return [f"The schedule of {result['name']} has stopped."]
