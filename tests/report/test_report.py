import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from customers import command_json, customers
from matplotlib.figure import Figure
from mixed_models import FORMS, mixed_model, mixed_table
from public_data import require
from sklearn.naive_bayes import GaussianNB

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, C45Classifier, diagnostics
from hedgerow.ensemble.errors import DataError
from hedgerow.flows.report import REPORT, plots, report, stored_report
from hedgerow.tasks import Registry

HOSTILE = "<script>"
CHROMIUM_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
# The page allows no script of its own, so it is looked at, and clicked, from a frame's parent.
INSPECTOR = """<!doctype html><meta charset="utf-8"><script>
function inspect(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const visibleBranches = () => all(".tree summary, .tree p").filter(line => line.checkVisibility()).length;
  const found = {
    text: Object.fromEntries(all("section").map(section => [section.id, section.textContent])),
    foreign: all("script, img, iframe, link, [src], [onerror]").length,
    requests: frame.contentWindow.performance.getEntriesByType("resource").length,
    plotHeights: all("svg").map(plot => plot.getBoundingClientRect().height),
    overflows: page.documentElement.scrollWidth > frame.clientWidth,
    branches: [visibleBranches()],
  };
  for (const _ of [1, 2]) { page.querySelector("summary").click(); found.branches.push(visibleBranches()); }
  document.body.textContent = JSON.stringify(found);
}
</script><iframe width="1100" onload="inspect(this)" srcdoc="PAGE"></iframe>"""


def in_chromium(page, folder):
    (folder / "page.html").write_text(INSPECTOR.replace("PAGE", html.escape(page.html)), "utf-8")
    command = [
        require(shutil.which("chromium"), "Chromium"),
        *CHROMIUM_FLAGS,
        f"--user-data-dir={folder}/own",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    dom = subprocess.check_output(
        [*command, "--dump-dom", (folder / "page.html").as_uri()], stderr=subprocess.DEVNULL, timeout=120
    )
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom.decode(), re.DOTALL)[1]))


def sections(page):
    return dict(re.findall(r'<section id="(\w+)"(.*?)</section>', page.html, re.DOTALL))


def suspected_rows(page):
    return [
        int(row.replace(",", "")) for row in re.findall(r"<tr><td>([\d,]+)</td>", sections(page)["suspects"])
    ]


def train(table, folder, *options):
    table.to_csv(folder / "rows.csv", index=False)
    common = "--target", "churned", "--name", "churn", "--store", folder / "store", "--no-prefect"
    version = command_json("train", folder / "rows.csv", *common, *options)["version"]
    assert Registry(folder / "store").has("churn", version, REPORT)
    return stored_report(Registry(folder / "store"), "churn", version)


def test_a_retrained_versions_page_in_a_browser(tmp_path):
    table = customers(3000).rename(columns={"spend": HOSTILE, "visits": r"$\frac$ 訪問"})
    table = table.replace({"yes": "<img src=x onerror=alert(1)>", "basic": "</summary></svg>&amp;"})
    options = "--method", "adaboost", "--set", "model.n_estimators=8"
    train(table[:1500], tmp_path, *options)
    page = train(table, tmp_path, *options)

    seen = in_chromium(page, tmp_path)
    text = seen["text"]
    assert list(text) == [
        *("metrics", "importance", "rounds", "changes", "calibration", "margins"),
        *("confusion", "suspects", "trees", "data", "training"),
    ]
    assert all(HOSTILE in text[name] for name in ("importance", "changes", "trees", "data"))
    assert r"$\frac$ 訪問" in text["importance"]
    assert "<img src=x onerror=alert(1)>" in text["confusion"]
    assert "</summary></svg>&amp;" in text["data"]
    assert "bound on training error" in text["rounds"]
    assert (seen["foreign"], seen["requests"], seen["overflows"]) == (0, 0, False)
    assert [height > 200 for height in seen["plotHeights"]] == [True] * 4
    unfolded, folded, again = seen["branches"]
    assert folded < unfolded == again

    manifest = Registry(tmp_path / "store").manifest("churn", 2)
    assert f"{manifest['metrics']['scores']['error']['high']:.2%}" in text["metrics"]
    assert manifest["decision"]["reason"] in html.unescape(page.html)
    assert "c0-00" not in page.html


