"""A fitted challenger, ready to meet whoever is champion. A run that loses a race meets more than one."""

from dataclasses import dataclass
from typing import Any, Literal

from ..ensemble.errors import DataError
from ..tasks.evaluation.census import Census, add_up
from ..tasks.evaluation.contest import Contest, Contestant, Result
from ..tasks.evaluation.labels import Target
from ..tasks.evaluation.profile import drift
from ..tasks.reading import TableSource
from ..tasks.store import History, Registry
from . import gate
from .checks import DataCheckError, check_columns, check_profile
from .settings import Settings
from .versions import load_contestant


@dataclass(frozen=True)
class Verdict:
    champion: int | None  # the one that it holds against
    promote: bool
    reason: str
    metrics: dict[str, Any]
    comparison: dict[str, Any] | None

    @property
    def status(self) -> Literal["promoted", "rejected"]:
        return "promoted" if self.promote else "rejected"


@dataclass(frozen=True)
class Trial:
    settings: Settings
    new_baseline: bool
    registry: Registry
    held_out: TableSource
    client: Any
    target: Target
    census: Census
    profile: dict[str, Any]
    data: dict[str, Any]
    challenger: Contestant

    def verdict(self, history: History) -> Verdict:
        name = self.settings.model_name
        champion = self.registry.manifest(name, history.champion) if history.champion else None
        rival = None if self.new_baseline else champion
        objection = self._objection(history, rival)
        metrics, comparison = self._measure(None if objection else rival)
        if objection:
            return Verdict(history.champion, False, objection, metrics, None)
        challenger = {"metrics": metrics, "data": self.data}
        promote, reason = gate.decide(self.settings.gate, challenger, champion, comparison)
        return Verdict(history.champion, promote, reason, metrics, comparison)

    def _objection(self, history: History, rival: dict[str, Any] | None) -> str | None:
        """A reason to reject that needs no scores."""
        if withdrawn := history.withdrawn(self.challenger.model.digest_):
            return f"it is the same model as version {withdrawn}, which was rolled back"
        if rival:  # it may have become champion after the data was checked
            try:
                check_columns(rival, self.target.columns, self.held_out.columns)
                check_profile(rival, self.profile, self.settings)
            except DataCheckError as mismatch:
                return str(mismatch)
        return None

    def _measure(self, rival: dict[str, Any] | None) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """The challenger's metrics, and its comparison with the rival."""
        opponent = load_contestant(self.registry, rival) if rival else None
        contest = Contest.between(self.target, self.profile["classes"], self.challenger, opponent)
        result = self._hold(contest)
        if not (rival and result.duel):
            return contest.metrics(result), None
        changes = {"champion": rival["version"], "drift": drift(rival["profile"], self.census)}
        return contest.metrics(result), changes | contest.comparison(result.duel)

    def _hold(self, contest: Contest) -> Result:
        if self.challenger.out_of_fold:
            return contest.judge(self.census.sample)
        result = add_up(contest.judge, self.held_out, self.client)
        if not result.challenger.rows:
            raise DataError("no row is held out: raise holdout.fraction, or use a key with more values")
        return result
