"""A generated table that grows like a real one, and the command line run in this process."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd

from hedgerow.flows.cli import main


def customers(n_rows, seed=0):
    """A longer table starts with the rows of a shorter one."""
    spend, visits, plan, noise = np.random.default_rng(seed).random((n_rows, 4)).T
    risk = 1.5 * (spend < 0.3) + visits + 0.6 * (plan < 1 / 3) + noise
    return pd.DataFrame(
        {
            "customer": [f"c{seed}-{row:06}" for row in range(n_rows)],
            "spend": np.round(spend * 500, 2),
            "visits": (visits * 40).astype(int),
            "plan": np.array(["basic", "plus", "team"])[(plan * 3).astype(int)],
            "churned": np.where(risk > 2, "yes", "no"),
        }
    )


def run_command(*words):
    """The exit code, standard output and standard error."""
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        code = main([str(word) for word in words])
    return code, out.getvalue(), err.getvalue()


def command_json(*words):
    code, out, err = run_command(*words, "--json")
    assert code == 0, err
    return json.loads(out)


def command_error(*words):
    code, out, err = run_command(*words)
    assert code != 0
    assert not out
    assert len(err.splitlines()) == 1, err
    return err
