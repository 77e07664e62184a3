"""A stand-in for a data frame, Series, array or single value, that records what is done to it.

It holds a real pandas or NumPy object of one row, whose cells are the columns being followed.
So selecting, renaming and joining columns is done by those libraries themselves.
"""

import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.column_conditions import where
from logit2code.importers.column_levels import holds_text
from logit2code.importers.column_math import ufunc
from logit2code.importers.column_values import untraceable
from logit2code.importers.pipeline_columns import Cases, Number, is_blank
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model.definition import MAX_NESTING

ROWS = 1_009  # the length that a stand-in claims, by which a column of constants is recognised
COLUMN_AXES = (1, -1, "columns")
_MOST_PATHS = 256
_OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power",
    "floordiv": "floor_divide", "mod": "remainder", "and": "bitwise_and", "or": "bitwise_or",
    "xor": "bitwise_xor", "eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal",
    "gt": "greater", "ge": "greater_equal",
}  # fmt: skip
_ACROSS_ROWS = (
    "argsort bfill cat corr count cummax cummin cumprod cumsum describe diff drop_duplicates "
    "dropna duplicated ewm expanding factorize ffill groupby head interpolate median mode "
    "nanmedian nanpercentile nunique pct_change percentile qcut quantile rank roll rolling sample "
    "shift sort sort_index sort_values std tail unique value_counts var"
)
# The methods and NumPy functions that are known, by name. `tracing.methods` fills both.
METHODS: dict[str, Callable[..., Any]] = {}
FUNCTIONS: dict[str, Callable[..., Any]] = {}


@dataclass
class Run:
    """One call of the user's code."""

    trace: PipelineTrace
    answers: list[bool] = field(default_factory=list)  # to the next `if`s on a single value
    checks: list[Any] = field(default_factory=list)  # conditions that were tested on any row
    failing_check: int | None = None  # the one among them that some row is said to meet


RUN: ContextVar[Run] = ContextVar("run")


def current_trace() -> PipelineTrace:
    return RUN.get().trace


def across_rows(operation: str) -> UnsupportedError:
    return UnsupportedError(
        f"it uses {operation}, which looks across rows, so a row's score would depend on the "
        "others; learn the value in fit, and apply it in transform"
    )


def refuse(operation: str) -> NoReturn:
    raise (across_rows if operation.rpartition(".")[2] in _ACROSS_ROWS.split() else untraceable)(
        operation
    )


class _Fork(BaseException):
    """An `if` on a single value that has no answer yet. `except Exception` must not catch it."""


def every_path(call: Callable[[], Any]) -> Any:
    """What a function of single values returns, found by running each way through its `if`s."""
    run, paths = RUN.get(), iter(range(_MOST_PATHS))

    def follow(answers: list[bool]) -> Any:
        if next(paths, None) is None:
            raise untraceable(f"a function with more than {_MOST_PATHS // 2} ways through it")
        run.answers = list(answers)
        try:
            result = call()
        except _Fork as fork:
            yes, no = follow([*answers, True]), follow([*answers, False])
            return where(run.trace, fork.args[0], yes, no)
        if is_stand_in(result) and not result.ndim:
            return result.grid.item()
        if not np.isscalar(result) and not is_blank(result):
            raise untraceable(f"a function that gives a {result.__class__.__name__} for each row")
        return result

    return follow([])


def is_stand_in(value: Any) -> bool:
    return type(value) is StandIn


def is_pandas(value: Any) -> bool:
    return type(value).__module__.startswith("pandas") and hasattr(value, "iloc")


def grid_of(cells: list[Any], ndim: int = 2) -> Any:
    """The cells as one row of objects."""
    grid = np.empty(len(cells), object)
    grid[:] = cells
    return grid.reshape((1, len(cells)) if ndim == 2 else (1,) * ndim)


def frame_of(cells: list[Any], names: Any) -> "StandIn":
    import pandas

    return StandIn(pandas.DataFrame(grid_of(cells), columns=names, dtype=object))


def series_of(cell: Any, name: Any = None) -> "StandIn":
    import pandas

    return StandIn(pandas.Series(grid_of([cell], 1), name=name, dtype=object))


def constant_row(value: Any) -> Any:
    """The first row of real values that are as long as a stand-in, if the rest are the same."""
    values = np.asarray(value, object)
    if values.ndim and len(values) == ROWS:
        if len({repr(row) for row in values.tolist()}) > 1:
            raise across_rows("a row's position")
        return values[:1]
    return values


