"""Training runs in processes of their own, which race or are killed as they publish."""

import itertools
import os
import signal

from dask_cluster import start_process

from hedgerow.flows.retraining import Retraining
from hedgerow.flows.settings import load_settings
from hedgerow.flows.watching import Watcher
from hedgerow.tasks.store.objects import Objects


class BeforePublishing(Watcher):
    def __init__(self, action):
        self.action = action

    def step(self, name, work):
        if name == "publish":
            self.action()
        work()


def start(function, settings, argument):
    return start_process(_run, function, settings, argument)


def _run(function, settings, argument):
    Retraining(load_settings(None, settings)).run(BeforePublishing(lambda: function(argument)))


def wait_for_the_others(barrier):
    barrier.wait(120)


def die_at_write(fatal):
    """On a disk, the object is then complete under its draft name. In a bucket it has not been sent."""
    writes = itertools.count(1)

    def dying(write):
        def counted(*arguments):
            if next(writes) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return write(*arguments)

        return counted

    os.link, Objects._put_if_absent = dying(os.link), dying(Objects._put_if_absent)
