"""What the formats share: how scores become probabilities, and the reasons to refuse a model."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from ..committee import FLOOR, Committee
from ..errors import HedgerowError
from ..explain.nodes import tested_features, trees_of
from ..schema import Feature
from ..tree.model import Tree
from ..tree.nodes import BRANCHES, LEAF

Operation = Literal["add", "multiply", "log", "normalise", "softmax", "logistic"]


class ExportError(HedgerowError, ValueError):
    """A format cannot hold this model."""


def link_steps(committee: Committee, multi_label: bool) -> Iterator[tuple[Operation, float]]:
    """`Committee.probabilities` as operations on a row's scores, each with its operand if it has one."""
    if committee.link == "normalise":
        yield "add", 1e-300
        yield "normalise", 0
        if committee.sharpness is None:
            return
        yield "add", FLOOR
        yield "log", 0
    if committee.sharpness is not None:
        yield "multiply", committee.sharpness
    yield "logistic" if committee.link == "logistic" else "softmax", 0
    if committee.link == "logistic" and not multi_label:
        yield "normalise", 0


def features_to_read(model: Any) -> dict[int, Feature]:
    """Those that a classifier's trees test, by number."""
    trees = trees_of(model)
    if not hasattr(model, "classes_"):
        raise ExportError(f"{type(model).__name__} is not a classifier, so it has no prediction to export")
    return {number: model.schema_.features[number] for number in tested_features(trees)}


def can_end_rows(tree: Tree) -> np.ndarray:
    """Leaves can, and so can a node that has no branch for a row's category."""
    return np.isin(tree.nodes["test"], (LEAF, BRANCHES))


def check_size(size: int, limit: int, what: str, form: str) -> None:
    if size > limit:
        raise ExportError(
            f"The model needs {size:,} {what}, and {form} export takes up to {limit:,}. "
            "Train fewer or shallower trees"
        )


def plain_classes(model: Any) -> list[Any]:
    """In tie order, as values of one type: numbers or truth values if they all are, else text."""
    classes = model.schema_.class_array()
    if classes.dtype == object and len({type(label) for label in classes}) == 1:
        classes = np.array(classes.tolist())
    return classes.tolist() if classes.dtype.kind in "biuf" else list(map(str, model.schema_.classes))
