"""Seconds to explain rows, against XGBoost's `pred_contribs` with equal trees, depth and threads.

python benchmarks/contributions.py [--rows 5000] [--threads 2]
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import xgboost
from sklearn.datasets import make_classification

from hedgerow.ensemble import RealAdaBoostClassifier
from hedgerow.ensemble.explain import contributions

TRAINING_ROWS = 50_000
JOBS = ((100, 1), (100, 6), (30, 10))  # Trees and depth. Two classes, so both grow one tree a round.


def best_of_three(work: Callable[[], object]) -> float:
    work()
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(X: np.ndarray, y: np.ndarray, trees: int, depth: int, threads: int) -> str:
    learned, explained = slice(TRAINING_ROWS), X[TRAINING_ROWS:]
    ours = RealAdaBoostClassifier(
        n_estimators=trees, max_depth=depth, patience=None, calibrate=False, n_jobs=threads
    ).fit(X[learned], y[learned])
    theirs = xgboost.train(
        {"objective": "binary:logistic", "max_depth": depth, "nthread": threads},
        xgboost.DMatrix(X[learned], y[learned]),
        trees,
    )
    our_leaves = sum(int((tree.nodes["children"] == 0).sum()) for tree in ours.committees_[0].trees)
    their_leaves = sum(tree.count("leaf") for tree in theirs.get_dump())
    matrix = xgboost.DMatrix(explained)
    our_time = best_of_three(lambda: contributions(ours, explained))
    their_time = best_of_three(lambda: theirs.predict(matrix, pred_contribs=True))
    return (
        f"| {trees} | {depth} | {our_time:.3f} ({our_leaves:,}) | {their_time:.3f} ({their_leaves:,}) "
        f"| {their_time / our_time:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    X, y = make_classification(
        TRAINING_ROWS + arguments.rows,
        28,
        n_informative=20,
        n_clusters_per_class=8,
        flip_y=0.1,
        random_state=0,
    )
    print(f"| Trees | Depth | Hedgerow, s (leaves) | XGBoost {xgboost.__version__}, s (leaves) | Ratio |")
    print("|---|---|---|---|---|")
    for trees, depth in JOBS:
        print(compare(X.astype(np.float32), y, trees, depth, arguments.threads), flush=True)


if __name__ == "__main__":
    main()
