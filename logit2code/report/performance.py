"""Discrimination and calibration of one class's probabilities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logit2code.model.links import Floats
from logit2code.model.stability import binned, quantile_edges

_CURVE_POINTS = 400


@dataclass(frozen=True)
class Cut:
    """The rates at one threshold. A rate over no rows is NaN."""

    chosen: float
    sensitivity: float
    specificity: float
    precision: float
    accuracy: float


@dataclass(frozen=True, eq=False)
class Performance:
    name: str
    events: NDArray[np.bool_]
    scores: Floats
    weights: Floats

    @cached_property
    def _cumulative(self) -> tuple[Floats, Floats, Floats]:
        """The distinct scores, and the shares of events and of others at or below each."""
        values, ranks = np.unique(self.scores, return_inverse=True)
        events = np.bincount(ranks, self.weights * self.events).cumsum()
        others = np.bincount(ranks, self.weights * ~self.events).cumsum()
        return values, events / events[-1], others / others[-1]

    def curves(self) -> tuple[Floats, Floats, Floats]:
        """`_cumulative` from zero, with only as many points as a plot can show."""
        values, events, others = self._cumulative
        _, kept = np.unique(np.floor((events + others + values) * _CURVE_POINTS), return_index=True)
        kept = np.union1d(np.union1d(kept, np.maximum(kept - 1, 0)), [len(values) - 1])
        return np.r_[0.0, values[kept]], np.r_[0.0, events[kept]], np.r_[0.0, others[kept]]

    def ks(self) -> tuple[float, float]:
        """The Kolmogorov-Smirnov statistic, and the score at which it is reached."""
        values, events, others = self._cumulative
        place = np.abs(others - events).argmax()
        return float(abs(others - events)[place]), float(values[place])

    def brier(self) -> float:
        return float(np.average((self.scores - self.events) ** 2, weights=self.weights))

    def calibration(self) -> tuple[Floats, Floats]:
        """The mean probability and the observed share, in each tenth of the rows."""
        codes = binned(self.scores, quantile_edges(self.scores, 10))
        totals = np.bincount(codes, self.weights)
        predicted, observed = (
            np.bincount(codes, self.weights * values)[totals > 0] / totals[totals > 0]
            for values in (self.scores, self.events)
        )
        return predicted, observed

    def cut(self, chosen: NDArray[np.bool_]) -> Cut:
        everyone = np.ones(len(chosen), bool)
        return Cut(
            self._share(chosen, everyone),
            self._share(chosen, self.events),
            self._share(~chosen, ~self.events),
            self._share(self.events, chosen),
            self._share(chosen == self.events, everyone),
        )

    def _share(self, part: NDArray[np.bool_], among: NDArray[np.bool_]) -> float:
        total = self.weights[among].sum()
        return float(self.weights[part & among].sum() / total) if total else np.nan
