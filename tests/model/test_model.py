import dataclasses
import hashlib
import json
import math
import os
import pickle
import random
import re
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from models import ZOO, carded, curved, mixed, number, plain, with_interval
from support import need

import logit2code as l2c
from logit2code.model import build, definition, storage
from logit2code.model.check_rows import check_rows, made_up_rows
from logit2code.model.contributions import typical_case
from logit2code.model.core import Model
from logit2code.model.inputs import Input
from logit2code.model.terms import above, fold

SAVED = Path(__file__).parent / "saved"
ROWS = {"tenure": [1.0, 2.0, None], "plan": ["a", "b", "a"], "note": ["x", "y", "z"]}


def small():
    return l2c.from_coefficients({"tenure": 0.5, "plan=b": -2.0}, 0.5, levels={"plan": ["a", "b"]})


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


@pytest.mark.parametrize("library", ["dict", "pandas", "pandas categories", "polars", "pyarrow"])
def test_any_table_binds_by_name_in_any_order(library):
    rows = dict(reversed(ROWS.items()))
    table = {
        "dict": lambda: rows,
        "pandas": lambda: need("pandas").DataFrame(rows),
        "pandas categories": lambda: (
            need("pandas").DataFrame(rows).astype({"plan": "category", "tenure": "Int64"})
        ),
        "polars": lambda: pl.DataFrame(rows),
        "pyarrow": lambda: need("pyarrow").table(rows),
    }[library]()
    found = small().predict_proba(table)
    np.testing.assert_allclose(found[:, 1], [sigmoid(1), sigmoid(-0.5), np.nan], atol=1e-15)
    assert small().predict(table).tolist() == [1, 0, None]


def test_the_matrix_path_agrees_with_the_general_one():
    model, values = plain(3), np.random.default_rng(0).normal(size=(40_000, 3))
    values[[1, 2, 3], [0, 1, 2]] = np.nan, np.inf, -1e30
    wanted = model.predict_proba({f"x{index}": values[:, index] for index in range(3)})
    frame = need("pandas").DataFrame(values, columns=["x0", "x1", "x2"])
    for table in (
        values,
        np.asfortranarray(values),
        frame,
        frame[["x2", "x0", "x1"]],
        np.c_[values, values],
    ):
        np.testing.assert_allclose(model.predict_proba(table), wanted, atol=1e-15)
    np.testing.assert_allclose(model.predict_proba(frame[:1]), wanted[:1], atol=1e-15)
    assert np.isnan(wanted[[1, 2]]).all()
    assert wanted[3, 1] in (0, 1)


def test_one_bad_row_never_stops_the_others():
    rows = {
        "tenure": [Decimal(1), "1", math.inf, "", 1, 1, 1],
        "plan": ["a", "a", "a", "a", "A", 7, None],
    }
    assert small().predict(rows).tolist() == [1] + [None] * 6


def test_a_mistyped_value_is_not_an_unseen_level():
    spec = Input("zip", ("007", "7"), missing_ok=True, unseen_ok=True)
    model = Model.assemble([spec], (0, 1), [build.level("zip", "7")])
    assert model.predict({"zip": ["7", "8", None, 7]}).tolist() == [1, 0, 0, None]


def test_a_zero_weight_or_a_comparison_does_not_swallow_a_gap():
    logit = (
        build.value("a") * 0.0 + build.indicators(build.apply("log", build.value("b")), [0.0])[1]
    )
    model = Model.assemble([number("a"), number("b")], (0, 1), [logit])
    assert model.predict({"a": [1, None, 1, 1], "b": [2, 2, None, -1]}).tolist() == [
        1,
        None,
        None,
        None,
    ]


def test_a_value_on_an_edge():
    bins = build.indicators(build.value("x"), [0.0112, above(0.0138)])
    model = Model.assemble([number("x")], (0, 1), [fold(bins, [1, 2, 3])])
    assert model.decision_function({"x": [0.011, 0.0112, 0.0138, above(0.0138)]}).tolist() == [
        1,
        2,
        2,
        3,
    ]
    assert [c.term for c in model.coefficients()[1:]] == [
        "x<0.0112",
        "0.0112<=x<=0.0138",
        "x>0.0138",
    ]


