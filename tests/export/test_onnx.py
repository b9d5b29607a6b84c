import numpy as np
import pandas as pd
import pytest
from engines import check_onnx
from mixed_models import FORMS, mixed_model, mixed_table

from hedgerow.ensemble import BaggingClassifier, C45Classifier, RealAdaBoostClassifier
from hedgerow.ensemble.export import ExportError, to_onnx


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_model_is_exact_or_marks_the_row(form):
    X = mixed_table(600, seed=1, text=False)[0]
    X.loc[::7, "the 'colour'"] = "never seen"
    unsupported = check_onnx(mixed_model(form, text=False), X)
    assert not unsupported[X.notna().all(axis=1)].any()
    assert unsupported.any() != (form.startswith("real") or form == "lone leaf")


def test_a_category_that_is_not_known_is_marked():
    X = mixed_table(4, seed=1, missing=0, text=False)[0].assign(grade=["1", "1.0", "9", "2"])
    assert check_onnx(mixed_model("real", text=False), X).tolist() == [False, True, True, False]


def test_numbers_on_and_beside_a_threshold():
    cells = np.array([-np.inf, -1e300, 0.1, 1 / 3, 0.7, 2.0**53, np.inf])
    model = C45Classifier(prune=False).fit(pd.DataFrame({"x": cells.repeat(9)}), np.arange(7).repeat(9))
    near = np.r_[
        cells, np.nextafter(cells, np.inf), np.nextafter(cells, -np.inf), cells[2:].astype(np.float32)
    ]
    assert not check_onnx(model, pd.DataFrame({"x": near})).any()


def test_a_split_between_missing_and_known():
    X = pd.DataFrame({"x": [1.0, 2.0, np.nan] * 20, "c": pd.Categorical(["a", None, "b", "a"] * 15)})
    model = RealAdaBoostClassifier(n_estimators=3).fit(X, 2 * X["x"].isna() + X["c"].isna())
    assert not check_onnx(model, X.assign(x=[np.inf, -np.inf, np.nan] * 20)).any()


@pytest.mark.parametrize("part", ["month", "day", "day_of_week", "hour"])
def test_parts_of_dates_over_centuries(part):
    seconds = np.random.default_rng(0).integers(-4e9, 8e9, 3000)
    X = pd.DataFrame({"when": pd.to_datetime(np.r_[seconds, 951_782_400, 4_107_542_399], unit="s")})
    y = getattr(X["when"].dt, part)
    model = C45Classifier().fit(X, y)
    assert model.score(X, y) == 1
    assert not check_onnx(model, X).any()


def test_many_trees_on_many_categories():
    random = np.random.default_rng(0)
    codes = random.integers(0, 150, (3000, 2))
    X = pd.DataFrame(codes, columns=["_0", "ü ñ"]).astype("category")
    y = random.integers(0, 3, 150)[codes].sum(axis=1) % 4
    for model in BaggingClassifier(C45Classifier(subsets=True), 3), RealAdaBoostClassifier(n_estimators=20):
        assert not check_onnx(model.fit(X, y), X).any()


def test_refusals_give_the_reason(monkeypatch):
    with pytest.raises(ExportError, match="text column 'note'"):
        to_onnx(mixed_model("tree"))
    with pytest.raises(ExportError, match="input named 'prediction'"):
        to_onnx(C45Classifier().fit(pd.DataFrame({"prediction": [0.5, 1.5]}), [0, 1]))
    monkeypatch.setattr("hedgerow.ensemble.export.onnx.MAX_ONNX_VOTES", 10)
    with pytest.raises(ExportError, match="takes up to 10"):
        to_onnx(mixed_model("tree", text=False))
    monkeypatch.setattr("hedgerow.ensemble.export.onnx.find_spec", lambda name: None)
    with pytest.raises(ExportError, match="onnx extra"):
        to_onnx(mixed_model("tree", text=False))
