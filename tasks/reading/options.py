"""Settings for files that do not explain themselves."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...ensemble.errors import SettingsError

FORMATS = ("csv", "tsv", "parquet", "jsonl", "xlsx", "arff", "c45")


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # one of FORMATS; by default the suffix decides
    encoding: str | None = None
    delimiter: str | None = None
    quote: str = '"'  # "" if quotes mean nothing
    header: bool | None = None
    skip_rows: int | None = None  # above the header
    sheet: str | None = None
    decimal: str | None = None
    date_format: str | None = None  # as for strptime
    missing: Sequence[str] = ()  # more ways to write "no value", in any column
    column_types: Mapping[str, str] = field(default_factory=dict, hash=False)
    split: bool = True  # whether a large file may be read in several partitions

    def __post_init__(self) -> None:
        if self.delimiter in ("\\t", "tab"):
            object.__setattr__(self, "delimiter", "\t")
        missing = self.missing if isinstance(self.missing, list | tuple) else [self.missing]
        object.__setattr__(self, "missing", tuple(map(str, missing)))
        object.__setattr__(self, "column_types", dict(self.column_types or {}))
        rules = {
            "format": (self.format in FORMATS, f"one of {', '.join(FORMATS)}"),
            "encoding": (_is_encoding(self.encoding), "the name of a text encoding, such as cp1252"),
            "delimiter": (_is_mark(self.delimiter) and self.delimiter != self.quote, "one character"),
            "quote": (self.quote == "" or _is_mark(self.quote), "one character, or empty"),
            "header": (isinstance(self.header, bool), "true or false"),
            "skip_rows": (isinstance(self.skip_rows, int) and self.skip_rows >= 0, "a number of rows"),
            "decimal": (self.decimal in (".", ","), "'.' or ','"),
            "date_format": ("%" in str(self.date_format), "a format such as %d/%m/%Y"),
        }
        for name, (is_valid, expected) in rules.items():
            if not is_valid and getattr(self, name) is not None:
                raise SettingsError(f"The setting {name} must be {expected}, not {getattr(self, name)!r}.")


def _is_mark(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value.isascii() and value not in "\r\n\0"


def _is_encoding(name: object) -> bool:
    try:
        return isinstance(codecs.decode(b"", str(name)), str)
    except LookupError, TypeError, ValueError:
        return False
