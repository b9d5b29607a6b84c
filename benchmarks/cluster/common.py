"""The generated table of these runs, and the tests' cluster of killable workers."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))

FEATURES = 28


def generated(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Normal float32 features, and two noisy, non-linear classes in `y`."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((FEATURES, n_rows), np.float32)
    score = x[0] * x[1] + np.sin(2 * x[2]) + abs(x[3]) - 0.8 + x[4:12].sum(axis=0) / 4
    y = score + random.standard_normal(n_rows, np.float32) / 2 > 0
    return pd.DataFrame(x.T, columns=[f"x{i}" for i in range(FEATURES)]).assign(y=y.astype(np.int8))


def write_generated(folder: str, n_rows: int, file_rows: int = 250_000) -> None:
    for number, start in enumerate(range(0, n_rows, file_rows)):
        frame = generated(min(file_rows, n_rows - start), seed=number)
        frame.to_parquet(f"{folder}/part.{number}.parquet", compression=None, use_dictionary=False)
