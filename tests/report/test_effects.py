"""The plot's odds ratios are differences between two scores, with statsmodels' intervals."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from patsy import dmatrix

import logit2code as l2c
from logit2code.report.effects import effects

NOTE = "holds only with that input"
_random = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "age": _random.integers(15, 46, 600),
        "lwt": _random.integers(80, 201, 600),
        "dose": _random.uniform(0.1, 12, 600),
        "smoke": _random.choice(["no", "yes"], 600, p=[0.6, 0.4]),
        "y": _random.integers(0, 2, 600),
        "three": _random.integers(0, 3, 600),
    }
)
TYPICAL = dict(DATA[["age", "lwt", "dose"]].mean(), smoke="no")


def two_cases(name, low, high):
    return pd.DataFrame([TYPICAL | {name: low}, TYPICAL | {name: high}])


def by_label(model):
    return {effect.label: effect for effect in effects(model)}


def test_splines_functions_and_products_are_drawn_as_contrasts():
    terms = "age * smoke + bs(lwt, df=4) + np.log(dose)"
    result = smf.logit(f"y ~ {terms}", DATA).fit(disp=0)
    model, design = l2c.from_statsmodels(result), dmatrix(terms, DATA).design_info
    expected = {
        f"smoke=yes vs no, at age={TYPICAL['age']:.4g}": ("smoke", "no", "yes"),
        "age=35 vs 30, at smoke=no": ("age", 30, 35),
        "lwt=160 vs 140": ("lwt", 140, 160),
        "dose=8 vs 6": ("dose", 6, 8),
    }
    assert 140 < TYPICAL["lwt"] < 160 and 6 < TYPICAL["dose"] < 8
    found = by_label(model)
    assert found.keys() == expected.keys()
    for label, change in expected.items():
        test = result.t_test(np.diff(dmatrix(design, two_cases(*change)), axis=0))
        assert found[label].size == pytest.approx(test.effect[0])
        assert found[label].interval == pytest.approx(test.conf_int()[0])
    assert NOTE in str(model.summary()) and NOTE in l2c.report_html(model)


def test_each_class_is_compared_with_the_first():
    model = l2c.from_statsmodels(smf.mnlogit("three ~ age * smoke", DATA).fit(disp=0))
    odds = np.log(model.predict_proba(two_cases("age", 30, 35)))
    found = by_label(model)["2 vs 0: age=35 vs 30, at smoke=no"]
    assert found.size == pytest.approx(np.diff(odds[:, 2] - odds[:, 0])[0])


def test_a_step_beside_a_slope_counts_and_a_value_with_no_score_is_left_out():
    terms = {"age": 0.1, "age>=55": 1, "log(x - 5)": 1}
    found = by_label(l2c.from_coefficients(terms, ranges={"age": (20, 85)}))
    assert {label: effect.size for label, effect in found.items()} == {"age=60 vs 50": 2}


def test_a_plain_input_keeps_its_own_odds_ratio_beside_a_missing_value():
    data = DATA.assign(age=DATA.age.where(DATA.index % 5 > 0))
    model = l2c.fit(data[["age", "smoke"]], data.y, l2=0)
    assert {"age, per 5", "smoke=yes vs no"} <= by_label(model).keys()
    assert NOTE not in str(model.summary())
