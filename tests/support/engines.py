"""Runs exported models in their real engines."""

import sqlite3
from contextlib import closing
from importlib.util import find_spec

import duckdb
import numpy as np
import onnx
import pandas as pd
from public_data import require

from hedgerow.ensemble.export import to_onnx, to_sql
from hedgerow.ensemble.schema import text_of


def in_duckdb(query, X, table="rows"):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.execute("SET TimeZone = 'Asia/Kathmandu'")  # It must not matter.
        database.register(table, X)
        return database.execute(query).df()


def in_sqlite(query, X, table="rows"):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql(table, database, index=False)
        return pd.read_sql(query, database)


DATABASES = {"duckdb": in_duckdb, "sqlite": in_sqlite}


def sql_predictions(model, X, dialect):
    result = DATABASES[dialect](to_sql(model, "rows", dialect=dialect), X).iloc[:, X.shape[1] :]
    return result.to_numpy() if model.schema_.multi_label else result["prediction"].to_numpy()


def onnx_outputs(model, X):
    """The prediction, the probabilities and `unsupported`."""
    content, feed = to_onnx(model), {}
    onnx.checker.check_model(content, full_check=True)
    for column in model.schema_.columns:
        cells = X[column.name]
        if column.kind == "category":
            feed[column.name] = np.array(["" if pd.isna(cell) else text_of(cell) for cell in cells], object)
        elif column.kind == "date":
            feed[column.name] = (cells - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        else:
            feed[column.name] = cells.to_numpy(np.float64)
    return onnx_session(content).run(None, feed)


def onnx_session(content):
    require(find_spec("onnxruntime"), "ONNX Runtime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def check_onnx(model, X):
    """Returns which rows were marked."""
    prediction, probabilities, unsupported = onnx_outputs(model, X)
    np.testing.assert_array_equal(prediction[~unsupported], model.predict(X)[~unsupported])
    np.testing.assert_allclose(probabilities[~unsupported], model.predict_proba(X)[~unsupported], atol=1e-10)
    assert np.isnan(probabilities[unsupported]).all()
    return unsupported
