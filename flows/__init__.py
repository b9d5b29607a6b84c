"""Prefect flows and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .comparison_flow import compare
    from .orchestration import score, train

# Importing Prefect takes over a second, so each flow is loaded from its module on first use.
_FLOWS = {"train": "orchestration", "score": "orchestration", "compare": "comparison_flow"}
__all__ = ["compare", "score", "train"]


def __getattr__(name: str) -> Any:
    if name not in _FLOWS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .prefect_defaults import set_prefect_defaults

    set_prefect_defaults()
    return getattr(import_module(f".{_FLOWS[name]}", __name__), name)
