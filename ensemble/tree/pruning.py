"""C4.5's pessimistic estimate of errors, and the pruning decisions that rest on it."""

import math

import numpy as np

from ..kernel import helper, inlined, kernel
from ..maths import TOLERANCE, exp
from .draft import Draft, make_leaf
from .nodes import LEAF
from .rules import C45Rules

SLACK = 0.1 + TOLERANCE  # The simpler tree wins unless it is worse by more than this.


@inlined
def _added_errors(weight: float, errors: float, z: float) -> float:
    """The normal approximation to the binomial's upper limit, for at least one error."""
    if errors + 0.5 >= weight:
        return max(weight - errors, 0.0)
    rate = (errors + 0.5) / weight
    spread = z * math.sqrt(rate * (1 - rate) / weight + z * z / (4 * weight * weight))
    return weight * (rate + z * z / (2 * weight) + spread) / (1 + z * z / weight) - errors


@helper
def leaf_estimate(weight: float, errors: float, z: float, log_confidence: float) -> float:
    if weight < TOLERANCE:
        return 0.0
    if errors >= 1:
        return errors + _added_errors(weight, errors, z)
    if_none = weight * (1 - exp(log_confidence / weight))
    return errors + if_none + errors * (_added_errors(weight, 1.0, z) - if_none)


@helper
def settle(draft: Draft, index: int, rules: C45Rules, collapse: bool) -> float:
    """Adds up a node's finished children, or collapses it if they make no fewer errors in training.

    Returns its estimate as a leaf.
    """
    node, notes = draft.nodes[index], draft.notes[index]
    as_leaf = leaf_estimate(node.weight, node.errors, rules.z, rules.log_confidence)
    estimate = grown_errors = 0.0
    for child in draft.notes[node.child : node.child + node.children]:
        estimate += child.estimate
        grown_errors += child.grown_errors
    if collapse:
        notes.grown_errors = node.errors if node.test == LEAF else grown_errors
        if notes.grown_errors >= node.errors - 1e-3:
            make_leaf(node)
    notes.estimate = as_leaf if node.test == LEAF else estimate
    return as_leaf


@kernel
def prune_top(draft: Draft, rules: C45Rules, order: np.ndarray) -> None:
    """Prunes nodes whose cases were never gathered, so without raising. `order` has children first."""
    for index in order:
        as_leaf = settle(draft, index, rules, True)
        if rules.prune and as_leaf <= draft.notes[index].estimate + SLACK:
            make_leaf(draft.nodes[index])
            draft.notes[index].estimate = as_leaf
