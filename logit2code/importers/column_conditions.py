"""Comparisons of followed columns, and values that depend on a condition."""

import math
import operator
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers import operations
from logit2code.importers.branches import (
    any_of,
    both,
    by_value,
    combined,
    implies,
    only_where,
    paired,
    shared_bins,
)
from logit2code.importers.column_arithmetic import arithmetic_of
from logit2code.importers.column_bins import cut
from logit2code.importers.column_levels import by_level, holds_text, may_hold_text
from logit2code.importers.column_values import (
    as_number,
    is_column,
    mapped,
    on_constants,
    untraceable,
)
from logit2code.importers.pipeline_columns import (
    Arithmetic,
    Cases,
    Number,
    Raw,
    is_blank,
)
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model import build
from logit2code.model.terms import (
    MISSING_BIN,
    Apply,
    Bins,
    Feature,
    Linear,
    Piece,
    Value,
    above,
)

MIRRORED = {
    "equal": "equal", "not_equal": "not_equal", "less": "greater", "greater": "less",
    "less_equal": "greater_equal", "greater_equal": "less_equal",
}  # fmt: skip


def compared(trace: PipelineTrace, name: str, first: Any, second: Any) -> Any:
    if not is_column(first):
        first, second, name = second, first, MIRRORED[name]
    if is_column(second):
        first, second = arithmetic_of(trace, "subtract", first, second), 0.0
    limit = math.nan if is_blank(second) else float(second)
    if math.isinf(limit) and name in ("equal", "not_equal"):
        raise untraceable("a test of equality with infinity")
    edges = {"less": [limit], "greater_equal": [limit]}.get(name, [above(limit)])
    edges += [limit] if name in ("equal", "not_equal") else []
    return cut(trace, first, edges).mapped(lambda value: on_constants(name, value, limit))


def is_missing(trace: PipelineTrace, value: Any) -> Any:
    if isinstance(value, Raw) and not holds_text(trace, value):
        return trace.marked(value, math.nan).mapped(bool)
    if isinstance(value, Number) and (value.missing or not value.linear.required):
        absent = any_of([*value.missing, *build.is_missing(value.linear).weights])
        if not absent.weights:
            return False
        return Cases(dict.fromkeys(absent.weights, True) | {Piece(Bins(absent, (0.5,)), 0): False})
    return by_level(trace, value, [], is_blank)


def truth(trace: PipelineTrace, value: Any) -> Any:
    """Cases of True and False, or one of them."""
    if isinstance(value, Raw):
        flags = trace.encode(value, [False, True], operations.lookup({0: False, 1: True}, None))
        return trace.leave_unscored(flags, is_blank)
    if isinstance(value, Number):
        return compared(trace, "not_equal", value, 0.0)
    return mapped(value, bool)


def where(trace: PipelineTrace, condition: Any, yes: Any, no: Any) -> Any:
    condition = truth(trace, condition)
    outcomes = set(condition.values.values()) if isinstance(condition, Cases) else {condition}
    if len(outcomes) < 2:
        return yes if True in outcomes else no
    text = holds_text(trace, yes) or holds_text(trace, no)
    if text:
        texts = [value for value in (yes, no) if isinstance(value, str)]
        if not all(may_hold_text(trace, v) for v in (yes, no) if isinstance(v, Raw | Number)):
            raise UnsupportedError("it mixes text and numbers in one column; use one or the other")
        yes, no = (
            by_level(trace, v, texts, lambda level: level) if isinstance(v, Raw) else v
            for v in (yes, no)
        )
    if not any(isinstance(value, Raw | Number) for value in (yes, no)):
        same_input = all(paired(condition, value) is not None for value in (yes, no))
        if text or same_input:
            chosen = combined(condition, yes, lambda holds, value: (value,) if holds else ())
            return combined(chosen, no, lambda taken, value: taken[0] if taken else value)
    return _numeric_where(trace, condition, yes, no)


