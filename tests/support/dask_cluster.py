"""A Dask scheduler with worker processes that a test can add, kill and freeze."""

import logging
import multiprocessing
import multiprocessing.forkserver
import os
import resource
import signal
import time
from functools import cache
from pathlib import Path
from unittest import mock

import dask.config
import forked_worker
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier, RealAdaBoostClassifier

# Small tables are then spread over workers, and grown by levels, as large ones are.
SMALL_SHARDS = {"hedgerow.rows-per-worker": 500}
SUBTREE_ROWS = 1000


def learner(name, trees=6):
    tree = C45Classifier(subtree_rows=SUBTREE_ROWS)
    return {
        "c45": tree,
        "bagging": BaggingClassifier(tree, trees),
        "adaboost": AdaBoostClassifier(tree, trees),
        "real": RealAdaBoostClassifier(n_estimators=trees, patience=None, calibrate=False),
    }[name]


def noisy_table(n_rows, seed=0):
    """Numbers, categories and gaps in both, with three classes in the column `y`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n_rows, 4)), columns=list("abcd"))
    colour = random.integers(4, size=n_rows)
    score = frame.a * frame.b + frame.c + colour / 2 + random.normal(size=n_rows) / 2
    frame["colour"] = pd.Series(np.array(["red", "green", "blue", "grey"])[colour])
    for column in ("a", "colour"):
        frame[column] = frame[column].mask(random.random(n_rows) < 0.05)
    return frame.assign(y=np.array(["low", "mid", "high"])[np.digitize(score, [0, 1.5])])


def write_parts(frame, folder, count, seed=0):
    """Parquet files of uneven sizes. Of several, the first and the middle one are empty."""
    cuts = np.sort(np.random.default_rng(seed).integers(len(frame), size=count + 1))
    if count > 2:
        cuts[1], cuts[count // 2 + 1] = 0, cuts[count // 2]
    cuts[0], cuts[-1] = 0, len(frame)
    if "://" not in str(folder):
        Path(folder).mkdir(exist_ok=True)
    for number in range(count):
        frame.iloc[cuts[number] : cuts[number + 1]].to_parquet(f"{folder}/part.{number}.parquet", index=False)
    return str(folder)


def digest_in_memory(model, frame):
    return model.fit(frame.drop(columns="y"), frame.y).digest_


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


@cache
def _fork_server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["forked_worker", "dask_cluster"])
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    with mock.patch.dict(os.environ, PYTHONPATH=path):
        multiprocessing.forkserver.ensure_running()
    return context


def start_process(function, *args, environment=None):
    """Runs an importable function in a new process that has Hedgerow loaded."""
    config = {"hedgerow": dask.config.get("hedgerow", {})}
    arguments = os.environ | (environment or {}), config, function, *args
    process = _fork_server().Process(target=forked_worker.run, args=arguments, daemon=True)
    process.start()
    return process


class Cluster:
    def __init__(self):
        logging.getLogger("distributed").setLevel(logging.ERROR)
        self._scheduler = LocalCluster(n_workers=0, dashboard_address="127.0.0.1:0", silence_logs=False)
        self.client = Client(self._scheduler, set_as_default=False)
        self.address = self._scheduler.scheduler_address
        self.workers = []

    def _listed(self):
        return {worker.name for worker in list(self._scheduler.scheduler.workers.values())}

    def add(self, count=1, wait=True, environment=None, **options):
        for _ in range(count):
            name = os.urandom(4).hex()
            settings = {"nthreads": 1, "memory_limit": "4GB", "name": name} | options
            self.workers.append(
                start_process(forked_worker.work, self.address, settings, environment=environment)
            )
            self.workers[-1].name = name
        if wait:
            wait_until(lambda: self._listed() == {worker.name for worker in self.workers})

    def kill(self, index=0):
        worker = self.workers.pop(index)
        worker.kill()
        worker.join()

    def freeze(self, index=0):
        os.kill(self.workers[index].pid, signal.SIGSTOP)

    def resize(self, count):
        while len(self.workers) > count:
            self.kill()
        self.add(count - len(self.workers))
        return self.client

    def holders(self):
        """The number of shards that each actor holds."""

        def count(dask_worker):
            actors = dask_worker.state.actors.values()
            return [
                len(actor.holder.shards.shards) if actor and actor.holder.shards else 0 for actor in actors
            ]

        return [shards for each in self.client.run(count).values() for shards in each]

    def is_idle(self):
        return not self._scheduler.scheduler.tasks and not self.holders()

    def close(self):
        self.resize(0)
        self.client.close()
        self._scheduler.close()


def fit_and_hang(address, name, data, checkpoint, after):
    """A driver that stops making progress after so many trees, until it is sent a signal."""
    from hedgerow.tasks import fit, open_cluster

    def progress(stage, done, total):
        if stage == "trees" and done == after:
            Path(checkpoint).with_suffix(".reached").touch()
            time.sleep(120)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with open_cluster(address) as client:
        fit(learner(name), data, "y", client=client, checkpoint=checkpoint, progress=progress)


def fit_until_a_file_grows(name, data, checkpoint):
    """A driver that the system kills partway through its first checkpoint."""
    from hedgerow.tasks import fit

    def progress(stage, done, total):
        if stage == "trees" and done == 3:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
            raise KeyboardInterrupt

    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    fit(learner(name), data, "y", checkpoint=checkpoint, progress=progress)
