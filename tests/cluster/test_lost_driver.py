"""A run that is cut short resumes from its checkpoint, and only if it is the same run."""

import os
import signal
import zipfile

import pytest
import s3fs
from dask_cluster import (
    digest_in_memory,
    fit_and_hang,
    fit_until_a_file_grows,
    learner,
    start_process,
    wait_until,
)

from hedgerow.tasks import fit


def resumed(model, data, checkpoint, client=None):
    """The model's digest, and the number of trees that it did not have to grow."""
    found = {}
    fit(
        model,
        data,
        "y",
        client=client,
        checkpoint=str(checkpoint),
        progress=lambda s, n, _: found.update({s: n}),
    )
    return model.digest_, found.get("resumed", 0)


def interrupt(model, data, checkpoint, after=3):
    def progress(stage, done, total):
        if (stage, done) == ("trees", after):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(model, data, "y", checkpoint=str(checkpoint), progress=progress)


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("bagging", signal.SIGKILL),
        ("adaboost", signal.SIGKILL),
        ("real", signal.SIGKILL),
        ("bagging", signal.SIGTERM),
        ("real", signal.SIGINT),
    ],
)
def test_the_driver_is_stopped(cluster, files, undisturbed, tmp_path, name, how):
    cluster.resize(2)
    checkpoint = tmp_path / "checkpoint"
    driver = start_process(fit_and_hang, cluster.address, name, files, str(checkpoint), 3)
    wait_until(checkpoint.with_suffix(".reached").exists)
    if how == signal.SIGKILL:
        wait_until(lambda: any(checkpoint.rglob("*.zip")))
    os.kill(driver.pid, how)
    driver.join()
    wait_until(cluster.is_idle)

    digest, recalled = resumed(learner(name), files, checkpoint, cluster.resize(3))
    assert digest == undisturbed(name)
    assert recalled >= 1 if how == signal.SIGKILL else recalled == 3
    assert not list(checkpoint.iterdir())


def test_a_driver_killed_as_it_writes_leaves_nothing_damaged(table, undisturbed, tmp_path, caplog):
    driver = start_process(fit_until_a_file_grows, "real", table, str(tmp_path))
    driver.join()
    assert driver.exitcode == -signal.SIGXFSZ
    assert any(path.is_file() for path in tmp_path.rglob("*"))

    assert resumed(learner("real"), table, tmp_path)[0] == undisturbed("real")
    assert "damaged checkpoint" not in caplog.text
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_on_s3(bucket, files, undisturbed):
    interrupt(learner("real"), files, f"{bucket}/runs")
    assert resumed(learner("real").set_params(n_jobs=1), files, f"{bucket}/runs") == (undisturbed("real"), 3)
    assert not s3fs.S3FileSystem(skip_instance_cache=True).find(bucket)


def test_other_rows_or_settings_start_afresh(table, undisturbed, tmp_path):
    interrupt(learner("adaboost"), table, tmp_path)
    relabelled = table.copy()
    relabelled.loc[(table.y == "low").idxmax(), "y"] = "high"
    expected = digest_in_memory(learner("adaboost"), relabelled)
    assert resumed(learner("adaboost"), relabelled, tmp_path) == (expected, 0)
    assert resumed(learner("adaboost").set_params(estimator__min_cases=3), table, tmp_path)[1] == 0
    assert resumed(learner("adaboost"), table, tmp_path) == (undisturbed("adaboost"), 3)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-30], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]]
)
def test_a_damaged_checkpoint_is_ignored(files, undisturbed, tmp_path, caplog, damage):
    interrupt(learner("real"), files, tmp_path)
    for path in tmp_path.rglob("*.zip"):
        path.write_bytes(damage(path.read_bytes()))
    assert resumed(learner("real"), files, tmp_path) == (undisturbed("real"), 0)
    assert "damaged checkpoint" in caplog.text


def test_a_gap_in_a_checkpoint_is_grown_again(table, tmp_path):
    model, counts = learner("real", 40), []
    expected = digest_in_memory(model, table)
    interrupt(model, table, tmp_path, after=30)
    for path in tmp_path.rglob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            trees = {name: archive.read(name) for name in archive.namelist() if name != "trees/20"}
        with zipfile.ZipFile(path, "w") as archive:
            for name, tree in trees.items():
                archive.writestr(name, tree)
    fit(model, table, "y", checkpoint=str(tmp_path), progress=lambda *report: counts.append(report[:2]))
    assert model.digest_ == expected
    assert [done for stage, done in counts if stage == "trees"] == list(range(29, 41))


def test_a_checkpoint_that_cannot_be_written_is_a_warning(files, tmp_path, caplog):
    (tmp_path / "file").touch()
    interrupt(learner("real"), files, tmp_path / "file" / "folder")
    assert "could not be written" in caplog.text
