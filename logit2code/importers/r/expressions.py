"""The value of an expression in an R formula, from the tree that session.R gives."""

import math
from functools import reduce
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers import operations
from logit2code.importers.branches import combined
from logit2code.importers.column_bins import binned
from logit2code.importers.column_conditions import is_missing, where
from logit2code.importers.column_levels import by_level, holds_text, is_in
from logit2code.importers.column_math import ufunc
from logit2code.importers.column_values import mapped
from logit2code.importers.pipeline_columns import Cases, Raw, is_blank
from logit2code.importers.pipeline_trace import PipelineTrace

Tree = dict[str, Any]

_SAME = "exp expm1 floor log log10 log1p log2 sign sqrt tanh trunc"
_UFUNCS = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power", "abs": "absolute",
    "%/%": "floor_divide", "ceiling": "ceil", "pmax": "maximum", "pmin": "minimum",
    **{n: n for n in _SAME.split()},
}  # fmt: skip
_COMPARISONS = {
    "==": "equal", "!=": "not_equal", "<": "less", "<=": "less_equal", ">": "greater",
    ">=": "greater_equal",
}  # fmt: skip
_UNCHANGED = ("(", "I", "offset", "as.factor", "as.ordered", "relevel", "C", "catg", "asis")


def names_in(tree: Tree) -> list[str]:
    if "name" in tree:
        return list(tree["name"])
    return [name for argument in tree.get("arguments", ()) for name in names_in(argument)]


def parts(tree: Tree) -> tuple[str, list[Tree], dict[str, Tree]]:
    """A call's function, its arguments in order, and those that have names."""
    arguments = tree.get("arguments", [])
    named = dict(zip(tree.get("keys") or (), arguments, strict=False))
    return tree.get("call", [""])[0], arguments, named


def constant(tree: Tree | None, otherwise: Any = None) -> Any:
    if tree is not None and "value" not in tree:
        raise UnsupportedError(
            "an option of it is computed from the data or from a variable; write its numbers "
            "in the formula"
        )
    return otherwise if tree is None else tree["value"]


def evaluate(trace: PipelineTrace, tree: Tree) -> Any:
    """A column or a constant. Unlike NumPy's, R's comparisons keep a missing value missing."""
    if "name" in tree:
        return Raw(tree["name"][0])
    if "value" in tree:
        if len(tree["value"]) != 1:
            raise UnsupportedError("it recycles a vector along the rows; make that a column")
        return math.nan if tree["value"][0] is None else tree["value"][0]
    name, arguments, named = parts(tree)
    if name not in (*_UFUNCS, *_COMPARISONS, *_UNCHANGED, *_OTHERS):
        raise UnsupportedError(
            f"it uses {name}, which is not supported; compute it as a column, or use a function "
            "in docs/importing.md"
        )
    first = evaluate(trace, arguments[0])
    if name in _UNCHANGED:
        return first
    if name in _OTHERS:
        return _OTHERS[name](trace, first, arguments, named)
    if "na.rm" in named:
        raise UnsupportedError("it uses na.rm; write it with ifelse and is.na")
    values = [first, *(evaluate(trace, argument) for argument in arguments[1:])]
    if name in _COMPARISONS:
        result = ufunc(trace, _COMPARISONS[name], *values)
        for value in values:
            result = _missing_with(trace, value, result)
        return result
    values = [v if isinstance(v, Raw) else ufunc(trace, "multiply", v, 1.0) for v in values]
    if name == "log" and len(values) == 2:
        return ufunc(trace, "divide", *(ufunc(trace, "log", value) for value in values))
    if len(values) == 1:
        return ufunc(trace, {"-": "negative", "+": "positive"}.get(name, _UFUNCS[name]), *values)
    return reduce(lambda a, b: ufunc(trace, _UFUNCS[name], a, b), values)


def _missing_with(trace: PipelineTrace, value: Any, result: Any) -> Any:
    return combined(is_missing(trace, value), result, lambda absent, v: math.nan if absent else v)