def elementwise(function: Callable[..., Any], *operands: Any, by_row: bool = False) -> "StandIn":
    """`function(trace, *cells)`, broadcast as NumPy and pandas do."""
    stand_ins = [operand for operand in operands if is_stand_in(operand)]
    lead: StandIn = max(stand_ins, key=lambda each: (each.ndim, is_pandas(each.cells)))
    names: Any = getattr(lead.cells, "columns", None)
    grids = []
    for operand in operands:
        if is_stand_in(operand):
            grid = operand.grid
            if operand.ndim and operand.rows != lead.rows:
                raise untraceable("columns that were filtered to different rows")
            if operand.ndim == 1 < lead.ndim and not by_row:
                raise across_rows("a column as if it were a row")
            own = getattr(operand.cells, "columns", None)
            if names is not None and own is not None and not own.equals(names):
                if set(own) != set(names):
                    raise untraceable("arithmetic on data frames whose columns differ")
                grid = operand.cells[names].to_numpy(object)
        elif isinstance(operand, dict) or (is_pandas(operand) and names is not None):
            grid = grid_of([operand.get(name, np.nan) for name in names])
        else:
            grid = constant_row(operand)
            if grid.size > 1 and (lead.ndim < 2 or (grid.ndim == 2 and len(grid) > 1)):
                raise across_rows("a list with one value for each row")
        grids.append(grid)
    spread, trace = np.broadcast_arrays(*grids), current_trace()
    results = [function(trace, *cells) for cells in zip(*(g.flat for g in spread), strict=True)]
    # Bins may yet flatten a term, so the limit is left to the model until it is far exceeded.
    if any(isinstance(each, Number) and each.linear.depth > 2 * MAX_NESTING for each in results):
        raise UnsupportedError(
            f"it nests functions deeper than the limit of {MAX_NESTING}; compute part of it before "
            "the pipeline"
        )
    return lead.like(grid_of(results, spread[0].ndim))


