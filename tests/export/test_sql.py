import re
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest
from engines import DATABASES, in_duckdb, sql_predictions
from mixed_models import FORMS, mixed_model, mixed_table
from sklearn.naive_bayes import GaussianNB

from hedgerow.ensemble import BaggingClassifier, C45Classifier
from hedgerow.ensemble.errors import HedgerowError
from hedgerow.ensemble.export import ExportError, to_sql
from hedgerow.ensemble.export.dialects import real

pytestmark = pytest.mark.parametrize("dialect", DATABASES)


def memoriser(cells, name="x", **settings):
    """A tree that gives each of the cells a class of its own."""
    X = pd.DataFrame({name: cells}).loc[np.arange(len(cells)).repeat(4)]
    return C45Classifier(prune=False, mdl_correction=False, **settings).fit(X, X.index.to_numpy())


def check(model, X, dialect):
    np.testing.assert_array_equal(sql_predictions(model, X, dialect), model.predict(X))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_model_on_new_rows_with_gaps(form, dialect):
    text = dialect == "duckdb"
    X = mixed_table(300, seed=1, missing=0.25, text=text)[0].astype({"the 'colour'": "str"})
    X.loc[::7, "the 'colour'"], X.loc[::11, "the 'colour'"] = "never seen", "never declared"
    check(mixed_model(form, text), X, dialect)


def test_numbers_on_and_beside_a_threshold(dialect):
    cells = np.array([-np.inf, -1e300, 0.1, 1 / 3, 0.7, 2.0**53, np.inf])
    near = np.r_[cells, np.nextafter(cells, np.inf), np.nextafter(cells, -np.inf), np.nan]
    check(memoriser(cells), pd.DataFrame({"x": near}), dialect)
    check(memoriser(cells), pd.DataFrame({"x": cells[2:].astype(np.float32)}), dialect)
    check(memoriser(cells), pd.DataFrame({"x": [2**53 - 1, 2**53 + 1, 2**53 + 2]}), dialect)


def test_constants_arrive_bit_for_bit(dialect):
    numbers = np.random.default_rng(0).normal(size=1500) * 10.0 ** np.arange(-30, 30).repeat(25)
    query = "VALUES " + ", ".join(f"({real(number)})" for number in numbers)
    assert (DATABASES[dialect](query, pd.DataFrame({"x": [0]})).iloc[:, 0] == numbers).all()


def test_numbers_stored_as_text(dialect):
    model = memoriser([-1.0, 0.0, 2.5, 7.0], class_weight={3: 2})
    check(model, pd.DataFrame({"x": ["-1", " 2.5 ", "25e-1", "0", "", "NA", "nan", "?", None]}), dialect)
    assert pd.isna(sql_predictions(model, pd.DataFrame({"x": ["2,5", "7"]}), dialect)).tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("learned", "given"),
    [
        ([1, 2, 30], [1.0, 2.0, 30.0, 2.5, np.nan]),
        ([1, 2, 30], ["01", " +2.00\t", "30.", "3", "3e1", "true", "-1", "x"]),
        ([0.1, 0.1 + 0.2, 0.3, 1e22], [0.1, 0.1 + 0.2, 0.3, 1e22, 1e-7]),
        ([True, False], [True, False]),
        ([True, False], [1, 0, 2]),
        ([True, False], ["TRUE", "False", "no"]),
        (["007", "7", "a", "A", " b"], ["007", "7", "07", "A", "a\N{NO-BREAK SPACE}", "b", "B", ""]),
        (
            ["caf\xe9", "the\u0301", "a b", "c\xa0d", "A"],
            ["cafe\u0301", "th\xe9", "a\xa0b", "c d", "the\u0301"],
        ),
    ],
)
def test_categories_are_matched_as_the_model_matches_them(learned, given, dialect):
    model = memoriser(learned, column_types={"x": "category"}, class_weight={1: 2})
    assert model.get_n_leaves() == len(learned)
    check(model, pd.DataFrame({"x": given}), dialect)


def test_dates_in_every_spelling(dialect):
    moments = pd.to_datetime(
        ["1969-12-31 23:59:59", "2024-02-29", "2024-02-29 00:00:01", "2024-03-01 05:00"], format="ISO8601"
    )
    model = memoriser(moments, class_weight={3: 2})
    written = [
        "2024-02-29",
        "2024-02-29T00:00:00.9999",
        "2024-02-29 02:00:00+02:00",
        "2024-02-28T23:00:01-01:00",
    ]
    check(model, pd.DataFrame({"x": [*written, "1969-12-31T23:59:59.5Z", "", None]}), dialect)
    check(model, pd.DataFrame({"x": moments.tz_localize("UTC").tz_convert("America/Lima")}), dialect)
    assert pd.isna(sql_predictions(model, pd.DataFrame({"x": ["29/02/2024", "2460000"]}), dialect)).all()


