"""Users' tables, of any library, as NumPy columns."""

import math
import numbers
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import DataError
from logit2code.model.inputs import BARE_TEXT, MISSING, UNSEEN, Input
from logit2code.model.links import Floats

Codes = NDArray[np.intp]

_MANY_ROWS = 4_096


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values (plain Python, None for missing) and an index a row."""

    values: list[Any]
    codes: Codes

    def __len__(self) -> int:
        return len(self.codes)


class Table:
    """Named columns, converted when asked for and not copied where NumPy can view them."""

    def __init__(self, data: Any) -> None:
        self.matrix: NDArray[Any] | None = None
        self._frame: Any = None
        self._column: Callable[[int], Any]
        pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
        if isinstance(data, Mapping) and data and all(map(_is_single, data.values())):
            data = [data]
        if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
            data = _as_columns(data)
        self._is_bare_text = is_bare_text(data)
        if self._is_bare_text:
            data = {BARE_TEXT: data}
        if isinstance(data, Mapping):
            labels, columns = list(data), [_sequence(name, data[name]) for name in data]
            if len({len(column) for column in columns}) > 1:
                sizes = ", ".join(f"{n!r} {len(c)}" for n, c in zip(labels, columns, strict=True))
                raise DataError(f"The columns differ in length ({sizes}); make them equal.")
            self.rows, self._column = len(columns[0]) if columns else 0, columns.__getitem__
        elif isinstance(data, np.ndarray | list | tuple):
            matrix = self.matrix = _matrix(data)
            self.rows, self._column = len(matrix), lambda index: matrix[:, index]
            labels = []
        elif pandas is not None and isinstance(data, pandas.DataFrame):
            self._frame, labels = data, data.columns.tolist()
            self.rows, self._column = len(data), lambda index: data[labels[index]]
        elif polars is not None and isinstance(data, polars.DataFrame):
            labels, self.rows, self._column = data.columns, len(data), data.to_series
        else:
            frame = _any_frame(data)
            labels = frame.columns
            self.rows, self._column = len(frame), lambda index: frame[labels[index]].to_polars()
        # A frame made from an array has the array's names.
        self._names = [f"x{label}" if type(label) is int else str(label) for label in labels]
        self._places: dict[str, int] = {}
        self._read: dict[object, NDArray[Any]] = {}

    @staticmethod
    def of(data: Any) -> "Table":
        return data if isinstance(data, Table) else Table(data)

    @property
    def names(self) -> list[str]:
        if self.matrix is not None and not self._names:
            self._names = [f"x{index}" for index in range(self.matrix.shape[1])]
        return self._names

    def place(self, name: str) -> int:
        if not self._places:
            counts = Counter(self.names)
            self._places = {n: i for i, n in enumerate(self.names) if counts[n] == 1}
        if name in self._places:
            return self._places[name]
        if name in self.names:
            raise DataError(f"The data has two columns named {name!r}; rename or drop one.")
        if self._is_bare_text:
            raise DataError(
                f"The data is one column of text, and has no column {name!r}; pass rows x columns, "
                "even for one row, or a dict of columns."
            )
        if self.matrix is not None:
            raise DataError(
                f"The array has no column {name!r}, as its {len(self.names)} columns are named "
                "x0, x1 and so on; pass a data frame or a dict of columns."
            )
        close = get_close_matches(name, self.names, n=1)
        fix = f"rename {close[0]!r} if that is the one" if close else "add it"
        raise DataError(f"The data has no column {name!r}; {fix}.")

    def numeric_block(self, names: Sequence[str]) -> NDArray[Any] | None:
        """Rows x `names` as one array, if the table is just that and needs no big copy."""
        if self.matrix is not None:
            block = self.matrix
        elif self._frame is not None and self.rows and self.names == list(names):
            first = self._frame.iloc[:1].to_numpy()
            if first.dtype.kind != "f":
                return None
            viewed = self.rows > 1 and np.may_share_memory(first, self._column(0).to_numpy())
            if not viewed and self.rows > 1024:
                return None
            block = first if self.rows == 1 else self._frame.to_numpy()
        else:
            return None
        return block if block.dtype.kind in "biuf" and block.shape[1] == len(names) else None

    def typed(self, name: str) -> NDArray[Any] | Coded:
        """A NumPy array if the column is boolean or numeric (NaN for missing), else Coded."""
        return typed_column(self.source(name))

    def source(self, name: str) -> Any:
        """The column as its own library holds it, with Arrow's seen through Polars."""
        return self._column(self.place(name))

    def numbers(self, name: str) -> NDArray[Any]:
        """A numeric input: NaN where it is missing, infinity where it is not a number."""
        source = self.source(name)
        if isinstance(source, list) and float in map(type, source):
            return np.array([v if type(v) is float else _number(_plain(v)) for v in source])
        column = typed_column(source)
        if not isinstance(column, Coded):
            return column
        values = np.array([_number(value) for value in column.values], dtype=float)
        if len(values) > 2 and all(isinstance(value, str) and value for value in column.values):
            raise DataError(
                f"The input {name!r} must hold numbers, but holds only text such as "
                f"{column.values[0]!r}; convert the column."
            )
        return values[column.codes]

    def coded(self, name: str) -> Coded:
        return as_coded(self.typed(name))

    def slots(self, spec: Input) -> Codes:
        """A category input as `spec.codes`, with one code more for a value of the wrong type."""
        return _slots(spec, self.source(spec.name)).astype(np.intp)

    def documents(self, name: str) -> NDArray[np.object_]:
        """A document input: None where it is missing, or is not text."""
        source = self.source(name)
        if not isinstance(source, list):
            coded = self.coded(name)
            return _documents(coded.values)[coded.codes]
        return _documents(source)

    def read(self, inputs: Iterable[Input]) -> dict[str, NDArray[Any]]:
        """The inputs' columns. They are kept, so a Table is cheap to score a second time."""
        columns = {}
        for spec in inputs:
            if (key := (spec.name, spec.levels, spec.is_document)) not in self._read:
                self._read[key] = self._input(spec)
            columns[spec.name] = self._read[key]
        return columns

    def _input(self, spec: Input) -> NDArray[Any]:
        if spec.is_category:
            return _slots(spec, self.source(spec.name))
        return self.documents(spec.name) if spec.is_document else self.numbers(spec.name)


