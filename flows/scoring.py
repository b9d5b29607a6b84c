"""The steps of `score` and `hedgerow predict`."""

import fnmatch
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..ensemble.errors import SettingsError
from ..tasks.evaluation.scoring import score_partitions
from ..tasks.filesystem import open_url, redact
from ..tasks.reading import write_table
from ..tasks.store import Registry
from .inputs import cluster_for, open_data, require_columns
from .settings import Settings
from .watching import Watcher


class Scoring:
    """One run. The output appears whole or not at all, so a run can always be repeated."""

    def __init__(self, settings: Settings) -> None:
        if not (settings.score.data and settings.score.out):
            raise SettingsError("scoring needs a table and a file to write: set score.data and score.out")
        self.settings, self.out = settings, settings.score.out
        self.rows, self.unseen = 0, Counter[str]()
        _keep_apart(settings.score.data, self.out)

    def run(self, watcher: Watcher) -> dict[str, Any]:
        self.watcher = watcher
        watcher.step("pin", self._pin)
        with cluster_for(self.table, self.settings.cluster) as self.client:
            watcher.step("score", lambda: write_table(self._scored_partitions(), self.out))
        return {
            "name": self.settings.model_name,
            "version": self.version,
            "digest": self.model.digest_,
            "status": "scored",
            "rows": self.rows,
            "out": redact(self.out),
            "unseen": dict(self.unseen.most_common()),
        }

    def _pin(self) -> None:
        """One version scores every row, even if another is promoted meanwhile."""
        registry, name, score = Registry(self.settings.store), self.settings.model_name, self.settings.score
        self.version = registry.resolve(name, score.version)
        self.model = registry.load(name, self.version)
        self.table = open_data(score.data, self.settings, schema=self.model.schema_)
        require_columns(self.table, score.keep or ())

    def _scored_partitions(self) -> Iterator[pd.DataFrame]:
        score = self.settings.score
        results = score_partitions(self.table, self.model, score.keep, score.explain, self.client)
        for done, (scored, unseen) in enumerate(results, 1):
            self.rows += len(scored)
            self.unseen += unseen
            self.watcher.progress("partitions", done, len(self.table.partitions))
            yield scored


def _keep_apart(sources: tuple[str, ...], out: str) -> None:
    """The output must not replace the input, nor become part of it on the next run."""

    def path(url: str) -> str:
        found = open_url(url)[1]
        return found if "://" in url else os.path.realpath(found)

    written = path(out)
    for source in sources:
        pattern = path(source).rstrip("/")
        folder_matches = "**" in pattern or written.count("/") == pattern.count("/")
        if f"{written}/".startswith(f"{pattern}/") or (folder_matches and fnmatch.fnmatch(written, pattern)):
            raise SettingsError(f"the output {out} would be part of the input {source}: write it elsewhere")
