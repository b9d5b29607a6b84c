"""Clusters as users start them, and the checks on their workers."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import dask.config
import psutil
import pytest
from dask_cluster import SMALL_SHARDS, learner, wait_until, write_parts
from distributed import Security
from s3_server import free_port, wait_for_port

from hedgerow.ensemble.errors import SettingsError
from hedgerow.tasks import fit, open_cluster
from hedgerow.tasks.cluster.errors import ClusterError


def listeners(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {each.laddr for each in process.net_connections() if each.status == "LISTEN"}
    return found


def family():
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def test_a_scheduler_and_workers_started_apart_with_tls(bucket, table, undisturbed, tmp_path):
    security, port = Security.temporary(), free_port()
    tls = {"ca_file": tmp_path / "cert.pem", "cert": tmp_path / "cert.pem", "key": tmp_path / "key.pem"}
    tls["cert"].write_text(security.tls_client_cert)
    tls["key"].write_text(security.tls_client_key)
    tls = {name: str(path) for name, path in tls.items()}
    options = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--protocol=tls"]
    options += [f"--tls-{name.replace('_', '-')}={path}" for name, path in tls.items()]
    address = f"tls://127.0.0.1:{port}"

    with ExitStack() as stack, dask.config.set(SMALL_SHARDS):
        worker = ["worker", address, "--no-nanny", "--nthreads=1"]
        processes = [
            subprocess.Popen([sys.executable, "-m", "dask", *command, *options], cwd=tmp_path)
            for command in (["scheduler", f"--port={port}"], worker, worker)
        ]
        for process in processes:
            stack.callback(process.wait)
            stack.callback(process.kill)
        wait_for_port(port)
        client = stack.enter_context(open_cluster(address, tls=tls))
        client.wait_for_workers(2)
        before = listeners(family())

        def no_port_is_opened(stage, done, total):
            assert done != total or listeners(family()) <= before

        data = write_parts(table, f"{bucket}/rows", 7)
        model = fit(learner("adaboost"), data, "y", client=client, progress=no_port_is_opened)
        assert model.digest_ == undisturbed("adaboost")

        with pytest.raises(ClusterError, match=r"scheduler was lost"):
            fit(learner("real", 5000), data, "y", client=client, progress=lambda *_: processes[0].kill())


def test_a_named_class_is_started_scaled_from_zero_and_closed(files, undisturbed):
    before, sizes = listeners(family()), set()
    quick = {"distributed.adaptive.interval": "50ms", "distributed.adaptive.wait-count": 5}
    with (
        dask.config.set(SMALL_SHARDS | quick),
        open_cluster(None, "distributed.LocalCluster", {"threads_per_worker": 1}, adapt=(0, 2)) as client,
    ):
        scheduler = client.cluster.scheduler
        assert not scheduler.workers

        def progress(stage, done, total):
            if stage == "trees":
                wait_until(lambda: len(scheduler.workers) == 2)
                sizes.add(frozenset(scheduler.workers))
                assert {each.ip for each in listeners(family()) - before} == {"127.0.0.1"}

        assert fit(learner("real"), files, "y", client=client, progress=progress).digest_ == undisturbed(
            "real"
        )
        assert len(sizes) == 1, "no worker is retired while it holds rows"
        wait_until(lambda: not scheduler.workers)
    assert listeners(family()) <= before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_closes_the_cluster_that_we_started(how):
    script = """
import signal, time
from hedgerow.tasks import open_cluster
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with open_cluster(workers=1) as client:
        print(flush=True)
        time.sleep(120)
except (KeyboardInterrupt, SystemExit):
    print(client.status)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as driver:
        driver.stdout.readline()
        children = psutil.Process(driver.pid).children(recursive=True)
        (os.killpg if how == signal.SIGINT else os.kill)(
            driver.pid, how
        )  # A terminal signals the whole group.
        output, errors = driver.communicate()
    assert output == "closed\n" and "Traceback" not in errors
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))


def test_a_worker_with_other_code_is_refused(bare_cluster, files):
    def pretend():
        from hedgerow.tasks.cluster import actor

        actor.code_version = lambda: "0.0.1"

    client = bare_cluster.resize(2)
    odd = min(client.nthreads())
    client.run(pretend, workers=[odd])
    with pytest.raises(
        ClusterError, match=f"{odd} cannot take part: it has Hedgerow 0.0.1, and the driver has"
    ):
        fit(learner("real"), files, "y", client=client)


def test_a_worker_without_hedgerow_is_named(bare_cluster, files):
    def uninstall():
        import sys

        sys.modules.update(dict.fromkeys(name for name in sys.modules if name.startswith("hedgerow")))

    client = bare_cluster.resize(1)
    client.run(uninstall)
    with pytest.raises(ClusterError, match=r"cannot take part: .*hedgerow"):
        fit(learner("real"), files, "y", client=client)


def test_a_worker_that_cannot_read_the_data_is_named(
    s3_server, bucket, bare_cluster, table, monkeypatch, caplog
):
    data = write_parts(table, f"{bucket}/rows", 1)
    secret = os.environ["AWS_SECRET_ACCESS_KEY"]
    bare_cluster.add()
    bare_cluster.add(
        environment={"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "HOME": "/nonexistent"}
    )
    with pytest.raises(ClusterError, match=r"cannot read s3://.*own credentials") as raised:
        fit(learner("real"), data, "y", client=bare_cluster.client)
    assert secret not in str(raised.value) + caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"address": "tcp://127.0.0.1:1", "workers": 2}, "cannot be combined"),
        ({"address": "tls://127.0.0.1:1"}, "need each other"),
        ({"adapt": (3, 1)}, "fewest and the most"),
        ({"cluster_class": "distributed.NoSuchCluster"}, "NoSuchCluster"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(SettingsError, match=message), open_cluster(**settings):
        pass


def test_a_scheduler_that_is_not_there_is_named():
    address = f"tcp://127.0.0.1:{free_port()}"
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "200ms"})
    with impatient, pytest.raises(ClusterError, match=f"scheduler at {address}"), open_cluster(address):
        pass


def test_workers_in_this_process(files, undisturbed):
    arguments = {"processes": False, "protocol": "inproc://", "host": None}
    with dask.config.set(SMALL_SHARDS), open_cluster(arguments=arguments, workers=3) as client:
        for name in ("bagging", "real"):
            assert fit(learner(name), files, "y", client=client).digest_ == undisturbed(name)


def test_a_class_that_fails_to_start_keeps_its_secrets():
    class Cloud:
        def __init__(self, api_token, region):
            raise RuntimeError(f"{api_token} is not valid in {region}")

    arguments = {"api_token": "hunter2hunter2", "region": "north"}
    with pytest.raises(ClusterError) as raised, open_cluster(cluster_class=Cloud, arguments=arguments):
        pass
    assert str(raised.value) == "Cannot start Cloud: *** is not valid in north"


def test_a_local_cluster_has_fewer_timers_unless_the_user_chose_them():
    def timers(dask_worker):
        return {name: timer.callback_time for name, timer in dask_worker.periodic_callbacks.items()}

    with dask.config.set({"distributed.admin.tick.interval": "70ms"}), open_cluster(workers=1) as client:
        (found,) = client.run(timers).values()
    assert "profile" not in found and found["tick"] == pytest.approx(70)
