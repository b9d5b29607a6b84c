"""Hedgerow installed elsewhere runs in a project that has its own `flows` and `tasks`."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from made_up import mixed_table

ROOT = Path(__file__).parents[1]
LAYERS = "ensemble", "tasks", "flows"


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's source, as a git repository of its own."""
    copy = tmp_path_factory.mktemp("repository")
    for name in LAYERS:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, copy)
    run("git", "init", copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_lacks_no_module_or_template(repository, wheel):
    files = [path for name in LAYERS for path in (repository / name).rglob("*") if path.is_file()]
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {f"hedgerow/{path.relative_to(repository).as_posix()}" for path in files}


def test_runs_beside_a_users_own_flows_and_tasks(repository, wheel, tmp_path):
    environment, project = tmp_path / "environment", tmp_path / "project"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    python = environment / "bin" / "python"
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for name in "flows", "tasks":
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text("OWNER = 'the user'")
    X, y = mixed_table(300)
    X.assign(y=y).to_csv(project / "rows.csv", index=False)
    options = {
        "cwd": project,
        "env": {key: value for key, value in os.environ.items() if key != "PYTHONPATH"},
    }

    digests = set()
    for source in wheel, f"git+{repository.as_uri()}":
        install = "install", "--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed", source
        run(python, "-m", "pip", *install, **options)
        program = "import flows, tasks, hedgerow.tasks as ours; ours.fit; print(tasks.OWNER, ours.__file__)"
        assert run(python, "-c", program, **options).startswith(f"the user {packages}")
        train = "train", "rows.csv", "--target", "y", "--method", "c45", "--no-prefect", "--json"
        result = json.loads(run(environment / "bin" / "hedgerow", *train, **options))
        assert result["status"] == "promoted"
        digests.add(result["digest"])
        for folder in project / "hedgerow-store", packages / "hedgerow":
            shutil.rmtree(folder)
    assert len(digests) == 1
