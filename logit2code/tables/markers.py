"""The user's own markers for a missing value: which columns they are for, and where they occur."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from shlex import quote

import polars as pl

from logit2code.errors import DataError
from logit2code.model.inputs import Marker
from logit2code.phrases import listed
from logit2code.tables.header import ColumnNames
from logit2code.tables.numbers import plain


def blanked(column: pl.Series, na: Sequence[str]) -> pl.Series:
    """The column with these markers made null, or the same column if it holds none."""
    if not na or not (column.dtype == pl.String or column.dtype.is_numeric()):
        return column
    text = column.cast(pl.String).str.strip_chars()
    codes = plain(pl.Series(na)).drop_nulls().to_list()
    found = text.is_in(na) | plain(text).is_in(codes).fill_null(False)
    return column.clone().scatter(found.arg_true(), None) if found.any() else column


class Markers:
    """Each is for every column, or is written as `age=0` for one."""

    def __init__(self, given: Sequence[str], names: Sequence[str]) -> None:
        columns = ColumnNames(names)
        self._general: list[str] = []
        self._own: dict[str, list[str]] = defaultdict(list)
        for text in given:
            name, _, marker = text.rpartition("=")
            if name and name in columns:
                self._own[columns.find(name)].append(marker.strip())
            else:
                self._general.append(text)
        self._found: dict[str, dict[str, None]] = defaultdict(dict)  # the columns of each marker
        self._codes: dict[tuple[str, str], float] = {}  # what a column's own spelling makes of one

    def of(self, name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._general, *self._own.get(name, ())]))

    def add(self, name: str, marker: str) -> None:
        """One that the file itself shows to occur in this column."""
        self._own[name].append(marker)
        self._found[marker][name] = None

    def occurs(self, name: str, marker: str) -> bool:
        return name in self._found[marker]

    def without(self, cells: pl.Series, further: Sequence[str] = ()) -> pl.Series:
        """The cells, with null for each that is written as a marker is."""
        for marker in self.of(cells.name):
            if (kept := blanked(cells, [marker])) is not cells:
                cells, self._found[marker][cells.name] = kept, None
        return blanked(cells, further)

    def without_codes(
        self, values: pl.Series, read: Sequence[float | None], further: Sequence[str] = ()
    ) -> pl.Series:
        """The numbers, with null for a marker in any spelling, such as $999,999.

        `read` is each of the column's markers, read as its cells were.
        """
        for marker, code in zip(self.of(values.name), read, strict=True):
            if code is not None and math.isfinite(code):
                self._codes[values.name, marker] = code
            if (code := self._code(values.name, marker)) is not None and (values == code).any():
                values, self._found[marker][values.name] = values.replace(code, None), None
        return blanked(values, further)

    def met(self, name: str) -> list[Marker]:
        """The column's markers, once it has been read."""
        return [Marker(m, self._code(name, m), self.occurs(name, m)) for m in self.of(name)]

    def notes(self, target: str | None) -> Iterator[str]:
        """Once every column has been read. It stops where a marker was hardly meant as it reads."""
        for marker in dict.fromkeys(chain(self._general, *self._own.values())):
            columns, said = list(self._found[marker]), quote(marker)
            is_class = target in columns and self._code(target, marker) in (0, 1)
            if is_class and marker in self._general:
                raise DataError(
                    f"--na {said} would leave out every row whose {target!r} is {marker}; name "
                    f"each column that it is meant for, as in --na COLUMN={said}."
                )
            if columns:
                yield f"Read {said} as missing in {listed(columns)}."
            elif {",", "="} & set(marker) and all(marker != known for _, known in self._codes):
                raise DataError(
                    f"No cell is {marker!r}; give --na once for each marker, as TEXT or as "
                    "COLUMN=TEXT."
                )
            else:
                yield f"No cell is {said}."

    def _code(self, name: str, marker: str) -> float | None:
        written: float | None = plain(pl.Series([marker])).item()
        return self._codes.get((name, marker), written)
