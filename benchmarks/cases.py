"""What the benchmark compares. Each case sets Hedgerow's first entry against the fastest peer."""

from typing import NamedTuple

from contenders import Contender, c50, hedgerow, j48, lightgbm, on_dask, scikit_learn, xgboost, ydf

_SECOND_CORE = 1.7


class Case(NamedTuple):
    job: str
    table: str
    ours: list[Contender]
    peers: list[Contender]
    target: float | None = None  # How many times as fast as the fastest peer.
    timed: str = "fit"  # Or "round", "predict" or "row".
    warm_up_rows: int = 1000

    @property
    def is_close(self) -> bool:
        """To its target, so that even long runs are repeated and the ratio needs another digit."""
        return self.target == _SECOND_CORE


def _settings_and_defaults(kind: str, settings: str, defaults: str = "") -> list[Contender]:
    return [hedgerow(f"{kind}({settings})"), hedgerow(f"{kind}({defaults})", "Hedgerow, defaults")]


_TREE = _settings_and_defaults("C45Classifier", "confidence=0.01, min_cases=10, subsets=True, max_bins=255")
_FULL = {"max_depth": -1, "min_examples": 2}
_TREE_PEERS = [ydf("CartLearner", **_FULL), ydf("CartLearner", True, **_FULL), scikit_learn()]
_BAGGED = _settings_and_defaults(
    "BaggingClassifier", "C45Classifier(max_features=0.5, prune=False, mdl_correction=False), oob_score=False"
)
_ALL_COLUMNS = _FULL | {"num_trees": 50, "num_candidate_attributes": -1, "compute_oob_performances": False}
_BAGGED_PEERS = [
    ydf("RandomForestLearner", **_ALL_COLUMNS),
    ydf("RandomForestLearner", True, **_ALL_COLUMNS),
    scikit_learn("BaggingClassifier", n_estimators=50, n_jobs=-1),
]
_BOOSTED = _settings_and_defaults(
    "AdaBoostClassifier",
    "C45Classifier(min_cases=1, max_features=0.5, mdl_correction=False, subtree_raising=False), 100",
    "n_estimators=100",
)
# With leaves of one row its first tree is perfect, and it stops.
_BOOSTED_PEERS = [scikit_learn("AdaBoostClassifier", {"min_samples_leaf": 2}, n_estimators=100), c50(100)]
_STUMPS = [
    hedgerow("RealAdaBoostClassifier(n_estimators=100, max_depth=1, learning_rate=0.5)"),
    hedgerow("AdaBoostClassifier(C45Classifier(max_depth=1), 100)", "Hedgerow, discrete"),
]
_REAL, _GRADIENT_PEERS = [hedgerow("RealAdaBoostClassifier()")], [lightgbm(), xgboost()]
_DASK, _DASK_PEERS = (
    [on_dask("Hedgerow", "RealAdaBoostClassifier()")],
    [on_dask("LightGBM", "lightgbm"), on_dask("XGBoost", "xgboost")],
)
_HUNDRED = [
    hedgerow(
        "RealAdaBoostClassifier(n_estimators=100, max_depth=6, learning_rate=0.3, "
        "max_samples=1.0, max_features=None, patience=None)"
    )
]
_YDF_HUNDRED = ydf(
    "GradientBoostedTreesLearner", True, num_trees=100, max_depth=7, validation_ratio=0.0
)  # Counts leaves.
_FEWER_ROUNDS = {
    "letter": "RealAdaBoostClassifier(n_estimators=200)",
    "5k": "RealAdaBoostClassifier(n_estimators=100, patience=None, calibrate=False)",
}
_MAIN_TABLES = "1M", "1M, 7 classes", "flights"
_OTHER_TABLES = (
    *("letter", "5k", "100k, 26 classes", "20k x 2,000", "500k, categories", "500k, 30% missing"),
    *("200k x 300 flags", "400k, long tails", "200k, little noise"),
)


def _one_thread(method: str, table: str, expression: str) -> Case:
    two, one = hedgerow(expression % 2), hedgerow(expression % 1, "One thread")
    return Case(f"Two threads against one, {method}", table, [two], [one], _SECOND_CORE)


