"""The report's plots. Each returns a Matplotlib figure, and draws in `ax` if it is given one."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...ensemble import diagnostics

GREEN, ORANGE, GREY, FAINT = "#2f6b45", "#d0761f", "#66706a", "#e4e8e3"
_WIDTH, _HEIGHT = 5.2, 3.0  # Inches.
_ROUNDS_PLOTTED = 25
_NAME_LENGTH = 24


def plot_rounds(
    model: Any, X: Any = None, y: Any = None, X_test: Any = None, y_test: Any = None, *, ax: Any = None
) -> Figure:
    """Error against the number of trees, with boosting's bound on the training error."""
    ax = _axes(ax, "trees" if len(model.committees_) == 1 else "trees of each blended method", "error")
    last = max(len(committee.trees) for committee in model.committees_)
    rounds, highest = np.unique(np.geomspace(1, last, _ROUNDS_PLOTTED).round().astype(int)), 0.0
    for label, colour, rows, labels in (("training", GREEN, X, y), ("held out", ORANGE, X_test, y_test)):
        if rows is not None:
            errors = diagnostics.staged_error(model, rows, labels, rounds.tolist())
            ax.plot(rounds, errors.to_numpy(), color=colour, label=label)
            highest = max(highest, errors.to_numpy().max())
    if "bound" in (table := diagnostics.rounds(model)):
        bound = table["bound"].to_numpy()
        label = "bound (above 100%)" if bound.min() > 1 else "bound on training error"
        ax.plot(table.index, bound, "--", color=GREY, linewidth=1, label=label)
        highest = max(highest, 1.2 * bound.min()) if bound.min() <= 1 else highest
    ax.set(xlim=(1, max(2, last)), ylim=(0, min(1.02, 1.15 * highest) or 1))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return _with_legend(ax)


def plot_margins(
    model: Any, X: Any, y: Any, X_test: Any = None, y_test: Any = None, *, ax: Any = None
) -> Figure:
    """The share of rows up to each margin. Rows left of zero are wrong."""
    ax = _axes(ax, "margin", "rows with at most this margin")
    shares, widest = np.linspace(0, 1, 201), 0.01
    for label, colour, rows, labels in (("training", GREEN, X, y), ("held out", ORANGE, X_test, y_test)):
        if rows is not None:
            margins = np.quantile(diagnostics.margins(model, rows, labels), shares, method="inverted_cdf")
            ax.plot(margins, shares, color=colour, label=label, drawstyle="steps-pre")
            widest = max(widest, np.abs(margins).max())
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set(xlim=(-1.05 * widest, 1.05 * widest), ylim=(0, 1.02))
    return _with_legend(ax)


def plot_calibration(metrics: dict[str, Any], *, ax: Any = None) -> Figure:
    """How often answers came true against their stated probability, from a version's `metrics`."""
    ax = _axes(ax, "stated probability", "came true")
    stated, true, cases = (
        np.array([line[key] for line in metrics["calibration"]]) for key in ("stated", "true", "cases")
    )
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="perfect calibration")
    ax.plot(stated, true, color=GREEN, linewidth=1)
    ax.scatter(stated, true, 12 + 200 * cases / cases.max(), color=GREEN, clip_on=False, zorder=3)
    ax.set(xlim=(max(0, np.floor(10 * stated.min() - 0.5) / 10), 1.02), ylim=(0, 1.05))
    ax.xaxis.set_major_formatter(_percent)
    return _with_legend(ax)


def plot_importance(importances: pd.Series, top: int = 12, *, ax: Any = None) -> Figure:
    """The columns that matter most, from `ensemble.explain.importances`."""
    shares = importances.nlargest(top)
    names = [
        name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1] + "…"
        for name in map(str, shares.index)
    ]
    ax = _axes(ax, "share of the variance of the votes", "", 0.05 + 0.015 * max(map(len, names)), 0.98)
    ax.barh(range(len(names)), shares.to_numpy(), 0.7, color=GREEN)
    ax.set_yticks(range(len(names)), names, parse_math=False, usetex=False)
    ax.set(xlim=(0, None), ylim=(max(len(names), 5) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(_percent)
    ax.grid(False, axis="y")
    return ax.figure


def _axes(ax: Any, across: str, up: str, left: float = 0.125, top: float = 0.91) -> Any:
    if ax is None:  # Placed by hand, since a layout engine draws everything twice.
        ax = Figure((_WIDTH, _HEIGHT)).add_axes((left, 0.15, 0.97 - left, top - 0.15))
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.set_axisbelow(True)
    ax.grid(color=FAINT)
    ax.tick_params(length=0, pad=5, labelsize=9, labelcolor="#39423c")
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    ax.yaxis.set_major_formatter(_percent)
    ax.set_xlabel(across, fontsize=9, color=GREY)
    ax.set_ylabel(up, fontsize=9, color=GREY)
    return ax


def _percent(share: float, _: Any) -> str:
    return f"{100 * share:zg}%"


def _with_legend(ax: Any) -> Figure:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc=(0, 1.02), ncols=3, fontsize=9, frameon=False, borderpad=0, columnspacing=1.2)
    return ax.figure
