"""Shortens a command's start, which is mostly the loading of libraries. Only for a process of our own."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


@contextmanager
def starting_quickly() -> Iterator[None]:
    # scikit-learn's base classes import scipy.stats and never call it. That is a quarter of a short run.
    with _collecting_seldom(), _postponing("scipy.stats"):
        yield


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Searching the libraries' objects for cycles, as they load and at exit, is a fifth of a short run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _postponing(name: str) -> Iterator[None]:
    """Until the module is first used. `LazyLoader` will not do, since `import` itself counts as a use."""

    class StandIn(ModuleType):
        def __getattr__(self, attribute: str) -> Any:
            withdraw()
            return getattr(import_module(name), attribute)

    def withdraw() -> None:
        if isinstance(sys.modules.get(name), StandIn):
            del sys.modules[name]

    sys.modules.setdefault(name, StandIn(name))
    try:
        yield
    finally:
        withdraw()
