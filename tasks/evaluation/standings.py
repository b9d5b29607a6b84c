"""What a comparison's errors add up to: tables, a sign test and plots."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from scipy.stats import binomtest

_TIE = 1e-12
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#8c6d31")


def mean_errors(errors: pd.DataFrame) -> pd.DataFrame:
    """[data set, (method, trees)], averaged over the repeats."""
    return errors.pivot_table("error", "data", ["method", "trees"], sort=False)


def chosen_columns(means: pd.DataFrame, trees: Mapping[str, Sequence[int]]) -> pd.DataFrame:
    """A column for each method at each of its numbers of trees, which is 0 if it has no such setting."""
    return pd.DataFrame(
        {
            f"{method} ({count})" if count else method: means[method, count]
            for method, counts in trees.items()
            for count in counts
        }
    )


def standings(table: pd.DataFrame, baseline: str) -> list[dict[str, Any]]:
    """Each column against the baseline. The sign test is two-sided, and leaves out ties."""
    lines, base = [], table[baseline].to_numpy()
    for method, column in table.items():
        errors = column.to_numpy()
        wins, losses = int((errors < base - _TIE).sum()), int((errors > base + _TIE).sum())
        ratios = errors[base > 0] / base[base > 0]
        lines.append(
            {
                "method": method,
                "error": float(errors.mean()),
                "ratio": float(np.mean(ratios)) if len(ratios) else None,
                "wins": wins,
                "losses": losses,
                "sign_test": float(binomtest(wins, wins + losses).pvalue) if wins + losses else None,
            }
        )
    return lines


def plot_curves(means: pd.DataFrame) -> bytes:
    """A PNG with a panel of error against the number of trees for each data set."""
    columns = min(5, len(means))
    rows = math.ceil(len(means) / columns)
    figure = Figure((max(7.5, 2.6 * columns), max(4.4, 2 * rows + 0.8)), layout="constrained")
    # On a linear scale, a method that is far behind squeezes the others into one line.
    yscale = "log" if means.to_numpy().min() > 0 else "linear"
    methods = list(means.columns.unique("method"))
    for position, (name, errors) in enumerate(means.iterrows(), 1):
        axes = figure.add_subplot(rows, columns, position, xscale="log", yscale=yscale)
        for number, method in enumerate(methods):
            curve: Any = 100 * errors[method]
            colour = _COLOURS[(number - 1) % len(_COLOURS)] if number else "#555555"
            if curve.index[0]:
                axes.plot(curve.sort_index(), color=colour)
            else:
                axes.axhline(curve.iloc[0], linestyle="--", color=colour)
        axes.set_title(str(name), fontsize=10, parse_math=False)
        low, high = axes.get_ylim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 4 * low > 0 else MaxNLocator(4))
        for axis in axes.xaxis, axes.yaxis:
            axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.supxlabel("Trees")
    figure.supylabel("Error (%)")
    legend = figure.legend(figure.axes[0].lines, methods, loc="outside upper center", ncols=3, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()
