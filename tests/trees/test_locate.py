"""Many rows at once take other paths through the code than one row does, and must end at the same leaves."""

import numpy as np
import pandas as pd
import pytest

from hedgerow.ensemble import AdaBoostClassifier, C45Classifier, RealAdaBoostClassifier
from hedgerow.ensemble.tree.nodes import SUBSET


@pytest.mark.parametrize("n_categories", [4, 63, 64, 130, 255, 256, 600])
@pytest.mark.parametrize(
    "model",
    [
        RealAdaBoostClassifier(n_estimators=5, patience=None),
        AdaBoostClassifier(C45Classifier(max_depth=4, subsets=True), 3),
    ],
    ids=["missing values take a side", "missing values blend"],
)
def test_swept_subsets_agree_with_walked_ones(model, n_categories):
    random = np.random.default_rng(0)
    codes, x = random.integers(n_categories, size=20_000), random.normal(size=20_000)
    y = random.normal(size=n_categories)[codes] + x > 0
    X = pd.DataFrame({"kind": [f"k{code}" for code in codes], "x": x}).mask(random.random((20_000, 2)) < 0.05)
    model.fit(X, y)
    assert (model.committees_[0].trees[0].nodes["test"] == SUBSET).any()
    rows = X.drop_duplicates("kind")
    walked = np.vstack([model.predict_proba(rows[start : start + 10]) for start in range(0, len(rows), 10)])
    assert np.array_equal(model.predict_proba(pd.concat([rows] * 4))[: len(rows)], walked)
