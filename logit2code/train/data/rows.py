"""Training rows: a user's table, target and weights, typed and checked but not copied."""

import numbers
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import DataError
from logit2code.model.columns import Coded, as_coded, typed_column
from logit2code.model.frames import Table
from logit2code.model.inputs import Label
from logit2code.model.links import Floats
from logit2code.model.outcomes import checked_weights, split_trials, twice
from logit2code.train.data.documents import Documents
from logit2code.train.options import Options

TrainingColumn: TypeAlias = NDArray[Any] | Coded
Places: TypeAlias = slice | NDArray[np.intp]

_COUNTED_RANGE = 1 << 16  # whole numbers this close together are coded by counting, not sorting
_MOST_CONVERTED_ROWS = 200_000


class Packed:
    """Numbers that NumPy cannot view, as they are in chunks or masked: converted block by block."""

    def __init__(self, column: Any) -> None:
        self._by_place = getattr(column, "iloc", column)

    def __getitem__(self, places: Places) -> NDArray[Any]:
        return np.asarray(typed_column(self._by_place[places]))


@dataclass(frozen=True)
class Rows:
    """Columns (Coded for a category, else numbers), of which only the rows in `keep` count."""

    columns: dict[str, TrainingColumn | Packed]
    matrix: NDArray[Any] | None  # the columns side by side, if they came as one numeric array
    target: Coded
    all_weights: Floats | None
    keep: NDArray[np.intp] | None = None
    incomplete: int = 0  # rows left out by missing="drop"
    doubled: bool = False  # each row of trials stands twice: for its events, and for the rest

    def __len__(self) -> int:
        return len(self.target.codes if self.keep is None else self.keep)

    @property
    def nbytes(self) -> int:
        """About the size of a copy."""
        coded = [column for column in self.columns.values() if isinstance(column, Coded)]
        numbers = len(self.columns) - len(coded) + (self.all_weights is not None)
        codes = sum(
            column.codes.nbytes + sum(map(sys.getsizeof, column.values)) for column in coded
        )
        return codes + len(self.target.codes) * (8 * numbers + 1)

    def copy(self) -> "Rows":
        """With numbers of its own, since their source may be overwritten."""
        columns = {n: c if isinstance(c, Coded) else c[:].copy() for n, c in self.columns.items()}
        weights = None if self.all_weights is None else self.all_weights.copy()
        return replace(self, columns=dict(columns), matrix=None, all_weights=weights)

    def unpacked(self) -> "Rows":
        """For folds, which would otherwise gather from the packed columns on every pass."""
        columns = {n: c[:] if isinstance(c, Packed) else c for n, c in self.columns.items()}
        return replace(self, columns=dict(columns))

    def count(self, places: Places) -> int:
        return len(range(len(self))[places] if isinstance(places, slice) else places)

    def subset(self, places: NDArray[np.intp]) -> "Rows":
        return replace(self, keep=places if self.keep is None else self.keep[places])

    def unfiltered(self) -> "Rows":
        return replace(self, keep=None)

    def spans(self, size: int) -> Iterator[slice]:
        return (slice(start, start + size) for start in range(0, len(self), size))

    def values(self, name: str, places: Places = slice(None)) -> NDArray[Any]:
        """A column's numbers, or a category's codes."""
        column = self.columns[name]
        return self._pick(column.codes if isinstance(column, Coded) else column, places)

    def category(self, name: str) -> Coded:
        column = self.columns[name]
        assert isinstance(column, Coded)
        return Coded(column.values, self.values(name))

    def documents(self, name: str) -> Documents:
        """With all the rows, of which `values` gives the codes of those that count."""
        column = self.columns[name]
        assert isinstance(column, Documents)
        return column

    def outcomes(self) -> Coded:
        return Coded(self.target.values, self._pick(self.target.codes, slice(None)))

    def labels(self, classes: Sequence[Label]) -> NDArray[Any]:
        """Each row's place in the classes."""
        places, outcomes = {label: place for place, label in enumerate(classes)}, self.outcomes()
        return recode(outcomes, [places.get(value, 0) for value in outcomes.values])

    def weights(self, places: Places = slice(None)) -> Floats | None:
        return None if self.all_weights is None else self._pick(self.all_weights, places)

    def numbers(self, names: Sequence[str], places: Places, shifts: Floats | None) -> Floats:
        """Rows x names in double precision, less the shifts: a view wherever that will do."""
        if self.matrix is not None and len(names) == len(self.columns):
            block = self._pick(self.matrix, places)
            return block.astype(float, copy=False) if shifts is None else block - shifts
        columns = np.empty((len(names), self.count(places)))
        for row, name in zip(columns, names, strict=True):
            row[:] = self.values(name, places)
        if shifts is not None:
            columns -= shifts[:, None]
        return columns.T

    def table(self) -> Table:
        """The rows as a model scores them."""
        return _RowsTable(self)

    def _pick(self, array: NDArray[Any] | Packed, places: Places) -> NDArray[Any]:
        chosen = places if self.keep is None else self.keep[places]
        if isinstance(chosen, slice) or isinstance(array, Packed) or not array.flags.c_contiguous:
            return array[chosen]
        return array.take(chosen, axis=0)


