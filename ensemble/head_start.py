"""Begins a small table's final fit on an idle thread, while the trial fit runs.

The final fit then replays the trees that it needs from its journal, so the model is the same either way.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from .fitted import Fitted
from .training import Journal, Notebook, Training
from .tree.model import Tree


@contextmanager
def head_start(grow: Callable[[Training], Fitted], training: Training) -> Iterator[Training]:
    """Gives the same training, which after the block recalls the trees that were grown meanwhile."""
    ahead = Notebook({})
    with training.shards.meanwhile(lambda shards: grow(replace(training, shards=shards, journal=ahead))):
        yield replace(training, journal=_Prompted(training.journal, ahead))


class _Prompted(Journal):
    def __init__(self, journal: Journal, ahead: Journal) -> None:
        self._journal, self._ahead = journal, ahead

    def expect(self, stage: str, trees: int) -> None:
        self._journal.expect(stage, trees)

    def recall(self, stage: str, index: int) -> Tree | None:
        tree = self._journal.recall(stage, index)
        if tree is None and (tree := self._ahead.recall(stage, index)):
            self.record(stage, index, tree)
        return tree

    def record(self, stage: str, index: int, tree: Tree) -> None:
        self._journal.record(stage, index, tree)
