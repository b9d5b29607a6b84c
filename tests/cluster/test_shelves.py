"""Workers keep what they have parsed from one pass over a table to the next."""

import gc
from pathlib import Path

import pytest
from dask_cluster import digest_in_memory, learner, wait_until, write_parts

from hedgerow.tasks import fit, map_partitions
from hedgerow.tasks.evaluation.holdout import Holdout
from hedgerow.tasks.evaluation.sides import sides_of
from hedgerow.tasks.mapping import shelves_on
from hedgerow.tasks.reading import open_table, shelf
from hedgerow.tasks.reading.remembering import remembering

HOLDOUT = Holdout(("b", "c"))


@pytest.fixture
def parts(table, tmp_path):
    return remembering(open_table(write_parts(table, tmp_path / "rows", 30)), here=False)


def count_rows(parts, client):
    return sum(map_partitions(len, parts, client=client))


def check_both_sides(table, parts, client):
    training, held_out = sides_of(parts, HOLDOUT)
    expected = digest_in_memory(learner("real"), HOLDOUT.training_rows(table))
    assert fit(learner("real"), training, "y", client=client).digest_ == expected
    assert count_rows(held_out, client) == HOLDOUT.holds(table).sum()


def test_files_are_read_once_and_nothing_stays(cluster, table, parts):
    def shelves():
        gc.collect()
        return len(shelf._shelves)

    client = cluster.resize(2)
    with shelves_on(client, parts):
        assert count_rows(parts, client) == len(table)
        for file in parts.files:
            Path(file.url).write_bytes(b"")
        check_both_sides(table, parts, client)
    wait_until(cluster.is_idle)
    wait_until(lambda: not any(client.run(shelves).values()))
    assert not parts.shelf.numbers()


def test_a_lost_shelf_is_read_again(cluster, table, parts):
    client = cluster.resize(2)
    with shelves_on(client, parts):
        count_rows(parts, client)
        cluster.kill()
        cluster.add()
        assert count_rows(parts, client) == len(table)
        check_both_sides(table, parts, client)
    wait_until(cluster.is_idle)


def test_early_partitions_that_nobody_has_do_not_wait_for_later_ones(cluster, table, parts):
    def forget_the_first(own):
        for number in range(20):
            own.parsed.pop(number, None)

    client = cluster.resize(2)
    with shelves_on(client, parts):
        count_rows(parts, client)
        client.run(forget_the_first, parts.shelf)
        assert count_rows(parts, client) == len(table)
