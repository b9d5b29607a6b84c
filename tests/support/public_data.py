"""The public data sets and reference results, which live beside the checkout."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("HEDGEROW_SHARED", Path(__file__).parents[3] / "shared"))

UCI27 = [
    *("anneal", "audiology", "auto", "breast-w", "chess", "colic", "credit-a", "credit-g", "diabetes"),
    *("glass", "heart-c", "heart-h", "hepatitis", "hypo", "iris", "labor", "letter", "lymphography"),
    *("phoneme", "segment", "sick", "sonar", "soybean", "splice", "vehicle", "vote", "waveform"),
]


def require(found, what):
    """Skips a test that lacks something from outside the project, except in CI, where that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not on this machine")
    return found


def shared(relative):
    path = SHARED / relative
    require(path.exists(), f"the public file {relative}")
    return path
