import os
import subprocess
import sys

PROGRAM = "from hedgerow.ensemble.randomness import derive; derive(0, 0); print(len(derive.stats.cache_hits))"


def run(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)


def test_a_second_process_loads_what_the_first_compiled_outside_the_package(tmp_path):
    assert [run(tmp_path).stdout for _ in range(2)] == ["0\n", "1\n"]
    assert list(tmp_path.rglob("randomness.derive*"))


def test_a_cache_that_cannot_be_made_is_named_with_the_remedy(tmp_path):
    (tmp_path / "file").touch()
    assert "set NUMBA_CACHE_DIR" in run(tmp_path / "file").stderr
