"""C4.5 against Weka's J48: stored results on public data, and live runs on generated tables."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import mixed_table
from public_data import UCI27, require, shared

from hedgerow.ensemble import C45Classifier
from hedgerow.tasks import read_table

WEKA = Path("/usr/share/java/weka.jar")
NUMBER = re.compile(r"(?<=[(/])\d+\.\d+")


@pytest.mark.parametrize("name", UCI27)
def test_tree_and_predictions_equal_the_reference(name):
    X = read_table(shared(f"data/uci27/{name}.arff"))
    y = X.pop(X.columns[-1])
    model = C45Classifier().fit(X, y)
    assert model.to_text().strip() == shared(f"reference/j48/{name}.tree").read_text().strip()
    expected = y.cat.categories[np.loadtxt(shared(f"reference/j48/{name}.pred"), int)]
    assert model.predict(X).tolist() == expected.tolist()


def write_arff(path, table, weights):
    lines = ["@relation generated"]
    for name, column in table.items():
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        lines.append(
            f"@attribute {name} " + ("{" + ",".join(column.cat.categories) + "}" if is_category else "real")
        )
    rows = table.to_csv(header=False, index=False, na_rep="?").splitlines()
    lines += ["@data", *(f"{row},{{{weight}}}" for row, weight in zip(rows, weights, strict=True))]
    path.write_text("\n".join(lines))
    return str(path)


def j48(*arguments):
    require(WEKA.exists() and shutil.which("java"), "Debian's weka")
    command = ["java", "-cp", str(WEKA), "weka.classifiers.trees.J48", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


SETTINGS = [
    ({}, []),
    ({}, []),
    ({"confidence": 0.1, "min_cases": 5}, ["-C", "0.1", "-M", "5"]),
    ({"subtree_raising": False}, ["-S"]),
    ({"prune": False}, ["-U"]),
]


@pytest.mark.parametrize("seed", range(15))
def test_equals_weka_with_missing_values_and_weights(seed, tmp_path):
    settings, options = SETTINGS[seed % 5]
    n_rows, missing = [60, 400, 2500][seed % 3], [0.25, 0.05, 0, 0.1][seed % 4]
    X, y = mixed_table(n_rows + 200, 2 + seed % 4, missing, seed)
    weights = (
        np.random.default_rng(seed).lognormal(size=n_rows).round(3) + 0.01 if seed % 2 else np.ones(n_rows)
    )
    table, saved = X.assign(y=y), str(tmp_path / "model")
    printed = j48(
        "-t", write_arff(tmp_path / "train.arff", table[:n_rows], weights), "-no-cv", "-d", saved, *options
    )
    tree = printed[printed.index("J48") : printed.index("Time taken")].strip()

    model = C45Classifier(**settings).fit(X[:n_rows], y[:n_rows], weights)
    text = model.to_text().strip()
    # A weight that ends in exactly 5 thousandths is rounded by the noise of Weka's additions.
    assert NUMBER.sub("", text) == NUMBER.sub("", tree)
    assert np.float64(NUMBER.findall(text)) == pytest.approx(np.float64(NUMBER.findall(tree)), abs=0.0101)

    test = write_arff(tmp_path / "test.arff", table[n_rows:], np.ones(200))
    lines = re.findall(r"\S*\*\S*", j48("-l", saved, "-T", test, "-p", "0", "-distribution"))
    expected = pd.DataFrame([line.replace("*", "").split(",") for line in lines], columns=y.cat.categories)
    assert model.predict_proba(X[n_rows:]) == pytest.approx(
        expected[model.classes_].to_numpy(float), abs=6e-4
    )
