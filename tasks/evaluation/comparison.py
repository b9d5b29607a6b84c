"""Repeated stratified cross-validation of many methods on many tables. Each fold of each fit is one task."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from ...ensemble.boosting.adaboost import AdaBoostClassifier
from ...ensemble.errors import DataError
from ...ensemble.members import Ensemble
from ..cluster.version import code_version
from ..filesystem import open_url
from ..labelled import split_target
from ..reading import TableSource

if TYPE_CHECKING:
    from distributed import Client

_CURVE = [step * 10**power for power in range(6) for step in (1, 2, 3, 5, 7)]

Labelled = tuple[pd.DataFrame, Any, np.ndarray | None]


@dataclass(frozen=True, eq=False)
class DataSet:
    name: str
    table: TableSource
    target: str
    version: Any  # Changes with the files and with how they are read.
    weight: str | None = None
    ignore: Sequence[str] = ()

    def load(self) -> Labelled:
        frames = [partition.read() for partition in self.table.partitions]
        frame = pd.concat([each for each in frames if len(each)] or frames[:1], ignore_index=True)
        return split_target(frame.drop(columns=list(self.ignore)), self.target, self.weight)[:3]


@dataclass(frozen=True, eq=False)
class Fit:
    """One model serves every number of trees, and every method that differs only in AdaBoost's vote."""

    estimator: Any
    votes: dict[str, str | None]  # By method.
    trees: list[int]  # Where to measure an ensemble. Other models are measured once, at 0.


class Job(NamedTuple):
    data: DataSet
    fit: Fit
    n_folds: int
    repeat: int
    fold: int
    path: str


def fold_numbers(labels: pd.Series, n_folds: int, repeat: int) -> np.ndarray:
    """Shuffles the rows, sorts them by class, and deals them out like cards."""
    classes = pd.Categorical(labels).codes
    order = np.random.RandomState(repeat).permutation(len(labels))
    return np.argsort(order[np.argsort(classes[order], kind="stable")]) % n_folds


def plan_fits(methods: Mapping[str, Any], trees: Sequence[int]) -> list[Fit]:
    """`trees` are measured besides those that draw each ensemble's curve."""
    fits: dict[str, Fit] = {}
    for name, estimator in methods.items():
        shared: Any = clone(estimator)
        vote, counts = None, [0]
        if isinstance(estimator, Ensemble):
            most = estimator.n_estimators
            counts = sorted({count for count in (*_CURVE, *trees, most) if count <= most})
        if _grows_alike_under_any_vote(estimator):
            vote, shared.voting = shared.voting, "alpha"
        fits.setdefault(str(joblib.hash(clone(shared))), Fit(shared, {}, counts)).votes[name] = vote
    return list(fits.values())


def _grows_alike_under_any_vote(estimator: Any) -> bool:
    return isinstance(estimator, AdaBoostClassifier) and not (
        estimator.algorithm == "auto" or estimator.calibrate or estimator.stop_at_zero_error
    )


def cross_validate_all(
    data_sets: Sequence[DataSet],
    fits: Sequence[Fit],
    repeats: int,
    n_folds: int,
    folder: str,
    client: Client | None,
    progress: Callable[[str, int, int], None],
) -> pd.DataFrame:
    """The `error` by `data`, `method`, `trees` and `repeat`. Folds kept in `folder` are not run again."""
    files, root = open_url(folder)
    jobs = []
    for data, fit in product(data_sets, fits):
        settings = clone(fit.estimator), list(fit.votes.values()), fit.trees, n_folds
        key = joblib.hash((code_version(), data.version, data.target, data.weight, data.ignore, settings))
        for repeat, fold in product(range(repeats), range(n_folds)):
            jobs.append(
                Job(data, fit, n_folds, repeat, fold, f"{root.rstrip('/')}/{key}-{repeat}-{fold}.json")
            )

    if "file" in files.protocol:  # On S3 this would create a bucket.
        files.makedirs(root, exist_ok=True)
    results: dict[str, Any] = {}
    if kept := sorted({job.path for job in jobs} & set(files.find(root))):
        for path, content in zip(kept, files.cat_ranges(kept, None, None), strict=True):
            with suppress(ValueError):  # A run was killed as it wrote.
                results[path] = json.loads(content)
    pending = [job for job in jobs if job.path not in results]
    finished = _on_cluster(pending, client) if client else _here(pending)
    for done, (path, result) in enumerate(finished, len(jobs) - len(pending) + 1):
        files.pipe_file(path, json.dumps(result).encode())
        results[path] = result
        progress("folds", done, len(jobs))

    lines = [
        (job.data.name, method, trees, job.repeat, wrong, results[job.path]["total"])
        for job in jobs
        for method, curve in zip(job.fit.votes, results[job.path]["wrong"], strict=True)
        for trees, wrong in zip(job.fit.trees, curve, strict=True)
    ]
    keys = ["data", "method", "trees", "repeat"]
    sums: Any = pd.DataFrame(lines, columns=[*keys, "wrong", "total"]).groupby(keys, sort=False).sum()
    return (sums["wrong"] / sums["total"]).reset_index(name="error")


def _here(jobs: Sequence[Job]) -> Iterator[tuple[str, dict[str, Any]]]:
    load = lru_cache(1)(DataSet.load)
    return (_run_fold(job, load(job.data), n_jobs=-1) for job in jobs)


def _on_cluster(jobs: Sequence[Job], client: Client) -> Iterator[tuple[str, dict[str, Any]]]:
    from distributed import as_completed

    tables = {data: client.submit(DataSet.load, data, pure=False) for data in {job.data for job in jobs}}
    # In order, and with no handle left on a table, so that workers hold only the few that are in use.
    futures = as_completed(
        client.map(_run_fold, jobs, [tables[job.data] for job in jobs], pure=False), with_results=True
    )
    tables.clear()
    return (result for _, result in futures)


def _run_fold(job: Job, table: Labelled, n_jobs: int = 1) -> tuple[str, dict[str, Any]]:
    X, y, weights = table
    if len(X) < job.n_folds:
        raise DataError(f"{job.data.name} has {len(X)} labelled rows, too few for {job.n_folds} folds")
    tested = fold_numbers(y, job.n_folds, job.repeat) == job.fold
    model: Any = clone(job.fit.estimator)
    try:
        model.set_params(random_state=model.seed + job.repeat, n_jobs=n_jobs)
        model.fit(X[~tested], y[~tested], None if weights is None else weights[~tested])
    except DataError as error:
        raise DataError(f"{job.data.name}: {error}") from None

    X, truth = X[tested], y[tested].to_numpy()
    weights, wrong = np.ones(len(X)) if weights is None else weights[tested], []
    for vote in job.fit.votes.values():
        voter: Any = model.with_voting(vote) if vote else model
        stages = voter.staged_predict(X, job.fit.trees) if job.fit.trees[0] else [voter.predict(X)]
        wrong.append([float(weights[predictions != truth].sum()) for predictions in stages])
    return job.path, {"wrong": wrong, "total": float(weights.sum())}
