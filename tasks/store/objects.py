"""Write-once objects in a folder or a bucket."""

import os
import re
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import cast

from fsspec.implementations.local import LocalFileSystem

from ...ensemble.errors import HedgerowError
from ..filesystem import open_url

CONFLICT_RETRIES = 20


class StoreError(HedgerowError):
    """The store lacks what was asked for, or cannot be trusted with it."""


class Objects:
    """Objects by key, under one URL. Nothing is ever overwritten, and nothing is seen half-written."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        if re.search(r"://(.*:.*@|[^/]*@|.*\?)", os.fspath(url)):
            raise StoreError("a store's URL cannot hold credentials: they come from the usual AWS sources")
        self._files, root = open_url(url)
        self._root = root.rstrip("/")
        self._local = isinstance(self._files, LocalFileSystem)

    def url(self, key: str = "") -> str:
        path = self._path(key)
        return path if self._local else self._files.unstrip_protocol(path)

    def read(self, key: str) -> bytes:
        return cast(bytes, self._files.cat_file(self._path(key)))

    def read_all(self, keys: list[str]) -> list[bytes]:
        """Several objects, fetched at once where the store allows."""
        paths = [self._path(key) for key in keys]
        return self._files.cat_ranges(paths, [None] * len(paths), [None] * len(paths), on_error="raise")

    def exists(self, key: str) -> bool:
        return self._files.exists(self._path(key))

    def children(self, key: str = "") -> list[str]:
        try:
            paths = self._files.ls(self._path(key), detail=False)
        except FileNotFoundError:
            return []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)

    def create(self, key: str, content: bytes) -> bool:
        """Writes an object unless its key is taken. Of any number of racing writers, one gets True."""
        path = self._path(key)
        return _link_into_place(Path(path), content) if self._local else self._put_if_absent(path, content)

    def delete(self, key: str) -> None:
        """Deletes an object, or everything under a folder."""
        with suppress(FileNotFoundError):
            self._files.rm(self._path(key), recursive=True)

    def check_create_only(self, folder: str) -> None:
        """Refuses a store that would let two racing writers both win."""
        key = f"{folder}/.probe-{uuid.uuid4().hex}"
        try:
            self.create(key, b"first")
        except FileNotFoundError as error:
            raise StoreError(f"cannot write to the store {self.url()}: {error}") from error
        try:
            overwritten = self.create(key, b"second") or self.read(key) != b"first"
        finally:
            # Credentials without the right to delete are enough to publish.
            with suppress(PermissionError):
                self._files.rm_file(self._path(key))
        if overwritten:
            raise StoreError(
                f"the store {self.url()} ignores create-only writes (If-None-Match), so racing runs could "
                "overwrite each other; use a folder, or an S3 server that honours them"
            )

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}" if key else self._root

    def _put_if_absent(self, path: str, content: bytes) -> bool:
        for attempt in range(CONFLICT_RETRIES):
            try:
                self._files.pipe_file(path, content, mode="create")
                return True
            except OSError as error:
                code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
                if code == "PreconditionFailed" or isinstance(error, FileExistsError):
                    # A request that is sent again after a lost reply collides with its own first attempt.
                    return self._files.cat_file(path) == content
                if code != "ConditionalRequestConflict":  # AWS: another write to this key is in flight
                    raise
            time.sleep(0.05 * attempt)
        raise StoreError(f"the store {self.url()} keeps reporting a conflicting write to {path}")


def _link_into_place(path: Path, content: bytes) -> bool:
    # Opening with "x" is exclusive too, but shows the file while it is still empty.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.link(draft, path)
    except FileExistsError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True
