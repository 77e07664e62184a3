"""Damaged text gives the same model or an error that names the cause, and never another model."""

import math
import random
import re

import numpy as np
import printout_samples as printed
import pytest
from commands import refuse
from fuzzing import garbled, unless_refused, without_each
from importing import loans
from models import ZOO, with_interval
from printouts import weights
from support import need

import logit2code as l2c
from logit2code.databases.addresses import connecting, mysql_arguments, without_password
from logit2code.importers.mlflow import saved_file
from logit2code.importers.printouts import from_printout
from logit2code.importers.printouts.worked_examples import check_examples
from logit2code.tables import ReadOptions, open_source

SEX = {"sex": ["female", "male"]}
EQUATION = "logit = -2.15 + 0.045*age - 0.31*log(bmi) + 1.5e-3*(dose - 4.5)^2"
# These have degrees of freedom, which show whether a row is lost.
COUNTED = {
    "R": (printed.R, SEX),
    "R's print": (printed.R_PRINT, SEX),
    "tibble": (printed.TIBBLE, SEX),
    "glmnet": (printed.GLMNET, {}),
    "Stata": (printed.STATA, {"rank": [1, 2, 3]}),
    "SAS": (printed.SAS, {}),
    "SPSS": (printed.SPSS, {}),
}
PRINTOUTS = COUNTED | {
    "GENMOD": (printed.GENMOD, {}),
    "paper": (printed.PAPER, SEX),
    "spaces": ("Intercept -2.15\nage 0.045\nlog(bmi) -0.31\n", {}),
    "equation": (EQUATION, {}),
    "probability": ("P = 1/(1 + exp(-z)), where z = -2.15 + 0.045 age + 0.31 × sex=male", SEX),
}


def terms(text, levels=None):
    return weights(from_printout(text, levels=levels or {}).model)


def survives(read, text, count):
    rng = random.Random(0)
    read(text)
    results = [unless_refused(read, garbled(text, rng)) for _ in range(count)]
    assert None in results


@pytest.mark.parametrize("name", PRINTOUTS)
def test_a_garbled_printout_raises_only_our_errors(name):
    text, levels = PRINTOUTS[name]
    survives(lambda damaged: terms(damaged, levels), text, 60)


@pytest.mark.parametrize("name", PRINTOUTS)
def test_the_ways_of_pasting_give_the_same_model(name):
    text, levels = PRINTOUTS[name]
    for pasted in (
        text.replace("\n", "\r\n"),
        text.replace("\n", "\n\n"),
        text.replace(" ", "\xa0"),
        "\ufeff" + text.replace("\n", "  \n"),
        *(re.sub(r"(?<=\s)-(?=[0-9.])", minus, text) for minus in "−–‐‑"),
    ):
        assert terms(pasted, levels) == terms(text, levels), pasted


@pytest.mark.parametrize("name", COUNTED)
def test_a_lost_line_or_group_of_digits_never_changes_the_terms(name):
    text, levels = COUNTED[name]
    whole = terms(text, levels)
    for damaged in [*without_each(r".+\n", text), *without_each(r"[0-9]+", text)]:
        found = unless_refused(lambda each: terms(each, levels), damaged)
        assert found is None or found.keys() == whole.keys(), damaged


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("logit = -3.5 + 1,234*x", "beside decimal points"),
        ("Intercept -3.5\nx 1,234", "beside decimal points"),
        ("logit = -3.5 + 1.5 × 10−3 × age", "power of ten"),
        ("logit = -3.5 + 1.2 E-5*x", "power of ten"),
        ("logit = -3.5 + 0.05*age 0.3*bmi", "follows no sign"),
        ("logit = -3.5 + 0.000 5*x", "broken"),
        ("logit = -3.5 + 0.5*a — 0.2*b", "plain sign"),
        ("logit = -3.5 + 0.5*x + 0.5*2", "two numbers"),
        ("logit = -3.5 + 0.5*dose - 4.5)^2", "brackets"),
        ("logit = -3.5 + " + "(" * 900 + "x" + ")" * 900, "nested brackets"),
        ("P = 1/(1 + exp(0.5*age)*3)", "where its exponent ends"),
        ("Intercept -3.5\nage — 0.5", "where its term ends"),
        ("Intercept -3.5\nage 1 234.5", "where its term ends"),
        ("Intercept -3.5\nage 1.2×10 -5", "where its term ends"),
        ("Intercept -3.5\nage 0.045 bmi 0.2", "where its term ends"),
        ("Intercept -3.5\nage 0." + "1" * 101, "100 digits"),
        ("Intercept -3.5\n" + "a" * 2_001 + " 0.5", "2,000 characters"),
        (printed.SAS.replace("-2.0000", ""), "Line 20"),
        (printed.SAS.replace("0.3000", "0.0000"), "contradicts"),
        (printed.SAS.replace("y=1.", ""), "Probability modeled"),
        (printed.GENMOD.replace("-0.5000", " 0.5000"), "Line 10"),
        (printed.SPSS.replace("64.000\t1\t.000", "64.000\t1\t"), "Line 21"),
        (printed.SPSS[: printed.SPSS.index("Step 2b")], "cut short"),
    ],
    ids=lambda value: "",
)
def test_damage_that_would_give_another_model_is_named(text, message):
    with pytest.raises(l2c.Error, match=message):
        terms(text)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("(x1e + 5 > y)", 1),
        ("0.5*x1e-0.2*y", 0.4),
        ("0.5*x1e ‐ 0.2*y", 0.4),
        ("1e-1*max(y,1,2)", 0.3),
    ],
)
def test_where_an_equation_s_terms_end(rest, expected):
    model = from_printout(f"logit = 0.0 + {rest}").model
    assert model.decision_function({"x1e": [2], "y": [3]})[0] == pytest.approx(expected)


