"""What a person is told about a version, as lines and tables for the terminal and for Prefect's UI."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

CONFUSION_CLASSES = 12
LARGE_DRIFT = 0.25
LISTED = 8
PERCENTAGES = ("error", "balanced_error")


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = str | Grid


def outcome_blocks(outcome: dict[str, Any]) -> Iterator[Block]:
    """The result of `train`."""
    name, status, champion = outcome["name"], outcome["status"], outcome["champion"]
    if status == "skipped":
        yield f"Skipped {name}: {outcome['reason']}."
    else:
        yield from version_blocks(outcome)
    if status != "promoted":
        yield f"The champion is version {champion}." if champion else f"{name} has no champion."


def scoring_blocks(outcome: dict[str, Any]) -> Iterator[Block]:
    yield "{name}, version {version}, scored {rows:,} rows into {out}".format_map(outcome)
    if outcome["unseen"]:
        counts = [f"{column} ({rows:,})" for column, rows in outcome["unseen"].items()]
        yield f"Rows with a category that the model has not seen, and treats as missing: {listed(counts)}."


def version_blocks(version: dict[str, Any]) -> Iterator[Block]:
    title = f"{version['name']}, version {version['version']}"
    if "metrics" not in version:  # stored from Python, not by train
        yield title
    else:
        profile, decision = version["profile"], version["decision"]
        yield (
            f"{title}: {version['estimator']} predicts {listed(version['target'])} "
            f"from {len(version['features']):,} columns of {profile['rows']:,} rows."
        )
        if version["choice"]:
            yield version["choice"]
        if version["left_out"]:
            yield f"Left out: {listed([f'{column} ({why})' for column, why in version['left_out'].items()])}."
        if profile["unlabelled"]:
            yield f"{profile['unlabelled']:,} rows have no label and were dropped."
        rows = version["metrics"]["rows"]
        folds = version["folds"]
        yield (
            f"By {folds}-fold cross-validation of {rows:,} rows:" if folds else f"On {rows:,} held-out rows:"
        )
        yield from metric_blocks(version["metrics"])
        if decision["comparison"]:
            yield from _comparison_blocks(decision["comparison"])
        yield f"{decision['status'].capitalize()}: {decision['reason']}."
    yield f"Stored in {version['location']}"


def metric_blocks(metrics: dict[str, Any]) -> Iterator[Block]:
    yield Grid(
        ("metric", "value", "95% interval"),
        [
            (
                name,
                figure(name, score["value"]),
                f"{figure(name, score['low'])} to {figure(name, score['high'])}",
            )
            for name, score in metrics["scores"].items()
        ],
    )
    classes = metrics["classes"]
    rates = [[_share(scores["recall"]), _share(scores["precision"])] for scores in classes.values()]
    if metrics["confusion"] and len(classes) <= CONFUSION_CLASSES:
        counts = [[f"{count:,}" for count in row] for row in metrics["confusion"]]
        rows = [[name, *row, *rate] for name, row, rate in zip(classes, counts, rates, strict=True)]
        yield Grid(("actual \\ predicted", *classes, "recall", "precision"), rows)
    else:
        weakest = sorted(zip(classes, rates, strict=True), key=lambda row: _recall_order(classes[row[0]]))
        yield Grid(("weakest classes", "recall", "precision"), [[n, *rate] for n, rate in weakest[:LISTED]])


def drift_line(drift: dict[str, float]) -> str:
    drifted = [f"{column} ({index:.2f})" for column, index in drift.items() if index >= LARGE_DRIFT]
    return f"Columns that drifted (PSI): {listed(drifted)}." if drifted else "No column has drifted far."


def figure(metric: str, value: float) -> str:
    return f"{value:z.2%}" if metric in PERCENTAGES else f"{value:z.4f}"


def listed(items: Sequence[str]) -> str:
    return ", ".join(items[:LISTED]) + (f" and {len(items) - LISTED:,} more" if len(items) > LISTED else "")


def _comparison_blocks(comparison: dict[str, Any]) -> Iterator[Block]:
    flipped = comparison["flipped"]
    if comparison["scores"]:
        yield (
            f"Against version {comparison['champion']}, on {comparison['rows']:,} rows: {flipped['rows']:,} "
            f"answers changed, {flipped['now_right']:,} to right and {flipped['now_wrong']:,} to wrong."
        )
        yield Grid(
            ("metric", "champion", "challenger", "gain, 95% interval"),
            [
                (
                    name,
                    figure(name, score["champion"]),
                    figure(name, score["challenger"]),
                    f"{figure(name, score['low'])} to {figure(name, score['high'])}",
                )
                for name, score in comparison["scores"].items()
            ],
        )
    yield drift_line(comparison["drift"])


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _recall_order(scores: dict[str, float | None]) -> float:
    return 2.0 if scores["recall"] is None else scores["recall"]
