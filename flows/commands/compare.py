"""`hedgerow compare`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from ... import flows
from ..comparing import STUDY, Comparison, comparison_blocks
from ..prefect_defaults import set_prefect_defaults
from ..settings import load_settings, merge
from ..terminal import progress_bars
from .options import add_data_options, overrides
from .train import add_no_prefect

blocks = comparison_blocks


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="FILE", help="each is one data set")
    parser.add_argument(
        "--target", metavar="COLUMN", help="the column to predict, if the files do not name it"
    )
    parser.add_argument(
        "--method",
        action="append",
        metavar="NAME[:KEY=VALUE,...]",
        help=f"once for each, such as auto or adaboost:algorithm=m2 (default: {', '.join(STUDY)})",
    )
    parser.add_argument(
        "--trees",
        type=int,
        action="append",
        metavar="N",
        help="a size for bagging and AdaBoost (default: 10 and 50)",
    )
    parser.add_argument("--repeats", type=int, default=10, metavar="N", help="default: 10")
    parser.add_argument("--folds", type=int, default=10, metavar="N", help="default: 10")
    parser.add_argument("--ignore", action="append", metavar="COLUMN", help="a column to leave out")
    parser.add_argument(
        "--out",
        default="hedgerow-comparison",
        metavar="URL",
        help="a folder for the results; a stopped run resumes from it (default: ./hedgerow-comparison)",
    )
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings")
    add_data_options(parser)
    add_no_prefect(parser)
    parser.set_defaults(store=None)


def run(arguments: Namespace) -> dict[str, Any]:
    flags = {key: getattr(arguments, key) or None for key in ("data", "target", "ignore")}
    given = merge(overrides(arguments), flags)
    plan = {key: getattr(arguments, key) for key in ("out", "trees", "repeats", "folds")}
    plan["methods"] = arguments.method
    comparison = Comparison(load_settings(arguments.config, given), **plan)
    with progress_bars() as bars:
        if arguments.no_prefect:
            return comparison.run(bars)
        set_prefect_defaults(quiet=True)
        return flows.compare(config=arguments.config, settings=given, **plan)