def test_random_terms_have_the_value_that_python_gives_them():
    forms = ["(N + N)", "N - N", "N*N", "-N", "N/(abs(N) + 1)", "(N)**2", "max(N, N)", "(N < x)"]
    rng, row = random.Random(0), {"x": 1.25, "y": -0.75, "log": math.log}

    def term(depth):
        form = rng.choice(forms if depth else ["x", "y", "log(x)", "2.5*y"])
        return re.sub("N", lambda _: term(depth - 1), form)

    def value(text):
        model = l2c.from_coefficients({f"({text})": 1})
        return model.decision_function({"x": [row["x"]], "y": [row["y"]]})[0]

    compared = 0
    for text in (term(3) for _ in range(100)):
        if (found := unless_refused(value, text)) is not None:
            assert found == pytest.approx(float(eval(text, dict(row)))), text
            compared += 1
        unless_refused(value, garbled(text, rng))
    assert compared > 80


@pytest.mark.parametrize("make", [ZOO["curved"], ZOO["carded"], with_interval])
def test_a_garbled_model_file(make, tmp_path):
    def read(text):
        (tmp_path / "model.json").write_text(text, "utf-8")
        return l2c.load(tmp_path / "model.json").to_json()

    survives(read, make().to_json(), 100)


def test_garbled_worked_examples(tmp_path):
    imported = from_printout("logit = -2.000 + 0.0500*age")

    def read(text):
        (path := tmp_path / "rows.csv").write_text(text, "utf-8")
        agreement = check_examples(
            imported, open_source(path, ReadOptions(), ["age", "probability"])
        )
        assert agreement.rows
        return agreement

    survives(read, "age,probability\n50,0.6225\n10,18.2%\n", 15)


def test_a_garbled_build_file(tmp_path):
    text = 'data = "absent.csv"\ntarget = "y"\nl2 = 1.5\n[edges]\na = [1, 2]\n'
    rng = random.Random(0)
    for damaged in ["a = " + "[" * 2_000, *(garbled(text, rng) for _ in range(15))]:
        (tmp_path / "build.toml").write_text(damaged, "utf-8")
        refuse("build", "--config", tmp_path / "build.toml")


def test_a_garbled_mlflow_folder(tmp_path):
    (tmp_path / "model.pkl").touch()

    def read(text):
        (tmp_path / "MLmodel").write_text(text, "utf-8")
        assert saved_file(tmp_path) == tmp_path / "model.pkl"
        return True

    survives(read, "flavors:\n  sklearn:\n    code: null\n    pickled_model: model.pkl\n", 200)


def test_a_garbled_address_is_parsed_without_showing_its_password():
    def read(address):
        with connecting("mysql", ()):
            return mysql_arguments(address)

    survives(read, "mysql://ann:secret@db.invalid:3306/loans?charset=utf8mb4", 300)
    assert (
        without_password("mysql://ann@bank:secret@db.invalid/x") == "mysql://ann@bank@db.invalid/x"
    )
    rng = random.Random(0)
    for _ in range(300):
        password = "zz" + garbled("zzzz", rng) + "zz"
        assert (
            without_password(f"mysql://ann:{password}@db.invalid/x") == "mysql://ann@db.invalid/x"
        )


@pytest.mark.slow
def test_a_garbled_bin_of_scorecardpy():
    sc, pandas, (X, y, _) = need("scorecardpy"), need("pandas"), loans()
    texts = ["-999", "[-inf,30.0)", "[30.0,inf)"]
    table = pandas.DataFrame({"variable": "score", "bin": texts, "woe": [0.4, -0.1, 0.05]})
    evidence = sc.woebin_ply(X[["score"]], {"score": table}, no_cores=1, replace_blank=False)
    regression = need("sklearn.linear_model").LogisticRegression().fit(evidence, y)
    card = sc.scorecard({"score": table}, regression, evidence.columns)

    def read(text):
        bins = (text.split("\n") + ["x"] * 3)[:3]
        damaged = card | {"score": card["score"].assign(bin=bins)}
        return l2c.from_scorecardpy(damaged, {"score": table.assign(bin=bins)}, regression)

    survives(read, "\n".join(texts), 8)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_fit_is_read_back_from_its_summary(seed):
    rng, (X, y, _) = random.Random(seed), loans()
    parts = ["debt", "C(rank)", "np.log(income)", "I(debt ** 2)", "debt:C(rank)", "member", "plan"]
    formula = f"y ~ {rng.choice(['', '0 + '])}" + " + ".join(rng.sample(parts, 3))
    result = need("statsmodels.formula.api").logit(formula, X.assign(y=y)).fit(disp=0)
    levels = {"rank": [1, 2, 3, 4], "plan": sorted(set(X.plan))}
    summary = rng.choice([result.summary, result.summary2])()
    used = {name: values for name, values in levels.items() if name in formula}
    model = from_printout(str(summary), levels=used).model
    assert np.abs(model.predict_proba(X)[:, 1] - result.predict()).max() < 1e-3
