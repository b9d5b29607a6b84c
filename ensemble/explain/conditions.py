"""The tests that rules are made of, and the rows that pass them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..schema import Schema
from ..tree.model import Tree
from ..tree.nodes import BRANCHES, LEAF, SUBSET
from .outline import comparison, membership, subject_of


class Condition(NamedTuple):
    """A missing value meets no condition."""

    feature: int
    above: bool = False
    threshold: float = 0.0
    categories: frozenset[int] | None = None

    def holds(self, values: np.ndarray) -> np.ndarray:
        if self.categories is not None:
            return (
                values == min(self.categories)
                if len(self.categories) == 1
                else np.isin(values, [*self.categories])
            )
        return values > self.threshold if self.above else values <= self.threshold

    def text(self, schema: Schema) -> str:
        feature = schema.features[self.feature]
        if self.categories is None:
            return f"{subject_of(feature)} {comparison(feature, self.threshold, self.above)}"
        return f"{feature.name} {membership(feature, self.holds(np.arange(len(feature.categories or ()))))}"


def paths(tree: Tree, schema: Schema) -> Iterator[tuple[list[Condition], int]]:
    """Each leaf's conditions and class."""
    stack: list[tuple[int, list[Condition]]] = [(0, [])]
    while stack:
        index, conditions = stack.pop()
        node = tree.nodes[index]
        if node["test"] == LEAF:
            yield conditions, int(node["label"])
        for side in reversed(range(node["children"])):
            stack.append((node["child"] + side, _narrowed(conditions, _branch(tree, index, side, schema))))


def _branch(tree: Tree, index: int, side: int, schema: Schema) -> Condition:
    node = tree.nodes[index]
    feature = int(node["feature"])
    if node["test"] == BRANCHES:
        return Condition(feature, categories=frozenset([int(tree.nodes["branch"][node["child"] + side])]))
    if node["test"] == SUBSET:
        sides = tree.subset(index, len(schema.features[feature].categories or ()))
        return Condition(feature, categories=frozenset(np.flatnonzero(sides == side).tolist()))
    return Condition(feature, bool(side), float(node["threshold"]))


def _narrowed(conditions: Sequence[Condition], new: Condition) -> list[Condition]:
    """A later test of a feature in the same direction is the stricter one, and takes the other's place."""
    for place, old in enumerate(conditions):
        if (old.feature, old.above) == (new.feature, new.above):
            if old.categories is not None and new.categories is not None:
                new = new._replace(categories=old.categories & new.categories)
            return [*conditions[:place], new, *conditions[place + 1 :]]
    return [*conditions, new]


def as_bits(marks: np.ndarray) -> int:
    """A set of rows as one integer, on which `&` and `bit_count` are quick."""
    return int.from_bytes(np.packbits(marks, bitorder="little").tobytes(), "little")


def as_rows(bits: int) -> np.ndarray:
    packed = np.frombuffer(bits.to_bytes(-(-bits.bit_length() // 8), "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))
