"""Automatic bins, weight of evidence and information value."""

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
import training_data as data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import assert_verified, need
from training_data import notes

import logit2code as l2c
from logit2code.model.inference import estimates
from logit2code.train import bin_tables
from logit2code.train.binning import search

ROWS = 8_000
VALUES = np.random.default_rng(0).uniform(0, 100, ROWS)


def binned(values, logits, **options):
    table, y = {"x": values}, data.outcomes(logits)
    model = l2c.fit(table, y, bins="auto", **options)
    [found] = bin_tables(model, table, y)
    return model, found.bins


def turns(bins):
    return np.count_nonzero(np.diff(np.sign(np.diff([each.weight for each in bins]))))


def test_steps_are_found_at_round_edges_in_one_table():
    model, bins = binned(VALUES, 2.0 * (VALUES >= 30) + 2.0 * (VALUES >= 70) - 2, min_bin_share=0.2)
    [table] = model.logits[0].groups.pieces
    assert {30, 70} <= set(table.edges) and all(edge.is_integer() for edge in table.edges)
    assert bins[0].text == "x<30" and min(each.share for each in bins) >= 0.2


def test_a_u_shape_is_kept_unless_a_trend_is_asked_for():
    logits = ((VALUES - 40) / 30) ** 2 - 1.5
    assert turns(binned(VALUES, logits)[1]) == 1
    for monotone, sign in (("auto", 1), ("rising", 1), ({"x": "falling"}, -1)):
        shifted = logits if sign > 0 else logits - VALUES / 40
        steps = np.diff([each.weight for each in binned(VALUES, shifted, monotone=monotone)[1]])
        assert len(steps) and (sign * steps > 0).all()


def test_a_trend_holds_in_the_model_and_not_just_in_the_bins():
    proxy = VALUES + np.random.default_rng(1).normal(size=ROWS) * 20
    table, y = {"x": VALUES, "proxy": proxy}, data.outcomes((VALUES - proxy / 2 - 25) / 15)
    assert "Wrong sign in 'proxy'" in notes(l2c.fit(table, y, bins="auto"))
    model = l2c.fit(table, y, bins="auto", monotone="rising")
    assert list(model.by_name) == ["x"] and "Left out 'proxy'" in notes(model)


def test_gaps_and_special_codes_get_bins_of_their_own_however_small():
    values = VALUES.round()
    values[:40], values[40:70] = np.nan, -1
    logits = np.where(values == -1, 2, np.nan_to_num(values, nan=0) / 30 - 2)
    model, bins = binned(values, logits, special={"x": [-1, 50, 999]})
    apart = {each.text: each.rows for each in bins[-4:]}
    assert apart == {"x=-1": 30, "x=50": (values == 50).sum(), "x=999": 0, "x=(missing)": 40}
    assert sum(each.rows for each in bins) == ROWS and bins[-4].woe < -0.3 < 1 < bins[0].woe
    average = model.decision_function({"x": values}).mean()
    assert model.decision_function({"x": [999]})[0] == pytest.approx(average)


def test_a_common_value_is_set_apart_from_its_neighbours():
    values = np.where(np.arange(ROWS) % 2, VALUES * 37, 0)
    assert binned(values, 3.0 * (values > 0) - 1.5)[1][0].rows == ROWS / 2


def test_rare_levels_are_grouped_whatever_their_outcomes():
    levels = np.array([f"rare{i}" for i in range(600)] + ["good", "bad", "fair", "fine"] * 1850)
    _, bins = binned(levels, 2.0 * (levels == "bad") - 1.0 * (levels == "good"))
    assert sorted(each.text.count("rare") for each in bins)[-1] == 600
    assert {"good", "bad"} <= {each.text for each in bins}


def test_many_levels_are_merged_to_the_least_share():
    codes = (VALUES * 2).astype(int)
    _, bins = binned(codes, np.sin(codes) * 2, categorical=["x"])
    assert 5 < len(bins) <= 20 and min(each.share for each in bins) >= 0.05


def test_an_input_that_cannot_be_split_is_left_out():
    X, y = data.loans()
    model = l2c.fit(X | {"flag": np.arange(len(y)) < 9}, y, bins="auto")
    assert "flag" not in model.by_name and "Left out 'flag'" in notes(model)
    mixed = l2c.fit(X, y, bins={"age": "auto"})
    assert "income" in data.by_term(mixed) and "age" not in data.by_term(mixed)


def test_the_model_is_a_ridge_regression_on_the_weights_of_evidence():
    X, y = data.loans(2_000, gaps=True)
    model = l2c.fit(X, y, bins="auto")
    tables = bin_tables(model, X, y)
    columns = []
    for table in tables:
        fixed = {name: np.repeat(column[1:2], len(y)) for name, column in X.items()}
        logits = model.decision_function(fixed | {table.name: X[table.name]})
        ranks = np.unique(logits.round(10), return_inverse=True)[1]
        columns.append(np.array([b.woe for b in sorted(table.bins, key=lambda b: b.weight)])[ranks])
    optimum = data.newton(np.c_[*columns], y)
    assert_allclose(
        model.decision_function(X), optimum[0] + np.c_[*columns] @ optimum[1:], atol=1e-8
    )


def test_evidence_and_information_value_match_optbinning():
    X, y = data.loans()
    edges = [25, 40, 60]
    other = need("optbinning").OptimalBinning(user_splits=edges, monotonic_trend=None)
    expected = other.fit(X["age"], y).binning_table.build()
    age, plan = bin_tables(l2c.fit(X, y, bins={"age": edges}), X, y)
    found = [(each.rows, each.events, each.woe, each.information_value) for each in age.bins]
    assert_allclose(found, expected[["Count", "Event", "WoE", "IV"]][:4].astype(float), atol=1e-12)
    assert age.information_value == pytest.approx(other.binning_table.iv)
    assert [each.text for each in plan.bins] == ["basic", "gold", "plus"]


