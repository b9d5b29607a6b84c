"""A small table of customers, and ways to tell whether two files hold the same table."""

import numpy as np
import pandas as pd

from hedgerow.ensemble import C45Classifier
from hedgerow.tasks import fit
from hedgerow.tasks.reading import ReadOptions


def customers(n_rows=120, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer_id": random.permutation(n_rows) + 500,
            "age": random.integers(18, 80, n_rows),
            "balance": np.where(random.random(n_rows) < 0.1, np.nan, random.normal(0, 4000, n_rows).round(2)),
            "city": random.choice(["Zürich", "São Paulo", "Saint-Étienne", "NA"], n_rows),
            "zip": random.choice(["01234", "10001", "00501"], n_rows),
            "joined": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, n_rows), "D"),
            "active": random.random(n_rows) < 0.5,
        }
    )
    score = (table.balance.fillna(0) > 500) * 1 + (table.city == "Zürich") + (table.age > 50) + table.active
    return table.assign(plan=np.array(["None", "None", "basic", "gold", "gold"])[score])


def digest(source, target="plan", **options):
    return fit(C45Classifier(), source, target, read_options=ReadOptions(**options)).digest_


def saved(folder, text, name="table.csv", encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return str(path)
