"""sum, mean, any and their kin, which a stand-in knows along each row."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from logit2code.importers.column_conditions import fill_missing, is_missing, replaced, truth
from logit2code.importers.column_math import ufunc
from logit2code.importers.column_values import mapped
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.tracing.stand_in import (
    COLUMN_AXES,
    RUN,
    StandIn,
    across_rows,
    apply_ufunc,
    current_trace,
    grid_of,
    is_pandas,
    refuse,
    series_of,
)


class _AnyRow:
    """`.any()` over rows. It is taken as a check of the input, if the code raises when it holds."""

    def __init__(self, conditions: list[Any], negated: bool) -> None:
        self._conditions, self._negated = conditions, negated

    def any(self) -> "_AnyRow":
        return refuse("any of all") if self._negated else self

    def all(self) -> "_AnyRow":
        return self if self._negated else refuse("all of any")

    def __bool__(self) -> bool:
        run = RUN.get()
        if self._conditions not in run.checks:
            run.checks.append(self._conditions)
        return (run.checks.index(self._conditions) == run.failing_check) != self._negated


def _reduction(name: str) -> Callable[..., Any]:
    """sum, mean and their kin along each row. pandas skips missing values, and NumPy does not."""

    def method(self: StandIn, axis: Any = None, skipna: Any = None, keepdims: bool = False) -> Any:
        trace, cells = current_trace(), list(self.grid.flat)
        if axis not in COLUMN_AXES or self.ndim < 2:
            if name not in ("any", "all"):
                raise across_rows(name)
            tested = self if name == "any" else apply_ufunc("invert", self)
            return _AnyRow(list(tested.grid.flat), name == "all")
        skips = is_pandas(self.cells) if skipna is None else skipna
        result = _reduced(trace, name, cells, skips)
        if is_pandas(self.cells):
            return StandIn(series_of(result).cells, self.rows)
        return StandIn(grid_of([result], 1 + keepdims), self.rows)

    return method


def _reduced(trace: PipelineTrace, name: str, cells: list[Any], skips: bool) -> Any:
    def total(function: str, values: list[Any]) -> Any:
        return reduce(lambda a, b: ufunc(trace, function, a, b), values)

    if name in ("any", "all"):
        trues = total("add", [mapped(truth(trace, cell), float) for cell in cells])
        return ufunc(trace, "greater", trues, 0.5 if name == "any" else len(cells) - 0.5)
    cells = [ufunc(trace, "multiply", cell, 1.0) for cell in cells]
    if name in ("max", "min"):

        def better(a: Any, b: Any) -> Any:
            if skips:
                a, b = fill_missing(trace, a, b), fill_missing(trace, b, a)
            return ufunc(trace, f"{name}imum", a, b)

        while len(cells) > 1:  # Taking them in pairs keeps the nesting shallow.
            cells = [*cells[2:], better(*cells[:2])]
        return cells[0]
    count: Any = len(cells)
    if skips and name == "mean":
        absent = [mapped(is_missing(trace, cell), float) for cell in cells]
        count = ufunc(trace, "subtract", count, total("add", absent))
        count = replaced(trace, count, {0.0: math.nan})
    if skips:
        cells = [fill_missing(trace, cell, float(name == "prod")) for cell in cells]
    result = total("multiply" if name == "prod" else "add", cells)
    return ufunc(trace, "divide", result, count) if name == "mean" else result


REDUCTIONS = {
    name: _reduction(name) for name in ("all", "any", "max", "mean", "min", "prod", "sum")
}
