"""What every Hedgerow estimator shares: checked settings, a digest, and saving."""

import struct
import zlib
from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .committee import Committee
from .errors import ModelFormatError
from .fitted import Fitted
from .schema import Schema
from .settings import MAPPING, NONE, Expected, check, whole

_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    StopIteration,
)


class Model(BaseEstimator):
    expected: ClassVar[dict[str, Expected]] = {
        "column_types": NONE | MAPPING,
        "random_state": NONE | whole(0, 2**63 - 1),
        "n_jobs": NONE | whole(-1024, 1024),
    }
    column_types: Mapping[str, str] | None
    random_state: int | None
    n_jobs: int | None
    fitted_: Fitted

    def check_settings(self) -> None:
        for name, value in self.get_params(deep=False).items():
            if isinstance(value, Model):
                value.check_settings()
            if name in self.expected:
                check(name, value, self.expected[name])

    @property
    def seed(self) -> int:
        return int(self.random_state or 0)

    @property
    def learned(self) -> Fitted:
        if "fitted_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self.fitted_

    @property
    def schema_(self) -> Schema:
        return self.learned.schema

    @property
    def committees_(self) -> tuple[Committee, ...]:
        return self.learned.committees

    @property
    def digest_(self) -> str:
        """A SHA-256 of what the model learned."""
        return self.learned.digest

    def to_bytes(self) -> bytes:
        return self.learned.to_bytes({"model": _describe(self)})

    def adopt(self, fitted: Fitted) -> Self:
        self.fitted_ = fitted
        return self


def from_bytes(data: bytes, name: str | None = None) -> Any:
    """The model that `to_bytes` saved. Errors begin with `name`, such as the file's."""
    prefix = f"{name}: " if name else ""
    try:
        fitted, description = Fitted.from_bytes(bytes(data))
        model = _rebuild(description["model"])
        model.check_settings()
        return model.adopt(fitted)
    except ModelFormatError as error:
        raise ModelFormatError(f"{prefix}{error}") from None
    except (*_MALFORMED, struct.error, zlib.error) as error:
        raise ModelFormatError(f"{prefix}The model is damaged: {error!r}") from error


def _describe(value: Any) -> Any:
    if isinstance(value, Model):
        kind = next(cls for cls in type(value).__mro__ if cls.__module__.startswith(f"{__package__}."))
        # The number of threads belongs to a machine, and must not change a model's bytes.
        names = [name for name in kind._get_param_names() if name != "n_jobs"]
        return {"kind": kind.__name__, "settings": {name: _describe(getattr(value, name)) for name in names}}
    if isinstance(value, Mapping):
        return {"pairs": [[_describe(key), _describe(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, BaseEstimator):
        raise ModelFormatError(
            f"A model made of {type(value).__name__} cannot be saved: "
            "that would take a pickle, and models are data"
        )
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else str(value)


def _rebuild(value: Any) -> Any:
    if isinstance(value, list):
        return [_rebuild(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {key: _rebuild(item) for key, item in value["pairs"]}
    package = import_module(str(__package__))
    kind = getattr(package, value["kind"]) if value["kind"] in package.__all__ else None
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise ModelFormatError(f"This Hedgerow has no model of the kind {value['kind']!r}: upgrade it")
    return kind(**{name: _rebuild(item) for name, item in value["settings"].items()})
