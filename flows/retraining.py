"""The steps of `train`, with or without Prefect."""

import hashlib
import json
import logging
import platform
from dataclasses import replace
from importlib import metadata
from typing import Any

from ..ensemble.errors import SettingsError
from ..tasks import fit
from ..tasks.evaluation.census import take_census
from ..tasks.evaluation.contest import Contestant
from ..tasks.evaluation.cross_validation import cross_validate
from ..tasks.evaluation.holdout import Holdout
from ..tasks.evaluation.identity import identifying_columns
from ..tasks.evaluation.labels import Target
from ..tasks.evaluation.profile import profile
from ..tasks.evaluation.sides import sides_of
from ..tasks.mapping import shelves_on
from ..tasks.reading.remembering import reading_ahead, remembering
from ..tasks.store import Entry, History, Registry
from ..tasks.store.records import now
from . import gate
from .checks import check_columns, check_profile
from .estimators import estimator_to_train, plain_parameters
from .failures import explain
from .inputs import cluster_for, open_data, pin_files, require_columns, wants_cluster
from .report import REPORT, version_report
from .settings import Settings
from .trial import Trial
from .versions import OUT_OF_FOLD, decision, describe
from .watching import Watcher, redacted

CLUSTER_BYTES = 2 << 20  # smaller tables are trained before a local cluster would have started
DECISIVE = {"method", "model", "weight", "ignore", "column_types", "read", "holdout", "gate"}
PACKAGES = ("hedgerow", "numpy", "numba", "pandas", "pyarrow", "scikit-learn", "dask", "prefect")


