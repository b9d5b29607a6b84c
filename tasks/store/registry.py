"""The model registry: a folder or a bucket, and nothing else.

    NAME/versions/000003/claim           reserves the number, and outlives a clean-up
                         model.bin
                         manifest.json   written last: without it there is no version
    NAME/log/000007.json                 the last entry names the champion
    NAME/checkpoints/                    finished trees of runs that can be resumed

Every write is create-only. Writers that race for a number find out, and the loser decides again.
"""

import os
import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from typing import Any

from ...ensemble.errors import ModelFormatError, SettingsError
from ..filesystem import redact
from . import records
from .history import Entry, History
from .objects import Objects, StoreError

MODEL, MANIFEST, CLAIM = "model.bin", "manifest.json", "claim"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


def check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise SettingsError(
            f"{redact(name)!r} cannot name a model: use up to 100 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit"
        )
    return name


class Registry:
    """Versions of named models. Where `version` is None, the champion is meant."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        self._objects = Objects(url)

    def names(self) -> list[str]:
        return [name for name in self._objects.children() if NAME.fullmatch(name) and self._claims(name)]

    def versions(self, name: str) -> list[int]:
        return [number for number in self._claims(name) if self.has(name, number, MANIFEST)]

    def history(self, name: str) -> History:
        return History(self._entries(name, slice(None)))

    def champion(self, name: str) -> int | None:
        return History(self._entries(name, slice(-1, None))).champion

    def resolve(self, name: str, version: int | None = None) -> int:
        """The number of a version that exists."""
        number = self.champion(name) if version is None else version
        if number is not None and self.has(name, number, MANIFEST):
            return number
        missing = "champion" if number is None else f"version {number}"
        raise StoreError(f"{name} has no {missing}; its newest version is {self.require(name)[-1]}")

    def require(self, name: str) -> list[int]:
        """The versions of a model that exists."""
        if versions := self.versions(name):
            return versions
        hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, self.names(), 1))
        raise StoreError(f"there is no model named {name!r} in {self.url()}{hint}")

    def manifest(self, name: str, version: int | None = None) -> dict[str, Any]:
        key = self._key(name, self.resolve(name, version), MANIFEST)
        return records.decode(self._objects.read(key), self._objects.url(key))

    def load(self, name: str, version: int | None = None) -> Any:
        from ...ensemble import from_bytes  # listing models should not pay for Numba

        manifest = self.manifest(name, version)
        location = self.url(name, manifest["version"], MODEL)
        model = from_bytes(self.read(name, manifest["version"], MODEL), location)
        if model.digest_ != manifest["digest"]:
            raise ModelFormatError(f"{location} is not the model that its manifest describes")
        return model

    def has(self, name: str, version: int, file: str) -> bool:
        return self._objects.exists(self._key(name, version, file))

    def read(self, name: str, version: int, file: str) -> bytes:
        return self._objects.read(self._key(name, version, file))

    def url(self, name: str | None = None, version: int = 0, file: str = "") -> str:
        """Where the store, a version or one of its files is."""
        return self._objects.url("" if name is None else self._key(name, version, file))

    def check_writable(self, name: str) -> None:
        self._objects.check_create_only(check_name(name))

    def add(
        self,
        name: str,
        model: Any,
        record: Mapping[str, Any] | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> int:
        """Stores a fitted model as a new version, with `record` in its manifest. It is not yet champion."""
        contents = {MODEL: model.to_bytes(), **(files or {})}
        self.check_writable(name)
        version = max(self._claims(name), default=0) + 1
        while not self.attach(name, version, CLAIM, uuid.uuid4().hex.encode()):
            version += 1
        identity = {"name": name, "version": version, "digest": model.digest_, "created": records.now()}
        contents[MANIFEST] = records.encode({**(record or {}), **identity})
        for file, content in contents.items():
            if not self.attach(name, version, file, content):
                raise StoreError(f"{self.url(name, version, file)} is already there")
        return version

    def attach(self, name: str, version: int, file: str, content: bytes) -> bool:
        """Adds a file to a version, unless it has one of that name."""
        return self._objects.create(self._key(name, version, file), content)

    def log(self, name: str, decide: Callable[[History], Entry | None]) -> Entry | None:
        """Appends what `decide` makes of the history. If another writer gets in first, it is asked again."""
        while True:
            history = self.history(name)
            entry = decide(history)
            key = f"{name}/log/{len(history.entries) + 1:06}.json"
            if entry is None or self._objects.create(key, records.encode(asdict(entry))):
                return entry

    def promote(self, name: str, version: int, reason: str = "promoted by hand") -> None:
        """Makes a version champion, without the gate."""
        digest = self.load(name, version).digest_  # a model that does not load must not be served
        self.check_writable(name)

        def decide(history: History) -> Entry | None:
            if version in history.removed:
                raise StoreError(f"version {version} of {name} has been removed")
            if version == history.champion:
                return None
            return Entry("promoted", version, version, reason, digest)

        self.log(name, decide)

    def rollback(self, name: str, reason: str = "rolled back by hand") -> int:
        """Brings back the previous champion, and returns its number."""
        unwanted = self.manifest(name)
        self.check_writable(name)

        def decide(history: History) -> Entry:
            if history.champion != unwanted["version"]:
                raise StoreError(f"version {history.champion} of {name} has just become champion; look again")
            if (target := history.rollback_target) is None:
                raise StoreError(f"{name} has no earlier champion to go back to")
            self.load(name, target)
            return Entry("rolled back", unwanted["version"], target, reason, unwanted["digest"])

        entry = self.log(name, decide)
        assert entry and entry.champion
        return entry.champion

    def expendable(self, name: str, keep: int) -> list[int]:
        """All versions but the newest `keep`, the champion and its rollback target."""
        history = self.history(name)
        return [number for number in self.versions(name)[::-1][keep:][::-1] if _may_remove(history, number)]

    def clean(self, name: str, keep: int) -> list[int]:
        """Removes the expendable versions, and returns their numbers. The log keeps their history."""
        self.check_writable(name)
        return [version for version in self.expendable(name, keep) if self._remove(name, version)]

    def checkpoint_url(self, name: str) -> str:
        return self._objects.url(f"{check_name(name)}/checkpoints")

    def drop_checkpoints(self, name: str) -> None:
        """A run that finishes removes its own. These are of runs that were never resumed."""
        self._objects.delete(f"{check_name(name)}/checkpoints")

    def _remove(self, name: str, version: int) -> bool:
        # The log goes first, so that a racing promotion either spares the version or is refused.
        def decide(history: History) -> Entry | None:
            if version in history.removed or not _may_remove(history, version):
                return None
            return Entry("removed", version, history.champion, "cleaned up")

        if not self.log(name, decide) and version not in self.history(name).removed:
            return False
        files = set(self._objects.children(self._key(name, version))) - {CLAIM, MANIFEST}
        for file in [*files, MANIFEST]:  # while the manifest stays, the next clean-up finishes the job
            self._objects.delete(self._key(name, version, file))
        return True

    def _key(self, name: str, version: int, file: str = "") -> str:
        return f"{check_name(name)}/versions/{version:06}/{file}".rstrip("/")

    def _claims(self, name: str) -> list[int]:
        folders = self._objects.children(f"{check_name(name)}/versions")
        return sorted(int(folder) for folder in folders if folder.isdecimal())

    def _entries(self, name: str, which: slice) -> tuple[Entry, ...]:
        files = self._objects.children(f"{check_name(name)}/log")
        last = max((int(file[:-5]) for file in files if re.fullmatch(r"\d+\.json", file)), default=0)
        # By number rather than by listing: a listing taken during a write can miss an entry.
        keys = [f"{name}/log/{number:06}.json" for number in range(1, last + 1)][which]
        return tuple(
            Entry(**records.decode(content, self._objects.url(key)))
            for key, content in zip(keys, self._objects.read_all(keys), strict=True)
        )


def _may_remove(history: History, version: int) -> bool:
    # An undecided version may belong to a run that is about to promote it.
    return history.status(version) not in ("champion", "undecided") and version != history.rollback_target
