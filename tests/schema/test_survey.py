import functools
import itertools
import json
import operator
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_files import customers

from hedgerow.ensemble.errors import DataError, ModelFormatError
from hedgerow.ensemble.schema import Schema, Survey, limits


def varied(n_rows=120):
    random = np.random.default_rng(1)
    return customers(n_rows).assign(
        key=[f"K-{row}" for row in range(n_rows)],
        note=[" ".join(random.choice(["corn", "Wheat", "price", "up", "down"], 6)) for _ in range(n_rows)],
        late=pd.Series([None] * 100 + [1.5] * (n_rows - 100), dtype=object),
        mixed=pd.Series([1, 1.0, 2] * 20 + ["1", "a"] * (n_rows // 2 - 30), dtype=object),
        size=pd.Categorical(["small", "large"] * (n_rows // 2), ["small", "medium", "large"]),
    )


def schema_of(table, **column_types):
    return Survey.of(table.drop(columns="plan"), table.plan, column_types).schema()


def test_kinds_of_column():
    schema = schema_of(varied())
    assert {column.name: column.kind for column in schema.columns} == {
        **dict.fromkeys(["customer_id", "age", "balance", "late"], "numeric"),
        **dict.fromkeys(["city", "zip", "active", "mixed", "size"], "category"),
        **{"joined": "date", "note": "text"},
    }
    categories = {feature.name: feature.categories for feature in schema.features}
    assert (categories["mixed"], categories["size"]) == (("1", "2", "a"), ("small", "medium", "large"))
    assert schema.left_out == {"key": "an identifier"}
    assert all(feature.term for feature in schema.features[-schema.n_terms :])


def test_settings_override_the_rules():
    schema = schema_of(varied(), age="category", zip="numeric", key="category", note="ignore")
    kinds = {column.name: (column.kind, column.value_type) for column in schema.columns}
    assert (kinds["age"], kinds["zip"][0], kinds["key"][0]) == (("category", "number"), "numeric", "category")
    assert schema.left_out == {"note": "ignored by a setting"}


@given(cuts=st.lists(st.integers(0, 120), max_size=5), limit=st.sampled_from([15, 1000]))
def test_cuts_change_nothing_even_past_the_limits(cuts, limit):
    table, bounds = varied(), [0, *sorted(cuts), 120]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_CATEGORIES", limit)
        parts = [table[start:stop] for start, stop in itertools.pairwise(bounds)]
        survey = functools.reduce(operator.add, (Survey.of(p.drop(columns="plan"), p.plan) for p in parts))
        assert survey.schema() == schema_of(table)
        assert len(survey.columns["note"].distinct.values) <= limit


def test_parts_with_their_own_categories_are_sorted_together():
    parts = [pd.DataFrame({"a": values}, dtype="category") for values in ([10, 2], [2, 3])]
    schema = (Survey.of(parts[0], [0, 1]) + Survey.of(parts[1], [0, 1])).schema()
    assert schema.columns[0].categories == ("2", "3", "10")


def test_numbers_and_dates_held_as_strings():
    table = customers().astype({"balance": str, "joined": str}).fillna({"balance": " "})
    assert schema_of(table).fingerprint() == schema_of(customers()).fingerprint()
    table.loc[7, "balance"] = "unknown"
    with pytest.raises(DataError, match="'balance' holds numbers, but also 'unknown'"):
        schema_of(table)


def test_a_forced_category_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 50)
    with pytest.raises(DataError, match="'key' has more than 50 different values"):
        schema_of(varied(), key="category")


@pytest.mark.parametrize(
    ("y", "classes", "dtype"),
    [
        ([True, False], [False, True], bool),
        (np.array([10, 9], np.int8), [9, 10], np.int8),
        (["b", "NA"], ["NA", "b"], object),
        (["a", 1], [1, "a"], object),
        (pd.Categorical(["a", "z"], ["z", "unused", "a"]), ["z", "a"], object),
    ],
)
def test_classes_keep_their_type(y, classes, dtype):
    schema = Survey.of(pd.DataFrame({"x": [1, 2]}), y).schema()
    schema = Schema.from_dict(json.loads(json.dumps(schema.to_dict())))
    assert (schema.class_array().tolist(), schema.class_array().dtype) == (classes, dtype)
    assert schema.labels(y).tolist() == [1, 0]


def test_several_labels_match_by_name():
    y = pd.DataFrame({"b": pd.Categorical(["0", "1"]), "a": [True, True]})
    schema = Survey.of(pd.DataFrame({"x": [1, 2]}), y).schema()
    assert (schema.multi_label, schema.classes) == (True, ("b", "a"))
    assert schema.labels(y[["a", "b"]]).tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1] * 60, "continuous"),
        (range(120), "continuous.*120 different numbers"),
        (["a"] * 120, "only 1 class"),
        ([None, "a"] * 60, "60 rows have no label"),
        ([f"c{row}" for row in range(120)], "looks like an identifier"),
        ([[0, 2]] * 120, "each is 0 or 1"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(DataError, match=message):
        Survey.of(customers(), list(y)).schema()


def test_too_many_classes_or_columns():
    with pytest.raises(DataError, match=r"Too many classes.*limit is 10,000"):
        Survey.of(pd.DataFrame({"x": np.zeros(10_001)}), np.arange(10_001))
    with pytest.raises(DataError, match=r"Too many columns.*limit is 100,000"):
        Survey.of(pd.DataFrame(np.zeros((2, 100_001))), [0, 1])


def test_a_schema_survives_storage():
    schema = schema_of(varied())
    assert Schema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema
    assert pickle.loads(pickle.dumps(schema)) == schema


@pytest.mark.parametrize("junk", [None, -1, "junk", [[]], {"a": 1}, ["x", "x"]], ids=str)
def test_a_damaged_schema_is_refused(junk):
    stored = schema_of(varied()).to_dict()
    city = stored["columns"][3]
    damaged = [stored | {key: junk} for key in stored]
    damaged += [
        stored | {"columns": [city | {key: junk}, *stored["columns"][:3], *stored["columns"][4:]]}
        for key in city
    ]
    for data in [junk, *damaged]:
        with pytest.raises(ModelFormatError):
            Schema.from_dict(data)
