"""The methods of pandas and the functions of NumPy that a stand-in knows."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers import column_bins
from logit2code.importers.column_conditions import fill_missing, is_missing, replaced, where
from logit2code.importers.column_levels import holds_text, is_in, listed
from logit2code.importers.column_math import ufunc
from logit2code.importers.pipeline_columns import Raw, is_blank
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.tracing.column_types import astype, dtype_of, without_rows
from logit2code.importers.tracing.reductions import REDUCTIONS
from logit2code.importers.tracing.stand_in import (
    COLUMN_AXES,
    FUNCTIONS,
    METHODS,
    ROWS,
    StandIn,
    across_rows,
    apply_ufunc,
    constant_row,
    current_trace,
    elementwise,
    every_path,
    frame_of,
    grid_of,
    is_stand_in,
    refuse,
    series_of,
)
from logit2code.importers.tracing.value_functions import TextMethods, map_values

_REARRANGING = "add_prefix add_suffix copy drop filter insert join pop reindex rename to_frame"


def _in_place(method: Callable[..., StandIn]) -> Callable[..., StandIn | None]:
    def call(self: StandIn, *arguments: Any, inplace: bool = False, **options: Any) -> Any:
        result = method(self, *arguments, **options)
        if not inplace:
            return result
        vars(self)["cells"] = result.cells
        return self

    return call


def _rearranging(name: str) -> Callable[..., Any]:
    """A method that pandas itself can run on the cells, as it only moves or names columns."""

    def method(self: StandIn, *arguments: Any, **options: Any) -> Any:
        on_columns = "columns" in options or options.get("axis") in COLUMN_AXES
        if name in ("drop", "reindex") and (not on_columns or "index" in options):
            raise across_rows(f"{name} of rows")
        plain = [each.cells if is_stand_in(each) else each for each in arguments]
        result = getattr(self.cells, name)(*plain, **options)
        return StandIn(result, self.rows) if hasattr(result, "ndim") else result

    return _in_place(method) if name in ("drop", "rename") else method


def _assign(self: StandIn, **columns: Any) -> StandIn:
    result = StandIn(self.cells.copy(), self.rows)
    for name, value in columns.items():
        result[name] = value(result) if callable(value) else value
    return result


def _reset_index(self: StandIn, drop: bool = False) -> StandIn:
    return StandIn(self.cells.copy(), self.rows) if drop else refuse("a row's index as a column")


def _reshape(self: StandIn, *shape: Any) -> StandIn:
    rows, *rest = shape[0] if isinstance(shape[0], tuple | list) else shape
    if rows not in (-1, ROWS) or math.prod(rest) not in (-1, self.grid.size):
        raise across_rows("reshape")
    return StandIn(self.grid.reshape(1, *rest), self.rows)


def as_array(value: Any, dtype: Any = None, copy: Any = None, **_: Any) -> StandIn:
    if not is_stand_in(value):
        refuse("a list of columns as an array")
    array = StandIn(value.grid.copy(), value.rows)
    return array if dtype is None else astype(array, dtype)


def _clip(self: Any, lower: Any = None, upper: Any = None, axis: Any = None, **ends: Any) -> Any:
    if ends.keys() - {"a_min", "min", "a_max", "max"}:
        refuse(f"clip with {', '.join(ends)}")

    def bound(trace: PipelineTrace, cell: Any, low: Any, high: Any) -> Any:
        cell = cell if is_blank(low) else ufunc(trace, "maximum", cell, low)
        return cell if is_blank(high) else ufunc(trace, "minimum", cell, high)

    lower, upper = (
        ends.get("a_min", ends.get("min", lower)),
        ends.get("a_max", ends.get("max", upper)),
    )
    return elementwise(bound, self, lower, upper, by_row=axis in (0, "index"))


def _fillna(self: StandIn, value: Any) -> StandIn:
    if isinstance(value, Mapping) and self.ndim == 1:
        raise across_rows("fillna by a row's index")
    return elementwise(fill_missing, self, value)


def _replace(self: StandIn, to_replace: Any, value: Any = ...) -> StandIn:
    def changes(old: Any, new: Any) -> dict[Any, Any]:
        if new is ...:
            return dict(old)
        olds = list(old) if isinstance(old, list | tuple | np.ndarray) else [old]
        news = list(new) if isinstance(new, list | tuple | np.ndarray) else [new] * len(olds)
        return dict(zip(olds, news, strict=True))

    def replace(trace: PipelineTrace, cell: Any, own: Any) -> Any:
        return cell if is_blank(own) else replaced(trace, cell, own)

    by_column = isinstance(to_replace, Mapping) and self.ndim == 2
    if by_column and (value is not ... or all(isinstance(v, Mapping) for v in to_replace.values())):
        return elementwise(replace, self, {n: changes(v, value) for n, v in to_replace.items()})
    same = changes(to_replace, value)
    if self.ndim == 2 and not current_trace().table and any(isinstance(old, str) for old in same):
        raise UnsupportedError("it replaces text in whichever columns hold it; pass `data`")
    return elementwise(lambda trace, cell: replace(trace, cell, same), self)


class _Row(dict[Any, Any]):
    @property
    def iloc(self) -> list[Any]:
        return list(self.values())

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in self else refuse(f"{name} of a row")


def _apply(self: StandIn, func: Any, axis: Any = 0, args: Any = (), **options: Any) -> Any:
    if isinstance(func, str) or (isinstance(func, list) and axis in COLUMN_AXES):
        names = [func] if isinstance(func, str) else [str(getattr(f, "__name__", f)) for f in func]
        results = [getattr(self, name)(axis=axis) for name in names]
        return (
            results[0]
            if isinstance(func, str)
            else concat(results, 1).rename(columns=dict(enumerate(names)))
        )
    if isinstance(func, np.ufunc):
        return func(self)
    if self.ndim == 1:
        return map_values(self, lambda value: func(value, *args, **options))
    if axis not in COLUMN_AXES:
        cells = [func(self[name], *args, **options).grid.item() for name in self]
        return self.like(grid_of(cells))
    row = _Row({name: StandIn(grid_of([cell], 0)) for name, cell in self.cells.iloc[0].items()})
    return StandIn(series_of(every_path(lambda: func(row, *args, **options))).cells, self.rows)


def isna(value: Any) -> StandIn:
    return elementwise(is_missing, value)


def _isin(self: StandIn, values: Any) -> StandIn:
    if is_stand_in(values) or isinstance(values, Mapping):
        refuse("isin of a table")
    return elementwise(lambda trace, cell: is_in(trace, cell, values), self)


def _where(self: StandIn, cond: Any, other: Any = math.nan) -> StandIn:
    return elementwise(where, cond(self) if callable(cond) else cond, self, other, by_row=True)


def _between(self: StandIn, left: Any, right: Any, inclusive: str = "both") -> Any:
    low = "greater_equal" if inclusive in ("both", "left") else "greater"
    high = "less_equal" if inclusive in ("both", "right") else "less"
    return apply_ufunc("bitwise_and", apply_ufunc(low, self, left), apply_ufunc(high, self, right))


def _round(self: StandIn, decimals: int = 0) -> Any:
    scaled = apply_ufunc("multiply", self, 10.0**decimals)
    return apply_ufunc("divide", apply_ufunc("rint", scaled), 10.0**decimals)


def _grids(parts: Any) -> list[Any]:
    if any(is_stand_in(part) and part.rows is not None for part in parts):
        refuse("a join of filtered rows")
    return [part.grid if is_stand_in(part) else constant_row(part) for part in parts]


def column_stack(parts: Any) -> StandIn:
    return StandIn(grid_of([cell for grid in _grids(parts) for cell in grid.flat]))


def _concatenate(parts: Any, axis: int = 0) -> StandIn:
    if axis not in COLUMN_AXES or any(grid.ndim < 2 for grid in _grids(parts)):
        raise across_rows("a join end to end")
    return column_stack(parts)


def concat(objs: Any, axis: Any = 0, sort: Any = False) -> Any:
    import pandas

    if axis not in COLUMN_AXES or not all(map(is_stand_in, objs)) or not _grids(objs):
        raise across_rows("concat of rows")
    return StandIn(pandas.concat([part.cells for part in objs], axis=1))


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = elementwise(where, condition, choice, default)
    return as_array(default)


def _nan_to_num(x: StandIn, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> StandIn:
    ends = {end: v for end, v in ((math.inf, posinf), (-math.inf, neginf)) if v is not None}
    return as_array(_fillna(_replace(x, ends) if ends else x, nan))


def _dot(left: StandIn, weights: Any) -> Any:
    matrix = np.asarray(weights, float)
    sums = [as_array(left).__mul__(row).sum(axis=1) for row in np.atleast_2d(matrix.T)]
    return sums[0] if matrix.ndim == 1 else column_stack(sums)


def binned(column: StandIn, edges: Any, label: Callable[[Any], Any]) -> StandIn:
    if np.ndim(edges) != 1:
        raise across_rows("a number of bins in place of their edges")
    return elementwise(lambda t, cell: column_bins.binned(t, cell, list(edges), label), column)


def filled_like(value: Any) -> Callable[..., StandIn]:
    return lambda like, dtype=None: as_array(elementwise(lambda *_: value, like))


METHODS.update(
    {name: _rearranging(name) for name in _REARRANGING.split()},
    **REDUCTIONS,
    abs=lambda self: apply_ufunc("absolute", self),
    agg=_apply,
    apply=_apply,
    applymap=map_values,
    assign=_assign,
    astype=astype,
    between=_between,
    clip=_in_place(_clip),
    div=METHODS["truediv"],
    dot=_dot,
    fillna=_in_place(_fillna),
    flatten=lambda self: _reshape(self, -1),
    get=lambda self, key, default=None: self[key] if key in self.cells else default,
    infer_objects=lambda self, copy=None: StandIn(self.cells.copy(), self.rows),
    isin=_isin,
    isna=isna,
    isnull=isna,
    items=lambda self: [(name, self[name]) for name in self],
    map=map_values,
    mask=_in_place(lambda self, cond, other=math.nan: _where(self, operator.invert(cond), other)),
    notna=lambda self: apply_ufunc("invert", isna(self)),
    notnull=lambda self: apply_ufunc("invert", isna(self)),
    pipe=lambda self, func, *arguments, **options: func(self, *arguments, **options),
    ravel=lambda self: _reshape(self, -1),
    replace=_in_place(_replace),
    reset_index=_in_place(_reset_index),
    reshape=_reshape,
    round=_round,
    select_dtypes=lambda self, *a, **k: self[without_rows(self).select_dtypes(*a, **k).columns],
    to_dict=lambda self, orient: self if orient == "records" else refuse(f"to_dict({orient!r})"),
    to_numpy=as_array,
    toarray=as_array,
    todense=as_array,
    where=_in_place(_where),
)
_PROPERTIES: dict[str, Any] = {
    "dtype": property(lambda self: dtype_of(current_trace(), self.grid.flat[0])),
    "dtypes": property(lambda self: without_rows(self).dtypes),
    "empty": property(lambda self: not self.grid.size),
    "index": property(lambda self: self.cells.reindex(range(ROWS)).index),
    "str": property(TextMethods),
    "values": property(as_array),
}
METHODS.update(_PROPERTIES)
FUNCTIONS.update(
    REDUCTIONS,
    append=lambda array, values, axis=None: _concatenate([array, values], axis),
    around=_round,
    clip=_clip,
    column_stack=column_stack,
    concatenate=_concatenate,
    copy=as_array,
    delete=lambda array, obj, axis=None: (
        StandIn(np.delete(array.grid, obj, 1)) if axis in COLUMN_AXES else refuse("delete of rows")
    ),
    digitize=lambda x, bins, right=False: as_array(
        binned(x, bins, lambda values: np.digitize(values, bins, right).tolist())
    ),
    dot=_dot,
    hstack=lambda parts: _concatenate(parts, 1),
    isin=lambda x, values: as_array(_isin(x, values)),
    matmul=_dot,
    nan_to_num=_nan_to_num,
    ndim=lambda x: x.ndim,
    ones_like=filled_like(1.0),
    ravel=lambda x: _reshape(x, -1),
    reshape=_reshape,
    round=_round,
    select=_select,
    stack=lambda parts, axis=0: column_stack(parts) if axis in COLUMN_AXES else refuse("stack"),
    shape=lambda x: x.shape,
    where=lambda condition, x, y: as_array(elementwise(where, condition, x, y)),
    zeros_like=filled_like(0.0),
)


def get_dummies(
    data: StandIn, prefix: Any = None, prefix_sep: str = "_", columns: Any = None, **options: Any
) -> StandIn:
    if options.get("drop_first") or options.get("dummy_na") or isinstance(prefix, list | dict):
        raise across_rows("get_dummies with drop_first, dummy_na or several prefixes")
    trace, frame = current_trace(), data.cells if data.ndim == 2 else data.cells.to_frame()
    cells = dict(frame.iloc[0].items())
    if columns is None:
        columns = [name for name in cells if data.ndim == 1 or holds_text(trace, cells[name])]
    results = {name: cell for name, cell in cells.items() if name not in columns}
    for name in columns:
        cases = listed(trace, cells[name])
        if not isinstance(cells[name], Raw) or "" not in trace.listed_levels(cells[name].name):
            cases = trace.leave_unscored(cases, lambda value: value == "")
        start = f"{prefix or name}{prefix_sep}" if prefix or data.ndim == 2 else ""
        for level in sorted({v for v in cases.values.values() if not is_blank(v)}):
            results[f"{start}{level}"] = is_in(trace, cases, [level])
    return frame_of(list(results.values()), list(results))
