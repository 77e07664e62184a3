"""When rows no longer fit a model. A difference that chance explains is no failure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logit2code.auditing.findings import InputFindings, OutcomeFindings
from logit2code.errors import Error
from logit2code.model.core import Model
from logit2code.model.links import Floats
from logit2code.model.naming import label_text
from logit2code.model.stability import psi, training_rows

_STANDARD_ERRORS = 3.0
_ALLOWED = {  # the other limits are shares
    "max_psi": (0, math.inf, "a number from 0 up"),
    "max_odds_shift": (1, math.inf, "a number from 1 up"),
}


@dataclass(frozen=True)
class Limits:
    max_unscored: float = 0.01
    max_unseen: float = 0.05
    max_out_of_range: float = 0.05
    max_psi: float = 0.25
    max_auc_drop: float = 0.1
    max_odds_shift: float = 1.5

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            low, high, wanted = _ALLOWED.get(name, (0, 1, "a share from 0 to 1"))
            if not low <= value <= high:
                raise Error(f"{name} is {value}; give {wanted}.")


@dataclass(frozen=True)
class Drift:
    psi: float
    by_chance: float  # the PSI that two samples of one population hardly ever exceed

    @staticmethod
    def of(model: Model, shares: Floats, counts: Floats) -> "Drift":
        before = shares * training_rows(model)
        # Without drift, PSI / (1/m + 1/n) is chi-squared, for samples of m and n rows.
        freedom = max(int(np.count_nonzero(before + counts)) - 1, 1)
        quantile = freedom + 4 * math.sqrt(2 * freedom) + 10
        return Drift(psi(before, counts), quantile * (1 / before.sum() + 1 / counts.sum()))

    def failures(self, what: str, limits: Limits) -> Iterator[str]:
        if self.psi > max(limits.max_psi, self.by_chance):
            yield f"{what} has a PSI of {self.psi:.3f}, and the limit is {limits.max_psi:g}."


def input_failures(model: Model, found: InputFindings, limits: Limits) -> Iterator[str]:
    if found.unseen > limits.max_unseen:
        yield (
            f"{found.name!r} is unseen in {found.unseen:.1%} of the rows, and the limit is "
            f"{limits.max_unseen:.1%}."
        )
    # A new row lies beyond the two ends of n rows with a chance of about 2 / n.
    if found.out_of_range > limits.max_out_of_range + 6 / model.statistics.get("rows", math.inf):
        yield (
            f"{found.name!r} is outside its training range in {found.out_of_range:.1%} of the "
            f"rows, and the limit is {limits.max_out_of_range:.1%}."
        )


def outcome_failures(model: Model, found: OutcomeFindings, limits: Limits) -> Iterator[str]:
    baseline = model.baseline
    fewest = found.rows * min(min(c.observed, 1 - c.observed) for c in found.calibration)
    trained = baseline.auc if baseline else None
    floor = 0.5 if trained is None else max(trained - limits.max_auc_drop, 0.0)
    noise = math.sqrt(max(floor * (1 - floor), 0.0) / (2 * max(fewest, 1.0)))
    if found.auc < floor - 2 * noise:
        was = "chance gives 0.5" if trained is None else f"it was {trained:.3f} in training"
        yield f"AUC is {found.auc:.3f}, and {was}."
    first = len(model.classes) - len(model.logits)
    for place, each in enumerate(found.calibration, first):
        shift = _log_odds(each.observed) - _log_odds(each.predicted)
        # A model fitted with balanced classes was never calibrated, so only a change counts.
        if baseline and baseline.mean_scores and model.class_shares:
            shift -= _log_odds(model.class_shares[place]) - _log_odds(baseline.mean_scores[place])
        events = found.rows * min(each.observed, 1 - each.observed)
        if abs(shift) > max(
            math.log(limits.max_odds_shift), _STANDARD_ERRORS / (events + 1) ** 0.5
        ):
            yield (
                f"The odds of {label_text(each.label)} are {math.exp(shift):.2f} times what the "
                f"model expects, and the limit is a factor of {limits.max_odds_shift:g}."
                + " It was moved to a base rate, which an over-sampled table does not have."
                * ("base_rate" in model.statistics)
            )


def _log_odds(share: float) -> float:
    return math.log((share + 1e-9) / (1 - share + 1e-9))
