from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from mixed_models import FORMS, mixed_model, mixed_table
from scipy.special import expit, logit
from sklearn.tree import DecisionTreeClassifier

from hedgerow.ensemble import BaggingClassifier, C45Classifier, RankBoost, RulesetClassifier
from hedgerow.ensemble.errors import DataError, SettingsError
from hedgerow.ensemble.explain import contributions, explanation_columns, importances
from hedgerow.ensemble.tree.nodes import BLEND, LEAF, SUBSET, THRESHOLD
from hedgerow.ensemble.tree.votes import Voting


def expected_vote(tree, voting, schema, row, known, index=0):
    """A tree's vote when only the columns in `known` are known, straight from the definition."""
    node, n_classes = tree.nodes[index], len(schema.classes)
    children = range(node["child"], node["child"] + node["children"])
    if node["test"] != LEAF:
        feature, value = schema.features[node["feature"]], row[node["feature"]]
        if feature.column not in known or (np.isnan(value) and node["missing"] == BLEND):
            shares = {child: tree.nodes["share"][child] for child in children}
        elif np.isnan(value):
            shares = {children[node["missing"]]: 1}
        elif node["test"] == THRESHOLD:
            shares = {children[int(value > node["threshold"])]: 1}
        elif node["test"] == SUBSET:
            shares = {children[int(tree.subset(index, len(feature.categories))[int(value)])]: 1}
        else:
            shares = {child: 1 for child in children if tree.nodes["branch"][child] == value}
        if shares:
            return sum(s * expected_vote(tree, voting, schema, row, known, c) for c, s in shares.items())
    own = slice(node["first_value"], node["first_value"] + node["n_values"])
    values, chosen = (
        np.bincount(tree.classes[own], tree.values[own], n_classes),
        np.eye(n_classes)[node["label"]],
    )
    return {
        Voting.SCORES: values,
        Voting.PROBABILITY: values / node["weight"],
        Voting.MAJORITY: chosen,
        Voting.CONFIDENCE: chosen * (values + 1) / (node["weight"] + n_classes),
    }[voting]


def brute_force(model, row):
    (committee,), schema = model.committees_, model.schema_
    columns = [column.name for column in schema.columns]
    worth = {
        frozenset(known): sum(
            strength * expected_vote(tree, committee.voting, schema, row, known)
            for tree, strength in zip(committee.trees, committee.strengths, strict=True)
        )
        for size in range(len(columns) + 1)
        for known in combinations(columns, size)
    }
    values = [
        sum(
            (worth[known | {column}] - worth[known]) / (len(columns) * comb(len(columns) - 1, len(known)))
            for known in worth
            if column not in known
        )
        for column in columns
    ]
    return np.array(values) / (1 if committee.link == "logistic" else committee.strengths.sum())


def new_rows(n_rows, missing):
    X, _ = mixed_table(n_rows, seed=1, missing=missing)
    X.loc[::3, "the 'colour'"] = (
        "never seen"  # Declared, so it stops at a node that has a branch for each value.
    )
    return X


@pytest.mark.parametrize(
    "form", ["tree", "subsets", "lone leaf", "majority", "confidence", "m2", "oc", "real", "real, two labels"]
)
def test_contributions_are_shapley_values(form):
    model, X = mixed_model(form), new_rows(4, missing=0.25)
    schema = model.schema_
    order = [schema.classes.index(label) for label in model.classes_]
    expected = [brute_force(model, row)[:, order] for row in schema.values(X, range(len(schema.features)))]
    np.testing.assert_allclose(contributions(model, X).values, expected, atol=1e-12)


@pytest.mark.parametrize("form", ["tree", "bagging"])
def test_they_add_up_to_the_probabilities_of_soft_voters(form):
    model, X = mixed_model(form), new_rows(700, missing=0.2)
    np.testing.assert_allclose(contributions(model, X).scores, model.predict_proba(X), atol=1e-12)


