"""scikit-learn's transformers of numbers."""

import math
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers import operations
from logit2code.importers.column_math import ufunc
from logit2code.importers.column_values import keep_domain
from logit2code.importers.operations import choose, scale
from logit2code.importers.pipeline_columns import Cases, Number, PipelineColumn
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.splines import Spline
from logit2code.model import build
from logit2code.model.definition import MAX_DEGREE
from logit2code.model.links import Floats
from logit2code.model.terms import Bins, Linear, above, fold

Columns = Sequence[PipelineColumn]

# Below this, (x ** power - 1) / power has lost more digits than log(x) differs from it.
_NEGLIGIBLE_POWER = 1e-9


def standard(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    results = []
    for index, column in enumerate(columns):
        if step.mean_ is not None:
            variance = math.nan if step.var_ is None else step.var_[index]
            operations.learn_moments(trace, column, step.mean_[index], variance)
        centre = step.mean_[index] if step.with_mean else 0.0
        results.append(scale(trace, column, centre, step.scale_[index] if step.with_std else 1.0))
    return results


def robust(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    results = []
    for index, column in enumerate(columns):
        if step.with_centering:
            trace.learn(column, mean=step.center_[index])
        centre = step.center_[index] if step.with_centering else 0.0
        spread = step.scale_[index] if step.with_scaling else 1.0
        results.append(scale(trace, column, centre, spread))
    return results


def min_max(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    results = []
    for index, column in enumerate(columns):
        trace.learn(column, low=step.data_min_[index], high=step.data_max_[index])
        factor, offset = float(step.scale_[index]), float(step.min_[index])
        curve = partial(_multiply_add, factor, offset)
        scaled = scale(trace, column, -offset / factor, 1 / factor, curve)
        low, high = map(float, step.feature_range)
        results.append(operations.clip(trace, scaled, low, high) if step.clip else scaled)
    return results


def _multiply_add(factor: float, offset: float, values: Floats) -> Floats:
    return values * factor + offset


def max_abs(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    results = []
    for column, largest, spread in zip(columns, step.max_abs_, step.scale_, strict=True):
        trace.learn(column, low=-largest, high=largest)
        scaled = scale(trace, column, 0.0, spread)
        clips = getattr(step, "clip", False)
        results.append(operations.clip(trace, scaled, -1.0, 1.0) if clips else scaled)
    return results


def polynomial(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    if np.max(step.degree) > MAX_DEGREE:
        raise UnsupportedError(f"its degree is above {MAX_DEGREE}; lower it, or use splines")
    linears = [trace.linear(column) for column in columns]
    results: list[PipelineColumn] = []
    for powers in step.powers_:
        factors = np.repeat(np.arange(len(powers)), powers).tolist()
        alone = len(factors) == 1
        results.append(
            columns[factors[0]] if alone else Number(build.product(linears[i] for i in factors))
        )
    return results


def pca(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    trace.allow_dtype(step.components_.dtype)
    centred = []
    for column, mean in zip(columns, step.mean_, strict=True):
        trace.learn(column, mean=mean)
        centred.append(build.shift(trace.linear(column), float(mean)))
    components = step.components_.astype(float)
    if step.whiten:
        spreads = np.sqrt(step.explained_variance_)
        components /= np.maximum(spreads, np.finfo(spreads.dtype).eps)[:, None]
    return operations.project(centred, components)


def svd(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    return operations.project([trace.linear(column) for column in columns], step.components_)


def selector(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    # Whether it lets NaN through depends on its estimator, its output type and the release.
    blanks: Any = np.full((1, len(columns)), np.nan)
    if hasattr(step, "feature_names_in_") and "pandas" in sys.modules:
        blanks = sys.modules["pandas"].DataFrame(blanks, columns=step.feature_names_in_)
    try:
        _quietly(step, blanks)
    except ValueError:
        columns = [trace.require(column) for column in columns]
    return [columns[index] for index in step.get_support(indices=True)]


def _quietly(step: Any, X: Any) -> Floats:
    """The step's own output, dense, without its warning about column names."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        output = step.transform(X)
    return np.asarray(output.toarray() if hasattr(output, "toarray") else output, float)


def spline(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    same = {name: name for name in ("constant", "linear", "continue", "error")}
    beyond = choose(step, "extrapolation", same)
    if not hasattr(step, "handle_missing") or choose(
        step, "handle_missing", {"error": 1, "zeros": 0}
    ):
        columns = [trace.require(column) for column in columns]
    knots = [
        np.unique(basis.t[step.degree : len(basis.t) - step.degree]) for basis in step.bsplines_
    ]
    splines = [Spline(tuple(inner.tolist()), step.degree, beyond) for inner in knots]
    rows = max(len(one.points) for one in splines)
    values = _quietly(step, np.column_stack([np.resize(one.points, rows) for one in splines]))
    results: list[PipelineColumn] = []
    for one, column, block in zip(splines, columns, np.hsplit(values, len(splines)), strict=True):
        trace.learn(column, low=one.knots[0], high=one.knots[-1])
        results += one.basis(trace, column, block)
    return results


def power(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    box_cox = choose(step, "method", {"box-cox": True, "yeo-johnson": False})
    own = None if box_cox else getattr(step, "_yeo_johnson_transform", None)
    pairs = zip(columns, step.lambdas_.tolist(), strict=True)
    results = [power_transformed(trace, *pair, box_cox, own) for pair in pairs]
    return standard(trace, step._scaler, results) if step.standardize else results


def power_transformed(
    trace: PipelineTrace, column: PipelineColumn, exponent: float, box_cox: bool, curve: Any = None
) -> PipelineColumn:
    """Box-Cox or Yeo-Johnson. `curve` is the source's own function, if that is not SciPy's."""
    from scipy import special, stats

    curve = curve or (special.boxcox if box_cox else stats.yeojohnson)
    term = partial(_box_cox if box_cox else _yeo_johnson, exponent=exponent)
    if box_cox:
        keep_domain(trace, ufunc(trace, "log", trace.number(column)))
    return trace.map(column, partial(_with_exponent, curve, exponent), term)


def _with_exponent(curve: Callable[..., Floats], exponent: float, values: Floats) -> Floats:
    return curve(values, exponent)


def _box_cox(linear: Linear, exponent: float) -> Linear:
    if abs(exponent) < _NEGLIGIBLE_POWER:
        return build.apply("log", linear)
    return (build.power(linear, exponent) - 1.0) / exponent


def _yeo_johnson(linear: Linear, exponent: float) -> Linear:
    """Each half is 0 on the other's side, so the two need no branch."""
    upper = _box_cox(build.apply("max", linear, 0.0) + 1.0, exponent)
    return upper - _box_cox(1.0 - build.apply("min", linear, 0.0), 2.0 - exponent)


def normalizer(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    linears = [trace.linear(column) for column in columns]
    norm = choose(step, "norm", {name: name for name in ("l1", "l2", "max")})
    sizes = [build.power(x, 2) if norm == "l2" else build.apply("abs", x) for x in linears]
    while norm == "max" and len(sizes) > 1:  # in pairs, to keep the nesting shallow
        sizes = [*sizes[2:], build.apply("max", *sizes[:2])]
    total = fold(sizes, [1.0] * len(sizes))
    length = build.power(total, 0.5) if norm == "l2" else total
    # A row of zeros is divided by 1.
    divisor = length + build.indicators(length, [10 * sys.float_info.epsilon])[0]
    return [Number(build.apply("divide", linear, divisor)) for linear in linears]


def quantiles(trace: PipelineTrace, step: Any, columns: Columns) -> Columns:
    choose(step, "output_distribution", {"uniform": None})
    return [
        _ranked(trace, column, step, step.quantiles_[:, index].astype(float))
        for index, column in enumerate(columns)
    ]


def _ranked(trace: PipelineTrace, column: PipelineColumn, step: Any, points: Floats) -> Any:
    """Straight lines between the quantiles. A value that several share has a rank of its own."""

    def curve(values: Floats) -> Any:
        return step._transform_col(np.array(values, float), points, False)

    if isinstance(column, Cases):
        return column.curved(curve)
    trace.learn(column, low=points[0], high=points[-1])
    number, ranks = trace.number(column), step.references_
    knots, firsts, counts = np.unique(points, return_index=True, return_counts=True)
    leaving = ranks[firsts + counts - 1]
    slopes = np.r_[(ranks[firsts[1:]] - leaving[:-1]) / np.diff(knots), 0.0]
    edges, lines = [], [(0.0, 0.0, 0.0)]  # each line as a point on it, and its slope
    for knot, count, own, rank, slope in zip(
        knots, counts, curve(knots), leaving, slopes, strict=True
    ):
        if count > 1:
            edges.append(knot)
            lines.append((knot, own, 0.0))
        edges.append(above(knot) if count > 1 else knot)
        lines.append((knot, rank, slope))
    # Of two lines that start at one edge, the first covers no value.
    starts = dict(zip(map(float, edges), lines[1:], strict=True))
    bins = Bins(number.linear, tuple(starts))
    table = [
        [y + m * (bins.origin(slot) - x), m]
        for slot, (x, y, m) in enumerate([lines[0], *starts.values()])
    ]
    missing = (*number.missing, *build.is_missing(number.linear).weights)
    arithmetic = number.arithmetic and number.arithmetic.then(curve)
    return Number(build.piecewise(number.linear, bins.edges, table), arithmetic, missing)
