"""What the fork server loads once, so that a new worker or driver process starts in a blink."""

import asyncio
import logging
import os

import dask.config
import dask.dataframe
import numpy as np
from distributed import Worker

import hedgerow.tasks.cluster.dask_team
import hedgerow.tasks.fitting  # noqa: F401
from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier, RealAdaBoostClassifier


def _load_kernels():
    X, y = np.arange(120.0).reshape(60, 2), np.arange(60) // 20
    X[::7, 0] = np.nan
    tree = C45Classifier(subtree_rows=10)
    for model in (
        AdaBoostClassifier(tree, 2),
        BaggingClassifier(tree, 2),
        RealAdaBoostClassifier(n_estimators=2),
    ):
        model.set_params(n_jobs=1).fit(X, y).predict(X)


def run(environment, config, function, *args):
    os.environ.clear()
    os.environ.update(environment)
    dask.config.set(config)
    function(*args)


def work(scheduler, options):
    async def serve():
        async with Worker(scheduler, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options) as worker:
            await worker.finished()

    logging.getLogger("distributed").setLevel(logging.ERROR)
    asyncio.run(serve())


_load_kernels()
