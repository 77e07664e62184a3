"""One column of any library, as NumPy numbers or as codes of its distinct values."""

import math
import numbers
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import DataError
from logit2code.model.inputs import MISSING, UNSEEN, Input

Codes = NDArray[np.intp]


_MANY_ROWS = 4_096


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values (plain Python, None for missing) and an index a row."""

    values: list[Any]
    codes: Codes

    def __len__(self) -> int:
        return len(self.codes)


def typed_column(column: Any) -> NDArray[Any] | Coded:
    """Any one-dimensional column as a numeric array or as Coded values."""
    if isinstance(column, Coded):
        return column
    library = type(column).__module__.partition(".")[0]
    if library == "pyarrow":
        import polars

        return typed_column(polars.Series(column))
    if library == "polars":
        return _polars_column(column)
    if library == "pandas":
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return np.asarray(column.to_numpy())
        if column.dtype.kind in "biuf":
            return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
        return _pandas_column(column)
    if isinstance(column, np.ma.MaskedArray):
        column = column.tolist()
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "biuf":
            return np.asarray(column)
        column = list(column) if column.dtype.kind in "mM" else column.tolist()
    if set(map(type, column)) in ({float}, {int, float}):
        return np.array(column, dtype=float)
    with _one_value_a_row():
        places = {value: place for place, value in enumerate(dict.fromkeys(column))}
    codes = np.fromiter(map(places.__getitem__, column), np.intp, len(column))
    return Coded([plain_value(value) for value in places], codes)


@contextmanager
def _one_value_a_row() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise DataError(f"A column holds more than one value a row ({error}).") from error


def as_coded(column: NDArray[Any] | Coded) -> Coded:
    if isinstance(column, Coded):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Coded([plain_value(value) for value in values.tolist()], codes)


def _polars_column(column: Any) -> NDArray[Any] | Coded:
    import polars

    if column.dtype == polars.Boolean and not column.null_count():
        return np.asarray(column.to_numpy())
    if column.dtype.is_decimal() or column.dtype in (polars.Boolean, polars.Null):
        column = column.cast(polars.Float64)
    if column.dtype.is_numeric():
        exact = column.cast(polars.Float64) if column.null_count() else column
        return np.asarray(exact.to_numpy())
    if column.dtype in (polars.Categorical, polars.Enum):
        return _polars_categorical(column)
    if column.dtype != polars.String:
        return typed_column(column.to_list())
    values = column.drop_nulls().unique(maintain_order=True)
    codes = column.cast(polars.Enum(values)).to_physical().cast(polars.Int64).fill_null(len(values))
    return Coded(values.to_list() + [None] * bool(column.null_count()), codes.to_numpy())


def _polars_categorical(column: Any) -> Coded:
    """A Categorical's codes are shared with other columns, so they are numbered again."""
    values = column.unique(maintain_order=True)
    own, codes = (
        (each.cast(int).fill_null(-1) if each.null_count() else each).to_numpy()
        for each in (values.to_physical(), column.to_physical())
    )
    places = np.zeros(int(own.max(initial=0)) + 2, np.intp)
    places[own] = np.arange(len(own))
    return Coded(values.to_list(), places.take(codes))


def _pandas_column(column: Any) -> Coded:
    pandas = sys.modules["pandas"]
    holds_objects = column.dtype == object or getattr(column.dtype, "storage", "") == "python"
    if holds_objects and len(column) > _MANY_ROWS:
        # Equal texts are usually one object, and an address is far quicker to hash than a text.
        objects = np.asarray(column.array)
        addresses = np.frombuffer(objects.tobytes(), np.intp)
        if len(pandas.unique(addresses[:_MANY_ROWS])) < _MANY_ROWS // 4:
            codes, distinct = pandas.factorize(addresses)
            examples = np.empty(len(distinct), np.intp)
            examples[codes] = np.arange(len(codes))
            merged = _factorized(pandas.Series(objects[examples], dtype=object))
            return Coded(merged.values, merged.codes.take(codes))
    return _factorized(column)


def _factorized(column: Any) -> Coded:
    with _one_value_a_row():
        codes, distinct = column.factorize()
    missing = codes < 0
    codes[missing] = len(distinct)
    return Coded([*map(plain_value, distinct.tolist()), *[None] * bool(missing.any())], codes)


def slot_codes(spec: Input, column: Any) -> NDArray[np.unsignedinteger[Any]]:
    """In the narrowest type that holds them, since writing them out is much of the work."""
    dtype = np.min_scalar_type(len(spec.codes))
    polars = sys.modules.get("polars")
    if (
        polars
        and spec.is_text
        and isinstance(column, polars.Series)
        and column.dtype == polars.String
    ):
        # The levels are known, so they need not be found first.
        known = column.cast(_enum_of(spec.levels), strict=False).to_physical()
        if not known.null_count():
            return np.asarray(known.to_numpy(), dtype)
        codes, others = known.fill_null(0).to_numpy().astype(dtype), known.is_null()
        codes[others.to_numpy()] = slot_codes(spec, typed_column(column.filter(others)))
        return np.asarray(codes)
    coded = as_coded(typed_column(column))
    return np.array([_slot(spec, value) for value in coded.values], dtype).take(coded.codes)


@lru_cache(maxsize=256)
def _enum_of(levels: tuple[str, ...]) -> Any:
    return sys.modules["polars"].Enum(levels)


def as_documents(values: list[Any]) -> NDArray[np.object_]:
    texts = (value if isinstance(value, str) else None for value in values)
    return np.fromiter(texts, object, len(values))


def plain_value(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ == "Interval":  # from pandas.cut
        return str(value)
    if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.timedelta64):
        value = value.item()
    elif isinstance(value, Decimal):
        value = float(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64)
    return is_real and abs(value) <= sys.float_info.max


def as_number(value: Any) -> float:
    if value is None or (isinstance(value, str) and not value):
        return math.nan
    return float(value) if _is_number(value) else math.inf


def _slot(spec: Input, value: Any) -> int:
    codes = spec.codes
    if value is None or (value == "" and value not in codes):
        return codes[MISSING]
    if isinstance(value, str) if spec.is_text else _is_number(value):
        return codes.get(value, codes[UNSEEN])
    return len(codes)
