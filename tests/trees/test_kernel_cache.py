import os
import subprocess
import sys

from hedgerow.ensemble.threads import Threads

PROGRAM = "from hedgerow.ensemble.randomness import derive; derive(0, 0); print(len(derive.stats.cache_hits))"


FIRST_FIT = """
from hedgerow.ensemble import C45Classifier
from hedgerow.ensemble.tree.subtree import grow_subtrees

print(C45Classifier(min_cases=1).fit([[0], [1], [2], [3]], list("aabb")).get_n_leaves())
print(len(grow_subtrees.stats.cache_misses))
"""

OTHER_FITS = """
import numpy as np
from hedgerow.ensemble import AutoClassifier, RealAdaBoostClassifier

for n_rows, n_classes in (10, 2), (60_000, 2), (60_000, 9):
    X, y = np.random.default_rng(0).normal(size=(n_rows, 2)), np.arange(n_rows) % n_classes
    (RealAdaBoostClassifier(n_estimators=2) if n_rows > 10 else AutoClassifier()).fit(X, y).predict(X)
"""


def run(cache, program=PROGRAM):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)


def test_a_second_process_loads_what_the_first_compiled_outside_the_package(tmp_path):
    assert [run(tmp_path).stdout for _ in range(2)] == ["0\n", "1\n"]
    assert list(tmp_path.rglob("randomness.derive*"))


def test_a_cache_that_cannot_be_made_is_named_with_the_remedy(tmp_path):
    (tmp_path / "file").touch()
    assert "set NUMBA_CACHE_DIR" in run(tmp_path / "file").stderr


def test_the_first_fit_says_that_it_compiles_and_shares_the_work(tmp_path):
    first, second = (run(tmp_path, FIRST_FIT) for _ in range(2))
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
    assert first.stdout.split() == ["2", "0" if Threads(-1).count > 1 else "1"]
    assert second.stdout.split() == ["2", "0"]
    assert len(list(tmp_path.rglob("subtree.grow_subtrees*.nbc"))) == 1

    compiled = set(tmp_path.rglob("*.nbc"))
    assert run(tmp_path, OTHER_FITS).stderr == ""
    assert set(tmp_path.rglob("*.nbc")) == compiled
