import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from commands import refuse, succeed
from support import need, unavailable

import logit2code as l2c
from logit2code.model import stability
from logit2code.model.frames import Table
from logit2code.report import Evidence, report_html
from logit2code.report.performance import Performance
from logit2code.train import bin_tables

HOSTILE = '</td><script>document.title="ran"</script>$x^{$ {{ 7*7 }} 年龄'


def cases(seed, rows=800, shift=0.0):
    random = np.random.default_rng(seed)
    x, level = random.normal(shift, 1, rows), random.choice(["a", HOSTILE], rows)
    bad = random.random(rows) < 1 / (1 + np.exp(1 - 1.5 * x - (level == "a")))
    columns = {"x": x, HOSTILE: level, "y": np.where(bad, "<b>bad", "<a>good")}
    return pl.DataFrame(columns)


TRAIN, TEST = cases(0), cases(1, 700)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def card():
    plain = l2c.fit(TRAIN, "y", l2=0, bins={"x": [-1, 0, 1]})
    return l2c.scorecard(plain, whole=True, reasons={"x": HOSTILE + "!"})


@pytest.fixture(scope="module")
def html(card):
    checks = {"score.py": l2c.verify(l2c.to_python(card))}
    return report_html(card, Evidence.of(card, TEST, "y"), cases(2, shift=1.0), checks)


def test_the_page_has_every_part_and_needs_nothing_else(card, html):
    page = Page(html)
    for part in ("Equation", "Inputs", "95% intervals", "Scorecard", "Calibration", "Thresholds"):
        assert part in page.text
    assert card.fingerprint in page.text and "agrees" in page.text
    assert page.tags.count("svg") == 5
    assert all(link.startswith("#") for link in page.links) and "http:" not in html
    assert re.search(r" x \d\.\d+ UNSTABLE", page.text) and re.search(
        r"年龄 0\.0\d+ stable", page.text
    )


def test_user_text_stays_text_and_no_row_is_shown(html):
    page = Page(html)
    assert not {"script", "a", "b"} & set(page.tags)
    assert HOSTILE in page.text and "<b>bad" in page.text
    assert not any(f"{value:.9f}"[:-1] in html for value in TEST["x"])


def test_the_figures_are_those_of_scikit_learn_and_scipy(card, html):
    metrics, stats = need("sklearn.metrics"), need("scipy.stats")
    bad, scores = (TEST["y"] == "<b>bad").to_numpy(), card.predict_proba(TEST)[:, 1]
    text = Page(html).text
    assert f"AUC {metrics.roc_auc_score(bad, scores):.3f}" in text
    assert f"Gini {2 * metrics.roc_auc_score(bad, scores) - 1:.3f}" in text
    assert f"700 of 700 Rows of <b>bad {bad.sum()} Base rate {bad.mean():.1%} AUC" in text
    assert f"KS {stats.ks_2samp(scores[bad], scores[~bad]).statistic:.3f}" in text
    assert f"Brier {metrics.brier_score_loss(bad, scores):.3f}" in text
    assert f"Log-loss {metrics.log_loss(bad, scores):.3f}" in text
    chosen = card.points(TEST) < 488
    shares = (
        chosen.mean(),
        metrics.recall_score(bad, chosen),
        metrics.recall_score(~bad, ~chosen),
        metrics.precision_score(bad, chosen),
        metrics.accuracy_score(bad, chosen),
    )
    assert "0.5 (in use) 488 " + " ".join(f"{share:.1%}" for share in shares) in text
    top = (TEST["x"] >= 1).to_numpy()
    evidence = np.log(top[~bad].mean() / top[bad].mean())
    assert f"{top.mean():.1%} {bad[top].mean():.1%} {evidence:.3f}" in text


def test_weights_count_as_repeated_rows():
    random = np.random.default_rng(0)
    events, scores, counts = random.random(50) < 0.4, random.random(50), random.integers(1, 4, 50)
    weighted = Performance("", events, scores, counts.astype(float))
    repeated = Performance("", events.repeat(counts), scores.repeat(counts), np.ones(counts.sum()))
    assert weighted.ks() == repeated.ks() and weighted.cut(scores > 0.3) == repeated.cut(
        repeated.scores > 0.3
    )


