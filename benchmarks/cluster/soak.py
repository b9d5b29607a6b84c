"""Kills workers and drivers at random moments. Every training must end, with the undisturbed digest."""

import argparse
import itertools
import logging
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import common  # noqa: F401
import dask.config
from dask_cluster import (
    SMALL_SHARDS,
    Cluster,
    digest_in_memory,
    learner,
    noisy_table,
    start_process,
    write_parts,
)

from hedgerow.tasks import fit, open_cluster

TREES = {"bagging": 60, "adaboost": 40, "real": 40}
FAULTS = {"one worker": 12, "all workers": 3, "driver": 4, "frozen worker": 1}  # Their odds.
HANG_SECONDS = 180


def train(address: str, name: str, folder: Path) -> None:
    logging.getLogger("hedgerow").setLevel(logging.ERROR)
    with open_cluster(address) as client:
        model = learner(name, TREES[name])
        fit(model, folder / "rows", "y", client=client, checkpoint=str(folder / "checkpoints"))
    (folder / "digest").write_text(model.digest_)


def disturbed_digest(
    cluster: Cluster, name: str, folder: Path, chance: random.Random, faults: Counter, most: int
) -> str:
    (folder / "digest").unlink(missing_ok=True)
    cluster.resize(chance.randint(1, 4))
    driver, frozen = start_process(train, cluster.address, name, folder), []
    while True:
        driver.join(chance.uniform(0.05, 1.5) if faults.total() < most else HANG_SECONDS)
        if driver.exitcode is not None:
            break
        if faults.total() >= most:
            driver.kill()
            sys.exit(f"{name} hangs")
        (fault,) = chance.choices(list(FAULTS), list(FAULTS.values()))
        faults[fault] += 1
        if fault == "driver":
            driver.kill()
            driver = start_process(train, cluster.address, name, folder)
        elif fault == "frozen worker":
            cluster.freeze()
            frozen.append(cluster.workers.pop(0))
        else:
            for _ in range(len(cluster.workers) if fault == "all workers" else 1):
                cluster.kill(chance.randrange(len(cluster.workers)))
        cluster.add(max(0, chance.randint(1, 4) - len(cluster.workers)), wait=False)
        if fault == "frozen worker":
            driver.join(4)  # Only its silence may end the wait, not the next kill.
    for worker in frozen:
        worker.kill()
    if driver.exitcode:
        sys.exit(f"{name} failed")
    return (folder / "digest").read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, faults, began = random.Random(options.seed), Counter(), time.monotonic()
    dask.config.set(SMALL_SHARDS | {"hedgerow.worker-timeout": "3s"})

    table = noisy_table(8000)
    expected = {name: digest_in_memory(learner(name, trees), table) for name, trees in TREES.items()}
    cluster, names, runs = Cluster(), itertools.cycle(TREES), 0
    with tempfile.TemporaryDirectory() as scratch:
        write_parts(table, Path(scratch) / "rows", 7)
        try:
            while faults.total() - faults["frozen worker"] < options.kills:
                # A few faults at most, after which the training is left to finish or to show a hang.
                name, runs, most = next(names), runs + 1, faults.total() + 5
                if disturbed_digest(cluster, name, Path(scratch), chance, faults, most) != expected[name]:
                    sys.exit(f"{name} gave another digest")
                print(f"{name}: same digest; {faults.total()} faults so far", flush=True)
        finally:
            cluster.close()
    print(f"{runs} trainings in {time.monotonic() - began:.0f} s, no hang, no other digest: {dict(faults)}")


if __name__ == "__main__":
    main()
