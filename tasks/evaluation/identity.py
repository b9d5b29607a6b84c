"""Choosing the columns by which rows are recognised from one export to the next."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ...ensemble.schema import Survey
from .labels import Target

HEAD_ROWS = 10_000


def identifying_columns(table: Any, target: Target, column_types: Mapping[str, str]) -> tuple[str, ...]:
    """The features, judged by the table's first rows, however those are spread over files.

    Row numbers and constants, such as the day of the export, are left out: a later export may change them.
    """
    parts, n_rows = [], 0
    for partition in table.partitions:
        parts.append(partition.head(HEAD_ROWS - n_rows))
        if (n_rows := n_rows + len(parts[-1])) == HEAD_ROWS:
            break
    head = pd.concat(parts).drop(columns=[*target.columns, target.weight], errors="ignore")
    types = {column: kind for column, kind in column_types.items() if column in head}
    surveys = Survey.of_features(head, types).columns
    features = [name for name, survey in surveys.items() if not isinstance(survey.decide(), str)]
    return tuple(sorted([name for name in features if _tells_rows_apart(head[name])] or features))


def _tells_rows_apart(values: Any) -> bool:
    counts_rows = values.dtype.kind in "iuf" and (values.diff().iloc[1:] == 1).all()
    return not counts_rows and values.nunique(dropna=False) > 1
