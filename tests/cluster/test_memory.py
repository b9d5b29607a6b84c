"""Tables that exceed memory."""

import subprocess
import sys
import tempfile

import numpy as np
import psutil
import pytest
from dask_cluster import learner

from hedgerow.tasks import fit
from hedgerow.tasks.cluster import memory
from hedgerow.tasks.cluster.errors import ClusterError
from hedgerow.tasks.cluster.memory import Disk, DiskShard, Memory, Room


@pytest.mark.parametrize("name", ["c45", "bagging", "adaboost", "real"])
def test_workers_with_no_room_stream_from_disk(bare_cluster, files, undisturbed, name):
    def leave_no_room():
        from hedgerow.tasks.cluster import holder, memory

        memory._USABLE, holder._BLOCKS_IN_MEMORY = 0.0, 2**15

    def shards_and_tasks(dask_worker):
        (actor,) = dask_worker.state.actors.values()
        return [type(shard) for shard in actor.holder.shards.shards], dask_worker.state.executed_count

    def progress(stage, done, total):
        if (stage, done) == ("trees", 1) and not seen:
            seen.extend(client.run(shards_and_tasks).values())
            bare_cluster.kill()

    client, seen = bare_cluster.resize(3), []
    client.run(leave_no_room)
    assert fit(learner(name), files, "y", client=client, progress=progress).digest_ == undisturbed(name)
    for kinds, tasks in seen:
        assert len(kinds) > 1 and set(kinds) == {DiskShard}
        assert tasks == 1, "replicates are grown across the shards"


def test_this_process_streams_too(files, undisturbed, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "_USABLE", 0.0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    mapped = []

    def progress(stage, done, total):
        if (stage, done) == ("trees", 2):
            mapped.extend(each.rss for each in psutil.Process().memory_maps() if str(tmp_path) in each.path)

    assert fit(learner("bagging"), files, "y", progress=progress).digest_ == undisturbed("bagging")
    assert set(mapped) == {0} and not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="sets a limit as Linux does")
@pytest.mark.parametrize(("limit", "is_heeded"), [(2**29, True), (2**20, False)])
def test_this_process_heeds_a_limit_that_it_has_not_passed(limit, is_heeded):
    script = f"""
import resource
resource.setrlimit(resource.RLIMIT_RSS, ({limit}, {limit}))  # Dask looks here and at the container.
from hedgerow.tasks.cluster.memory import Memory
print(Memory(None, None).limit)
"""
    assert (int(subprocess.check_output([sys.executable, "-c", script])) == limit) == is_heeded


def test_released_pages_leave_memory_and_keep_their_values(tmp_path):
    disk, process = Disk(str(tmp_path)), psutil.Process()
    array = disk.zeros(2**22, np.int64)
    array[:] = 7
    before = process.memory_info().rss
    disk.release()
    assert before - process.memory_info().rss > 0.9 * array.nbytes
    assert (array == 7).all()


def test_what_cannot_fit_is_refused_before_encoding(files, monkeypatch):
    monkeypatch.setattr(Memory, "room", lambda self: Room(free=2**30, spare=0, disk=1000))
    stages = set()
    with pytest.raises(ClusterError, match=r"6,000 rows need 1 MB .* 0 MB of memory and 0 MB of disk"):
        fit(learner("real"), files, "y", progress=lambda stage, *_: stages.add(stage))
    assert stages == {"reading"}


def test_histograms_that_cannot_fit_are_refused(files, monkeypatch):
    monkeypatch.setattr(Memory, "room", lambda self: Room(free=1000, spare=0, disk=2**40))
    with pytest.raises(ClusterError, match=r"Histograms of \d+ bins and 3 classes need"):
        fit(learner("real"), files, "y")
