"""Which columns a model leans on, from its trees alone."""

from typing import Any

import numpy as np
import pandas as pd

from ..committee import Committee
from ..tree.model import Tree
from ..tree.nodes import LEAF
from .nodes import as_votes, levels, parents, reach, trees_of


def importances(model: Any) -> pd.Series:
    """For each input column, its share of the variance of the trees' votes over the training rows.

    For one C4.5 tree this is the share of the fall in Gini impurity.
    """
    trees_of(model)  # Refuses any other learner.
    schema = model.schema_
    shares = sum(each.share * _shares(each, len(schema.features)) for each in model.committees_)
    columns = pd.Index(schema.inputs)
    totals = np.bincount(columns.get_indexer([each.column for each in schema.features]), shares, len(columns))
    return pd.Series(totals / (totals.sum() or 1), columns, name="importance")


def _shares(committee: Committee, n_features: int) -> np.ndarray:
    total, n_classes = np.zeros(n_features), len(committee.offset)
    for tree, strength in zip(committee.trees, committee.strengths, strict=True):
        votes = as_votes(tree, committee.voting, strength, n_classes)
        total += _variance_explained(votes, n_classes, n_features)
    return total / (total.sum() or 1)


def _variance_explained(tree: Tree, n_classes: int, n_features: int) -> np.ndarray:
    nodes, above, means = tree.nodes, parents(tree), tree.dense_values(n_classes)
    means[nodes["test"] != LEAF] = 0
    for level in reversed(levels(tree)):
        np.add.at(means, above[level], nodes["share"][level, None] * means[level])
    spread = reach(tree) * np.square(means - means[above]).sum(axis=1)
    return np.bincount(nodes["feature"][above[1:]], spread[1:], n_features)
