"""Training runs in processes of their own, which race or are killed as they publish."""

import itertools
import multiprocessing
import os
import signal

from hedgerow.flows.retraining import Retraining
from hedgerow.flows.settings import load_settings
from hedgerow.flows.watching import Watcher
from hedgerow.tasks.store.objects import Objects

# Each process is forked from one that has done the imports.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["hedgerow.flows.retraining", "hedgerow.ensemble.c45", "s3fs"])


class BeforePublishing(Watcher):
    def __init__(self, action):
        self.action = action

    def step(self, name, work):
        if name == "publish":
            self.action()
        work()


def start(function, settings, argument):
    process = processes.Process(target=_run, args=(dict(os.environ), function, settings, argument))
    process.start()
    return process


def _run(environment, function, settings, argument):
    os.environ.update(environment)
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