def _numeric_where(trace: PipelineTrace, condition: Cases, yes: Any, no: Any) -> Number:
    bins = shared_bins(condition)
    tested = bins.argument.required if bins else frozenset()
    when_missing = condition.values.get(Piece(bins, MISSING_BIN)) if bins else None
    total = Linear()
    missing: list[Feature] = []
    indicators, zero_there = dict(by_value(condition)), True
    for outcome, value, other in ((True, yes, no), (False, no, yes)):
        taken = indicators[outcome]
        if not is_column(value) and is_blank(value):
            missing += [feature for feature, holds in condition.values.items() if holds == outcome]
            continue
        number = as_number(trace, value)
        linear, absent = number.linear, list(number.missing)
        # A missing input must not cost the score of a row that takes the other branch.
        settled = linear.required <= tested and when_missing is not None
        if linear.required and not (settled and when_missing == outcome):
            absent += [] if settled else build.is_missing(linear).weights
            linear = build.fill(linear, 0.0)
        missing += [both(taken, Linear.of(feature)) for feature in absent]
        is_zero = number.is_zero_there or not number.missing
        if not is_column(other) and is_blank(other):
            total, zero_there = linear, False
        elif absent and is_zero and implies(indicators[not outcome], any_of(absent)):
            total += linear  # only missing values are replaced, so many such steps do not nest
        else:
            total, zero_there = total + only_where(taken, linear), zero_there and is_zero
    return Number(total, _branching(trace, condition, yes, no), tuple(missing), zero_there)


def _branching(trace: PipelineTrace, condition: Cases, yes: Any, no: Any) -> Arithmetic | None:
    """The source's own arithmetic, if the condition and both branches read one numeric input."""
    bins = shared_bins(condition)
    if bins is None or not isinstance(raw := bins.argument.feature, Value):
        return None
    sides = []
    for value in (yes, no):
        side = (
            as_number(trace, value).arithmetic
            if is_column(value)
            else _constant_curve(raw.name, value)
        )
        if side is None or side.name != raw.name:
            return None
        sides.append(side)
    slots = [*range(len(bins.edges) + 1), MISSING_BIN]
    holds = np.array([bool(condition.values.get(Piece(bins, slot))) for slot in slots])

    def curve(x: Any) -> Any:
        places = np.where(np.isnan(x), MISSING_BIN, np.searchsorted(bins.edges, x, side="right"))
        return np.where(holds[places], sides[0](x), sides[1](x))

    return Arithmetic(raw.name).then(curve, [*bins.edges, *sides[0].breaks, *sides[1].breaks])


def _constant_curve(name: str, constant: Any) -> Arithmetic:
    value = math.nan if is_blank(constant) else float(constant)
    return Arithmetic(name).then(lambda x: np.full(len(x), value))


def fill_missing(trace: PipelineTrace, column: Any, value: Any) -> Any:
    if is_column(value):
        return where(trace, is_missing(trace, column), value, column)
    if not isinstance(column, Raw | Number):
        return mapped(column, lambda each: value if is_blank(each) else each)
    if isinstance(value, str) != holds_text(trace, column) and trace.table:
        return where(trace, is_missing(trace, column), value, column)
    return column if is_blank(value) else trace.impute(column, math.nan, value)


def replaced(trace: PipelineTrace, column: Any, changes: dict[Any, Any]) -> Any:
    """Each value that is a key gives way to its replacement, all at once."""
    words = any(isinstance(old, str) for old in changes) and may_hold_text(trace, column)
    if words or holds_text(trace, column) or not isinstance(column, Raw | Number):
        find = operations.lookup({old: (new,) for old, new in changes.items()}, ())
        return by_level(trace, column, changes, lambda value: (*find(value), value)[0])
    result = column
    for old, new in changes.items():
        if is_blank(old):
            result = where(trace, is_missing(trace, column), new, result)
        elif not isinstance(old, str) and math.isinf(old):
            result = where(trace, divides_by_zero(trace, column, old), new, result)
            result = where(trace, divides_by_zero(trace, column, 0.0), math.nan, result)
        elif not isinstance(old, str):
            result = where(trace, compared(trace, "equal", column, old), new, result)
    return result


def divides_by_zero(trace: PipelineTrace, column: Any, sign: float | None = None) -> Any:
    """Where a ratio is infinite, with this sign if one is given. A sign of 0 finds 0 / 0."""
    only = build.unwrap(column.linear) if isinstance(column, Number) else None
    if only is None or not isinstance(only[0], Apply) or only[0].function != "divide":
        return False  # any other infinity is outside a domain, and has no score
    top, bottom = (Number(part, None, column.missing) for part in only[0].arguments)
    relation = "not_equal" if sign is None else "equal"
    if sign:
        relation = "greater" if sign * only[1] > 0 else "less"
    signed = cut(trace, top, [0.0, above(0.0)]).mapped(
        lambda value: not is_blank(value) and on_constants(relation, value, 0.0)
    )
    return combined(compared(trace, "equal", bottom, 0.0), signed, operator.and_)
