"""Fitting a model's intercept, and perhaps its slope, to another population."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from logit2code.errors import DataError, Error, FitError, UnsupportedError
from logit2code.model import metrics
from logit2code.model.core import Model, require_model
from logit2code.model.definition import Covariance
from logit2code.model.frames import Table
from logit2code.model.links import Floats, sigmoid
from logit2code.model.outcomes import as_cases, has_trials
from logit2code.model.scorecard import with_card_of
from logit2code.model.scoring import SumEvaluator
from logit2code.model.stability import with_baseline
from logit2code.model.terms import Linear
from logit2code.phrases import counted
from logit2code.train.data.rows import read_labels, read_weights

_STILL_TRUE = ("rows", "events", "parameters", "l1", "l2")


def recalibrate(
    model: Model,
    X: Any,
    y: Any,
    method: Literal["intercept", "slope"] = "intercept",
    *,
    weights: Any = None,
) -> Model:
    """Fit a two-class model to another population, and return a new `Model`.

    The new logit is a + b * the old logit, so the inputs stay the same.

    Args:
        model: The model to recalibrate.
        X: The new population's rows.
        y: Their outcomes: a column, or the name of one in `X`.
        method: "intercept" fits a and keeps b at 1. "slope" fits both.
        weights: Frequency weights: a column, or the name of one in `X`.
    """
    require_model(model)
    if method not in ("intercept", "slope"):
        raise Error(f"The method is {method!r}; give 'intercept', or 'slope' for both.")
    if model.link != "sigmoid":
        raise UnsupportedError(
            "Recalibration needs two classes and one logit; fit the model again."
        )
    table = Table.of(X)
    counts = np.ones(table.rows) if weights is None else read_weights(table, weights)
    if has_trials(model, table):
        if not isinstance(y, str):
            raise DataError("With a column of trials, give y as the name of the column of events.")
        table, split = as_cases(model, table, y, None)
        counts = split * np.tile(counts, 2)
    labels, logits = read_labels(table, y, model.classes), model.decision_function(table)
    used = ~np.isnan(logits) & (counts > 0)
    if len(set(labels[used].tolist())) < 2:
        raise DataError("Recalibration needs scored rows of both classes; give data that has them.")
    line = metrics.calibration_line(
        labels[used], logits[used], counts[used], slope=method == "slope"
    )
    if line is None:
        raise FitError(
            "The model's scores separate these outcomes or do not vary, so they have no slope; "
            "use the method 'intercept', or more rows."
        )
    if line.slope <= 0:
        raise FitError(
            f"The slope is {line.slope:.3g}, so the model ranks these cases backwards; check that "
            "the classes are not swapped."
        )
    logit = model.logits[0] * line.slope + line.intercept
    left_out = f"; {left:,} with no score were left out" if (left := np.isnan(logits).sum()) else ""
    notes = [
        *model.notes,
        f"Recalibrated on {counted(counts[used].sum(), 'case')}: the logit is "
        f"{line.intercept:.6g} + {line.slope:.6g} times the earlier one{left_out}.",
    ]
    covariance = _covariance(model, table, line, logits, counts * used)
    if model.covariance and covariance is None:
        notes.append("There are no standard errors, as a slope moves the offset's weight too.")
    share = float(np.average(labels[used], weights=counts[used]))
    moved = replace(
        model,
        logits=(logit,),
        covariance=covariance,
        card=None,
        class_shares=(1 - share, share),
        woe_coefficients={n: c * line.slope for n, c in model.woe_coefficients.items()},
        statistics={k: v for k, v in model.statistics.items() if k in _STILL_TRUE},
        notes=tuple(notes),
    )
    moved = with_baseline(moved, table, labels, counts)
    return with_card_of(model, moved) if model.card else moved


def _covariance(
    model: Model, table: Table, line: metrics.CalibrationLine, logits: Floats, counts: Floats
) -> Covariance | None:
    """The old uncertainty, less the part that the new rows absorb, plus that of the new line."""
    if (old := model.covariance) is None:
        return None
    fitted = len(line.covariance)
    directions = [_as_weights(target, old) for target in (Linear(1.0), model.logits[0])[:fitted]]
    if any(direction is None for direction in directions):
        return None
    along, used = np.array(directions).T, counts > 0
    columns = SumEvaluator(model, old.columns)(table)[used]
    ends = np.array([np.ones(used.sum()), logits[used]][:fitted])
    scores = sigmoid(line.intercept + line.slope * logits[used])
    absorbed = line.covariance @ (ends * counts[used] * scores * (1 - scores)) @ columns
    left = (np.eye(len(along)) - along @ absorbed) * line.slope
    matrix = left @ old.matrix @ left.T + along @ line.covariance @ along.T
    return replace(old, matrix=(matrix + matrix.T) / 2)


def _as_weights(target: Linear, covariance: Covariance) -> Floats | None:
    """The weights on the fitted columns that add up to the target, if there are any."""
    linears = [*covariance.columns, target]
    features = list(dict.fromkeys(feature for linear in linears for feature in linear.weights))
    table = np.array(
        [[each.raw_constant, *(each.weights.get(f, 0.0) for f in features)] for each in linears]
    ).T
    # The constant is settled last, because a centre can make it far larger than any weight.
    weights = np.linalg.lstsq(table[1:, :-1], table[1:, -1])[0]
    constants = [place for place, each in enumerate(covariance.columns) if not each.weights]
    if not constants or not np.allclose(table[1:, :-1] @ weights, table[1:, -1], 1e-8, 1e-10):
        return None
    weights[constants[0]] += (table[0, -1] - table[0, :-1] @ weights) / table[0, constants[0]]
    return np.asarray(weights)