def test_only_a_large_offset_keeps_its_centre():
    inputs = [number("age", 18, 90), number("time", 1.7e9, 1.7e9 + 1200)]
    columns = [
        build.scale(build.value("age"), 50, 20),
        build.scale(build.value("time"), 1.7e9 + 600.123, 300),
    ]
    model = Model.assemble(inputs, (0, 1), [fold(columns, [1, 1])])
    assert [feature.name for feature in model.logits[0].centres] == ["time"]
    assert model.decision_function({"age": [50], "time": [1.7e9 + 600.123]})[0] == pytest.approx(
        0, abs=1e-14
    )
    assert [c.weight for c in model.coefficients()] == pytest.approx(
        [-2.5 - (1.7e9 + 600.123) / 300, 1 / 20, 1 / 300]
    )


@pytest.mark.parametrize("classes", [("approve", "deny"), (False, True), (-1, 1), (0.5, 1.5)])
def test_labels_come_back_as_they_were(classes):
    found = l2c.from_coefficients({"x": 1}, classes=classes).predict({"x": [-1, 1]}).tolist()
    assert [(value, type(value)) for value in found] == [(value, type(value)) for value in classes]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"tenure": [1]}, "no column 'plan'"),
        ({"Tenure": [1], "plan": ["a"]}, "rename 'Tenure'"),
        ({"tenure": [1, 2], "plan": ["a"]}, "differ in length"),
        ({"tenure": 1, "plan": ["a"]}, "single value"),
        ({"tenure": ["1", "2", "3"], "plan": ["a"] * 3}, "'tenure' must hold numbers"),
        (np.ones((1, 2)), "named x0, x1"),
        (np.ones(2), "rows x columns"),
        ("data.csv", "not a table"),
    ],
)
def test_bad_tables(data, message):
    with pytest.raises(l2c.DataError, match=message):
        small().predict(data)


def test_no_rows_give_no_scores():
    assert small().predict_proba({"tenure": [], "plan": []}).shape == (0, 2)


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("version-*.model.json")), ids=lambda path: path.name
)
def test_a_saved_model_of_each_format_version_scores_as_it_did(path):
    model = l2c.load(path)
    wanted = json.loads(path.with_name(path.name.replace(".model.", ".scores.")).read_text())
    found = model.predict_proba(wanted["rows"])[:, 1]
    np.testing.assert_allclose(found, np.array(wanted["probability"], dtype=float), atol=1e-15)
    assert model.reasons(wanted["rows"]).tolist() == wanted["reasons"]
    assert [c.std_error for c in model.coefficients()] == pytest.approx(wanted["std_errors"])
    assert model.fingerprint == hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    # Written afresh, it loses nothing that the file held.
    saved, again = (json.loads(each.to_json()) for each in (model, dataclasses.replace(model)))
    assert all(again[key] == saved[key] for key in saved.keys() - {"version", "card"})
    assert again["card"] == again["card"] | saved["card"]


def test_a_saved_text_model_scores_as_scikit_learn_did():
    model = l2c.load(SAVED / "text.model.json")
    wanted = json.loads((SAVED / "text.scores.json").read_bytes())
    np.testing.assert_allclose(model.predict_proba(wanted["rows"]), wanted["probability"], 0, 1e-14)
    assert dataclasses.replace(model).to_json() == model.to_json()


def test_a_model_of_version_1_with_automatic_bins_has_one_test_an_input(tmp_path):
    document = json.loads((SAVED / "version-2.model.json").read_text()) | {"version": 1}
    wanted = document.pop("woe_coefficients")
    (tmp_path / "model.json").write_text(json.dumps(document))
    assert l2c.load(tmp_path / "model.json").woe_coefficients == pytest.approx(wanted)


