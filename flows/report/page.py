"""Fills the report's template."""

import io
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup
from matplotlib.figure import Figure

from ...ensemble import diagnostics
from ...ensemble.classifier import Classifier
from ...ensemble.errors import SettingsError
from ...ensemble.explain import importances
from ...ensemble.schema import text_of
from ...ensemble.tree.model import Tree
from ...ensemble.tree.text import count_leaves
from ...tasks.evaluation.cross_validation import OutOfFold
from ..summary import LARGE_DRIFT, figure
from . import plots
from .findings import PLOTTED_ROWS, Rows, find_suspects, folding_trees

LISTED_COLUMNS = 200
MATRIX_CLASSES = 30
CELLS_SHOWN = 12
TEXT_LENGTH = 160
METRIC_NAMES = {
    "error": "Error",
    "balanced_error": "Balanced error",
    "macro_f1": "Macro F1",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "roc_auc": "ROC AUC",
}
# Text stays text, for the browser to set, and the same plot gives the same bytes.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "hedgerow", "text.usetex": False}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_matplotlib_settings = Lock()


def render(
    version: dict[str, Any],
    model: Any,
    training: Rows | None = None,
    test: Rows | None = None,
    out_of_fold: OutOfFold | None = None,
    show_rows: bool = False,
) -> str:
    """`version` is a manifest, or as much of one as there is."""
    if not isinstance(model, Classifier):
        raise SettingsError(
            f"A report describes a tree or an ensemble classifier, not a {type(model).__name__}"
        )
    members = [member for committee in model.committees_ for member in committee.trees]
    has_trees, metrics = isinstance(members[0], Tree), version.get("metrics")
    shares = importances(model) if has_trees else pd.Series()
    by_column = shares.to_dict()
    columns = sorted(model.schema_.columns, key=lambda column: -by_column.get(column.name, 0))
    suspects = find_suspects(model, training, out_of_fold) if training else None
    cells = None
    if show_rows and training and suspects:
        shown = training.X.set_axis(_input_names(model, training), axis=1)
        cells = shown.loc[[each.row for each in suspects.found], [c.name for c in columns[:CELLS_SHOWN]]]
    with _matplotlib_settings, matplotlib.rc_context(_SVG), warnings.catch_warnings():  # pyright: ignore
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figures = {name: _svg(each) for name, each in _figures(model, metrics, training, test, shares)}
    return _template().render(
        version=version,
        model=model,
        estimator=type(model).__name__,
        parameters=version.get("parameters") or model.get_params(deep=False),
        metrics=metrics,
        mistakes=_commonest_mistakes(metrics),
        comparison=version.get("decision", {}).get("comparison"),
        profile=version.get("profile"),
        columns=columns,
        shares=by_column,
        n_members=len(members),
        n_leaves=sum(count_leaves(tree, model.schema_) for tree in members) if has_trees else None,
        trees=list(folding_trees(model)) if has_trees else [],
        figures=figures,
        has_bound="bound" in diagnostics.rounds(model),
        suspects=suspects,
        cells=cells,
    )


def _input_names(model: Any, rows: Rows) -> list[str]:
    names = list(map(str, rows.X.columns))
    by_name = {column.name for column in model.schema_.columns} <= set(names)
    return names if by_name else list(model.schema_.inputs)


def _figures(
    model: Any, metrics: dict[str, Any] | None, training: Rows | None, test: Rows | None, shares: pd.Series
) -> Iterator[tuple[str, Figure]]:
    data = []
    for rows in (training, test):
        sample = rows.at_most(PLOTTED_ROWS) if rows else None
        data += (sample.X, sample.y) if sample else (None, None)
    if len(shares):
        yield "importance", plots.plot_importance(shares)
    if metrics and metrics["calibration"]:
        yield "calibration", plots.plot_calibration(metrics)
    if training or test:
        yield "margins", plots.plot_margins(model, *data)
    is_ensemble = any(len(committee.trees) > 1 for committee in model.committees_)
    if is_ensemble and (training or test or "bound" in diagnostics.rounds(model)):
        yield "rounds", plots.plot_rounds(model, *data)


def _svg(plot: Figure) -> Markup:
    """Matplotlib escapes the text in it."""
    plot.savefig(file := io.StringIO(), format="svg", metadata=_NO_METADATA)
    return Markup(file.getvalue()[file.getvalue().index("<svg") :])


def _commonest_mistakes(metrics: dict[str, Any] | None, count: int = 15) -> list[tuple]:
    """For more classes than a matrix can show."""
    if not (metrics and metrics["confusion"]) or len(metrics["classes"]) <= MATRIX_CLASSES:
        return []
    classes, wrong = list(metrics["classes"]), np.array(metrics["confusion"])
    np.fill_diagonal(wrong, 0)
    places = zip(*np.divmod(np.argsort(-wrong, None, kind="stable")[:count], len(wrong)), strict=True)
    return [
        (classes[true], classes[chosen], wrong[true, chosen])
        for true, chosen in places
        if wrong[true, chosen]
    ]


def _brief(value: Any) -> Any:
    """Everything that the template prints passes through here, so no long name can swell the page."""
    if isinstance(value, str) and not isinstance(value, Markup) and len(value) > TEXT_LENGTH:
        return value[: TEXT_LENGTH - 1] + "…"
    return value


def _cell(value: Any) -> str:
    return "" if pd.isna(value) else text_of(value)


def _amount(value: float, kind: str) -> str:
    if kind == "dates":
        return str(np.datetime64(int(value), "s").astype("M8[D]"))
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_brief,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        count="{:,}".format,
        percent=lambda share: "" if share is None else f"{share:.1%}",
        metric=lambda value, name: figure(name, value),
        amount=_amount,
        cell=_cell,
    )
    constants = {
        "METRIC_NAMES": METRIC_NAMES,
        "LARGE_DRIFT": LARGE_DRIFT,
        "LISTED_COLUMNS": LISTED_COLUMNS,
        "MATRIX_CLASSES": MATRIX_CLASSES,
    }
    return environment.get_template("report.html", globals=constants)
