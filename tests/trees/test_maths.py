from functools import partial

import numba
import numpy as np
import pytest
from scipy import stats

from hedgerow.ensemble.draws import Line
from hedgerow.ensemble.in_memory import encode_table
from hedgerow.ensemble.maths import exp32, portable_exp, portable_log
from hedgerow.ensemble.weights import quantised


def test_log_and_exp_agree_with_numpy():
    x = np.random.default_rng(0).uniform(-690, 690, 10_000)
    assert portable_exp(x) == pytest.approx(np.exp(x), rel=1e-13, abs=0)
    assert portable_log(np.exp(x)) == pytest.approx(x, abs=1e-12)
    assert (portable_exp(0.0), portable_log(1.0)) == (1, 0)


def test_exactly_n_rows_are_drawn_in_proportion_to_their_weights():
    weights = np.arange(3000) % 3 + 1.0
    training = encode_table(weights[:, None], weights > 1, weights, None, lambda _: "exact", 1)
    line = Line.measure(training.shards, partial(quantised, weights=training.weights, unit=2.0**-20))
    counts = np.array([training.shards.collect(line.draw(6000, seed).counts)[0] for seed in range(50)])
    assert (counts.sum(axis=1) == 6000).all()
    assert 0.01 < stats.chisquare(counts.sum(axis=0), 50 * weights).pvalue < 0.99
    assert (counts[:, weights == 1] == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)


def test_the_single_precision_exp_agrees_with_numpy_and_saturates():
    x = np.linspace(-200, 200, 40_001, dtype=np.float32)
    compiled = numba.njit(lambda each: exp32(each))
    assert [compiled(each) for each in x] == pytest.approx(
        np.exp(x.clip(-60, 60).astype(float)), rel=4e-6, abs=0
    )
