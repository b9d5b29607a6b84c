"""Hedgerow and its peers behind one face: `fit(X, y)` and `predict(X)`. Peers are imported only when made."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

WEKA = Path("/usr/share/java/weka.jar")


class Contender(NamedTuple):
    name: str
    make: Callable[[], Any]
    installed: bool = True


def _hedgerow_model(expression: str) -> Any:
    from hedgerow import ensemble

    return eval(expression, {name: getattr(ensemble, name) for name in ensemble.__all__})


def hedgerow(expression: str, name: str = "Hedgerow") -> Contender:
    return Contender(f"{name}: {expression}", lambda: _hedgerow_model(expression))


def lightgbm(**settings: Any) -> Contender:
    def make() -> Any:
        from lightgbm import LGBMClassifier

        return LGBMClassifier(verbose=-1, **settings)

    return Contender("LightGBM", make, bool(find_spec("lightgbm")))


def xgboost(**settings: Any) -> Contender:
    def make() -> Any:
        from xgboost import XGBClassifier

        return XGBClassifier(enable_categorical=True, **settings)

    return Contender("XGBoost", make, bool(find_spec("xgboost")))


def scikit_learn(
    ensemble: str | None = None, tree: dict[str, Any] | None = None, **settings: Any
) -> Contender:
    def make() -> Any:
        import sklearn.ensemble
        import sklearn.tree

        learner = sklearn.tree.DecisionTreeClassifier(random_state=0, **(tree or {}))
        return (
            getattr(sklearn.ensemble, ensemble)(learner, random_state=0, **settings) if ensemble else learner
        )

    return Contender("scikit-learn", make)


class _Ydf:
    def __init__(self, learner: str, settings: dict[str, Any]) -> None:
        import ydf

        ydf.verbose(0)
        self.learner = getattr(ydf, learner)(label="y", **settings)

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> None:
        self.model = self.learner.train(X.assign(y=y))

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(X)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_class(X).astype(int)


def ydf(learner: str, binned: bool = False, **settings: Any) -> Contender:
    settings["discretize_numerical_columns"] = binned
    return Contender("YDF" + " binned" * binned, lambda: _Ydf(learner, settings), bool(find_spec("ydf")))


class Program:
    """A peer outside Python. It times its own fit, so that starting up and parsing files are not counted."""

    def run(
        self, train: pd.DataFrame, test: pd.DataFrame, folder: Path, seconds: float
    ) -> tuple[float, float]:
        raise NotImplementedError

    def measure(self, train: pd.DataFrame, test: pd.DataFrame, seconds: float) -> tuple[float, float]:
        """Seconds to fit, and the test error."""
        with tempfile.TemporaryDirectory() as folder:
            return self.run(train, test, Path(folder), seconds)


class _J48(Program):
    def run(
        self, train: pd.DataFrame, test: pd.DataFrame, folder: Path, seconds: float
    ) -> tuple[float, float]:
        classes = ",".join(map(str, np.unique(train["y"])))
        header = ["@relation r", *(f"@attribute {name} real" for name in train.columns[:-1])]
        header += [f"@attribute y {{{classes}}}", "@data", ""]
        for name, table in ("train", train), ("test", test):
            (folder / f"{name}.arff").write_text(
                "\n".join(header) + table.to_csv(header=False, index=False, na_rep="?")
            )
        command = [
            "java",
            "-Xmx12g",
            "-cp",
            WEKA,
            "weka.classifiers.trees.J48",
            "-t",
            "train.arff",
            "-T",
            "test.arff",
        ]
        output = subprocess.check_output([*command, "-o"], cwd=folder, text=True, timeout=seconds)
        wrong = re.findall(r"Incorrectly Classified Instances\s+(\d+)", output)[-1]
        return float(re.findall(r"build model: ([\d.]+)", output)[0]), int(wrong) / len(test)


class _C50(Program):
    def __init__(self, trials: int) -> None:
        self.trials = trials

    def run(
        self, train: pd.DataFrame, test: pd.DataFrame, folder: Path, seconds: float
    ) -> tuple[float, float]:
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        script = f"""
            library(C50); train <- read.csv("train.csv", colClasses = "numeric"); test <- read.csv("test.csv")
            took <- system.time(model <- C5.0(train[-ncol(train)], factor(train$y), trials = {self.trials}))
            cat(took[["elapsed"]], mean(predict(model, test) != test$y))"""
        output = subprocess.check_output(["Rscript", "-e", script], cwd=folder, text=True, timeout=seconds)
        took, error = map(float, output.split())
        return took, error


def j48() -> Contender:
    return Contender("J48", _J48, WEKA.exists() and bool(shutil.which("java")))


def c50(trials: int = 1) -> Contender:
    return Contender("C5.0", lambda: _C50(trials), bool(shutil.which("Rscript")))


class OnDask:
    """Worker processes of one thread each, with the table already in their memory, or else in a `file`.

    `library` is "lightgbm", "xgboost" or one of Hedgerow's models. A `plain` cluster has Dask's own settings,
    and any other is as Hedgerow starts it.
    """

    def __init__(self, library: str, workers: int, file: bool = False, plain: bool = True) -> None:
        from distributed import Client

        from hedgerow.tasks import open_cluster

        self.library, self.folder = library, tempfile.TemporaryDirectory() if file else None
        arguments = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        self._stack = ExitStack()
        self.client = self._stack.enter_context(
            Client(n_workers=workers, **arguments)
            if plain
            else open_cluster(workers=workers, arguments=arguments)
        )

    def close(self) -> None:
        self._stack.close()

    def place(self, X: pd.DataFrame, y: np.ndarray) -> tuple[Any, None]:
        import dask.dataframe
        from distributed import wait

        if self.folder:
            path = Path(self.folder.name, "rows.parquet")
            X.assign(y=y).to_parquet(path, index=False, row_group_size=125_000)
            os.sync()  # Or the system would write the file out during the fit.
            return path, None
        table = dask.dataframe.from_pandas(X.assign(y=y), npartitions=4).persist()
        wait(table)
        self.client.rebalance()
        return table, None

    def fit(self, table: Any, _: None) -> None:
        if self.library == "lightgbm":
            from lightgbm import DaskLGBMClassifier

            self.model = DaskLGBMClassifier(verbose=-1).fit(table.drop(columns="y"), table["y"]).to_local()
        elif self.library == "xgboost":
            from xgboost import XGBClassifier
            from xgboost.dask import DaskXGBClassifier

            fitted = DaskXGBClassifier(enable_categorical=True).fit(table.drop(columns="y"), table["y"])
            self.model = XGBClassifier(enable_categorical=True)
            self.model.load_model(fitted.get_booster().save_raw())
        else:
            from hedgerow.tasks import fit

            with tempfile.TemporaryDirectory() as folder:
                model = _hedgerow_model(self.library)
                self.model = fit(model, table, "y", client=self.client, checkpoint=folder)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(X)


def on_dask(name: str, library: str, workers: int = 2, **options: Any) -> Contender:
    is_installed = not library.isidentifier() or bool(find_spec(library))
    return Contender(name, lambda: OnDask(library, workers, **options), is_installed)
