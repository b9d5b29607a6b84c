"""Types belong to the table, however it is cut into files and partitions."""

import csv
import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_files import customers, digest, saved

from hedgerow.ensemble import C45Classifier
from hedgerow.ensemble.errors import DataError
from hedgerow.ensemble.schema import Survey
from hedgerow.tasks import fit
from hedgerow.tasks.filesystem import open_url
from hedgerow.tasks.reading import ReadOptions, open_table, pieces, read_table, sample, write_table


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1500)


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 20)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_any_cutting_gives_the_model_of_the_whole(suffix, tmp_path, small_pieces, small_sample):
    table = customers()
    table.loc[:40, "balance"] = np.nan
    table.loc[41:60, "balance"] = table.balance[41:61].round()
    write_table(table, tmp_path / f"whole.{suffix}")
    for index, (start, stop) in enumerate([(0, 0), (0, 3), (3, 41), (41, 41), (41, 61), (61, 120)]):
        part = table[start:stop].convert_dtypes()
        write_table(
            part.iloc[:, :: -1 if index > 1 else 1], tmp_path / "parts" / f"part.{index * 4}.{suffix}"
        )
    (tmp_path / "parts" / "_SUCCESS").touch()
    (tmp_path / "parts" / "README.md").write_text("notes")

    whole = read_table(tmp_path / f"whole.{suffix}")
    expected = C45Classifier().fit(whole.drop(columns="plan"), whole.plan)
    assert whole.balance.dtype == float
    assert expected.schema_.left_out == {"customer_id": "an identifier"}
    for source in (f"whole.{suffix}", "parts", f"parts/*.{suffix}"):
        model = fit(C45Classifier(), str(tmp_path / source), "plan")
        assert (model.schema_, model.digest_) == (expected.schema_, expected.digest_)


