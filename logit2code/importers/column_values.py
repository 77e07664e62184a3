"""What every operation on a followed column needs. An operand is a column or a constant."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.branches import (
    any_of,
    guarded,
)
from logit2code.importers.pipeline_columns import (
    Cases,
    Number,
    Raw,
    UnseenLevel,
    is_blank,
)
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model.functions import domains
from logit2code.model.terms import (
    Linear,
)


def is_column(value: Any) -> bool:
    return isinstance(value, Raw | Number | Cases)


def untraceable(operation: str) -> UnsupportedError:
    return UnsupportedError(
        f"it uses {operation}, which cannot be traced; write it with the operations in "
        "docs/importing.md, or compute it before the pipeline"
    )


def on_constants(name: str, *values: Any) -> Any:
    with np.errstate(all="ignore"):
        return getattr(np, name)(*(math.nan if is_blank(v) else v for v in values)).item()


def mapped(value: Any, function: Callable[[Any], Any]) -> Any:
    """A function of a constant, or of each of the cases."""
    return value.mapped(function) if isinstance(value, Cases) else function(value)


def without_text(trace: PipelineTrace, value: Any) -> Any:
    """A row on which a computation meets text has no score."""
    if isinstance(value, Cases):
        return trace.refuse(value, lambda each: isinstance(each, str | UnseenLevel))
    return value


def as_number(trace: PipelineTrace, value: Any) -> Number:
    """The value as a Number, which stays missing wherever the value is."""
    if isinstance(value, Cases):
        missing = tuple(feature for feature, each in value.values.items() if is_blank(each))
        filled = value.mapped(lambda each: 0.0 if is_blank(each) else each)
        return replace(trace.number(filled), missing=missing)
    if is_column(value):
        return trace.number(value)
    if is_blank(value) or isinstance(value, str) or math.isinf(value):
        raise UnsupportedError(f"it puts {value!r} among numbers; use a finite number")
    return Number(Linear(float(value)))


def keep_domain(trace: PipelineTrace, column: Any) -> None:
    """Bins may replace the column's term, and a row outside its domain must still get no score."""
    if isinstance(column, Number):
        linear = column.linear
        present = guarded(linear, 1.0 - any_of(column.missing)) if column.missing else linear
        trace.domains.update(dict.fromkeys(domains([present])))
