"""What every kind of file comes down to: named cells, a chunk of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from logit2code.errors import DataError
from logit2code.tables.header import ColumnNames
from logit2code.tables.markers import Markers
from logit2code.tables.options import ReadOptions

SEGMENT = "(segment)"  # a copy of the column that a report splits its figures by, as text


@dataclass(frozen=True)
class PlacedCell:
    line: int
    text: str
    unit: str

    def __str__(self) -> str:
        return f"{self.text!r:.40} on {self.unit} {self.line}"


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame  # text as it was written; from Parquet, the file's own types
    lines: pl.Series  # where each row stands in the file, from 1
    marked: pl.Series | None = None  # the rows in which a marker was made null
    repeats: pl.Series | None = None  # for distinct cells, how many rows each stands for
    unit: str = "line"  # what messages call one of the `lines`

    @staticmethod
    def of_rows(cells: pl.DataFrame, first: int) -> "Chunk":
        """From a table that has no lines, such as a database's."""
        return Chunk(cells, line_range(first, len(cells)), unit="row")

    def __len__(self) -> int:
        return len(self.lines)

    def filter(self, kept: pl.Series) -> "Chunk":
        if kept.all():
            return self
        return Chunk(self.cells.filter(kept), self.lines.filter(kept), unit=self.unit)

    def first(self, name: str, where: pl.Series) -> PlacedCell:
        row = where.arg_true()[0]
        return PlacedCell(self.lines[row], str(self.cells[name][row]).strip(), self.unit)


class Source(ABC):
    names: list[str]
    # Whether 1.234 has a decimal point unless the file shows otherwise.
    expects_point = True
    stores_numbers = False  # whether its numbers were stored as such, and not as text
    quotes_text = False  # whether quotes tell the level "NA" from a missing value
    has_empty_cases = False  # whether an empty row is a case whose values are missing
    has_null_text = False  # whether it tells empty text from a missing value
    is_exact = False  # whether text is a level just as it stands, as it is to a query
    padded: frozenset[str] = frozenset()  # the CHAR(n) columns, whose padding was stripped
    labelled: frozenset[str] = frozenset()  # the columns that have value labels

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.notes: list[str] = []
        # In these labelled columns, the codes between two bounds are wanted as numbers.
        self.codes: Mapping[str, tuple[float, float]] = {}
        # Why the cells are no table of cases, though they may be some other list.
        self.fault: str | None = None

    @abstractmethod
    def raw_chunks(self) -> Iterator[Chunk]:
        """Every row below the header. Each call starts again from the top."""

    def plan(self, names: Iterable[str], *, again: bool = False) -> None:  # noqa: B027
        """A hint that only these columns are read from now on, and perhaps more than once."""

    @cached_property
    def columns(self) -> ColumnNames:
        self.check()
        return ColumnNames(self.names)

    @cached_property
    def markers(self) -> Markers:
        return Markers(self.options.na, self.names)

    def check(self) -> None:
        if self.fault:
            raise DataError(self.fault)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def line_range(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)