def test_every_format_version_has_a_saved_model():
    assert len(list(SAVED.glob("version-*.model.json"))) == storage.VERSION


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "{}", "not a logit2code model"),
        (lambda text: text.replace('"version": 2', '"version": 99'), "upgrade"),
        (lambda text: text.replace('"weight": 0.5', '"weight": NaN'), "damaged"),
        (lambda text: text.replace('"value": "tenure"', '"value": "other"'), "does not fit"),
        (
            lambda text: text.replace('{"name": "tenure"', '{"name": "tenure", "missing_ok": true'),
            "no rule",
        ),
    ],
)
def test_damaged_files(damage, message, tmp_path):
    (tmp_path / "model.json").write_text(damage(small().to_json()))
    with pytest.raises(l2c.ModelError, match=message):
        l2c.load(tmp_path / "model.json")


def mutated(document, rng):
    junk = [
        None,
        True,
        -1,
        0,
        1,
        7,
        10**400,
        1e308,
        0.5,
        "",
        "a",
        "age",
        "exp",
        [],
        [0],
        [[]],
        {},
        {"terms": []},
    ]
    document = json.loads(json.dumps(document))
    for _ in range(rng.choice([1, 1, 2])):
        node = document
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85):
                break
            node = node[key]
        if rng.random() < 0.2 and len(node) > 1:
            del node[key]
        else:
            node[key] = json.loads(json.dumps(rng.choice(junk)))
    return document


@pytest.mark.parametrize("make", [mixed, curved, carded, with_interval])
def test_a_fuzzed_file_is_refused_or_works(make, tmp_path):
    document, rng, loaded = json.loads(make().to_json()), random.Random(0), 0
    for _ in range(500):
        (tmp_path / "model.json").write_text(json.dumps(mutated(document, rng)))
        try:
            model = l2c.load(tmp_path / "model.json")
        except l2c.ModelError:
            continue
        loaded += 1
        found = model.predict_proba(
            {s.name: [s.levels[0] if s.levels else 1.0] for s in model.inputs}
        )
        assert np.isnan(found).all() or found.sum() == pytest.approx(1)
        assert model.coefficients()
        compile(l2c.to_python(model).text, "score.py", "exec")
    assert 0 < loaded < 250


def test_limits_are_refused_by_name(monkeypatch, tmp_path):
    nested = build.value("x0")
    for _ in range(definition.MAX_NESTING):
        nested = build.apply("abs", nested)
    with pytest.raises(l2c.ModelError, match="levels of nesting, and the limit is 24"):
        replace(plain(), logits=(nested,))
    with pytest.raises(l2c.ModelError, match="1,001 classes"):
        replace(plain(), classes=tuple(range(1_001)))
    with pytest.raises(l2c.ModelError, match="100,001 levels"):
        replace(plain(), inputs=(*plain().inputs, Input("id", tuple(range(100_001)))))
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(storage.MAX_FILE_BYTES + 1)
    with pytest.raises(l2c.ModelError, match="limit of 256 MB"):
        l2c.load(tmp_path / "big.json")
    monkeypatch.setattr(definition, "MAX_TERMS", 3)
    with pytest.raises(l2c.ModelError, match="4 terms"):
        plain(4)


@pytest.mark.parametrize("name", ZOO)
def test_probes_are_mostly_unsaturated_and_include_rows_with_no_score(name):
    model = ZOO[name]()
    likeliest = model.predict_proba(check_rows(model)).max(axis=1)
    assert (likeliest < 0.999).sum() > 80
    assert np.isnan(likeliest).sum() >= 4


