"""Compiles the kernels once for a machine, however many processes start at the same time."""

import hashlib
import sys
import threading
from pathlib import Path

import numba
import numpy as np
from filelock import FileLock
from llvmlite import binding

from .kernel import CACHE, fingerprint
from .threads import Threads

_lock = threading.RLock()
_started = False


def compile_kernels() -> None:
    global _started
    with _lock:
        if _started:
            return
        _started = True  # Before the work, because the fits below come back here.
        done = CACHE / f"{_installation()}.compiled"
        if done.exists():
            return
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(done.with_suffix(".lock")):
            if not done.exists():
                print(
                    "Compiling Hedgerow's kernels. This happens once, and takes under a minute.",
                    file=sys.stderr,
                )
                _use_every_kernel()
                done.touch()


def _installation() -> str:
    """Changes with whatever makes Numba's cache stale."""
    modules = [
        path for path in sorted(Path(__file__).parent.rglob("*.py")) if b"\n@kernel" in path.read_bytes()
    ]
    sources = [fingerprint(path) for path in modules]
    target = numba.config.CPU_NAME, numba.config.CPU_FEATURES, binding.get_host_cpu_features().flatten()  # pyright: ignore
    return hashlib.sha256(repr((sources, target, sys.version_info[:2])).encode()).hexdigest()[:16]


def _use_every_kernel() -> None:
    from . import AdaBoostClassifier, C45Classifier, RankBoost, RealAdaBoostClassifier

    X = np.arange(120.0).reshape(60, 2)
    X[::7, 0] = np.nan
    y = np.arange(60) // 20
    C45Classifier().fit(X, y).predict(X)
    AdaBoostClassifier(C45Classifier(subtree_rows=10), 2, resample=True).fit(X[:, :1], y)
    RealAdaBoostClassifier(n_estimators=1).fit(X, y)
    RealAdaBoostClassifier(n_estimators=1).fit(X.astype(np.float32), y % 2)
    RankBoost(1).fit(X, y)
    Threads(2).map(abs, [0, 0])