def test_a_few_safe_rows_do_not_look_risky_where_events_are_rare():
    values, y = VALUES.copy(), data.outcomes(VALUES / 50 - 5.5)
    values[np.flatnonzero(y == 0)[:3]] = np.nan
    [table] = bin_tables(l2c.fit({"x": values}, y, bins="auto"), {"x": values}, y)
    assert 0 < table.bins[-1].woe < 0.2


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("trend", ["none", "auto", "rising", "falling"])
def test_the_merge_is_the_best_of_all_that_are_allowed(seed, trend):
    counts = np.random.default_rng(seed).integers(1, 60, (2, 8)).astype(float)

    def worth(starts):
        merged = np.add.reduceat(counts, starts, axis=1)
        signs = np.sign(np.diff(merged[1] / merged[0]))
        changes = sum(a != b for a, b in pairwise(signs))
        barred = {"rising": -1, "falling": 1}.get(trend, 0) in signs
        if (
            barred
            or (changes and trend != "none")
            or merged.sum(axis=0).min() < 0.12 * counts.sum()
        ):
            return -np.inf
        likelihood = (merged * np.log(merged / merged.sum(axis=0))).sum()
        return likelihood - search._BIN_PRICE * len(starts) - changes * np.log(counts.sum()) / 2

    every = [[0, *rest] for size in range(8) for rest in combinations(range(1, 8), size)]
    found = search._merge(counts, counts.sum(axis=1), 0.12, trend)
    assert worth(found) == pytest.approx(max(map(worth, every)))


@given(st.floats(-1e12, 1e12), st.floats(1e-9, 1))
def test_a_round_edge_lies_in_its_gap(low, width):
    high = low + max(abs(low), 1e-6) * width
    assert low < search.roundest(low, high) <= high


@pytest.mark.parametrize(
    ("low", "high", "edge"),
    [
        (3, 4, 4),
        (0.0112, 0.0138, 0.012),
        (1380, 1730, 1500),
        (-3, 7, 0),
        (-27, -18, -20),
        (0, 1, 1),
    ],
)
def test_round_edges(low, high, edge):
    assert search.roundest(low, high) == edge


def test_given_edges_follow_a_trend_too():
    table, y = (
        {"x": VALUES},
        data.outcomes(VALUES / 50 - 1 - 0.9 * ((VALUES >= 35) & (VALUES < 50))),
    )
    model = l2c.fit(table, y, bins={"x": [25, 35, 50]}, monotone="auto")
    [found] = bin_tables(model, table, y)
    assert [each.text for each in found.bins] == ["x<25", "25<=x<50", "x>=50"]
    assert (np.diff([each.weight for each in found.bins]) > 0).all()
    assert "Merged the bins of 'x' at 35" in notes(model)


NOISY = {
    "float32": (VALUES // 2.5 / 10).astype(np.float32).astype(float),
    "sums": np.where(np.arange(ROWS) % 2, VALUES // 2.5 * 0.1, 4.1 - (41 - VALUES // 2.5) * 0.1),
    "clean": VALUES // 2.5 / 10,
}


@pytest.mark.parametrize("kind", NOISY)
def test_every_number_format_puts_the_rows_in_the_same_automatic_bins(kind):
    values = NOISY[kind]
    model, bins = binned(values, VALUES / 20 - 2.5)
    assert len(bins) > 8
    for narrowed in (values.astype(np.float32), values.round(6)):
        assert np.array_equal(
            model.predict_proba({"x": narrowed}), model.predict_proba({"x": values})
        )
    for export in (l2c.to_c(model), l2c.to_excel(model)):
        assert_verified(export, {"x": np.unique(values)})


@pytest.mark.parametrize(
    ("values", "edge"), [(NOISY["float32"], 3.1), (1_700_000_000 + VALUES.round(), 1_700_000_050)]
)
def test_c_widens_a_field_that_would_cross_a_given_edge_and_the_test_rows_show_why(values, edge):
    values = np.where(np.arange(ROWS) % 9, values, np.nan)
    model = l2c.fit({"x": values}, data.outcomes(VALUES / 20 - 2.5), bins={"x": [edge]})
    assert_verified(l2c.to_c(model), {"x": np.unique(values)})
    unaware = replace(model, inputs=(replace(model.inputs[0], near_edges=()),))
    if edge == 3.1:
        assert not l2c.verify(replace(l2c.to_c(unaware), model=model)).ok


def test_an_input_with_automatic_bins_has_one_coefficient_and_one_test():
    X, y = data.loans(2_000, gaps=True)
    model = l2c.fit(X, y, bins="auto", l2=0)
    tables, columns = bin_tables(model, X, y), []
    for table in tables:
        fixed = {name: np.repeat(column[1:2], len(y)) for name, column in X.items()}
        logits = model.decision_function(fixed | {table.name: X[table.name]})
        ranks = np.unique(logits.round(10), return_inverse=True)[1]
        columns.append(np.array([b.woe for b in sorted(table.bins, key=lambda b: b.weight)])[ranks])
    fitted = need("statsmodels.api").Logit(y, np.c_[np.ones(len(y)), *columns]).fit(disp=0)
    found = estimates(model)
    assert [each.term for each in found[1:]] == [f"woe({table.name})" for table in tables]
    assert_allclose([each.weight for each in found], fitted.params, atol=1e-7)
    assert_allclose([each.p for each in found], fitted.pvalues, rtol=1e-5)
