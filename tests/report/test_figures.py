"""The report's figures, against scikit-learn and sums done by hand."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import metrics as theirs

import logit2code as l2c
from logit2code.model import metrics, stability
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.report.leakage import lone_auc
from logit2code.report.performance import Performance

_random = np.random.default_rng(0)
SCORES = _random.beta(2, 4, 3000)
EVENTS = _random.random(3000) < SCORES**1.3
WEIGHTS = _random.integers(1, 5, 3000).astype(float)
LABELS, BOTH = EVENTS.astype(int), np.column_stack([1 - SCORES, SCORES])
ONE = Performance("", EVENTS, SCORES, WEIGHTS)
THREE = _random.dirichlet([1, 1, 1], 3000)
CLASSES = (_random.random((3000, 1)) > THREE.cumsum(axis=1)).sum(axis=1)


def test_auc_and_log_loss():
    tied = SCORES.round(1)
    expected = theirs.roc_auc_score(EVENTS, tied, sample_weight=WEIGHTS)
    assert metrics.auc(LABELS, tied, WEIGHTS) == pytest.approx(expected)
    assert metrics.auc(LABELS, BOTH) == pytest.approx(theirs.roc_auc_score(EVENTS, SCORES))
    expected = theirs.roc_auc_score(CLASSES, THREE, multi_class="ovr", sample_weight=WEIGHTS)
    assert metrics.auc(CLASSES, THREE, WEIGHTS) == pytest.approx(expected)
    assert np.isnan(metrics.auc(0 * LABELS, SCORES))
    expected = theirs.log_loss(CLASSES, THREE, sample_weight=WEIGHTS)
    assert metrics.log_loss(CLASSES.astype(float), THREE, WEIGHTS) == pytest.approx(expected)
    assert metrics.log_loss(np.array([1]), np.array([[1.0, 0.0]])) == pytest.approx(36.04, abs=0.01)


def delong(events, scores):
    """Each row's share of the variance, for rows of weight 1."""
    wins = (np.sign(scores[events, None] - scores[~events]) + 1) / 2
    found = np.zeros(len(events))
    for own, means in ((events, wins.mean(axis=1)), (~events, wins.mean(axis=0))):
        found[own] = (means - means.mean()) / np.sqrt(own.sum() * (own.sum() - 1))
    return found


def test_the_interval_of_auc_counts_weights_as_rows():
    labels, scores, counts = CLASSES[:200], THREE[:200].round(1), WEIGHTS[:200]
    rows = np.arange(200).repeat(counts.astype(int))
    expected = np.mean([delong(labels[rows] == k, scores[rows, k]) for k in range(3)], axis=0)
    found = metrics.auc_influences(labels, scores, counts)
    assert found[rows] == pytest.approx(expected)
    assert metrics.margin(found, counts) == pytest.approx(1.959964 * np.linalg.norm(expected))
    found = metrics.auc_influences(LABELS[:200], BOTH[:200], np.ones(200))
    assert found == pytest.approx(delong(EVENTS[:200], SCORES[:200]))


@pytest.mark.parametrize("shift", [0, -30])
def test_the_calibration_line(shift):
    logits, family = np.log(SCORES / (1 - SCORES)), sm.families.Binomial()
    line = metrics.calibration_line(LABELS, logits + shift, WEIGHTS, slope=True)
    fitted = sm.GLM(LABELS, sm.add_constant(logits + shift), family, freq_weights=WEIGHTS).fit()
    assert [line.intercept, line.slope] == pytest.approx(fitted.params)
    assert line.covariance == pytest.approx(fitted.cov_params(), rel=1e-4)
    line = metrics.calibration_line(LABELS, logits + shift, WEIGHTS, slope=False)
    fitted = sm.GLM(LABELS, np.ones(3000), family, offset=logits, freq_weights=WEIGHTS).fit()
    assert (line.intercept + shift, line.slope) == pytest.approx((fitted.params[0], 1))
    for apart in (LABELS, -LABELS, 0 * LABELS, np.where(EVENTS, SCORES > 0.3, 0)):
        assert metrics.calibration_line(LABELS, apart * 1.0, WEIGHTS, slope=True) is None


def test_weights_at_a_base_rate():
    for weights in (WEIGHTS, None):
        found = metrics.at_base_rate(LABELS, weights, 0.02)
        assert found @ EVENTS / found.sum() == pytest.approx(0.02)
        assert found.sum() == pytest.approx(3000 if weights is None else WEIGHTS.sum())
    assert metrics.at_base_rate(np.array([0, 1, 2, 3]), None, 0.25).tolist() == [1.5, 0.5, 1, 1]


def test_ks_brier_and_the_curves():
    others, events, limits = theirs.roc_curve(EVENTS, SCORES, sample_weight=WEIGHTS)
    widest = (events - others).argmax()
    assert ONE.ks() == pytest.approx(
        ((events - others).max(), SCORES[limits[widest] > SCORES].max())
    )
    assert ONE.brier() == pytest.approx(
        theirs.brier_score_loss(EVENTS, SCORES, sample_weight=WEIGHTS)
    )
    curves = np.array(ONE.curves())
    assert curves[:, 0].tolist() == [0, 0, 0] and curves[:, -1].tolist() == [SCORES.max(), 1, 1]
    assert (
        curves.shape[1] < 2400
        and 0 <= np.diff(curves[1:]).min() <= np.diff(curves[1:]).max() < 0.005
    )
    below = curves[0, :, None] >= SCORES
    for curve, rows in zip(curves[1:], (EVENTS, ~EVENTS), strict=True):
        assert curve == pytest.approx(below @ (WEIGHTS * rows) / (WEIGHTS @ rows))


