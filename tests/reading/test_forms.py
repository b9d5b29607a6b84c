"""Files as people save them give the model of the clean table, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from table_files import customers, digest, saved

from hedgerow.ensemble import C45Classifier
from hedgerow.ensemble.errors import DataError, SettingsError
from hedgerow.tasks.reading import read_table, write_table

TABLE = customers()
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)


@pytest.fixture(scope="module")
def clean_digest():
    model = C45Classifier().fit(TABLE.drop(columns=["customer_id", "plan"]), TABLE.plan)
    assert model.get_n_leaves() > 5
    return model.digest_


def as_csv(table=TABLE, **settings):
    return table.to_csv(index=False, **settings)


def with_balance(spell, **settings):
    return as_csv(TABLE.assign(balance=TABLE.balance.map(spell, na_action="ignore")), **settings)


def zipped(*texts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for index, text in enumerate(texts):
            archive.writestr(f"{index}.csv", text)
    return data.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": as_csv(sep=";", decimal=","),
    "quoted decimal commas": as_csv(decimal=","),
    "tabs": as_csv(sep="\t"),
    "bars": as_csv(sep="|"),
    "Excel's sep line": "sep=;\n" + as_csv(sep=";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": as_csv(lineterminator="\r\n"),
    "CR": as_csv(lineterminator="\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Customers, by plan\n\n" + CLEAN,
    "padded title": "Customers,,,,,,,\nExported,2024-01-05,,,,,,\n,,,,,,,\n" + CLEAN,
    "title, semicolons and decimal commas": "Kunden, Stand Mai\n" + as_csv(sep=";", decimal=","),
    "underlined header": HEADER + re.sub(r"[^,\n]", "-", HEADER) + "".join(LINES),
    "empty rows": "\n" + HEADER + "\n   \n,,,,,,,\n".join(LINES) + "\n\n",
    "rows of commas": HEADER + ",,,,,,,\n".join(LINES),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": as_csv(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "a comma ends each line": CLEAN.replace("\n", ",\n"),
    "a comma ends each row": HEADER + "".join(LINES).replace("\n", ",\n"),
    "quoted line breaks": CLEAN.replace("Zürich", '"Zürich\r\n"'),
    "row numbers": TABLE.to_csv(),
    **{f"missing as {mark!r}": as_csv(na_rep=mark) for mark in (" ", "?", "NA", "n/a", "NULL", "#DIV/0!")},
    "thousands": with_balance("{:,.2f}".format),
    "German thousands": with_balance(lambda x: f"{x:,.2f} €".translate({44: 46, 46: 44}), sep=";"),
    "accounting": with_balance(lambda x: f"${x:.2f}" if x >= 0 else f"({-x:.2f})"),
    "whole numbers with a point": as_csv(TABLE.astype({"age": float})),
    **{
        form: as_csv(date_format=form)
        for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_model(form, tmp_path, clean_digest):
    assert digest(saved(tmp_path, FORMS[form])) == clean_digest


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zip", zipped),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed(suffix, compress, tmp_path, clean_digest):
    data = compress(CLEAN.encode())
    assert digest(saved(tmp_path, data, f"whole.csv.{suffix}")) == clean_digest
    with pytest.raises(DataError, match="cannot be decompressed"):
        read_table(saved(tmp_path, data[:-30], f"cut.csv.{suffix}"))


@pytest.mark.parametrize("suffix", ["tsv", "parquet", "jsonl", "xlsx"])
def test_other_formats(suffix, tmp_path, clean_digest):
    write_table(TABLE, tmp_path / f"table.{suffix}")
    assert digest(str(tmp_path / f"table.{suffix}")) == clean_digest


def test_workbook_with_a_title_notes_and_numbers_as_text(tmp_path, clean_digest):
    path = str(tmp_path / "book.xlsx")
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "See the next sheet")
        sheet = book.add_worksheet("Customers")
        sheet.write(0, 1, "Customers")
        for row, cells in enumerate(csv.reader(io.StringIO(CLEAN))):
            sheet.write_row(3 + row, 1, cells)
    assert digest(path) == clean_digest


def test_several_sheets_need_a_choice(tmp_path):
    path = str(tmp_path / "book.xlsx")
    with xlsxwriter.Workbook(path) as book:
        for year in (2023, 2024):
            sheet = book.add_worksheet(str(year))
            sheet.write_row(0, 0, ["year", "y"])
            sheet.write_row(1, 0, [year, "a"])
    with pytest.raises(DataError, match=r"several sheets.*Set sheet to one of \['2023', '2024'\]"):
        read_table(path)
    assert read_table(path, sheet="2024").year.tolist() == [2024]


AMBIGUOUS = {
    "a;b\n1,234;x\n2,500;y\n": ("'1,234' in column 'a'.*Set decimal", {"decimal": ","}, [1.234, 2.5]),
    "a;b\n1.234;x\n2.500;y\n": ("'1.234' in column 'a'.*Set decimal", {"decimal": ","}, [1234, 2500]),
    "a,b\n01/02/2024,x\n": (
        "'01/02/2024' in column 'a'.*Set date_format",
        {"date_format": "%d/%m/%Y"},
        [pd.Timestamp("2024-02-01")],
    ),
    "a,b\n1,x\n\n2,x\nten,y\n": (
        "line 5: column 'a' holds 'ten' where a number.*column_types",
        {"column_types": {"a": "category"}},
        ["1", "2", "ten"],
    ),
    'a,b\n1,"x\ny"\n2,x\nlost,y\n': (
        "line 5: column 'a' holds 'lost'.*missing",
        {"missing": ["lost"]},
        [1, 2],
    ),
    'a,b\n1.234,"1,2"\n2.500,"3,4"\n': (
        "'1.234' in column 'a'.*Set decimal",
        {"decimal": ".", "column_types": {"b": "category"}},
        [1.234, 2.5],
    ),
    'a,b\n1,"Hi\n2,x\n3,"Bye\n': ("line 2 opens a quote that is never closed", {"quote": ""}, [1, 2, 3]),
    'a,b\n1,"x"\n2,"cut sho': ("line 3 opens a quote that is never closed", {"quote": ""}, [1, 2]),
    "5.1,x\n4.9,y\n": ("row 1 should name the columns.*Set header", {"header": False}, [5.1, 4.9]),
    'a,b\n1,x\n2,"y\n3,z\n': ("line 3 opens a quote that is never closed.*quote", {"quote": ""}, [1, 2, 3]),
}


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_an_ambiguous_file_names_the_setting_that_resolves_it(text, tmp_path):
    message, setting, first_column = AMBIGUOUS[text]
    path = saved(tmp_path, text)
    with pytest.raises(DataError, match=rf"table\.csv.*{message}"):
        read_table(path)
    assert read_table(path, **setting).iloc[:, 0].dropna().tolist() == first_column


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells where the header has 3"),
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells where the header has 2"),
        ("t.csv", "a,b,a\n1,2,3\n", "2 columns are named 'a'"),
        ("t.csv", "", "is empty"),
        ("t.csv", bytes(range(256)), "is not readable text"),
        ("t.csv", 'a,b\n1,"' + "x" * 5_000_000 + '"\n', "line 2: column 'b' has more than 4,194,304 bytes"),
        ("t.csv", "x" * 20_000_000, "a row of more than"),
        ("t.csv.zip", zipped(CLEAN, CLEAN), "must hold one file"),
        ("t.parquet", CLEAN, "cannot be read as Parquet"),
        ("t.xlsx", CLEAN, "cannot be read as a spreadsheet"),
        ("t.jsonl", '{"a": 1}\n\n{"a": \n', "line 3 is not a JSON object"),
        ("t.jsonl", '{"a": 1}\n[1]\n', "line 2 is not a JSON object"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_by_name(name, content, message, tmp_path):
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read_table(saved(tmp_path, content, name))


def test_another_encoding_can_be_named(tmp_path):
    path = saved(tmp_path, "город,y\nМосква,1\n", encoding="cp1251")  # noqa: RUF001
    assert read_table(path, encoding="cp1251")["город"].tolist() == ["Москва"]


def test_damage_far_into_a_utf8_file_does_not_change_its_encoding(tmp_path):
    path = saved(tmp_path, ("a,b\n" + "é,1\n" * 30_000).encode() + b"\xe9,1\n")
    with pytest.raises(DataError, match="Set its encoding"):
        read_table(path)


def test_quotes_within_a_cell_are_text(tmp_path):
    path = saved(tmp_path, 'a,b\n1,5" nails\n\n2,he said "hi\n3,"two\nlines"\n')
    assert read_table(path).b.tolist() == ['5" nails', 'he said "hi', "two\nlines"]


def test_the_sample_may_end_inside_a_quoted_cell(tmp_path):
    path = saved(tmp_path, "a,b,c\n" + ('1,"' + "line\n" * 400 + '",2\n') * 600)
    assert read_table(path).c.tolist() == [2] * 600


def test_a_few_numbers_with_a_common_word_are_categories(tmp_path):
    path = saved(tmp_path, "doors,y\n" + "2,a\n3,b\n4,a\n5more,b\n" * 10)
    assert set(read_table(path).doors) == {"2", "3", "4", "5more"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"decimal": ";"}, "decimal must be"),
        ({"encoding": "base64"}, "encoding must be"),
        ({"column_types": {"agee": "category"}}, "Did you mean 'age'"),
        ({"column_types": {"age": "float"}}, "cannot be 'float'"),
    ],
)
def test_wrong_settings(settings, message, tmp_path):
    with pytest.raises(SettingsError, match=message):
        read_table(saved(tmp_path, CLEAN), **settings)
