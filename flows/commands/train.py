"""`hedgerow train`"""

import math
import os
from argparse import ArgumentParser, Namespace
from typing import Any

from ... import flows
from ..prefect_defaults import set_prefect_defaults
from ..settings import METHODS, load_settings, merge
from ..summary import outcome_blocks
from ..terminal import progress_bars
from .options import add_data_options, add_store, overrides

blocks = outcome_blocks


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DATA", help="files, folders, globs or s3:// URLs")
    parser.add_argument(
        "--target",
        action="append",
        metavar="COLUMN",
        help="the column to predict, if the file does not name it; repeat it for several 0/1 labels",
    )
    parser.add_argument("--name", help="the model's name in the store (default: the data's)")
    parser.add_argument("--method", choices=METHODS, help="the learner (default: auto)")
    parser.add_argument("--ignore", action="append", metavar="COLUMN", help="a column to leave out")
    parser.add_argument("--weight", metavar="COLUMN", help="the column of case weights")
    add_store(parser)
    add_data_options(parser)
    parser.add_argument("--force", action="store_true", help="train even if nothing has changed")
    parser.add_argument(
        "--new-baseline", action="store_true", help="replace the champion without comparing data or scores"
    )
    add_no_prefect(parser)


def add_no_prefect(parser: ArgumentParser) -> None:
    parser.add_argument("--no-prefect", action="store_true", help="run the same steps without Prefect")


def run(arguments: Namespace) -> dict[str, Any]:
    flags = {key: getattr(arguments, key) or None for key in ("data", "target", "method", "ignore", "weight")}
    given = merge(overrides(arguments), flags | {"name": arguments.name})
    return train(arguments.config, given, arguments.no_prefect, arguments.force, arguments.new_baseline)


def train(
    config: str | None, given: dict[str, Any], no_prefect: bool, force: bool, new_baseline: bool = False
) -> dict[str, Any]:
    settings = load_settings(config, given)
    with progress_bars() as bars:
        from ..retraining import Retraining

        if no_prefect:
            return Retraining(settings, force, new_baseline).run(bars, cluster_bytes=math.inf)
        if "PREFECT_API_URL" not in os.environ:
            Retraining(settings)  # a mistyped name should not wait for a temporary server to start
        set_prefect_defaults(quiet=True)
        return flows.train(config=config, settings=given, force=force, new_baseline=new_baseline)
