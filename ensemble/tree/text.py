"""Prints a C4.5 tree as J48 does."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import TYPE_CHECKING

import numpy as np

from ..maths import TOLERANCE
from .model import Tree
from .nodes import BRANCHES, LEAF, SUBSET

if TYPE_CHECKING:
    from ..schema import Schema


def count_leaves(tree: Tree, schema: Schema) -> int:
    """With the branches that no case took, which are not stored."""
    nodes = tree.nodes
    empty = sum(
        len(schema.features[node["feature"]].categories or ()) - node["children"]
        for node in nodes[nodes["test"] == BRANCHES]
    )
    return int((nodes["test"] == LEAF).sum() + empty)


def tree_text(tree: Tree, schema: Schema, pruned: bool) -> str:
    nodes, lines = tree.nodes, []
    if len(nodes) == 1:
        lines.append(_leaf(nodes[0], schema))
    stack = [] if lines else [(0, branches(tree, 0, schema))]
    while stack:
        parent, remaining = stack[-1]
        condition, child = next(remaining, ("", -1))
        line = "|   " * (len(stack) - 1) + condition
        if child == -1:
            stack.pop()
        elif child is None:
            lines.append(f"{line}: {schema.classes[nodes['label'][parent]]} (0.0)")
        elif nodes["test"][child] == LEAF:
            lines.append(line + _leaf(nodes[child], schema))
        else:
            lines.append(line)
            stack.append((child, branches(tree, child, schema)))
    leaves, body = count_leaves(tree, schema), "\n" * (len(nodes) > 1) + "\n".join(lines)
    size = leaves + (nodes["test"] != LEAF).sum()
    title = f"J48 {'pruned' if pruned else 'unpruned'} tree\n------------------"
    return f"{title}\n{body}\n\nNumber of Leaves  : \t{leaves}\n\nSize of the tree : \t{size}\n"


def branches(tree: Tree, index: int, schema: Schema) -> Iterator[tuple[str, int | None]]:
    """Each branch of a node in words, and its child if it has one."""
    node = tree.nodes[index]
    feature, first = schema.features[node["feature"]], int(node["child"])
    categories = feature.categories or ()
    if node["test"] == BRANCHES:
        children = {
            int(tree.nodes["branch"][child]): child for child in range(first, first + node["children"])
        }
        for branch, category in enumerate(categories):
            yield f"{feature.name} = {category}", children.get(branch)
    elif node["test"] == SUBSET:
        listed = ", ".join(categories[i] for i in np.flatnonzero(tree.subset(index, len(categories))))
        yield f"{feature.name} not in {{{listed}}}", first
        yield f"{feature.name} in {{{listed}}}", first + 1
    elif feature.term is not None:
        yield f'{feature.column} lacks "{feature.term}"', first
        yield f'{feature.column} has "{feature.term}"', first + 1
    else:
        threshold = _threshold(float(node["threshold"]))
        yield f"{feature.name} <= {threshold}", first
        yield f"{feature.name} > {threshold}", first + 1


def _leaf(node: np.void, schema: Schema) -> str:
    errors = f"/{_cases(node['errors'])}" if node["errors"] > TOLERANCE else ""
    return f": {schema.classes[node['label']]} ({_cases(node['weight'])}{errors})"


def _cases(weight: float) -> float:
    """Two decimals. J48 rounds a half up if it is exact in binary, and by noise if not: those go to even."""
    hundredths = round(weight * 100, 7)
    return (int(hundredths + 0.5) if hundredths % 12.5 == 0 else round(hundredths)) / 100


def _threshold(value: float) -> str:
    """Six decimals, unless that would hide the number."""
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.6g}"
    rounded = Decimal(value * 1e6).quantize(Decimal(1), ROUND_HALF_UP, Context(prec=30)).scaleb(-6)
    return f"{rounded:f}".rstrip("0").rstrip(".")
