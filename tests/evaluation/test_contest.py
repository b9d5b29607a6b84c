import pytest
from dask_cluster import noisy_table

from hedgerow.ensemble import C45Classifier
from hedgerow.tasks.evaluation.contest import Contest, Contestant
from hedgerow.tasks.evaluation.holdout import Holdout
from hedgerow.tasks.evaluation.labels import Target

TABLE = noisy_table(4000)
FEATURES = tuple(TABLE.columns.drop("y"))


@pytest.mark.parametrize(
    "champions",
    [
        Holdout(FEATURES),
        Holdout(FEATURES, salt="other"),
        Holdout(FEATURES[1:]),
        Holdout(FEATURES, FEATURES[:1]),
    ],
)
def test_a_duel_has_only_rows_that_both_held_out(champions):
    model, challengers = C45Classifier().fit(TABLE[list(FEATURES)], TABLE["y"]), Holdout(FEATURES)
    contest = Contest.between(
        Target(("y",)), [], Contestant(model, challengers), Contestant(model, champions)
    )
    result = contest.judge(TABLE)
    assert result.challenger.rows == challengers.holds(TABLE).sum()
    assert result.duel.champion.rows == (challengers.holds(TABLE) & champions.holds(TABLE)).sum() > 0
