"""Every format, for every verb, with names that would be markup, mathematics or formulas."""

import base64
import csv
import html
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from scipy.stats import norm

import planing
from planing.results.discovery import RunnerUp
from planing.results.render.typesetting import IN_LINE, MATHML, TEX, typeset
from planing.results.rows import Closure, Convergence

STORED = Path(__file__).parent.parent / "formats"
NAMES = ["<script>alert(1)</script>", "a_b%$", "=1+1", r"$\frac{$ | *x* [y](z) & #1^~", "_μ²质"]
CLASSES = ["@a</td>", "[b]"]


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    label = np.arange(6000) % 2
    table = {name: rng.normal(shift * label) for name, shift in zip(NAMES, (1, 0.5, 2, 0, 0), strict=True)}
    given = {"label": np.array(CLASSES)[label]}
    discovery = planing.load(STORED / "discover-1.json")
    others = [RunnerUp(f"col({name!r}) * 2", 0.1, None, None) for name in NAMES]
    return {
        "plane": planing.plane(table, by=NAMES[0], each=NAMES[1:4], probes="linear", method="histogram", **given),
        "corrupt": planing.corrupt(lambda rows: rows[NAMES[0]] + rows[NAMES[2]], table, label=label, repeats=1),
        "inspect": planing.inspect(table),
        "discover": replace(discovery, steps=[replace(discovery.steps[0], runners_up=others)]),
    }


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(content)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def saved(result, folder, name):
    result.save(folder / name)
    return (folder / name).read_text(encoding="utf-8")


def test_the_page_is_whole_and_names_stay_text(results, tmp_path):
    for kind, result in results.items():
        page = Page(saved(result, tmp_path, "report.html"))
        assert not page.tags & {"script", "link", "iframe", "a"}
        assert all(name in page.text for name in NAMES[:3])
        assert bool(page.addresses) == (kind != "inspect")
        pictures = [base64.b64decode(address.removeprefix("data:image/svg+xml;base64,")) for address in page.addresses]
        drawn = "".join(text for picture in pictures for text in ElementTree.fromstring(picture).itertext())
        if kind in ("plane", "corrupt"):
            assert all(name in drawn for name in NAMES[:3])
            order = ["In short", "Can it be trusted?", "Pictures", "Brackets hold", "To reproduce it"]
            assert sorted(order, key=page.text.index) == order


def test_a_notebook_gets_the_body_alone(results):
    page = Page(results["corrupt"]._repr_html_())
    assert {"img", "table"} <= page.tags and not page.tags & {"html", "head", "script"}


def test_markdown_keeps_names(results, tmp_path):
    for kind in ("plane", "corrupt", "inspect"):
        page = Page(MarkdownIt().enable("table").render(saved(results[kind], tmp_path, "report.md")))
        assert "table" in page.tags and not page.tags & {"script", "a", "em"}
        assert all(name in page.text for name in NAMES)


