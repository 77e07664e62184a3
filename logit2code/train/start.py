"""Where the solver begins: at the classes' shares, or on many rows at the optimum of a sample."""

import numpy as np
from numpy.typing import NDArray

from logit2code.model.links import Floats
from logit2code.train.curvature import Curvature
from logit2code.train.objective import Objective
from logit2code.train.solver import Solution, minimise

_LEAST_SAMPLE = 4_000
_ROWS_A_PARAMETER = 50
_SAMPLED_SHARE = 1 / 16
_MOST_SAMPLE_CELLS = 4_000_000
_LEAST_ROWS_A_GROUP = 40
_SAMPLE_TOLERANCE = 1e-2
_STEADYING = 0.05  # keeps the optimum of a sample finite, where a few rows would separate it
_SEED = 0


def solve(objective: Objective) -> Solution:
    start = null_parameters(objective)
    data, layout = objective.matrix.data, objective.matrix.design.layout
    size = max(_LEAST_SAMPLE, _ROWS_A_PARAMETER * objective.free.size)
    if data.survey.rows < 4 * size or objective.is_large:
        return minimise(objective, start)
    most = _MOST_SAMPLE_CELLS // (layout.dense + len(layout.factors))
    size = max(size, min(int(data.survey.rows * _SAMPLED_SHARE), most))
    return minimise(objective, *_from_sample(objective, start, min(size, len(data.held))))


def class_totals(objective: Objective) -> Floats:
    matrix = objective.matrix
    counts: Floats = matrix.data.survey.class_counts
    return counts if matrix.class_weights is None else counts * matrix.class_weights


def null_parameters(objective: Objective) -> Floats:
    logs = np.log(class_totals(objective))
    parameters = np.zeros(objective.free.shape)
    if len(parameters) == 1:
        parameters[0, 0] = logs[1] - logs[0]
    else:
        parameters[:, 0] = logs - (logs.mean() if objective.free[0, 0] else logs[0])
    return parameters[objective.free]


def _from_sample(objective: Objective, start: Floats, size: int) -> tuple[Floats, Curvature | None]:
    matrix, survey = objective.matrix, objective.matrix.data.survey
    held, classes = matrix.data.held, len(survey.classes)
    labels = held.labels(survey.classes)
    places = _stratified(labels, survey.class_counts / survey.weight, size)
    drawn = np.bincount(labels[places], held.weights(places), classes)
    if not drawn.all():
        return start, None
    sample = matrix.part(places, survey.class_counts / drawn)
    steadied = objective.on(sample, _STEADYING * survey.weight / len(places))
    rough = minimise(steadied, start, tolerance=_SAMPLE_TOLERANCE)
    if not rough.converged:
        return start, None
    rarest = min((min(f.partition.counts) for f in matrix.design.factors), default=survey.weight)
    if rarest / survey.weight * size < _LEAST_ROWS_A_GROUP:
        return rough.parameters, None
    curvature = objective.on(sample, 1e-9 * steadied.steadying).at(rough.parameters, True).curvature
    return rough.parameters, None if curvature is None or objective.is_flat(
        curvature
    ) else curvature


def _stratified(labels: NDArray[np.integer], shares: Floats, size: int) -> NDArray[np.intp]:
    """Rows from all through the table, with more than its share of any rare class."""
    random = np.random.default_rng(_SEED)

    def spaced(count: int, wanted: int) -> NDArray[np.intp]:
        stride = max(count // wanted, 1)
        starts = np.arange(0, count - stride + 1, stride)
        return starts + random.integers(stride, size=len(starts))

    places, least = spaced(len(labels), size), size // (4 * len(shares)) + 1
    for rare in np.flatnonzero(shares * size < least).tolist():
        members = np.flatnonzero(labels == rare)
        places = np.concatenate(
            [places[labels[places] != rare], members[spaced(len(members), least)]]
        )
    return np.sort(places)
