import numpy as np
import pandas as pd
import pytest
from made_up import mixed_table
from sklearn.base import clone

from hedgerow.ensemble import (
    AdaBoostClassifier,
    AutoClassifier,
    BaggingClassifier,
    C45Classifier,
    RealAdaBoostClassifier,
    diagnostics,
    from_bytes,
    staged,
)
from hedgerow.ensemble.errors import DataError, SettingsError

SHALLOW = C45Classifier(max_depth=3)
ENSEMBLES = [
    BaggingClassifier(n_estimators=12),
    AdaBoostClassifier(n_estimators=12),
    AdaBoostClassifier(SHALLOW, 12, algorithm="oc"),
    AdaBoostClassifier(SHALLOW, 12, algorithm="samme", voting="confidence", within_class=True),
    RealAdaBoostClassifier("exponential", 12, max_depth=3, patience=None),
    RealAdaBoostClassifier("logistic", 12, max_depth=3, patience=None, calibrate=False),
]
BLEND = AutoClassifier({"bagged": ENSEMBLES[0], "boosted": RealAdaBoostClassifier(n_estimators=20)})


@pytest.mark.parametrize("model", ENSEMBLES, ids=repr)
def test_a_stage_is_the_model_that_stopped_there(model, monkeypatch):
    monkeypatch.setattr(staged, "_SCORES_AT_ONCE", 5000)
    X, y = mixed_table(300)
    loaded = from_bytes(clone(model).fit(X, y).to_bytes())
    shorter = clone(model).set_params(n_estimators=7).fit(X, y)
    stages = list(loaded.staged_predict_proba(X))
    np.testing.assert_allclose(stages[6], shorter.predict_proba(X))
    np.testing.assert_allclose(stages[-1], loaded.predict_proba(X))
    np.testing.assert_allclose(diagnostics.margins(loaded, X, y, 7), diagnostics.margins(shorter, X, y))
    errors = diagnostics.staged_error(loaded, X, y, [99, 7])
    assert errors.to_dict() == pytest.approx({7: 1 - shorter.score(X, y), 99: 1 - loaded.score(X, y)})


@pytest.mark.parametrize("model", [*ENSEMBLES, BLEND, C45Classifier()], ids=repr)
def test_margins_and_suspects_of_every_model(model):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((600, 2)), index=np.arange(600) + 1000)
    flipped = random.random(600) < 0.04
    truth = (X[0] * 3).astype(int)
    y = (truth + flipped) % 3
    model = clone(model).fit(X, y)

    margins, right = diagnostics.margins(model, X, y), model.predict(X) == y
    assert margins[right].min() >= 0 >= margins[~right].max(initial=0)
    found = diagnostics.suspects(model, X, y)
    assert found["weight"].mean() == pytest.approx(1)
    caught = found.head(flipped.sum()).loc[lambda top: top["label"] != truth[top.index]]
    assert len(caught) >= 0.7 * flipped.sum()
    assert (caught[["first", "second"]].eq(truth[caught.index], axis=0).any(axis=1)).all()


def test_margins_and_weights_are_the_published_ones():
    X, y = mixed_table(300, 2)
    model = AdaBoostClassifier(SHALLOW, 10, voting="alpha").fit(X, y)
    sign = np.where(y == model.classes_[1], 1, -1)
    margins = diagnostics.margins(model, X, y)
    np.testing.assert_allclose(margins, sign * model.decision_function(X))

    shares = diagnostics.margin_distribution(model, X, y, [1, 10])
    assert shares.loc[0.25, 10] == np.mean(margins <= 0.25)
    assert shares.loc[-1.0, 1] == pytest.approx(model.rounds_[0]["error"])
    assert (shares.loc[1.0] == 1).all()

    log_odds = np.array([np.log(p[:, 1] / p[:, 0]) for p in model.staged_predict_proba(X)])
    weights = np.exp((-sign * log_odds / 2).mean(axis=0))
    np.testing.assert_allclose(
        diagnostics.suspects(model, X, y)["weight"].sort_index(), weights / weights.mean()
    )


def test_several_labels():
    X = np.random.default_rng(0).normal(size=(300, 3))
    Y = (X > 0) * 1
    Y[7] = 1 - Y[7]
    model = RealAdaBoostClassifier(n_estimators=15, max_depth=3, patience=None).fit(X, Y)
    assert ((diagnostics.margins(model, X, Y) > 0) == (model.predict(X) == Y).all(axis=1)).all()
    assert diagnostics.staged_error(model, X, Y).iloc[-1] == np.mean(model.predict(X) != Y)
    assert diagnostics.suspects(model, X, Y).index[0] == 7


def test_only_the_vc_term_grows_with_the_rounds():
    X, y = mixed_table(400, 2)
    few, many = (
        diagnostics.generalization_terms(AdaBoostClassifier(C45Classifier(max_depth=1), n).fit(X, y), 400)
        for n in (2, 8)
    )
    assert many["vc_term"] == pytest.approx(2 * few["vc_term"])
    assert many["margin_term"] == few["margin_term"] == pytest.approx(np.sqrt(np.log2(7) / 400) / 0.1)


def test_bad_questions_are_named():
    X, y = mixed_table(100)
    model = AdaBoostClassifier(n_estimators=2).fit(X, y)
    with pytest.raises(DataError, match="inconsistent"):
        diagnostics.margins(model, X, y[:50])
    with pytest.raises(DataError, match="never saw"):
        diagnostics.suspects(model, X, ["other"] * 100)
    with pytest.raises(SettingsError, match="A round must be"):
        diagnostics.margins(model, X, y, 0)
