"""The driver's trips in a boosting round on 1 to 8 workers, and the bytes that the kernel counted."""

import argparse
import os
import re
import subprocess
import tempfile
from collections import Counter
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from unittest import mock

from common import write_generated

# isort: split
from dask_cluster import Cluster, start_process

from hedgerow.ensemble import AdaBoostClassifier, C45Classifier, RealAdaBoostClassifier
from hedgerow.tasks import fit, open_cluster
from hedgerow.tasks.cluster.dask_shards import DaskShards

MODELS = {
    "real": lambda: RealAdaBoostClassifier(patience=None),
    "depth-6": lambda: AdaBoostClassifier(C45Classifier(max_depth=6), 6),
    "full": lambda: AdaBoostClassifier(n_estimators=2),
}


def socket_bytes() -> Counter:
    """Bytes by process and direction, over all open TCP connections."""
    listing = subprocess.run(["ss", "-tinpOH"], capture_output=True, text=True, check=True).stdout
    totals = Counter()
    for line in listing.splitlines():
        if process := re.search(r"pid=(\d+)", line):
            for direction, count in re.findall(r"bytes_(sent|received):(\d+)", line):
                totals[int(process[1]), direction] += int(count)
    return totals


def drive(address: str, method: str, folder: str, pipe: Connection) -> None:
    """Measures from the end of the first round to the end of the last."""
    marks = []

    def progress(stage: str, done: int, total: int) -> None:
        if stage == "trees" and done in (1, total):
            marks.append((done, trips.call_count, socket_bytes()))

    with (
        open_cluster(address) as client,
        mock.patch.object(DaskShards, "nearby", autospec=True, side_effect=DaskShards.nearby) as trips,
    ):
        digest = fit(MODELS[method](), folder, "y", client=client, progress=progress).digest_
    rounds, n_trips, traffic = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
    pipe.send(
        (os.getpid(), n_trips / rounds, Counter({key: n / rounds for key, n in traffic.items()}), digest)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=MODELS, default="real")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, nargs="+", default=range(1, 9))
    options = parser.parse_args()

    print("| Workers | Trips | Driver sends | Driver receives | Most a worker receives | All send | Digest |")
    cluster, (ours, theirs) = Cluster(), Pipe()
    with tempfile.TemporaryDirectory() as folder:
        write_generated(folder, options.rows, 125_000)
        for count in options.workers:
            cluster.resize(count)
            process = start_process(drive, cluster.address, options.method, folder, theirs)
            process.join()
            assert process.exitcode == 0
            driver, trips, traffic, digest = ours.recv()
            workers = [worker.pid for worker in cluster.workers]
            sizes = [
                traffic[driver, "sent"],
                traffic[driver, "received"],
                max(traffic[pid, "received"] for pid in workers),
                sum(traffic[pid, "sent"] for pid in workers),
            ]
            cells = [str(count), f"{trips:.2f}", *(f"{size / 1e6:.2f} MB" for size in sizes), digest[:8]]
            print(f"| {' | '.join(cells)} |", flush=True)
    cluster.close()


if __name__ == "__main__":
    main()
