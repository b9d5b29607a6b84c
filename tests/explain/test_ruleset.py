import numpy as np
import pandas as pd
import pytest
from mixed_models import mixed_model, mixed_table
from public_data import UCI27, shared
from sklearn.utils.estimator_checks import parametrize_with_checks

from hedgerow.ensemble import C45Classifier, RulesetClassifier
from hedgerow.ensemble.errors import DataError, SettingsError
from hedgerow.ensemble.explain import Ruleset, trees_text
from hedgerow.tasks import read_table


def reference_folds(y):
    order = np.random.RandomState(0).permutation(len(y))
    return np.argsort(order[np.argsort(y.cat.codes.to_numpy()[order], kind="stable")]) % 10


def test_rules_are_fewer_than_leaves_and_no_less_accurate():
    lines = {}
    for name in UCI27:
        table = read_table(shared(f"data/uci27/{name}.arff"))
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
        folds, sums = reference_folds(y), np.zeros(4)
        for fold in range(10):
            model = RulesetClassifier().fit(X[folds != fold], y[folds != fold])
            wrong = [
                (m.predict(X[folds == fold]) != y[folds == fold]).sum() for m in (model, model.estimator_)
            ]
            sums += *wrong, model.get_n_rules(), model.estimator_.get_n_leaves()
        lines[name] = sums / [len(y) / 100, len(y) / 100, 10, 10]
    results = pd.DataFrame(lines, ["error", "tree's error", "rules", "leaves"]).T
    results["rules per leaf"] = results["rules"] / results["leaves"]
    means = results.mean()
    print(f"\n{results.round(2)}\n\nMeans\n{means.round(2)}")
    assert round(means["tree's error"], 2) == 16.15  # J48's, so these are the reference folds.
    assert means["error"] <= 16.15
    assert means["rules"] <= 0.6 * means["leaves"]
    assert means["rules per leaf"] <= 0.6


def test_a_condition_that_the_tree_repeats_is_dropped():
    """A tree for (a and b) or (c and d) has to test one of the pairs twice."""
    X = pd.DataFrame((np.arange(320)[:, None] >> np.arange(4)) & 1, columns=list("abcd")).astype("category")
    y = np.where((X == 1)[["a", "b"]].all(axis=1) | (X == 1)[["c", "d"]].all(axis=1), "yes", "no")
    model = RulesetClassifier().fit(X, y)
    rules = model.ruleset_.to_frame()
    assert sorted(rules["if"][rules["then"] == "yes"]) == ["a = 1 and b = 1", "c = 1 and d = 1"]
    assert (model.predict(X) == y).all()
    assert "covers 80, 0 wrong, confidence 98.8%\n    if a = 1\n   and b = 1\n  then yes" in model.to_text()


@pytest.mark.parametrize("form", ["tree", "subsets", "lone leaf"])
def test_every_row_gets_the_class_of_its_rule(form):
    ruleset, (X, _) = Ruleset.of(mixed_model(form), *mixed_table()), mixed_table(seed=1, missing=0.4)
    assert (ruleset.predict(X) == ruleset.to_frame()["then"].to_numpy()[ruleset.apply(X)]).all()
    assert ruleset.counts.sum() == 400


def test_coverage_is_what_the_printed_rule_selects():
    table = read_table(shared("data/uci27/diabetes.arff"))
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    rules = RulesetClassifier().fit(X, y).ruleset_.to_frame()[:-1]
    assert len(rules) > 3
    for _, rule in rules.iterrows():
        met = X.eval(rule["if"])
        assert (met.sum(), (y[met] != rule["then"]).sum()) == (rule["covered"], rule["wrong"])


def test_a_float32_is_compared_as_the_tree_compares_it():
    X, y = np.repeat([[0.1], [0.2]], 20, axis=0), np.repeat(["low", "high"], 20)
    model = RulesetClassifier().fit(X, y)
    assert (model.predict(X.astype(np.float32)) == model.estimator_.predict(X.astype(np.float32))).all()


def test_what_rules_cannot_follow_is_refused():
    X, y = mixed_table()
    with pytest.raises(SettingsError, match="not from a BaggingClassifier"):
        Ruleset.of(mixed_model("bagging"), X, y)
    with pytest.raises(SettingsError, match="class_weight or costs"):
        RulesetClassifier(C45Classifier(class_weight="balanced")).fit(X, y)
    with pytest.raises(DataError, match="No row has"):
        Ruleset.of(mixed_model("tree"), X, np.full(len(X), "other"))


def test_an_ensembles_trees_are_printed():
    text = trees_text(mixed_model("real"))
    assert text.startswith("Tree 1, of strength 1\nsize <= ")
    assert " or missing" in text
    assert trees_text(mixed_model("tree")) == mixed_model("tree").to_text()


@parametrize_with_checks([RulesetClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)
