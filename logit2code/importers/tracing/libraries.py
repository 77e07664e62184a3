"""Library functions that do not hand a stand-in their work, as NumPy's own functions do.

While the user's code runs, its global names for them and for their modules are rebound. Given
no stand-in, or called from another thread, each still does what it did.
"""

import inspect
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from logit2code.importers.column_values import is_column
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.sklearn.numeric import power_transformed
from logit2code.importers.tracing import methods
from logit2code.importers.tracing.stand_in import (
    ROWS,
    RUN,
    StandIn,
    apply_ufunc,
    constant_row,
    elementwise,
    frame_of,
    grid_of,
    is_pandas,
    is_stand_in,
    refuse,
    series_of,
)

_MODULES = ("math", "numpy", "pandas", "scipy.sparse", "scipy.stats")
_LIBRARIES = ("builtins", "logit2code", "numpy", "pandas", "scipy", "sklearn")
_LOCK = threading.RLock()


def _data_frame(data: Any = None, index: Any = None, columns: Any = None, copy: Any = None) -> Any:
    if data is None or isinstance(data, dict):
        frame = frame_of([], [])
        for name, column in (data or {}).items():
            frame[name] = column
        return frame if columns is None else frame.reindex(columns=columns)
    return StandIn(sys.modules["pandas"].DataFrame(data.cells, columns=columns).copy(), data.rows)


def _series(data: Any, index: Any = None, name: Any = None) -> StandIn:
    return series_of((data.grid if is_stand_in(data) else constant_row(data)).item(), name)


def _cut(x: StandIn, bins: Any, *arguments: Any, **options: Any) -> StandIn:
    def label(values: Any) -> list[Any]:
        found = sys.modules["pandas"].cut(values, bins, *arguments, **options).tolist()
        if options.get("labels") is False:
            return [place if math.isnan(place) else int(place) for place in found]
        return [str(each) if hasattr(each, "closed") else each for each in found]

    return methods.binned(x, bins, label)


def _required(X: StandIn, variables: Any = None) -> StandIn:
    def require(trace: PipelineTrace, cell: Any) -> Any:
        return trace.require(cell) if is_column(cell) else cell

    return elementwise(require, X if variables is None else X[variables])


def _check_array(array: StandIn, *_: Any, **options: Any) -> StandIn:
    finite = options.get("ensure_all_finite", options.get("force_all_finite", True))
    return methods.as_array(_required(array) if finite is True else array)


def _power(box_cox: bool, x: StandIn, lmbda: Any = None) -> StandIn:
    if lmbda is None:
        refuse("a power that is fitted to the rows being scored")
    return elementwise(lambda t, cell: power_transformed(t, cell, float(lmbda), box_cox), x)


def _filled(value: Any, shape: Any, dtype: Any = None) -> StandIn:
    _, *width = np.atleast_1d(shape).tolist()
    return StandIn(grid_of([value] * math.prod(width), 1 + len(width)))


def _checked_frame(X: StandIn) -> Any:
    names = [f"x{place}" for place in range(X.grid.size)]
    return X.copy() if is_pandas(X.cells) else _data_frame(X, columns=names)


# By package and name.
_REPLACEMENTS: dict[str, Callable[..., Any]] = {
    **{
        f"math.{n}": partial(apply_ufunc, n)
        for n in ("exp", "isnan", "log", "log10", "log1p", "sqrt")
    },
    **{f"numpy.{name}": methods.as_array for name in ("array", "asarray", "asanyarray")},
    **{f"pandas.{name}": methods.isna for name in ("isna", "isnull")},
    **{f"pandas.{name}": lambda x: ~methods.isna(x) for name in ("notna", "notnull")},  # type: ignore[operator]
    "numpy.empty": partial(_filled, math.nan),
    "numpy.ones": partial(_filled, 1.0),
    "numpy.zeros": partial(_filled, 0.0),
    "pandas.DataFrame": _data_frame,
    "pandas.Series": _series,
    "pandas.concat": methods.concat,
    "pandas.cut": _cut,
    "pandas.get_dummies": methods.get_dummies,
    "pandas.to_numeric": lambda arg, errors="raise": arg.astype(float),
    "scipy.boxcox": partial(_power, True),
    "scipy.csr_matrix": methods.as_array,
    "scipy.hstack": methods.column_stack,
    "scipy.yeojohnson": partial(_power, False),
    "sklearn.check_array": _check_array,
    "sklearn.validate_data": lambda _, X, **options: _check_array(X, **options),
    "feature_engine.check_X": _checked_frame,
    "feature_engine._check_contains_inf": lambda *_: None,
    "feature_engine._check_contains_na": _required,
    "feature_engine._check_optional_contains_na": _required,
}


