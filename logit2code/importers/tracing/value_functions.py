"""`map` and `str`, which apply a table or a function to each value."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.column_conditions import is_missing, where
from logit2code.importers.column_levels import by_level, listed, may_hold_text
from logit2code.importers.column_values import is_column, mapped
from logit2code.importers.operations import lookup
from logit2code.importers.pipeline_columns import Cases, Number, UnseenLevel, is_blank
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.tracing.stand_in import (
    StandIn,
    elementwise,
    every_path,
    grid_of,
    refuse,
    series_of,
)


def map_values(self: StandIn, rule: Any, na_action: Any = None) -> StandIn:
    if callable(rule) and not isinstance(rule, Mapping):
        result = elementwise(lambda trace, cell: _each_value(trace, cell, rule), self)
    else:
        table = dict(rule)
        otherwise = rule.default_factory() if hasattr(rule, "default_factory") else math.nan
        find = lookup(table, otherwise)
        result = elementwise(lambda t, cell: by_level(t, cell, table, find), self)
    return (
        elementwise(where, elementwise(is_missing, self), math.nan, result) if na_action else result
    )


def _each_value(trace: PipelineTrace, cell: Any, function: Callable[[Any], Any]) -> Any:
    """A function of one value: traced if it can be, or else asked about each level."""
    known = isinstance(cell, Cases) and UnseenLevel not in map(type, cell.values.values())
    if is_column(cell) and not known:
        try:
            traced = every_path(lambda: function(StandIn(grid_of([cell], 0))))
            return _with_missing_asked(trace, cell, function, traced)
        except (UnsupportedError, TypeError):
            if not may_hold_text(trace, cell):
                raise
    return _asked(trace, cell, function)


def _with_missing_asked(
    trace: PipelineTrace, cell: Any, function: Callable[[Any], Any], traced: Any
) -> Any:
    """A test of a value's type takes no branch in the trace, and is how some find a missing one."""
    try:
        answer = function(math.nan)
    except Exception:  # such a row gets no score
        trace.require(cell)
        return traced
    if is_blank(answer) and isinstance(traced, Number) and traced.linear.required:
        return traced
    return where(trace, is_missing(trace, cell), answer, traced)


def _asked(trace: PipelineTrace, cell: Any, function: Callable[[Any], Any]) -> Any:
    raises = object()

    def answer(value: Any) -> Any:
        try:
            result = function(value)
        except UnsupportedError:
            raise
        except Exception:  # such a row gets no score
            return raises
        return result if np.isscalar(result) or is_blank(result) else refuse("a list as a value")

    cases = mapped(listed(trace, cell), answer)
    return trace.refuse(cases, lambda value: value is raises) if is_column(cases) else cases


class TextMethods:
    """`Series.str`, which pandas itself runs on each level."""

    def __init__(self, owner: StandIn) -> None:
        self._owner = owner

    def __getitem__(self, key: Any) -> Any:
        return self.__getattr__("__getitem__")(key)

    def __getattr__(self, name: str) -> Any:
        def method(*arguments: Any, **options: Any) -> StandIn:
            if name in ("cat", "get_dummies") or options.get("expand", name == "extract"):
                refuse(f"str.{name} into or from several columns")

            def ask(value: Any) -> Any:
                values = series_of(value).cells.reindex([0, 1], fill_value="text")
                return getattr(values.str, name)(*arguments, **options).iloc[0]

            def each(trace: PipelineTrace, cell: Any) -> Any:
                cases = mapped(listed(trace, cell), ask)
                cases = mapped(cases, lambda v: tuple(v) if isinstance(v, list) else v)
                # Whether a test of a missing text is False or missing depends on its type.
                if isinstance(cases, Cases) and "na" not in options and ask("a") in (True, False):
                    return trace.leave_unscored(cases, is_blank)
                return cases

            return elementwise(each, self._owner)

        return method
