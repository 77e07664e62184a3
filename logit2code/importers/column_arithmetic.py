"""Sums, products and powers of followed columns, missing values included."""

import math
from typing import Any

import numpy as np

from logit2code.importers import operations
from logit2code.importers.column_values import as_number, is_column, untraceable
from logit2code.importers.pipeline_columns import (
    Number,
)
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model import build


def arithmetic_of(trace: PipelineTrace, name: str, first: Any, second: Any) -> Any:
    function = getattr(np, name)
    if not is_column(first) and name in ("add", "multiply", "maximum", "minimum"):
        first, second = second, first
    if not is_column(second) and name in ("maximum", "minimum"):
        ends = (second, math.inf) if name == "maximum" else (-math.inf, second)
        return operations.clip(trace, first, *map(float, ends))
    left, right = as_number(trace, first), as_number(trace, second)
    a, b = left.linear, right.linear
    if name == "power" and b.weights:
        if a.weights or a.constant <= 0:
            raise untraceable("a column as an exponent")
        linear = build.apply("exp", b * math.log(a.constant))
    elif name == "power":
        linear = build.power(a, b.constant)
    elif name == "divide":
        linear = a / b.constant if b.constant and not b.weights else build.apply("divide", a, b)
    elif name in ("maximum", "minimum"):
        linear = build.apply("max" if name == "maximum" else "min", a, b)
    elif name == "multiply":
        linear = build.product([a, b]) if b.weights else a * b.constant
    elif is_column(second):
        linear = a + b if name == "add" else a - b
    else:
        linear = build.shift(a, -b.constant if name == "add" else b.constant)
    arithmetic = None
    if left.arithmetic and not is_column(second) and name != "power":
        arithmetic = left.arithmetic.then(lambda x: function(x, b.constant))
    elif right.arithmetic and not is_column(first) and name == "subtract":
        arithmetic = right.arithmetic.then(lambda x: a.constant - x)
    return Number(linear, arithmetic, tuple(dict.fromkeys(left.missing + right.missing)))
