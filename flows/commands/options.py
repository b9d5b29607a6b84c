"""Arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from ...tasks.store import Registry
from ..settings import Settings, assignment, load_settings, merge


def add_model(
    parser: ArgumentParser, form: str = "NAME[@VERSION]", meaning: str = "the champion, or one version"
) -> None:
    """Gives `arguments.model`: a name, and a version or None."""
    parser.add_argument("model", type=_model, metavar=form, help=meaning)


def add_store(parser: ArgumentParser) -> None:
    parser.add_argument("--store", metavar="URL", help="a folder or s3:// URL (default: ./hedgerow-store)")
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings")


def add_data_options(parser: ArgumentParser) -> None:
    """How a table is read, and where the work runs."""
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to run on")
    parser.add_argument("--workers", type=int, metavar="N", help="start N worker processes; 0 for none")
    parser.add_argument(
        "--set",
        type=_setting,
        action="append",
        metavar="KEY=VALUE",
        help="any setting, such as read.delimiter=';' or model.n_estimators=200",
    )


def overrides(arguments: Namespace) -> dict[str, Any]:
    """The settings that the shared flags give."""
    flags = vars(arguments)
    given: dict[str, Any] = {}
    for setting in flags.get("set") or ():
        given = merge(given, setting)
    cluster = {"address": flags.get("cluster"), "workers": flags.get("workers")}
    return merge(given, {"store": arguments.store, "cluster": cluster})


def settings_of(arguments: Namespace, **given: Any) -> Settings:
    return load_settings(arguments.config, overrides(arguments), given)


def registry_of(arguments: Namespace) -> Registry:
    return Registry(settings_of(arguments).store)


def _model(text: str) -> tuple[str, int | None]:
    name, at, version = text.partition("@")
    if at and not version.isdecimal():
        raise ArgumentTypeError("a version is a number, as in churn@3")
    return name, int(version) if at else None


def _setting(text: str) -> dict[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError("write KEY=VALUE")
    depth = {"column_types": 1, "gate": 2}.get(key.partition(".")[0], -1)  # a column or class may have dots
    return assignment(key.strip().split(".", depth), value)