def test_they_add_up_to_the_hard_vote_on_complete_rows():
    model, X = mixed_model("majority"), new_rows(300, missing=0)
    np.testing.assert_allclose(contributions(model, X).scores, model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("form", ["real, two classes", "real, two labels"])
def test_they_add_up_to_log_odds_before_calibration(form):
    model, X = mixed_model(form), new_rows(300, missing=0.2)
    found = contributions(model, X)
    assert found.scale == "log-odds"
    sharpness = model.committees_[0].sharpness
    np.testing.assert_allclose(found.scores * sharpness, logit(model.predict_proba(X)), atol=1e-8)


def test_a_blend_adds_up_to_its_members_weighted_votes():
    model, X = mixed_model("blend"), new_rows(300, missing=0.2)
    votes, log_odds = model.learned.predictor.scores(X)
    expected = 0.4 * votes / 3 + 0.6 * expit(log_odds)
    np.testing.assert_allclose(contributions(model, X).scores, expected.T, atol=1e-9)


def test_a_tree_as_deep_as_it_has_columns_stays_exact():
    X = np.tril(np.ones((80, 80))).repeat(4, axis=0)
    model = C45Classifier(prune=False).fit(np.eye(80).repeat(4, axis=0), np.arange(320) // 4)
    np.testing.assert_allclose(contributions(model, X).scores, model.predict_proba(X), atol=1e-10)


def test_rows_do_not_affect_each_other():
    model, X = mixed_model("bagging"), new_rows(1500, missing=0.2)
    whole = contributions(model, X)
    np.testing.assert_allclose(contributions(model, X.iloc[[1400]]).values[0], whole.values[1400], atol=1e-15)
    assert contributions(model, X.iloc[:0]).values.shape == (0, 5, 3)


def test_explanation_columns_are_for_the_predicted_class():
    y = pd.Categorical(mixed_table()[1], ["o'mid", "low", "high"])  # Not in the order of classes_.
    model, X = BaggingClassifier(n_estimators=3).fit(mixed_table()[0], y), new_rows(300, 0.1).iloc[::-1]
    table, found = explanation_columns(model, X), contributions(model, X)
    assert list(table.columns[:2]) == ["baseline", "contribution_size"]
    np.testing.assert_allclose(table.sum(axis=1), model.predict_proba(X).max(axis=1), atol=1e-6)
    low = model.predict(X) == "low"
    pd.testing.assert_series_equal(
        table["contribution_size"][low], found.of_class("low")["size"][low], check_names=False
    )
    assert explanation_columns(model, X.iloc[:0]).columns.equals(table.columns)


def test_explanation_columns_cover_every_label():
    model, X = mixed_model("real, two labels"), new_rows(20, 0.1)
    expected = contributions(model, X).of_class("is high")["when"]
    np.testing.assert_array_equal(explanation_columns(model, X)["contribution_when_is high"], expected)


def test_other_models_are_refused():
    X, y = np.arange(40.0)[:, None], np.arange(40) // 20
    for model in RankBoost(2), RulesetClassifier(), BaggingClassifier(DecisionTreeClassifier(), 2):
        with pytest.raises(SettingsError, match="Hedgerow's trees"):
            contributions(model.fit(X, y), X)


def test_a_missing_column_is_named():
    with pytest.raises(DataError, match="no column 'size'"):
        contributions(mixed_model("tree"), new_rows(5, 0).drop(columns="size"))


@pytest.mark.parametrize("form", FORMS)
def test_importances_are_shares_of_the_input_columns(form):
    found = importances(mixed_model(form))
    assert list(found.index) == list(mixed_table()[0].columns)
    assert found.sum() == pytest.approx(float(form != "lone leaf"))
    assert form == "lone leaf" or found["size"] > found["grade"]


def test_importances_of_one_tree_are_scikit_learns():
    X = np.array([[0, 0, 5], [0, 1, 5], [1, 0, 5], [1, 1, 5]]).repeat([30, 10, 25, 25], axis=0)
    y = np.repeat([0, 1, 2, 2], [30, 10, 25, 25])
    expected = DecisionTreeClassifier().fit(X, y).feature_importances_
    np.testing.assert_allclose(importances(C45Classifier().fit(X, y)), expected)
