"""A small table with every kind of column, and a model of every form that can be fitted to it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from sklearn.base import clone

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier, RealAdaBoostClassifier
from hedgerow.ensemble.fitted import Fitted

COLOURS = ["red", "it's", 'say "hi"', "back\\slash", "<b>&amp;", "never seen"]
WORDS = np.array(["late", "parcel", "Broken", "très", "bien", "refund", "now!"])


def mixed_table(n_rows=400, seed=0, missing=0.1, text=True):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": random.normal(size=n_rows).round(1),
            "the 'colour'": pd.Categorical.from_codes(random.integers(0, 5, n_rows), COLOURS),
            "grade": pd.Categorical(random.integers(1, 4, n_rows)),
            "when": pd.Timestamp("1969-06-01") + pd.to_timedelta(random.integers(0, 4e7, n_rows), "s"),
            "note": [" ".join(random.choice(WORDS, 3)) for _ in range(n_rows)],
        }
    )
    signal = (
        X["size"]
        + X["the 'colour'"].cat.codes % 2
        + 0.8 * (X["grade"] == 2)
        + (X["when"].dt.day_of_week > 4)
        + (X["when"].dt.month > 8)
        + text * X["note"].str.contains("Broken|très bien")
        + random.normal(0, 0.3, n_rows)
    )
    y = pd.qcut(signal, 3, labels=False).map({0: "low", 1: "o'mid", 2: "high"}).to_numpy()
    X = X.mask(random.random(X.shape) < missing)
    return (X if text else X.drop(columns="note")), y


def _blend(X, y, **common):
    members = BaggingClassifier(n_estimators=3, **common), RealAdaBoostClassifier(n_estimators=4, **common)
    first, second = (member.fit(X, y).committees_[0] for member in members)
    committees = replace(first, share=0.4), replace(second, share=0.6)
    return members[0].adopt(Fitted(members[0].schema_, committees))


def _fit(model, labels=lambda y: y):
    return lambda X, y, **common: clone(model).set_params(**common).fit(X, labels(y))


def _two_labels(y):
    return pd.DataFrame({"is low": y == "low", "is high": y == "high"}).astype(int)


_SMALL_REAL = {"n_estimators": 5, "max_depth": 4}
FORMS = {
    "tree": _fit(C45Classifier(prune=False)),
    "subsets": _fit(C45Classifier(subsets=True, calibrate=True)),
    "lone leaf": _fit(C45Classifier(min_cases=1000)),
    "costs": _fit(C45Classifier(costs={"high": {"low": 9, "o'mid": 4}}, calibrate=True)),
    "bagging": _fit(BaggingClassifier(n_estimators=3)),
    "majority": _fit(BaggingClassifier(n_estimators=4, voting="majority")),
    "adaboost": _fit(AdaBoostClassifier(n_estimators=4)),
    "confidence": _fit(AdaBoostClassifier(n_estimators=4, voting="alpha_confidence", calibrate=True)),
    "m2": _fit(AdaBoostClassifier(n_estimators=3, algorithm="m2")),
    "oc": _fit(AdaBoostClassifier(n_estimators=4, algorithm="oc")),
    "real": _fit(RealAdaBoostClassifier(**_SMALL_REAL)),
    "real, two classes": _fit(RealAdaBoostClassifier(**_SMALL_REAL), lambda y: y == "low"),
    "real, two labels": _fit(RealAdaBoostClassifier(**_SMALL_REAL), _two_labels),
    "blend": _blend,
}


@cache
def mixed_model(form, text=True):
    return FORMS[form](*mixed_table(text=text), column_types={"note": "text"} if text else None)
