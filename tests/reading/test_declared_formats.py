"""ARFF and C4.5 files, whose parsers are our own."""

import random

import numpy as np
import pandas as pd
import pytest
from public_data import shared
from scipy.io import arff
from table_files import saved

from hedgerow.ensemble.errors import DataError, HedgerowError
from hedgerow.tasks.reading import open_table, read_table

ARFF = """% A comment
@RELATION 'a, b'
@attribute 'first name' string
@attribute size integer [1,10]
@ATTRIBUTE seen date "dd/MM/yyyy HH:mm"
@attribute class { z, 'a, b', "it's",
    '?', unused }
@data
'line\\none\\'s', 1, "31/12/2020 23:59", 'a, b'  % trailing
?,?,?,'?'
{0 x, 1 2.5, 2 '01/02/2021 00:00'}
{1 ?, 2 ?, 3 "it's"}
"""
NAMES = """| A comment
good, very bad,
  a\\,b.

hours worked: continuous.  | note
code: ignore.
colour: discrete 5.
pension: none, ret.allw,
    other
"""
DATA = "40, 7, red, none, good.|1\n\n?,8,blue,ret.allw,very  bad\n3.,9,?,other,a\\,b.\n"


def cells(column):
    return [None if pd.isna(value) else value for value in column]


def test_arff(tmp_path):
    path = saved(tmp_path, ARFF, "t.arff")
    table = read_table(path)
    assert open_table(path).default_target == "class"
    assert cells(table["first name"]) == ["line\none's", None, "x", None]
    assert cells(table["size"]) == [1, None, 2.5, None]
    assert cells(table.seen) == [pd.Timestamp("2020-12-31 23:59"), None, pd.Timestamp("2021-02-01"), None]
    assert cells(table["class"]) == ["a, b", "?", "z", "it's"]
    assert list(table["class"].cat.categories) == ["z", "a, b", "it's", "?", "unused"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,1,?,y", "column 'class' holds 'y' where one of the declared values"),
        ("x,one,?,z", "column 'size' holds 'one' where a number"),
        ("x,1,z", "3 values where the header declares 4"),
        ("'x,1,?,z", "never closed"),
        ("{4 1}", "'4' is not the index"),
        ("x,1,?,z,{2}", "weights in braces"),
    ],
)
def test_a_bad_arff_row_is_named(row, message, tmp_path):
    with pytest.raises(DataError, match=f"t.arff, line 13: .*{message}"):
        read_table(saved(tmp_path, ARFF + row, "t.arff"))


@pytest.mark.parametrize("name", ["iris", "diabetes", "segment", "hypo"])
def test_arff_agrees_with_scipy(name):
    path = shared(f"data/uci27/{name}.arff")
    theirs, _ = arff.loadarff(path)
    for (_, ours), field in zip(read_table(path).items(), theirs.dtype.names, strict=True):
        if ours.dtype == "category":
            assert [value or "?" for value in cells(ours)] == [value.decode() for value in theirs[field]]
        else:
            np.testing.assert_array_equal(ours, theirs[field])


def test_c45(tmp_path):
    names, data = saved(tmp_path, NAMES, "t.names"), saved(tmp_path, DATA, "t.data")
    saved(tmp_path, DATA, "t.test")
    for source in (names, data, tmp_path):
        table = read_table(source)
        assert cells(table["hours worked"]) == [40, None, 3]
        assert cells(table.colour) == ["red", "blue", None]
        assert list(table.pension.cat.categories) == ["none", "ret.allw", "other"]
        assert cells(table["class"]) == ["good", "very bad", "a,b"]
    assert [file.url for file in open_table(data).files] == [data, names]


def test_c50_names_its_target(tmp_path):
    saved(tmp_path, "ill.\nill: yes, no.\nborn: date.\nname: label.\n", "t.names")
    path = saved(tmp_path, "no,1999/12/31,Ann\n", "t.data")
    assert open_table(path).default_target == "ill"
    assert read_table(path).born.tolist() == [pd.Timestamp("1999-12-31")]


def test_a_names_file_that_is_only_prose(tmp_path):
    saved(tmp_path, "1. Title: Irises\n\nThey were measured in 1935\n", "t.names")
    path = saved(tmp_path, "5.1,a\n4.9,b\n", "t.data")
    with pytest.raises(DataError, match="set format to 'csv'"):
        read_table(path)
    assert read_table(path, format="csv", header=False).x0.tolist() == [5.1, 4.9]


SEEDS = {
    "t.arff": ARFF,
    "t.names": NAMES,
    "t.data": DATA,
    "t.csv": 'Title\nid;a;b;c\n1;1,5;"x\n""y""";31.12.2020\n2;?;z;01.02.2021\n3;2,5;;\n',
    "t.jsonl": '{"a": 1, "b": "x", "c": [1], "d": true}\n{"a": "NA", "b": null, "e": "2020-01-01"}\n',
}
SPLINTERS = [
    *(bytes([byte]) for byte in b"\"'\\{}[],;:.|%?@ \t\r\n\0\xff-e9"),
    b"9" * 30,
    b"\\ud800",
    b"\xef\xbb\xbf",
]


def damaged(data, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        stop = start + chance.choice([0, 0, 1, 3, 20, len(data)])
        data = data[:start] + chance.choice([*SPLINTERS, b"", data[stop : stop + 20]]) + data[stop:]
    return data


@pytest.mark.parametrize("name", SEEDS)
def test_damage_gives_a_table_or_a_message(name, tmp_path, attempts=100):
    for other, text in SEEDS.items():
        saved(tmp_path, text, other)
    outcomes = set()
    for seed in range(attempts):
        path = saved(tmp_path, damaged(SEEDS[name].encode(), random.Random(seed)), name)
        try:
            outcomes.add(type(read_table(path)))
        except HedgerowError as error:
            outcomes.add(type(error))
    assert outcomes == {pd.DataFrame, DataError}
