"""From logits to probabilities, without overflow."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]

# sigmoid   two classes, one logit
# identity  two classes, and the one "logit" is the probability: a calibrated ensemble
# softmax   one logit a class
# ovr       one logit a class, each through a sigmoid, then divided by their sum
Link: TypeAlias = Literal["sigmoid", "identity", "softmax", "ovr"]


def sigmoid(logits: Floats) -> Floats:
    with np.errstate(over="ignore"):
        result: Floats = 1.0 / (1.0 + np.exp(-logits))
    return result


def softmax(logits: Floats) -> Floats:
    # Classes first, because NumPy reduces a short last axis slowly.
    shares = np.array(logits.T, order="C")
    shares -= shares.max(axis=0)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=0)
    return shares.T


def probabilities(link: Link, logits: Floats) -> Floats:
    """Rows x classes, from rows x logits. NaN stays NaN."""
    if link == "softmax":
        return softmax(logits)
    if link == "ovr":
        return softmax(np.minimum(logits, 0.0) - np.log1p(np.exp(-np.abs(logits))))
    both = np.empty((len(logits), 2), logits.dtype)
    both[:, 1] = sigmoid(logits[:, 0]) if link == "sigmoid" else np.clip(logits[:, 0], 0.0, 1.0)
    np.subtract(1.0, both[:, 1], out=both[:, 0])
    return both
