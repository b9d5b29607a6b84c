"""Boosts and bags tables that exceed the memory of two workers, and reports each process's peak."""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import generated

from hedgerow.ensemble import BaggingClassifier, RealAdaBoostClassifier
from hedgerow.tasks import fit, open_cluster


def peak_megabytes() -> int:
    """As the kernel recorded it, mapped pages included."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 // 10**6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["boosting", "bagging"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--trees", type=int)
    parser.add_argument("--limit", default="1GB", help="of each worker")
    options = parser.parse_args()
    if options.method == "boosting":
        n_rows, model = options.rows or 50_000_000, RealAdaBoostClassifier(n_estimators=options.trees or 20)
    else:
        n_rows, model = options.rows or 10_000_000, BaggingClassifier(n_estimators=options.trees or 2)

    def progress(stage: str, done: int, total: int) -> None:
        if done == total or stage == "trees":
            print(f"{time.monotonic() - began:6.0f} s  {stage} {done}/{total}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, which keeps the writing out of the driver's peak.
        script = f"from common import write_generated; write_generated({folder!r}, {n_rows})"
        subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        print(f"{n_rows:,} rows, {size / 1e9:.1f} GB of Parquet", flush=True)

        arguments = {"memory_limit": options.limit, "threads_per_worker": 1, "silence_logs": logging.WARNING}
        with open_cluster(workers=2, arguments=arguments) as client:
            workers, began = set(client.nthreads()), time.monotonic()
            fit(model, folder, "y", client=client, progress=progress)
            seconds, driver = time.monotonic() - began, peak_megabytes()
            assert set(client.nthreads()) == workers, "a worker was restarted"
            peaks = list(client.run(peak_megabytes).values())
            busy = client.run(lambda: round(time.process_time()))

    test = generated(200_000, seed=10**6)
    error = 1 - model.score(test, test.y)
    print(f"{seconds:.0f} s, workers' CPU {list(busy.values())} s, test error {error:.2%}")
    print(f"peak memory: driver with scheduler {driver} MB, workers {peaks} MB")


if __name__ == "__main__":
    main()
