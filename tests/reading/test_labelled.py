import numpy as np
import pandas as pd
import pytest

from hedgerow.ensemble.errors import DataError, SettingsError
from hedgerow.tasks.filesystem import open_url, redact
from hedgerow.tasks.labelled import split_target

TABLE = pd.DataFrame({"x": [1, 2, 3, 4], "weight": [1, np.nan, 0, 2.5], "Churn": [1.0, np.nan, 0.0, 0.0]})


def test_unlabelled_and_weightless_rows_are_dropped():
    X, y, weights, n_unlabelled = split_target(TABLE, "Churn", "weight")
    assert (X.to_dict("list"), weights.tolist(), n_unlabelled) == ({"x": [1, 4]}, [1, 2.5], 1)
    assert (y.tolist(), y.dtype) == ([1, 0], np.int64)


def test_only_blank_text_is_no_label():
    _, y, _, n_unlabelled = split_target(TABLE.assign(Churn=["NA", "", None, "None"]), "Churn")
    assert (y.tolist(), n_unlabelled) == (["NA", "None"], 2)


def test_several_targets():
    X, y, _, _ = split_target(TABLE.assign(other=1), ["Churn", "other"])
    assert (list(X), y.shape) == (["x", "weight"], (3, 2))


def test_a_misspelt_target_gets_the_nearest_name():
    with pytest.raises(DataError, match=r"no column 'churned'. Did you mean 'Churn'"):
        split_target(TABLE, "churned")


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_bad_weights(weight):
    with pytest.raises(DataError, match="weight column 'weight' holds"):
        split_target(TABLE.assign(weight=weight), "Churn", "weight")


@pytest.mark.parametrize(
    "text",
    [
        "cannot reach ftp://me:hunter2/x@host/file",
        "https://host/a.csv?X-Amz-Signature=hunter2&part=1",
        "{'aws_secret_access_key': 'hunter2'}",
        "the key hunter2-from-the-environment was refused",
    ],
)
def test_secrets_are_redacted(text, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2-from-the-environment")
    assert "hunter2" not in redact(text)
    assert redact("s3://bucket/year=2024/tokens.csv") == "s3://bucket/year=2024/tokens.csv"


def test_keys_in_an_s3_url_are_refused_unseen():
    with pytest.raises(SettingsError, match="usual AWS sources") as refusal:
        open_url("s3://key:hunter2/x@bucket/rows.csv")
    assert "hunter2" not in str(refusal.value)
