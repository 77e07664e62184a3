"""Rows sorted into groups by one input, and what the groups show."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model import metrics
from logit2code.model.columns import Codes, Table
from logit2code.model.inputs import Input
from logit2code.model.links import Floats

_HALF_ROW = 0.5  # stands in for an empty group, whose logarithm would be infinite


def quantile_edges(values: NDArray[Any], groups: int) -> Floats:
    """Edges for about that many groups of like size. A common value gets a group of its own."""
    finite = values[np.isfinite(values)].astype(float)
    if not len(finite):
        return np.empty(0)
    cuts = np.quantile(finite, np.arange(1, groups) / groups, method="lower")
    edges, repeats = np.unique(cuts, return_counts=True)
    return np.union1d(edges, np.nextafter(edges[repeats > 1], np.inf))


def binned(values: NDArray[Any], edges: Sequence[float] | Floats) -> Codes:
    """The number of edges at or below each value; then a code for missing, and one for a word."""
    codes = np.searchsorted(np.asarray(edges, float), values, side="right")
    codes[np.isnan(values)] = len(edges) + 1
    codes[np.isinf(values)] = len(edges) + 2
    return codes


def divergence(first: Floats, second: Floats) -> tuple[Floats, float]:
    """From two counts a group: each group's log ratio of shares, and their weighted sum.

    Between outcomes these are weight of evidence and information value; between periods, PSI.
    """
    used = first + second > 0
    one, other = (
        np.where(counts > 0, counts, _HALF_ROW) / max(counts.sum(), 1.0)
        for counts in (first, second)
    )
    ratios = np.where(used, np.log(one / other), 0.0)
    return ratios, float((one - other) @ ratios)


def psi(before: Codes, after: Codes) -> float:
    size = max(before.max(), after.max()) + 1
    first, second = (np.bincount(codes, minlength=size).astype(float) for codes in (before, after))
    return divergence(first, second)[1]


def numbers_psi(before: NDArray[Any], after: NDArray[Any]) -> float:
    edges = quantile_edges(before, 10)
    return psi(binned(before, edges), binned(after, edges))


def input_psi(spec: Input, before: Table, after: Table) -> float:
    if spec.is_category:
        return psi(before.slots(spec), after.slots(spec))
    return numbers_psi(before.numbers(spec.name), after.numbers(spec.name))


def lone_auc(spec: Input, table: Table, labels: Codes, classes: int) -> float:
    """How well this input alone sorts the classes. Each row is judged by the other half's rates."""
    known = np.flatnonzero(labels < classes)
    labels, best = labels[known], 0.0
    if spec.is_category:
        codes = table.slots(spec)[known]
    else:
        values = table.numbers(spec.name)[known]
        codes = binned(values, quantile_edges(values, 20))
        if classes == 2 and np.isfinite(values).all():
            best = 0.5 + abs(metrics.auc(labels, values) - 0.5)
    halves = np.empty(len(labels), np.intp)
    halves[np.argsort(codes * classes + labels, kind="stable")] = np.arange(len(labels)) % 2
    counts = np.full((2, codes.max() + 1, classes), 1e-3)
    np.add.at(counts, (halves, codes, labels), 1.0)
    rates = (counts / counts.sum(axis=2, keepdims=True))[1 - halves, codes]
    return max(best, metrics.auc(labels, rates))
