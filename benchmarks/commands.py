"""Times the command line: compiling, starting, and what it adds to the library call on a large file."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tables import generate

HEDGEROW = str(Path(sys.executable).with_name("hedgerow"))
_LIBRARY = """
import sys
from hedgerow.ensemble import RealAdaBoostClassifier
from hedgerow.tasks import Registry, fit, read_table

if sys.argv[1] == "train":
    fit(RealAdaBoostClassifier(), sys.argv[2], "y")
else:
    from hedgerow.tasks.prediction import add_predictions

    model = Registry("hedgerow-store").load("large")
    add_predictions(read_table(sys.argv[2]), model).to_parquet("out.parquet")
"""


def seconds(*command: str, times: int = 3, **environment: str) -> float:
    """The median."""
    took = []
    for _ in range(times):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        took.append(time.perf_counter() - start)
    return statistics.median(took)


def train(file: str, method: str, *options: str) -> float:
    return seconds(
        HEDGEROW, "train", file, "--target", "y", "--method", method, "--no-prefect", "--force", *options
    )


def predict(name: str, file: str) -> float:
    return seconds(HEDGEROW, "predict", name, file, "--out", "out.parquet")


def main() -> None:
    generate_file("small.csv", 900)
    generate_file("few.parquet", 2000)
    generate_file("large.parquet", 4_000_000)
    warm_up = "from hedgerow.ensemble.warm_up import compile_kernels; compile_kernels()"
    with tempfile.TemporaryDirectory() as empty:
        print(f"Compiling: {seconds(sys.executable, '-c', warm_up, times=1, NUMBA_CACHE_DIR=empty):.0f} s")
    print(f"--help: {seconds(HEDGEROW, '--help'):.2f} s")
    print(f"train --method adaboost, 900 rows: {train('small.csv', 'adaboost'):.2f} s")
    print(f"predict, 900 rows: {predict('small', 'small.csv'):.2f} s")

    files = "large.parquet", "few.parquet"
    commands = {
        "train": [train(file, "real") for file in files],
        "predict": [predict("large", file) for file in files],
    }
    for name, (large, start_up) in commands.items():
        library, library_start_up = (seconds(sys.executable, "-c", _LIBRARY, name, file) for file in files)
        ours, theirs = large - start_up, library - library_start_up
        print(f"{name}, 4,000,000 rows: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f}x")


def generate_file(name: str, n_rows: int) -> None:
    X, y = generate(n_rows, seed=0)
    table = X.assign(y=y)
    (table.to_csv if name.endswith(".csv") else table.to_parquet)(name, index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
