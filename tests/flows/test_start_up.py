import subprocess
import sys

import pytest


def printed_by(within, after="pass"):
    script = f"""
import sys
from hedgerow.flows.start_up import starting_quickly
with starting_quickly():
    import sklearn.base
    print("scipy.stats.distributions" in sys.modules)
    {within}
{after}
"""
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


@pytest.mark.parametrize(
    "use",
    [
        "from scipy.stats import binom; print(binom.pmf(0, 1, 1))",
        "import scipy.stats; print(scipy.stats.binom.pmf(0, 1, 1))",
        "from scipy.stats.distributions import binom; print(binom.pmf(0, 1, 1))",
    ],
)
def test_scipy_stats_loads_only_when_it_is_used(use):
    assert printed_by(use) == ["False", "0.0"]


def test_nothing_stands_in_for_scipy_stats_afterwards():
    after = "import scipy.stats; print('binom' in vars(scipy.stats))"
    assert printed_by("pass", after) == ["False", "True"]
