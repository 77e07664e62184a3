"""Operations that cut a followed column into bins."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.branches import (
    is_indicator,
)
from logit2code.importers.column_values import keep_domain
from logit2code.importers.pipeline_columns import (
    Arithmetic,
    Cases,
    Curve,
    is_blank,
)
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model.terms import (
    Condition,
    Linear,
    above,
)

_FEWEST_STEPS, _MOST_STEPS = 20, 480


def cut(trace: PipelineTrace, column: Any, edges: Iterable[float]) -> Cases:
    """`PipelineTrace.cut`, for a column whose domain must outlive its term."""
    keep_domain(trace, column)
    return trace.cut(column, edges)


def stepped(trace: PipelineTrace, column: Any, curve: Curve) -> Any:
    """A rising function with whole values, as bins that reach well beyond the range of the data."""
    number = trace.number(column)
    weights = [number.linear.constant, *number.linear.weights.values()]
    counts = all(map(is_indicator, number.linear.weights))
    if counts and curve is np.trunc and all(float(weight).is_integer() for weight in weights):
        return number
    seen = curve(trace.values_in_data(number.linear))
    width = max(float(np.ptp(seen)), _FEWEST_STEPS) if len(seen) else math.inf
    if width * 3 > _MOST_STEPS:
        raise UnsupportedError(
            "it rounds a number, which needs `data` and at most 160 whole values in it; leave the "
            "number unrounded, or bin it"
        )
    low, high = seen.min() - width, seen.max() + width
    edges = Arithmetic("").then(curve).raw_edges(np.arange(low, high + 2).tolist())
    cases = cut(trace, number, edges).curved(curve)
    beyond = {f: -1.0 for f, value in cases.values.items() if value < low or value > high}
    trace.domains[Condition(Linear(1.0, beyond), ">")] = None
    trace.notes[
        f"A value computed from {', '.join(sorted(number.linear.names))} is rounded, and has a "
        f"score only from {low:g} to {high:g}."
    ] = None
    return Cases({f: value for f, value in cases.values.items() if f not in beyond})


def binned(
    trace: PipelineTrace, column: Any, edges: Sequence[float], label: Callable[[Any], Any]
) -> Any:
    """The source's own `label` of an array of values, which steps only at the edges."""
    finite = [float(edge) for edge in edges if math.isfinite(edge)]
    # Each edge needs only the side on which the label changes.
    sides = np.array([[math.nextafter(e, -math.inf), e, above(e)] for e in finite]).reshape(-1, 3)
    names = np.array([str(each) for each in label(sides.ravel())]).reshape(-1, 3)
    cases = cut(trace, column, sides[:, 1:][names[:, 1:] != names[:, :-1]].tolist())
    values = np.array([math.nan if is_blank(v) else v for v in cases.values.values()], float)
    labels = (math.nan if is_blank(each) else each for each in label(values))
    return Cases(dict(zip(cases.values, labels, strict=True)))
