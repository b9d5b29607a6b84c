"""One look at each part of a table, which adds up to the table's schema."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import DataError
from .column_survey import ColumnSurvey
from .columns import Column
from .frames import TYPES_ATTRIBUTE, check_column_types, check_names, names_of
from .labels import LabelSurvey, as_labels
from .schema import Schema


@dataclass(frozen=True)
class Survey:
    """Surveys of consecutive parts add up to the same survey wherever the table was cut."""

    n_rows: int
    columns: dict[str, ColumnSurvey]
    labels: LabelSurvey | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, y: Any, column_types: Mapping[str, str] | None = None) -> Survey:
        y = as_labels(y, warn=True)
        if len(y) != len(frame):
            raise DataError(
                f"Found input variables with inconsistent numbers of samples: {[len(frame), len(y)]}"
            )
        kinds = {str(name): kind for name, kind in (column_types or {}).items()}
        if isinstance(y, pd.Series) and (target := str(y.name)) not in frame.columns:
            kind = kinds.pop(target, None) or frame.attrs.get(TYPES_ATTRIBUTE, {}).get(target)
            if kind == "category" and y.dtype.kind in "fiuM":
                y = y.astype("category")  # so that it is never taken for a quantity
        return replace(cls.of_features(frame, kinds), labels=LabelSurvey.of(y))

    @classmethod
    def of_features(cls, frame: pd.DataFrame, column_types: Mapping[str, str] | None = None) -> Survey:
        """The survey of a table that has no classes."""
        names = names_of(frame)
        check_names(names)
        chosen = {str(name): kind for name, kind in (column_types or {}).items()}
        check_column_types(chosen, names)
        chosen = frame.attrs.get(TYPES_ATTRIBUTE, {}) | chosen
        columns = {}
        for position, (name, dtype) in enumerate(zip(names, frame.dtypes, strict=True)):
            kind = chosen.get(name) or _kind_of_dtype(name, dtype)
            if kind in (None, "category", "text"):
                columns[name] = ColumnSurvey.of_values(name, frame.iloc[:, position], kind)
            else:
                columns[name] = ColumnSurvey(name, kind)
        return cls(len(frame), columns)

    def __add__(self, other: Survey) -> Survey:
        if not self.n_rows or not other.n_rows:
            return other if other.n_rows else self
        if odd := self.columns.keys() ^ other.columns.keys():
            raise DataError(f"Only some parts of the table have the column {min(odd)!r}.")
        return Survey(
            self.n_rows + other.n_rows,
            {name: column + other.columns[name] for name, column in self.columns.items()},
            self.labels + other.labels if self.labels and other.labels else None,
        )

    def schema(self) -> Schema:
        if not self.n_rows:
            raise DataError("The table has 0 sample(s): there are no labelled rows to learn from.")
        decided = {name: column.decide() for name, column in self.columns.items()}
        columns = tuple(column for column in decided.values() if isinstance(column, Column))
        left_out = {name: reason for name, reason in decided.items() if isinstance(reason, str)}
        labels = self.labels
        classes = labels.classes(self.n_rows) if labels else ()
        if not columns:
            reasons = "".join(f" {name!r} is left out: {why}." for name, why in list(left_out.items())[:5])
            raise DataError(f"The table has 0 feature(s) to learn from.{reasons}")
        return Schema(
            columns=columns,
            inputs=tuple(self.columns),
            left_out=left_out,
            classes=classes,
            n_declared_classes=max(len(classes), len(labels.declared or ()) if labels else 0),
            label_dtype=labels.dtype if labels else "object",
            multi_label=bool(labels and labels.multi_label),
        )


def _kind_of_dtype(name: str, dtype: Any) -> str | None:
    if dtype.kind == "c":
        raise DataError(f"Complex data not supported, in column {name!r}.")
    if dtype.kind in "fium":
        return "numeric"
    if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
        return "date"
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_nested(dtype.pyarrow_dtype):
        return "nested"
    return None
