"""The manual's examples run, its links lead somewhere, and it describes the code as it is."""

import ast
import inspect
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from public_data import require

from hedgerow import ensemble

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
FORBIDDEN = {
    "ensemble": {"dask", "distributed", "prefect", "fsspec", "s3fs", "tasks", "flows"},
    "tasks": {"prefect", "flows"},
}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda p: p.name
)
def test_python_examples_run(page, tmp_path):
    program = "\n".join(EXAMPLE.findall(page.read_text()))
    require("onnxruntime" not in program or find_spec("onnxruntime"), "ONNX Runtime")
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_every_parameter_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    kinds = [each for name in ensemble.__all__ if inspect.isclass(each := getattr(ensemble, name))]
    parameters = {name for kind in kinds for name in inspect.signature(kind).parameters}
    assert {name for name in parameters if not re.search(rf"[`( ]{name}[`=]", manual)} == set()


def test_the_layout_matches_the_design_page():
    listed = set(re.findall(r"^\| `([\w/]+)/` \|", (ROOT / "docs/design.md").read_text(), re.MULTILINE))
    packages = [
        path for layer in ("ensemble", "tasks", "flows") for path in (ROOT / layer).rglob("__init__.py")
    ]
    assert listed == {path.parent.relative_to(ROOT).as_posix() for path in packages} | {
        "deploy",
        "benchmarks",
    }


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_run_one_way(layer):
    for path in (ROOT / layer).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        assert not {name.split(".")[0] for name in names} & FORBIDDEN[layer], path
