from pathlib import Path

import pandas as pd
import pytest
from customers import command_error, command_json, run_command
from dask_cluster import Cluster
from made_up import mixed_table
from matplotlib.image import imread
from prefect.settings import PREFECT_API_URL, temporary_settings
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from hedgerow import flows
from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier
from hedgerow.tasks import read_table
from hedgerow.tasks.evaluation.comparison import fold_numbers
from hedgerow.tasks.evaluation.standings import standings

SMALL = "--target", "y", "--repeats", 2, "--folds", 3, "--trees", 2, "--trees", 4, "--no-prefect"
HERE = *SMALL, "--workers", 0
FILES = "two.csv", "$three^$.csv"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n_classes, name in enumerate(FILES, 2):
        X, y = mixed_table(150, n_classes)
        X.assign(y=y).to_csv(name, index=False)


def cross_validated(model, name):
    table = read_table(name)
    X, y = table.drop(columns="y"), table["y"]
    repeats = [
        cross_val_predict(
            model.set_params(random_state=seed), X, y, cv=PredefinedSplit(fold_numbers(y, 3, seed))
        )
        for seed in (0, 1)
    ]
    return sum((each != y).mean() for each in repeats) / 2


def test_shared_fits_give_the_errors_of_separate_ones():
    outcome = command_json("compare", *FILES, *HERE)
    for column, model in {
        "c45": C45Classifier(),
        "bagging (2)": BaggingClassifier(n_estimators=2),
        "boosted-confidence (4)": AdaBoostClassifier(n_estimators=4, algorithm="m1", voting="confidence"),
        "boosted-stumps (2)": AdaBoostClassifier(C45Classifier(max_depth=1), 2, voting="alpha"),
    }.items():
        assert outcome["errors"]["$three^$"][column] == pytest.approx(cross_validated(model, FILES[1]))
    assert len(list(Path("hedgerow-comparison/folds").iterdir())) == 2 * 4 * 2 * 3
    assert set(pd.read_csv("hedgerow-comparison/errors.csv")["trees"]) == {0, 1, 2, 3, 4}
    assert all(imread(f"hedgerow-comparison/{name}.png").std() > 0 for name in ("mean", "by-data-set"))


def test_only_missing_damaged_or_stale_folds_run_again():
    def written():
        return {path: path.stat().st_mtime_ns for path in Path("hedgerow-comparison/folds").iterdir()}

    words = "compare", *FILES, *HERE, "--method", "adaboost:algorithm=m2,estimator.max_depth=2"
    outcome, before = command_json(*words), written()
    lost, damaged, *_ = before
    lost.unlink()
    damaged.write_text('{"wro')
    assert command_json(*words) == outcome
    assert {path for path, time in written().items() if before[path] != time} == {lost, damaged}
    pd.read_csv("two.csv")[:100].to_csv("two.csv", index=False)
    assert "sign test" in run_command(*words)[1]
    assert len(written()) == len(before) + 6


def test_the_flow_on_a_cluster_agrees_with_one_process(prefect_api):
    methods = ["c45", "real:n_estimators=3"]
    alone = command_json("compare", *FILES, *HERE, "--method", methods[0], "--method", methods[1])
    cluster = Cluster()
    try:
        cluster.resize(2)
        settings = {"cluster": {"address": cluster.address}}
        with temporary_settings({PREFECT_API_URL: prefect_api.url}):
            outcome = flows.compare(
                list(FILES), "y", methods, repeats=2, folds=3, out="flow", settings=settings
            )
    finally:
        cluster.close()
    assert outcome == alone | {"out": "flow"}


def test_ratios_wins_and_the_sign_test():
    table = pd.DataFrame({"base": [0.2] * 9 + [0.1, 0.1, 0], "other": [0.1] * 9 + [0.2, 0.1, 0]})
    base, other = standings(table, "base")
    assert (base["ratio"], base["sign_test"]) == (1, None)
    assert (other["wins"], other["losses"]) == (9, 1)
    assert other["ratio"] == pytest.approx((9 * 0.5 + 2 + 1) / 11)
    assert other["sign_test"] == pytest.approx(2 * 11 / 1024)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--method", "forest"], "unknown method 'forest'"),
        (["--method", "adaboost:algoritm=m2"], "did you mean 'adaboost:algorithm'"),
        (["--method", "c45:confidence"], "confidence must be"),
        (["--target", "Y2"], "no column 'Y2'"),
        (["--folds", 1], "folds must be"),
        (["--folds", 200], "two has 150 labelled rows"),
    ],
)
def test_mistakes_are_named(words, message):
    assert message in command_error("compare", "two.csv", *HERE, *words)
