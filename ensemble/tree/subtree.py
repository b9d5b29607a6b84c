"""Grows and prunes a whole C4.5 subtree, depth first, from cases gathered in one place.

Each node is opened, its children are visited, and then it is pruned. Raising a branch opens the node again
with that branch as a *template*, whose splits are repeated on the node's cases. Walking by the parent links
in the notes takes the place of recursion.
"""

from typing import NamedTuple

import numpy as np

from ..encoding.codes import MISSING, Codes, Layout, read_codes
from ..kernel import helper, inlined, kernel
from .c45_split import Search, choose_split, may_split
from .draft import NODES, NONE, SUBSET_BYTES, Draft, add_node, make_leaf, summarise
from .histogram import add_cases, clear, subtract
from .nodes import BRANCHES, LEAF, NO_CHILD, find_branch
from .partition import Spare, arrange, copy, hand_down, heaviest_child
from .pruning import SLACK, leaf_estimate, settle
from .rules import C45Rules
from .tally import count, list_counted

EMPTY_BRANCH = -2  # As a template: the raised branch had no cases here, so this is a leaf.
OUT_OF_ROOM = -2


class Job(NamedTuple):
    codes: Codes
    labels: np.ndarray
    rows: np.ndarray  # The cases, with room behind them for fractional ones.
    weights: np.ndarray
    histograms: np.ndarray  # [slot, cells x classes], without the wide features.
    histogram_cases: int  # From this many cases on, a histogram is faster than a tally of each feature.
    complete: bool  # Whether no value is missing.
    most_codes: int


@kernel
def grow_subtrees(
    draft: Draft, n_roots: int, job: Job, layout: Layout, rules: C45Rules, search: Search, spare: Spare
) -> bool:
    """False if the draft or the job ran out of room."""
    for root in range(n_roots):
        index, opening = root, True
        while index != NONE:
            node, notes = draft.nodes[index], draft.notes[index]
            if opening:
                if not _has_room(draft, index, job):
                    return False
                _weigh(draft, index, job.labels, job.rows, job.weights, rules.unit)
                if notes.template == NONE and may_split(node, notes.depth, rules):
                    flat = (
                        job.histograms[notes.slot] if _count(draft, index, job, layout) else job.weights[:0]
                    )
                    rows, weights = job.rows[notes.start : notes.stop], job.weights[notes.start : notes.stop]
                    choose_split(
                        draft, index, layout, rules, search, flat, job.codes, job.labels, rows, weights
                    )
                _divide(draft, index, job, layout, search, spare)

            child = _next_child(draft, index, job, rules.lightest)
            if child == OUT_OF_ROOM:
                return False
            if child != NONE:
                _pass_histogram(draft, index, child, job, layout)
                index, opening = child, True
                continue

            as_leaf = settle(draft, index, rules, notes.template == NONE)
            opening = False
            if node.test != LEAF and rules.prune:
                raised = (
                    _estimate_if_raised(draft, index, job, layout, rules, search, spare)
                    if rules.raising
                    else np.inf
                )
                if raised == OUT_OF_ROOM:
                    return False
                if as_leaf <= min(notes.estimate, raised) + SLACK:
                    draft.used[NODES] = node.child  # Nothing but its descendants has been added since.
                    make_leaf(node)
                    notes.estimate = as_leaf
                elif raised <= notes.estimate + SLACK:
                    notes.template, notes.counted, opening = notes.heaviest, False, True
            if not opening:
                index = int(notes.parent)
    return True


@inlined
def _has_room(draft: Draft, index: int, job: Job) -> bool:
    children = min(job.most_codes, draft.notes[index].stop - draft.notes[index].start) + 3
    subset_fits = draft.used[SUBSET_BYTES] + job.most_codes <= len(draft.subsets)
    return subset_fits and draft.used[NODES] + children <= len(draft.nodes)


