"""What a model must carry from its training into later commands."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from commands import command, succeed
from documents import messages

import logit2code as l2c
from logit2code.model.check_rows import made_up_rows

CODE = 99_999_999


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    income, age = rng.integers(10, 500, 1_500), rng.uniform(20.123456, 70, 1_500)
    bad = rng.logistic(size=1_500) > income / 150
    income = np.where(rng.random(1_500) < 0.1, CODE, income)
    return pl.DataFrame({"income": income, "age": age, "bad": bad.astype(int)})


def scored(folder, text, *flags):
    (folder / "new.csv").write_text(text)
    result = command("score", folder / "model.json", folder / "new.csv", *flags)
    return pl.read_csv(result.out.encode())["probability"].to_list(), result.err


def test_a_marker_of_training_is_missing_when_scoring_too(loans, tmp_path):
    loans.write_csv(data := tmp_path / "loans.csv")
    succeed("fit", data, "--target", "bad", "--na", CODE, "--out", tmp_path / "model.json")
    rows = f"income,age\n{CODE},30\n,30\n"
    (marked, blank), _ = scored(tmp_path, rows)
    assert marked == blank > 0.01


@pytest.mark.parametrize("bins", [None, "auto"])
def test_a_special_code_does_not_stretch_the_range(loans, bins, tmp_path):
    model = l2c.fit(loans, "bad", special={"income": [CODE]}, bins=bins)
    assert model.by_name["income"].usual_range == (11, 499)
    assert max(made_up_rows(model, 20)["income"]) < 500
    assert l2c.audit(model, loans).inputs[0].out_of_range == 0
    slipped = loans.with_columns(income=loans["income"].scatter(range(150), 9_999_999))
    assert l2c.audit(model, slipped).inputs[0].out_of_range == pytest.approx(0.1)
    model.save(tmp_path / "model.json")
    _, notes = scored(tmp_path, f"income,age\n{CODE},30\n510,30\n48000,30\n")
    assert "'income' is far outside its range (number, 11 to 499) in 1 of" in notes


def test_the_calculator_shows_nobodys_exact_value(loans):
    page = l2c.to_calculator(l2c.fit(loans["age", "bad"], "bad")).text
    assert '"range": [20.1, 70.0]' in page


def test_a_card_keeps_the_settings_that_are_not_given_again(loans, tmp_path):
    model = l2c.fit(loans, "bad", bins="auto", special={"income": [CODE]})
    settings = {"odds": 20, "pdo": 40, "adverse": 0, "reasons": {"income": "R01"}, "whole": False}
    l2c.scorecard(model, cutoff=480, **settings).save(first := tmp_path / "first.json")
    succeed("scorecard", first, "--cutoff", 490, "--out", second := tmp_path / "second.json")
    assert l2c.load(second).card == l2c.scorecard(model, cutoff=490, **settings).card


def test_settings_that_have_no_effect_are_noted(loans):
    options = {"bins": "auto", "special": {"income": [CODE]}, "monotone": {"income": "rising"}}
    model = l2c.scorecard(l2c.fit(loans, "bad", threshold=0.1, **options), cutoff=500)
    assert "'income' are all in one bin" in " ".join(model.notes)
    assert "replaces the threshold of 0.1" in " ".join(model.notes)


def test_free_text_is_never_made_levels_unasked(loans):
    texts = [f"{text} said someone in a message" for text in messages(200)[0]]
    frame = loans[:200].with_columns(note=pl.Series(texts))
    model = l2c.fit(frame, "bad")
    assert "note" not in model.by_name and "free text" in model.notes[0]
    with pytest.raises(l2c.DataError, match="looks like free text"):
        l2c.fit(frame, "bad", features=["age", "note"])
    assert l2c.fit(frame, "bad", categorical=["note"]).by_name["note"].is_category
    page = l2c.report_html(model, l2c.Evidence.of(model, frame, "bad"), segments="note")
    assert "(all others)" in page and "said someone" not in page


@pytest.mark.parametrize("content", [b'age,x\n1,"open\n2,b\n', b"age,x\n1,caf\xe9\n"])
def test_the_script_stops_at_a_damaged_file(content, tmp_path):
    [script] = l2c.to_python(l2c.from_coefficients({"age": 0.1}, 0)).write(tmp_path)
    done = subprocess.run([sys.executable, script], input=content, capture_output=True, check=False)
    assert done.returncode == 2 and done.stderr.startswith(b"The input is not well-formed")
