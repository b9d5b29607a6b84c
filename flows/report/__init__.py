"""One self-contained HTML page about a model: `report` for any model, `stored_report` for a version.

Matplotlib and the learners are imported only when a page is made.
"""

from __future__ import annotations

import html
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...tasks.filesystem import write_whole
from ..versions import describe

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from ...tasks.evaluation.cross_validation import OutOfFold
    from ...tasks.store import Registry

__all__ = ["REPORT", "Report", "report", "stored_report", "version_report"]

REPORT = "report.html"


@dataclass(frozen=True)
class Report:
    """A notebook shows it."""

    html: str = field(repr=False)

    def to_bytes(self) -> bytes:
        return self.html.encode(errors="replace")

    def save(self, url: str | os.PathLike[str]) -> None:
        write_whole(url, self.to_bytes())

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and the notebook's stay apart."""
        return f'<iframe sandbox width="100%" height="900" srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    model: Any,
    X: Any = None,
    y: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    *,
    show_rows: bool = False,
) -> Report:
    """Training rows add margins and suspected wrong labels; test rows add metrics.

    `show_rows` puts the suspects' cells in the page, which otherwise holds only their numbers.
    """
    from .findings import Rows, measure
    from .page import render

    training, test = Rows.of(X, y), Rows.of(X_test, y_test)
    facts = {"metrics": measure(model, test)} if test else {}
    return Report(render(facts, model, training, test, show_rows=show_rows))


def stored_report(registry: Registry, name: str, version: int | None = None) -> Report:
    """The page that `train` stored or, for a version that has none, what the model alone can tell."""
    version = registry.resolve(name, version)
    if registry.has(name, version, REPORT):
        return Report(registry.read(name, version, REPORT).decode())
    from .page import render

    return Report(render(describe(registry, name, version), registry.load(name, version)))


def version_report(
    version: dict[str, Any],
    model: Any,
    sample: pd.DataFrame,
    *,
    held_out: np.ndarray | None = None,
    out_of_fold: OutOfFold | None = None,
    show_rows: bool = False,
) -> Report:
    """`sample` holds labelled rows, indexed by position in the table. `held_out` marks some of them."""
    from ...tasks.evaluation.labels import Target
    from .findings import Rows
    from .page import render

    features, labels, _, _ = Target(tuple(version["target"]), version["weight"]).split(sample)
    rows = Rows(features, labels)
    training, test = (rows, None) if held_out is None else (rows.take(~held_out), rows.take(held_out))
    return Report(render(version, model, training, test, out_of_fold, show_rows))