def test_no_cell_of_the_csv_is_a_formula(results, tmp_path):
    for kind in ("plane", "corrupt", "inspect"):
        lines = list(csv.reader(saved(results[kind], tmp_path, "table.csv").splitlines()))
        assert len(lines) == len(results[kind].to_frame()) + 1
        assert not [cell for line in lines for cell in line if re.match(r"[=@+]|-\D", cell)]
    assert "'=1+1" in [line[0] for line in lines]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_alone_and_in_a_paper(results, tmp_path):
    every = [*results.values(), planing.load(STORED / "collection-1.json")]
    tables = [saved(result, tmp_path, f"{index}.tex") for index, result in enumerate(every)]
    assert r"inputs & variables & planed & linear AUC & verdict \\" in tables[0]
    inputs = "".join(rf"\input{{{index}}}" for index in range(len(every)))
    (tmp_path / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{inputs}\end{{document}}")
    for name in ("0", "paper"):
        done = subprocess.run(["pdflatex", "-halt-on-error", name], cwd=tmp_path, capture_output=True, input=b"")
        assert done.returncode == 0, done.stdout.decode(errors="replace")[-1000:]
        assert (tmp_path / f"{name}.pdf").exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_shows_every_picture_within_the_page(results, tmp_path):
    content = saved(results["plane"], tmp_path, "report.html")
    # A frame from `srcdoc` can be measured from outside, and keeps the report's own ban on scripts.
    (tmp_path / "frame.html").write_text(
        f"""<meta charset="utf-8"><iframe width="700" srcdoc="{html.escape(content)}"></iframe><script>
        onload = () => {{ const page = frames[0].document, root = page.documentElement;
          const shown = [...page.images].filter(image => image.naturalWidth > 0 && image.height > 100).length;
          const overflow = root.scrollWidth - root.clientWidth;
          document.body.textContent = `found ${{shown}} ${{page.scripts.length}} ${{overflow}}`;
        }}</script>""",
        encoding="utf-8",
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = [*(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run(["chromium", *words, (tmp_path / "frame.html").as_uri()], capture_output=True, timeout=90)
    assert f"found {content.count('<img')} 0 0".encode() in done.stdout


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("a.png", b"\x89PNG"), ("a.svg", b"<?xml")])
def test_figures(results, tmp_path, name, start):
    results["plane"].save(tmp_path / name, figure="steps")
    assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(planing.InputError, match="choose from steps, candidates, distributions"):
        results["plane"].save(tmp_path / f"other{name}", figure="nothing")
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_plots_draw_on_the_axes_that_they_are_given(results):
    plane, axes = results["plane"], Figure().subplots(8)
    assert plane.plot(axes[0]) is axes[0]
    assert list(axes[0].lines[0].get_ydata()) == [
        row.probes["linear"].auc for row in plane.rows if row.role in ("baseline", "planed")
    ]
    others = [plane.plot_roc, plane.plot_logit, plane.plot_weights, plane.plot_candidates]
    for draw, ax in zip([*others, results["discover"].plot_path, results["corrupt"].plot], axes[1:], strict=False):
        assert draw(ax=ax) is ax and ax.has_data() and ax.get_xlabel()
    assert len(plane.plot_distribution(NAMES[2], 0, axes[7]).lines) == 2
    with pytest.raises(planing.InputError, match="from -2 to 1"):
        plane.plot_roc(2, axes[0])


def test_the_histograms_and_the_region_are_those_of_the_gaussians(results):
    before, after = results["plane"].rows[0], results["plane"].rows[3]
    assert max(before.distributions, key=lambda name: before.distributions[name].difference) == NAMES[2]
    # Half the total variation distance of two unit normals one apart.
    assert before.distributions[NAMES[0]].difference == pytest.approx(norm.cdf(0.5) - 0.5, abs=0.02)
    assert after.distributions[NAMES[0]].difference < 0.04
    region = after.coverage[NAMES[0]]
    assert (region.low + region.high) / 2 == pytest.approx(0.5, abs=0.15)
    for mean, name in enumerate(CLASSES):
        assert region.shares[name] == pytest.approx(np.ptp(norm.cdf([region.low, region.high], mean)), abs=0.02)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"closure": Closure(0.6, 0.01, False)}, "closure failed"),
        ({"effective_events": dict.fromkeys(CLASSES, 50.0)}, "too few effective events"),
        ({"convergence": Convergence("deep", 0.05, 0.001, False)}, "the trainings did not converge"),
    ],
)
def test_a_failed_check_is_said_in_words(results, tmp_path, change, words):
    result = replace(results["plane"], rows=results["plane"].rows[:4])
    assert "Every check passed" in str(result)
    failed = replace(result, rows=[*result.rows[:3], replace(result.rows[3], **change)])
    assert all(f"Take care: {words}" in saved(failed, tmp_path, name) for name in ("a.md", "a.tex", "a.txt"))


def test_a_probe_that_fails_in_one_fold_has_not_converged(events):
    class Fitful:
        calls = 0

        def fit(self, X, y, sample_weight):
            Fitful.calls += 1
            self.sign = 1 if Fitful.calls > 1 else 0

        def decision_function(self, X):
            return self.sign * X[:, 0]

    assert not planing.plane(events, label="label", probes=[Fitful()]).rows[0].convergence.passed


@pytest.mark.parametrize("name", ["result", "corrupt", "discover", "collection", "inspect"])
def test_results_of_earlier_releases_are_drawn(tmp_path, name):
    assert "<table>" in saved(planing.load(STORED / f"{name}-1.json"), tmp_path, "report.html")


def test_typesetting_keeps_the_order_of_operations():
    assert typeset("a - (b + c)", TEX) == r"\mathrm{a} - \left(\mathrm{b} + \mathrm{c}\right)"
    assert typeset("a / (b * c)", IN_LINE) == r"\mathrm{a}\,/\,\left(\mathrm{b} \cdot \mathrm{c}\right)"
    assert typeset("(-a)**2", TEX) == r"{\left(-\mathrm{a}\right)}^{2}"
    assert ElementTree.fromstring(f"<math>{typeset('hypot(x, y_1) / pt(Jet[0])', MATHML)}</math>").findall(".//msqrt")
    assert typeset("col('<b>') + 1", MATHML) is None


def test_a_row_with_no_overlap_shows_no_auc(results):
    rows = results["plane"].rows
    result = replace(results["plane"], rows=[*rows[:3], replace(rows[3], verdict="no overlap")])
    assert re.search(r" - +no overlap", str(result))
    assert np.isnan(result.plot(Figure().subplots()).lines[0].get_ydata()[-1])


def test_rows_that_one_split_does_not_test_are_not_called_weightless(events):
    planed = planing.plane(
        events, label="label", by="a", probes="linear", paper=True, bins=4, reference="overlap"
    ).rows[-1]
    assert max(planed.weight_distribution.missing.values()) < 0.05
