import json
import pickle
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from commands import command, refuse, succeed
from databases import LOAN_TYPES, loan_columns, store
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import logit2code as l2c
from logit2code.model.frames import Table
from logit2code.model.stability import input_psis
from logit2code.tables import opening


def loans(rows=2000, seed=0):
    return pl.DataFrame(loan_columns(rows, seed)).drop("id")


@pytest.fixture(scope="module")
def model():
    return l2c.fit(loans(), "bad")


def by_name(found):
    return {each.name: each for each in found.inputs}


def where(count, name, value):
    return pl.when(pl.int_range(pl.len()) < count).then(pl.lit(value)).otherwise(name).alias(name)


@pytest.mark.parametrize("rows", [30, 100, 3000])
def test_rows_like_the_training_rows_pass(model, rows):
    for seed in range(1, 21):
        found = l2c.audit(model, loans(rows, seed), target="bad")
        assert found.ok and found.scored == rows, found


def test_the_training_rows_have_not_drifted(model):
    found = l2c.audit(model, loans(), target="bad")
    assert max(found.score_psi, *(each.psi for each in found.inputs)) < 1e-8
    assert found.outcomes.auc == pytest.approx(
        roc_auc_score(loans()["bad"], model.predict_proba(loans())[:, 1])
    )
    assert found.outcomes.calibration[0].observed == loans()["bad"].mean()


def test_psi_is_the_textbooks(model):
    later = loans(seed=1).with_columns(pl.col("income") * 1.4, where(900, "tier", "gold"))

    def textbook(before, after):
        return ((before - after) * np.log(before / after)).sum()

    edges = [-np.inf, *np.quantile(loans()["income"], np.arange(1, 10) / 10), np.inf]
    incomes = [np.histogram(f["income"], edges)[0] / 2000 for f in (loans(), later)]
    tiers = [
        f["tier"].value_counts().sort("tier")["count"].to_numpy() / 2000 for f in (loans(), later)
    ]
    found = l2c.audit(model, later)
    assert by_name(found)["income"].psi == pytest.approx(textbook(*incomes), abs=2e-3)
    assert by_name(found)["tier"].psi == pytest.approx(textbook(*tiers))
    assert (
        by_name(found)["income"].out_of_range == (later["income"] > loans()["income"].max()).mean()
    )
    assert not found.ok and l2c.audit(model, later, max_psi=1, max_out_of_range=0.5).ok


def test_each_row_without_a_score_has_one_cause(model):
    later = loans().with_columns(
        where(30, "tier", "iron"), where(10, "income", None), where(5, "age", np.inf)
    )
    found = l2c.audit(model, later)
    assert found.unscored == {
        "'tier' has a level that training lacked": 20,
        "'age' is not a number": 5,
        "'income' is missing": 5,
    }
    tier = by_name(found)["tier"]
    assert (found.scored, tier.unseen, tier.unseen_values) == (1970, 0.015, {"iron": 30})
    assert by_name(found)["income"].missing == 0.005
    assert found.failures == ["1.5% of the rows have no score, and the limit is 1.0%."]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (pl.col("income") / 1000, "'income' is outside"),
        (where(1000, "age", None), "'age' has a PSI"),
        (pl.col("bad").shuffle(0), "AUC is 0."),
        (where(700, "bad", 1), "The odds of 1 are"),
    ],
)
def test_a_change_that_leaves_every_row_a_score_fails(model, change, words):
    found = l2c.audit(model, loans(seed=1).with_columns(change), target="bad")
    assert found.scored == 2000 and any(words in text for text in found.failures), found