@pytest.mark.parametrize("n_rows", [600, 2500], ids=["cross-validated", "held out"])
def test_suspects_are_numbered_as_the_file_has_them(tmp_path, n_rows):
    table = customers(n_rows).assign(churned=lambda rows: np.where(rows["spend"] < 250, "yes", "no"))
    table.loc[:20, "churned"] = None
    planted = table.index[table["spend"].between(20, 100)][-6:]
    table.loc[planted, "churned"] = "no"
    found = suspected_rows(train(table, tmp_path, "--method", "c45"))
    assert (
        len(set(found) & set(planted + 1)) >= 4
    )  # Some are held out, and rows at the boundary look wrong too.


def test_cells_appear_only_when_asked_for():
    X, y = np.linspace(0, 1, 200)[:, None], np.arange(200) >= 100
    X[10], y[10] = 0.0512345, True
    model = C45Classifier().fit(X, y)
    assert suspected_rows(report(model, X, y))[0] == 11
    assert "0.0512345" not in sections(report(model, X, y))["suspects"]
    assert "0.0512345" in sections(report(model, X, y, show_rows=True))["suspects"]


@pytest.mark.parametrize(
    "form", [form for form in FORMS if form not in ("subsets", "majority", "confidence")]
)
def test_every_form_of_model_has_a_page(form):
    model, (X, y) = mixed_model(form), mixed_table()
    y = model.predict(X) if form.startswith("real,") else y
    y = pd.DataFrame(y, columns=model.classes_) if y.ndim > 1 else y
    page = report(model, X, y, X[:90], y[:90], show_rows=True)
    assert {"metrics", "importance", "margins", "suspects", "trees", "data"} <= set(sections(page))
    assert f"<dd>{np.mean(model.predict(X[:90]) != np.asarray(y[:90])):.2%}</dd>" in page.html
    assert page.html.count("<details") == page.html.count("</details>")


def test_a_thousand_trees_fit_in_two_megabytes(tmp_path):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(700, 4)), random.integers(0, 40, 700)
    model = BaggingClassifier(n_estimators=1000, oob_score=False).fit(X, y)
    page = report(model, X[:200], y[:200], X[200:400], (y[200:400] + 1) % 41)
    assert len(page.to_bytes()) < 2_000_000
    assert {"classes", "mistakes", "rounds", "trees"} <= set(in_chromium(page, tmp_path)["text"])


def test_a_huge_tree_is_cut_down_to_its_busiest_nodes():
    random = np.random.default_rng(0)
    page = report(C45Classifier(prune=False).fit(random.normal(size=(9000, 3)), random.integers(0, 30, 9000)))
    assert "busiest of" in page.html
    assert len(page.to_bytes()) < 500_000


def test_other_learners_have_a_page_without_trees():
    X, y = np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) % 2
    found = sections(report(BaggingClassifier(GaussianNB(), 3).fit(X, y), X, y))
    assert "margins" in found
    assert "trees" not in found


def test_a_version_stored_from_python_has_a_page(tmp_path):
    registry = Registry(tmp_path)
    page = stored_report(registry, "tree", registry.add("tree", mixed_model("adaboost")))
    assert list(sections(page)) == ["importance", "rounds", "trees", "data", "training"]
    page.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == page.html
    assert html.unescape(re.search('srcdoc="([^"]*)"', page._repr_html_())[1]) == page.html


def test_a_plot_draws_the_diagnostics_in_the_users_axes():
    X, y = mixed_table()
    model, ax = AdaBoostClassifier(n_estimators=4).fit(X, y), Figure().subplots()
    assert plots.plot_rounds(model, X, y, ax=ax) is ax.figure
    errors, bound = (line.get_ydata() for line in ax.lines)
    assert errors[-1] == pytest.approx(1 - model.score(X, y))
    np.testing.assert_array_equal(bound, diagnostics.rounds(model)["bound"])


def test_rows_without_labels_are_refused():
    with pytest.raises(DataError, match="both or neither"):
        report(mixed_model("tree"), mixed_table()[0])
