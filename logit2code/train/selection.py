"""Backward selection: dropping inputs that are weak, redundant or wrong-signed, one at a time."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import FitError
from logit2code.model.links import Floats
from logit2code.train.design.columns import Dense
from logit2code.train.solving.curvature import inverse
from logit2code.train.solving.objective import MOST_DENSE_PARAMETERS, Objective
from logit2code.train.solving.problem import Problem
from logit2code.train.solving.solver import Solution
from logit2code.train.solving.warm_start import null_parameters

_LEAST_INFORMATION_VALUE = 0.02
_MOST_CORRELATION = 0.9
_FIVE_PERCENT = 1.645  # of the normal distribution's upper tail


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    parameters: NDArray[np.intp]
    freedom: int
    evidence: Dense | None  # its column, if that is a weight of evidence

    def strength(self, values: Floats, covariance: Floats) -> float:
        """Its chi-squared as a share of what the 5% level asks, by Wilson and Hilferty's cube."""
        spread = 2 / (9 * self.freedom)
        critical = self.freedom * (1 - spread + _FIVE_PERCENT * math.sqrt(spread)) ** 3
        own, block = values[self.parameters], covariance[np.ix_(self.parameters, self.parameters)]
        units = np.sqrt(block.diagonal())
        inverse = np.linalg.pinv(block / units / units[:, None], 1e-9, hermitian=True)
        return float((own / units) @ inverse @ (own / units)) / critical


def select_inputs(
    problem: Problem, objective: Objective
) -> tuple[Objective, Solution, dict[str, str]]:
    """The fit that is left, and why each of the other inputs went."""
    if len(objective.free) > 1 or objective.free.size > MOST_DENSE_PARAMETERS:
        raise FitError(
            f"select needs two classes and at most {MOST_DENSE_PARAMETERS:,} weights; use l1."
        )
    candidates, alone = _candidates(problem, objective), _Alone(objective)
    dropped: dict[str, str] = {}

    def drop(each: _Candidate, reason: str) -> Objective:
        free = objective.free.copy()
        free[0, each.parameters] = False
        candidates.remove(each)
        dropped[each.name] = reason
        if not free[0, 1:].any():
            raise FitError("select finds that no input tells the classes apart; add other columns.")
        return replace(objective, free=free)

    for each in sorted(candidates, key=lambda each: alone.strength(replace(each, freedom=1))):
        if each.evidence and each.evidence.information_value < _LEAST_INFORMATION_VALUE:
            value = each.evidence.information_value
            objective = drop(each, f"weak: its information value is {value:.3f}")
            continue
        partner, correlation = alone.likest(each, candidates)
        if correlation > _MOST_CORRELATION:
            objective = drop(
                each, f"redundant: its correlation with {partner!r} is {correlation:.2f}"
            )
    narrowed = objective.narrowed()  # a pass costs as the square of the columns
    solution = problem.optimum(narrowed)
    while candidates:
        weights = objective.expand(solution.parameters)[0]
        covariance = _covariance(narrowed, solution, objective.free[0])
        backwards = [c for c in candidates if c.evidence and weights[c.parameters[0]] < 0]
        worst = min(backwards or candidates, key=lambda c: c.strength(weights, covariance))
        if backwards:
            reason = "wrong-signed: beside the others, its riskier bins get the lower weights"
        elif worst.strength(weights, covariance) >= 1:
            break
        elif alone.strength(worst) >= 1:
            reason = "redundant: beside the others, it is not significant at 5%"
        else:
            reason = "weak: alone or with the others, it is not significant at 5%"
        objective = drop(worst, reason)
        narrowed = objective.narrowed()
        solution = problem.optimum(narrowed, weights[objective.free[0]])
    return objective, solution, dropped


def _candidates(problem: Problem, objective: Objective) -> list[_Candidate]:
    """An input that a written term reads was asked for, and stays."""
    design, free = problem.design, objective.free[0]
    names = list(design.inputs)
    places = np.array([-1, *(c.place for c in design.dense)])
    places = np.append(places, np.repeat([f.place for f in design.factors], design.layout.factors))
    written = {name for c in design.dense if c.place == len(names) for name in c.linear.names}
    found = []
    for place, name in enumerate(names):
        parameters = np.flatnonzero((places == place) & free)
        if name in written or not len(parameters):
            continue
        first = design.locate(int(parameters[0]))
        if isinstance(first, Dense) and first.lookup:
            # An automatic edge was fitted to the outcomes, as was each weight of evidence.
            partition = first.lookup[0]
            has_fitted_edges = bool(partition.cuts) and problem.options.edges(name) == "auto"
            freedom = (len(partition.groups) - 1) * (1 + has_fitted_edges)
            found.append(_Candidate(name, parameters, freedom, first))
        else:
            has_no_base = not isinstance(first, Dense) and bool(objective.l2)
            found.append(_Candidate(name, parameters, len(parameters) - has_no_base, None))
    return found


def _covariance(objective: Objective, solution: Solution, free: NDArray[np.bool_]) -> Floats:
    information = objective.information(solution.parameters) + np.diag(objective.ridge)
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = inverse(information)
    return covariance


class _Alone:
    """What the model with no inputs shows: each input's score test, and their correlations."""

    def __init__(self, objective: Objective) -> None:
        every = Objective(objective.matrix, np.ones_like(objective.free), 0.0, 0.0)
        start = null_parameters(every)
        gradient, products = every.at(start).gradient, every.information(start)
        means = products[0] / products[0, 0]
        self._gradient = gradient - means * gradient[0]
        self._products = products - np.outer(means, products[0])

    def strength(self, each: _Candidate) -> float:
        return each.strength(self._gradient, self._products)

    def likest(self, each: _Candidate, among: list[_Candidate]) -> tuple[str, float]:
        """Of the inputs that are one column each, as this one must be."""
        own = each.parameters[0]
        others = [c for c in among if c is not each and len(c.parameters) == 1]
        if len(each.parameters) > 1 or not others:
            return "", 0.0
        places, squares = [c.parameters[0] for c in others], self._products.diagonal()
        sizes = np.abs(self._products[own, places]) / np.sqrt(squares[own] * squares[places])
        return others[int(sizes.argmax())].name, float(sizes.max())
