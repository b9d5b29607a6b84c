import os
import tempfile

from hypothesis import settings

# Set before Prefect or botocore is imported, and inherited by every process that a test starts.
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_HOME=tempfile.mkdtemp(prefix="hedgerow-prefect-"),
    AWS_EC2_METADATA_DISABLED="true",
)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

pytest_plugins = ["s3_server", "prefect_server"]

_SLOW_FOLDERS = {"flows", "trees", "cluster", "boosting", "store"}


def pytest_collection_modifyitems(items):
    """The slowest go first, or one process would still be at them long after the other had finished."""
    items.sort(key=lambda item: item.path.parent.name not in _SLOW_FOLDERS)
