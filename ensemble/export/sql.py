"""A model as one SQL query.

The trees are tables, and a recursive join walks every row down them. Nested CASE expressions cannot send a
missing value down every branch at any reasonable size, and deep ones overflow databases' parsers.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..committee import Committee
from ..errors import SettingsError
from ..explain.nodes import as_votes, owners, parents, trees_of
from ..maths import TOLERANCE
from ..schema import Feature, text_of
from ..tree.model import Tree
from ..tree.nodes import BLEND, BRANCHES, LEAF, SUBSET, THRESHOLD
from ..tree.votes import Voting
from .decision import ExportError, can_end_rows, check_size, features_to_read, link_steps, plain_classes
from .dialects import DIALECTS, Dialect, identifier, real
from .sql_cells import read_cells

MAX_SQL_NODES = 1_000_000
MAX_SQL_VALUES = 5_000_000
_ALMOST_ONE = 1 - 2.0**-53  # A share below 1 is how the query knows that a row was blended.
_NODE_COLUMNS = {
    **dict.fromkeys(("node", "parent", "branch"), "INTEGER"),
    "if_missing": "DOUBLE",
    "feature": "INTEGER",
    "threshold": "DOUBLE",
    "sides": "TEXT",
}
_BY_CLASS = {"node": "INTEGER", "class": "INTEGER", "amount": "DOUBLE"}
_OPERATIONS = {
    "add": "amount + {}",
    "multiply": "amount * {}",
    "log": "ln(amount)",
    "normalise": "amount / sum(amount) OVER (PARTITION BY id)",
    "softmax": "exp(amount - max(amount) OVER (PARTITION BY id))",
    "logistic": "1 / (1 + exp(CASE WHEN amount < -700 THEN 700 ELSE -amount END))",
}

_WALK = """_edges AS MATERIALIZED (
  SELECT parent, branch, 1e0 AS share, node, feature, threshold, sides FROM _nodes WHERE parent IS NOT NULL
  UNION ALL
  SELECT parent, -1, if_missing, node, feature, threshold, sides FROM _nodes WHERE if_missing > 0
),
-- A missing value takes branch -1, and may divide the row. A category with no branch stays at its node.
_walk (id, tree, share, node, feature, threshold, sides) AS (
  SELECT _row, node, 1e0, node, feature, threshold, sides
  FROM (SELECT _row FROM _input) CROSS JOIN _nodes WHERE parent IS NULL
  UNION ALL
  SELECT here.id, here.tree, here.share * coalesce(edge.share, 1), coalesce(edge.node, here.node),
    edge.feature, edge.threshold, edge.sides
  FROM _walk AS here
  LEFT JOIN _cells AS cell ON cell.id = here.id AND cell.feature = here.feature
  LEFT JOIN _edges AS edge ON edge.parent = here.node AND edge.branch = CASE
    WHEN cell.value IS NULL THEN -1
    WHEN here.threshold IS NOT NULL THEN CAST(cell.value > here.threshold AS INTEGER)
    WHEN here.sides IS NOT NULL THEN CAST(substr(here.sides, CAST(cell.value AS INTEGER) + 1, 1) AS INTEGER)
    ELSE CAST(cell.value AS INTEGER)
  END
  WHERE here.feature IS NOT NULL
),
_ends AS MATERIALIZED (SELECT id, tree, share, node FROM _walk WHERE feature IS NULL)"""

# A tree that casts one vote first adds up the leaves that a divided row reached.
_DIVIDED_VOTES = """{name}_leaves AS MATERIALIZED (
  SELECT *, sum(amount) OVER (PARTITION BY node) AS weight FROM {name}_weights
),
{name}_mixed AS (
  SELECT id, tree, strength, class, sum(share * amount / weight) AS probability,
    sum(share * amount / (weight + {n_classes})) AS own,
    sum(share * amount / weight / (weight + {n_classes})) AS prior
  FROM _ends JOIN {name}_leaves USING (node) WHERE share < 1 GROUP BY id, tree, strength, class
),
{name}_tied AS (
  SELECT *, min(class) OVER (PARTITION BY id, tree) AS chosen FROM (
    SELECT *, max(probability) OVER (PARTITION BY id, tree) AS highest,
      own + sum(prior) OVER (PARTITION BY id, tree) AS confidence
    FROM {name}_mixed
  ) WHERE probability >= highest - {tolerance}
)"""


def to_sql(model: Any, table: str, *, dialect: str = "duckdb", column: str = "prediction") -> str:
    """A query that gives the rows of `table`, in order, with the model's prediction in `column`.

    Dots in `table` separate a schema from a name. `dialect` is "duckdb" or "sqlite".
    """
    if dialect not in DIALECTS:
        raise SettingsError(f"dialect must be {' or '.join(map(repr, DIALECTS))}, not {dialect!r}")
    sql, features, trees = DIALECTS[dialect], features_to_read(model), trees_of(model)
    check_size(sum(len(tree.nodes) for tree in trees), MAX_SQL_NODES, "nodes", "SQL")
    check_size(sum(len(tree.values) for tree in trees), MAX_SQL_VALUES, "class weights and scores", "SQL")
    outputs = _output_names(model, column)
    source = ".".join(map(identifier, table.split(".")))
    roots = np.cumsum([0, *(len(tree.nodes) for tree in trees)]).tolist()
    parts = [
        f"_input AS {sql.numbered_rows.format(table=source)}",
        *read_cells(features, sql),
        sql.long_table(
            "_nodes",
            _NODE_COLUMNS,
            (row for tree, root in zip(trees, roots, strict=False) for row in _nodes(tree, root, features)),
        ),
        _WALK,
        *_probabilities(model, roots, sql),
        *_predictions(model, outputs, sql),
    ]
    body = ",\n".join(parts)
    return (
        f"-- Hedgerow model {model.digest_[:12]}, for {sql.name}.\nWITH RECURSIVE\n{body}\n"
        "-- If this name is ambiguous, the table has such a column already: export with another.\n"
        f"SELECT {sql.original_columns}, {', '.join(outputs)}\n"
        f"FROM {sql.original.format(table=source)} AS original\n"
        f"LEFT JOIN _predictions ON _predictions.id = original.{sql.row_number}\n"
        f"ORDER BY original.{sql.row_number}\n"
    )


def _output_names(model: Any, column: str) -> list[str]:
    schema = model.schema_
    names = [f"{column}_{text_of(label)}" for label in schema.classes] if schema.multi_label else [column]
    taken = {name.lower() for name in (*schema.inputs, "id", "_row")}
    for name in names:
        if name.lower() in taken:
            raise ExportError(f"The name {name!r} is taken. Choose another for the prediction's column")
        taken.add(name.lower())
    return [identifier(name) for name in names]


def _nodes(tree: Tree, root: int, features: Mapping[int, Feature]) -> Iterator[tuple]:
    nodes = [dict(zip(tree.nodes.dtype.names, node, strict=True)) for node in tree.nodes.tolist()]
    for index, (node, above) in enumerate(zip(nodes, parents(tree).tolist(), strict=True)):
        edge, test = (None, None, None), (None, None, None)
        if index:
            parent = nodes[above]
            branch = node["branch"] if parent["test"] == BRANCHES else index - parent["child"]
            missing = parent["missing"] if features[parent["feature"]].term is None else 0  # No cell: absent.
            if_missing = min(node["share"], _ALMOST_ONE) if missing == BLEND else float(branch == missing)
            edge = root + above, branch, if_missing
        if node["test"] == SUBSET:
            sides = tree.subset(index, len(features[node["feature"]].categories or ()))
            test = node["feature"], None, (sides.astype(np.uint8) + ord("0")).tobytes().decode()
        elif node["test"] != LEAF:
            test = node["feature"], node["threshold"] if node["test"] == THRESHOLD else None, None
        yield root + index, *edge, *test


def _by_class(trees: Sequence[Tree], roots: Sequence[int]) -> Iterator[tuple]:
    for tree, root in zip(trees, roots, strict=False):
        owner = owners(tree)
        kept = can_end_rows(tree)[owner]
        yield from zip(
            *(each[kept].tolist() for each in (root + owner, tree.classes, tree.values)), strict=True
        )


def _probabilities(model: Any, roots: Sequence[int], sql: Dialect) -> Iterator[str]:
    """Ends in `_probabilities (id, class, amount)`."""
    shares = []
    for number, committee in enumerate(model.committees_):
        name = f"_committee{number}"
        yield from _scores(name, committee, roots, sql)
        roots, steps = roots[len(committee.trees) :], []
        for operation, operand in link_steps(committee, model.schema_.multi_label):
            steps.append(_OPERATIONS[operation].format(real(operand)))
            if operation == "softmax":
                steps.append(_OPERATIONS["normalise"])
        for step, amount in enumerate(steps):
            yield f"{name}_{step + 1} AS (SELECT id, class, {amount} AS amount FROM {name}_{step})"
        shares.append(
            f"SELECT id, class, {real(committee.share)} * amount AS amount FROM {name}_{len(steps)}"
        )
    yield f"_probabilities AS ({_summed(shares) if len(shares) > 1 else shares[0]})"


def _summed(selects: Sequence[str]) -> str:
    union = "\n    UNION ALL ".join(selects)
    return f"\n  SELECT id, class, sum(amount) AS amount FROM (\n    {union}\n  ) GROUP BY id, class\n"


def _scores(name: str, committee: Committee, roots: Sequence[int], sql: Dialect) -> Iterator[str]:
    """Ends in `{name}_0 (id, class, amount)`."""
    n_classes, strengths = len(committee.offset), committee.strengths.tolist()
    votes = [
        as_votes(t, committee.voting, s, n_classes) for t, s in zip(committee.trees, strengths, strict=True)
    ]
    yield sql.table(f"{name}_offsets", ("class", "amount"), enumerate(committee.offset.tolist()))
    yield sql.long_table(f"{name}_votes", _BY_CLASS, _by_class(votes, roots))
    cast = [
        f"SELECT _row AS id, class, amount FROM (SELECT _row FROM _input) CROSS JOIN {name}_offsets",
        f"SELECT id, class, share * amount FROM _ends JOIN {name}_votes USING (node)",
    ]
    if committee.voting in (Voting.MAJORITY, Voting.CONFIDENCE):
        weights = (
            (*row, strength)
            for tree, root, strength in zip(committee.trees, roots, strengths, strict=False)
            for row in _by_class([tree], [root])
        )
        yield sql.long_table(f"{name}_weights", _BY_CLASS | {"strength": "DOUBLE"}, weights)
        yield _DIVIDED_VOTES.format(name=name, n_classes=n_classes, tolerance=real(TOLERANCE))
        vote = "strength" if committee.voting == Voting.MAJORITY else "strength * confidence"
        cast[-1] += " WHERE share = 1"
        cast.append(f"SELECT id, class, {vote} FROM {name}_tied WHERE class = chosen")
    yield f"{name}_0 AS ({_summed(cast)})"


def _predictions(model: Any, outputs: Sequence[str], sql: Dialect) -> Iterator[str]:
    """Ends in `_predictions`, which has `id` and the outputs."""
    readable = "id NOT IN (SELECT id FROM _unreadable)"
    if model.schema_.multi_label:
        columns = ",\n    ".join(
            f"max(CAST(class = {label} AND amount > 0.5 AS INTEGER)) AS {name}"
            for label, name in enumerate(outputs)
        )
        yield f"""_predictions AS (
  SELECT id,
    {columns}
  FROM _probabilities WHERE {readable} GROUP BY id
)"""
        return
    merits = "_probabilities"
    if model.cost_matrix_ is not None:
        costs = (
            (true, predicted, float(cost)) for (true, predicted), cost in np.ndenumerate(model.cost_matrix_)
        )
        yield sql.long_table("_costs", {"class": "INTEGER", "predicted": "INTEGER", "cost": "DOUBLE"}, costs)
        yield """_merits AS (
  SELECT id, predicted AS class, -sum(cost * amount) AS amount
  FROM _probabilities JOIN _costs USING (class) GROUP BY id, predicted
)"""
        merits = "_merits"
    yield sql.table("_classes", ("class", "label"), enumerate(plain_classes(model)))
    yield f"""_predictions AS (
  SELECT id, label AS {outputs[0]} FROM (
    SELECT id, min(class) AS class
    FROM (SELECT id, class, amount, max(amount) OVER (PARTITION BY id) AS best FROM {merits})
    WHERE amount >= best - {real(TOLERANCE)} GROUP BY id
  ) JOIN _classes USING (class) WHERE {readable}
)"""
