import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

from hedgerow.ensemble.in_memory import encode_table


@pytest.mark.parametrize(
    "step", [lambda shards: shards.sum(id), lambda shards: list(shards.replicate(lambda *_: 0, [0]))]
)
def test_the_other_tasks_stop_when_one_is_interrupted(step):
    X = np.random.default_rng(0).normal(size=(1000, 10))
    table = encode_table(X, X[:, 0] > 0, None, None, lambda _: 255, n_jobs=2)
    has_begun, has_stopped, is_too_late = (threading.Event() for _ in range(3))

    def task(shards, is_endless):
        if not is_endless:
            has_begun.wait(30)
            raise KeyboardInterrupt
        has_begun.set()
        try:
            while not is_too_late.wait(0.001):
                step(shards)
        except CancelledError:
            has_stopped.set()

    with pytest.raises(KeyboardInterrupt):
        list(table.shards.replicate(task, [False, True]))
    stopped = has_stopped.wait(30)
    is_too_late.set()
    assert stopped