@settings(max_examples=12)
@given(
    cells=st.lists(st.text('ab,"\n', max_size=12), min_size=2, max_size=40),
    piece_bytes=st.integers(300, 900),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_cuts_respect_quoted_line_breaks(cells, piece_bytes, ending, tmp_path_factory):
    rows = [[cells[row % len(cells)] + "x", str(row), cells[-row % len(cells)] + "y"] for row in range(150)]
    text = io.StringIO()
    csv.writer(text, lineterminator=ending).writerows([["first", "number", "last"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_BYTES", piece_bytes)
        table = open_table(saved(tmp_path_factory.mktemp("cuts"), text.getvalue()))
    assert len(table.partitions) > 1
    assert (
        pd.concat(partition.read_with_verbatim()[1] for partition in table.partitions).to_numpy().tolist()
        == rows
    )


def test_a_cut_inside_a_cell_that_looks_like_rows_is_never_silent(tmp_path, small_pieces):
    path = saved(tmp_path, 'a,b\n1,x\n2,"' + "3,y\n" * 1000 + '"\n4,z\n')
    with pytest.raises(DataError, match="split to false"):
        read_table(path)
    assert read_table(path, split=False).a.tolist() == [1, 2, 4]


def test_a_late_stray_word_is_reported_with_its_line(tmp_path, small_pieces, small_sample):
    path = saved(tmp_path, "title\n\nsize,y,z\n" + "1.5,a,b\n" * 900 + "big,a,b\n")
    with pytest.raises(DataError, match="line 904: column 'size' holds 'big'"):
        read_table(path)


def test_late_windows_1252_and_late_categories(tmp_path, small_pieces, small_sample):
    path = saved(tmp_path, "a,b\n" + "1,NA\n" * 20_000 + "2,Café\n", encoding="cp1252")
    table = open_table(path, ReadOptions(split=False))
    assert set(table.partitions[0].read().b) == {"NA", "Café"}


def test_files_with_other_columns_are_refused(tmp_path):
    paths = [saved(tmp_path, "age,y\n1,a\n", "1.csv"), saved(tmp_path, "agee,y\n1,a\n", "2.csv")]
    with pytest.raises(DataError, match=r"1\.csv differs from the other files"):
        read_table(paths)


def test_a_json_key_that_appears_late(tmp_path, small_pieces, small_sample):
    path = saved(tmp_path, '{"a": 1}\n' * 300 + '{"a": 2, "b": 0.5}\n', "t.jsonl")
    with pytest.raises(DataError, match=r"column 'b'.*column_types"):
        read_table(path)
    assert read_table(path, column_types={"b": "numeric"}).b.dropna().tolist() == [0.5]


def test_partitioned_parquet_and_dictionary_order(tmp_path):
    table = customers().drop(columns="customer_id").assign(year=[2023] * 60 + [2024] * 60)
    table.to_parquet(tmp_path / "whole.parquet")
    reordered = table.astype(
        {"city": pd.CategoricalDtype(["unused", *sorted(set(table.city), reverse=True)])}
    )
    reordered.set_axis(range(0, 240, 2)).to_parquet(tmp_path / "years", partition_cols=["year"])
    assert read_table(tmp_path / "years").year.tolist() == table.year.tolist()
    assert digest(str(tmp_path / "years")) == digest(str(tmp_path / "whole.parquet"))


def test_parquet_is_cut_between_row_groups(tmp_path, small_pieces):
    pq.write_table(pa.table(customers()), tmp_path / "t.parquet", row_group_size=10)
    assert len(open_table(tmp_path / "t.parquet").partitions) == 4
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.parquet"), customers())


def test_lists_and_records_are_left_out(tmp_path):
    path = saved(tmp_path, '{"a": 1, "tags": ["x"], "more": {"b": 1}}\n{"a": 2, "tags": []}\n', "t.jsonl")
    left_out = Survey.of_features(read_table(path)).schema().left_out
    assert left_out == dict.fromkeys(["tags", "more"], "holds lists or records")


def test_compact_frames_encode_alike(tmp_path):
    table = customers().assign(city=lambda rows: rows.city.replace({"NA": " ", "Zürich": " São Paulo"}))
    (partition,) = open_table(saved(tmp_path, table.to_csv(index=False, quoting=csv.QUOTE_ALL))).partitions
    plain, compact = partition.read()[5:], partition.read_compact()[5:]
    schema = Survey.of(plain.drop(columns="plan"), plain.plan).schema()
    assert compact.city.dtype != plain.city.dtype
    assert Survey.of(compact.drop(columns="plan"), compact.plan).schema() == schema
    np.testing.assert_array_equal(schema.values(compact), schema.values(plain))
    np.testing.assert_array_equal(schema.labels(compact.plan), schema.labels(plain.plan))


def test_a_file_that_changes_is_noticed(tmp_path):
    table = open_table(saved(tmp_path, "a,b\n1,2\n"))
    saved(tmp_path, "a,b\n1,2\n3,4\n")
    with pytest.raises(DataError, match="changed while it was being read"):
        table.partitions[0].read()


def test_partitions_in_a_bucket_travel_without_rows(bucket, small_pieces):
    write_table(customers()[:60], f"{bucket}/rows/part.2.csv")
    write_table(customers()[60:], f"{bucket}/rows/part.10.parquet")
    table = open_table(f"{bucket}/rows")
    assert [file.url for file in table.files] == [
        f"{bucket}/rows/part.2.csv",
        f"{bucket}/rows/part.10.parquet",
    ]
    assert b"Paulo" not in pickle.dumps(table)
    ages = [age for partition in pickle.loads(pickle.dumps(table.partitions)) for age in partition.read().age]
    assert ages == customers().age.tolist()
    filesystem, path = open_url(table.files[0].url)
    assert table.files[0].version == filesystem.info(path)["ETag"].strip('"')
    with pytest.raises(DataError, match="does not exist"):
        open_table(f"{bucket}/nothing.csv")


def test_reading_imports_neither_dask_nor_scikit_learn(tmp_path):
    script = "import sys, hedgerow.tasks.reading as r; r.read_table(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", script, saved(tmp_path, "a,b\n1,2\n")], text=True
    )
    assert not {"dask", "distributed", "sklearn", "numba"} & set(modules.split())


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_fractions_can_be_declared_classes(suffix, tmp_path):
    path = str(tmp_path / f"t.{suffix}")
    write_table(customers().assign(plan=lambda rows: (rows.age > 50) + 0.5), path)
    with pytest.raises(DataError, match="continuous"):
        fit(C45Classifier(), path, "plan")
    model = fit(C45Classifier(column_types={"plan": "category"}), path, "plan")
    assert [str(label) for label in model.classes_] == ["0.5", "1.5"]


@pytest.mark.parametrize("gap", [3, 30])
def test_a_wide_file_is_cut_between_its_rows(tmp_path, monkeypatch, gap):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 20_000)
    table = pd.DataFrame(np.random.default_rng(0).integers(9, size=(20, 1000))).add_prefix("c")
    table["note"] = ("a paragraph," + "\n" * gap + "and another\n") * 100
    table.to_csv(tmp_path / "wide.csv", index=False)
    assert len(open_table(tmp_path / "wide.csv").partitions) > 3
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "wide.csv"), table.assign(note=table.note.str.strip())
    )
