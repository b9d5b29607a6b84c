"""Any model's trees in words, for printing and drawing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..schema import Feature, Schema, text_of
from ..tree.model import Tree
from ..tree.nodes import BLEND, BRANCHES, LEAF, SUBSET
from ..tree.votes import Voting
from .nodes import trees_of

_SCORES_SHOWN = 3
_LAST_SECOND = 2.0**33


class Line(NamedTuple):
    """A node. It is reached when the parent's question has this answer."""

    node: int
    parent: int
    depth: int
    subject: str  # The parent's question.
    answer: str
    question: str | None  # None at a leaf.
    verdict: str  # What the node would predict.


def outline(model: Any, number: int = 0, shown: np.ndarray | None = None) -> Iterator[Line]:
    """One of the model's trees, depth first. `shown` marks the nodes to include, by default all."""
    tree, voting = trees_of(model)[number], [c.voting for c in model.committees_ for _ in c.trees][number]
    schema, stack = model.schema_, [(0, 0, 0, "", "")]
    while stack:
        index, parent, depth, subject, answer = stack.pop()
        node, question = tree.nodes[index], None
        if node["test"] != LEAF:
            feature = schema.features[node["feature"]]
            question = subject_of(feature)
            for child in reversed(range(node["child"], node["child"] + node["children"])):
                if shown is None or shown[child]:
                    stack.append((child, index, depth + 1, question, _answer(tree, index, child, feature)))
        yield Line(index, parent, depth, subject, answer, question, _verdict(tree, index, voting, schema))


def trees_text(model: Any) -> str:
    """A C4.5 tree as J48 prints it, or each tree of an ensemble."""
    if hasattr(model, "to_text"):
        return model.to_text()
    strengths, blocks = [strength for each in model.committees_ for strength in each.strengths], []
    for number, strength in enumerate(strengths):
        lines = [f"Tree {number + 1}, of strength {strength:.4g}"]
        for line in outline(model, number):
            verdict = f": {line.verdict}" if line.question is None else ""
            if line.depth or verdict:
                lines.append("|   " * (line.depth - 1) + f"{line.subject} {line.answer}".lstrip() + verdict)
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def subject_of(feature: Feature) -> str:
    return feature.column if feature.term is not None or feature.date_part == "days" else feature.name


def comparison(feature: Feature, threshold: float, above: bool) -> str:
    if feature.term is not None:
        return f'{"has" if above else "lacks"} "{feature.term}"'
    bound = f"{threshold:.10g}"
    if feature.date_part == "days" and abs(threshold * 86_400) < _LAST_SECOND:
        bound = str(np.datetime64(round(threshold * 86_400), "s")).replace("T", " ").removesuffix(" 00:00:00")
    return f"{'>' if above else '<='} {bound}"


def membership(feature: Feature, members: np.ndarray) -> str:
    """`members` marks categories. Whichever of those and the others are fewer get named."""
    inside = 0 < 2 * members.sum() <= len(members) or members.all()
    names = [(feature.categories or ())[i] for i in np.flatnonzero(members == inside)]
    if len(names) == 1:
        return f"{'=' if inside else '!='} {names[0]}"
    return f"{'in' if inside else 'not in'} {{{', '.join(names)}}}"


def _answer(tree: Tree, index: int, child: int, feature: Feature) -> str:
    node, categories = tree.nodes[index], feature.categories or ()
    side = child - node["child"]
    if node["test"] == BRANCHES:
        return f"= {categories[tree.nodes['branch'][child]]}"
    if node["test"] == SUBSET:
        answer = membership(feature, tree.subset(index, len(categories)) == side)
    else:
        answer = comparison(feature, float(node["threshold"]), bool(side))
    takes_missing = node["missing"] != BLEND and node["missing"] == side and feature.term is None
    return f"{answer}, or missing" if takes_missing else answer


def _verdict(tree: Tree, index: int, voting: Voting, schema: Schema) -> str:
    node = tree.nodes[index]
    if voting != Voting.SCORES:
        errors = f"/{_cases(node['errors'])}" if node["errors"] >= 0.005 else ""
        return f"{text_of(schema.classes[node['label']])} ({_cases(node['weight'])}{errors})"
    own = slice(node["first_value"], node["first_value"] + node["n_values"])
    scores = sorted(
        zip(tree.classes[own].tolist(), tree.values[own].tolist(), strict=True), key=lambda s: -s[1]
    )
    names = [text_of(label) for label in schema.classes] or ["score"]
    shown = [f"{names[label]} {score:+.3g}" for label, score in scores[:_SCORES_SHOWN]]
    return ", ".join(shown + ["..."] * (len(scores) > _SCORES_SHOWN)) or "no vote"


def _cases(weight: float) -> str:
    return f"{weight:,.2f}".rstrip("0").rstrip(".")
