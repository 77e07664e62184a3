"""Wald tests and odds ratios for a model's coefficients, in raw units."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from logit2code.model.coefficients import Coefficient, coefficients
from logit2code.model.definition import Definition
from logit2code.model.inputs import Label
from logit2code.model.interval import CONFIDENCE


@dataclass(frozen=True)
class Estimate:
    """A coefficient. What needs a standard error is None where it has none."""

    term: str
    outcome: Label
    weight: float
    odds_ratio: float  # for one raw unit; infinity if that is past the largest double
    std_error: float | None = None
    z: float | None = None
    p: float | None = None  # two-sided
    weight_interval: tuple[float, float] | None = None
    odds_interval: tuple[float, float] | None = None


def estimates(model: Definition, confidence: float = CONFIDENCE) -> list[Estimate]:
    """One for each of `model.coefficients()`, in the same order."""
    quantile = NormalDist().inv_cdf((1 + confidence) / 2)
    return [_estimate(coefficient, quantile) for coefficient in coefficients(model)]


def _estimate(coefficient: Coefficient, quantile: float) -> Estimate:
    weight, error = coefficient.weight, coefficient.std_error
    known = (coefficient.term, coefficient.outcome, weight, _odds(weight))
    if not error:
        return Estimate(*known)
    z, low, high = weight / error, weight - quantile * error, weight + quantile * error
    p = math.erfc(abs(z) / math.sqrt(2))
    return Estimate(*known, error, z, p, (low, high), (_odds(low), _odds(high)))


def _odds(weight: float) -> float:
    try:
        return math.exp(weight)
    except OverflowError:
        return math.inf
