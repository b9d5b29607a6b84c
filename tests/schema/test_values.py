import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from table_files import customers

from hedgerow.ensemble import C45Classifier
from hedgerow.ensemble.errors import DataError
from hedgerow.ensemble.schema import Survey, as_frame, text
from hedgerow.ensemble.schema.cells import parse_numbers

NAN = np.nan


def schema_of(column_types=None, **columns):
    return Survey.of_features(pd.DataFrame(columns), column_types).schema()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied(dtype):
    array = np.random.default_rng(0).random((50, 4)).astype(dtype)
    schema = Survey.of_features(as_frame(array)).schema()
    for table in (array, as_frame(array), as_frame(array)[10:], as_frame(array)[:1]):
        assert np.shares_memory(schema.values(table), array)


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize(
    "cells",
    [[1, 2, 3], [1.0, 2.0, 3.0], ["1", "2", "3"], ["1.0", 2, "3"], pd.Categorical([1, 2, 3], [3, 2, 1])],
)
def test_a_category_is_the_same_in_any_type(cells, copies):
    frame = pd.concat([pd.DataFrame({"a": cells})] * copies)
    for schema in (schema_of(a=["2", "1"]), schema_of({"a": "category"}, a=[2.0, 1.0])):
        assert_array_equal(schema.values(frame)[:, 0], [0, 1, NAN] * copies)
        assert schema.unseen(frame) == {"a": copies}


@pytest.mark.parametrize("copies", [1, 20])
def test_a_category_is_the_same_however_its_accents_and_spaces_are_stored(copies):
    spellings = ["caf\u00e9 noir", "cafe\u0301 noir", "caf\u00e9\u00a0noir"]
    for trained in spellings:
        values = schema_of(drink=[trained, "tea"]).values(pd.DataFrame({"drink": spellings * copies}))
        assert not values.any()


def test_spelling_decides_where_meanings_clash():
    schema = schema_of(code=["007", "07", "1.1", "1.10"], flag=[True, False] * 2)
    frame = pd.DataFrame({"code": ["07", "7", "1.10"], "flag": ["TRUE", "False", None]})
    assert_array_equal(schema.values(frame), [[1, 1], [NAN, 0], [3, NAN]])


@pytest.mark.parametrize(
    "columns", [["age", "balance"], ["age", "balance", "city", "active"], ["joined", "zip"]]
)
def test_one_row_is_encoded_as_it_is_among_many(columns):
    table = customers().convert_dtypes().assign(city=lambda rows: rows.city.where(rows.age > 30))
    schema = Survey.of_features(table[columns]).schema()
    for frame in (table, customers()[columns[::-1]]):
        assert_array_equal(
            np.vstack([schema.values(frame[row : row + 1]) for row in range(40)]), schema.values(frame[:40])
        )


def test_extreme_numbers():
    frame = pd.DataFrame({"a": pd.Series([np.inf, "-inf", 10**400, " 1e3 ", "?"], dtype=object)})
    assert_array_equal(schema_of(a=[1.0]).values(frame)[:, 0], [np.inf, -np.inf, np.inf, 1000, NAN])


def test_date_parts_agree_with_pandas():
    dates = pd.Series(pd.date_range("1965-12-25", periods=300, freq="1999h")).where(lambda d: d.index != 5)
    days = (dates - pd.Timestamp(0)).dt.total_seconds() / 86_400
    expected = np.column_stack([days, dates.dt.month, dates.dt.day, dates.dt.day_of_week + 1, dates.dt.hour])
    zoned = dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for cells in (dates, dates.astype(str), dates.astype(object), zoned, zoned.astype(str)):
        assert_array_equal(schema_of(day=dates).values(pd.DataFrame({"day": cells})), expected)


