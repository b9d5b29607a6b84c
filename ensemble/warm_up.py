"""Compiles the kernels once for a machine, however many processes start at the same time."""

import hashlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from filelock import FileLock
from llvmlite import binding

from .encoding.binning import BYTE_BINS
from .in_memory import encode_table
from .kernel import CACHE, fingerprint
from .local_shards import LocalShards
from .shards import Shard
from .threads import Threads
from .training import Training

_lock = threading.RLock()
_started = False


def compile_kernels(may_share: bool = True) -> None:
    """Sharing the work with a second process takes another 450 MB for a while."""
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
                _use_every_kernel(may_share and Threads(-1).count > 1)
                done.touch()


def _installation() -> str:
    """Changes with whatever makes Numba's cache stale."""
    modules = [
        path for path in sorted(Path(__file__).parent.rglob("*.py")) if b"\n@kernel" in path.read_bytes()
    ]
    sources = [fingerprint(path) for path in modules]
    target = numba.config.CPU_NAME, numba.config.CPU_FEATURES, binding.get_host_cpu_features().flatten()  # pyright: ignore
    return hashlib.sha256(repr((sources, target, sys.version_info[:2])).encode()).hexdigest()[:16]


def _use_every_kernel(may_share: bool) -> None:
    from . import AdaBoostClassifier, C45Classifier, RankBoost, RealAdaBoostClassifier

    X, y = _tiny_table()
    subtrees = CACHE / fingerprint(Path(__file__).with_name("tree") / "subtree.py")
    with _c45_compiling_elsewhere() if may_share and not any(subtrees.glob("*")) else nullcontext():
        RealAdaBoostClassifier(n_estimators=1).fit(X.astype(np.float32), y % 2)
        RealAdaBoostClassifier(n_estimators=2).fit(_with_many_words(X), y)
        Threads(2).map(abs, [0, 0])
    RealAdaBoostClassifier(n_estimators=1, label_groups=2).learn(_in_two_shards(X, y))
    RankBoost(1).fit(X, y)
    C45Classifier().fit(X, y).predict(X)
    AdaBoostClassifier(C45Classifier(subtree_rows=10), 2, resample=True).fit(X[:, :1], y)


def _tiny_table() -> tuple[np.ndarray, np.ndarray]:
    X = np.arange(120.0).reshape(60, 2)
    X[::7, 0] = np.nan
    return X, np.arange(60) // 20


def _in_two_shards(X: np.ndarray, y: np.ndarray) -> Training:
    """As a large table is, whose trees are grown by levels."""
    training = encode_table(X, y, None, None, lambda _: BYTE_BINS, 1)
    (whole,) = training.shards.collect(lambda shard: shard)
    parts = [Shard(whole.rows.slice(*ends), whole.binning) for ends in [(0, 1), (1, len(X))]]
    return replace(training, shards=LocalShards(parts, whole.binning, Threads(1)))


def _with_many_words(X: np.ndarray) -> pd.DataFrame:
    """So many that a tree takes a shortlist of them."""
    lines = [" ".join(f"w{row}x{word}" for word in range(9)) for row in range(len(X))]
    return pd.DataFrame(X).assign(words=[f"{line} {lines[row - 1]}" for row, line in enumerate(lines)])


@contextmanager
def _c45_compiling_elsewhere() -> Iterator[None]:
    """A process compiles one kernel at a time. Two with one cache could mix up a kernel's versions."""
    with tempfile.TemporaryDirectory(dir=CACHE) as own_cache:
        command = [sys.executable, "-Pc", f"import {__name__} as module; module._compile_c45()"]
        environment = os.environ | {"NUMBA_CACHE_DIR": own_cache}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as helper:
            try:
                yield
                helper.wait()
            finally:
                helper.kill()
        for index in list(Path(own_cache).rglob("*.nbi")):
            _adopt(index, CACHE / index.parent.name)


def _adopt(index: Path, folder: Path) -> None:
    """Moves a kernel's versions and then their index, unless the folder has versions of its own."""
    if not (folder / index.name).exists():
        folder.mkdir(exist_ok=True)
        for file in *index.parent.glob(f"{index.stem}.*.nbc"), index:
            file.replace(folder / file.name)


def _compile_c45() -> None:
    from . import C45Classifier

    global _started
    _started = True
    X, y = _tiny_table()
    for subtree_rows in 10, 100:
        C45Classifier(subtree_rows=subtree_rows).fit(X[:, :1], y)
