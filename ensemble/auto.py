"""Tries forests and boosting on validation rows, and blends those that earn a share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from .blending import best_shares, calibrated, measure
from .boosting.real import RealAdaBoostClassifier
from .candidates import Candidates, bulk, default_candidates, is_enough
from .classifier import Classifier
from .committee import Committee
from .encoding.binning import MaxBins
from .errors import DataError
from .fitted import Fitted
from .randomness import derive
from .settings import NONE, Expected
from .staged import Staged
from .training import Training
from .trials import Trial, run_trials
from .validation import FEWEST_ROWS, SMALL_TABLE, Validation, folds, score_held_out, validation_rows

_FOLDS = 3
_ENOUGH_ROWS, _ENOUGH_BULKY_ROWS = 1500, 300


def _are_candidates(value: Any) -> bool:
    def is_one(name: Any, learner: Any) -> bool:
        is_own = isinstance(learner, Classifier) and not isinstance(learner, AutoClassifier)
        return isinstance(name, str) and is_own and getattr(learner, "grows_trees", True)

    return isinstance(value, Mapping) and bool(value) and all(map(is_one, value, value.values(), strict=True))


class AutoClassifier(Staged):
    """A calibrated blend of the methods that do best on rows held out of their training.

    Parameters
    ----------
    candidates : Hedgerow's classifiers by name, in place of the usual ones. They take this model's bins,
        class weights and seed.

    `choice_` says what was chosen and why, and `candidates_` has the figures. `y` may be a 0/1 matrix, with a
    column for each label. The other parameters are in docs/reference.md.
    """

    expected: ClassVar = Classifier.expected | {
        "candidates": NONE | Expected("a dict of Hedgerow's classifiers by name", _are_candidates)
    }
    multi_label: ClassVar[bool] = True

    def __init__(
        self,
        candidates: Mapping[str, Classifier] | None = None,
        *,
        class_weight: Mapping[Any, float] | str | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        column_types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.candidates = candidates
        self.class_weight = class_weight
        self.costs = costs
        self.column_types = column_types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        for learner in (self.candidates or {}).values():
            learner.check_settings()

    def bins(self, n_rows: int) -> MaxBins:
        return RealAdaBoostClassifier().bins(n_rows)

    def _validates(self) -> bool:
        return False  # `grow` holds out rows of its own.

    def grow(self, training: Training) -> Fitted:
        learners = self._learners(training)
        if training.n_rows < FEWEST_ROWS:
            fits = run_trials(training, [Trial(each, training.weights) for each in learners.values()])
            committees = tuple(replace(fit.committees[0], share=1 / len(fits)) for fit in fits)
            choice = f"Blended {_listed(list(learners))} evenly: there are too few rows to compare them."
            lines = [{"name": name, "share": 1 / len(fits)} for name in learners]
            return Fitted(training.schema, committees, {"choice": choice, "candidates": lines})

        is_small = training.n_rows <= SMALL_TABLE
        fits, validation = (self._cross_validate if is_small else self._validate)(training, learners)
        rivals = calibrated([fit.committees[0] for fit in fits.values()], validation)
        rivals = [
            replace(each, share=share)
            for each, share in zip(rivals, best_shares(rivals, validation), strict=True)
        ]
        record = _account(
            list(fits), rivals, validation, untried=[name for name in learners if name not in fits]
        )

        chosen = {name: rival for name, rival in zip(fits, rivals, strict=True) if rival.share}
        finals = [fits[name] for name in chosen]
        if is_small:
            finals = run_trials(
                training, [Trial(learners[name], training.weights, fits[name]) for name in chosen]
            )
        committees = tuple(
            replace(final.committees[0], sharpness=rival.sharpness, share=rival.share)
            for final, rival in zip(finals, chosen.values(), strict=True)
        )
        return Fitted(training.schema, committees, (finals[0].record if len(finals) == 1 else {}) | record)

    def _learners(self, training: Training) -> Candidates:
        multi_label = training.schema.multi_label
        candidates: Candidates = dict(self.candidates or default_candidates(training))
        if multi_label and (unable := [name for name, each in candidates.items() if not each.multi_label]):
            raise DataError(f"y has several label columns, which the candidate {unable[0]!r} cannot learn")
        n_jobs = 1 if training.n_rows <= SMALL_TABLE else self.n_jobs
        copies: Candidates = {name: clone(each) for name, each in candidates.items()}
        for number, learner in enumerate(copies.values()):
            learner.set_params(random_state=derive(self.seed, number), n_jobs=n_jobs)
        return copies

    def _cross_validate(
        self, training: Training, learners: Candidates
    ) -> tuple[dict[str, Fitted], Validation]:
        """On as many folds as give enough validation rows."""
        enough = _ENOUGH_ROWS if bulk(training) < 2 else _ENOUGH_BULKY_ROWS
        needed = -(-enough * _FOLDS // training.n_rows)
        parts = [training.reweighted(held_out=rows) for rows in folds(training, _FOLDS, self.seed)[:needed]]
        trials = [Trial(learner, part.weights) for learner in learners.values() for part in parts]
        fits = run_trials(training.staged("validation"), trials)
        scores, labels, weights = zip(
            *(
                score_held_out(part, [fit.committees[0] for fit in fits[fold :: len(parts)]])
                for fold, part in enumerate(parts)
            ),
            strict=True,
        )
        by_learner = [np.hstack(each) for each in zip(*scores, strict=True)]
        validation = Validation(by_learner, np.concatenate(labels), np.concatenate(weights))
        return dict(zip(learners, fits[:: len(parts)], strict=True)), validation

    def _validate(self, training: Training, learners: Candidates) -> tuple[dict[str, Fitted], Validation]:
        """On one set of rows, which a table of this size will not miss."""
        part, fits = training.reweighted(held_out=validation_rows(training, self.seed)), {}
        for name, learner in learners.items():
            fits[name] = learner.grow(part.staged(name))
            if not self.candidates and is_enough(training, fits[name]):
                break
        return fits, score_held_out(part, [fit.committees[0] for fit in fits.values()])

    @property
    def choice_(self) -> str:
        return self.learned.record["choice"]

    @property
    def candidates_(self) -> pd.DataFrame:
        """Each method that was tried: its error and log loss on the validation rows, and its share."""
        return pd.DataFrame(self.learned.record["candidates"]).set_index("name")


def _account(
    names: Sequence[str], rivals: Sequence[Committee], validation: Validation, untried: Sequence[str]
) -> dict[str, Any]:
    lines: list[dict[str, Any]] = [
        {"name": name} | measure([rival], validation._replace(scores=[scores])) | {"share": rival.share}
        for name, rival, scores in zip(names, rivals, validation.scores, strict=True)
    ]
    kept = sorted((line for line in lines if line["share"]), key=lambda line: -line["share"])
    together = measure(rivals, validation)
    result = (
        f"error {together['error']:.1%} and log loss {together['log_loss']:.3f} "
        f"on {len(validation.labels):,} validation rows"
    )
    if len(kept) == 1:
        choice = f"Chose {kept[0]['name']}, which had {result}."
    else:
        best = min(lines, key=lambda line: line["log_loss"])
        parts = _listed([f"{line['name']} ({line['share']:.0%})" for line in kept])
        choice = (
            f"Blended {parts}, which had {result}. Alone, {best['name']} did best: {best['log_loss']:.3f}."
        )
    if dropped := [f"{line['name']} ({line['log_loss']:.3f})" for line in lines if not line["share"]]:
        choice += f" Left out {_listed(dropped)}, which added too little."
    if untried:
        choice += f" Its loss had levelled off, so {_listed(untried)} was not worth its time."
    return {"choice": choice, "candidates": lines}


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
