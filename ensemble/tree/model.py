"""A finished tree: plain arrays, in breadth-first order."""

import struct
from typing import NamedTuple

import numpy as np

from ..encoding.codes import Records
from ..errors import ModelFormatError
from .draft import NODES, SUBSET_BYTES, Draft, put_in_order
from .nodes import BLEND, BRANCHES, LEAF, NODE, SUBSET, THRESHOLD

MAX_DEPTH = 10_000
_SIZES = struct.Struct("<3Q")
_DTYPES = NODE, np.dtype("u1"), np.dtype("<i2"), np.dtype("<f8")


class Tree(NamedTuple):
    nodes: Records  # NODE. The root is first. `feature` indexes the schema's features.
    subsets: np.ndarray  # Bits by code, which is 1 + the category's index.
    classes: np.ndarray  # Each node's classes that have a value,
    values: np.ndarray  # and their values: case weights in a C4.5 tree, scores in a confidence-rated one.

    @classmethod
    def of_draft(cls, draft: Draft, features: Records, unit: float) -> Tree:
        """The nodes that the root reaches. Their values are their totals, which are in `unit`."""
        order, nodes = np.empty(draft.used[NODES], np.int64), np.empty(draft.used[NODES], NODE)
        subsets = np.empty(draft.used[SUBSET_BYTES], np.uint8)
        n_nodes, n_bytes = put_in_order(draft, features, order, nodes, subsets)
        nodes = nodes[:n_nodes]
        return cls.of_values(nodes, subsets[:n_bytes].copy(), draft.totals[order[:n_nodes]] * unit)

    @classmethod
    def of_values(cls, nodes: Records, subsets: np.ndarray, values: np.ndarray) -> Tree:
        """The tree with these nodes and the values [node, class]."""
        owners, classes = np.divmod(np.flatnonzero(values != 0), values.shape[1])
        counts = np.bincount(owners, minlength=len(nodes))
        nodes = nodes.copy()
        nodes["n_values"], nodes["first_value"] = counts, np.cumsum(counts) - counts
        return cls(nodes, subsets, classes.astype(np.int16), values[owners, classes])

    def dense_values(self, n_classes: int) -> np.ndarray:
        """[node, class]"""
        dense = np.zeros((len(self.nodes), n_classes))
        dense[np.repeat(np.arange(len(self.nodes)), self.nodes["n_values"]), self.classes] = self.values
        return dense

    def subset(self, index: int, n_categories: int) -> np.ndarray:
        """At a SUBSET node, whether each category takes the second child."""
        bits = self.subsets[self.nodes["cut"][index] :][: n_categories // 8 + 1]
        return np.unpackbits(bits, bitorder="little")[1 : n_categories + 1].astype(bool)

    def to_bytes(self) -> bytes:
        sizes = _SIZES.pack(len(self.nodes), len(self.subsets), len(self.values))
        return b"".join([sizes, *(array.view(np.uint8).data for array in self)])

    @classmethod
    def from_bytes(cls, data: bytes) -> Tree:
        n_nodes, n_bytes, n_values = _SIZES.unpack_from(data.ljust(_SIZES.size))
        counts = n_nodes, n_bytes, n_values, n_values
        if _SIZES.size + sum(n * dtype.itemsize for n, dtype in zip(counts, _DTYPES, strict=True)) != len(
            data
        ):
            raise ModelFormatError("A tree is not as long as it says")
        arrays, offset = [], _SIZES.size
        for count, dtype in zip(counts, _DTYPES, strict=True):
            arrays.append(np.frombuffer(data, np.uint8, count * dtype.itemsize, offset).copy().view(dtype))
            offset += count * dtype.itemsize
        return cls(*arrays)

    def is_sound(self, n_categories: np.ndarray, n_classes: int) -> bool:
        """Whether kernels can follow it without leaving its arrays. `n_categories` is -1 for a number."""
        nodes, inner = self.nodes, self.nodes[self.nodes["test"] != LEAF]
        children, n_values = inner["children"].astype(np.int64), nodes["n_values"].astype(np.int64)
        if not (
            len(nodes) == 1 + children.sum()
            and (children > 0).all()
            and np.array_equal(inner["child"], 1 + np.cumsum(children) - children)
            and (inner["child"] > np.flatnonzero(nodes["test"] != LEAF)).all()
            and not nodes["children"][nodes["test"] == LEAF].any()
            and _within(inner["feature"], len(n_categories))
        ):
            return False
        categories, test = n_categories[inner["feature"]], inner["test"]
        two_way = (children == 2) & (inner["missing"] >= BLEND) & (inner["missing"] <= 1)
        subset_fits = (inner["cut"] >= 0) & (inner["cut"] + categories // 8 < len(self.subsets))
        branches = nodes["branch"][1:]
        return bool(
            (
                ((test == THRESHOLD) & (categories < 0) & two_way & ~np.isnan(inner["threshold"]))
                | ((test == SUBSET) & (categories >= 0) & two_way & subset_fits)
                | ((test == BRANCHES) & (categories >= 0) & (inner["missing"] == BLEND))
            ).all()
            and (
                (branches >= 0) & (branches < np.repeat(np.where(test == BRANCHES, categories, 2), children))
            ).all()
            and (n_values >= 0).all()
            and n_values.sum() == len(self.values)
            and np.array_equal(nodes["first_value"], np.cumsum(n_values) - n_values)
            and _within(self.classes, n_classes)
            and _within(nodes["label"], n_classes)
            and all(
                np.isfinite(each).all()
                for each in (self.values, nodes["share"], nodes["weight"], nodes["errors"])
            )
        )


def _within(indexes: np.ndarray, size: int) -> bool:
    return bool(((indexes >= 0) & (indexes < size)).all())
