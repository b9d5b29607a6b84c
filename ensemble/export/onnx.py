"""A model as an ONNX graph.

The tree operator only finds the node at which each row ends, since its output is single precision. Votes
are then looked up and added as doubles. It cannot divide a row between branches, so a row that would be
divided ends at a node of its own, which marks it `unsupported`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from ..committee import Committee
from ..explain.nodes import as_votes
from ..maths import TOLERANCE
from ..schema import Column, Feature
from .decision import ExportError, check_size, features_to_read, link_steps, plain_classes
from .onnx_trees import DIVIDED, MISSING_CATEGORY, tree_attributes

if TYPE_CHECKING:
    from .onnx_graph import Graph

MAX_ONNX_NODES = 2_000_000
MAX_ONNX_VOTES = 100_000_000  # With the nodes, this keeps a file under the format's 2 GB.
OUTPUTS = ("prediction", "probabilities", "unsupported")
_TREES_AT_ONCE = 16  # Bounds the votes that a runtime holds for a batch.
_UNKNOWN_CATEGORY = -2
_DAY = 86_400


def to_onnx(model: Any) -> bytes:
    """Each column is an input: numbers and dates (seconds since 1970) as doubles, categories as strings."""
    if not find_spec("onnx"):
        raise ExportError("ONNX export needs the onnx package: install Hedgerow with its onnx extra")
    from .onnx_graph import Graph

    features, schema = features_to_read(model), model.schema_
    _check(model, features)
    columns = [column for column in schema.columns if column.kind != "text"]
    graph = Graph({column.name: object if column.kind == "category" else np.float64 for column in columns})
    values, doubts = _read(graph, columns, features)
    probabilities = graph.constant(0.0)
    for committee in model.committees_:
        scores, divided = _scores(graph, committee, values, features)
        own = _linked(graph, scores, committee, schema.multi_label)
        probabilities = graph.add("Add", probabilities, graph.add("Mul", own, committee.share))
        doubts.append(divided)

    unsupported = doubts[0]
    for doubt in doubts[1:]:
        unsupported = graph.add("Or", unsupported, doubt)
    order = [schema.classes.index(label) for label in model.classes_.tolist()]
    in_order = graph.add("Gather", probabilities, order, axis=1)
    prediction, dtype, shape = _decided(graph, model, probabilities)
    graph.output("prediction", prediction, dtype, shape)
    blanked = graph.add("Where", graph.as_column(unsupported), np.nan, in_order)
    graph.output("probabilities", blanked, np.float64, [len(order)])
    graph.output("unsupported", unsupported, np.bool_, [])
    classes = plain_classes(model)
    return graph.to_bytes({"digest": model.digest_, "classes": [classes[k] for k in order]})


def _check(model: Any, features: Mapping[int, Feature]) -> None:
    for feature in features.values():
        if feature.term is not None:
            raise ExportError(
                f"ONNX cannot split the text column {feature.column!r} into words as the model does. "
                "Export SQL for DuckDB, or train without that column"
            )
    names = [column.name for column in model.schema_.columns if column.kind != "text"]
    if not names:
        raise ExportError("ONNX needs an input that is a number, a date or a category")
    for name in names:
        if name in ("", *OUTPUTS):
            raise ExportError(f"ONNX cannot have an input named {name!r}. Rename that column")
    n_nodes = sum(len(tree.nodes) for committee in model.committees_ for tree in committee.trees)
    check_size(n_nodes, MAX_ONNX_NODES, "nodes", "ONNX")
    check_size(n_nodes * len(model.classes_), MAX_ONNX_VOTES, "votes (nodes times classes)", "ONNX")


def _read(graph: Graph, columns: Sequence[Column], features: Mapping[int, Feature]) -> tuple[str, list[str]]:
    """The values [row, feature], and flags for the rows that hold a category that is not known."""
    values, doubts = [], []
    for feature in features.values():
        if feature.categories is not None:
            known = {"": MISSING_CATEGORY} | {name: i for i, name in enumerate(feature.categories)}
            index = graph.add(
                "LabelEncoder",
                feature.column,
                keys_strings=list(known),
                values_int64s=list(known.values()),
                default_int64=_UNKNOWN_CATEGORY,
            )
            # The model may know it by another spelling, as "1.0" for "1".
            doubts.append(graph.add("Equal", index, _UNKNOWN_CATEGORY))
            values.append(graph.cast(index, np.float64))
        else:
            values.append(
                _date_part(graph, feature.column, feature.date_part) if feature.date_part else feature.column
            )
    if not values:  # Trees that test nothing must still be told how many rows there are.
        values = [graph.add("Expand", 0.0, graph.add("Shape", columns[0].name))]
    return graph.add("Concat", *map(graph.as_column, values), axis=1), doubts


def _date_part(graph: Graph, seconds: str, part: str) -> str:
    def quotient(value: str, divisor: float, times: float = 1, plus: float = 0) -> str:
        scaled = graph.add("Add", graph.add("Mul", value, float(times)), float(plus))
        return graph.add("Floor", graph.add("Div", scaled, float(divisor)))

    def remainder(value: str, divisor: float, times: float = 1, plus: float = 0) -> str:
        whole = graph.add("Mul", quotient(value, divisor, times, plus), float(divisor))
        return graph.add("Sub", quotient(value, 1, times, plus), whole)

    if part == "days":
        return graph.add("Div", graph.add("Floor", seconds), float(_DAY))
    if part == "hour":
        return remainder(quotient(seconds, 3600), 24)
    days = quotient(seconds, _DAY)
    if part == "weekday":
        return graph.add("Add", remainder(days, 7, plus=3), 1.0)
    # In years that begin in March the leap day comes last, and lengths repeat: 146,097 days in four
    # centuries, 1,461 in four years, 153 in five months.
    of_century = quotient(remainder(days, 146_097, 4, 4 * 719_468 + 3), 4)
    of_year = quotient(remainder(of_century, 1461, 4, 3), 4)
    if part == "day":
        return quotient(remainder(of_year, 153, 5, 2), 5, plus=5)
    return graph.add("Add", remainder(quotient(of_year, 153, 5, 2), 12, plus=2), 1.0)


def _scores(
    graph: Graph, committee: Committee, values: str, features: Mapping[int, Feature]
) -> tuple[str, str]:
    """The scores [row, class], and whether each row would have been divided."""
    n_classes, scores = len(committee.offset), graph.constant(committee.offset)
    lowest = graph.constant(np.float32(np.inf))
    for start in range(0, len(committee.trees), _TREES_AT_ONCE):
        group = slice(start, start + _TREES_AT_ONCE)
        trees = committee.trees[group]
        votes = np.vstack(
            [
                as_votes(tree, committee.voting, strength, n_classes).dense_values(n_classes)
                for tree, strength in zip(trees, committee.strengths[group], strict=True)
            ]
        )
        distinct, line_of_node = np.unique(votes, axis=0, return_inverse=True)
        ends = graph.add("TreeEnsembleRegressor", values, **tree_attributes(trees, line_of_node, features))
        cast = graph.add("Gather", distinct, graph.cast(ends, np.int64))
        scores = graph.add("Add", scores, graph.add("ReduceSum", cast, [1], keepdims=0))
        lowest = graph.add("Min", lowest, graph.add("ReduceMin", ends, axes=[1], keepdims=0))
    return scores, graph.add("Equal", lowest, np.float32(DIVIDED))


def _linked(graph: Graph, amounts: str, committee: Committee, multi_label: bool) -> str:
    for operation, operand in link_steps(committee, multi_label):
        if operation in ("add", "multiply"):
            amounts = graph.add("Add" if operation == "add" else "Mul", amounts, operand)
        elif operation == "normalise":
            amounts = graph.add("Div", amounts, graph.add("ReduceSum", amounts, [1]))
        elif operation == "logistic":
            odds_against = graph.add("Exp", graph.add("Min", graph.add("Neg", amounts), 700.0))
            amounts = graph.add("Div", 1.0, graph.add("Add", odds_against, 1.0))
        else:
            amounts = graph.add(operation.capitalize(), amounts)
    return amounts


def _decided(graph: Graph, model: Any, probabilities: str) -> tuple[str, Any, list[int]]:
    """The prediction, its type, and its shape for one row."""
    if model.schema_.multi_label:
        return graph.cast(graph.add("Greater", probabilities, 0.5), np.int64), np.int64, [len(model.classes_)]
    merits = (
        probabilities
        if model.cost_matrix_ is None
        else graph.add("MatMul", probabilities, -model.cost_matrix_)
    )
    enough = graph.add("Sub", graph.add("ReduceMax", merits, axes=[1]), TOLERANCE)
    tied = graph.cast(graph.add("GreaterOrEqual", merits, enough), np.int32)
    classes = plain_classes(model)
    labels = np.array(classes, object if isinstance(classes[0], str) else None)
    return graph.add("Gather", labels, graph.add("ArgMax", tied, axis=1, keepdims=0)), labels.dtype, []
