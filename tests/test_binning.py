"""Automatic bins, weight of evidence and information value."""

from itertools import combinations, pairwise

import numpy as np
import pytest
import training_data as data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import need
from training_data import notes

import logit2code as l2c
from logit2code.train import bin_tables, binning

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
    assert "'proxy': beside the other inputs" in notes(l2c.fit(table, y, bins="auto"))
    model = l2c.fit(table, y, bins="auto", monotone="rising")
    assert list(model.by_name) == ["x"] and "Left out 'proxy'" in notes(model)


def test_gaps_and_special_codes_get_bins_of_their_own_however_small():
    values = VALUES.round()
    values[:40], values[40:70] = np.nan, -1
    logits = np.where(values == -1, 2, np.nan_to_num(values, nan=0) / 30 - 2)
    model, bins = binned(values, logits, special={"x": [-1, 50, 999]})
    apart = {each.text: each.rows for each in bins[-4:]}
    assert apart == {"x=-1": 30, "x=50": (values == 50).sum(), "x=999": 0, "x=(missing)": 40}
    assert sum(each.rows for each in bins) == ROWS and bins[-4].woe < -1 < 1 < bins[0].woe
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
        return likelihood - binning._BIN_PRICE * len(starts) - changes * np.log(counts.sum()) / 2

    every = [[0, *rest] for size in range(8) for rest in combinations(range(1, 8), size)]
    found = binning._merge(counts, counts.sum(axis=1), 0.12, trend)
    assert worth(found) == pytest.approx(max(map(worth, every)))


@given(st.floats(-1e12, 1e12), st.floats(1e-9, 1))
def test_a_round_edge_lies_in_its_gap(low, width):
    high = low + max(abs(low), 1e-6) * width
    assert low < binning.roundest(low, high) <= high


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
    assert binning.roundest(low, high) == edge
