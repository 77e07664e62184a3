"""Each row's confidence interval, as terms that any target can print."""

from statistics import NormalDist

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.model import build
from logit2code.model.centring import settle
from logit2code.model.definition import Definition
from logit2code.model.terms import Linear, Product, fold

CONFIDENCE = 0.95


def interval_terms(model: Definition) -> tuple[Linear, Linear]:
    """The Wald interval of the logit, as the lower and the upper probability."""
    covariance = model.covariance
    if covariance is None or model.link != "sigmoid":
        raise UnsupportedError(
            "An interval needs a two-class model with standard errors; fit it with l2=0 or "
            "firth=True, or import it from statsmodels."
        )
    # With covariance = L L', the variance is a sum of squares: never negative, and half the terms.
    try:
        triangle = np.linalg.cholesky(covariance.matrix)
    except np.linalg.LinAlgError as error:
        raise UnsupportedError(
            "The covariance is singular, so there is no interval; drop the redundant inputs."
        ) from error
    roots = [
        settle(fold(covariance.columns[index:], triangle[index:, index]), model.inputs)
        for index in range(len(triangle))
    ]
    squares = [Linear.of(Product((r, r))) if r.weights else Linear(r.constant**2) for r in roots]
    variance = fold(squares, [1.0] * len(squares))
    margin = build.apply("power", variance, 0.5) * NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    [logit] = model.logits
    return build.apply("sigmoid", logit - margin), build.apply("sigmoid", logit + margin)
