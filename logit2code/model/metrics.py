"""How well probabilities match outcomes. `labels` are places in the classes, one a row."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.links import Floats

_SMALLEST_PROBABILITY = float(np.finfo(float).eps)


def auc(labels: NDArray[Any], probabilities: Floats, weights: Floats | None = None) -> float:
    """The area under the ROC curve, from rows x classes or from the positive class's scores.

    With more than two classes, the mean over the classes of each against the rest. NaN if a class
    has no rows.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    if probabilities.ndim == 1:
        return _one_auc(labels == 1, probabilities, weights)
    count = probabilities.shape[1]
    classes = [1] if count == 2 else range(count)
    return float(np.mean([_one_auc(labels == k, probabilities[:, k], weights) for k in classes]))


def log_loss(labels: NDArray[Any], probabilities: Floats, weights: Floats | None = None) -> float:
    """The mean of -log(the probability of the true class), from rows x classes."""
    given = probabilities[np.arange(len(labels)), labels.astype(np.intp)]
    return float(np.average(-np.log(np.maximum(given, _SMALLEST_PROBABILITY)), weights=weights))


def _one_auc(positive: NDArray[np.bool_], scores: Floats, weights: Floats) -> float:
    _, ranks = np.unique(scores, return_inverse=True)
    events = np.bincount(ranks, weights * positive)
    others = np.bincount(ranks, weights * ~positive)
    pairs = events.sum() * others.sum()
    # A tie counts as half a correctly ordered pair.
    return float(events @ (others.cumsum() - others / 2) / pairs) if pairs else math.nan
