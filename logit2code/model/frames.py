"""Users' tables, of any library, as NumPy columns."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import DataError
from logit2code.model.columns import (
    Coded,
    Codes,
    as_coded,
    as_documents,
    as_number,
    plain_value,
    slot_codes,
    typed_column,
)
from logit2code.model.inputs import BARE_TEXT, Input
from logit2code.model.links import Floats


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
            return np.array([v if type(v) is float else as_number(plain_value(v)) for v in source])
        column = typed_column(source)
        if not isinstance(column, Coded):
            return column
        values = np.array([as_number(value) for value in column.values], dtype=float)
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
        return slot_codes(spec, self.source(spec.name)).astype(np.intp)

    def documents(self, name: str) -> NDArray[np.object_]:
        """A document input: None where it is missing, or is not text."""
        source = self.source(name)
        if not isinstance(source, list):
            coded = self.coded(name)
            return as_documents(coded.values)[coded.codes]
        return as_documents(source)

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
            return slot_codes(spec, self.source(spec.name))
        return self.documents(spec.name) if spec.is_document else self.numbers(spec.name)


def is_bare_text(data: Any) -> bool:
    """Whether the data is one column that holds text, as a vectorizer takes it."""
    is_column = isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1
    if not is_column or not len(data):
        return False
    values = (value for value in map(plain_value, data) if value is not None)
    return isinstance(next(values, ""), str)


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


def describe_numbers(name: str, values: Floats, *, missing_ok: bool = False) -> Input:
    """A numeric Input that records what these values span."""
    seen = values[np.isfinite(values)].astype(float)
    if not len(seen):
        return Input(name, missing_ok=missing_ok)
    low, high, whole = float(seen.min()), float(seen.max()), bool((seen == np.rint(seen)).all())
    return Input(name, (), missing_ok, False, low, high, float(seen.mean()), whole)