@helper
def _weigh(
    draft: Draft, index: int, labels: np.ndarray, rows: np.ndarray, weights: np.ndarray, unit: float
) -> None:
    totals, notes = draft.totals[index], draft.notes[index]
    clear(totals)
    rows, weights = rows[notes.start : notes.stop], weights[notes.start : notes.stop]
    for i in range(len(rows)):
        totals[np.uint32(labels[rows[i]])] += weights[i]
    summarise(draft.nodes[index], totals, unit)


@helper
def _divide(draft: Draft, index: int, job: Job, layout: Layout, search: Search, spare: Spare) -> None:
    """Gives a node its template's test, if it has a template, and then its children and their cases."""
    nodes, node, notes = draft.nodes, draft.nodes[index], draft.notes[index]
    notes.visited = 0
    if notes.template >= 0:
        template = nodes[notes.template]
        node.test, node.feature, node.cut, node.threshold = (
            template.test,
            template.feature,
            template.cut,
            template.threshold,
        )
    if node.test == LEAF:
        make_leaf(node)
        return
    feature = layout.features[node.feature]
    rows, weights = job.rows[notes.start : notes.stop], job.weights[notes.start : notes.stop]
    node.child = draft.used[NODES]
    if node.test == BRANCHES:
        read_codes(job.codes, feature, rows, spare.codes)
        for code in spare.codes[: len(rows)]:
            count(search.tally, int(code), 1)
        for code in search.tally.keys[: list_counted(search.tally, feature.codes)]:
            if code != MISSING:
                add_node(draft, index, code - 1)
    else:
        add_node(draft, index, 0)
        add_node(draft, index, 1)
    node.children = draft.used[NODES] - node.child
    if not node.children:
        make_leaf(node)
        return

    arrange(nodes, draft.subsets, node, feature, job.codes, rows, weights, spare)
    notes.unknown = notes.start + spare.bounds[node.children]
    known, most_cases = 0.0, -1
    for i in range(node.children):
        child, start, stop = draft.notes[node.child + i], spare.bounds[i], spare.bounds[i + 1]
        child.start, child.stop, child.free = notes.start + start, notes.start + stop, notes.free
        weight = 0
        for amount in weights[start:stop]:
            weight += amount
        nodes[node.child + i].share = weight
        known += weight
        if stop - start > most_cases:
            notes.last, most_cases = i, stop - start
        if notes.template >= 0:
            match = find_branch(nodes, nodes[notes.template], nodes[node.child + i].branch)
            child.template = EMPTY_BRANCH if match == NO_CHILD else match
    for child in nodes[node.child : node.child + node.children]:
        child.share = child.share / known if known else 1 / node.children
    notes.heaviest = heaviest_child(nodes, node)


@helper
def _next_child(draft: Draft, index: int, job: Job, lightest: int) -> int:
    """The next child to visit, with its cases ready, or NONE."""
    node, notes = draft.nodes[index], draft.notes[index]
    if notes.visited >= node.children:
        return NONE
    notes.visited += 1
    turn = notes.last + notes.visited
    child = node.child + (turn if turn < node.children else turn - node.children)
    if notes.unknown == notes.stop:
        return child
    own = draft.notes[child]
    middle = notes.free + own.stop - own.start
    if middle + notes.stop - notes.unknown > len(job.rows):
        return OUT_OF_ROOM
    copy(job.rows[own.start :], job.rows[notes.free : middle])
    copy(job.weights[own.start :], job.weights[notes.free : middle])
    rows, weights = job.rows[notes.unknown : notes.stop], job.weights[notes.unknown : notes.stop]
    is_heaviest = child == notes.heaviest
    added = hand_down(
        draft.nodes,
        node,
        child,
        is_heaviest,
        lightest,
        rows,
        weights,
        job.rows[middle:],
        job.weights[middle:],
    )
    own.start, own.stop, own.free = notes.free, middle + added, middle + added
    return child


