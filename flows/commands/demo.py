"""`hedgerow demo`"""

import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..summary import Block, outcome_blocks
from .options import add_store, overrides
from .train import add_no_prefect, train

PARTS = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=400_000, help="of the generated table (default: 400000)")
    parser.add_argument("--workers", type=int, default=2, metavar="N", help="worker processes (default: 2)")
    add_store(parser)
    add_no_prefect(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="hedgerow-demo-") as folder:
        jobs = [_tumours(Path(folder)), _generated(Path(folder), arguments.rows)]
        given = overrides(arguments)
        return {
            "runs": [train(arguments.config, given | job, arguments.no_prefect, force=True) for job in jobs]
        }


def blocks(result: dict[str, Any]) -> Iterator[Block]:
    for outcome in result["runs"]:
        yield from outcome_blocks(outcome)
        yield ""
    yield "Next: hedgerow models, hedgerow show demo-tumours, or hedgerow train YOUR.csv --target COLUMN"


def _tumours(folder: Path) -> dict[str, Any]:
    """Wolberg, Street and Mangasarian's Wisconsin breast cancer data, as scikit-learn bundles it."""
    from sklearn.datasets import load_breast_cancer

    bundle: Any = load_breast_cancer(as_frame=True)
    bundle.data.assign(diagnosis=bundle.target_names[bundle.target]).to_csv(
        folder / "tumours.csv", index=False
    )
    return {
        "name": "demo-tumours",
        "data": folder / "tumours.csv",
        "target": "diagnosis",
        "method": "adaboost",
    }


def _generated(folder: Path, n_rows: int) -> dict[str, Any]:
    import pandas as pd
    from sklearn.datasets import make_classification

    values, labels = make_classification(n_rows, 20, n_informative=10, n_classes=3, random_state=0)
    table = pd.DataFrame(values, dtype="float32").add_prefix("x").assign(kind=labels)
    (folder / "generated").mkdir()
    for part in range(PARTS):
        table.iloc[part::PARTS].to_parquet(folder / "generated" / f"part-{part}.parquet", index=False)
    return {"name": "demo-generated", "data": folder / "generated", "target": "kind", "method": "real"}
