"""Workers die, freeze and join. Training ends with the undisturbed model, or with the cause."""

import os
import shutil
import signal
import threading
import time

import dask.config
import dask.dataframe as dd
import pytest
from dask_cluster import digest_in_memory, learner, wait_until, write_parts
from public_data import require

from hedgerow.ensemble.errors import DataError
from hedgerow.tasks import fit, map_partitions
from hedgerow.tasks.cluster import dask_team
from hedgerow.tasks.cluster.errors import ClusterError

ensembles = pytest.mark.parametrize("name", ["bagging", "adaboost", "real"])


class At:
    """A progress callback that does something once, and notes what it is told."""

    def __init__(self, stage, done, action):
        self.when, self.action, self.reports = (stage, done), action, []

    def __call__(self, stage, done, total):
        self.reports.append((stage, done, total))
        if (stage, done) == self.when:
            self.when = None
            self.action()

    def totals(self, stage):
        return [total for each, done, total in self.reports if each == stage and done == 1]


@ensembles
def test_one_worker_is_killed(cluster, files, undisturbed, caplog, name):
    progress = At("trees", 2, cluster.kill)
    model = fit(learner(name), files, "y", client=cluster.resize(3), progress=progress)
    assert model.digest_ == undisturbed(name)
    assert "was lost" in caplog.text
    first, again = progress.totals("encoding")
    assert again < first, "only the lost rows are encoded again"
    assert max(done for stage, done, _ in progress.reports if stage == "trees") == 6, "no tree is grown twice"


def test_a_worker_is_killed_when_rounds_share_a_trip(cluster, table, files, caplog):
    model, progress = learner("real", 40), At("trees", 20, cluster.kill)
    expected = digest_in_memory(model, table)
    assert fit(model, files, "y", client=cluster.resize(2), progress=progress).digest_ == expected
    assert "was lost" in caplog.text


@ensembles
def test_all_workers_are_killed(cluster, files, undisturbed, name):
    def replace_all():
        cluster.resize(0)
        cluster.add(2, wait=False)

    model = fit(learner(name), files, "y", client=cluster.resize(2), progress=At("trees", 2, replace_all))
    assert model.digest_ == undisturbed(name)


@pytest.mark.parametrize("stage", ["reading", "encoding"])
def test_a_worker_is_killed_before_training(cluster, files, undisturbed, stage):
    model = fit(learner("real"), files, "y", client=cluster.resize(2), progress=At(stage, 2, cluster.kill))
    assert model.digest_ == undisturbed("real")


@pytest.mark.parametrize("method", ["sample", "encode", "gather"])
def test_a_slow_survivor_does_not_disturb_the_next_attempt(bare_cluster, files, undisturbed, method):
    def delay(is_victim):
        from hedgerow.tasks.cluster.holder import Holder

        def delayed(*args, original=getattr(Holder, method)):  # noqa: B008
            setattr(Holder, method, original)
            if is_victim:
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(1)
            return original(*args)

        setattr(Holder, method, delayed)

    client = bare_cluster.resize(2)
    for is_victim, address in enumerate(client.nthreads()):
        client.run(delay, is_victim, workers=[address])
    assert fit(learner("real"), files, "y", client=client).digest_ == undisturbed("real")


def test_a_dask_frame_is_computed_again(cluster, table, undisturbed):
    data, progress = dd.from_pandas(table, npartitions=6), At("trees", 2, cluster.kill)
    model = fit(learner("real"), data, "y", client=cluster.resize(2), progress=progress)
    assert model.digest_ == undisturbed("real")


@ensembles
def test_a_worker_is_frozen(bare_cluster, files, undisturbed, caplog, name):
    client, progress = bare_cluster.resize(3), At("trees", 1, lambda: bare_cluster.freeze(1))
    with dask.config.set({"hedgerow.worker-timeout": "2s"}):
        assert fit(learner(name), files, "y", client=client, progress=progress).digest_ == undisturbed(name)
    assert "has been silent for over 2 s" in caplog.text


