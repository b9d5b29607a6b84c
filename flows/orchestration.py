"""The `train` and `score` flows. Their parameters are paths and plain settings, never data."""

from pathlib import Path
from typing import Any

from .prefect_watcher import PrefectWatcher, discreet_flow
from .retraining import Retraining
from .scoring import Scoring
from .settings import load_settings
from .summary import outcome_blocks, scoring_blocks

Paths = str | Path | list[str | Path]


@discreet_flow
def train(
    data: Paths | None = None,
    target: str | list[str] | None = None,
    name: str | None = None,
    method: str | None = None,
    store: str | Path | None = None,
    config: str | Path | None = None,
    settings: dict[str, Any] | None = None,
    force: bool = False,
    new_baseline: bool = False,
) -> dict[str, Any]:
    """Fits a model, judges it on held-out rows, and promotes it if it is no worse than the champion."""
    with PrefectWatcher("train") as watcher:
        given = {"data": data, "target": target, "name": name, "method": method, "store": store}
        chosen = load_settings(config, settings, given)
        watcher.model = chosen.model_name
        outcome = Retraining(chosen, force, new_baseline).run(watcher)
        watcher.finish(outcome, outcome_blocks(outcome))
    return outcome


@discreet_flow
def score(
    name: str | None = None,
    data: Paths | None = None,
    out: str | Path | None = None,
    version: int | None = None,
    store: str | Path | None = None,
    config: str | Path | None = None,
    settings: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Writes a table with the predictions of one version: the champion, unless another is named."""
    with PrefectWatcher("score") as watcher:
        given = {"name": name, "store": store, "score": {"data": data, "out": out, "version": version}}
        chosen = load_settings(config, settings, given)
        watcher.model = chosen.model_name
        outcome = Scoring(chosen).run(watcher)
        watcher.finish(outcome, scoring_blocks(outcome))
    return outcome
