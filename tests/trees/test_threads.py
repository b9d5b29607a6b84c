import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from dask_cluster import wait_until

from hedgerow.ensemble.threads import Threads


def test_callers_and_nested_calls_each_get_their_own_results():
    threads = Threads(3)

    def table(base):
        return threads.map(lambda a: threads.map(lambda b: base + 10 * a + b, range(2)), range(3))

    with ThreadPoolExecutor(4) as callers:
        for base, found in enumerate(callers.map(table, range(200))):
            assert found == [[base + 10 * a + b for b in range(2)] for a in range(3)]


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_an_error_is_raised_once_every_thread_is_done(failing):
    threads, has_failed, done = Threads(3), threading.Event(), []

    def work(item):
        if item == failing:
            has_failed.set()
            raise KeyError(item)
        has_failed.wait()
        done.append(item)

    with pytest.raises(KeyError, match=str(failing)):
        threads.map(work, range(3))
    assert len(done) == 2
    assert threads.map(str, range(3)) == ["0", "1", "2"]


def test_many_items_keep_their_order():
    assert Threads(3).map(str, range(1000)) == list(map(str, range(1000)))


def test_an_error_leaves_the_waiting_items_undone():
    threads, done = Threads(2), []

    def work(item):
        time.sleep(0.01)
        done.append(1 / item)

    with pytest.raises(ZeroDivisionError):
        threads.map(work, range(1000))
    assert len(done) < 999


def test_a_partner_keeps_no_table_and_ends_with_its_owner():
    threads, table = Threads(2), np.zeros(3)
    _, (partner, _) = threads.map(lambda item: (threading.current_thread(), item), [table, table])
    assert partner is not threading.current_thread()
    reference = weakref.ref(table)
    del table, _
    wait_until(lambda: reference() is None)
    del threads
    gc.collect()
    wait_until(lambda: not partner.is_alive())
