import struct
import zlib
from datetime import date
from decimal import Decimal
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from customers import customers

from hedgerow.ensemble.errors import DataError
from hedgerow.tasks import read_table
from hedgerow.tasks.evaluation.hashing import hash_rows
from hedgerow.tasks.evaluation.holdout import MAX_MOMENTS, Holdout, Timeline

RULE = Holdout(("plan", "spend", "visits"))


def plain_python_holds(row, salt, fraction):
    """The rule in integers alone. Stored models depend on it, so this must never be edited to match."""
    mask, golden, state = 2**64 - 1, 0x9E3779B97F4A7C15, 0
    for value in row:
        if isinstance(value, str):
            bits = 0xFFF8 << 48 | zlib.crc32(value.encode())
        else:
            (bits,) = struct.unpack("Q", struct.pack("d", *struct.unpack("f", struct.pack("f", value))))
        state = (state ^ bits) * golden & mask
        state ^= state >> 29
    state = (state ^ zlib.crc32(salt.encode())) + golden & mask
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & mask
    state = (state ^ state >> 27) * 0x94D049BB133111EB & mask
    return state ^ state >> 31 < fraction * 2**64


def test_the_rule_is_the_one_written_in_plain_integers():
    table = customers(500)
    rows = table[list(RULE.columns)].itertuples(index=False)
    assert RULE.holds(table).tolist() == [plain_python_holds(row, "hedgerow", 0.2) for row in rows]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    "spellings",
    [
        [1, 1.0, "1", " 1.0 ", "1e0", True, "TRUE", np.int8(1), np.float32(1), Decimal("1.00")],
        [0, -0.0, "-0", False, "false"],
        [None, np.nan, -np.nan, pd.NA, pd.NaT, "", " "],
        [pd.Timestamp("2024-03-01"), "2024-03-01", date(2024, 3, 1), pd.Timestamp("2024-03-01T01:00+01:00")],
        ["café", " café"],
    ],
)
def test_a_value_hashes_by_its_meaning(spellings, exact):
    columns = [pd.Series([value], dtype=dtype) for value in spellings for dtype in (None, object, "category")]
    assert len({hash_rows(column.to_frame("x"), ["x"], exact=exact)[0] for column in columns}) == 1


def test_rows_keep_their_side_across_formats_orders_and_labels(tmp_path):
    table = customers(2000)
    table.loc[::7, ["visits", "plan"]] = None
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    table.astype({"spend": "float32", "visits": "Int16", "plan": "category"}).to_parquet(
        tmp_path / "t.parquet"
    )
    held = RULE.holds(table)
    for file in tmp_path.iterdir():
        assert np.array_equal(RULE.holds(read_table(file)), held), file.name
    assert np.array_equal(RULE.holds(table.iloc[::-1, ::-1].assign(churned="no", new=1)), held[::-1])


@pytest.mark.parametrize("keys", [np.arange(50_000), np.arange(50_000) + 10**15, np.arange(50_000) / 1024])
def test_regular_keys_are_held_out_evenly_and_salts_are_unrelated(keys):
    frame = pd.DataFrame({"id": keys})
    first, second = (Holdout((), key=("id",), salt=salt).holds(frame) for salt in "ab")
    assert first.reshape(10, -1).mean(axis=1) == pytest.approx(0.2, abs=0.025)
    assert (first & second).mean() == pytest.approx(0.04, abs=0.005)


@pytest.mark.parametrize("n_rows", [500, 3 * MAX_MOMENTS])
def test_the_time_cutoff_does_not_depend_on_partitions(n_rows):
    times = np.random.default_rng(0).uniform(1.6e9, 1.7e9, n_rows)
    timelines = [reduce(add, map(Timeline.of, np.array_split(times, parts))) for parts in (1, 2, 7)]
    (cutoff,) = {timeline.cutoff(0.2) for timeline in timelines}
    assert (times >= cutoff).mean() == pytest.approx(0.2, abs=0.001)
    assert all(len(timeline.rows) <= MAX_MOMENTS for timeline in timelines)


def test_a_time_holdout_names_a_value_that_is_no_time():
    with pytest.raises(DataError, match="'day' holds 'soon'"):
        Holdout((), time="day", cutoff=0).holds(pd.DataFrame({"day": ["2024-01-01", None, "soon"]}))


@pytest.mark.parametrize("copies", [1, 20])
def test_coded_strings_hash_as_plain_ones_do(copies):
    values = ["a", None, " 1 ", "", "2024-01-02", "a", "true"] * copies
    coded = pd.arrays.ArrowExtensionArray(pa.array(values).dictionary_encode())
    frames = (pd.DataFrame({"x": column}) for column in (coded, pd.array(values, dtype="str")))
    assert np.array_equal(*(hash_rows(frame, ["x"]) for frame in frames))
