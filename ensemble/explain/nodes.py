"""What explanations and exports need to know of each node: its place in the tree, and its vote."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..errors import SettingsError
from ..maths import TOLERANCE
from ..model import Model
from ..tree.model import Tree
from ..tree.nodes import LEAF
from ..tree.votes import Voting


def trees_of(model: Any) -> list[Tree]:
    """Of all its committees, in order."""
    if not isinstance(model, Model):
        raise SettingsError(f"A {type(model).__name__} is not one of Hedgerow's trees or ensembles")
    members = [member for committee in model.committees_ for member in committee.trees]
    if not all(isinstance(member, Tree) for member in members):
        raise SettingsError(
            "This model is made of scikit-learn estimators, and only Hedgerow's trees can be read"
        )
    return members


def parents(tree: Tree) -> np.ndarray:
    """The root is its own parent."""
    return np.r_[0, np.repeat(np.arange(len(tree.nodes)), tree.nodes["children"])]


def levels(tree: Tree) -> list[slice]:
    """The nodes at each depth below the root."""
    ends, found, start, stop = 1 + np.cumsum(tree.nodes["children"]), [], 0, 1
    while stop < len(tree.nodes):
        start, stop = stop, int(ends[stop - 1])
        found.append(slice(start, stop))
    return found


def reach(tree: Tree) -> np.ndarray:
    """The share of the training weight that arrives at each node."""
    shares, above = tree.nodes["share"].copy(), parents(tree)
    shares[0] = 1
    for level in levels(tree):
        shares[level] *= shares[above[level]]
    return shares


def owners(tree: Tree) -> np.ndarray:
    """The node that each of `tree.values` belongs to."""
    return np.repeat(np.arange(len(tree.nodes)), tree.nodes["n_values"])


def tested_features(trees: Iterable[Tree]) -> list[int]:
    found = [tree.nodes["feature"][tree.nodes["test"] != LEAF] for tree in trees]
    return np.unique(np.concatenate(found)).tolist()


def as_votes(tree: Tree, voting: Voting, strength: float, n_classes: int) -> Tree:
    """The same tree, whose values are what it adds to the scores of a row that ends, whole, at each node."""
    if voting == Voting.SCORES:
        return tree._replace(values=strength * tree.values)
    owner, weights = owners(tree), tree.nodes["weight"]
    probabilities = tree.values / weights[owner]
    if voting == Voting.PROBABILITY:
        return tree._replace(values=strength * probabilities)

    highest, first_tied = np.zeros(len(weights)), np.full(len(weights), n_classes - 1, np.int16)
    np.maximum.at(highest, owner, probabilities)
    tied = probabilities >= highest[owner] - TOLERANCE
    np.minimum.at(first_tied, owner[tied], tree.classes[tied])
    labels = np.where(tree.nodes["test"] == LEAF, tree.nodes["label"], first_tied)
    votes = np.full(len(weights), strength, np.float64)
    if voting == Voting.CONFIDENCE:
        own = np.bincount(owner, tree.values * (tree.classes == labels[owner]), len(weights))
        votes *= (own + 1) / (weights + n_classes)
    nodes = tree.nodes.copy()
    nodes["first_value"], nodes["n_values"] = np.arange(len(nodes)), 1
    return Tree(nodes, tree.subsets, labels, votes)