def _documents(values: list[Any]) -> NDArray[np.object_]:
    texts = (value if isinstance(value, str) else None for value in values)
    return np.fromiter(texts, object, len(values))


def is_bare_text(data: Any) -> bool:
    """Whether the data is one column that holds text, as a vectorizer takes it."""
    is_column = isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1
    if not is_column or not len(data):
        return False
    values = (value for value in map(_plain, data) if value is not None)
    return isinstance(next(values, ""), str)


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
    try:
        places = {value: place for place, value in enumerate(dict.fromkeys(column))}
    except TypeError as error:
        raise DataError(f"A column holds more than one value a row ({error}).") from error
    codes = np.fromiter(map(places.__getitem__, column), np.intp, len(column))
    return Coded([_plain(value) for value in places], codes)


def as_coded(column: NDArray[Any] | Coded) -> Coded:
    if isinstance(column, Coded):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Coded([_plain(value) for value in values.tolist()], codes)


def _polars_column(column: Any) -> NDArray[Any] | Coded:
    import polars

    if column.dtype == polars.Boolean and not column.null_count():
        return np.asarray(column.to_numpy())
    if column.dtype.is_decimal() or column.dtype in (polars.Boolean, polars.Null):
        column = column.cast(polars.Float64)
    if column.dtype.is_numeric():
        exact = column.cast(polars.Float64) if column.null_count() else column
        return np.asarray(exact.to_numpy())
    if column.dtype not in (polars.String, polars.Categorical, polars.Enum):
        return typed_column(column.to_list())
    text = column.cast(polars.String)
    values = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(polars.Enum(values)).to_physical().cast(polars.Int64).fill_null(len(values))
    return Coded(values.to_list() + [None] * bool(text.null_count()), codes.to_numpy())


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
    codes, distinct = column.factorize()
    missing = codes < 0
    codes[missing] = len(distinct)
    return Coded([*map(_plain, distinct.tolist()), *[None] * bool(missing.any())], codes)


def _slots(spec: Input, column: Any) -> NDArray[np.unsignedinteger[Any]]:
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
        codes[others.to_numpy()] = _slots(spec, typed_column(column.filter(others)))
        return np.asarray(codes)
    coded = as_coded(typed_column(column))
    return np.array([_slot(spec, value) for value in coded.values], dtype).take(coded.codes)


@lru_cache(maxsize=256)
def _enum_of(levels: tuple[str, ...]) -> Any:
    return sys.modules["polars"].Enum(levels)


def _is_single(value: Any) -> bool:
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def _as_columns(records: Sequence[Any]) -> dict[Any, list[Any]]:
    """A key that one record lacks may be a slip, so it is not taken for a missing value."""
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Mapping) or record.keys() != records[0].keys():
            raise DataError(
                f"Record {number} has other keys than the first; give None for a missing value."
            )
    return {name: [record[name] for record in records] for name in records[0]}


def _sequence(name: Any, column: Any) -> Any:
    if _is_single(column) or isinstance(column, Mapping):
        raise DataError(f"The column {name!r} is a single value beside lists; wrap it in a list.")
    if getattr(column, "ndim", 1) != 1:
        raise DataError(f"The column {name!r} has {column.ndim} dimensions; give it one.")
    return column


def _matrix(data: Any) -> NDArray[Any]:
    if isinstance(data, np.ma.MaskedArray):
        data = data.tolist()
    # A list goes through objects, or one word would turn every number in it into text.
    matrix = np.asarray(data) if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if matrix.ndim != 2:
        raise DataError(
            f"The data has {matrix.ndim} dimensions; pass rows x columns, even for one row."
        )
    return matrix


def _any_frame(data: Any) -> Any:
    import narwhals

    try:
        frame = narwhals.from_native(data)
        return frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    except TypeError as error:
        raise DataError(
            f"A {type(data).__name__} is not a table; pass a pandas, Polars or Arrow table, "
            "a dict of columns, records or a dense 2-D array."
        ) from error


def _plain(value: Any) -> Any:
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


def _number(value: Any) -> float:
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


def describe_numbers(name: str, values: Floats, *, missing_ok: bool = False) -> Input:
    """A numeric Input that records what these values span."""
    seen = values[np.isfinite(values)].astype(float)
    if not len(seen):
        return Input(name, missing_ok=missing_ok)
    low, high, whole = float(seen.min()), float(seen.max()), bool((seen == np.rint(seen)).all())
    return Input(name, (), missing_ok, False, low, high, float(seen.mean()), whole)
