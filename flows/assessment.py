"""What a stored version makes of labelled rows: its metrics, or its rules."""

from typing import Any

from ..ensemble.errors import DataError
from ..tasks.evaluation.census import add_up, take_census
from ..tasks.evaluation.contest import Contest, Contestant
from ..tasks.evaluation.holdout import Holdout
from ..tasks.evaluation.labels import Target
from ..tasks.evaluation.profile import drift
from ..tasks.reading import Partition
from ..tasks.store import Registry
from .inputs import cluster_for, open_data, pin_files, require_columns
from .settings import Settings
from .versions import load_contestant


def assess(settings: Settings, version: int | None, rows: str | None) -> dict[str, Any]:
    """`rows` is "all", "unseen", or None for "unseen" if the model was trained on one of the files."""
    registry = Registry(settings.store)
    manifest = registry.manifest(settings.model_name, version)
    contestant = load_contestant(registry, manifest)
    table = open_data(settings.data, settings, _types_of(manifest, contestant))
    weight = manifest["weight"] if manifest["weight"] in table.columns else None
    target = Target(tuple(manifest["target"]), weight)
    if rows is None:
        rows = "unseen" if _marks(pin_files(table)) & _marks(manifest["data"]["files"]) else "all"
    if rows == "all":
        contestant = Contestant(contestant.model)
    holdout = contestant.holdout or Holdout(tuple(manifest["features"]))
    require_columns(table, [*target.columns, *manifest["features"], *holdout.needs])
    with cluster_for(table, settings.cluster) as client:
        census = take_census(table, target, holdout, client)
        contest = Contest.between(target, sorted(census.classes), contestant)
        result = add_up(contest.judge, table.read_by(Partition.read_compact), client)
    if not result.challenger.rows:
        raise DataError(
            "the model may have learned from every one of these rows; --rows all scores them anyway"
        )
    return {
        "name": manifest["name"],
        "version": manifest["version"],
        "rows": rows,
        "metrics": contest.metrics(result),
        "drift": drift(manifest["profile"], census),
    }


def ruleset(registry: Registry, manifest: dict[str, Any]) -> Any:
    """Rules are simplified on rows that the tree learned from, so its training files must still be there."""
    from ..ensemble.explain import Ruleset

    contestant = load_contestant(registry, manifest)
    files = [file["url"] for file in manifest["data"]["files"]]
    table = open_data(files, Settings(read=manifest["settings"]["read"]), _types_of(manifest, contestant))
    target = Target(tuple(manifest["target"]), manifest["weight"])
    holdout = Holdout.from_dict(manifest["holdout"])
    sample = take_census(table, target, holdout, None).sample
    features, labels, _, _ = target.split(sample if manifest["folds"] else holdout.training_rows(sample))
    return Ruleset.of(contestant.model, features, labels)


def _types_of(manifest: dict[str, Any], contestant: Contestant) -> dict[str, str]:
    """The model's columns are read by its schema. Labels, keys and times are read as training read them."""
    set_by_hand = manifest["settings"]["column_types"]
    types = {column: set_by_hand[column] for column in manifest["target"] if column in set_by_hand}
    return types | {column.name: column.kind for column in contestant.model.schema_.columns}


def _marks(files: list[dict[str, Any]]) -> set[str]:
    """A file is recognised by its place or by its content. C4.5's .names files hold no rows."""
    return {file[mark] for file in files if not file["url"].endswith(".names") for mark in ("url", "content")}
