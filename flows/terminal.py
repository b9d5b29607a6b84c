"""Summaries on standard output, progress on standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from .summary import Block, Grid
from .watching import Watcher, onlooker, warnings_to

UNWRAPPED = 1000  # columns, where the output is a file or a pipe


def plain(text: str) -> Text:
    """Names come from users' files: they are neither markup nor terminal codes."""
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text))


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Console(width=None if sys.stdout.isatty() else UNWRAPPED)
    with console.capture() as printed:
        for block in blocks:
            if isinstance(block, Grid):
                console.print(_table(block))
            else:
                console.print(plain(block), soft_wrap=True)
    text = "\n".join(line.rstrip() for line in printed.get().splitlines())
    print(re.sub(r"\n{3,}", "\n\n", text).strip("\n"), flush=True)


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for position, title in enumerate(grid.header):
        is_numeric = all(re.match(r"-|\d|$", row[position]) for row in grid.rows)
        table.add_column(
            plain(title), justify="right" if position and is_numeric else "left", overflow="fold"
        )
    for row in grid.rows:
        table.add_row(*map(plain, row))
    return table


class ProgressBars(Watcher):
    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._step = bars.add_task("starting", total=None, count="")
        self._stage: TaskID = bars.add_task("", visible=False, count="")

    def step(self, name: str, work: Callable[[], None]) -> None:
        self._bars.update(self._step, description=name)
        work()
        self._bars.update(self._stage, visible=False)

    def progress(self, stage: str, done: int, total: int) -> None:
        count = f"{done:,}/{total:,}"
        self._bars.update(
            self._stage, description=stage, completed=done, total=total, count=count, visible=True
        )


@contextmanager
def progress_bars() -> Iterator[Watcher]:
    """Shown only on a terminal, and gone when the work is done."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[count]}")
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        token = onlooker.set(ProgressBars(bars))
        try:
            with warnings_to(lambda message: console.print(plain(message), soft_wrap=True)):
                yield onlooker.get()
        finally:
            onlooker.reset(token)
