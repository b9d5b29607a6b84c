import pytest
from customers import command_json, customers


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEDGEROW_REPORT__ENABLED", "false")  # each takes half a second


@pytest.fixture
def train():
    """Writes a table as churn.csv, if one is given, and trains on that file."""

    def run(table=None, *words):
        if table is not None:
            (customers(table) if isinstance(table, int) else table).to_csv("churn.csv", index=False)
        return command_json(
            "train", "churn.csv", "--target", "churned", "--method", "c45", "--no-prefect", *words
        )

    return run
