"""A model's coefficients in raw units, with standard errors where it has a covariance."""

from dataclasses import dataclass

import numpy as np

from logit2code.model.definition import Covariance, Definition
from logit2code.model.inputs import Label
from logit2code.model.naming import INTERCEPT, feature_text
from logit2code.model.terms import Feature


@dataclass(frozen=True)
class Coefficient:
    term: str
    outcome: Label
    weight: float
    std_error: float | None = None


def coefficients(model: Definition) -> list[Coefficient]:
    records = []
    outcomes = model.classes[-len(model.logits) :]
    for index, (outcome, logit) in enumerate(zip(outcomes, model.logits, strict=True)):
        errors = _std_errors(model.covariance, index) if model.covariance else {}
        records.append(Coefficient(INTERCEPT, outcome, logit.raw_constant, errors.get(None)))
        records += [
            Coefficient(feature_text(feature), outcome, weight, errors.get(feature))
            for feature, weight in logit.weights.items()
        ]
    return records


def _std_errors(covariance: Covariance, outcome: int) -> dict[Feature | None, float]:
    """By feature, and None for the intercept: each is a weighted sum of the fitted parameters."""
    sums: dict[Feature | None, dict[int, float]] = {}
    for parameter, column in enumerate(covariance.columns):
        if covariance.outcomes[parameter] == outcome:
            if constant := column.raw_constant:
                sums.setdefault(None, {})[parameter] = constant
            for feature, weight in column.weights.items():
                sums.setdefault(feature, {})[parameter] = weight
    errors = {}
    for key, weights in sums.items():
        vector, places = np.array(list(weights.values())), list(weights)
        variance = vector @ covariance.matrix[np.ix_(places, places)] @ vector
        errors[key] = float(np.sqrt(max(variance, 0.0)))
    return errors
