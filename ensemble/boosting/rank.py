"""Freund, Iyer, Schapire and Singer's RankBoost, on weak rankers that answer 0 or 1."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from ..committee import Committee
from ..encoding.binning import BYTE_BINS
from ..encoding.codes import MISSING, Layout
from ..errors import DataError
from ..fitted import Fitted
from ..in_memory import encode_table
from ..maths import portable_log
from ..members import add_vote
from ..model import Model
from ..schema import as_frame
from ..settings import above, whole
from ..shards import Shard, Shards
from ..tree import reach
from ..tree.model import Tree
from ..tree.nodes import NODE, SUBSET, THRESHOLD
from ..tree.votes import Voting
from ..warm_up import compile_kernels
from ..weights import unit_for
from .boosted import Boosted
from .preferences import Grades, Pairs

_LARGEST_EDGE = 1 - 1e-6  # A perfect ranker's alpha would be infinite.
_LARGEST_SCORE = 250.0  # Keeps the product of two rows' factors within a float.


class RankBoost(Boosted):
    """Learns a score that puts preferred rows above others.

    Parameters
    ----------
    n_estimators : the most rounds. Each adds one test of a threshold, a category or a term.
    learning_rate : multiplies each alpha.
    max_bins : for each numeric feature.

    `rounds_` and `stop_reason_` say what happened. The other parameters are in docs/reference.md.
    """

    expected: ClassVar = Model.expected | {
        "n_estimators": whole(1),
        "learning_rate": above(0, 1),
        "max_bins": whole(2, BYTE_BINS),
    }

    def __init__(
        self,
        n_estimators: int = 300,
        *,
        learning_rate: float = 1.0,
        max_bins: int = BYTE_BINS,
        column_types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_bins = max_bins
        self.column_types = column_types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, pairs: Any = None) -> Self:
        """Takes grades `y`, compared within each query of `groups`, or (higher, lower) row positions."""
        self.check_settings()
        frame = as_frame(X)
        if (y is None) == (pairs is None) or (pairs is not None and groups is not None):
            raise DataError("RankBoost requires either y, with or without groups, or else pairs")
        preferences = Grades(y, groups, len(frame)) if pairs is None else Pairs(pairs, len(frame))
        compile_kernels()
        # A schema needs two classes. The rankers vote for the first, and nothing reads these labels.
        labels = np.arange(len(frame)) % 2
        training = encode_table(frame, labels, None, self.column_types, lambda _: self.max_bins, self.n_jobs)
        shards, scores = training.shards, np.zeros(len(frame))

        rankers, rounds, reason = [], [], "reached n_estimators"
        potentials, total = preferences.weigh(scores)
        for _ in range(self.n_estimators):
            ranker, edge = _best_ranker(shards, potentials / total)
            edge = min(max(edge, -_LARGEST_EDGE), _LARGEST_EDGE)
            alpha = self.learning_rate * float(portable_log((1 + edge) / (1 - edge))) / 2
            scores += alpha * np.concatenate(shards.collect(_answers, ranker))
            before, (potentials, total) = total, preferences.weigh(scores)
            rankers.append(ranker)
            rounds.append({"edge": edge, "alpha": alpha, "normaliser": total / before})
            if abs(edge) < 1e-9 or np.abs(scores).max() > _LARGEST_SCORE:
                reason = "no ranker could improve the order"
                break

        alphas = np.array([each["alpha"] for each in rounds])
        committee = Committee(tuple(rankers), alphas, Voting.SCORES, "softmax", np.zeros(2))
        return self.adopt(Fitted(training.schema, (committee,), {"rounds": rounds, "stop_reason": reason}))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's score. Higher ranks first."""
        compile_kernels()
        predictor = self.learned.predictor
        return predictor.in_chunks(lambda part: predictor.scores(part)[0][0], as_frame(X), self.n_jobs)


def _best_ranker(shards: Shards, potentials: np.ndarray) -> tuple[Tree, float]:
    """The test, and answer for missing values, whose rows have the most potential r, of either sign."""
    layout, unit, root = shards.binning.layout, unit_for(2.0), np.zeros(1, np.int64)
    plant = partial(reach.plant, partial(_cases, np.rint(potentials / unit).astype(np.int64)))
    (cells,) = shards.sum(reach.histograms, plant, root, root, (1, layout.n_cells, 1))

    owners, codes = _cell_owners(layout)
    features, cells = layout.features[owners], cells[1:]
    firsts = np.arange(len(cells)) - codes
    running = np.cumsum(cells)  # May wrap around, which the differences undo.
    answering = np.where(features["is_category"], cells, running[firsts + features["codes"] - 1] - running)
    edges = np.stack([answering, answering + cells[firsts]], axis=1) * (codes != MISSING)[:, None]
    cell, missing = divmod(int(np.abs(edges).argmax()), 2)
    return _stump(layout, owners[cell], max(1, codes[cell]), missing), int(edges[cell, missing]) * unit


def _cell_owners(layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """The feature and the code of each cell but the total."""
    by_cell = np.argsort(layout.features["first_cell"], kind="stable")
    owners = np.repeat(by_cell, layout.features["codes"][by_cell])
    return owners, np.arange(1, layout.n_cells) - layout.features["first_cell"][owners]


def _stump(layout: Layout, index: int, code: int, missing: int) -> Tree:
    """Answers 1 above a code, or for one category."""
    feature, nodes, subset = layout.features[index], np.zeros(3, NODE), np.zeros(0, np.uint8)
    nodes["weight"], nodes["share"], nodes["branch"] = (2, 1, 1), (1, 0.5, 0.5), (0, 0, 1)
    root = nodes[0]
    root["feature"], root["child"], root["children"], root["missing"] = index, 1, 2, missing
    if feature["is_category"]:
        root["test"], subset = SUBSET, np.packbits(np.arange(feature["codes"]) == code, bitorder="little")
    else:
        root["test"], root["cut"] = THRESHOLD, code
        root["threshold"] = layout.edges[feature["first_edge"] + code - 1]
    return Tree.of_values(nodes, subset, np.array([[0.0], [0.0], [1.0]]))


def _cases(potentials: np.ndarray, shard: Shard) -> reach.Cases:
    return reach.Cases(
        np.arange(len(shard.rows), dtype=np.uint32), potentials[shard.rows.start :][: len(shard.rows)]
    )


def _answers(shard: Shard, ranker: Tree) -> np.ndarray:
    answers = np.zeros((1, len(shard.rows)))
    add_vote(ranker, shard.binning, shard.rows.codes, 1.0, Voting.SCORES, answers)
    return answers[0]
