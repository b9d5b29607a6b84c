"""Trees as a Graphviz drawing."""

from collections.abc import Iterator
from typing import Any

from ..errors import SettingsError
from ..explain.nodes import trees_of
from ..explain.outline import outline
from .decision import ExportError

MAX_DOT_NODES = 5000
_ESCAPES = dict.fromkeys(range(32), " ") | str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}
)


def to_dot(model: Any, tree: int | None = None) -> str:
    """Every tree, or only the one with this number, counting from 1."""
    trees = trees_of(model)
    if tree is not None and not 1 <= tree <= len(trees):
        raise SettingsError(f"There is no tree {tree}: the model's trees are numbered from 1 to {len(trees)}")
    numbers = range(len(trees)) if tree is None else [tree - 1]
    if (size := sum(len(trees[number].nodes) for number in numbers)) > MAX_DOT_NODES:
        remedy = "Choose one tree" if len(numbers) > 1 else "Print the tree as text"
        raise ExportError(f"{size:,} nodes are too many to draw: the limit is {MAX_DOT_NODES:,}. {remedy}")
    lines = [
        "digraph model {",
        "rankdir=LR",
        'node [shape=box, style=rounded, fontname="Helvetica"]',
        'edge [fontname="Helvetica", fontsize=11]',
        *(line for number in numbers for line in _statements(model, number)),
    ]
    return "\n  ".join(lines) + "\n}\n"


def _statements(model: Any, number: int) -> Iterator[str]:
    for line in outline(model, number):
        name = f"t{number + 1}n{line.node}"
        if line.question is None:
            yield f'{name} [label={_quoted(line.verdict)}, style=filled, fillcolor="#e3efe1"]'
        else:
            yield f"{name} [label={_quoted(line.question)}]"
        if line.depth:
            yield f"t{number + 1}n{line.parent} -> {name} [label={_quoted(line.answer)}]"


def _quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
