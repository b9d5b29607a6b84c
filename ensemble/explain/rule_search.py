"""From a tree's paths to a short, ordered list of rules, after Quinlan's C4.5rules."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from operator import and_
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from .conditions import Condition, as_bits, as_rows

_THEORY_WEIGHT = 0.5  # Many rule sets say the same thing, so a plain code overstates a rule's cost.
_CACHED_CONDITIONS = 4096


class Candidate(NamedTuple):
    conditions: tuple[Condition, ...]
    label: int
    rows: np.ndarray  # Those that meet the conditions.
    pessimism: float
    length: float  # Of its description, in nats.


def find_rules(
    paths: Iterable[tuple[list[Condition], int]],
    values: Mapping[int, np.ndarray],
    labels: np.ndarray,
    confidence: float,
) -> tuple[list[Candidate], int]:
    """The rules in the order that they are tried, and the class of the rows that none covers."""
    candidates = sorted(_generalised(paths, values, labels, confidence), key=lambda rule: rule.pessimism)
    groups = [
        _shortest_description([rule for rule in candidates if rule.label == label], labels == label)
        for label in sorted({rule.label for rule in candidates})
    ]
    rules, uncovered = _in_order([group for group in groups if group], labels)
    totals = np.bincount(labels)
    default = int(
        np.argmax(np.bincount(labels[uncovered], minlength=len(totals)) + totals / (len(labels) + 1))
    )
    return _without_harmful(rules, default, labels), default


def _generalised(
    paths: Iterable[tuple[list[Condition], int]],
    values: Mapping[int, np.ndarray],
    labels: np.ndarray,
    confidence: float,
) -> Iterable[Candidate]:
    @lru_cache(_CACHED_CONDITIONS)
    def meeting(condition: Condition) -> int:
        return as_bits(condition.holds(values[condition.feature]))

    @cache
    def upper_error(cases: int, errors: int) -> float:
        return 1.0 if errors == cases else float(betaincinv(errors + 1, cases - errors, 1 - confidence))

    @cache
    def length(feature: int, is_threshold: bool) -> float:
        choices = max(2, len(np.unique(values[feature])))
        return math.log(len(values)) + (
            math.log(2 * math.sqrt(choices)) if is_threshold else math.log(choices)
        )

    others = cache(lambda label: as_bits(labels != label))
    found: dict[tuple[frozenset[Condition], int], Candidate] = {}
    for conditions, label in paths:

        def pessimism(rows: int, wrong: int = others(label)) -> float:
            return upper_error(rows.bit_count(), (rows & wrong).bit_count())

        kept, rows = _drop_conditions({each: meeting(each) for each in conditions}, pessimism)
        if rows and (key := (frozenset(kept), label)) not in found:
            nats = sum(length(each.feature, each.categories is None) for each in kept) - _log_orders(
                len(kept)
            )
            found[key] = Candidate(kept, label, as_rows(rows), pessimism(rows), nats)
    return found.values()


def _drop_conditions(
    meeting: dict[Condition, int], pessimism: Callable[[int], float]
) -> tuple[tuple[Condition, ...], int]:
    """Drops the least missed condition for as long as the pessimistic error does not rise."""
    while len(meeting) > 1:
        sets = list(meeting.values())
        before = list(accumulate(sets, and_, initial=-1))
        after = list(accumulate(reversed(sets), and_, initial=-1))[::-1]
        without = {each: pessimism(before[i] & after[i + 1]) for i, each in enumerate(meeting)}
        weakest = min(without, key=without.__getitem__)
        if without[weakest] > pessimism(before[-1]):
            return tuple(meeting), before[-1]
        del meeting[weakest]
    return tuple(meeting), sum(meeting.values())


def _shortest_description(rules: Sequence[Candidate], is_member: np.ndarray) -> list[Candidate]:
    """The rules of one class that, with a list of their mistakes, describe it most briefly.

    Starts from all of them and, worst first, takes out or puts back any rule whose change shortens it.
    """
    n_rows, n_members = len(is_member), int(is_member.sum())

    def length(count: float, nats: float, covered: float, members: float) -> float:
        mistakes = _log_subsets(covered, members) + _log_subsets(n_rows - covered, n_members - members)
        return _THEORY_WEIGHT * (nats - _log_orders(count)) + mistakes

    cover = np.bincount(np.concatenate([rule.rows for rule in rules]), minlength=n_rows)
    chosen, changed = [True] * len(rules), True
    state = np.array(
        [len(rules), sum(r.length for r in rules), (cover > 0).sum(), is_member[cover > 0].sum()]
    )
    while changed:
        changed = False
        for i, rule in reversed(list(enumerate(rules))):
            sign, affected = -1 if chosen[i] else 1, rule.rows[cover[rule.rows] == chosen[i]]
            trial = state + sign * np.array([1, rule.length, len(affected), is_member[affected].sum()])
            if length(*trial) < length(*state) - 1e-9 if len(affected) else chosen[i]:
                state, chosen[i], changed = trial, not chosen[i], True
                cover[rule.rows] += sign
    return [rule for rule, kept in zip(rules, chosen, strict=True) if kept]


def _in_order(groups: Sequence[list[Candidate]], labels: np.ndarray) -> tuple[list[Candidate], np.ndarray]:
    """Next comes the class whose rules are least often wrong on the rows that are left."""
    waiting = {
        group[0].label: (group, np.unique(np.concatenate([r.rows for r in group]))) for group in groups
    }
    ordered, left = [], np.ones(len(labels), bool)

    def false_alarms(label: int) -> float:
        rows = waiting[label][1]
        return (left[rows] & (labels[rows] != label)).sum() / (left[rows].sum() + 1)

    while waiting:
        group, rows = waiting.pop(min(waiting, key=false_alarms))
        ordered += group
        left[rows] = False
    return ordered, left


def _without_harmful(rules: Sequence[Candidate], default: int, labels: np.ndarray) -> list[Candidate]:
    """Drops each rule that decides no row, or whose rows the later rules would decide better."""
    deciding, otherwise, kept = np.full(len(labels), -1), np.full(len(labels), default), []
    for i in reversed(range(len(rules))):
        deciding[rules[i].rows] = i
    for i, rule in reversed(list(enumerate(rules))):
        own = rule.rows[deciding[rule.rows] == i]
        if len(own) and (labels[own] == rule.label).sum() >= (labels[own] == otherwise[own]).sum():
            kept.append(rule)
            otherwise[rule.rows] = rule.label
    return kept[::-1]


def _log_orders(count: float) -> float:
    return math.lgamma(count + 1)


def _log_subsets(size: float, chosen: float) -> float:
    return _log_orders(size) - _log_orders(chosen) - _log_orders(size - chosen)
