import os

import pandas as pd
import pytest
from table_files import saved

from hedgerow.tasks.reading import open_table, remembering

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
    monkeypatch.setattr(remembering, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(remembering, "_SHARE_OF_MEMORY", 0)
    path = saved(tmp_path, TEXT)
    (partition,) = remembering.remembering(open_table(path)).partitions
    assert len(partition.read()) == 3
    os.remove(path)
    with pytest.raises(FileNotFoundError):
        partition.read()