def test_psi():
    before, after = np.array([50, 50]), np.array([25, 75])
    assert stability.psi(before, after) == pytest.approx(0.25 * np.log(3))
    assert stability.psi(before, before) == 0
    # A column that is mostly one value still shows a move away from it.
    assert stability.score_psi(np.repeat([0.0, 5.0], [95, 5]), np.repeat([0.0, 5.0], [50, 50])) > 1


def test_the_page_says_where_its_figures_come_from(card):
    assert "on separate data: 700 rows" in Evidence.of(card, TEST, "y").basis
    assert Evidence.of(card, cases(5), "y").origin == "separate"
    own = Evidence.of(card, TRAIN.reverse(), "y")
    assert "in-sample" in own.basis and "flatter" in own.warnings[0]
    validation = l2c.cross_validate(TRAIN, "y")
    text = Page(report_html(card, Evidence.of(card, TRAIN, "y", validation))).text
    assert "out-of-fold" in text and f"AUC {validation.auc:.3f}" in text


def test_an_input_that_nearly_determines_the_target_is_named():
    bad = pl.col("y") == "<b>bad"
    leaky = TRAIN.with_columns(
        fee=pl.col("x") / 9 + bad,
        closed=pl.when(bad).then(pl.lit("yes")).otherwise(pl.lit("no")),
        gap=pl.when(bad).then(pl.col("x")),
        branch=(pl.int_range(pl.len()) // 2).cast(pl.String) + "b",
    )
    warnings = Evidence.of(l2c.fit(leaky, "y"), leaky, "y").warnings[1:]
    assert [warning.split()[0] for warning in warnings] == ["'fee'", "'closed'", "'gap'"]


def test_several_classes_and_no_data():
    data = TRAIN.with_columns(y=pl.col("x").round().clip(-1, 1) + (pl.int_range(pl.len()) % 5 == 0))
    model = l2c.fit(data, "y")
    assert "Each class against the rest" in report_html(model, Evidence.of(model, data, "y"))
    assert "was not measured" in report_html(l2c.from_coefficients({"x": 800.0}, intercept=0))


def test_the_command_finds_the_outcomes_or_asks(card, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    card.save("model.json")
    TEST.with_columns(pl.col("y").str.to_uppercase()).write_csv("test.csv")
    cases(2).drop("y").write_csv("newer.csv")
    start = ("report", "model.json", "test.csv", "--out", "report.html")
    assert "separate data: 700 rows with outcomes in 'y'" in succeed(*start, "--newer", "newer.csv")
    text = Page((tmp_path / "report.html").read_text("utf-8")).text
    assert "800 newer rows" in text and "score.sql (exported afresh)" in text
    TEST.with_columns(z="y").write_csv("test.csv")
    assert "outcomes in 'y'" in succeed(*start)
    TEST.with_columns(z="y").rename({"y": "w"}).write_csv("test.csv")
    assert "--target" in refuse(*start)
    TEST.with_columns(z=pl.lit("other")).write_csv("test.csv")
    assert "none of the classes" in refuse(*start, "--target", "z")


MEASURE = """<script>
const boxes = [...document.querySelectorAll("svg")].map(svg => svg.getBoundingClientRect());
const cut = [...document.querySelectorAll("svg text")].filter(text => {
    const own = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    return Math.max(frame.left - own.left, own.right - frame.right, own.bottom - frame.bottom) > 1;
});
document.body.dataset.found = encodeURIComponent(JSON.stringify({
    title: document.title,
    smallest: Math.min(...boxes.flatMap(box => [box.width, box.height])),
    cut: cut.map(text => text.textContent),
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    requests: performance.getEntriesByType("resource").length,
}));
</script>"""


def test_the_page_in_a_browser(card, html, tmp_path):
    browser = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if browser is None:
        unavailable("Chromium is not installed")
    # Without the page's own policy, so that the measuring script may run, and so could any other.
    page = tmp_path / "report.html"
    page.write_text(re.sub("<meta http-equiv.*", "", html) + MEASURE, "utf-8")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--window-size=1000,800",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    start = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    shown = subprocess.run([*start, "--dump-dom"], capture_output=True, check=True, timeout=120)
    found = json.loads(unquote(re.search('data-found="(.*?)"', shown.stdout.decode())[1]))
    assert found.pop("smallest") > 100
    assert found == {"title": f"Model {card.fingerprint}", "cut": [], "overflow": 0, "requests": 0}
    printed = tmp_path / "report.pdf"
    subprocess.run(
        [*start, f"--print-to-pdf={printed}"], capture_output=True, check=True, timeout=120
    )
    assert 2 <= len(re.findall(rb"/Type /Page\b", printed.read_bytes())) <= 5


def test_the_pages_weight_of_evidence_is_that_of_training():
    random = np.random.default_rng(0)
    x, kind = random.normal(size=5_000), random.choice(list("abcdefghijkl"), 5_000)
    bad = random.logistic(size=5_000) < x + (kind < "e") - 4.5
    x[np.flatnonzero(~bad)[:3]] = np.nan
    data = {"x": x, "kind": kind, "y": bad}
    model = l2c.scorecard(l2c.fit(data, "y", bins="auto"))
    text = Page(report_html(model, Evidence.of(model, data, "y"))).text
    for table in bin_tables(model, data, "y"):
        for each in table.bins:
            assert each.weight == pytest.approx(model.woe_coefficients[table.name] * each.woe)
            assert re.search(rf"{re.escape(each.text)} \S+ \S+ \S+ \S+ {each.woe:.3f}", text)


@pytest.mark.parametrize("bins", [None, "auto"])
def test_psi_sees_a_special_code_grow(bins):
    def months(share):
        values = np.arange(10_000) % 100.0
        return np.where(np.arange(10_000) // 100 < 100 * share, -1, values)

    older, newer = months(0.01), months(0.1)
    bad = np.random.default_rng(0).logistic(size=10_000) < older / 50 - 2
    model = l2c.fit({"x": older}, bad, special={"x": [-1]}, bins=bins)
    [found] = stability.input_psis(model, Table({"x": older}), Table({"x": newer})).values()
    assert found == pytest.approx(0.09 * np.log(10) + 0.09 * np.log(0.99 / 0.9))


def test_figures_that_would_mislead_are_called_what_they_are():
    def warnings(model, data):
        return " ".join(Evidence.of(model, data, "y").warnings)

    model = l2c.fit(TRAIN, "y")
    swapped = TEST.with_columns(x=-pl.col("x"))
    assert "worse than chance (AUC 0.2" in warnings(model, swapped)
    gappy = TEST.head(83).with_columns(x=pl.when(pl.int_range(pl.len()) < 37).then("x"))
    assert "Only 37 of 83 rows" in warnings(model, gappy) and "rest on only" in warnings(
        model, gappy
    )
    assert "finds 0.0% of '<b>bad'" in warnings(l2c.fit(TRAIN, "y", threshold=0.999), TEST)
    assert warnings(model, TEST) == ""


def test_the_calibration_plot_has_predictions_across_and_outcomes_up(monkeypatch):
    from logit2code.report import plots

    drawn = []
    monkeypatch.setattr(plots, "_svg", lambda axes, *_: drawn.append(axes))
    scores, events = np.repeat([0.1, 0.3], 10), np.array([1] * 5 + [0] * 5 + [1] * 9 + [0], bool)
    plots.calibration_plot([Performance("", events, scores, np.ones(20))])
    assert (drawn[0].get_xlabel(), drawn[0].get_ylabel()) == ("Mean probability", "Observed share")
    np.testing.assert_allclose(drawn[0].lines[-1].get_xydata(), [[0.1, 0.5], [0.3, 0.9]])