def _logical(trace: PipelineTrace, value: Any) -> Any:
    if isinstance(value, Cases):
        return value.mapped(lambda each: each if is_blank(each) else bool(each))
    return _missing_with(trace, value, ufunc(trace, "not_equal", value, 0))


def _connective(decisive: bool) -> Any:
    """`|` is True if either side is, and `&` False if either is, even if the other is missing."""

    def join(a: Any, b: Any) -> Any:
        if decisive in (a, b):
            return decisive
        return math.nan if is_blank(a) or is_blank(b) else not decisive

    return lambda trace, first, arguments, _: combined(
        _logical(trace, first), _logical(trace, evaluate(trace, arguments[1])), join
    )


def _ifelse(trace: PipelineTrace, test: Any, arguments: list[Tree], named: Any) -> Any:
    test = _logical(trace, test)
    yes, no = named.get("yes", arguments[1]), named.get("no", arguments[2])
    holds = mapped(test, lambda value: not is_blank(value) and value)
    result = where(trace, holds, evaluate(trace, yes), evaluate(trace, no))
    return where(trace, mapped(test, is_blank), math.nan, result)


def _cut(trace: PipelineTrace, column: Any, _: Any, named: dict[str, Tree]) -> Any:
    """Each row's bin, by its label or else by its place from 1."""
    breaks = np.sort(np.array(constant(named["breaks"]), float))
    if len(breaks) < 2:
        raise UnsupportedError("it cuts at edges that depend on the rows; give the breaks")
    [right], [closed] = (
        constant(named.get("right"), [True]),
        constant(named.get("include.lowest"), [False]),
    )
    labels = constant(named.get("labels")) or [False]

    def label(values: Any) -> list[Any]:
        places = np.searchsorted(breaks, values, side="left" if right else "right")
        if closed:
            places[values == breaks[0 if right else -1]] = 1 if right else len(breaks) - 1
        names = [math.nan, *(range(1, len(breaks)) if labels == [False] else labels), math.nan]
        return [names[place] for place in places]

    return binned(trace, column, breaks.tolist(), label)


def _factor(trace: PipelineTrace, column: Any, _: Any, named: dict[str, Tree]) -> Any:
    if "labels" not in named:
        return column
    if "levels" not in named:
        raise UnsupportedError("it gives labels without their levels; give levels too")
    labels = dict(zip(constant(named["levels"]), constant(named["labels"]), strict=True))
    return by_level(trace, column, labels, operations.lookup(labels, math.nan))


def _scale(trace: PipelineTrace, column: Any, _: Any, named: dict[str, Tree]) -> Any:
    [centre], [spread] = (constant(named.get(key), [True]) for key in ("center", "scale"))
    if centre is True or spread is True:
        raise UnsupportedError("it scales by the rows being scored; make scale() a term of its own")
    return operations.scale(trace, column, centre or 0.0, spread or 1.0)


def _as_number(trace: PipelineTrace, column: Any, arguments: list[Tree], _: Any) -> Any:
    if holds_text(trace, column) or parts(arguments[0])[0].endswith("factor"):
        raise UnsupportedError("it uses a factor's codes; make them a column")
    return ufunc(trace, "multiply", column, 1.0)


_OTHERS: dict[str, Any] = {
    "!": lambda trace, x, *_: mapped(_logical(trace, x), lambda v: v if is_blank(v) else not v),
    "%in%": lambda trace, x, arguments, _: is_in(trace, x, constant(arguments[1])),
    "&": _connective(False),
    "|": _connective(True),
    "as.integer": lambda trace, *given: ufunc(trace, "trunc", _as_number(trace, *given)),
    "as.numeric": _as_number,
    "cut": _cut,
    "factor": _factor,
    "ifelse": _ifelse,
    "is.na": lambda trace, x, *_: is_missing(trace, x),
    "ordered": _factor,
    "scale": _scale,
}
