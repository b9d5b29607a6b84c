"""Paths and URLs: the file system behind each, and how to show one without its secrets."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..ensemble.errors import SettingsError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_SECRET_NAME = (
    r"[\w.-]*(?:secret|password|passwd|token|signature|credential|(?:api|access|account)[_-]?key)[\w.-]*"
)
_SECRETS = (
    re.compile(r"(?<=://)[^/\s:@]*:[^\s@]*(?=@)|(?<=://)[^/\s:@]+(?=@)"),
    re.compile(r"(?<=[?&]sig=)[^&\s'\"]+"),
)
_NAMED_SECRET = re.compile(rf"(?i)(?<![\w.-])({_SECRET_NAME}(?:=|['\"]\s*:\s*(?=['\"]))['\"]?)[^&\s'\"]+")
_SECRET_VARIABLE = re.compile(rf"(?i){_SECRET_NAME}(?<!_file)(?<!_path)(?<!_uri)(?<!credentials)")


def open_url(url: str | os.PathLike) -> tuple[AbstractFileSystem, str]:
    """The file system and the path in it. Listings are never cached, since other processes write too."""
    import fsspec

    url = os.fspath(url)
    if re.match(r"s3a?://([^/]*@|[^/:]*:.*@)", url):
        raise SettingsError("An s3:// URL cannot hold a key: credentials come from the usual AWS sources.")
    try:
        return fsspec.url_to_fs(url, **({"use_listings_cache": False} if "://" in url else {}))
    except (ImportError, ValueError) as error:
        raise SettingsError(redact(f"Cannot open {url}: {error}")) from None


@contextlib.contextmanager
def replacing(url: str | os.PathLike) -> Iterator[str]:
    """A local path to write to, which takes the URL's place if all goes well."""
    filesystem, path = open_url(url)
    is_local = "file" in filesystem.protocol
    if is_local:
        path = os.path.realpath(path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.exists(path) and not os.path.isfile(path):
            raise SettingsError(f"Cannot write {url}: it is not a file.")
    with tempfile.TemporaryDirectory(
        prefix=".hedgerow-", dir=os.path.dirname(path) if is_local else None
    ) as folder:
        draft = os.path.join(folder, "table")
        yield draft
        if not is_local:
            filesystem.put_file(draft, path)
            return
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        os.replace(draft, path)


def write_whole(url: str | os.PathLike, content: bytes) -> None:
    with replacing(url) as path:
        Path(path).write_bytes(content)


def redact(text: str) -> str:
    """The text without passwords in URLs, signatures, or the values of secret environment variables."""
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_VARIABLE.fullmatch(name) and not name.upper().endswith("_ID"):
            text = text.replace(value, "***")
    for pattern in _SECRETS:
        text = pattern.sub("***", text)
    return _NAMED_SECRET.sub(r"\1***", text)