def _one_worker(method: str, table: str, expression: str, file: bool = False, plain: bool = False) -> Case:
    two, one = (
        on_dask(name, expression, n, file=file, plain=plain)
        for name, n in (("Hedgerow", 2), ("One worker", 1))
    )
    # Fewer rows would go to one worker, and the other would load its kernels in the timed run.
    return Case(f"Two workers against one, {method}", table, [two], [one], _SECOND_CORE, warm_up_rows=150_000)


CASES = [
    *(Case("One pruned tree", table, _TREE, [*_TREE_PEERS, c50(), j48()], 3) for table in ("200k", "1M")),
    *(
        Case("One pruned tree", table, _TREE, _TREE_PEERS)
        for table in ("200k, 30% missing", "100k, 26 classes", "20k x 2,000")
    ),
    Case("One pruned tree", "flights", _TREE, _TREE_PEERS[:2]),
    *(Case("50 bagged trees", table, _BAGGED, _BAGGED_PEERS, 3) for table in ("letter", "200k")),
    Case("100 boosted trees", "letter", _BOOSTED, _BOOSTED_PEERS, 5),
    Case("100 boosted stumps", "1M", _STUMPS, [lightgbm(max_depth=1, num_leaves=2), xgboost(max_depth=1)], 4),
    Case(
        "A round of AdaBoost, depth 6",
        "1M",
        [hedgerow("AdaBoostClassifier(C45Classifier(max_depth=6), 50)")],
        [scikit_learn("AdaBoostClassifier", {"max_depth": 6}, n_estimators=1)],
        100,
        "round",
    ),
    Case(
        "Memory, one tree of 6,000 leaves",
        "1M",
        _TREE[:1],
        [lightgbm(n_estimators=1, num_leaves=6000, learning_rate=1)],
    ),
    Case(
        "Memory, 50 trees of depth 6",
        "1M",
        [hedgerow("AdaBoostClassifier(C45Classifier(max_depth=6), 50)")],
        [lightgbm(n_estimators=50, max_depth=6, num_leaves=64, learning_rate=0.3)],
    ),
    *(Case("Defaults", table, _REAL, _GRADIENT_PEERS, 2) for table in _MAIN_TABLES),
    *(Case("Defaults", table, _REAL, _GRADIENT_PEERS) for table in _OTHER_TABLES),
    *(
        Case("As few rounds as the peers need", table, [hedgerow(model)], _GRADIENT_PEERS)
        for table, model in _FEWER_ROUNDS.items()
    ),
    *(Case("Defaults on Dask", table, _DASK, _DASK_PEERS, 2) for table in _MAIN_TABLES),
    *(
        Case("Predicting 200,000 rows", table, _HUNDRED, [xgboost(), _YDF_HUNDRED], 2, "predict")
        for table in ("200k", "200k, 30% missing", "500k, categories")
    ),
    *(
        Case("Predicting one row", table, _HUNDRED, _GRADIENT_PEERS, 2, "row")
        for table in ("200k", "flights")
    ),
    *(_one_thread("C4.5", table, "C45Classifier(n_jobs=%d)") for table in ("1M", "10M")),
    _one_thread("bagging", "200k", "BaggingClassifier(n_estimators=10, n_jobs=%d)"),
    *(
        _one_thread("AdaBoost", table, "AdaBoostClassifier(C45Classifier(max_depth=6), n_jobs=%d)")
        for table in ("1M", "10M")
    ),
    *(_one_thread("defaults", table, "RealAdaBoostClassifier(n_jobs=%d)") for table in ("1M", "3M", "10M")),
    _one_worker("bagging", "1M", "BaggingClassifier(n_estimators=20)"),
    _one_worker("AdaBoost", "10M", "AdaBoostClassifier(C45Classifier(max_depth=6))"),
    *(_one_worker("defaults", table, "RealAdaBoostClassifier()") for table in ("1M", "3M", "10M")),
    *(
        _one_worker("defaults from Parquet", table, "RealAdaBoostClassifier()", True)
        for table in ("1M", "10M")
    ),
    _one_worker("defaults, Dask's own timers", "10M", "RealAdaBoostClassifier()", plain=True),
]