class _RowsTable(Table):
    def __init__(self, rows: Rows) -> None:
        super().__init__(dict.fromkeys(rows.columns, range(len(rows))))
        self._source = rows

    def numeric_block(self, names: Sequence[str]) -> NDArray[Any] | None:
        whole = self._source.matrix is not None and list(names) == self.names
        return self._source.numbers(names, slice(None), None) if whole else None

    def source(self, name: str) -> TrainingColumn:
        is_category = isinstance(self._source.columns[name], Coded)
        return self._source.category(name) if is_category else self._source.values(name)


def read_rows(X: Any, y: Any, options: Options) -> Rows:
    """`y` and the weights are each a column, or the name of one in X."""
    table = Table.of(X)
    apart = [source for source in (y, options.weights, options.trials) if isinstance(source, str)]
    listed = [*(options.features or table.names), *options.text, *filter(None, [options.offset])]
    names = [name for name in dict.fromkeys(listed) if name not in apart]
    target = read_target(table, y)
    if not names:
        raise DataError("The data has no input columns; give it at least one.")
    for name in options.named_columns():
        table.place(name)
        if name in apart:
            raise DataError(f"The column {name!r} is not an input; take it out of the options.")
    columns = {name: _input(table, name, options) for name in names}
    numeric = not apart and not any(isinstance(column, Coded) for column in columns.values())
    matrix = table.numeric_block(names) if numeric else None
    weights = None if options.weights is None else read_weights(table, options.weights)
    rows = Rows(columns, matrix, target, weights)
    if options.trials is not None:
        rows = _as_trials(rows, _beside(table, options.trials, "trials"))
    if options.missing == "drop" or options.text:
        rows = _complete(rows, names if options.missing == "drop" else options.text)
    if (weights := rows.weights()) is not None and not weights.all():
        rows = rows.subset(np.flatnonzero(weights))
    return rows


def _as_trials(rows: Rows, trials: TrainingColumn) -> Rows:
    weights = split_trials(_as_floats(rows.target), _as_floats(trials))
    weights *= 1.0 if rows.all_weights is None else rows.all_weights
    outcomes = Coded([0, 1], np.repeat([1, 0], len(rows)))
    columns = {name: twice(column) for name, column in rows.columns.items()}
    return Rows(dict(columns), None, outcomes, weights.ravel(), doubled=True)


def read_labels(table: Table, y: Any, classes: Sequence[Label]) -> NDArray[Any]:
    """Each row's place in a model's classes."""
    target = read_target(table, y)
    for value in target.values:
        if value not in classes:
            raise DataError(f"The target holds {value!r}, and the classes are {tuple(classes)}.")
    return recode(target, [classes.index(value) for value in target.values])


def read_target(table: Table, y: Any) -> Coded:
    target = _coded(_beside(table, y, "target"))
    if (
        missing := int(np.count_nonzero(_is_missing(target)))
        if any(map(is_missing_value, target.values))
        else 0
    ):
        raise DataError(f"The target is missing in {missing:,} of the rows; drop those rows.")
    return target


def is_missing_value(value: Any) -> bool:
    return value is None or value == ""


def recode(column: Coded, codes: Sequence[int]) -> NDArray[Any]:
    """Each row's new code, given one for each of the column's values."""
    if list(codes) == list(range(len(codes))):
        return column.codes
    return np.array(codes, np.min_scalar_type(max(codes)))[column.codes]


def _beside(table: Table, source: Any, what: str) -> TrainingColumn:
    if isinstance(source, str):
        return table.typed(source)
    shape: tuple[int, ...] = getattr(source, "shape", ())
    if len(shape) == 2 and shape[1] == 1:
        only = Table(source)
        source, length = only.typed(only.names[0]), only.rows
    elif len(shape) > 1 or isinstance(source, dict | set) or not hasattr(source, "__len__"):
        raise DataError(f"The {what} must be one column, with one value a row.")
    else:
        source, length = typed_column(source), len(source)
    if length != table.rows:
        raise DataError(
            f"The data has {table.rows:,} rows and the {what} {length:,}; make them equal."
        )
    assert isinstance(source, np.ndarray | Coded)
    return source


