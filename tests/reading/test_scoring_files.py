"""Reading by a model's schema, and writing the results."""

import csv
import zipfile

import pandas as pd
import pyarrow.parquet
import pytest
from table_files import saved

from hedgerow.ensemble.errors import DataError, SettingsError
from hedgerow.ensemble.schema import Survey
from hedgerow.tasks.reading import open_table, read_table, write_table

SCHEMA = Survey.of_features(pd.DataFrame({"size": [0.5, 2], "code": ["1", "NA"]})).schema()
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\t=1"]


def test_the_schema_decides_and_other_columns_pass_through(tmp_path):
    text = 'id,code,size,note\n007,1.0,1.50,12\n008,1,NA,oops\n009,NA,003," a, b"\n'
    (partition,) = open_table(saved(tmp_path, text), schema=SCHEMA).partitions
    assert str(SCHEMA.values(partition.read()).tolist()) == "[[1.5, 0.0], [nan, 0.0], [3.0, 1.0]]"
    write_table(partition.read_with_verbatim()[1], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == text


@pytest.mark.parametrize(
    ("name", "text"), [("t.csv", "sise,code\n1,1\n"), ("t.jsonl", '{"sise": 1, "code": 1}')]
)
def test_a_missing_column_is_an_error(name, text, tmp_path):
    with pytest.raises(DataError, match=r"no column 'size'\. Did you mean 'sise'\? The model needs it"):
        open_table(saved(tmp_path, text, name), schema=SCHEMA)


def test_words_in_the_models_numeric_column_are_an_error(tmp_path):
    with pytest.raises(DataError, match="line 2: column 'size' holds 'big'"):
        open_table(saved(tmp_path, "size,code\nbig,1\n"), schema=SCHEMA).partitions[0].read()


def test_long_identifiers_with_gaps_keep_every_digit(tmp_path):
    keys = pd.array([2**62 + 1, None], "Int64")
    pd.DataFrame({"key": keys, "size": 1.0, "code": 1}).to_parquet(tmp_path / "in.parquet")
    (partition,) = open_table(tmp_path / "in.parquet", schema=SCHEMA).partitions
    for frame in (partition.read(), *partition.read_with_verbatim()):
        write_table(frame, tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [f"{2**62 + 1},1,1", ",1,1"]


def test_text_in_csv_cannot_run(tmp_path):
    harmless = ["-5", "+1.5e3", "-", "+", "a=b"]
    write_table(pd.DataFrame({"=name": FORMULAS + harmless, "n": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        written = [row[0] for row in csv.reader(file)]
    assert written == ["'" + text for text in ["=name", *FORMULAS]] + harmless


def test_text_in_xlsx_cannot_run(tmp_path):
    texts = [*FORMULAS[:4], "{=1+1}", "https://example.com"]
    write_table(pd.DataFrame({"=name": texts, "n": float("inf")}), tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet
    assert read_table(tmp_path / "out.xlsx")["=name"].tolist() == texts


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
def test_a_failed_run_leaves_the_old_file_and_nothing_else(suffix, tmp_path):
    def failing():
        yield pd.DataFrame({"a": [1]})
        raise RuntimeError("lost")

    path = tmp_path / f"out.{suffix}"
    path.write_text("old")
    with pytest.raises(RuntimeError, match="lost"):
        write_table(failing(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_parquet_takes_the_widest_type_of_its_parts(tmp_path):
    parts = [
        pd.DataFrame({"a": [1], "b": [None], "c": [1]}),
        pd.DataFrame({"a": [1.5], "b": ["x"], "c": ["y"]}),
    ]
    write_table(parts, tmp_path / "out.parquet")
    written = pd.read_parquet(tmp_path / "out.parquet").fillna("")
    assert written.to_dict("list") == {"a": [1, 1.5], "b": ["", "x"], "c": ["1", "y"]}


def test_parquet_loses_no_digit_on_the_way_to_the_widest_type(tmp_path):
    parts = [pd.DataFrame({"a": values}) for values in ([2**62 + 1], [], [0.5], [0.25], ["x"], [7])]
    write_table(parts, tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").a.tolist() == [str(2**62 + 1), "0.5", "0.25", "x", "7"]
    assert [path.name for path in tmp_path.iterdir()] == ["out.parquet"]


def test_parquet_has_dictionaries_only_for_columns_that_repeat(tmp_path):
    write_table(pd.DataFrame({"key": range(1000), "kind": ["a", "b"] * 500}), tmp_path / "out.parquet")
    group = pyarrow.parquet.read_metadata(tmp_path / "out.parquet").row_group(0)
    assert [group.column(place).has_dictionary_page for place in (0, 1)] == [False, True]


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(SettingsError, match=r"end its name in \.csv"):
        write_table([], tmp_path / "out.txt")
