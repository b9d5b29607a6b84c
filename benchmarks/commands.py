"""Times the command line: compiling, starting, and what it adds to the library call on a large file."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pyarrow.csv
from tables import generate

HEDGEROW = str(Path(sys.executable).with_name("hedgerow"))
_LIBRARY = {
    "train": """
from hedgerow.ensemble import RealAdaBoostClassifier
from hedgerow.tasks import fit

fit(RealAdaBoostClassifier(), {file!r}, "y")
""",
    "train on two workers": """
from hedgerow.ensemble import RealAdaBoostClassifier
from hedgerow.tasks import fit, open_cluster

with open_cluster(workers=2) as client:
    fit(RealAdaBoostClassifier(), {file!r}, "y", client=client)
""",
    "predict": """
from hedgerow.tasks import Registry, predict

predict(Registry("hedgerow-store").load({name!r}), {file!r}).to_parquet("out", overwrite=True)
""",
}


def seconds(*command: str, times: int = 3, **environment: str) -> float:
    """The median."""
    took = []
    for _ in range(times):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        took.append(time.perf_counter() - start)
    return statistics.median(took)


def train(file: str, method: str, *options: str) -> list[str]:
    return [HEDGEROW, "train", file, "--target", "y", "--method", method, "--no-prefect", "--force", *options]


def predict(name: str, file: str) -> list[str]:
    return [HEDGEROW, "predict", name, file, "--out", "out.parquet"]


def beyond_start_up(step: str, name: str, suffix: str) -> tuple[float, float]:
    """The command's time and the library's, each less its time on the table's first 2,000 rows.

    They take turns, so that neither a slow minute nor memory that the last run left warm favours one.
    """
    files = f"{name}-few.{suffix}", f"{name}.{suffix}"
    options = ["--new-baseline", *(["--workers", "2"] if "workers" in step else [])]
    commands = [predict(name, file) if step == "predict" else train(file, "real", *options) for file in files]
    commands += [[sys.executable, "-c", _LIBRARY[step].format(name=name, file=file)] for file in files]
    rounds = [[seconds(*command, times=1) for command in commands] for _ in range(5)]
    ours_at_start, ours, theirs_at_start, theirs = map(statistics.median, zip(*rounds, strict=True))
    return ours - ours_at_start, theirs - theirs_at_start


def write(name: str, table: pd.DataFrame) -> None:
    for stem, rows in (name, table), (f"{name}-few", table[:2000]):
        rows.to_parquet(f"{stem}.parquet", index=False)
        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(rows, preserve_index=False), f"{stem}.csv")


def generated(n_rows: int, categories: int = 0) -> pd.DataFrame:
    X, y = generate(n_rows, seed=0, categories=categories)
    return X.assign(y=y)


def main() -> None:
    generated(900).to_csv("small.csv", index=False)
    warm_up = "from hedgerow.ensemble.warm_up import compile_kernels; compile_kernels()"
    with tempfile.TemporaryDirectory() as empty:
        print(f"Compiling: {seconds(sys.executable, '-c', warm_up, times=1, NUMBA_CACHE_DIR=empty):.0f} s")
    print(f"--help: {seconds(HEDGEROW, '--help'):.2f} s")
    print(f"train --method adaboost, 900 rows: {seconds(*train('small.csv', 'adaboost')):.2f} s")
    print(f"predict, 900 rows: {seconds(*predict('small', 'small.csv')):.2f} s")

    for name, categories in ("numbers", 0), ("mixed", 12):
        write(name, generated(2_000_000, categories))
        for suffix, step in itertools.product(["parquet", "csv"], _LIBRARY):
            ours, theirs = beyond_start_up(step, name, suffix)
            print(f"{step} {name}.{suffix}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
