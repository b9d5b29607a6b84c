"""Tries forests and boosting on validation rows, and blends those that earn a share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from .bagging import BaggingClassifier
from .blending import best_shares, calibrated, measure
from .boosting.adaboost import AdaBoostClassifier
from .boosting.real import RealAdaBoostClassifier
from .c45 import C45Classifier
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

LARGE_TABLE = 50_000  # Beyond this, full trees cost many times what shallow ones do.
_FOLDS = 5
_ENOUGH_VALIDATION_ROWS = 1500
_STILL_LEARNING = 0.08  # The fall in validation loss, over the last third of the rounds, that calls for more.

Candidates = dict[str, Any]


def default_candidates(n_rows: int, multi_label: bool = False) -> Candidates:
    """Each errs in its own way, which is what makes a blend better than its parts."""
    candidates: Candidates = {"logistic boosting": RealAdaBoostClassifier()}
    if n_rows <= SMALL_TABLE:
        # Few rows say little about when to stop. Many short steps on few features overfit too slowly to care.
        random_trees = partial(RealAdaBoostClassifier, max_depth=7, patience=None)
        candidates = {
            "logistic boosting": random_trees(
                "logistic", 250, learning_rate=0.1, max_features=0.1, smoothing=0.3, min_weight=0.1
            ),
            "exponential boosting": random_trees(
                "exponential", 200, learning_rate=0.2, max_features=0.125, smoothing=2.0, min_weight=0.3
            ),
        }
    if not multi_label:
        forest_tree = C45Classifier(
            min_cases=1, prune=False, subsets=True, max_features="sqrt", mdl_correction=False
        )
        boosted_tree = C45Classifier(subsets=True, max_features=0.5, mdl_correction=False)
        candidates["boosted C4.5"] = AdaBoostClassifier(boosted_tree, 50, voting="alpha_confidence")
        if n_rows <= LARGE_TABLE:
            candidates["random forest"] = BaggingClassifier(forest_tree, 100, oob_score=False)
    return candidates


def _are_candidates(value: Any) -> bool:
    def is_one(name: Any, learner: Any) -> bool:
        is_own = isinstance(learner, Classifier) and not isinstance(learner, AutoClassifier)
        return isinstance(name, str) and is_own and getattr(learner, "grows_trees", True)

    return isinstance(value, Mapping) and bool(value) and all(map(is_one, value, value.values()))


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

    def bins(self) -> MaxBins:
        return RealAdaBoostClassifier().bins()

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
        candidates: Candidates = dict(self.candidates or default_candidates(training.n_rows, multi_label))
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
        """On as many of five folds as it takes to have enough validation rows."""
        needed = -(-_ENOUGH_VALIDATION_ROWS * _FOLDS // training.n_rows)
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
            if not self.candidates and training.n_rows > LARGE_TABLE and _has_levelled_off(fits[name]):
                break
        return fits, score_held_out(part, [fit.committees[0] for fit in fits.values()])

    @property
    def choice_(self) -> str:
        return self.learned.record["choice"]

    @property
    def candidates_(self) -> pd.DataFrame:
        """Each method that was tried: its error and log loss on the validation rows, and its share."""
        return pd.DataFrame(self.learned.record["candidates"]).set_index("name")


def _has_levelled_off(fit: Fitted) -> bool:
    """If shallow trees have stopped gaining, what is left is noise, which full trees would only memorise."""
    losses = [each["validation_loss"] for each in fit.record["rounds"] if "validation_loss" in each]
    return bool(losses) and losses[-1] > (1 - _STILL_LEARNING) * losses[2 * len(losses) // 3]


def _account(
    names: Sequence[str], rivals: Sequence[Committee], validation: Validation, untried: Sequence[str]
) -> dict[str, Any]:
    lines = [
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
