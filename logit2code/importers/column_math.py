"""NumPy's functions, by name, on followed columns and constants."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.branches import (
    combined,
    paired,
)
from logit2code.importers.column_arithmetic import arithmetic_of
from logit2code.importers.column_bins import cut, stepped
from logit2code.importers.column_conditions import (
    MIRRORED,
    compared,
    divides_by_zero,
    is_missing,
    truth,
)
from logit2code.importers.column_levels import holds_text, is_in, listed, may_hold_text
from logit2code.importers.column_values import (
    is_column,
    mapped,
    on_constants,
    untraceable,
    without_text,
)
from logit2code.importers.pipeline_columns import (
    Cases,
    Number,
    Raw,
    is_blank,
)
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model import build
from logit2code.model.term_parser import FUNCTIONS
from logit2code.model.terms import (
    Linear,
    above,
)

_MONOTONE: dict[str, Callable[[Linear], Linear]] = {
    **{n: FUNCTIONS[n][1] for n in ("exp", "expm1", "log", "log10", "log1p", "log2", "sqrt")},
    "negative": operator.neg,
    "positive": lambda x: x,
    "tanh": lambda x: build.apply("sigmoid", x * 2.0) * 2.0 - 1.0,
}
_TURNING = ("absolute", "fabs", "reciprocal", "square")
_ROUNDING = ("ceil", "floor", "rint", "trunc")
_LOGICAL = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_ARITHMETIC = ("add", "subtract", "multiply", "divide", "power", "maximum", "minimum")


def ufunc(trace: PipelineTrace, name: str, *operands: Any) -> Any:
    """The NumPy function of this name."""
    if len(operands) == 1:
        return _unary(trace, name, operands[0])
    first, second = operands
    family, _, connective = name.partition("_")
    if family in ("bitwise", "logical") and connective in _LOGICAL:
        return combined(truth(trace, first), truth(trace, second), _LOGICAL[connective])
    if holds_text(trace, first) or holds_text(trace, second):
        return _on_text(trace, name, first, second)
    if not any(isinstance(each, Raw | Number) for each in operands):
        flags = name != "subtract" and all(map(_is_boolean, operands))
        if flags or not any(map(is_column, operands)) or paired(first, second) is not None:
            return combined(first, second, lambda a, b: on_constants(name, a, b))
    if name in MIRRORED:
        return compared(trace, name, first, second)
    if name == "floor_divide" and not is_column(second) and second > 0:
        return stepped(trace, first, lambda x: x // second)
    if name not in _ARITHMETIC:
        raise untraceable(name)
    return arithmetic_of(trace, name, first, second)


def _is_boolean(value: Any) -> bool:
    values = value.values.values() if isinstance(value, Cases) else [value]
    return all(isinstance(each, bool | np.bool_) for each in values)


def _unary(trace: PipelineTrace, name: str, value: Any) -> Any:
    if name in ("invert", "logical_not"):
        return mapped(truth(trace, value), operator.not_)
    if name == "isnan":
        return is_missing(trace, value)
    if not isinstance(value, Raw | Number):
        return mapped(without_text(trace, value), lambda each: on_constants(name, each))
    if name in ("isinf", "isfinite"):
        undefined = divides_by_zero(trace, value)
        if name == "isinf":
            return undefined
        return mapped(
            ufunc(trace, "logical_or", undefined, is_missing(trace, value)), operator.not_
        )
    if name == "sign":
        return cut(trace, value, [0.0, above(0.0)]).curved(np.sign)
    if name in _ROUNDING:
        return stepped(trace, value, getattr(np, name))
    if name not in (*_MONOTONE, *_TURNING):
        raise untraceable(name)
    term = _MONOTONE.get(name) or FUNCTIONS[name][1]
    return trace.map(value, getattr(np, name), term, name in _MONOTONE)


def _on_text(trace: PipelineTrace, name: str, first: Any, second: Any) -> Any:
    if name not in ("equal", "not_equal", "add"):
        numbers = [without_text(trace, each) for each in (first, second)]
        if any(holds_text(trace, each) for each in numbers):
            raise UnsupportedError(f"it applies {name} to text; map the levels to numbers first")
        return ufunc(trace, name, *numbers)
    if name != "add" and not (is_column(first) and is_column(second)):
        column, constant = (first, second) if is_column(first) else (second, first)
        found = is_in(trace, column, [] if is_blank(constant) else [constant])
        return found if name == "equal" else mapped(found, operator.not_)
    if name == "add" and not all(_has_words(trace, each) for each in (first, second)):
        return ufunc(trace, name, without_text(trace, first), without_text(trace, second))

    def function(a: Any, b: Any) -> Any:
        if is_blank(a) or is_blank(b):
            return math.nan if name == "add" else name == "not_equal"
        return a + b if name == "add" else (a == b) == (name == "equal")

    return combined(listed(trace, first), listed(trace, second), function)


def _has_words(trace: PipelineTrace, value: Any) -> bool:
    """Levels that were replaced by numbers leave only an unseen one as text."""
    if isinstance(value, Cases):
        return any(isinstance(each, str) and each for each in value.values.values())
    return may_hold_text(trace, value)