def test_oversized_and_tangled_files_end_quickly_under_a_cap(tmp_path):
    need("resource")
    document = json.loads(plain(1).to_json())
    (tmp_path / "long.json").write_text(
        json.dumps(document | {"shared": [{"terms": [{"value": "x0", "weight": 1}] * 1_000_001}]})
    )
    # Two equal towers of sums, each level reading the one below it in two ways.
    for _ in range(2):
        below = "x0"
        for _ in range(definition.MAX_NESTING - 2):
            terms = [{"apply": f, "to": [below, below], "weight": 0.5} for f in ("min", "max")]
            below = len(document["shared"])
            document["shared"].append({"constant": 0, "terms": terms})
        document["conditions"].append({"argument": below, "relation": "!="})
    (tmp_path / "tangled.json").write_text(json.dumps(document))
    code = """if True:
        import resource, pytest, logit2code as l2c
        from logit2code import load, to_python, to_sql, to_excel
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        pytest.raises(l2c.ModelError, load, "long.json").match("limit of 1,000,000")
        model = load("tangled.json")
        assert model.predict({"x0": [0, 1]})[0] is None
        assert len(to_python(model).text + to_sql(model).text) < 50_000
        pytest.raises(l2c.UnsupportedError, to_excel, model)
    """
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=one_thread, check=True)


def test_a_model_survives_pickling_into_another_process():
    model = curved()
    model.predict(check_rows(model))
    code = (
        "import pickle, sys, logit2code as l; print(l.to_sql(pickle.load(sys.stdin.buffer)).text)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(model), capture_output=True, check=True
    )
    assert done.stdout.decode().split() == l2c.to_sql(model).text.split()


def test_one_dict_or_a_list_of_records_is_scored_like_columns():
    model, wanted = small(), small().predict_proba({"tenure": [3, 9], "plan": ["b", "a"]})
    records = [{"tenure": 3, "plan": "b"}, {"plan": "a", "tenure": 9}]
    assert np.isfinite(wanted).all() and np.array_equal(model.predict_proba(records), wanted)
    assert np.array_equal(model.predict_proba(records[0]), wanted[:1])
    with pytest.raises(l2c.DataError, match="Record 2 has other keys"):
        model.predict([records[0], {"tenure": 9, "Plan": "basic"}])


def test_the_summary_prints_as_text_and_shows_as_html():
    model = l2c.from_coefficients({"`<b>`": math.log(2)})
    assert re.search(r"<b> +0.6931472 +2\n?", str(model.summary()))
    assert "<td>&lt;b&gt;</td>" in model._repr_html_() and "<b>" not in model._repr_html_()


def test_contributions_are_measured_from_a_typical_case_and_share_a_product():
    model = l2c.from_coefficients(
        {"a": 2, "a*b": 1, "plan=y": 0.5}, 7, {"plan": ["x", "y"]}, {"a": (0, 2), "b": (0, 4)}
    )
    rows = {"a": [1, 3, None], "b": [2, 6, 2], "plan": ["x", "y", "x"]}
    np.testing.assert_allclose(
        model.contributions(rows), [[0, 0, 0], [4 + 8, 8, 0.5], [np.nan] * 3]
    )


@pytest.mark.parametrize("name", ["mixed", "curved", "binned", "coded", "sensors"])
def test_contributions_add_up_to_the_logit(name):
    model = ZOO[name]()
    rows = made_up_rows(model, 50)
    logits = model.decision_function(rows) - model.decision_function(typical_case(model))
    np.testing.assert_allclose(model.contributions(rows).sum(axis=1), logits, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_every_kind_of_large_frame_gives_the_scores_of_its_rows(classes):
    rng = np.random.default_rng(0)
    few = {"x": rng.normal(size=60).tolist(), "kind": ["a", "b", None] * 20}
    model = l2c.fit(few, rng.integers(classes, size=60))
    few["x"][0], few["kind"][1], few["kind"][3] = None, "new", ""
    rows = [{name: values[at] for name, values in few.items()} for at in range(60)]
    wanted = np.vstack([model.predict_proba(row) for row in rows])
    assert np.isnan(wanted[:4, 0]).tolist() == [True, True, False, False]
    places = rng.integers(60, size=40_000)
    frame = need("pandas").DataFrame(few).iloc[places]
    texts = (object, "string[python]", "string[pyarrow]", "category")
    for table in (pl.DataFrame(few)[places], *(frame.astype({"kind": each}) for each in texts)):
        np.testing.assert_allclose(model.predict_proba(table), wanted[places], 0, 1e-15)