@ensembles
def test_a_new_worker_takes_a_share(cluster, table, files, monkeypatch, name):
    monkeypatch.setattr(dask_team, "_POLL_SECONDS", 0.02)
    at_work = []

    def work_done(dask_worker):
        actors = [actor.holder for actor in dask_worker.state.actors.values() if actor]
        return dask_worker.state.executed_count > 1 or any(h.shards and h.shards.shards for h in actors)

    def progress(stage, done, total):
        if stage == "trees" and done and sum(at_work) < 2:
            cluster.resize(2)
            time.sleep(0.02 * done)  # Leaves it time to get ready, even on a busy machine.
            at_work[:] = cluster.client.run(work_done).values()

    model = fit(learner(name, 30), files, "y", client=cluster.resize(1), progress=progress)
    assert at_work == [True, True]
    assert model.digest_ == digest_in_memory(learner(name, 30), table)


def test_training_waits_for_the_first_worker(bare_cluster, files, undisturbed):
    late = threading.Timer(0.3, bare_cluster.add)
    late.start()
    assert fit(learner("real"), files, "y", client=bare_cluster.client).digest_ == undisturbed("real")
    late.join()


def test_an_empty_cluster_is_an_error(bare_cluster, files):
    with dask.config.set({"hedgerow.wait-for-workers": "300ms"}), pytest.raises(ClusterError) as raised:
        fit(learner("real"), files, "y", client=bare_cluster.client)
    assert "for 0.3 s: it has no workers" in str(raised.value)


def test_a_cluster_of_frozen_workers_is_an_error(bare_cluster, files):
    client, progress = bare_cluster.resize(1), At("trees", 1, bare_cluster.freeze)
    patience = {"hedgerow.worker-timeout": "1500ms", "hedgerow.wait-for-workers": "1s"}
    with dask.config.set(patience), pytest.raises(ClusterError, match=r"no worker to offer.*been silent"):
        fit(learner("real"), files, "y", client=client, progress=progress)


def test_a_long_step_is_not_a_stall(cluster, table, caplog):
    with dask.config.set({"hedgerow.worker-timeout": "2s"}):
        assert list(map_partitions(lambda frame: time.sleep(3), table, client=cluster.resize(1))) == [None]
    assert "Carrying on" not in caplog.text


@pytest.mark.parametrize(("name", "is_dropped"), [("real", False), ("bagging", True)])
def test_a_paused_worker_is_dropped_only_if_tasks_wait_for_it(
    bare_cluster, files, undisturbed, caplog, name, is_dropped
):
    def pause(dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = 0.001

    def pause_one():
        address = min(client.nthreads())
        client.run(pause, workers=[address])
        time.sleep(2.2)

    client = bare_cluster.resize(2)
    with dask.config.set({"hedgerow.worker-timeout": "2s"}):
        model = fit(learner(name), files, "y", client=client, progress=At("trees", 0, pause_one))
    assert model.digest_ == undisturbed(name)
    assert ("paused for lack of memory" in caplog.text) == is_dropped


def test_work_that_kills_every_worker_is_given_up(bare_cluster, table, monkeypatch):
    monkeypatch.setattr(dask_team, "_MOST_LOSSES", 3)
    client = bare_cluster.resize(4)
    with pytest.raises(ClusterError, match="3 times at the same point"):
        fit(learner("real"), table, "y", client=client, keep=lambda _: os.kill(os.getpid(), signal.SIGKILL))


def test_rows_that_come_back_different_are_refused(cluster, table):
    def shuffled(frame):
        return frame.sample(frac=1, random_state=os.getpid())

    def replace_it():
        cluster.resize(0)
        cluster.add()

    with pytest.raises(DataError, match="changed during training"):
        fit(
            learner("real"),
            table,
            "y",
            client=cluster.resize(1),
            keep=shuffled,
            progress=At("trees", 1, replace_it),
        )
    wait_until(cluster.is_idle)


@ensembles
def test_the_s3_server_is_restarted(s3_server, bucket, bare_cluster, table, undisturbed, name):
    require(shutil.which("minio"), "MinIO, which keeps its buckets over a restart,")
    restart = threading.Timer(1, s3_server.start)

    def outage():
        s3_server.stop()
        bare_cluster.kill()  # Its rows must be read again while the server is down.
        restart.start()

    data, client = write_parts(table, f"{bucket}/rows", 7), bare_cluster.resize(2)
    progress = At("trees", 2, outage)
    model = fit(
        learner(name), data, "y", client=client, checkpoint=f"{bucket}/checkpoints", progress=progress
    )
    restart.join()
    assert model.digest_ == undisturbed(name)
