"""Runs many small fits of one table side by side, each whole in one place.

On a small table a round is quicker than a trip to a worker, so each fit is one replicate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, takewhile

from .classifier import Classifier
from .fitted import Fitted
from .schema import Schema
from .shards import Shards
from .training import Notebook, Training
from .tree.model import Tree
from .weights import CaseWeights


@dataclass(frozen=True)
class Trial:
    learner: Classifier
    weights: CaseWeights
    earlier: Fitted | None = None  # The learner's validated fit, when this one is on all the rows.


def run_trials(training: Training, trials: Sequence[Trial]) -> list[Fitted]:
    """In the journal, trial t of n has its tree i at i * n + t."""
    journal, stage, n_trials = training.journal, training.stage, len(trials)
    journal.expect(stage, sum(_most_trees(trial.learner) for trial in trials))
    items = []
    for number, trial in enumerate(trials):
        kept = takewhile(bool, (journal.recall(stage, index) for index in count(number, n_trials)))
        items.append((number, trial, dict(enumerate(kept))))

    results = {}
    task = partial(_run, training.schema, training.n_rows)
    for (number, _, known), (fitted, trees) in training.shards.replicate(task, items):
        results[number] = replace(fitted, schema=training.schema)
        for index in range(len(known), len(trees)):
            journal.record(stage, index * n_trials + number, trees[index])
    return [results[number] for number in range(n_trials)]


def _most_trees(learner: Classifier) -> int:
    trees = getattr(learner, "n_estimators", 1)
    return 0 if isinstance(trees, str) else trees


def _run(schema: Schema, n_rows: int, shards: Shards, item: tuple) -> tuple[Fitted, dict[int, Tree]]:
    _, trial, known = item
    notebook = Notebook(dict(known))
    training = Training(schema, shards, n_rows, notebook, weights=trial.weights)
    if trial.earlier is None:
        return trial.learner.grow(training), notebook.trees
    return trial.learner._grow_again(training, trial.earlier), notebook.trees
