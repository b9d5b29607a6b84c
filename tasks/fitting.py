"""Fits a model to a table in storage, on a Dask cluster or in this process."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..ensemble.classifier import Classifier
from ..ensemble.errors import SettingsError
from ..ensemble.training import Training
from ..ensemble.warm_up import compile_kernels
from .cluster.errors import WorkerLostError, WorkersJoined
from .cluster.holder import Reading
from .cluster.journal import KeptJournal, fingerprint
from .cluster.signals import unwinding_on_sigterm
from .cluster.table import Progress, Table
from .cluster.team import Team, open_team
from .partitions import open_data
from .reading import ReadOptions

if TYPE_CHECKING:
    from distributed import Client


def fit[Model: Classifier](
    model: Model,
    data: Any,
    target: str | Sequence[str],
    *,
    client: Client | None = None,
    weight: str | None = None,
    read_options: ReadOptions | None = None,
    keep: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
    checkpoint: str | None = None,
    progress: Progress | None = None,
) -> Model:
    """Fits `model` and returns it. The result is the one that `model.fit` gives for the same rows.

    Parameters
    ----------
    data : a file, folder, glob or URL, a list of those, or a pandas or Dask DataFrame.
    target : the column to predict, or several columns of 0/1 labels. Rows without a label are left out.
    client : the Dask cluster to use. Without one, the work is done on this process's threads.
    weight : a column of case weights.
    keep : is applied to each partition first, and returns the rows and columns to learn from.
        Strings from files reach it as Arrow dictionaries.
    checkpoint : a folder or URL for finished trees. A run with the same rows and settings resumes from them.
    progress : is called with the name of a stage, the steps done and the steps in all.
    """
    if not isinstance(model, Classifier):
        raise SettingsError(f"fit needs one of Hedgerow's classifiers, not {type(model).__name__}")
    model.check_settings()
    options = read_options or ReadOptions()
    data = open_data(
        data, replace(options, column_types={**(model.column_types or {}), **options.column_types})
    )
    compile_kernels()
    progress = progress or (lambda stage, done, total: None)
    reading = Reading(target, weight, keep, model.column_types)
    with (
        unwinding_on_sigterm(),
        closing(KeptJournal(checkpoint, progress)) as journal,
        open_team(client, data, model.n_jobs) as team,
    ):
        table = Table(team, reading, model.bins, progress)
        while True:
            try:
                _attempt(model, team, table, journal)
            except WorkerLostError as loss:
                team.forgive(loss, (table.batches_done, len(journal)))
            except WorkersJoined:
                pass
            else:
                journal.discard_checkpoint()
                return model


def _attempt(model: Classifier, team: Team, table: Table, journal: KeptJournal) -> None:
    """Deals the rows out to the workers that there are now, and learns. Finished trees are only replayed."""
    team.muster()
    began = time.monotonic()
    layout = table.arrange()
    journal.begin(lambda: fingerprint(model, table.schema, layout.binning, table.digest()))

    def may_start_again() -> bool:
        """Only once new trees have had as long as starting took, or a trickle of workers would stall them."""
        growing_since = journal.first_record_time
        return growing_since is not None and time.monotonic() - growing_since > growing_since - began

    model.learn(Training(table.schema, team.shards(layout, may_start_again), layout.n_rows, journal))
