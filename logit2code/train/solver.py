"""Quasi-Newton descent on exact gradients.

The start may come from a sample of the rows, and the curvature from a sample in single precision.
Neither can change the answer, which is where the gradient over every row, in double precision,
vanishes. When they mislead, progress is slow, and the curvature is measured on every row instead.
"""

from dataclasses import dataclass

import numpy as np

from logit2code.model.links import Floats
from logit2code.train.curvature import Curvature, LimitedCurvature
from logit2code.train.objective import Objective, Point

TOLERANCE = 1e-8  # on the scaled weights
_MOST_ITERATIONS = 300
_MOST_LIMITED_ITERATIONS = 5_000
_MOST_TRIALS = 40
_SLOW = 0.3  # a step's size over the one before
_FAR = 0.2
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Solution:
    parameters: Floats
    loss: float
    converged: bool
    curvature: Curvature | None = None


def minimise(
    objective: Objective,
    start: Floats,
    curvature: Curvature | None = None,
    tolerance: float = TOLERANCE,
    *,
    from_null: bool = False,
) -> Solution:
    """`curvature` is a guess to begin with; `from_null` says that the start has no slopes."""
    survey = objective.matrix.data.survey
    parameters, previous, rough = start, np.nan, tolerance > TOLERANCE
    guessed, moved = curvature is not None, 0.0  # the distance since the curvature was measured
    point = objective.at(parameters, curvature is None)
    curvature = curvature or point.curvature
    for iteration in range(_MOST_LIMITED_ITERATIONS):
        limited = isinstance(curvature, LimitedCurvature)
        fits_exactly = (
            not objective.is_penalised and point.loss < 1e-6 * survey.weight / survey.rows
        )
        if curvature is None or objective.is_flat(curvature) or fits_exactly:
            break
        if iteration >= _MOST_ITERATIONS and not limited:
            break
        step = curvature.step(parameters, point.gradient)
        size = objective.size(step, parameters)
        rate = size / previous if iteration else 1.0
        slope = float(point.gradient @ step)
        slope += objective.penalty(parameters + step) - objective.penalty(parameters)
        # What is left after this step, were the steps to go on shrinking at least half as fast.
        remaining = size * (10.0 if limited else min(max(2 * rate, 0.03), 10.0))
        only_noise = rate > 0.5 and not guessed and size < 1e-5 and -slope < 1e-20 * survey.weight
        if remaining <= tolerance or (only_noise and not limited):
            gain = float((point.gradient - objective.ridge * parameters) @ step)
            return Solution(parameters + step, point.loss + gain, True, curvature)
        if limited:
            stale = moved + size > 0.5 or not objective.is_limited(iteration)
        else:
            slow = iteration > 0 and rate > _SLOW
            worthwhile = guessed or moved + size > 0.01 or iteration % 16 == 0
            stale = (slow and worthwhile) or (moved + size > _FAR and not (guessed or rough))
        if from_null and not iteration and not limited:
            # Newton's first step is least squares, which falls short of the discriminant's weights
            # by the share of the variance that it explains.
            explained = -slope / survey.weight / (len(survey.classes) - 1)
            step, slope = step / max(1 - explained, 0.4), slope / max(1 - explained, 0.4)
        found = _search(objective, parameters, point, step, slope, stale, iteration)
        if found is None:
            if not (moved or guessed):
                break
            point, moved = objective.at(parameters, True, max(iteration, _MOST_ITERATIONS)), 0.0
            curvature, previous, guessed = point.curvature, size, False
            continue
        length, reached = found
        if reached.curvature is None:
            curvature.learn(length * step, reached.gradient - point.gradient)
            moved += length * size
        else:
            curvature, moved, guessed = reached.curvature, 0.0, False
        parameters, point, previous = parameters + length * step, reached, size
    return Solution(parameters, point.loss, False)


def _search(
    objective: Objective,
    parameters: Floats,
    point: Point,
    step: Floats,
    slope: float,
    curved: bool,
    iteration: int,
) -> tuple[float, Point] | None:
    """A length of the step that lowers the objective, and the point there."""
    length = 1.0
    # A rare level could be thrown far out, where the loss is flat, and the total still fall.
    if objective.matrix.design.factors:
        leaps = np.abs(step) / (4.0 + np.abs(parameters))
        length /= max(float(leaps[objective.indicators].max()), 1.0)
    for _ in range(_MOST_TRIALS):
        reached = objective.at(parameters + length * step, curved, iteration)
        rise = reached.value - point.value
        # Where rounding hides the change in value, the slope at the far end still tells.
        hidden = abs(rise) <= 1e-9 * abs(point.value) and reached.gradient @ step <= -slope * 0.9
        if rise <= 1e-4 * length * slope + _ROUNDING * abs(point.value) or hidden:
            return length, reached
        best = -slope * length / (2 * (rise - slope * length))
        length *= min(max(best, 0.1), 0.5) if np.isfinite(best) else 0.1
    return None
