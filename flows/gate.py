"""Whether a challenger replaces the champion."""

from collections.abc import Iterator
from typing import Any

from ..ensemble.errors import SettingsError
from .settings import GateSettings, refuse_unknown

TIE = 1e-9  # sums that are added in another order differ by less
Record = dict[str, Any]  # a manifest, or the part of one that the gate reads


def check_gate(gate: GateSettings, classes: list[str], multi_label: bool) -> None:
    """Refuses, before any fitting, a gate that this table cannot be put through."""
    refuse_unknown(gate.min_recall, classes, "gate.min_recall.")
    refuse_unknown(gate.min_precision, classes, "gate.min_precision.")
    if "roc_auc" in (gate.metric, *gate.guards) and (multi_label or len(classes) != 2):
        raise SettingsError("the gate can use roc_auc only on a target with two classes")


def decide(
    gate: GateSettings, challenger: Record, champion: Record | None, comparison: Record | None
) -> tuple[bool, str]:
    """The verdict and its reason. A champion without a comparison is one that the run means to replace."""
    objections = [*_below_floors(gate, challenger["metrics"])]
    if champion:
        objections = [*_unfit_to_replace(challenger, champion), *objections]
    if champion and comparison:
        objections += _lost_contest(gate, challenger, champion, comparison)
    if objections:
        return False, objections[0]
    if not champion:
        doubt = "" if _beats_chance(challenger) else ", though it cannot be told from guessing"
        return True, f"it is the first champion{doubt}"
    if not comparison:
        return True, f"it starts a new baseline, without a comparison with version {champion['version']}"
    tie = abs(comparison["scores"][gate.metric]["gain"]) <= TIE
    return True, _scoreline(gate.metric, champion, comparison) + ("; a tie goes to newer data" if tie else "")


def _beats_chance(challenger: Record) -> bool:
    skill = challenger["metrics"]["skill"]
    return bool(skill) and skill["low"] > TIE


def _below_floors(gate: GateSettings, metrics: Record) -> Iterator[str]:
    for measure, floors in (("recall", gate.min_recall), ("precision", gate.min_precision)):
        for name, floor in floors.items():
            value = metrics["classes"][name][measure]
            if value is None and floor:
                yield f"its {measure} for {name!r} cannot be measured on the held-out rows"
            elif value is not None and value < floor:
                yield f"its {measure} for {name!r} is {value:.3f}, below the floor of {floor:g}"


def _unfit_to_replace(challenger: Record, champion: Record) -> Iterator[str]:
    overtaken = champion["version"] != challenger["data"]["champion_at_start"]
    if overtaken and _has_newer_data(champion, challenger):
        yield f"version {champion['version']}, on newer data, became champion during this run"
    if not _beats_chance(challenger):
        yield "it has learned nothing that can be told from guessing; the labels may be broken, or too few"


def _lost_contest(
    gate: GateSettings, challenger: Record, champion: Record, comparison: Record
) -> Iterator[str]:
    scores, rival = comparison["scores"], f"version {champion['version']}"
    if gate.metric not in scores:
        yield f"too few rows are new to both it and {rival} to compare them; see --new-baseline"
        return
    if comparison["champion_skill"]["high"] < -TIE and _beats_chance(champion):
        yield f"{rival} now does worse than guessing, so the labels look swapped; see --new-baseline"
    score, scoreline = scores[gate.metric], _scoreline(gate.metric, champion, comparison)
    if score["gain"] < min(gate.min_gain, 0) - TIE:
        yield f"it is worse: {scoreline}"
    if score["gain"] < gate.min_gain - TIE:
        yield f"it gains less than {gate.min_gain:g}: {scoreline}"
    if gate.significant and score["low"] <= gate.min_gain + TIE:
        yield f"its gain could be chance: {scoreline}"
    if abs(score["gain"]) <= TIE and _has_newer_data(champion, challenger):
        yield f"it ties with {rival}, which has newer data"
    for guard in gate.guards:
        if guard in scores and scores[guard]["high"] < -TIE:
            yield f"it is clearly worse: {_scoreline(guard, champion, comparison)}"


def _has_newer_data(first: Record, second: Record) -> bool:
    mine, theirs = first.get("data"), second["data"]
    if not mine or mine["fingerprint"] == theirs["fingerprint"]:
        return False
    return (mine["modified"], mine["pinned"]) > (theirs["modified"], theirs["pinned"])


def _scoreline(metric: str, champion: Record, comparison: Record) -> str:
    score = comparison["scores"][metric]
    return (
        f"{metric} {score['challenger']:.4f} against version {champion['version']}'s {score['champion']:.4f} "
        f"on {comparison['rows']:,} rows (gain {score['low']:+z.4f} to {score['high']:+z.4f})"
    )