@helper
def _count(draft: Draft, index: int, job: Job, layout: Layout) -> bool:
    """Puts the node's histogram in its slot, unless it is better off without one."""
    notes = draft.notes[index]
    if (
        not notes.counted
        and notes.slot < len(job.histograms)
        and notes.stop - notes.start >= job.histogram_cases
    ):
        clear(job.histograms[notes.slot])
        rows, weights = job.rows[notes.start : notes.stop], job.weights[notes.start : notes.stop]
        add_cases(
            layout,
            job.codes,
            rows,
            weights,
            job.labels,
            None,
            job.histograms[notes.slot],
            draft.totals.shape[1],
        )
        notes.counted = True
    return notes.counted != 0


@helper
def _pass_histogram(draft: Draft, index: int, child: int, job: Job, layout: Layout) -> None:
    """Takes each child out of its parent's histogram, which leaves the last and largest child's."""
    node, notes, own = draft.nodes[index], draft.notes[index], draft.notes[child]
    last = draft.notes[node.child + notes.last]
    notes.counted &= last.stop - last.start >= job.histogram_cases
    own.slot = notes.slot
    if not notes.counted:
        return
    if notes.visited == node.children:
        own.counted = True
        return
    own.slot += 1
    if _count(draft, child, job, layout):
        subtract(job.histograms[notes.slot], job.histograms[own.slot])
        return
    rows, weights = job.rows[own.start : own.stop], job.weights[own.start : own.stop]
    _negate(weights)
    add_cases(
        layout, job.codes, rows, weights, job.labels, None, job.histograms[notes.slot], draft.totals.shape[1]
    )
    _negate(weights)


@inlined
def _negate(weights: np.ndarray) -> None:
    for i in range(len(weights)):
        weights[i] = -weights[i]


@helper
def _estimate_if_raised(
    draft: Draft, index: int, job: Job, layout: Layout, rules: C45Rules, search: Search, spare: Spare
) -> float:
    """The estimated errors if all the node's cases went down its heaviest branch, or any number too large.

    With no missing values the branch's own cases stay where they are, so only the others are sent down.
    """
    notes = draft.notes[index]
    branch = draft.notes[notes.heaviest]
    if draft.nodes[notes.heaviest].test == LEAF:
        return np.inf  # The same as making the node a leaf.
    mark = draft.used[NODES]
    if mark == len(draft.nodes):
        return OUT_OF_ROOM
    at = add_node(draft, NONE, 0)
    trial = draft.notes[at]
    trial.template, trial.start, trial.stop, trial.free = notes.heaviest, notes.start, notes.stop, notes.free
    estimate = 0.0
    if job.complete:
        before, after = branch.start - notes.start, notes.stop - branch.stop
        trial.start, trial.stop = notes.free, notes.free + before + after
        copy(job.rows[notes.start :], job.rows[trial.start : trial.start + before])
        copy(job.rows[branch.stop :], job.rows[trial.start + before : trial.stop])
        copy(job.weights[notes.start :], job.weights[trial.start : trial.start + before])
        copy(job.weights[branch.stop :], job.weights[trial.start + before : trial.stop])
        estimate = branch.estimate

    while at >= 0 and estimate <= notes.estimate + SLACK:
        if not _has_room(draft, at, job):
            return OUT_OF_ROOM
        node, trial = draft.nodes[at], draft.notes[at]
        if trial.stop > trial.start:
            node.weight = np.inf  # No branch of a trial is raised, so ties between shares do not matter.
            _divide(draft, at, job, layout, search, spare)
            if node.test == LEAF:
                _weigh(draft, at, job.labels, job.rows, job.weights, rules.unit)
                if job.complete and trial.template >= 0:
                    for label in range(draft.totals.shape[1]):
                        draft.totals[at, label] += draft.totals[trial.template, label]
                    summarise(node, draft.totals[at], rules.unit)
                    estimate -= draft.notes[trial.template].estimate
                estimate += leaf_estimate(node.weight, node.errors, rules.z, rules.log_confidence)
        child = NONE
        while at != NONE and child == NONE:
            child = _next_child(draft, at, job, rules.lightest) if draft.nodes[at].children else NONE
            at = int(draft.notes[at].parent) if child == NONE else child
    draft.used[NODES] = mark
    return OUT_OF_ROOM if at == OUT_OF_ROOM else estimate