@pytest.mark.parametrize(
    "options", [{"balanced": True}, {"bins": "auto"}, {"special": {"age": [20]}}, {"weights": "w"}]
)
def test_any_fit_passes_on_rows_like_its_own(options):
    def rows(seed):
        frame = loans(seed=seed).filter((pl.col("bad") == 0) | (pl.int_range(pl.len()) % 4 == 0))
        return frame.with_columns(w=1 + 9 * pl.col("owner")) if "weights" in options else frame

    model = l2c.fit(rows(0), "bad", **options)
    found = l2c.audit(model, rows(1), target="bad", weights=options.get("weights"))
    assert found.ok and max(found.score_psi, *(each.psi for each in found.inputs)) < 0.06, found


def test_several_classes_and_many_levels():
    def rows(seed, levels=400):
        random = np.random.default_rng(seed)
        x, town = random.normal(size=8000), random.integers(0, levels, 8000).astype(str)
        return {
            "x": x,
            "town": np.char.add("t", town),
            "y": np.digitize(x + random.normal(size=8000), [-1, 1]),
        }

    model = l2c.fit(rows(0), "y")
    found = l2c.audit(model, rows(1), target="y")
    assert found.ok and len(found.outcomes.calibration) == 3
    assert by_name(found)["town"].psi < 0.1 < by_name(l2c.audit(model, rows(1, 30)))["town"].psi


def test_an_import_keeps_totals_of_its_data(tmp_path):
    X = loans().select("income", "owner").to_pandas()
    l2c.from_sklearn(LogisticRegression().fit(X, loans()["bad"]), X).save(tmp_path / "model.json")
    model = l2c.load(tmp_path / "model.json")
    assert l2c.audit(model, X).score_psi < 1e-8
    assert l2c.audit(model, X.assign(income=X.income / 2)).inputs[0].psi > 1


def test_totals_hold_no_row_and_do_not_follow_the_callers_array():
    X, y = np.random.default_rng(0).normal(size=(3000, 2)), loans(3000)["bad"]
    saved, model = l2c.fit(X, y).to_json(), l2c.fit(X, y)
    X[:] = 0
    pickled = pickle.dumps(model)
    assert len(pickled) < 5000 and pickle.loads(pickled).to_json() == saved


def test_a_model_without_totals_says_so(model):
    found = l2c.audit(replace(model, baseline=None), loans(seed=1))
    assert found.ok and "keeps no totals" in found.notes[0]
    assert (found.score_psi, by_name(found)["age"].psi) == (None, None)


