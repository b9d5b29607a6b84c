"""Files, pandas frames and Dask frames, all as partitions that a worker can read."""

from __future__ import annotations

import errno
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from ..ensemble.errors import DataError
from .filesystem import open_url, redact
from .reading import ReadOptions, TableSource, open_table

if TYPE_CHECKING:
    from ..ensemble.schema import Schema

_SLICE_CELLS = 2**22
_STORAGE_PATIENCE = 120  # Seconds that a server may take to come back.


class Partition(Protocol):
    def read(self) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Computed:
    """A partition of a Dask DataFrame, which the cluster holds under this key."""

    key: Any


@dataclass(frozen=True)
class _Slice:
    frame: pd.DataFrame

    def read(self) -> pd.DataFrame:
        return self.frame


@dataclass(frozen=True)
class _Delayed:
    delayed: Any

    def read(self) -> pd.DataFrame:
        return self.delayed.compute(scheduler="synchronous")


def is_dask_frame(data: Any) -> bool:
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


def open_data(data: Any, options: ReadOptions | None = None, schema: Schema | None = None) -> Any:
    """A TableSource for URLs. Frames stay as they are."""
    if isinstance(data, TableSource | pd.DataFrame) or is_dask_frame(data):
        return data
    return open_table(data, options, schema=schema)


def partitions_of(data: Any) -> Sequence[Partition]:
    if isinstance(data, TableSource):
        return data.partitions
    if is_dask_frame(data):
        return [_Delayed(delayed) for delayed in data.to_delayed()]
    step = max(1, _SLICE_CELLS // max(1, data.shape[1]))
    return [_Slice(data.iloc[start : start + step]) for start in range(0, max(1, len(data)), step)]


def urls_to_check(data: Any) -> list[str]:
    return [data.files[0].url] if isinstance(data, TableSource) else []


def check_access(urls: Sequence[str]) -> None:
    for url in urls:
        filesystem, path = open_url(url)
        try:
            patiently(lambda: filesystem.info(path))  # noqa: B023
        except Exception as error:
            advice = "Workers need their own credentials." if "://" in url else "Put it where workers can."
            raise DataError(redact(f"it cannot read {url} ({type(error).__name__}). {advice}")) from None


def patiently(action: Any) -> Any:
    """Tries again while a storage server is down. Any other failure is final."""
    deadline = time.monotonic() + _STORAGE_PATIENCE
    while True:
        try:
            return action()
        except Exception as error:
            if time.monotonic() > deadline or not any(map(_is_outage, _causes(error))):
                raise
        time.sleep(1)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _is_outage(error: BaseException) -> bool:
    from aiohttp import ClientConnectionError, ClientPayloadError, ClientSSLError

    outages = ConnectionError, TimeoutError, ClientConnectionError, ClientPayloadError
    is_busy = isinstance(error, OSError) and error.errno == errno.EBUSY  # How s3fs reports status 503.
    return is_busy or (isinstance(error, outages) and not isinstance(error, ClientSSLError))
