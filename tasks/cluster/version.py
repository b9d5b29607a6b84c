"""Names the running code. Workers and checkpoints must match it, or the model could differ."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from ... import ensemble, tasks


@cache
def code_version() -> str:
    """The release and a digest of its source, which tells two checkouts of one release apart."""
    digest = hashlib.sha256()
    for package in (ensemble, tasks):
        for path in sorted(Path(package.__path__[0]).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_text("utf-8").encode())
    release = "source"
    with suppress(metadata.PackageNotFoundError):
        release = metadata.version("hedgerow")
    return f"{release}+{digest.hexdigest()[:12]}"
