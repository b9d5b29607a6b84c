import os
from types import SimpleNamespace

import pytest

from hedgerow.ensemble import watch

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_yield"), reason="threads cannot yield here")

STEP, TIME_SLICE = 0.0005, 0.004


class Machine:
    """Plays steps on a clock of its own."""

    def __init__(self, monkeypatch):
        self.now, self.watch = 0.0, watch.Watch()
        monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: self.now))

    def spend(self, seconds):
        self.now += seconds

    def steps_watched(self, n_steps, a_yield_takes):
        count = 0
        for _ in range(n_steps):
            self.spend(STEP)
            if self.watch.pays():
                self.watch.keep(self.spend, a_yield_takes)
                count += 1
        return count


def test_one_interruption_does_not_end_the_watching(monkeypatch):
    machine = Machine(monkeypatch)
    assert machine.steps_watched(1, TIME_SLICE) == 1
    assert machine.steps_watched(10_000, 0.0001) == 10_000


def test_beside_a_busy_program_few_steps_are_watched_until_it_ends(monkeypatch):
    machine = Machine(monkeypatch)
    assert machine.steps_watched(10_000, TIME_SLICE) < 100
    assert machine.steps_watched(10_000, 0.0001) > 9000
