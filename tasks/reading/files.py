"""Finds a table's files, pins their versions, and opens them."""

import bz2
import contextlib
import glob
import gzip
import lzma
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from ...ensemble.errors import DataError
from ..filesystem import open_url, redact

Source = str | os.PathLike | Sequence[str | os.PathLike]

FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".csv"], "csv"),
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".parquet", ".parq", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".arff"], "arff"),
    **dict.fromkeys([".data", ".test", ".cases"], "c45"),
}


def _only_member(stream: Any) -> Any:
    archive = zipfile.ZipFile(stream)
    names = [name for name in archive.namelist() if not name.endswith("/") and not _is_hidden(name)]
    if len(names) != 1:
        raise zipfile.BadZipFile(f"the archive must hold one file, and holds {len(names)}")
    return archive.open(names[0])


_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda stream: pa.CompressedInputStream(stream, "zstd"),
    ".lz4": lambda stream: pa.CompressedInputStream(stream, "lz4"),
}


def suffixes_of(url: str) -> tuple[str, str]:
    """The format's suffix and the compression's: (".csv", ".gz"). Either may be empty."""
    stem, last = posixpath.splitext(url.lower())
    return (posixpath.splitext(stem)[1], last) if last in _DECOMPRESSORS else (last, "")


@dataclass(frozen=True)
class SourceFile:
    url: str
    size: int
    version: str  # the ETag, or else the time of the last change
    modified: float  # seconds since 1970
    folder_values: tuple[tuple[str, str], ...] = ()  # from folders named column=value

    @property
    def name(self) -> str:
        """The URL as messages may show it."""
        return redact(self.url)

    @property
    def is_remote(self) -> bool:
        return "://" in self.url

    @property
    def is_compressed(self) -> bool:
        return bool(suffixes_of(self.url)[1])

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        """The decompressed bytes of the pinned version."""
        filesystem, path = open_url(self.url)
        with filesystem.open(path, "rb", cache_type="none", block_size=1 << 20) as stream:
            if self.is_compressed:
                with self._decompressing(stream) as plain:
                    yield plain
            else:
                yield stream
        now = _pin(filesystem, filesystem.info(path))
        if (now.size, now.version) != (self.size, self.version):
            raise DataError(f"{self.name} changed while it was being read. Run again.")

    @contextlib.contextmanager
    def _decompressing(self, stream: Any) -> Iterator[Any]:
        try:
            yield _DECOMPRESSORS[suffixes_of(self.url)[1]](stream)
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
            raise DataError(f"{self.name} cannot be decompressed: {error}") from error

    def read(self, start: int = 0, count: int | None = None) -> bytes:
        with self.open() as stream:
            if start:
                stream.seek(start)
            return stream.read() if count is None else stream.read(count)

    def sibling(self, suffix: str) -> SourceFile | None:
        """The file beside this one that has the same stem and the given suffix."""
        stem = self.url[: len(self.url) - len("".join(suffixes_of(self.url)))]
        filesystem, path = open_url(stem + suffix)
        return _pin(filesystem, filesystem.info(path)) if filesystem.isfile(path) else None


def find_files(source: Source) -> list[SourceFile]:
    """The files of a path, folder or glob in natural order; of a list, in the list's order."""
    sources = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(sources, Sequence) or not sources:
        raise DataError(f"Expected a path, a URL or a list of them, and got {type(source).__name__}.")
    return [file for each in sources for file in _find(os.fspath(each))]


def _find(url: str) -> list[SourceFile]:
    filesystem: Any
    filesystem, path = open_url(url)
    try:
        if filesystem.isfile(path):
            return [_pin(filesystem, filesystem.info(path))]
        if filesystem.isdir(path):
            root, found = path, _tables_among(filesystem.find(path, detail=True), path)
        elif glob.has_magic(path):
            root, found = posixpath.dirname(re.split(r"[*?[]", path)[0]), {}
            for name, info in filesystem.glob(path, detail=True).items():
                is_folder = info["type"] == "directory"
                found |= (
                    _tables_among(filesystem.find(name, detail=True), name) if is_folder else {name: info}
                )
            found = {name: info for name, info in found.items() if not _is_hidden(name[len(root) :])}
        else:
            filesystem.info(path)  # raises the true cause, which isfile hides
            root, found = path, {}
    except FileNotFoundError:
        raise DataError(f"{redact(url)} does not exist.") from None
    except PermissionError as error:
        raise DataError(redact(f"{url} cannot be read: {error}")) from error
    if not found:
        raise DataError(f"There are no table files in {redact(url)}.")
    return [_pin(filesystem, found[name], name[len(root) :]) for name in sorted(found, key=_natural_order)]


def _tables_among(listing: dict[str, dict], root: str) -> dict[str, dict]:
    """A folder's data files: without notes, markers, and the test cases that go with C4.5 training data."""
    visible = {name: info for name, info in listing.items() if not _is_hidden(name[len(root) :])}
    for wanted in (FORMAT_OF_SUFFIX.keys() - {".json", ".test", ".cases"}, {".json", ".txt", ""}):
        if tables := {name: info for name, info in visible.items() if suffixes_of(name)[0] in wanted}:
            return tables
    return {}


def _is_hidden(relative: str) -> bool:
    return any(part.startswith((".", "_", "~$")) and "=" not in part for part in relative.split("/"))


def _natural_order(name: str) -> tuple:
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]+)", name))], name


def _pin(filesystem: Any, info: dict[str, Any], relative: str = "") -> SourceFile:
    is_local = "file" in filesystem.protocol
    if is_local and info.get("islink"):
        info = filesystem.info(os.path.realpath(info["name"])) | {"name": info["name"]}
    modified = info.get("mtime") or info.get("LastModified") or info.get("created") or 0
    seconds = modified.timestamp() if isinstance(modified, datetime) else modified
    seconds = float(seconds) if isinstance(seconds, int | float) else 0.0
    folders = (part.partition("=") for part in relative.split("/")[:-1] if "=" in part)
    return SourceFile(
        url=info["name"] if is_local else filesystem.unstrip_protocol(info["name"]),
        size=info["size"] or 0,
        version=str(info.get("ETag") or info.get("etag") or seconds).strip('"'),
        modified=seconds,
        folder_values=tuple((unquote(key), unquote(value)) for key, _, value in folders),
    )