def test_calibration_by_tenths_and_a_cut():
    tenths = np.argsort(SCORES).reshape(10, -1)
    for found, values in zip(ONE.calibration(), (SCORES, EVENTS), strict=True):
        assert found == pytest.approx(np.average(values[tenths], axis=1, weights=WEIGHTS[tenths]))
    cut, chosen = ONE.cut(SCORES > 0.4), SCORES > 0.4
    (tn, fp), (fn, tp) = theirs.confusion_matrix(EVENTS, chosen, sample_weight=WEIGHTS)
    total = WEIGHTS.sum()
    expected = [
        (tp + fp) / total,
        tp / (tp + fn),
        tn / (tn + fp),
        tp / (tp + fp),
        (tp + tn) / total,
    ]
    assert list(vars(cut).values()) == pytest.approx(expected)
    assert np.isnan(ONE.cut(SCORES > 1).precision)


def textbook(before, after):
    before, after = np.divide(before, np.sum(before)), np.divide(after, np.sum(after))
    return pytest.approx((before - after) @ np.log(before / after))


def test_each_input_is_grouped_in_its_own_way():
    older = {"x": np.arange(100.0), "b": np.arange(100.0)[::-1], "c": list("uvww") * 25}
    older["s"] = np.r_[[-1] * 2, np.arange(98.0)]
    model = l2c.fit(older, np.arange(100) % 3 == 0, bins={"b": [30]}, special={"s": [-1]})
    newer = {"x": np.r_[0:100, [5] * 50], "b": np.r_[0:150], "c": list("uvw") * 50}
    newer["s"] = np.r_[[-1] * 52, np.arange(98.0)]
    found = stability.input_psis(model, Table(older), Table(newer))
    assert found["x"] == textbook([10] * 10, [60] + [10] * 9)
    assert found["b"] == textbook([30, 70], [30, 120])
    assert found["c"] == textbook([1, 1, 2], [1, 1, 1])
    assert found["s"] == textbook([2, 98], [52, 98])
    assert stability.psi(np.array([2, 0]), np.array([1, 1])) == pytest.approx(0.5 * np.log(2) * 1.5)


def test_one_input_alone():
    def alone(spec, values, labels=LABELS, classes=2):
        return lone_auc(spec, Table({spec.name: values}), labels, classes)

    expected = theirs.roc_auc_score(EVENTS, SCORES)
    assert 0 <= alone(Input("x"), -SCORES) - expected < 0.005
    assert alone(Input("x"), SCORES, np.r_[LABELS[:-9], [2] * 9]) == pytest.approx(
        expected, abs=0.005
    )
    assert alone(Input("x"), SCORES, (abs(SCORES - 0.35) > 0.1).astype(int)) > 0.98
    assert alone(Input("c", (0, 1, 2)), CLASSES, CLASSES, 3) == 1
    assert alone(Input("id", tuple(range(3000))), np.arange(3000)) == 0.5


def test_an_input_that_orders_the_classes_is_found_on_few_rows():
    values, labels = Table({"x": -np.arange(20.0)}), (np.arange(20) > 12).astype(int)
    assert lone_auc(Input("x"), values, labels, 2) == 1


def test_a_large_level_does_not_count_as_a_risky_one():
    levels = np.repeat([0, 1], [900, 100])
    labels = np.r_[np.arange(900) < 90, np.arange(100) < 60].astype(int)
    found = lone_auc(Input("c", (0, 1)), Table({"c": levels}), labels, 2)
    assert found == pytest.approx(theirs.roc_auc_score(labels, levels))


def test_psi_of_levels_among_three_classes_and_of_numbers_beside_a_common_code():
    older, newer = Table({"c": list("uvww") * 30}), Table({"c": list("uvw") * 40})
    model = l2c.fit(older, np.arange(120) % 3)
    assert stability.input_psis(model, older, newer) == {"c": textbook([1, 1, 2], [1, 1, 1])}
    before = np.r_[[-1.0] * 100, 0:100]
    model = l2c.fit({"x": before}, np.arange(200) % 3, special={"x": [-1]})
    newer = Table({"x": np.r_[before, [3] * 50]})
    [found] = stability.input_psis(model, Table({"x": before}), newer).values()
    assert found == textbook([100] + [10] * 10, [100, 60] + [10] * 9)


def test_calibration_with_small_weights_and_scores_that_barely_overlap():
    light = Performance("", EVENTS, SCORES, np.where(SCORES < 0.2, 0.0, 1e-4))
    assert len(light.calibration()[0]) == 8
    logits, labels = np.r_[-40.0, -30, 0.1, -0.1, 1, 50], np.repeat([0, 1], 3)
    for slope in (True, False):
        line = metrics.calibration_line(labels, logits, np.ones(6), slope=slope)
        scores = 1 / (1 + np.exp(-line.intercept - line.slope * logits))
        assert scores.sum() == pytest.approx(3)
