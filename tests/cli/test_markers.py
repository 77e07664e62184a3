"""A number that `--na` named in training is never scored as a number, in any export."""

import re
import sqlite3
from functools import partial

import numpy as np
import polars as pl
import pytest
from commands import command, refuse, succeed
from support import need

import logit2code as l2c

CODES = (-1, 99, 9999)  # just below the values of income, among them, and far above
DESIGNS = {
    "plain": [],
    "terms": ["--l2", 0, "--terms", "log(income)", "--terms", "rcs(income, 3)"],
    "edges": ["--l2", 0, "--bins", "income=99,200"],
    "automatic": ["--bins", "auto"],
}


def fitted(folder, flags):
    """Models of one table, written with markers and with blanks."""
    rng = np.random.default_rng(0)
    income, age = rng.integers(1, 500, 1_500).astype(float), rng.integers(0, 70, 1_500)
    absent = (rng.random(1_500) < 0.1) | (income == 99)
    bad = rng.logistic(size=1_500) > np.where(absent, -1, income / 150 - age / 40)
    models = []
    for name, marker in (("marked", rng.choice(CODES, 1_500)), ("blank", np.nan)):
        columns = {"income": np.where(absent, marker, income), "age": age, "bad": bad.astype(int)}
        pl.DataFrame(columns).fill_nan(None).write_csv(data := folder / f"{name}.csv")
        markers = [f"--na={code}" for code in CODES] * (name == "marked")
        succeed("fit", data, "--target", "bad", *flags, *markers, "--out", folder / "model.json")
        models.append(l2c.load(folder / "model.json"))
    return models


@pytest.mark.parametrize("design", DESIGNS)
def test_the_query_scores_a_marker_as_the_blank_that_it_stands_for(design, tmp_path):
    marked, blank = fitted(tmp_path, DESIGNS[design])
    rows = [(income, 30) for income in (*CODES, None, 1, 98, 100, 200, 450)]
    rows += [(120, code) for code in CODES]
    cleaned = {"income": [None if i in CODES else i for i, _ in rows]}
    cleaned["age"] = [None if age in CODES else age for _, age in rows]
    with sqlite3.connect(":memory:") as database:
        database.execute("CREATE TABLE data (income, age)")
        database.executemany("INSERT INTO data VALUES (?, ?)", rows)
        found = np.array([row[0] for row in database.execute(l2c.to_sql(marked).text)], float)
    np.testing.assert_allclose(found, blank.predict_proba(cleaned)[:, 1], atol=1e-12)
    assert np.isnan(found).tolist() == [False] * 9 + [True] * 3
    if marked.covariance:
        raw = dict(zip(("income", "age"), zip(*rows, strict=True), strict=True))
        np.testing.assert_allclose(marked.interval(raw), blank.interval(cleaned), atol=1e-12)


def test_a_card_gives_a_marker_the_points_and_reasons_of_a_blank(tmp_path):
    cards = [l2c.scorecard(m, whole=True) for m in fitted(tmp_path, DESIGNS["automatic"])]
    rows = {"income": [*CODES, 5, 120, 480], "age": [30] * 6}
    cleaned = rows | {"income": [None] * 3 + [5, 120, 480]}
    assert cards[0].points(rows).tolist() == cards[1].points(cleaned).tolist()
    assert cards[0].reasons(rows).tolist() == cards[1].reasons(cleaned).tolist()


def test_fixed_point_keeps_a_barred_value_out_of_its_range(tmp_path):
    marked, _ = fitted(tmp_path, [])
    assert "-1: no score" in marked.rules()["age"]
    assert l2c.verify(l2c.to_c(marked, precision="fixed"), {"income": [99, 5], "age": [3, -1]}).ok
    with pytest.raises(l2c.UnsupportedError, match="range of 'age' holds 99"):
        l2c.to_c(marked, precision="fixed", ranges={"age": (0, 120)})


@pytest.mark.parametrize("name", ["income", "age"])
def test_clamping_never_makes_a_marker_a_value(name, tmp_path):
    marked, _ = fitted(tmp_path, ["--features", name])
    with pytest.raises(l2c.UnsupportedError, match=f"Clamping would score the code .* '{name}'"):
        l2c.to_c(marked, precision="fixed", out_of_range="clamp")


def trained(folder, columns, *flags, separator=","):
    """`x` says nothing about the outcome, except in the first quarter of the rows."""
    place = np.arange(400)
    outcome = (place % 5 < np.where(place < 100, 4, 1)).astype(int)
    frame = pl.DataFrame({**columns, "y": outcome}, strict=False)
    frame.write_csv(data := folder / "data.csv", separator=separator)
    result = command("fit", data, "--target", "y", "--out", folder / "model.json", *flags)
    assert result.status == 0, result.out
    return l2c.load(folder / "model.json"), result.out