def test_the_command_gates_and_names_the_values(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    loans(seed=1).write_csv("fine.csv")
    assert "AUC is" in succeed("audit", "model.json", "fine.csv")
    loans().cast({"income": pl.String}).with_columns(where(200, "income", "refused")).write_csv(
        "odd.csv"
    )
    result = command("audit", "model.json", "odd.csv", "--json")
    found = json.loads(result.out)
    assert (result.status, found["ok"], found["rows"], found["scored"]) == (1, False, 2000, 1800)
    assert found["inputs"][1]["unseen_values"] == {"refused": 200}
    assert "share from 0 to 1" in refuse("audit", "model.json", "fine.csv", "--max-unseen", "5")


def test_every_command_prints_one_json_object(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans(300).write_csv("d.csv")
    (tmp_path / "paper.txt").write_text("term,coefficient\nintercept,-1.5\nage,0.02\n")
    for line, key in {
        "import paper.txt --out i.json": "model",
        "build d.csv --target bad --to sql --out o": "checks",
        "fit d.csv --target bad --cv 2 --out m.json": "validation",
        "scorecard m.json --out card.json": "model",
        "show card.json": "model",
        "export m.json --to python": "contents",
        "export m.json --to python --out p": "files",
        "verify o": "checks",
        "score m.json d.csv": "scores",
        "score m.json d.csv --out s.csv": "scored",
        "report o/model.json d.csv --exports o --out r.html": "checks",
        "audit m.json d.csv": "inputs",
    }.items():
        found = json.loads(succeed(*line.split(), "--json"))
        assert found["ok"] is True and found[key], line
    for line in ("show absent.json", "show --nonsense"):
        result = command(*line.split(), "--json")
        assert result.status == 2 and json.loads(result.out)["error"]


def test_an_outcome_that_is_no_class_is_named(model):
    found = l2c.audit(model, loans(seed=1).with_columns(where(300, "bad", 2)))
    assert "'bad' is none of the classes in 300 rows: '2'." in found.failures
    assert "No column of outcomes" in l2c.audit(model, loans().drop("bad")).notes[0]


def test_a_model_of_trials_is_measured_by_its_counts(tmp_path):
    random = np.random.default_rng(0)
    dose, n = random.normal(size=90), random.integers(1, 60, 90)
    frame = pl.DataFrame(
        {"dose": dose, "n": n, "dead": random.binomial(n, 0.3 / (1 + np.exp(-dose)))}
    )
    model = l2c.fit(frame, "dead", trials="n")
    assert l2c.audit(model, frame).ok and l2c.audit(model, frame).score_psi < 1e-6
    worse = frame.with_columns(pl.min_horizontal("n", 2 * pl.col("dead")).alias("dead"))
    worse.write_csv(tmp_path / "worse.csv")
    found, rate = l2c.audit(model, tmp_path / "worse.csv"), worse["dead"].sum() / n.sum()
    assert not found.ok and found.outcomes.calibration[0].observed == pytest.approx(rate)
    new = l2c.recalibrate(model, worse, "dead")
    assert new.predict_proba(worse)[:, 1] @ n / n.sum() == pytest.approx(rate)
    assert l2c.compare(model, new, tmp_path / "worse.csv").data.better == "new"
    assert f"{n.sum():,} trials" in l2c.Evidence.of(model, worse, "dead").basis


def drifted_table(seed, shift):
    random = np.random.default_rng(seed)
    months = random.integers(0, 200, 3000).astype(float)
    branches = np.minimum(random.geometric(0.04 + shift / 5, 3000), 40)
    return {
        "months": np.where(random.random(3000) < 0.01 + shift, -1, months),
        "balance": np.where(random.random(3000) < 0.02 + shift, 0, random.normal(0, 9, 3000)),
        "plan": random.choice(list("abc"), 3000, p=[0.3 + shift, 0.3 - shift, 0.4]),
        "branch": [f"b{number}" for number in branches],
        "bad": random.logistic(size=3000) < months / 100 - 2,
    }


@pytest.mark.parametrize(
    "options", [{}, {"bins": {"months": [50, 100]}}, {"terms": ["rcs(months, 3)"], "special": {}}]
)
def test_the_report_and_the_audit_give_the_same_psi(options):
    older, newer = drifted_table(0, 0.0), drifted_table(1, 0.09)
    shared = {"special": {"months": [-1], "balance": [0]}, "groups": {"plan": [["a", "b"]]}}
    model = l2c.fit(older, "bad", **shared | options)
    audited = {each.name: each.psi for each in l2c.audit(model, newer).inputs}
    assert input_psis(model, Table(older), Table(newer)) == pytest.approx(audited, abs=1e-4)
    was, now = (np.bincount(table["plan"] == "c") / 3000 for table in (older, newer))
    assert audited["plan"] == pytest.approx((was - now) @ np.log(was / now))  # a and b are one bin
    # A special code that grows from 1% to 10% of the rows has a PSI of about 0.22.
    assert (audited["months"] > 0.15) == ("special" not in options)
    assert l2c.verify(l2c.to_sql(model, form="audit"), newer).ok


def test_the_command_connects_once(model, tmp_path, monkeypatch):
    found = store("sqlite", tmp_path)
    found.fill("loans", LOAN_TYPES, loan_columns())
    model.save(tmp_path / "model.json")
    connect = Mock(wraps=opening.connect_file)
    monkeypatch.setattr(opening, "connect_file", connect)
    assert "The query ran" in succeed("audit", tmp_path / "model.json", found.address)
    assert connect.call_count == 1
