"""A schema's fields as JSON values, and back. What comes back is checked, since it comes from a file."""

from typing import Any

import numpy as np

from ..errors import ModelFormatError
from . import limits
from .columns import KINDS, VALUE_TYPES, Column

VERSION = 1


def to_dict(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {
        "version": VERSION,
        "columns": [_column_to_dict(column) for column in fields["columns"]],
        "inputs": list(fields["inputs"]),
        "left_out": dict(fields["left_out"]),
        "classes": list(fields["classes"]),
    }


def _column_to_dict(column: Column) -> dict[str, Any]:
    lists = {"categories": list(column.categories), "terms": list(column.terms)}
    described = {"name": column.name, "kind": column.kind, "value_type": column.value_type}
    return described | {key: values for key, values in lists.items() if values}


def from_dict(data: Any) -> dict[str, Any]:
    try:
        if data["version"] != VERSION:
            raise ModelFormatError(
                f"The schema has version {data['version']!r}, which needs a newer Hedgerow."
            )
        return _checked_fields(data)
    except ModelFormatError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, SyntaxError) as error:
        raise ModelFormatError(f"The model's schema is damaged: {error!r}") from error


def _checked_fields(data: dict[str, Any]) -> dict[str, Any]:
    columns = tuple(map(_checked_column, data["columns"]))
    inputs = _distinct(data["inputs"], (str,), limits.MAX_COLUMNS)
    names = [column.name for column in columns]
    _require(sorted([*names, *data["left_out"]]) == sorted(inputs), "columns")
    _require(all(isinstance(reason, str) for reason in data["left_out"].values()), "left_out")
    classes = _distinct(data["classes"], (str, int, float, bool), limits.MAX_CLASSES)
    n_declared = data["n_declared_classes"]
    _require(
        type(n_declared) is int and len(classes) <= n_declared <= limits.MAX_CLASSES, "n_declared_classes"
    )
    dtype = data["label_dtype"]
    _require(isinstance(dtype, str) and np.dtype(dtype).kind in "biufO", "label_dtype")
    _require(np.array(classes, dtype).tolist() == list(classes), "classes")
    _require(isinstance(data["multi_label"], bool), "multi_label")
    return {
        "columns": columns,
        "inputs": inputs,
        "left_out": dict(data["left_out"]),
        "classes": classes,
        "n_declared_classes": n_declared,
        "label_dtype": dtype,
        "multi_label": data["multi_label"],
    }


def _checked_column(data: dict[str, Any]) -> Column:
    kind = data["kind"]
    _require(kind in KINDS and data["value_type"] in VALUE_TYPES, "column type")
    categories = _distinct(data.get("categories", []), (str,), limits.MAX_CATEGORIES * (kind == "category"))
    terms = _distinct(data.get("terms", []), (str,), limits.MAX_TERMS * (kind == "text"))
    return Column(data["name"], kind, data["value_type"], categories, terms)


def _distinct(values: Any, types: tuple[type, ...], limit: int) -> tuple:
    _require(isinstance(values, list) and all(type(value) in types for value in values), "list")
    _require(len(set(values)) == len(values) <= limit, "list length")
    return tuple(values)


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"bad {what}")
