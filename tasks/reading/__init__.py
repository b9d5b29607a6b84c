"""Tables from files."""

import pandas as pd


def read_table(source: str) -> pd.DataFrame:
    from .arff import read_arff

    with open(source, encoding="utf-8-sig") as lines:
        return read_arff(lines)
