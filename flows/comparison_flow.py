"""The `compare` flow."""

from pathlib import Path
from typing import Any

from prefect.artifacts import create_markdown_artifact

from .comparing import Comparison, comparison_blocks
from .orchestration import Paths
from .prefect_watcher import PrefectWatcher, discreet_flow, markdown
from .settings import load_settings


@discreet_flow
def compare(
    data: Paths | None = None,
    target: str | None = None,
    methods: list[str] | None = None,
    trees: list[int] | None = None,
    repeats: int = 10,
    folds: int = 10,
    out: str | Path = "hedgerow-comparison",
    config: str | Path | None = None,
    settings: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Cross-validates each method on each file, and sets them against C4.5."""
    with PrefectWatcher("compare") as watcher:
        watcher.model = "comparison"
        chosen = load_settings(config, settings, {"data": data, "target": target})
        outcome = Comparison(chosen, str(out), methods, trees, repeats, folds).run(watcher)
        create_markdown_artifact(markdown(comparison_blocks(outcome)), key="comparison")
    return outcome