def test_names_and_values_stay_text(dialect):
    texts = [
        "'); DROP TABLE rows; --",
        'a"b',
        "{x} %s $1 ?",
        "back\\",
        "line\r\nbreak",
        "ünï\N{EVERGREEN TREE}",
    ]
    name, table = "\"; -- it's\n{cell}", 'my "table"'
    X = pd.DataFrame({name: texts * 4, "id": range(24)})
    model = C45Classifier(column_types={name: "category"}).fit(X[[name]], texts * 4)
    result = DATABASES[dialect](to_sql(model, table, dialect=dialect, column='the "answer"'), X, table)
    assert result.columns.tolist() == [name, "id", 'the "answer"']
    assert result['the "answer"'].tolist() == result[name].tolist() == texts * 4


def test_columns_may_share_names_with_the_querys_own(dialect):
    X = mixed_table(50, text=False)[0]
    query = to_sql(mixed_model("confidence", text=False), "rows", dialect=dialect)
    words = set(re.findall(r"\b[a-z_]+\b", query)) - {*X.columns, "prediction", "_row", "_rowid_"}
    crowded = X.join(pd.DataFrame(7, X.index, sorted(words)))
    check(mixed_model("confidence", text=False), crowded, dialect)


def test_a_near_tie_goes_to_the_class_declared_first(dialect):
    X, y = pd.DataFrame({"x": [0.0] * 4}), pd.Categorical(list("abab"), ["b", "a"])
    for excess, expected in ((1e-6, "b"), (1e-4, "a")):
        model = C45Classifier().fit(X, y, sample_weight=[1 + excess, 1, 1, 1])
        assert sql_predictions(model, X, dialect)[0] == model.predict(X)[0] == expected


def test_more_columns_than_one_union_may_hold(dialect):
    X = pd.DataFrame(np.eye(510).repeat(2, axis=0)).add_prefix("c")
    model = C45Classifier(prune=False, min_cases=1).fit(X, pd.Categorical(np.arange(1020) // 2))
    assert model.get_n_leaves() > 500
    check(model, X[::200], dialect)


def test_a_table_that_does_not_suit_the_query_is_an_error(dialect):
    query = to_sql(memoriser([1.0, 2.0]), "rows", dialect=dialect)
    with pytest.raises((duckdb.Error, pd.errors.DatabaseError), match=r"(?i)ambiguous"):
        DATABASES[dialect](query, pd.DataFrame({"x": [1.0], "Prediction": ["stale"]}))
    with pytest.raises((duckdb.Error, pd.errors.DatabaseError), match="column"):
        DATABASES[dialect](query, pd.DataFrame({"y": [1.0]}))


def test_refusals_give_the_reason(dialect, monkeypatch):
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 5, "A": [0, 1, 0, 1] * 5})
    refused = {
        "cannot tell the columns": C45Classifier().fit(X, 2 * X["a"] + X["A"]),
        "'prediction' is taken": memoriser([1.0, 2.0], "prediction"),
        "scikit-learn estimators": BaggingClassifier(GaussianNB(), 2).fit(X, X["a"]),
    }
    if dialect == "sqlite":
        refused["cannot split the text column 'note'"] = mixed_model("tree")
    for reason, model in refused.items():
        with pytest.raises(HedgerowError, match=reason):
            to_sql(model, "rows", dialect=dialect)
    monkeypatch.setattr("hedgerow.ensemble.export.sql.MAX_SQL_NODES", 2)
    with pytest.raises(ExportError, match="needs 3 nodes"):
        to_sql(memoriser([1.0, 2.0]), "rows", dialect=dialect)


def test_each_databases_own_types(dialect):
    if dialect == "duckdb":
        model = memoriser([0.1, 0.7, 1.1, 123456.789])
        cells = [Decimal(text).quantize(Decimal("1e-20")) for text in ("0.1", "0.7", "1.1", "123456.789")]
        result = in_duckdb(to_sql(model, "rows"), pd.DataFrame({"x": cells}))
        assert result["prediction"].tolist() == [0, 1, 2, 3]
        return
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (x TEXT COLLATE NOCASE); INSERT INTO t VALUES ('a'), ('A')")
        query = to_sql(memoriser(["a", "A"], column_types={"x": "category"}), "main.t", dialect="sqlite")
        assert database.execute(query).fetchall() == [("a", 0), ("A", 1)]
