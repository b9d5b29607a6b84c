"""Measures one contender on one case, in a process of its own, and prints the result as JSON."""

import ctypes
import gc
import json
import pickle
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cases import CASES, Case
from contenders import OnDask, Program


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _seconds(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(make: Callable[[], Any], case: Case, split: Any, limit: float) -> dict[str, float]:
    model, timed, (X, y, X_test, y_test) = make(), case.timed, split
    if isinstance(model, Program):
        try:
            seconds, error = model.measure(X.assign(y=y), X_test.assign(y=y_test), limit)
        except subprocess.TimeoutExpired:
            return {}
        return {"seconds": seconds, "error": error}

    # A small fit first, so that nobody's imports and lazy loading are timed.
    place = model.place if isinstance(model, OnDask) else lambda *table: table
    few, n_classes = case.warm_up_rows, y.max() + 1
    model.fit(*place(X[:few], y[:few] if len(set(y[:few])) == n_classes else np.arange(few) % n_classes))
    table = place(X, y)
    if not isinstance(model, OnDask):
        # Memory that the small fit has kept would serve the real one, and go uncounted.
        model = make()
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes("VmRSS")
    result = {"seconds": _seconds(lambda: model.fit(*table))}
    if timed == "fit" and not isinstance(model, OnDask):
        result["megabytes"] = _megabytes("VmHWM") - before
    if timed == "round":
        return {"seconds": result["seconds"] / model.n_estimators}
    result["error"] = float(np.mean(model.predict(X_test) != y_test))
    if timed != "fit":
        rows, times = (X_test, 15) if timed == "predict" else (X_test[:1].copy(), 500)
        result["seconds"] = statistics.median(
            _seconds(lambda: model.predict_proba(rows)) for _ in range(times)
        )
    if isinstance(model, OnDask):
        model.close()
    return result


if __name__ == "__main__":
    case = CASES[int(sys.argv[1])]
    contender = [*case.ours, *case.peers][int(sys.argv[2])]
    split = pickle.loads(Path(sys.argv[3]).read_bytes())
    print(json.dumps(measure(contender.make, case, split, float(sys.argv[4]))))
