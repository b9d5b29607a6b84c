"""Times reading and encoding a large CSV through `tasks`, against pyarrow's reading alone.

    python benchmarks/reading.py [--megabytes 1000] [--repeats 3] [--tables numeric mixed]

Hedgerow's time runs from the file's name to shards that are ready to learn from: opening, parsing, the
survey, the bins and the codes. Both sides use every core and a warm page cache. Each run has a
process of its own, the two sides take turns, and the best run of each counts.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

TARGET = 1.5
_BLOCK_ROWS = 50_000


def numeric(random: np.random.Generator, first_row: int) -> dict:
    """28 measurements and a class."""
    values = random.normal(size=(28, _BLOCK_ROWS)).round(6)
    return {f"x{index}": column for index, column in enumerate(values)} | {"label": (values[0] > 0) * 1}


def mixed(random: np.random.Generator, first_row: int) -> dict:
    """An identifier, 8 measurements with gaps, 5 counts, 5 categories of up to 4,000 values, and a class."""
    columns: dict = {"customer_id": np.arange(first_row, first_row + _BLOCK_ROWS)}
    for index in range(8):
        gaps = random.random(_BLOCK_ROWS) < 0.05
        columns[f"measure{index}"] = pa.array(random.normal(50, 20, _BLOCK_ROWS).round(4), mask=gaps)
    for index in range(5):
        columns[f"count{index}"] = random.integers(0, 2400, _BLOCK_ROWS)
    for size in (3, 7, 16, 100, 4000):
        columns[f"kind{size}"] = random.choice([f"type-{value}" for value in range(size)], _BLOCK_ROWS)
    return columns | {"label": random.choice(["stayed", "left"], _BLOCK_ROWS)}


def write(path: Path, make: Callable[[np.random.Generator, int], dict], megabytes: int) -> None:
    random, n_rows = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            options = pyarrow.csv.WriteOptions(include_header=not n_rows, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(make(random, n_rows)), file, options)
            n_rows += _BLOCK_ROWS


def with_pyarrow() -> Callable[[str], int]:
    return lambda path: len(pyarrow.csv.read_csv(path))


def with_hedgerow() -> Callable[[str], int]:
    from hedgerow.ensemble import RealAdaBoostClassifier
    from hedgerow.tasks.cluster.holder import Reading
    from hedgerow.tasks.cluster.table import Table
    from hedgerow.tasks.cluster.team import open_team
    from hedgerow.tasks.reading import open_table

    def read(path: str) -> int:
        """What `tasks.fit` does before it starts the learner."""
        with open_team(None, open_table(path)) as team:
            reading = Reading("label", None, None, None)
            return Table(team, reading, RealAdaBoostClassifier().bins, lambda *_: None).arrange().n_rows

    return read


def measure(
    prepare: Callable[[], Callable[[str], int]], small: Path, large: Path
) -> tuple[float, float, int]:
    """Seconds, CPU seconds and rows. The small file pays for imports and for loading compiled code."""
    read = prepare()
    read(str(small))
    started, cpu_started = time.perf_counter(), time.process_time()
    n_rows = read(str(large))
    return time.perf_counter() - started, time.process_time() - cpu_started, n_rows


def main() -> None:
    tables = {"numeric": numeric, "mixed": mixed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()

    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        for name in arguments.tables:
            write(small, tables[name], 1)
            write(large, tables[name], arguments.megabytes)
            sides = [with_pyarrow, with_hedgerow] * arguments.repeats
            runs = [pool.submit(measure, side, small, large).result() for side in sides]
            (theirs, their_cpu, n_rows), (ours, our_cpu, our_rows) = min(runs[::2]), min(runs[1::2])
            if our_rows != n_rows:
                raise SystemExit(f"Hedgerow read {our_rows:,} rows and pyarrow {n_rows:,}")
            print(
                f"{name}: {large.stat().st_size / 1e6:,.0f} MB, {n_rows:,} rows. "
                f"pyarrow reads in {theirs:.2f} s ({their_cpu:.2f} s of CPU), "
                f"Hedgerow reads and encodes in {ours:.2f} s ({our_cpu:.2f} s of CPU): "
                f"{ours / theirs:.2f}x, against a target of at most {TARGET}x"
            )


if __name__ == "__main__":
    main()