class StandIn:
    __array_priority__ = __pandas_priority__ = 10_000
    cells: Any
    rows: Any  # the condition by which its rows were filtered, or None

    def __init__(self, cells: Any, rows: Any = None) -> None:
        vars(self).update(cells=cells.astype(object) if is_pandas(cells) else cells, rows=rows)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The user's `isinstance` must take the branch that it takes for real data."""
        if self.ndim:
            return type(self.cells)
        return str if holds_text(current_trace(), self.cells.item()) else float

    @property
    def grid(self) -> Any:
        return self.cells.to_numpy(object) if is_pandas(self.cells) else self.cells

    @property
    def ndim(self) -> int:
        return int(self.cells.ndim)

    @property
    def shape(self) -> tuple[int, ...]:
        return (ROWS, *self.cells.shape[1:])[: self.ndim]

    def like(self, grid: Any) -> "StandIn":
        """Other cells under the same labels."""
        if not is_pandas(self.cells) or grid.shape != self.cells.shape:
            return StandIn(grid, self.rows)
        labels = {"columns": self.cells.columns} if self.ndim == 2 else {"name": self.cells.name}
        return StandIn(type(self.cells)(grid, dtype=object, **labels), self.rows)

    def __getattr__(self, name: str) -> Any:
        real = self.cells if self.ndim else self.__class__()
        accessor = name == "str" and is_pandas(real) and self.ndim == 1
        if name in getattr(real, "columns", ()) and not hasattr(type(real), name):
            return self[name]
        sparse = name in ("toarray", "todense") and not is_pandas(real)
        # pandas has `sparse` on its classes, but only sparse data has it.
        if (
            name.startswith("_")
            or name == "sparse"
            or not (accessor or sparse or hasattr(type(real), name))
        ):
            raise AttributeError(f"a {type(real).__name__} has no attribute {name!r}")
        if name in ("columns", "name"):
            return getattr(real, name)
        if name in ("loc", "iloc"):
            return _Indexer(self, name)
        if name not in METHODS or not self.ndim:
            refuse(name)
        return METHODS[name].__get__(self, StandIn)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("columns", "name"):
            setattr(self.cells, name, value)
        elif name in getattr(self.cells, "columns", ()):
            self[name] = value
        elif name != "index":
            refuse(f"an assignment to {name}")

    def __getitem__(self, key: Any) -> Any:
        if is_pandas(self.cells) and self.ndim == 2 and not _selects_rows(key):
            return StandIn(self.cells[key], self.rows)
        return _Indexer(self, "loc")[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        if not is_pandas(self.cells) or self.ndim == 1 or _selects_rows(key):
            _Indexer(self, "loc")[key] = value
            return
        if is_stand_in(value) and value.rows != self.rows:
            raise untraceable("an assignment of filtered rows")
        grid = value.grid if is_stand_in(value) else constant_row(value)
        names = [key] if np.isscalar(key) else list(key)
        for name, cell in zip(names, np.broadcast_to(grid.ravel(), len(names)), strict=True):
            self.cells[name] = series_of(cell).cells

    def __delitem__(self, key: Any) -> None:
        del self.cells[key]

    def __len__(self) -> int:
        return ROWS if self.ndim else refuse("the length of a value")

    def __iter__(self) -> Iterator[Any]:
        if not is_pandas(self.cells) or self.ndim < 2:
            raise untraceable("a loop over rows")
        return iter(list(self.cells))

    def __contains__(self, key: Any) -> bool:
        return key in list(self)

    def __bool__(self) -> bool:
        if self.ndim:
            raise across_rows("a whole column as a condition")
        run = RUN.get()
        condition = self.cells.item()
        if not isinstance(condition, Cases):
            condition = ufunc(run.trace, "not_equal", condition, 0)
        if not run.answers:
            raise _Fork(condition)
        return run.answers.pop(0)

    def __int__(self) -> int:
        cell = None if self.ndim else self.cells.item()
        if not isinstance(cell, Cases) or not set(cell.values.values()) <= {0, 1}:
            refuse("int() or float() of a value")
        return int(bool(self))

    def __float__(self) -> float:
        return float(int(self))

    def __hash__(self) -> int:
        refuse("a value as a key")

    def __str__(self) -> str:
        return repr(self) if self.ndim else refuse("a value as text")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        caller = sys._getframe(1)
        library = str(caller.f_globals.get("__name__")).partition(".")[0]
        refuse(f"real values, in {library}'s {caller.f_code.co_name}")

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if name in FUNCTIONS and method == "__call__":
            return FUNCTIONS[name](*operands, **options)
        fallback = options.pop("out", (None,))[0]
        condition = options.pop("where", True)
        if method != "__call__" or options or (fallback is None and condition is not True):
            refuse(f"{name} with {', '.join(options) or method.strip('_')}")
        result = apply_ufunc(name, *operands)
        if fallback is None:
            return result
        if not is_stand_in(fallback):
            refuse(f"{name} with out")
        fallback.overwrite(elementwise(where, condition, result, fallback))
        return fallback

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function.__name__ not in FUNCTIONS:
            refuse(f"numpy.{function.__name__}")
        return FUNCTIONS[function.__name__](*arguments, **options)

    def __matmul__(self, weights: Any) -> Any:
        return FUNCTIONS["dot"](self, weights)

    def overwrite(self, other: "StandIn") -> None:
        if is_pandas(self.cells):
            vars(self)["cells"] = self.like(other.grid).cells
        else:
            self.cells[...] = other.grid


def apply_ufunc(name: str, *operands: Any, by_row: bool = False) -> StandIn:
    return elementwise(lambda trace, *cells: ufunc(trace, name, *cells), *operands, by_row=by_row)


def _add_operators(short: str, name: str) -> None:
    def method(self: StandIn, other: Any, axis: Any = "columns") -> StandIn:
        return apply_ufunc(name, self, other, by_row=axis in (0, "index"))

    setattr(StandIn, f"__{short}__", method)
    setattr(StandIn, f"__r{short}__", lambda self, other: apply_ufunc(name, other, self))
    METHODS[short] = METHODS[name] = method


for _short, _name in _OPERATORS.items():
    _add_operators(_short, _name)
for _short, _name in {"neg": "negative", "abs": "absolute", "invert": "invert"}.items():
    setattr(StandIn, f"__{_short}__", lambda self, name=_name: apply_ufunc(name, self))


def _selects_rows(key: Any) -> bool:
    return is_stand_in(key) or isinstance(key, slice)


class _Indexer:
    """`loc`, `iloc` and an array's brackets. Rows are taken whole, or by a condition."""

    def __init__(self, owner: StandIn, style: str) -> None:
        self._owner = owner
        self._cells = getattr(owner.cells, style, owner.cells)

    def _split(self, key: Any) -> tuple[Any, Any]:
        rows, *columns = key if isinstance(key, tuple) else (key,)
        if not self._owner.ndim:
            refuse("a part of a value")
        whole = rows is Ellipsis or (isinstance(rows, slice) and rows == slice(None))
        if not whole and not is_stand_in(rows):
            raise across_rows("a row's position")
        if not whole and self._owner.rows is not None:
            refuse("a second filter of rows")
        return None if whole else rows, (slice(None), *columns) if columns else slice(None)

    def __getitem__(self, key: Any) -> StandIn:
        condition, place = self._split(key)
        if condition is not None and condition.ndim != 1:
            refuse("a table of conditions to select cells")
        rows = self._owner.rows if condition is None else condition.grid.item()
        return StandIn(self._cells[place], rows)

    def __setitem__(self, key: Any, value: Any) -> None:
        condition, place = self._split(key)
        owner = self._owner
        name = place[1] if isinstance(place, tuple) and is_pandas(owner.cells) else None
        if isinstance(name, str) and name not in owner.cells:
            owner[name] = np.nan
        if is_stand_in(value) and condition is not None and value.rows is not None:
            if value.rows != condition.grid.item():
                refuse("columns that were filtered to different rows")
            value = StandIn(value.cells)
        old = StandIn(self._cells[place], owner.rows)
        chosen = True if condition is None else condition
        new = elementwise(where, chosen, value, old, by_row=True)
        self._cells[place] = new.grid
