"""The settings of a run: one validated model, from a TOML file, the environment and flags."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ..ensemble.errors import SettingsError
from ..tasks.filesystem import open_url
from ..tasks.store import check_name

PREFIX = "HEDGEROW_"
METHODS = ("auto", "c45", "bagging", "adaboost", "real")
# Settings that name files. In a settings file, they are relative to that file.
PATHS = (
    "data",
    "store",
    "score.data",
    "score.out",
    "cluster.tls.ca_file",
    "cluster.tls.cert",
    "cluster.tls.key",
)


def refuse_unknown(keys: Iterable[str], known: Iterable[str], table: str = "") -> None:
    known = sorted(known)
    for key in keys:
        if key not in known:
            near = get_close_matches(str(key), known, 1)
            advice = f"did you mean {table + near[0]!r}?" if near else f"the choices are {', '.join(known)}"
            raise SettingsError(f"unknown setting {table + str(key)!r}; {advice}")


def _as_list(value: Any) -> Any:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Share = Annotated[float, Field(ge=0, le=1)]
MetricName = Literal["log_loss", "brier", "error", "balanced_error", "macro_f1", "roc_auc"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class HoldoutSettings(Table):
    key: Names = ()
    time: str | None = None
    fraction: float = Field(default=0.2, gt=0, lt=1)
    salt: str = "hedgerow"
    folds: int = Field(default=10, ge=2)


class GateSettings(Table):
    metric: MetricName = "log_loss"
    guards: tuple[MetricName, ...] = ("error", "macro_f1")
    min_gain: float = Field(default=0.0, allow_inf_nan=False)
    significant: bool = False
    min_recall: dict[str, Share] = {}
    min_precision: dict[str, Share] = {}


class CheckSettings(Table):
    min_rows_share: Share = 0.5
    max_missing_increase: Share = 0.2
    allow_vanished_classes: bool = False


class TlsSettings(Table):
    ca_file: str
    cert: str
    key: str


class ClusterSettings(Table):
    address: str | None = None
    cluster_class: str | None = Field(default=None, alias="class")
    arguments: dict[str, Any] = Field(default={}, repr=False)
    workers: int | None = Field(default=None, ge=0)
    adapt: tuple[int, int] | None = None
    tls: TlsSettings | None = None


class ScoreSettings(Table):
    data: Names = ()
    out: str | None = None
    version: int | None = Field(default=None, ge=1)
    keep: Names | None = None
    explain: bool = False


class ReportSettings(Table):
    enabled: bool = True
    show_rows: bool = False


class Settings(Table):
    data: Names = ()
    target: Names = ()
    name: Annotated[str, AfterValidator(check_name)] | None = None
    store: str = Field(default="hedgerow-store", min_length=1)
    method: Literal[METHODS] = "auto"  # pyright: ignore[reportInvalidTypeForm]
    weight: str | None = None
    ignore: Names = ()
    column_types: dict[str, str] = {}
    read: dict[str, Any] = {}  # checked against ReadOptions
    model: dict[str, Any] = {}  # checked against the estimator's parameters
    holdout: HoldoutSettings = HoldoutSettings()
    gate: GateSettings = GateSettings()
    checks: CheckSettings = CheckSettings()
    cluster: ClusterSettings = ClusterSettings()
    report: ReportSettings = ReportSettings()
    score: ScoreSettings = ScoreSettings()

    @model_validator(mode="after")
    def _keep_labels_out_of_the_holdout_rule(self) -> Settings:
        if overlap := set(self.target) & {*self.holdout.key, self.holdout.time}:
            raise SettingsError(f"the target {min(overlap)!r} cannot decide which rows are held out")
        return self

    @property
    def model_name(self) -> str:
        """The name that was set, or else the data's: `exports/churn/*.csv` trains `churn`."""
        if self.name:
            return self.name
        if not self.data:
            raise SettingsError("name the model, or a settings file that does")
        fixed = [part for part in re.split(r"[/\\]", self.data[0].partition("?")[0]) if part[:1] not in "*."]
        stem = re.split(r"[.*\[]", fixed[-1])[0] if fixed else ""
        return re.sub(r"[^A-Za-z0-9_]+", "-", stem)[:100].strip("-_") or "model"


def load_settings(
    config: str | os.PathLike[str] | None = None, *layers: Mapping[str, Any] | None
) -> Settings:
    """Each layer overrides the ones before it, the environment and the file. None means not given."""
    merged: dict[str, Any] = {}
    for layer in (_from_file(os.fspath(config)) if config else {}, _from_environment(), *layers):
        merged = merge(merged, layer or {})
    _check_keys(merged, Settings)
    try:
        return Settings.model_validate(merged)
    except ValidationError as invalid:
        # Pydantic's own message repeats the value, which may be a secret.
        error = invalid.errors()[0]
        cause = error.get("ctx", {}).get("error")
        place = ".".join(map(str, error["loc"]))
        raise SettingsError(str(cause) if cause else f"setting {place!r}: {error['msg']}") from None


def _check_keys(given: Mapping[str, Any], table: type[BaseModel], prefix: str = "") -> None:
    fields = {field.alias or name: field.annotation for name, field in table.model_fields.items()}
    refuse_unknown(given, fields, prefix)
    for key, value in given.items():
        for option in (fields[key], *getattr(fields[key], "__args__", ())):
            if isinstance(value, Mapping) and isinstance(option, type) and issubclass(option, Table):
                _check_keys(value, option, f"{prefix}{key}.")


def _from_file(url: str) -> dict[str, Any]:
    files, path = open_url(url)
    try:
        settings = tomllib.loads(str(files.read_text(path, encoding="utf-8-sig")))
    except FileNotFoundError:
        raise SettingsError(f"there is no settings file {url}") from None
    except ValueError as error:
        raise SettingsError(f"{url} is not TOML in UTF-8: {error}") from None

    def anchored(value: Any) -> Any:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        if not isinstance(value, str) or "://" in value or os.path.isabs(os.path.expanduser(value)):
            return value
        beside = os.path.normpath(os.path.join(os.path.dirname(path), value))
        return files.unstrip_protocol(beside) if "://" in url else beside

    settings.setdefault("store", Settings.model_fields["store"].default)
    for dotted in PATHS:
        *tables, key = dotted.split(".")
        table: Any = settings
        for name in tables:
            table = table.get(name) if isinstance(table, dict) else None
        if isinstance(table, dict) and key in table:
            table[key] = anchored(table[key])
    return settings


def _from_environment() -> dict[str, Any]:
    """HEDGEROW_STORE sets `store`, and HEDGEROW_CLUSTER__ADDRESS sets `address` in the table `cluster`."""
    settings: dict[str, Any] = {}
    for variable, text in os.environ.items():
        keys = variable.removeprefix(PREFIX).lower().split("__")
        # Kubernetes and test suites set variables with this prefix too.
        if variable.startswith(PREFIX) and text and (len(keys) > 1 or keys[0] in Settings.model_fields):
            settings = merge(settings, assignment(keys, text))
    return settings


def assignment(keys: list[str], text: str) -> dict[str, Any]:
    """A setting that was typed as text. Lists, and values that no field gives a type, are read as TOML."""
    value: Any = text
    if text.startswith(("[", "{")) or keys[0] in ("model", "read") or "arguments" in keys:
        with suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"value = {text}")["value"]
    for key in reversed(keys):
        value = {key: value}
    return value


def merge(base: Mapping[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in layer.items():
        if isinstance(value, Mapping):
            merged[key] = merge(below if isinstance(below := merged.get(key), Mapping) else {}, value)
        elif value is not None:
            merged[key] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return merged
