"""The model registry, in a folder or a bucket."""

from .history import Entry, History
from .objects import StoreError
from .registry import Registry, check_name

__all__ = ["Entry", "History", "Registry", "StoreError", "check_name"]
