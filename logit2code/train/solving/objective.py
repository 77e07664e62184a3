"""What is minimised: the log-loss with its penalty, as a function of the free parameters.

The parameters are raw weights on the shifted columns. A scaler only changes the penalty on each.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.links import Floats
from logit2code.train.solving.curvature import Curvature, DenseCurvature, LimitedCurvature, inverse
from logit2code.train.solving.likelihood import DiagonalHessian, FullHessian, measure
from logit2code.train.solving.matrix import Matrix

MOST_DENSE_PARAMETERS = 6_000
_MOST_CHEAP_PARAMETERS = 600
_MOST_STREAMED_PARAMETERS = 200
_DENSE_AFTER = 100  # iterations of L-BFGS, after which a whole matrix is worth its cost
CAREFUL_AFTER = 15  # iterations, after which the Hessian is in double precision
WEAKEST_IN_SINGLE = 1e-5
_RELATIVE_ABOVE = 30.0


@dataclass(frozen=True)
class Point:
    value: float
    loss: float
    gradient: Floats  # of all but the l1 penalty
    curvature: Curvature | None


@dataclass(frozen=True)
class Objective:
    matrix: Matrix
    free: NDArray[np.bool_]  # outputs x parameters; the others stay at zero
    l2: float
    l1: float
    steadying: float = 0.0  # a further ridge, by standard deviations, for fits to a sample

    @cached_property
    def units(self) -> Floats:
        """What turns a change in each parameter into one that the tolerance applies to."""
        design = self.matrix.design
        return self._per_parameter(np.maximum(design.scales, design.deviations))

    @cached_property
    def indicators(self) -> NDArray[np.bool_]:
        layout = self.matrix.design.layout
        return self._per_parameter(np.arange(layout.size) > layout.dense)

    @cached_property
    def ridge(self) -> Floats:
        design = self.matrix.design
        steadying = self.steadying * design.deviations**2 * (design.scales > 0)
        return self._per_parameter(self.l2 * design.scales**2 + steadying)

    @cached_property
    def lasso(self) -> Floats | None:
        return self._per_parameter(self.l1 * self.matrix.design.scales) if self.l1 else None

    @property
    def is_penalised(self) -> bool:
        return bool(self.l1 or self.l2 or self.steadying)

    @cached_property
    def is_large(self) -> bool:
        """Whether to begin without a whole Hessian."""
        is_wide = self.free.size > _MOST_CHEAP_PARAMETERS or self.has_words
        return is_wide and not self.l1 and bool(self.free.all())

    @property
    def has_words(self) -> bool:
        """Words are never part of a whole Hessian."""
        return bool(self.matrix.design.vocabularies)

    @property
    def hessian_is_cheap(self) -> bool:
        """Beside reading the rows again, so that fewer passes are worth one in each."""
        is_reread = self.matrix.is_streamed and self.matrix.data.is_reread
        return is_reread and self.free.size <= _MOST_STREAMED_PARAMETERS

    def is_limited(self, iteration: int) -> bool:
        affordable = iteration >= _DENSE_AFTER and self.free.size <= MOST_DENSE_PARAMETERS
        return self.is_large and self.l2 > 0 and (self.has_words or not affordable)

    def expand(self, parameters: Floats) -> Floats:
        full = np.zeros(self.free.shape)
        full[self.free] = parameters
        return full

    def size(self, step: Floats, parameters: Floats) -> float:
        """The largest change in a scaled weight, or in the logit at the columns' means."""
        centred, means = self.expand(step), self.matrix.design.means
        for output in centred:
            output[0] += output[1 : 1 + len(means)].dot(means)
        against = np.maximum(self._relative_above, np.abs(parameters))
        return _RELATIVE_ABOVE * float(np.abs(centred[self.free] / against).max())

    @cached_property
    def _relative_above(self) -> Floats:
        return _RELATIVE_ABOVE / self.units

    def on(self, matrix: Matrix, steadying: float) -> "Objective":
        return Objective(matrix, self.free, self.l2, self.l1, steadying)

    def narrowed(self) -> "Objective":
        """The same function, on a matrix without the dense columns that have no free weight."""
        dense, kept = slice(1, 1 + self.matrix.design.layout.dense), np.ones_like(self.free[0])
        kept[dense] = self.free[:, dense].any(axis=0)
        if kept.all():
            return self
        return replace(self, matrix=self.matrix.with_dense(kept[dense]), free=self.free[:, kept])

    def penalty(self, parameters: Floats) -> float:
        return 0.0 if self.lasso is None else float(self.lasso @ np.abs(parameters))

    def at(self, parameters: Floats, curved: bool = False, iteration: int = 0) -> Point:
        """One pass. The later the iteration, the more care goes into the curvature."""
        layout, outputs = self.matrix.design.layout, len(self.free)
        single = self.is_penalised and iteration < CAREFUL_AFTER and not layout.factors
        new: Any = partial(FullHessian, layout, outputs, np.float32 if single else np.float64)
        if self.is_limited(iteration):
            new = partial(DiagonalHessian, layout, outputs)
        sums = measure(self.matrix, self.expand(parameters), new if curved else None)
        pull = self.ridge * parameters
        if self._anchor:
            pull[:: layout.size] += self._anchor * parameters[:: layout.size].sum()
        value = sums.loss + float(pull @ parameters) / 2 + self.penalty(parameters)
        point = partial(Point, value, sums.loss, sums.gradient[self.free] + pull)
        if sums.hessian is None or not math.isfinite(value):
            return point(None)
        if isinstance(sums.hessian, DiagonalHessian):
            return point(self._limited(sums.hessian))
        curvature = self.dense(self.restrict(sums.hessian.matrix()))
        if single and not curvature.weakest > WEAKEST_IN_SINGLE:
            return self.at(parameters, curved, CAREFUL_AFTER)
        return point(curvature)

    def information(self, parameters: Floats, dtype: Any = np.float64) -> Floats:
        """X'WX, for the free parameters."""
        new = partial(FullHessian, self.matrix.design.layout, len(self.free), dtype)
        return self.restrict(measure(self.matrix, self.expand(parameters), new).hessian.matrix())

    def restrict(self, hessian: Floats) -> Floats:
        free = self.free.ravel()
        return hessian if free.all() else hessian[np.ix_(free, free)]

    def dense(self, hessian: Floats) -> DenseCurvature:
        """The curvature, from the loss's own Hessian, which this overwrites."""
        hessian.flat[:: len(hessian) + 1] += self.ridge
        if self._anchor:
            size = self.free.shape[1]
            hessian[::size, ::size] += self._anchor
        return DenseCurvature(hessian, self.lasso)

    @cached_property
    def _anchor(self) -> float:
        """With no base class the intercepts could all move together. This holds their sum at 0."""
        outputs = len(self.free)
        return self.matrix.data.survey.weight / outputs**2 if outputs > 1 and self.free.all() else 0

    def _per_parameter(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values[None].repeat(len(self.free), axis=0)[self.free])

    def _limited(self, hessian: DiagonalHessian) -> LimitedCurvature:
        layout, shape = self.matrix.design.layout, self.free.shape
        ridge = self.ridge.reshape(shape)
        diagonal = hessian.diagonal + ridge
        diagonal[:, 0] = 1.0
        for chunk, squares in zip(hessian.chunks, hessian.squares, strict=True):
            for square, added in zip(squares, ridge[:, chunk], strict=True):
                square[:] = inverse(square + np.diag(added + 1e-12 * square.diagonal() + 1e-300))

        # At the optimum each factor's weights sum to zero, and so do each column's over the
        # classes. Only the penalty says so, too faintly to converge on, so the steps keep to it.
        def apply(vector: Floats) -> Floats:
            vector = vector.reshape(shape)
            vector = vector - (vector.mean(axis=0) if shape[0] > 1 else 0.0)
            for span in layout.ranges:
                part = vector[:, span]
                part += (vector[:, :1] - part.sum(axis=1, keepdims=True)) / part.shape[1]
            result = vector / diagonal
            for chunk, squares in zip(hessian.chunks, hessian.squares, strict=True):
                result[:, chunk] = (squares @ vector[:, chunk, None])[..., 0]
            for span in layout.ranges:
                mean = result[:, span].mean(axis=1, keepdims=True)
                result[:, span] -= mean
                result[:, :1] += mean
            return (result - (result.mean(axis=0) if shape[0] > 1 else 0.0)).ravel()

        return LimitedCurvature(apply)
