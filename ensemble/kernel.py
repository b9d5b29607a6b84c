"""How inner loops are compiled and cached.

Kernels never allocate: Python hands them their arrays. That lets Numba leave out reference counting, whose
atomic updates would otherwise dominate small tree nodes and make threads fight over cache lines.
There is no `fastmath`, so every CPU computes the same bits.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import config as numba_config
from numba.core.caching import InTreeCacheLocator
from numba.extending import register_jitable
from platformdirs import user_cache_path

from .errors import HedgerowError

_config: Any = numba_config
CACHE = Path(_config.CACHE_DIR or user_cache_path()) / "hedgerow" / f"numba-{numba.__version__}"

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]+) import", re.MULTILINE)


class ByContent(InTreeCacheLocator):
    """Files kernels by their source, so that every installation on a machine shares them."""

    def get_cache_path(self) -> str:
        return str(CACHE / fingerprint(Path(self._py_file)))

    def ensure_cache_path(self) -> None:
        """A cache that is already full may be read-only, as in a container."""
        try:
            Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise HedgerowError(
                f"Cannot keep compiled code in {CACHE}: set NUMBA_CACHE_DIR ({error})"
            ) from None


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A compiled function that Python calls. It releases the GIL."""
    users_choice = _config.CACHE_LOCATOR_CLASSES
    _config.CACHE_LOCATOR_CLASSES = f"{__name__}.ByContent"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        _config.CACHE_LOCATOR_CLASSES = users_choice


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A compiled function that only kernels call. `register_jitable` would compile it for each caller."""
    return cast(Any, numba.njit)(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that is called too often to be worth a call."""
    return cast(Any, register_jitable(forceinline=True, **_OPTIONS))(function)


@cache
def fingerprint(module: Path) -> str:
    """Changes with a module or anything it imports. Numba alone would miss an edit to a helper elsewhere."""
    source = module.read_bytes()
    digest = hashlib.sha256(source)
    for dots, name in _RELATIVE_IMPORT.findall(source):
        imported = module.parents[len(dots) - 1].joinpath(*name.decode().split(".")).with_suffix(".py")
        if imported.exists():
            digest.update(fingerprint(imported).encode())
    return digest.hexdigest()[:16]
