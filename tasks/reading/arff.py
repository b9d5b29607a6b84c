"""Weka's ARFF files."""

import re
from collections.abc import Iterable

import pandas as pd

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}}]|%.*|[^\s,{{}}%]+""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def read_arff(lines: Iterable[str]) -> pd.DataFrame:
    types, rows = {}, []
    for line in lines:
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        if tokens and tokens[0].lower() == "@attribute":
            is_nominal = tokens[2] == "{"
            types[_unquote(tokens[1])] = (
                pd.CategoricalDtype([*map(_unquote, tokens[3:-1])])
                if is_nominal
                else "str"
                if tokens[2].lower() in ("string", "date")
                else float
            )
        elif tokens and tokens[0][0] != "@":
            rows.append([None if token == "?" else _unquote(token) for token in tokens])
    return pd.DataFrame(rows, columns=list(types), dtype=object).astype(types)
