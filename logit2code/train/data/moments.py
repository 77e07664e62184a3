"""Weighted ranges, means, variances and quantiles of columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logit2code.model.links import Floats

PILOT_ROWS = 33


class Spread(NamedTuple):
    """One column's summary, over the rows that have a value."""

    low: float
    high: float
    mean: float
    deviation: float
    whole: bool
    present: float
    missing: float
    shift: float  # taken off before any arithmetic, so that a large offset costs no digits

    @property
    def varies(self) -> bool:
        return self.low < self.high


@dataclass(frozen=True)
class Moments:
    """Sums over a block of rows, for each column. Those of several blocks add up."""

    low: Floats
    high: Floats
    whole: NDArray[np.bool_]
    sums: Floats  # the weight present, the weight missing, and the shifted values and squares

    @staticmethod
    def of(block: Floats, weights: Floats | None, shifts: Floats) -> "Moments":
        low, high = _down(np.minimum, block), _down(np.maximum, block)
        whole = ~((np.abs(low - np.rint(low)) > 0) | (np.abs(high - np.rint(high)) > 0))
        if whole.any():
            some = block if whole.all() else block[:, whole]
            whole[whole] = ~_down(np.logical_or, np.abs(some - np.rint(some)) > 0)
        shifted = block - shifts if shifts.any() else block
        each = np.ones(len(block)) if weights is None else weights
        sums = np.zeros((4, block.shape[1]))
        sums[0] = each.sum()
        if np.isnan(low).any():
            low, high = _down(np.fmin, block), _down(np.fmax, block)
            missing = np.isnan(block)
            sums[0], sums[1] = each @ ~missing, each @ missing
            shifted = np.where(missing, 0.0, shifted)
        sums[2] = each @ shifted
        sums[3] = _squares(shifted) if weights is None else weights @ np.square(shifted)
        return Moments(low, high, whole, sums)

    def __add__(self, other: "Moments") -> "Moments":
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Moments(low, high, self.whole & other.whole, self.sums + other.sums)

    def spreads(self, shifts: Floats) -> list[Spread]:
        present, missing, values, squares = self.sums
        offset = values / present
        deviation = np.sqrt(np.maximum(squares / present - offset**2, 0.0))
        mean = np.clip(shifts + offset, self.low, self.high)
        fields = (self.low, self.high, mean, deviation, self.whole, present, missing, shifts)
        return [Spread(*column) for column in zip(*(f.tolist() for f in fields), strict=True)]


def spread_of(values: Floats, counts: Floats) -> Spread:
    """Of a column that holds each of these few values so many times."""
    no_shift = np.zeros(1)
    return Moments.of(values[:, None], counts, no_shift).spreads(no_shift)[0]


def pilot_places(count: int) -> NDArray[np.intp]:
    return np.arange(min(count, PILOT_ROWS)) * count // min(count, PILOT_ROWS)


def choose_shifts(pilot: Floats) -> Floats:
    """Each column's median over a few rows, or 0 where that is near enough to spare a copy."""
    ordered, columns = np.sort(pilot, axis=0), np.arange(pilot.shape[1])
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    low, middle, high = (ordered[last * eighths // 8, columns] for eighths in (1, 4, 7))
    return np.where(np.isfinite(middle) & (np.abs(middle) > 2 * (high - low)), middle, 0.0)


def quantiles(values: NDArray[Any], weights: Floats | None, shares: Sequence[float]) -> list[float]:
    """As `np.quantile` would give if each row were repeated as often as its weight."""
    present = ~np.isnan(values)
    values = values[present].astype(float, copy=False)
    if weights is None:
        return list(np.quantile(values, shares, overwrite_input=True).tolist())
    order = np.argsort(values)
    # Weights that are shares, not counts, would leave too few rows to interpolate between.
    ends = (weights[present][order] / min(weights[present].mean(), 1.0)).cumsum()
    ranks = (ends[-1] - 1) * np.array(shares)
    below, above = (
        values[order[np.minimum(ends.searchsorted(rank + 1e-9, "right"), len(order) - 1)]]
        for rank in (np.floor(ranks), np.ceil(ranks))
    )
    return list((below + (above - below) * (ranks % 1)).tolist())


def _lanes(block: NDArray[Any]) -> NDArray[Any]:
    """Several rows laid end to end as one, so that NumPy's inner loops are long."""
    lanes = math.gcd(len(block), 32 if block.shape[1] < 100 else 4)
    return block.reshape(len(block) // lanes, -1) if block.flags.c_contiguous else block


def _down(function: np.ufunc, block: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(function.reduce(function.reduce(_lanes(block)).reshape(-1, block.shape[1])))


def _squares(block: Floats) -> Floats:
    lanes = _lanes(block)
    return np.asarray(np.einsum("ij,ij->j", lanes, lanes).reshape(-1, block.shape[1]).sum(axis=0))
