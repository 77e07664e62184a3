"""What each cut-off in points would approve, and how many of those would go bad."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from logit2code.errors import DataError
from logit2code.model.core import Model
from logit2code.model.text_table import TextTable
from logit2code.phrases import percent
from logit2code.report.evidence import Evidence

_MOST_ROWS = 24


@dataclass(frozen=True)
class Cutoff:
    """What one cut-off would approve. A rate over no cases is NaN.

    Attributes:
        points: A case with at least these points is approved.
        approval_rate: The share of the cases that is approved.
        bad_rate: The adverse class's share of the approved cases.
        declined_bad_rate: Its share of the declined cases.
        bads_declined: The share of the adverse class that is declined.
        in_use: This is the card's own cut-off.
    """

    points: float
    approval_rate: float
    bad_rate: float
    declined_bad_rate: float
    bads_declined: float
    in_use: bool


def cutoff_table(model: Model, data: Any, target: str, weights: str | None = None) -> list[Cutoff]:
    """Return a `Cutoff` for round totals across the cases' points, and for the card's own.

    Args:
        model: A scorecard.
        data: Rows with outcomes.
        target: The name of the column of outcomes.
        weights: The name of a column of frequency weights.
    """
    return cutoffs(Evidence.of(model, data, target, weights=weights))


def cutoffs(evidence: Evidence) -> list[Cutoff]:
    model = evidence.model
    card, points = model.require_card(), model.points(evidence.table)
    known = (evidence.labels < 2) & ~np.isnan(points) & (evidence.weights > 0)
    if not known.any():
        raise DataError("No row has both points and an outcome; give data that has some.")
    points, weights = points[known], evidence.weights[known]
    bad = evidence.labels[known] == card.adverse
    low, high = np.quantile(points, [0.01, 0.99]).tolist()
    # The step is the smallest round number that keeps the table short.
    steps = (digit * 10.0**power for power in range(-2, 300) for digit in (1, 2, 5))
    step = next(s for s in steps if s * _MOST_ROWS >= high - low and (s >= 1 or not card.is_whole))
    limits = {round(n * step, 2) for n in range(math.floor(low / step), math.ceil(high / step) + 1)}
    own = points_at(model, model.threshold)

    def share(part: Any, among: Any) -> float:
        total = weights[among].sum()
        return float(weights[part & among].sum() / total) if total else math.nan

    everyone = np.ones(len(points), bool)
    return [
        Cutoff(
            limit,
            share(points >= limit, everyone),
            share(bad, points >= limit),
            share(bad, points < limit),
            share(points < limit, bad),
            limit == own,
        )
        for limit in sorted({*limits, own})
    ]


def points_at(model: Model, threshold: float) -> float:
    """The total of points at which the positive class has this probability."""
    card = model.require_card()
    if card.cutoff is not None and threshold == model.threshold:
        return card.cutoff
    against_positive = (1 - threshold) / threshold
    odds = against_positive if card.adverse else 1 / against_positive
    return card.points + card.pdo * math.log2(odds / card.odds)


def cutoff_text(rows: list[Cutoff]) -> TextTable:
    heads = ["Cut-off", "Approval rate", "Bad rate", "Bad rate if declined", "Bads declined"]
    cells = [
        [
            f"{row.points:.6g}{' (in use)' * row.in_use}",
            *map(percent, (row.approval_rate, row.bad_rate, row.declined_bad_rate)),
            percent(row.bads_declined),
        ]
        for row in rows
    ]
    return TextTable(heads, cells, range(1, len(heads)))
