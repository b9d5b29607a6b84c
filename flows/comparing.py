"""The steps of `compare` and `hedgerow compare`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from ..ensemble.errors import SettingsError
from ..ensemble.members import Ensemble
from ..ensemble.settings import check, whole
from ..tasks.evaluation.comparison import DataSet, cross_validate_all, plan_fits
from ..tasks.evaluation.standings import chosen_columns, mean_errors, plot_curves, standings
from ..tasks.filesystem import redact, write_whole
from ..tasks.reading import write_table
from .estimators import ESTIMATORS, build_estimator
from .inputs import cluster_for, open_data, pin_files, require_columns
from .settings import Settings, assignment, merge
from .summary import Block, Grid
from .watching import Watcher

STUDY = {
    "c45": "c45",
    "bagging": "bagging:oob_score=false",
    "boosted-alpha": "adaboost:algorithm=m1,voting=alpha",
    "boosted-alpha-confidence": "adaboost:algorithm=m1,voting=alpha_confidence",
    "boosted-confidence": "adaboost:algorithm=m1,voting=confidence",
    "boosted-stumps": "adaboost:voting=alpha,estimator.max_depth=1",
}


class Comparison:
    """One run. Finished folds are kept under `out`, so the same run resumes where it stopped."""

    def __init__(
        self,
        settings: Settings,
        out: str,
        methods: Sequence[str] | None,
        trees: Sequence[int] | None,
        repeats: int,
        folds: int,
    ) -> None:
        self.settings, self.out, self.repeats, self.folds = settings, out.rstrip("/"), repeats, folds
        self.trees = list(trees or (10, 50))
        check("repeats", repeats, whole(1, 1000))
        check("folds", folds, whole(2, 1000))
        for count in self.trees:
            check("trees", count, whole(1))
        if not settings.data or len(settings.target) > 1:
            raise SettingsError("a comparison needs at least one file, and at most one target")
        if settings.model:
            raise SettingsError("give each method its own parameters, as in adaboost:learning_rate=0.5")
        self.estimators: dict[str, Any] = {}
        self.shown_trees: dict[str, list[int]] = {}
        for method in methods or STUDY:
            self._add(method)
        self.data_sets = [self._data_set(url) for url in dict.fromkeys(settings.data)]

    def _add(self, method: str) -> None:
        """A method is a name, then perhaps parameters: `adaboost:algorithm=m2,estimator.max_depth=3`."""
        name, _, own = method.partition(":")
        kind, _, preset = STUDY.get(name, name).partition(":")
        if kind not in ESTIMATORS:
            raise SettingsError(f"unknown method {name!r}; the choices are {', '.join(ESTIMATORS | STUDY)}")
        parameters: dict[str, Any] = {}
        for item in filter(None, re.split(r",(?![^{]*})", f"{preset},{own}")):
            key, _, value = item.partition("=")
            parameters = merge(
                parameters, assignment(["model", *key.strip().split(".")], value.strip())["model"]
            )
        estimator = build_estimator(kind, parameters, f"{name}:")
        estimator.set_params(column_types=self.settings.column_types or None).check_settings()
        self.estimators[method], self.shown_trees[method] = estimator, [0]
        if isinstance(estimator, Ensemble):
            counts = [estimator.n_estimators] if "n_estimators" in parameters else sorted(set(self.trees))
            estimator.n_estimators, self.shown_trees[method] = counts[-1], counts

    def _data_set(self, url: str) -> DataSet:
        settings, stems = self.settings, [PurePath(each).stem for each in set(self.settings.data)]
        name = redact(PurePath(url).stem if stems.count(PurePath(url).stem) == 1 else url)
        table = open_data([url], settings, settings.column_types)
        target = settings.target[0] if settings.target else table.default_target
        if not isinstance(target, str):
            raise SettingsError(f"{name} does not say which column is the class: give a target")
        require_columns(table, [target, settings.weight, *settings.ignore])
        version = [file["content"] for file in pin_files(table)], settings.read, settings.column_types
        return DataSet(name, table, target, version, settings.weight, settings.ignore)

    def run(self, watcher: Watcher) -> dict[str, Any]:
        self.watcher = watcher
        with cluster_for(self.data_sets[0].table, self.settings.cluster, worthwhile_bytes=0) as self.client:
            watcher.step("cross-validate", self._cross_validate)
        watcher.step("report", self._report)
        return self.outcome

    def _cross_validate(self) -> None:
        fits, folder = plan_fits(self.estimators, self.trees), f"{self.out}/folds"
        self.errors = cross_validate_all(
            self.data_sets, fits, self.repeats, self.folds, folder, self.client, self.watcher.progress
        )

    def _report(self) -> None:
        means = mean_errors(self.errors)
        table = chosen_columns(means, self.shown_trees)
        baseline = "c45" if "c45" in table else str(table.columns[0])
        write_table([self.errors], f"{self.out}/errors.csv")
        write_whole(f"{self.out}/by-data-set.png", plot_curves(means))
        write_whole(f"{self.out}/mean.png", plot_curves(means.mean().to_frame("Mean over the data sets").T))
        self.outcome = {
            "status": "compared",
            "repeats": self.repeats,
            "folds": self.folds,
            "baseline": baseline,
            "errors": table.to_dict("index"),
            "standings": standings(table, baseline),
            "out": redact(self.out),
        }


def comparison_blocks(outcome: dict[str, Any]) -> Iterator[Block]:
    def number(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    lines = outcome["standings"]
    yield f"{outcome['repeats']} x {outcome['folds']}-fold cross-validation, against {outcome['baseline']}:"
    yield Grid(
        ["method", "column", "mean error", "mean ratio", "wins", "losses", "sign test p"],
        [
            [
                line["method"],
                str(column),
                f"{line['error']:.2%}",
                number(line["ratio"], ".3f"),
                str(line["wins"]),
                str(line["losses"]),
                number(line["sign_test"], ".2g"),
            ]
            for column, line in enumerate(lines, 1)
        ],
    )
    yield "Percent error:"
    yield Grid(
        ["data", *map(str, range(1, len(lines) + 1))],
        [[name, *(f"{100 * each:.2f}" for each in row.values())] for name, row in outcome["errors"].items()],
    )
    yield f"The plots and every repeat's error are in {outcome['out']}."
