"""Real files train from the command line with no settings but the target."""

import pytest
from customers import command_error, command_json
from public_data import shared

from hedgerow.tasks import Registry
from hedgerow.tasks.reading import open_table


def train(path, store, *words):
    command_json("train", path, "--name", "m", "--method", "c45", "--no-prefect", "--store", store, *words)
    return Registry(str(store)).load("m").schema_


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [
        ("golf.names", 2),
        ("crx.data", 2),
        ("hypo.data", 4),
        ("labor-neg.data", 2),
        ("vowel-quoted.arff", 11),
        ("breast-w-ranges.arff", 2),
    ],
)
def test_files_that_declare_their_class(name, n_classes, tmp_path):
    schema = train(shared(f"data/forms/{name}"), tmp_path)
    assert (len(schema.classes), schema.left_out) == (n_classes, {})


def test_telco(tmp_path):
    schema = train(shared("data/forms/telco-churn.csv"), tmp_path, "--target", "Churn")
    assert {column.name: column.kind for column in schema.columns}["TotalCharges"] == "numeric"
    assert schema.left_out == {"customerID": "an identifier"}


def test_text_is_recognised(tmp_path):
    schema = train(shared("data/forms/ReutersCorn-train.arff"), tmp_path)
    assert {"corn", "tonnes of"} <= {feature.term for feature in schema.features}


def test_several_labels(tmp_path):
    path = shared("data/forms/medical-sparse.arff")
    labels = open_table(path).columns[-45:]
    targets = [word for label in labels for word in ("--target", label)]
    schema = train(
        path,
        tmp_path,
        *targets,
        "--method",
        "real",
        "--set",
        "model.n_estimators=2",
        "--set",
        "holdout.folds=2",
    )
    assert (schema.multi_label, schema.classes) == (True, labels)


def test_a_file_with_no_class(tmp_path):
    path = shared("data/forms/appleStocks2011.arff")
    assert "continuous" in command_error("train", path, "--no-prefect", "--store", tmp_path)
