"""Commands on files, for a model that was imported and so never saw such a file."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from commands import command, refuse, succeed
from support import assert_verified, need

import logit2code as l2c


def customers(blank):
    rng = np.random.default_rng(0)
    plan = rng.choice(np.array(["basic", "basic", "gold", *blank], object), 400)
    left = rng.logistic(size=400) + 2 * (plan == "gold") - (plan == "basic") > 0
    columns = {"plan": plan, "age": rng.integers(20, 70, 400), "left": left.astype(int)}
    frame = need("pandas").DataFrame(columns | {"married": rng.integers(2, size=400)})
    return frame.where(frame.notna(), np.nan)


def imported(frame, folder, with_data=True, imputes=True):
    steps = [need("sklearn.impute").SimpleImputer(strategy="most_frequent")] * imputes
    steps.append(need("sklearn.preprocessing").OneHotEncoder(handle_unknown="ignore"))
    steps.append(need("sklearn.linear_model").LogisticRegression())
    pipeline = need("sklearn.pipeline").make_pipeline(*steps).fit(frame[["plan"]], frame["left"])
    model = l2c.from_sklearn(pipeline, frame[["plan"]] if with_data else None)
    model.save(folder / "model.json")
    frame.to_csv(folder / "data.csv", index=False)
    pl.read_csv(folder / "data.csv").with_columns(
        plan=pl.Series([v if isinstance(v, str) else None for v in frame["plan"]])
    ).write_parquet(folder / "data.parquet")
    return model, pipeline.predict_proba(frame[["plan"]])[:, 1]


def scored(folder, name):
    return pl.read_csv(command("score", folder / "model.json", folder / name).out.encode())


@pytest.mark.parametrize("with_data", [True, False])
@pytest.mark.parametrize("imputes", [True, False])
@pytest.mark.parametrize("blank", [None, ""])
def test_an_empty_cell_is_the_blank_that_was_fitted(blank, imputes, with_data, tmp_path):
    model, right = imported(frame := customers([blank]), tmp_path, with_data, imputes)
    need("pyreadstat").write_dta(frame, tmp_path / "data.dta")
    for name in ("data.csv", "data.parquet", "data.dta"):
        assert scored(tmp_path, name)["probability"].to_numpy() == pytest.approx(right)
    [script] = (export := l2c.to_python(model)).write(tmp_path)
    written = subprocess.check_output(
        [sys.executable, script], input=(tmp_path / "data.csv").read_bytes()
    )
    assert pl.read_csv(written)["probability"].to_numpy() == pytest.approx(right)
    assert_verified(export)
    references = {estimate.reference for estimate in l2c.estimates(model)}
    assert ("plan=" in references) == (blank == "")


@pytest.mark.parametrize("blank", [None, ""])
def test_empty_text_in_a_tensor_is_the_blank_that_was_fitted(blank, tmp_path):
    runtime, frame = need("onnxruntime"), customers([blank])
    model, right = imported(frame, tmp_path)
    [content] = (export := l2c.to_onnx(model)).files.values()
    feeds = {"plan": frame[["plan"]].fillna("").to_numpy(object)}
    [found] = runtime.InferenceSession(content).run(["probability"], feeds)
    assert found[:, 0] == pytest.approx(right)
    assert_verified(export, frame)


@pytest.mark.slow
def test_the_calculator_offers_no_blank_that_was_not_fitted(tmp_path):
    model, _ = imported(frame := customers([None]), tmp_path)
    page = l2c.to_calculator(model)
    assert ">(unknown)<" in page.text and ">(empty)<" not in page.text
    assert_verified(page, frame)


def test_the_script_takes_no_word_for_missing_as_an_unseen_level(tmp_path):
    model, _ = imported(customers([None]), tmp_path)
    assert "SQL: not missing" in model.rules()["plan"] and "empty text" in model.notes[0]
    [script] = l2c.to_python(model).write(tmp_path)
    written = subprocess.check_output([sys.executable, script], input=b"plan\nNA\nsilver\n")
    assert pl.read_csv(written)["probability"].is_null().to_list() == [True, False]


def test_a_file_that_cannot_tell_two_blanks_apart_is_refused(tmp_path):
    _, right = imported(customers([None, ""]), tmp_path)
    assert scored(tmp_path, "data.parquet")["probability"].to_numpy() == pytest.approx(right)
    assert "both empty text and" in refuse("score", tmp_path / "model.json", tmp_path / "data.csv")


def test_no_flag_is_taken_for_the_outcomes(tmp_path):
    imported(frame := customers([]), tmp_path)
    files = tmp_path / "model.json", tmp_path / "data.csv"
    frame.drop(columns="left").to_csv(files[1], index=False)
    assert "--target" in refuse("recalibrate", *files, "--out", tmp_path / "new.json")
    audited = succeed("audit", *files)
    assert "AUC is" not in audited and "If 'married' holds the outcomes" in audited
    frame.rename(columns={"left": "Outcome"}).to_csv(files[1], index=False)
    assert "Took 'Outcome' for the outcomes" in succeed("audit", *files)


def test_statsmodels_names_its_outcome():
    frame, formulas = customers([]), need("statsmodels.formula.api")
    assert l2c.from_statsmodels(formulas.logit("left ~ age", frame).fit(disp=0)).target == "left"
    flipped = formulas.logit("I(1 - left) ~ age", frame).fit(disp=0)
    assert l2c.from_statsmodels(flipped).target is None
