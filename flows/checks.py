"""Whether new data still looks like the champion's. A broken export stops the run before any fitting."""

from collections.abc import Collection, Iterator
from typing import Any

from ..ensemble.errors import DataError
from ..ensemble.schema.cells import evened
from ..tasks.evaluation.holdout import Holdout
from ..tasks.evaluation.profile import changed_types
from .settings import CheckSettings, Settings

SHOWN = 3


class DataCheckError(DataError):
    """The data differs from the champion's in a way that someone should look at."""


def check_columns(champion: dict[str, Any], target: Collection[str], columns: Collection[str]) -> None:
    """What the champion needs in order to be judged on this table."""
    if "holdout" not in champion:
        _stop(champion, ["it was not stored by train, so the rows that it learned from are unknown"])
    needed = dict.fromkeys([*champion["features"], *Holdout.from_dict(champion["holdout"]).needs])
    problems = [f"column {column!r} is lost" for column in needed if column not in columns]
    if list(target) != champion["target"]:
        problems.insert(0, f"the target was {', '.join(map(repr, champion['target']))}")
    _stop(champion, problems)


def check_profile(champion: dict[str, Any], profile: dict[str, Any], settings: Settings) -> None:
    """A change of type is taken as deliberate if the settings name the column's type."""
    earlier = champion["profile"]
    problems = [
        f"column {column!r} held {before} and now holds {after}"
        for column, before, after in changed_types(earlier, profile)
        if column in champion["features"] and column not in settings.column_types
    ]
    _stop(champion, [*_losses(earlier, profile, settings.checks), *problems])


def _losses(earlier: dict[str, Any], later: dict[str, Any], limits: CheckSettings) -> Iterator[str]:
    if later["rows"] < limits.min_rows_share * earlier["rows"]:
        yield f"labelled rows fell from {earlier['rows']:,} to {later['rows']:,} (checks.min_rows_share)"
    present = {evened(name) for name, rows in later["classes"].items() if rows}
    for name, rows in earlier["classes"].items():
        if rows and evened(name) not in present and not limits.allow_vanished_classes:
            yield f"class {name!r} had {rows:,} rows and has vanished (checks.allow_vanished_classes)"
    before, after = _missing_shares(earlier), _missing_shares(later)
    for what, share in after.items():
        if share > before.get(what, 1) + limits.max_missing_increase:
            yield f"missing {what} rose from {before[what]:.0%} to {share:.0%} (checks.max_missing_increase)"


def _missing_shares(profile: dict[str, Any]) -> dict[str, float]:
    shares = {f"values in {name!r}": column["missing"] for name, column in profile["columns"].items()}
    return {"labels": profile["unlabelled"] / (profile["unlabelled"] + profile["rows"]), **shares}


def _stop(champion: dict[str, Any], problems: list[str]) -> None:
    if problems:
        more = f"; and {len(problems) - SHOWN} more" if len(problems) > SHOWN else ""
        raise DataCheckError(
            f"the data does not match the champion of {champion['name']}, version {champion['version']}: "
            f"{'; '.join(problems[:SHOWN])}{more}. "
            "If that is meant, run once with --new-baseline, or use another name"
        )
