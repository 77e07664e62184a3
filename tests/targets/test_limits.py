"""Large and deep models work in each target, or are refused at export by the limit's name."""

import random

import numpy as np
import pytest
from models import all_levels, number, plain, weighted
from support import ALL_EXPORTERS, assert_verified

import logit2code as l2c
from logit2code.model import build
from logit2code.model.core import Model
from logit2code.model.inputs import Input

LANGUAGES_AND_FORMATS = ["javascript", "java", "csharp", "go", "r", "pmml", "onnx"]


def random_term(rng, depth):
    """Functions within functions, over inputs that may be missing or outside a domain."""
    if not depth:
        return rng.choice(
            [build.value("x"), build.fill(build.value("y"), 0.5), build.level("kind", "b")]
        )
    a, b = random_term(rng, depth - 1), random_term(rng, rng.randrange(depth))
    return rng.choice(
        [
            build.apply("log", build.apply("abs", a) + 0.5),
            build.apply("log", build.apply("sigmoid", a) + build.value("x") + 3.0),
            build.apply("divide", a, build.apply("abs", b) + 1.0),
            build.apply(rng.choice(["max", "min"]), a, b * 0.7 + 0.1),
            build.product([build.apply("sigmoid", a), b]),
            build.piecewise(a, [-0.37, 0.81], [[0.2], [0.2, 0.6, -0.1], [-0.4]]) + b,
        ]
    )


@pytest.mark.parametrize("target", LANGUAGES_AND_FORMATS)
def test_random_nested_terms_and_terms_at_the_limit_of_nesting(target):
    rng, deepest = random.Random(target), build.value("x")
    for _ in range(23):
        deepest = build.apply("abs", deepest * 0.9 - 0.3)
    inputs = [number("x"), number("y", missing_ok=True), Input("kind", ("a", "b"), unseen_ok=True)]
    logit = weighted([deepest, *(random_term(rng, 3) for _ in range(8))], spread=0.4)
    assert_verified(ALL_EXPORTERS[target](Model.assemble(inputs, (0, 1), [logit])))


@pytest.mark.parametrize("target", ["csharp", "go"])
def test_more_levels_than_a_switch_is_used_for(target):
    inputs = [
        Input("zip", tuple(f"Z{place}" for place in range(501)), missing_ok=True),
        Input("code", tuple(range(0, 1_002, 2)), unseen_ok=True),
    ]
    logit = weighted([level for spec in inputs for level in all_levels(spec)])
    rows = {"zip": ["Z1"], "code": [-0.0]}
    assert_verified(ALL_EXPORTERS[target](Model.assemble(inputs, (0, 1), [logit])), rows)


@pytest.mark.parametrize("target", ["pmml"])
def test_many_logarithms(target):
    terms = {f"log(x + {shift})": 0.001 for shift in range(1, 1_001)}
    assert_verified(ALL_EXPORTERS[target](l2c.from_coefficients(terms, intercept=-6)))


@pytest.mark.parametrize(
    "export", [ALL_EXPORTERS[name] for name in [*LANGUAGES_AND_FORMATS, "calculator"]]
)
def test_codes_that_a_double_would_merge_are_refused(export):
    spec = Input("branch", (2**60, 2**60 + 1))
    model = Model.assemble([spec], (0, 1), [weighted(all_levels(spec))])
    with pytest.raises(l2c.UnsupportedError, match="9,007,199,254,740,991"):
        export(model)
    with pytest.raises(l2c.UnsupportedError, match="The outcome"):
        export(l2c.from_coefficients({"x": 1}, classes=spec.levels))


@pytest.mark.slow
def test_java_names_its_limits():
    spec = Input("code", tuple(range(5_501)))
    with pytest.raises(l2c.UnsupportedError, match="holds 5,500"):
        l2c.to_java(Model.assemble([spec], (0, 1), [build.level("code", 1)]))
    with pytest.raises(l2c.UnsupportedError, match="holds 9,000"):
        l2c.to_java(plain(9_001))


@pytest.mark.parametrize("form", ["select", "view", "expression"])
@pytest.mark.parametrize("depth", [6, 12, 23])
def test_sqlite_runs_a_deep_term_or_it_is_refused_at_export(depth, form):
    term = build.value("x")
    for _ in range(depth):
        term = build.apply("abs", term * 0.9 - 0.3) + build.value("y") * 0.1
    try:
        export = l2c.to_sql(Model.assemble([number("x"), number("y")], (0, 1), [term]), form=form)
    except l2c.UnsupportedError as error:
        assert "limit of SQLite" in str(error) and depth > 6
    else:
        assert_verified(export)


def test_sqlite_s_limit_on_columns_is_named():
    with pytest.raises(l2c.UnsupportedError, match="too many columns"):
        l2c.to_sql(plain(2_001))


def test_onnx_in_float_refuses_to_move_a_training_value_over_an_edge():
    amounts = np.r_[np.linspace(0, 1000, 400), 499.99999]
    model = l2c.fit({"amount": amounts}, np.arange(401) % 3 == 0, bins={"amount": [500]})
    with pytest.raises(l2c.UnsupportedError, match="wrong bin"):
        l2c.to_onnx(model, precision="float")