@pytest.mark.parametrize(
    ("cell", "ordinary", "marker", "code"),
    [
        ("$999,999", "$1,250.50", "999999", 999_999),
        ("999,999", "1,250.50", "999,999", 999_999),
        ("-99,9", "1250,5", "-99.9", -99.9),
        ("-99,9", "1250,5", "-99,9", -99.9),
        ("999.999", "1.250,50", "999.999", 999_999),
    ],
)
def test_a_marker_in_the_files_own_spelling(cell, ordinary, marker, code, tmp_path):
    cells = [cell] * 100 + [ordinary, ordinary.replace("2", "7")] * 150
    model, _ = trained(tmp_path, {"x": cells}, "--l2", 0, f"--na={marker}", separator=";")
    found = model.predict_proba({"x": [code, None, 1250.5]})[:, 1]
    assert found == pytest.approx([0.8, 0.8, 0.2])
    audited = command("audit", tmp_path / "model.json", tmp_path / "data.csv")
    assert audited.status == 0 and "25.00%" in audited.out


def test_false_is_not_the_marker_0(tmp_path):
    columns = {"x": [None] * 100 + [True, False] * 150, "age": [0, 30, 40] * 133 + [0]}
    model, _ = trained(tmp_path, columns, "--l2", 0, "--na", "age=0", "--na", "x=0")
    assert model.predict_proba({"x": [False], "age": [35]})[0, 1] == pytest.approx(0.2, abs=0.01)


def test_a_marker_for_one_column(tmp_path):
    columns = {"x": [0] * 100 + [1, 2] * 150, "children": [0, 1, 2, 3] * 100}
    model, notes = trained(tmp_path, columns, "--na", "X=0", "--na", "-1")
    assert "Read 0 as missing in 'x'." in notes and "No cell is -1." in notes
    assert [spec.missing_ok for spec in model.inputs] == [True, False]
    fit = ["fit", tmp_path / "data.csv", "--target", "y", "--out", tmp_path / "other.json"]
    assert "every row whose 'y' is 0" in refuse(*fit, "--na", 0)
    assert "once for each marker" in refuse(*fit, "--na=-999,99")
    assert "No cell is 'z=0'" in refuse(*fit, "--na", "z=0")


@pytest.mark.parametrize("flags", [["--l2", 0], ["--l2", 0, "--bins", "auto"]])
@pytest.mark.parametrize(("marker", "levels"), [(-9, [1, 2]), ("unknown", ["a", "b"])])
def test_a_marker_in_a_category_is_no_unseen_level(marker, levels, flags, tmp_path):
    options = [f"--na={marker}", "--categorical", "x", "--unseen", "average", *flags]
    model, _ = trained(tmp_path, {"x": [marker] * 100 + levels * 150}, *options)
    with sqlite3.connect(":memory:") as database:
        database.execute("CREATE TABLE data AS SELECT ? AS x UNION ALL SELECT NULL", [marker])
        found = [row[0] for row in database.execute(l2c.to_sql(model).text)]
    assert found == pytest.approx([0.8, 0.8])


def test_a_marker_has_no_score_where_a_blank_has_none(tmp_path):
    options = ["--na", "unknown", "--unseen", "average", "--missing", "drop"]
    model, _ = trained(tmp_path, {"x": ["unknown"] * 100 + ["a", "b"] * 150}, *options)
    assert model.predict({"x": ["unknown", None, "c"]}).tolist() == [None, None, 0]


def test_a_marker_is_in_no_band_of_a_segment(tmp_path):
    trained(tmp_path, {"x": [-9] * 100 + list(range(30)) * 10})
    flags = ["--target", "y", "--na=-9", "--segment", "x", "--to", "sql", "--out", tmp_path / "out"]
    assert re.search(r"missing\S* +100 ", succeed("build", tmp_path / "data.csv", *flags))


@pytest.mark.parametrize(
    ("declared", "flags"), [({"x": [9]}, []), ({}, ["--na", "x=9"]), ({}, ["--na", "Refused"])]
)
@pytest.mark.parametrize("labels", [{9: "Refused"}, {9: "Refused", 1: "low", 20: "high"}])
def test_a_labelled_code_is_missing_in_every_copy_of_the_table(labels, declared, flags, tmp_path):
    trained(tmp_path, {"x": [9] * 100 + [1, 20] * 150})
    frame, saved = pl.read_csv(tmp_path / "data.csv"), tmp_path / "data.sav"
    write = partial(need("pyreadstat").write_sav, frame, variable_value_labels={"x": labels})
    write(saved, missing_ranges=declared)
    write(tmp_path / "undeclared.sav")
    options = ["--l2", 0, "--unseen", "average", "--force", *flags]
    succeed("fit", saved, "--target", "y", "--out", model := tmp_path / "model.json", *options)
    for name in ("data.sav", "undeclared.sav", "data.csv"):
        scores = pl.read_csv(command("score", model, tmp_path / name).out.encode())
        assert scores["probability"][0] == pytest.approx(0.8), name
