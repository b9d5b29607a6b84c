"""What this machine allows."""

import runpy
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any


@cache
def memory_limit() -> int:
    """The machine's memory, or its container's. Dask's module runs alone, since its package loads slowly."""
    package: Any = find_spec("distributed")
    return runpy.run_path(str(Path(package.origin).with_name("system.py")))["MEMORY_LIMIT"]
