"""Scores raw rows with fitted committees."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .committee import Committee
from .encoding.binning import Binning
from .encoding.codes import NO_ROWS, NO_TERMS, Codes
from .threads import Threads
from .tree.nodes import LEAF
from .tree.votes import Forest

if TYPE_CHECKING:
    from .schema import Schema

_CELLS_AT_ONCE = 2**20


class Predictor:
    """Encodes only the features that the trees test, with their thresholds as the bins' edges.

    Rows then take the same path through the trees as in training, on small integers.
    """

    def __init__(self, schema: Schema, committees: Sequence[Committee]) -> None:
        self.schema, self.committees = schema, committees
        self._forests = [Forest(committee.trees, len(schema.classes)) for committee in committees]
        for forest in self._forests:
            forest.trees = forest.trees._replace(nodes=forest.trees.nodes.copy())
        node_lists = [forest.trees.nodes for forest in self._forests]
        features = np.concatenate([nodes["feature"] for nodes in node_lists])
        tests = np.concatenate([nodes["test"] for nodes in node_lists])
        cuts = np.concatenate([nodes["cut"] for nodes in node_lists])
        thresholds = np.concatenate([nodes["threshold"] for nodes in node_lists])

        inner = np.flatnonzero(tests != LEAF)
        inner = inner[np.argsort(features[inner], kind="stable")]
        used, firsts = np.unique(features[inner], return_index=True)
        users_of = dict(zip(used.tolist(), np.split(inner, firsts)[1:], strict=True))
        # Taking a few columns out of a block costs more than encoding them all.
        wants_all = 2 * len(used) > schema.n_dense and used[-1] < schema.n_dense
        self._features = None if wants_all else list(users_of)
        bins: list[np.ndarray | int] = []
        for number, feature in enumerate(range(schema.n_dense) if wants_all else users_of):
            users, categories = users_of.get(feature, inner[:0]), schema.features[feature].categories
            features[users] = number
            if categories is None:
                edges = np.union1d(thresholds[users], [np.inf])
                cuts[users] = 1 + np.searchsorted(edges, thresholds[users])
                bins.append(edges)
            else:
                bins.append(len(categories))
        self._binning = Binning(bins)

        start = 0
        for nodes in node_lists:
            nodes["feature"], nodes["cut"] = (
                features[start : start + len(nodes)],
                cuts[start : start + len(nodes)],
            )
            start += len(nodes)

    def scores(self, frame: pd.DataFrame) -> list[np.ndarray]:
        """Each committee's [class, row]."""
        narrow, wide = self._binning.empty(len(frame))
        self._binning.fill(self.schema.values(frame, self._features), narrow, wide, 0)
        codes, results = Codes(narrow, wide, NO_ROWS, *NO_TERMS), []
        for committee, forest in zip(self.committees, self._forests, strict=True):
            results.append(committee.offset[:, None].repeat(len(frame), axis=1))
            forest.add_votes(self._binning, codes, committee.strengths, committee.voting, results[-1])
        return results

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        """[class, row]"""
        return blend(self.committees, self.scores(frame), self.schema.multi_label)

    def in_chunks(
        self, function: Callable[[pd.DataFrame], np.ndarray], frame: pd.DataFrame, n_jobs: int | None
    ) -> np.ndarray:
        """Joins the results, whose first axis is the rows, of a function over chunks of the frame."""
        if len(frame) <= 256:
            return function(frame)
        threads = Threads(n_jobs)
        most = max(256, _CELLS_AT_ONCE // (len(self._binning.layout.features) + len(self.schema.classes)))
        count = threads.count * -(-len(frame) // (most * threads.count))
        bounds = np.unique(np.arange(count + 1) * len(frame) // count)
        parts = [frame.iloc[start:stop] for start, stop in pairwise(bounds)]
        return np.concatenate(threads.map(function, parts))


def blend(committees: Sequence[Committee], scores: Sequence[np.ndarray], multi_label: bool) -> np.ndarray:
    """The probabilities [class, row] of a model with these committees."""
    if len(committees) == 1:
        return committees[0].probabilities(scores[0], multi_label)
    parts = [c.share * c.probabilities(s, multi_label) for c, s in zip(committees, scores, strict=True)]
    return sum(parts[1:], parts[0])