def read_weights(table: Table, source: Any) -> Floats:
    return checked_weights(_as_floats(_beside(table, source, "weights")))


def _as_floats(column: TrainingColumn) -> Floats:
    if isinstance(column, Coded):
        known = [v if isinstance(v, numbers.Real) else np.nan for v in column.values]
        column = np.array(known, dtype=float)[column.codes]
    return column.astype(float, copy=False)


def _input(table: Table, name: str, options: Options) -> TrainingColumn | Packed:
    if name in options.text:
        return _documents(name, table.coded(name), int(options.ngrams))
    source = table.source(name)
    is_coded = name in options.categorical or name in options.groups
    if table.rows > _MOST_CONVERTED_ROWS and not is_coded and _is_packed(source):
        return Packed(source)
    column = typed_column(source)
    if not isinstance(column, Coded):
        return _levels(name, _coded(column)) if is_coded else column
    present = [value for value in column.values if not is_missing_value(value)]
    texts = [value for value in present if isinstance(value, str)]
    for value in present:
        if not isinstance(value, str | numbers.Real) or isinstance(value, np.timedelta64):
            raise DataError(
                f"The column {name!r} holds {type(value).__name__} values; drop it, or turn it "
                "into a number, such as an age in days."
            )
    if 0 < len(texts) < len(present):
        raise DataError(
            f"The column {name!r} mixes numbers with text such as {texts[0]!r:.40}; make it all "
            "numbers, or all text for a category."
        )
    if texts or is_coded or str(getattr(source, "dtype", "")) == "category":
        return _levels(name, _coded(column))
    return np.array([np.nan if is_missing_value(v) else v for v in column.values], float)[
        column.codes
    ]


def _documents(name: str, column: Coded, longest: int) -> Documents:
    for value in column.values:
        if not isinstance(value, str | None):
            raise DataError(f"The free text {name!r} holds {value!r:.40}; make it all text.")
    return Documents(column.values, column.codes, longest)


def _is_packed(column: Any) -> bool:
    library = type(column).__module__.partition(".")[0]
    if library == "polars":
        return bool(column.dtype.is_numeric() and (column.n_chunks() > 1 or column.has_nulls()))
    masked = library == "pandas" and not isinstance(column.dtype, np.dtype)
    return masked and column.dtype.kind in "iuf"


def _levels(name: str, column: Coded) -> Coded:
    """A missing value turns whole numbers into floats, and their levels should not show that."""
    if np.inf in column.values or -np.inf in column.values:
        raise infinity_error(name)
    whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in column.values]
    return Coded(whole, column.codes)


def infinity_error(name: str) -> DataError:
    return DataError(f"The column {name!r} holds infinity; make that a number or a missing value.")


def _coded(column: TrainingColumn) -> Coded:
    """With the smallest codes that will do, since every pass reads them."""
    if not isinstance(column, Coded) and len(column):
        low, high = column.min().item(), column.max().item()
        if high - low < _COUNTED_RANGE and (column.dtype.kind != "f" or _is_whole(column)):
            from_low = column if low == 0 else np.subtract(column, low, dtype=type(low + 0))
            codes = from_low.astype(np.min_scalar_type(int(high - low)))
            values = [type(low)(low + step) for step in range(int(high - low) + 1)]
            if len(values) <= 2:
                return Coded(values, codes)
            held = np.bincount(codes) > 0
            places = np.maximum(held.cumsum() - 1, 0).tolist()
            kept = [value for value, is_held in zip(values, held, strict=True) if is_held]
            return Coded(kept, recode(Coded(values, codes), places))
    coded = as_coded(column)
    return Coded(coded.values, coded.codes.astype(np.min_scalar_type(len(coded.values))))


def _is_whole(column: Floats) -> bool:
    return bool((column == np.rint(column)).all())


def _is_missing(column: TrainingColumn | Packed) -> NDArray[np.bool_]:
    if isinstance(column, Documents):  # an empty document is not missing
        return np.array([value is None for value in column.values], bool)[column.codes]
    if isinstance(column, Coded):
        return np.array([is_missing_value(value) for value in column.values], bool)[column.codes]
    return np.asarray(np.isnan(column[:]))


def _complete(rows: Rows, names: Sequence[str]) -> Rows:
    incomplete = np.zeros(len(rows), bool)
    for name in names:
        incomplete |= _is_missing(rows.columns[name])
    count = int(np.count_nonzero(incomplete))
    return replace(rows, keep=np.flatnonzero(~incomplete), incomplete=count) if count else rows
