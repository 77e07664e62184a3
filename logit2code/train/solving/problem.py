"""One table made ready for fitting, at any penalty."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import FitError
from logit2code.model.links import Floats
from logit2code.phrases import listed
from logit2code.train.data.batches import Data
from logit2code.train.design.planning import plan
from logit2code.train.options import Options
from logit2code.train.solving import diagnosis
from logit2code.train.solving.firth import FirthObjective
from logit2code.train.solving.matrix import Matrix
from logit2code.train.solving.objective import MOST_DENSE_PARAMETERS, Objective
from logit2code.train.solving.solver import Solution, minimise
from logit2code.train.solving.warm_start import solve

Progress = Callable[[str], None]
MOST_PARAMETERS = 1_000_000


class Problem:
    def __init__(self, data: Data, options: Options) -> None:
        survey = data.survey
        if options.firth and len(survey.classes) > 2:
            raise FitError("Firth's correction needs two classes; for more, use a small l2.")
        self.options, self.design = options, plan(data, options)
        balance = survey.weight / len(survey.classes) / survey.class_counts
        self.matrix = Matrix(self.design, data, balance if options.balanced else None)
        self._outputs = 1 if len(survey.classes) == 2 else len(survey.classes)

    def objective(self, l2: float, l1: float) -> Objective:
        free = np.ones((self._outputs, self.design.layout.size), bool)
        limit = MOST_PARAMETERS if l2 and not l1 else MOST_DENSE_PARAMETERS
        if free.size > limit:
            raise FitError(
                f"The model would have {free.size:,} weights, and the limit is {MOST_PARAMETERS:,} "
                f"with l2 alone and {MOST_DENSE_PARAMETERS:,} otherwise; pool rare levels with "
                "min_frequency, raise min_documents, or drop columns."
            )
        if not l2:
            free &= self._without_bases
            free[0] &= self._outputs == 1
            if not l1:
                free[:, [each.parameter for each in self._dependencies]] = False
        return (FirthObjective if self.options.firth else Objective)(self.matrix, free, l2, l1)

    def optimum(self, objective: Objective, start: Floats | None = None) -> Solution:
        if not objective.is_penalised:
            diagnosis.refuse_separation(self.matrix)
        solution = solve(objective) if start is None else minimise(objective, start)
        if not solution.converged:
            raise diagnosis.failure(objective, solution.parameters)
        return solution

    def keep_trends(
        self, objective: Objective, solution: Solution, notes: list[str]
    ) -> tuple[Objective, Solution]:
        """Refit without any input whose weight would reverse the trend that was asked for."""
        while True:
            weights = objective.expand(solution.parameters)[0] * self.design.deviations
            columns = enumerate(self.design.dense, start=1)
            backwards = {p: column for p, column in columns if column.lookup and weights[p] < 0}
            barred = [p for p, column in backwards.items() if column.never_negative]
            if not barred:
                break
            worst, free = min(barred, key=weights.__getitem__), objective.free.copy()
            free[0, worst] = False
            notes.append(
                f"Left out {backwards[worst].text!r}: beside the others, it goes against monotone."
            )
            start = objective.expand(solution.parameters)[free]
            objective = replace(objective, free=free)
            solution = self.optimum(objective, start)
        if backwards:
            notes.append(
                f"Wrong sign in {listed([column.text for column in backwards.values()])}: given "
                "the other inputs, riskier bins get lower weights; consider select=auto."
            )
        return objective, solution

    def collinearity_notes(self, objective: Objective) -> list[str]:
        if objective.l1 or objective.l2:
            found = diagnosis.dense_dependencies(self.matrix)
            outcome = "the penalty decides how they share the weight, so consider dropping one"
            return diagnosis.collinearity_notes(self.design, found, outcome)
        outcome = "it adds nothing, and was left out"
        return [
            *diagnosis.collinearity_notes(self.design, self._dependencies, outcome),
            *diagnosis.near_collinearity_notes(self.design, self._products, objective.free[-1]),
        ]

    @cached_property
    def _without_bases(self) -> NDArray[np.bool_]:
        free = np.ones(self.design.layout.size, bool)
        for factor, span in zip(self.design.factors, self.design.layout.ranges, strict=True):
            free[span.start + factor.base] = False
        return free

    @cached_property
    def _products(self) -> Floats:
        return diagnosis.cross_products(self.matrix)

    @cached_property
    def _dependencies(self) -> list[diagnosis.Dependency]:
        return diagnosis.dependencies(self._products, self._without_bases)
