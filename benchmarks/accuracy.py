"""Measures the accuracy figures in docs/methods.md: `python benchmarks/accuracy.py [PART ...]`.

The public data is read from the folder beside the checkout, or from HEDGEROW_SHARED.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import f1_score, log_loss
from tables import SHARED

from hedgerow.ensemble import (
    AdaBoostClassifier,
    AutoClassifier,
    RealAdaBoostClassifier,
    diagnostics,
)
from hedgerow.tasks import read_table
from hedgerow.tasks.evaluation.comparison import fold_numbers

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def labelled(path: str | Path, target: str | None = None) -> tuple[pd.DataFrame, Any]:
    table = read_table(SHARED / "data" / path)
    target = target or str(table.columns[-1])
    return table.drop(columns=target), table[target]


def uci27() -> None:
    """AutoClassifier beside its peers, on the folds that they were measured on."""
    errors = pd.read_csv(SHARED / "reference" / "peer-errors.csv", index_col="data")
    for name in errors.index:
        X, y = labelled(f"uci27/{name}.arff")
        folds, wrong, began = fold_numbers(y, 10, repeat=0), 0, time.perf_counter()
        for fold in range(10):
            tested = folds == fold
            wrong += (AutoClassifier().fit(X[~tested], y[~tested]).predict(X[tested]) != y[tested]).sum()
        errors.loc[name, "auto"] = 100 * wrong / len(y)
        print(f"{name}: {wrong / len(y):.2%}, {(time.perf_counter() - began) / 10:.1f} s a fit", flush=True)
    print(errors.mean().round(2).to_string())


def letter() -> None:
    """Boosted C4.5 for 1,000 rounds, with the plots of error and margins."""
    X, y = labelled("uci27/letter.arff")
    training, test = (X[:16_000], y[:16_000]), (X[16_000:], y[16_000:])
    model = AdaBoostClassifier(n_estimators=1000).fit(*training)
    rounds = [*np.geomspace(1, 1000, 61).round().astype(int), 5]
    errors = 100 * pd.DataFrame(
        {
            "test": diagnostics.staged_error(model, *test, rounds),
            "training": diagnostics.staged_error(model, *training, rounds),
        }
    )
    print(errors.loc[[1, 5, 100, 1000]].round(2))

    figure = Figure((10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    errors.plot(ax=left, logx=True, xlabel="Rounds", ylabel="Error (%)", ylim=(-0.3, None))
    shares = diagnostics.margin_distribution(model, *training, [5, 100, 1000]).add_suffix(" rounds")
    shares.rename_axis(columns=None).plot(
        ax=right, xlabel="Margin", ylabel="Share of training rows at or below"
    )
    for axes in left, right:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    IMAGES.mkdir(exist_ok=True)
    figure.savefig(IMAGES / "letter.png", dpi=100)


def flipped() -> None:
    """How many of the heaviest 5% of letter's rows are the 5% whose labels were changed."""
    X, y = labelled("uci27/letter.arff")
    random, labels, count = np.random.default_rng(0), y.cat.codes.to_numpy(copy=True), len(y) // 20
    changed = random.choice(len(y), count, replace=False)
    labels[changed] = (labels[changed] + random.integers(1, 26, count)) % 26
    for model in AdaBoostClassifier(), RealAdaBoostClassifier(), AutoClassifier():
        found = diagnostics.suspects(model.fit(X, labels), X, labels)
        print(f"{model}: {found.index[:count].isin(changed).mean():.1%}")


def reuters() -> None:
    training, (X, y) = (labelled(f"forms/ReutersCorn-{part}.arff") for part in ("train", "test"))
    boostexter = RealAdaBoostClassifier(
        "exponential", 100, max_depth=1, learning_rate=1, max_features=None, patience=None
    )
    for model in boostexter, RealAdaBoostClassifier(), AutoClassifier():
        began = time.perf_counter()
        f1 = f1_score(y, model.fit(*training).predict(X), pos_label=model.classes_[1])
        print(f"{model}: F1 {f1:.3f}, {time.perf_counter() - began:.1f} s")


def flights() -> None:
    X, y = labelled("large/flights.parquet", "status")
    tested = np.arange(len(y)) % 5 == 0
    for model in RealAdaBoostClassifier(), AutoClassifier():
        probabilities = model.fit(X[~tested], y[~tested]).predict_proba(X[tested])
        error = np.mean(model.decide(probabilities) != y[tested])
        print(f"{model}: error {error:.2%}, log loss {log_loss(y[tested], probabilities):.4f}")


PARTS = {part.__name__: part for part in (uci27, letter, flipped, reuters, flights)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    chosen = parser.parse_args().parts or PARTS
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    for name in chosen:
        print(f"\n{name}")
        PARTS[name]()