class Retraining:
    """One run. Making it checks the settings against the table's columns, and changes nothing."""

    def __init__(self, settings: Settings, force: bool = False, new_baseline: bool = False) -> None:
        if not settings.data:
            raise SettingsError("there is no data to train on: name it, or a settings file that does")
        self.settings, self.name = settings, settings.model_name
        self.force, self.new_baseline = force or new_baseline, new_baseline
        rule = settings.holdout
        self.column_types = dict.fromkeys(rule.key, "ignore") | settings.column_types
        self.column_types |= dict.fromkeys(settings.ignore, "ignore")
        self.model = estimator_to_train(settings.method, settings.model, self.column_types)
        self.registry = Registry(settings.store)
        self.history = self.registry.history(self.name)
        self.champion: dict[str, Any] | None = None
        if self.history.champion and not new_baseline:
            self.champion = self.registry.manifest(self.name, self.history.champion)
        self.table, self.pinned = open_data(settings.data, settings, self._types_to_read()), now()
        self.target = Target(settings.target or (self._default_target(),), settings.weight)
        require_columns(self.table, [*self.target.columns, settings.weight, rule.time, *rule.key])
        self.watcher, self.client = Watcher(), None
        self.earlier: Entry | None = None  # of a version with this run's data and settings

    def run(self, watcher: Watcher, cluster_bytes: float = CLUSTER_BYTES) -> dict[str, Any]:
        self.watcher = watcher
        on_cluster = wants_cluster(self.table, self.settings.cluster, cluster_bytes)
        self.table = remembering(self.table, here=not on_cluster)
        watcher.step("pin", self._pin)
        if self.earlier:
            return self._skipped(self.earlier)
        with (
            cluster_for(self.table, self.settings.cluster, cluster_bytes) as self.client,
            shelves_on(self.client, self.table),
        ):
            watcher.step("check", self._check)
            watcher.step("fit", self._fit)
            watcher.step("evaluate", self._evaluate)
            watcher.step("publish", self._publish)
        if self.settings.report.enabled:
            watcher.step("report", self._report)
        outcome = describe(self.registry, self.name, self.version)
        del outcome["schema"]
        return outcome | {"status": self.verdict.status, "reason": self.verdict.reason}

    def _default_target(self) -> str:
        if not self.table.default_target:
            raise SettingsError(f"name the column to predict, as in --target {self.table.columns[-1]!r}")
        return self.table.default_target

    def _types_to_read(self) -> dict[str, str]:
        """An ignored column is still read by its type if the holdout or the champion needs it."""
        needed = {self.settings.holdout.time, *(self.champion or {}).get("features", ())}
        return {c: kind for c, kind in self.column_types.items() if kind != "ignore" or c not in needed}

    def _pin(self) -> None:
        with reading_ahead(self.table):
            files = pin_files(self.table)
        self.data = {
            "files": redacted(files),
            "fingerprint": _fingerprint([file["content"] for file in files]),
            "modified": max(file["modified"] for file in files),
            "pinned": self.pinned,
            "champion_at_start": self.history.champion,
        }
        decisive = self.settings.model_dump(include=DECISIVE)
        decisive["target"] = self.target.columns
        decisive["model"].pop("n_jobs", None)
        self.fingerprint = _fingerprint([self.data["fingerprint"], decisive])
        self.earlier = None if self.force else self.history.trained_with(self.fingerprint)
        if self.earlier:
            return
        self.registry.check_writable(self.name)
        if self.champion:
            check_columns(self.champion, self.target.columns, self.table.columns)

    def _check(self) -> None:
        self.holdout = self._holdout_rule()
        self.census = take_census(self.table, self.target, self.holdout, self.client)
        if self.census.timeline:
            self.holdout = replace(self.holdout, cutoff=self.census.timeline.cutoff(self.holdout.fraction))
        ignored = {column for column, kind in self.column_types.items() if kind == "ignore"}
        ignored |= {*self.target.columns, self.target.weight}
        self.profile = profile(self.census, [c for c in self.table.columns if c not in ignored])
        if self.champion:
            check_profile(self.champion, self.profile, self.settings)
        gate.check_gate(self.settings.gate, list(self.profile["classes"]), self.target.multi_label)

    def _holdout_rule(self) -> Holdout:
        asked = self.settings.holdout
        earlier = Holdout.from_dict(self.champion["holdout"]) if self.champion else None
        if earlier and not earlier.key and not asked.key:
            columns = earlier.columns  # hashing a column that came later would move rows to the other side
        else:
            columns = identifying_columns(self.table, self.target, self.column_types)
        return Holdout(columns, asked.key, asked.fraction, asked.salt, asked.time)

    def _fit(self) -> None:
        self.folds = self.settings.holdout.folds if self.census.too_small_for(self.holdout) else None
        training, self.held_out = sides_of(self.table, self.holdout)
        fit(
            self.model,
            self.table if self.folds else training,
            self.target.selector,
            client=self.client,
            weight=self.target.weight,
            checkpoint=self.registry.checkpoint_url(self.name),
            progress=self.watcher.progress,
        )

    def _evaluate(self) -> None:
        out_of_fold = None
        if self.folds:
            out_of_fold = cross_validate(
                self.model, self.census, self.target, self.holdout, self.folds, self.watcher.progress
            )
        self.trial = Trial(
            settings=self.settings,
            new_baseline=self.new_baseline,
            registry=self.registry,
            held_out=self.held_out,
            client=self.client,
            target=self.target,
            census=self.census,
            profile=self.profile,
            data=self.data,
            challenger=Contestant(self.model, self.holdout, out_of_fold),
        )
        self.verdict = self.trial.verdict(self.registry.history(self.name))

    def _publish(self) -> None:
        out_of_fold = self.trial.challenger.out_of_fold
        files = {OUT_OF_FOLD: out_of_fold.to_bytes()} if out_of_fold else {}
        self.version = self.registry.add(self.name, self.model, self._record(), files)
        self.registry.log(self.name, self._entry)

    def _entry(self, history: History) -> Entry:
        if history.champion != self.verdict.champion:  # another run got in first
            self.verdict = self.trial.verdict(history)
        return Entry(
            action=self.verdict.status,
            version=self.version,
            champion=self.version if self.verdict.promote else history.champion,
            reason=self.verdict.reason,
            digest=self.model.digest_,
            fingerprint=self.fingerprint,
            comparison=self.verdict.comparison,
        )

    def _report(self) -> None:
        try:
            page = version_report(
                describe(self.registry, self.name, self.version),
                self.model,
                self.census.sample,
                held_out=None if self.folds else self.holdout.holds(self.census.sample),
                out_of_fold=self.trial.challenger.out_of_fold,
                show_rows=self.settings.report.show_rows,
            )
            self.registry.attach(self.name, self.version, REPORT, page.to_bytes())
        except Exception as error:  # the version is published, and the run must say so
            logging.getLogger(__name__).warning("The report could not be made: %s", explain(error))

    def _record(self) -> dict[str, Any]:
        schema = self.model.schema_
        return {
            "method": self.settings.method,
            "estimator": type(self.model).__name__,
            "choice": getattr(self.model, "choice_", None),
            "parameters": plain_parameters(self.model),
            "seed": self.model.random_state,
            "target": list(self.target.columns),
            "weight": self.target.weight,
            "features": [column.name for column in schema.columns],
            "left_out": dict(schema.left_out),
            "holdout": self.holdout.to_dict(),
            "folds": self.folds,
            "metrics": self.verdict.metrics,
            "decision": decision(self.verdict.status, self.verdict.reason, self.verdict.comparison),
            "data": self.data,
            # A cluster's arguments may hold tokens, and have no bearing on the model.
            "settings": redacted(self.settings.model_dump(mode="json", exclude={"cluster", "score"})),
            "packages": _package_versions(),
            "flow_run": self.watcher.flow_run,
            "profile": self.profile,
            "schema": schema.to_dict(),
        }

    def _skipped(self, earlier: Entry) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": earlier.version,
            "digest": earlier.digest,
            "status": "skipped",
            "reason": f"data and settings are those of version {earlier.version}; --force trains again",
            "champion": self.history.champion,
        }


def _fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _package_versions() -> dict[str, str]:
    found = {name: d.version for name in PACKAGES for d in list(metadata.distributions(name=name))[:1]}
    return {"python": platform.python_version(), **found}