def test_terms_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    words = ["Corn", "corn,", "US", "$5", "été", "wheat.", "price\n", "of"]
    documents = [" ".join(random.choice(words, random.integers(0, 9))) for _ in range(60)]
    frame = pd.DataFrame({"story": [*documents, None]})
    schema = Survey.of_features(frame).schema()
    counter = CountVectorizer(ngram_range=(1, 2), min_df=2, binary=True, token_pattern=r"\w+")
    expected = counter.fit(documents).transform([*documents, ""]).sorted_indices()
    assert [feature.term for feature in schema.features] == list(counter.get_feature_names_out())
    starts, terms = schema.terms(frame)
    assert (starts.tolist(), terms.tolist()) == (expected.indptr.tolist(), expected.indices.tolist())
    assert_array_equal(schema.values(frame, [7, 2, 7]), expected[:, [7, 2, 7]].toarray())


def test_the_vocabulary_keeps_the_commonest_terms(monkeypatch):
    monkeypatch.setattr(text, "MAX_TERMS", 2)
    assert schema_of({"a": "text"}, a=["z", "z", "z", "c", "c", "b", "b"]).columns[0].terms == ("b", "z")


def test_columns_match_by_name_and_arrays_by_position():
    schema = schema_of(width=[1.0], height=[2.0])
    assert schema.values(pd.DataFrame({"extra": ["x"], "height": [2], "width": [1]})).tolist() == [[1, 2]]
    assert schema.values([[1, 2]]).tolist() == [[1, 2]]
    with pytest.raises(DataError, match=r"no column 'height'. Did you mean 'Height'"):
        schema.values(pd.DataFrame({"width": [1], "Height": [2]}))
    with pytest.raises(DataError, match="X has 3 features, but Hedgerow is expecting 2"):
        schema.values(np.zeros((1, 3)))
    with pytest.raises(DataError, match="'width' holds 'wide' at index 0"):
        schema.values(pd.DataFrame({"width": ["wide"], "height": [2]}))


def test_training_takes_look_alikes_for_one_category():
    clean = pd.DataFrame({"shop": ["caf\xe9", "a b", "bar"] * 20})
    mixed = clean.copy()
    mixed.iloc[:12] = pd.DataFrame({"shop": ["cafe\u0301", "a\xa0b", "bar"] * 4})
    y = [0, 1, 2] * 20
    assert C45Classifier().fit(mixed, y).digest_ == C45Classifier().fit(clean, y).digest_


def test_training_takes_look_alikes_for_one_class():
    X, clean = pd.DataFrame({"size": range(60)}), ["caf\xe9"] * 30 + ["a b"] * 30
    mixed = ["cafe\u0301", *clean[1:-1], "a\xa0b"]
    assert C45Classifier().fit(X, mixed).digest_ == C45Classifier().fit(X, clean).digest_


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("spare", ["unused", None])
def test_a_dictionary_may_have_values_twice_or_to_spare(copies, spare):
    indices = pa.array([0, 1, None, 3, 4] * copies, pa.uint8())
    coded = pa.DictionaryArray.from_arrays(indices, ["b", "a", spare, "b", "new"])
    values = schema_of(x=["a", "b"]).values(pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(coded)}))
    assert_array_equal(values[:, 0], [1, 0, NAN, 1, NAN] * copies)


@pytest.mark.parametrize("flags", [[True, False, False], [True] * 3, [False] * 3])
def test_flags_are_encoded_as_their_spellings_are(flags):
    schema = schema_of(
        both=[True, False],
        only_true=[True, True],
        reversed=pd.Categorical([True, False], [True, False]),
        number=[0.5, 2],
    )
    frame = pd.DataFrame(dict.fromkeys(schema.inputs, flags * 10))
    spelt = frame.astype(str).assign(number=frame.number.astype(float))
    assert_array_equal(schema.values(frame), schema.values(spelt))


def test_whole_numbers_keep_every_digit():
    for dtype in np.uint8, np.int16, np.int32, np.uint32:
        cells = np.full((20, 1), np.iinfo(dtype).max, dtype)
        assert (schema_of(x0=[1, 2]).values(cells).astype(np.int64) == cells).all()


@pytest.mark.parametrize("written", ["1", "+1.", "-.5e3", "INF", "-nan", "nan(1)", "1e", "0x1", "1_0", "1,0"])
def test_a_number_is_judged_alike_among_numbers_and_among_words(written):
    among_numbers, among_words = (parse_numbers(pa.array([written, other]))[0] for other in ("2", "two"))
    assert among_numbers.as_py() == among_words.as_py()
