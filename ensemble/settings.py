"""Checks of estimators' parameters."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .errors import SettingsError


class Expected(NamedTuple):
    description: str
    holds: Callable[[Any], bool]

    def __or__(self, other: Expected) -> Expected:
        return Expected(
            f"{self.description} or {other.description}", lambda v: self.holds(v) or other.holds(v)
        )


def whole(low: int, high: float = np.inf) -> Expected:
    limits = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
    return Expected(f"a whole number {limits}", lambda v: _is(v, Integral) and low <= v <= high)


def above(low: float, at_most: float = 1e30) -> Expected:
    limit = f" and at most {at_most}" if at_most < 1e30 else ""
    return Expected(f"a number above {low}{limit}", lambda v: _is(v, Real) and low < v <= at_most)


def one_of(*options: str | None) -> Expected:
    return Expected(" or ".join(map(repr, options)), lambda v: isinstance(v, str | None) and v in options)


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


NONE = one_of(None)
FLAG = Expected("True or False", lambda v: isinstance(v, bool | np.bool_))
MAPPING = Expected("a dict", lambda v: isinstance(v, Mapping))
NOT_NEGATIVE = Expected("a number of at least 0", lambda v: _is(v, Real) and 0 <= v < np.inf)
MAX_FEATURES = NONE | one_of("sqrt", "log2") | whole(1) | above(0, 1)


def check(name: str, value: Any, expected: Expected) -> None:
    if not expected.holds(value):
        raise SettingsError(f"{name} must be {expected.description}, not {value!r}")


def count_features(max_features: str | float | None, n_features: int) -> int:
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        wanted = n_features**0.5 if max_features == "sqrt" else n_features.bit_length() - 1
    else:
        wanted = max_features if isinstance(max_features, Integral) else max_features * n_features
    return min(max(1, int(wanted)), n_features)


def class_index(setting: str, name: Any, classes: Sequence[Any]) -> int:
    """Names may be given as text, as a settings file must."""
    names = [str(each) for each in classes]
    if name in classes:
        return classes.index(name)
    if str(name) in names:
        return names.index(str(name))
    nearest = difflib.get_close_matches(str(name), names, 1, 0)[0]
    raise SettingsError(f"{setting} names {name!r}, which is not a class. The nearest is {nearest!r}")
