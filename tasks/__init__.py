"""Dask and storage. The names load on first use, so that importing this package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cluster.connect import open_cluster
    from .fitting import fit
    from .mapping import map_partitions
    from .prediction import predict
    from .reading import read_table
    from .store.registry import Registry

__all__ = ["Registry", "fit", "map_partitions", "open_cluster", "predict", "read_table"]

_MODULES = {
    "Registry": ".store.registry",
    "fit": ".fitting",
    "map_partitions": ".mapping",
    "open_cluster": ".cluster.connect",
    "predict": ".prediction",
    "read_table": ".reading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
