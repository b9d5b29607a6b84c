"""`hedgerow predict`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from ..summary import scoring_blocks
from ..terminal import progress_bars
from .options import add_data_options, add_model, add_store, settings_of

blocks = scoring_blocks


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", nargs="+", metavar="DATA", help="files, folders, globs or s3:// URLs")
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="a .csv, .tsv, .parquet, .jsonl or .xlsx"
    )
    parser.add_argument("--keep", action="append", metavar="COLUMN", help="copy only these input columns")
    parser.add_argument("--explain", action="store_true", default=None, help="add each column's contribution")
    add_store(parser)
    add_data_options(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    from ..scoring import Scoring

    name, version = arguments.model
    score = {key: getattr(arguments, key) for key in ("data", "out", "keep", "explain")} | {
        "version": version
    }
    with progress_bars() as bars:
        return Scoring(settings_of(arguments, name=name, score=score)).run(bars)
