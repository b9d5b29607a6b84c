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
    _collect_seldom()
    # scikit-learn's base classes import scipy.stats and never call it. That is a quarter of a short run.
    with _postponing("scipy.stats"):
        yield


def _collect_seldom() -> None:
    """Searching the libraries' objects for cycles, as they load and at exit, is a fifth of a short run."""
    gc.set_threshold(200_000)  # For good: putting it back would start a search at once.
    atexit.register(gc.freeze)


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
