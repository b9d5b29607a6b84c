from functools import cache

import dask.config
import pytest
from dask_cluster import SMALL_SHARDS, Cluster, digest_in_memory, learner, noisy_table, write_parts


@pytest.fixture(scope="package")
def _shared_cluster():
    cluster = Cluster()
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(_shared_cluster):
    """With healthy workers, or none."""
    with dask.config.set(SMALL_SHARDS):
        yield _shared_cluster


@pytest.fixture
def bare_cluster(cluster):
    """With no workers, for tests that start odd ones or damage them."""
    cluster.resize(0)
    yield cluster
    cluster.resize(0)


@pytest.fixture(scope="package")
def table():
    return noisy_table(6000)


@pytest.fixture(scope="package")
def files(table, tmp_path_factory):
    return write_parts(table, tmp_path_factory.mktemp("files"), 7)


@pytest.fixture(scope="package")
def undisturbed(table):
    """The digest of a learner, by name, when it is fitted in memory."""
    return cache(lambda name: digest_in_memory(learner(name), table))
