import hashlib
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import mixed_table

from hedgerow.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    C45Classifier,
    RealAdaBoostClassifier,
    fitted,
    from_bytes,
)
from hedgerow.ensemble.errors import ModelFormatError

X, y = mixed_table(400)
HEADER = 44
MODELS = [
    C45Classifier(costs={"k1": {"k2": 4}}, class_weight={"k3": 2.5}),
    BaggingClassifier(C45Classifier(subsets=True), 2, calibrate=True),
    AdaBoostClassifier(C45Classifier(max_depth=2), 3),
    RealAdaBoostClassifier(n_estimators=2, max_depth=3),
]


def sealed(content, version=1):
    body = zlib.compress(content)
    return b"HEDGEROW" + struct.pack("<I", version) + hashlib.sha256(body).digest() + body


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_loaded_model_is_the_saved_one(model):
    data = model.fit(X, y).to_bytes()
    loaded = from_bytes(data)
    assert (repr(loaded), loaded.digest_, loaded.to_bytes()) == (repr(model), model.digest_, data)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a Hedgerow model"),
        (lambda data: b"\x80\x04" + data, "not a Hedgerow model"),
        (lambda data: data[:-1], "checksum"),
        (lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:], "checksum"),
        (lambda data: sealed(zlib.decompress(data[HEADER:]), version=2), "format version 2.*upgrade"),
        (
            lambda data: sealed(zlib.decompress(data[HEADER:]).replace(b"C45Classifier", b"C50Classifier")),
            "C50",
        ),
    ],
)
def test_a_damaged_or_newer_file_is_refused_by_name(damage, message):
    with pytest.raises(ModelFormatError, match=rf"^churn\.model: .*{message}"):
        from_bytes(damage(C45Classifier().fit(X, y).to_bytes()), "churn.model")


def test_a_model_past_the_limit_is_neither_saved_nor_loaded(monkeypatch):
    model = C45Classifier().fit(X, y)
    data = model.to_bytes()
    monkeypatch.setattr(fitted, "MAX_MODEL_BYTES", 1000)
    for action in model.to_bytes, lambda: from_bytes(data):
        with pytest.raises(ModelFormatError, match="limit"):
            action()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_fuzzed_content_with_a_true_checksum_is_refused_or_safe_to_run(model):
    """NUMBA_BOUNDSCHECK=1, with an empty NUMBA_CACHE_DIR, turns any stray read into an IndexError."""
    content, random = zlib.decompress(model.fit(X, y).to_bytes()[HEADER:]), np.random.default_rng(0)
    refused = 0
    for _ in range(600):
        damaged = bytearray(content)
        for place in random.integers(len(content), size=random.integers(1, 4)):
            damaged[place] = random.choice([0, 1, 2, 3, 127, 255, ord("9"), damaged[place] ^ 1])
        try:
            assert len(from_bytes(sealed(damaged)).predict(X)) == len(X)
        except ValueError:  # The refusal, or a column whose name or kind no longer fits the table.
            refused += 1
    assert 100 < refused < 550


@pytest.mark.parametrize("name", ["c45", "bagging", "adaboost", "real"])
def test_models_saved_in_format_1_still_give_their_answers(name):
    """Users have files like these, so they are never written again."""
    folder = Path(__file__).with_name("format-1")
    expected = json.loads((folder / "expected.json").read_text())[name]
    model = from_bytes((folder / f"{name}.bin").read_bytes())
    assert model.digest_ == expected["digest"]
    probabilities = model.predict_proba(pd.read_csv(folder / "rows.csv"))
    assert probabilities == pytest.approx(np.array(expected["probabilities"]), abs=1e-9)
