import pickle

import numpy as np
import pandas as pd
import pytest
from made_up import mixed_table
from sklearn.compose import ColumnTransformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier, RealAdaBoostClassifier

ESTIMATORS = [
    C45Classifier(),
    BaggingClassifier(n_estimators=5),
    AdaBoostClassifier(n_estimators=5),
    RealAdaBoostClassifier(n_estimators=20),
]
WEIGHTS_AS_COPIES = "check_sample_weight_equivalence_on_dense_data"


def expected_failures(estimator):
    if isinstance(estimator, BaggingClassifier):
        return {WEIGHTS_AS_COPIES: "weights act as copies in distribution, not draw for draw"}
    if isinstance(estimator, AdaBoostClassifier):
        return {WEIGHTS_AS_COPIES: "a perfect tree is followed by a resample, the same only in distribution"}
    if isinstance(estimator, RealAdaBoostClassifier):
        return {WEIGHTS_AS_COPIES: "each row's weight is rounded to an integer, which moves the sixth digit"}
    return {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_grid_search_over_a_pipeline_of_raw_columns(estimator):
    X, y = mixed_table(600)
    scale = ColumnTransformer([("scale", StandardScaler(), ["a", "b"])], remainder="passthrough")
    pipeline = Pipeline([("scale", scale.set_output(transform="pandas")), ("model", estimator)])
    search = GridSearchCV(
        pipeline, {"model__class_weight": [None, "balanced"]}, cv=3, error_score="raise"
    ).fit(X, y)
    assert search.best_score_ > y.value_counts(normalize=True).max() + 0.1
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()


def test_nested_parameters_reach_the_trees():
    X, y = mixed_table(300)
    model = AdaBoostClassifier(C45Classifier(), 3).set_params(estimator__max_depth=1).fit(X, y)
    assert all((tree.nodes["children"][1:] == 0).all() for tree in model.committees_[0].trees)


def test_declared_order_of_classes_does_not_invert_scorers():
    X, y = mixed_table(600, n_classes=2)
    assert list(y.cat.categories) != sorted(y.cat.categories)
    model = BaggingClassifier(n_estimators=10)
    assert cross_val_score(model, X, y, scoring="roc_auc", cv=3).mean() > 0.75
    model.fit(X, y)
    assert model.classes_.tolist() == ["k1", "k2"]
    assert roc_auc_score(y == "k2", model.predict_proba(X)[:, 1]) > 0.9


def test_columns_match_by_name_and_an_unseen_category_is_missing():
    X, y = mixed_table(800)
    X = X.astype({"colour": "str", "place": "str"})
    model = C45Classifier().fit(X, y)
    assert np.array_equal(model.predict_proba(X[X.columns[::-1]].assign(extra=1)), model.predict_proba(X))
    unseen, missing = (
        model.predict_proba(X.assign(colour="mauve")),
        model.predict_proba(X.assign(colour=pd.NA)),
    )
    assert np.array_equal(unseen, missing)
    assert not np.array_equal(unseen, model.predict_proba(X))
    with pytest.raises(ValueError, match="no column 'colour'"):
        model.predict(X.rename(columns={"colour": "color"}))
