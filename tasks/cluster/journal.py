"""Finished trees: in memory for when a worker is lost, and in storage for when the driver is."""

from __future__ import annotations

import io
import json
import logging
import os
import threading
import time
import uuid
import zipfile
from collections import Counter, deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import joblib

from ...ensemble.encoding.binning import Binning
from ...ensemble.schema import Schema
from ...ensemble.training import Journal
from ...ensemble.tree.model import Tree
from ..filesystem import open_url, redact, write_whole
from .version import code_version

if TYPE_CHECKING:
    from .table import Progress

logger = logging.getLogger(__name__)

Key = tuple[str, int]

_WRITE_SECONDS = 1.0
_LAST_WRITE_SECONDS = 15


def fingerprint(model: Any, schema: Schema, binning: Binning, rows_digest: str) -> str:
    """Names everything that decides which trees are grown."""
    settings = {
        name: type(value).__name__ if hasattr(value, "get_params") else value
        for name, value in model.get_params(deep=True).items()
        if not name.endswith("n_jobs")
    }
    table = json.dumps(schema.to_dict()), binning.layout.edges, rows_digest
    return str(joblib.hash((code_version(), type(model).__name__, settings, table), "sha1"))


class KeptJournal(Journal):
    def __init__(self, folder: str | None, progress: Progress) -> None:
        self._folder, self._progress = folder, progress
        self._trees: dict[Key, Tree] = {}
        self._expected: dict[str, int] = {}
        self._done: Counter[str] = Counter()
        self._checkpoint: Checkpoint | None = None
        self.first_record_time: float | None = None  # In this attempt.

    def __len__(self) -> int:
        return len(self._trees)

    def begin(self, name: Callable[[], str]) -> None:
        """Starts an attempt. The first takes up what an earlier run of this name has left."""
        self.first_record_time = None
        if self._folder is not None and self._checkpoint is None:
            self._checkpoint = Checkpoint(self._folder, name())
            self._trees = self._checkpoint.load()
            self._done.update(stage for stage, _ in self._trees)
            if self._trees:
                self._progress("resumed", len(self._trees), len(self._trees))

    def expect(self, stage: str, trees: int) -> None:
        self._expected[stage] = trees
        self._report(stage)

    def recall(self, stage: str, index: int) -> Tree | None:
        return self._trees.get((stage, index))

    def record(self, stage: str, index: int, tree: Tree) -> None:
        if (stage, index) in self._trees:  # Grown again, along with some that a damaged checkpoint lacked.
            return
        self._done[stage] += 1
        self._trees[stage, index] = tree
        self.first_record_time = self.first_record_time or time.monotonic()
        if self._checkpoint:
            self._checkpoint.add((stage, index), tree)
        self._report(stage)

    def _report(self, stage: str) -> None:
        self._progress(stage, self._done[stage], max(self._done[stage], self._expected.get(stage, 0)))

    def discard_checkpoint(self) -> None:
        if self._checkpoint:
            self._checkpoint.remove()

    def close(self) -> None:
        if self._checkpoint:
            self._checkpoint.close()


class Checkpoint:
    """Zip files of trees, written in the background. Training never waits for them or fails by them."""

    def __init__(self, folder: str, name: str) -> None:
        self._url = f"{os.fspath(folder).rstrip('/')}/{name}"
        self._filesystem, self._path = open_url(self._url)
        self._exists = False
        self._waiting: deque[tuple[Key, Tree]] = deque()
        self._unwritten: list[tuple[Key, Tree]] = []
        self._closing, self._is_wanted, self._has_warned = threading.Event(), True, False
        self._writer = threading.Thread(
            target=self._write_until_closed, name="hedgerow-checkpoint", daemon=True
        )
        self._writer.start()

    def load(self) -> dict[Key, Tree]:
        try:
            found = self._filesystem.find(self._path)  # With any draft that a killed run has left.
            self._exists, files = bool(found), [path for path in found if path.endswith(".zip")]
            contents = self._filesystem.cat_ranges(files, None, None) if files else []
        except Exception as error:
            self._warn("read", error)
            return {}
        trees = {}
        for path, content in zip(files, contents, strict=True):
            try:
                trees |= _unpack(content)
            except Exception:  # Whatever is wrong with a file, its trees can be grown again.
                logger.warning("Ignoring the damaged checkpoint %s.", redact(path))
        return trees

    def add(self, key: Key, tree: Tree) -> None:
        self._waiting.append((key, tree))

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._writer.join(_LAST_WRITE_SECONDS)

    def remove(self) -> None:
        self._is_wanted = False
        self.close()

    def _write_until_closed(self) -> None:
        while not self._closing.wait(_WRITE_SECONDS):
            self._try("written", self._write)
        if self._is_wanted:
            self._try("written", self._write)
        elif self._exists:
            self._try("removed", lambda: self._filesystem.rm(self._path, recursive=True))

    def _write(self) -> None:
        self._unwritten += [self._waiting.popleft() for _ in range(len(self._waiting))]
        if self._unwritten:
            self._exists = True
            write_whole(f"{self._url}/{uuid.uuid4().hex}.zip", _pack(self._unwritten))
            self._unwritten = []

    def _try(self, done: str, action: Callable[[], Any]) -> None:
        try:
            action()
        except Exception as error:
            self._warn(done, error)

    def _warn(self, done: str, error: Exception) -> None:
        if not self._has_warned:
            logger.warning("%s", redact(f"The checkpoint in {self._path} could not be {done}: {error}"))
        self._has_warned = True


def _pack(trees: list[tuple[Key, Tree]]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for (stage, index), tree in trees:
            archive.writestr(f"{stage}/{index}", tree.to_bytes())
    return content.getvalue()


def _unpack(content: bytes) -> dict[Key, Tree]:
    """A zip file has each name twice and a checksum of each content, so damage shows."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [(name, *name.rsplit("/", 1)) for name in archive.namelist()]
        return {(stage, int(index)): Tree.from_bytes(archive.read(name)) for name, stage, index in names}
