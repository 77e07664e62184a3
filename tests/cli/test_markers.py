"""A number that `--na` named in training is never scored as a number, in any export."""

import sqlite3

import numpy as np
import polars as pl
import pytest
from commands import succeed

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
