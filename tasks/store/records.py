"""Manifests and log entries as stored: JSON with a format version."""

import json
from datetime import UTC, datetime
from typing import Any

from .objects import StoreError

FORMAT = 1


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def encode(record: dict[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, **record}, indent=1, allow_nan=False).encode()


def decode(content: bytes, url: str) -> dict[str, Any]:
    try:
        record = json.loads(content)
        readable = record.pop("format") <= FORMAT
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise StoreError(f"{url} is damaged") from error
    if not readable:
        raise StoreError(f"{url} was written by a newer Hedgerow; upgrade to read it")
    return record
