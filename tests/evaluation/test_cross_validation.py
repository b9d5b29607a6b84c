import numpy as np
import pytest
from made_up import mixed_table
from sklearn.base import clone

from hedgerow.ensemble import AutoClassifier, C45Classifier, RealAdaBoostClassifier
from hedgerow.tasks.evaluation.census import Census
from hedgerow.tasks.evaluation.cross_validation import cross_validate, stratified_folds
from hedgerow.tasks.evaluation.holdout import Holdout
from hedgerow.tasks.evaluation.labels import Target

CANDIDATES = {"tree": C45Classifier(), "boosting": RealAdaBoostClassifier(n_estimators=5)}


@pytest.mark.parametrize("model", [C45Classifier(), AutoClassifier(CANDIDATES)], ids=["threads", "processes"])
def test_each_row_is_answered_by_a_model_that_was_fitted_without_it(model):
    X, y = mixed_table(900)
    table, target, holdout, reports = X.assign(y=y), Target(("y",)), Holdout(tuple(X.columns)), []
    census = Census.of(table, target, holdout)
    found = cross_validate(
        clone(model).set_params(n_jobs=2), census, target, holdout, 3, lambda *report: reports.append(report)
    )

    strata = np.searchsorted(found.classes, y.astype(str))
    folds = stratified_folds(holdout.independent_units(holdout.identify(table)), strata, 3, holdout.salt)
    for tested in (folds == fold for fold in range(3)):
        expected = clone(model).fit(X[~tested], y[~tested]).predict_proba(X[tested])
        assert (found.answers.probabilities[tested] == expected).all()
    assert reports == [("cross-validation", done, 3) for done in (1, 2, 3)]
