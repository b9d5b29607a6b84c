"""Generated tables, written in each format and read again."""

import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_files import saved

from hedgerow.tasks.reading import read_table, write_table

WORDS = st.text("aéж字 ,;'\"\\%{}|:.?\n", max_size=6).map(lambda middle: f"w{middle}z")
CELLS = {
    "whole": st.integers(-(10**12), 10**12),
    "real": st.floats(-1e300, 1e300).map(lambda number: float(f"{number:.15g}")),  # xlsx keeps 15 digits
    "word": WORDS,
    "day": st.datetimes(datetime.datetime(1950, 1, 1), datetime.datetime(2100, 1, 1)).map(
        lambda moment: moment.replace(microsecond=0)
    ),
}


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 8))
    columns = {"label": draw(st.lists(WORDS, min_size=n_rows, max_size=n_rows))}
    for name, cell in CELLS.items():
        columns[name] = [
            draw(cell),
            *draw(st.lists(cell | st.none(), min_size=n_rows - 1, max_size=n_rows - 1)),
        ]
    return pd.DataFrame(columns)


def rows_of(table):
    return [[None if pd.isna(cell) else cell for cell in row] for row in table.astype(object).to_numpy()]


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "parquet", "jsonl", "xlsx"])
@settings(max_examples=15)
@given(table=tables())
def test_formats_that_we_write(suffix, table, tmp_path_factory):
    path = tmp_path_factory.mktemp("trip") / f"t.{suffix}"
    write_table([table[:1], table[1:]], path)
    assert rows_of(read_table(path)) == rows_of(table)


def escaped(text, marks):
    return "".join("\\" + letter if letter in marks else letter for letter in text)


@given(table=tables(), is_sparse=st.booleans())
def test_arff(table, is_sparse, tmp_path_factory):
    def spell(cell):
        return "?" if cell is None else "'" + escaped(str(cell), "\\'").replace("\n", "\\n") + "'"

    types = ["{" + ",".join(map(spell, set(table.label))) + "}", "integer", "real", "string"]
    types.append("date 'yyyy-MM-dd HH:mm:ss'")
    lines = [f"@attribute {name} {kind}" for name, kind in zip(table, types, strict=True)] + ["@data"]
    for row in rows_of(table):
        stated = (f"{index} {spell(cell)}" for index, cell in enumerate(row) if cell != 0)
        lines.append("{" + ",".join(stated) + "}" if is_sparse else ",".join(map(spell, row)))
    assert rows_of(read_table(saved(tmp_path_factory.mktemp("trip"), "\n".join(lines), "t.arff"))) == rows_of(
        table
    )


@given(table=tables())
def test_c45(table, tmp_path_factory):
    def spell(cell):
        return "?" if cell is None else escaped(str(cell), "\\,|:?")

    folder = tmp_path_factory.mktemp("trip")
    table = table[["whole", "real", "word", "label"]].replace(r"\s+", " ", regex=True)
    classes = ", ".join(map(spell, set(table.label)))
    saved(folder, f"{classes}.\nwhole: continuous.\nreal: continuous.\nword: discrete 9.\n", "t.names")
    path = saved(folder, "".join(",".join(map(spell, row)) + ".\n" for row in rows_of(table)), "t.data")
    assert rows_of(read_table(path)) == rows_of(table)
