"""Generated tables with a signal to learn."""

import numpy as np
import pandas as pd


def mixed_table(n_rows, n_classes=3, missing=0.1, seed=0, decimals=3):
    """Numbers, counts and categories, some of them missing, and noisy classes."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(n_rows, 3)).round(decimals)
    counts = random.poisson(3, n_rows)
    colours, places = random.integers(4, size=n_rows), random.integers(12, size=n_rows)
    scores = numbers @ random.normal(size=(3, n_classes)) + random.normal(size=(4, n_classes))[colours]
    scores += random.normal(size=(12, n_classes))[places] * 0.7
    scores += np.outer((counts > 3) * numbers[:, 0], random.normal(size=n_classes))
    labels = (scores + random.normal(size=scores.shape) * 0.8).argmax(axis=1)
    X = pd.DataFrame(numbers, columns=["a", "b", "c"]).assign(
        count=counts.astype(float),
        colour=pd.Categorical.from_codes(colours, ["red", "green", "blue", "grey", "unused"]),
        place=pd.Categorical.from_codes(places, [f"p{i}" for i in range(12)]),
    )
    y = pd.Series(
        pd.Categorical.from_codes(labels, [f"k{n_classes - i}" for i in range(n_classes)]), name="y"
    )
    return X.mask(random.random(X.shape) < missing), y


def every_storage(n_rows, n_classes):
    """Narrow and wide columns, and words."""
    X, y = mixed_table(n_rows, n_classes)
    random, label = np.random.default_rng(1), y.cat.codes.to_numpy(int)
    words = random.integers(300, size=(n_rows, 6)) + label[:, None] * 20
    return X.assign(
        shop=pd.Categorical(random.integers(300, size=n_rows) + 60 * label),
        street=pd.Categorical(random.integers(400, size=n_rows)),
        note=[" ".join(f"w{word}" for word in line) for line in words],
    ), y


def many_classes(n_rows, n_classes):
    """Six columns, and the class whose direction a row is nearest, give or take some noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 6))
    return X, (X @ random.normal(size=(6, n_classes)) + random.normal(size=(n_rows, n_classes))).argmax(
        axis=1
    )
