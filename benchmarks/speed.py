"""Runs Hedgerow and its peers in turn on the same cores, and prints a Markdown table. Linux only.

python benchmarks/speed.py [PATTERN] [--repeats 3] [--limit 90]
"""

import argparse
import json
import math
import os
import pickle
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import CASES, Case
from tables import TABLES

# XGBoost and LightGBM on Dask listen on every interface, so everything runs where there is only loopback.
_ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
_REPEAT_UNDER = 2  # Seconds. Longer runs vary little.
_TO_START = 30  # Seconds beyond the limit, for loading the table and testing.

Result = dict[str, float]  # Empty if the contender was stopped.


def run_once(case: int, contender: int, table: Path, limit: float) -> Result:
    script = [
        sys.executable,
        Path(__file__).with_name("measure.py"),
        case,
        contender,
        table,
        limit + _TO_START,
    ]
    command = [*_ISOLATED, *map(str, script)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            output, errors = process.communicate(timeout=limit + 2 * _TO_START)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return {}
    if process.returncode:
        sys.exit(errors.decode())
    return json.loads(output.splitlines()[-1])


def run_case(index: int, table: Path, repeats: int, limit: float) -> dict[str, Result]:
    """Each installed contender's medians."""
    contenders = [*CASES[index].ours, *CASES[index].peers]
    runs: dict[int, list[Result]] = {i: [] for i, each in enumerate(contenders) if each.installed}
    for _ in range(repeats):
        for i, results in runs.items():
            if not results or CASES[index].is_close or results[0].get("seconds", math.inf) < _REPEAT_UNDER:
                results.append(run_once(index, i, table, limit))
    return {
        contenders[i].name: {key: statistics.median(each[key] for each in results) for key in results[0]}
        for i, results in runs.items()
    }


def describe(result: Result, limit: float) -> str:
    if not result:
        return f"over {limit:g} s"
    seconds = result["seconds"]
    parts = [f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"]
    parts += [f"{result['error']:.2%}"] if "error" in result else []
    parts += [f"{result['megabytes']:.0f} MB"] if "megabytes" in result else []
    return ", ".join(parts)


def table_row(case: Case, results: dict[str, Result], limit: float) -> str:
    ours = results.pop(case.ours[0].name)
    peers = [each.name for each in case.peers if each.name in results]
    fastest = min(peers, key=lambda name: results[name].get("seconds", limit), default=None)
    cells = [case.job, case.table, describe(ours, limit), "", ""]
    if fastest:
        peer = results.pop(fastest)
        ratio = peer.get("seconds", limit) / ours["seconds"]
        accurate = ours.get("error", 0) <= peer.get("error", 1) + 0.002
        digits = 2 if case.is_close else 1
        verdict = f"**{ratio:.{digits}f}x**" + (f" ({case.target:g}x)" if case.target else "")
        verdict += ", too slow" * (ratio < (case.target or 0)) + ", less accurate" * (not accurate)
        cells[3:] = f"{fastest.split(':')[0]} {describe(peer, limit)}", verdict
    others = "; ".join(f"{name.split(':')[0]} {describe(result, limit)}" for name, result in results.items())
    return f"| {' | '.join([*cells, others])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help='run the cases whose "job: table" matches')
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=float, default=90, help="seconds after which a peer may be stopped")
    options = parser.parse_args()
    print("| Job | Table | Hedgerow | Fastest peer | Ratio (target) | Others |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for index, case in enumerate(CASES):
            if not re.search(options.pattern, f"{case.job}: {case.table}"):
                continue
            table = Path(folder) / case.table
            try:
                if not table.exists():
                    table.write_bytes(pickle.dumps(tuple(TABLES[case.table]())))
            except (OSError, ValueError) as error:
                print(f"| {case.job} | {case.table} | skipped: {error} | | | |")
                continue
            results = run_case(index, table, options.repeats, options.limit)
            print(table_row(case, results, options.limit), flush=True)


if __name__ == "__main__":
    main()
