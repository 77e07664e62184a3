"""A model's coefficients in raw units, with standard errors where it has a covariance."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from logit2code.model.definition import Covariance, Definition
from logit2code.model.inputs import Label
from logit2code.model.naming import INTERCEPT, named_terms
from logit2code.model.terms import Feature, Linear

Place = tuple[int, Feature | None]  # a logit's number, and a term of it or None for its intercept


@dataclass(frozen=True)
class Coefficient:
    """One term of the equation.

    Attributes:
        term: The term's name.
        outcome: The class whose logit it belongs to.
        weight: The coefficient, in raw units.
        std_error: Its standard error, if the model has any.
    """

    term: str
    outcome: Label
    weight: float
    std_error: float | None = None


def coefficients(model: Definition) -> list[Coefficient]:
    records = []
    outcomes, error = model.classes[-len(model.logits) :], StandardErrors(model.covariance)
    for index, (outcome, logit) in enumerate(zip(outcomes, model.logits, strict=True)):
        terms = [(INTERCEPT, None, logit.raw_constant), *named_terms(logit)]
        records += [
            Coefficient(term, outcome, weight, error({(index, feature): 1.0}))
            for term, feature, weight in terms
        ]
    return records


def _with_intercept(linear: Linear) -> dict[Feature | None, float]:
    return dict([(None, linear.raw_constant), *linear.weights.items()])


class StandardErrors:
    """Each coefficient is a weighted sum of the fitted parameters, and so is any contrast."""

    def __init__(self, covariance: Covariance | None) -> None:
        self._covariance = covariance
        self._parameters: dict[Place, dict[int, float]] = {}
        for parameter, column in enumerate(covariance.columns) if covariance else ():
            for feature, weight in _with_intercept(column).items():
                if covariance and weight:
                    place = covariance.outcomes[parameter], feature
                    self._parameters.setdefault(place, {})[parameter] = weight

    def __call__(self, contrast: Mapping[Place, float]) -> float | None:
        """The standard error of a weighted sum of coefficients, if it has one."""
        weights: dict[int, float] = defaultdict(float)
        for place, outer in contrast.items():
            for parameter, inner in self._parameters.get(place, {}).items():
                weights[parameter] += outer * inner
        if self._covariance is None or not weights:
            return None
        vector, places = np.array(list(weights.values())), list(weights)
        variance = vector @ self._covariance.matrix[np.ix_(places, places)] @ vector
        return float(np.sqrt(max(variance, 0.0)))