def _holds_stand_in(value: Any) -> bool:
    if is_stand_in(value):
        return True
    parts = value.values() if isinstance(value, dict) else value
    return isinstance(value, list | tuple | dict) and any(map(is_stand_in, parts))


class _Rebound:
    """A function or class, for which a replacement takes over when it is given a stand-in."""

    def __init__(self, real: Any, name: str) -> None:
        self._real, self._name = real, name

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        given = [*arguments, *options.values()]
        if RUN.get(None) is None or not (any(map(_holds_stand_in, given)) or self._is_new(given)):
            return self._real(*arguments, **options)
        if self._name not in _REPLACEMENTS:
            refuse(self._name)
        return _REPLACEMENTS[self._name](*arguments, **options)

    def _is_new(self, given: list[Any]) -> bool:
        """Whether it makes an empty table that is as long as a stand-in, to be filled in."""
        if self._name in ("numpy.empty", "numpy.ones", "numpy.zeros"):
            return bool(np.ravel(given[0])[:1].tolist() == [ROWS])
        indexed = any(type(v).__name__.endswith("Index") and len(v) == ROWS for v in given)
        return self._name.startswith("pandas.") and (indexed or not given)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._real)

    def __or__(self, other: Any) -> Any:
        return self._real | getattr(other, "_real", other)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class _ColumnStack:
    """`np.c_`."""

    def __getitem__(self, parts: Any) -> Any:
        if not _holds_stand_in(parts):
            return np.c_[parts]
        return methods.column_stack([parts] if is_stand_in(parts) else parts)


class _Module:
    def __init__(self, real: ModuleType) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        value, package = getattr(self._real, name), self._real.__name__.partition(".")[0]
        key = f"{package}.{name}"
        if key == "numpy.c_":
            return _ColumnStack()
        named = package != "numpy" and inspect.isroutine(value)
        return _Rebound(value, key) if key in _REPLACEMENTS or named else value


def _rebound(value: Any) -> Any:
    if type(value) is ModuleType:
        return _Module(value) if value.__name__ in _MODULES else value
    if type(value) in (FunctionType, type):
        key = f"{_package(value)}.{value.__name__}"
        return _Rebound(value, key) if key in _REPLACEMENTS else value
    return value


def _package(thing: Any) -> str:
    return str(thing.__module__).partition(".")[0]


def _namespaces(code: Iterable[Any]) -> list[dict[str, Any]]:
    """The globals of these functions and classes, and of the functions that those name."""
    found: dict[int, dict[str, Any]] = {}
    pending = list(code)
    seen = set()
    while pending:
        thing = pending.pop()
        thing = getattr(thing, "__func__", thing.func if type(thing) is partial else thing)
        if id(thing) in seen or not isinstance(thing, FunctionType | type):
            continue
        seen.add(id(thing))
        if _package(thing) in _LIBRARIES:
            continue
        if isinstance(thing, type):
            pending += [*thing.__bases__, *vars(thing).values()]
        elif (inner := inspect.unwrap(thing)) is not thing:
            pending.append(inner)
        else:
            names = found[id(thing.__globals__)] = thing.__globals__
            named = (names.get(name) for name in thing.__code__.co_names)
            pending += [each for each in named if type(each) is FunctionType]
    return list(found.values())


@contextmanager
def rebinding(code: Iterable[Any]) -> Iterator[None]:
    with _LOCK:
        changes = [
            (names, name, value, new)
            for names in _namespaces(code)
            for name, value in list(names.items())
            if (new := _rebound(value)) is not value
        ]
        try:
            for names, name, _, new in changes:
                names[name] = new
            yield
        finally:
            for names, name, value, _ in changes:
                names[name] = value
