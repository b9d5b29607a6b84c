import os
import time

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from dask_cluster import noisy_table, wait_until
from table_files import saved

from hedgerow.ensemble.errors import DataError
from hedgerow.tasks.evaluation.holdout import Holdout
from hedgerow.tasks.evaluation.sides import sides_of
from hedgerow.tasks.reading import open_table, pieces, remembering, shelf, write_table

TEXT = "size,colour\n1.5,red\n,green\n3,red\n"


def test_a_partition_is_parsed_once_for_both_kinds_of_reading(tmp_path):
    path = saved(tmp_path, TEXT)
    table = open_table(path)
    (plain,), (kept,) = table.partitions, remembering.remembering(table).partitions
    expected = plain.read(), plain.read_compact()
    kept.read()
    os.remove(path)
    pd.testing.assert_frame_equal(kept.read(), expected[0])
    pd.testing.assert_frame_equal(kept.read_compact(), expected[1])


def test_nothing_is_kept_beyond_the_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "_SHARE_OF_MEMORY", 0)
    path = saved(tmp_path, TEXT)
    (partition,) = remembering.remembering(open_table(path)).partitions
    assert len(partition.read()) == 3
    os.remove(path)
    with pytest.raises(FileNotFoundError):
        partition.read()


@pytest.fixture
def split_file(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 100_000)
    return saved(tmp_path, "size,colour\n" + "".join(f"{row / 8},c{row % 7}\n" for row in range(40_000)))


@pytest.mark.parametrize("here", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "jsonl"])
def test_a_head_is_the_first_rows_wherever_the_table_is_kept(tmp_path, suffix, here):
    write_table([noisy_table(30_000)], path := tmp_path / f"rows.{suffix}")
    (partition,) = remembering.remembering(open_table(path), here).partitions
    pd.testing.assert_frame_equal(partition.head(100), partition.read().head(100))


def sizes(table):
    return [size for partition in table.partitions for size in partition.read()["size"]]


@pytest.mark.parametrize("remember", [lambda table: table, remembering.remembering])
def test_each_row_is_on_its_side_however_often_it_is_read(split_file, remember):
    table, holdout = remember(open_table(split_file)), Holdout(("size", "colour"))
    rows = pd.concat(partition.read() for partition in table.partitions)
    is_held = holdout.holds(rows)
    training, held_out = sides_of(table, holdout)
    for _ in range(2):
        assert sizes(training) == rows["size"][~is_held].tolist()
        assert sizes(held_out) == rows["size"][is_held].tolist()
    assert sizes(table) == rows["size"].tolist()


def test_only_the_held_out_rows_outlast_training(split_file):
    table = remembering.remembering(open_table(split_file))
    training, held_out = sides_of(table, Holdout(("size",)))
    n_training = len(sizes(training))
    os.remove(split_file)
    assert n_training + len(sizes(held_out)) == 40_000
    with pytest.raises(FileNotFoundError):
        sizes(table)


def test_reading_ahead_leaves_an_error_to_whoever_wants_the_rows(split_file):
    with open(split_file, "a") as file:
        file.write("1,red,spare\n")
    table = remembering.remembering(open_table(split_file))
    with remembering.reading_ahead(table):
        wait_until(lambda: len(table.shelf.parsed) == len(table.partitions) - 1)
        time.sleep(0.1)  # For it to reach the last.
    with pytest.raises(DataError, match="line 40002 has 3 cells"):
        sizes(table)


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (pa.binary_view(), b"a"),
        (pa.list_(pa.string_view()), ["a"]),
        (pa.list_(pa.string_view(), 2), ["a", "b"]),
        (pa.map_(pa.string_view(), pa.string_view()), [("name", "a")]),
        (pa.struct({"name": pa.string_view()}), {"name": "a"}),
    ],
)
def test_columns_stored_as_views_have_sides(tmp_path, kind, cell):
    stored = pa.table({"size": range(100), "view": pa.array([cell] * 100, kind)})
    pyarrow.parquet.write_table(stored, tmp_path / "rows.parquet")
    sides = sides_of(open_table(tmp_path / "rows.parquet"), Holdout(("size",)))
    assert [each for side in sides for each in side.partitions[0].read()["view"]] == [cell] * 100
