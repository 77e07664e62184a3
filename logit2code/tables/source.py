"""What every kind of file comes down to: named cells, a chunk of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from logit2code.tables.header import Names
from logit2code.tables.options import ReadOptions


@dataclass(frozen=True)
class Cell:
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.text!r:.40} on line {self.line}"


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame  # text as it was written; from Parquet, the file's own types
    lines: pl.Series  # where each row stands in the file, from 1

    def __len__(self) -> int:
        return len(self.lines)

    def filter(self, kept: pl.Series) -> "Chunk":
        return self if kept.all() else Chunk(self.cells.filter(kept), self.lines.filter(kept))

    def first(self, name: str, where: pl.Series) -> Cell:
        row = where.arg_true()[0]
        return Cell(self.lines[row], str(self.cells[name][row]).strip())


class Source(ABC):
    names: list[str]
    # Whether 1.234 has a decimal point unless the file shows otherwise.
    expects_point = True

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.notes: list[str] = []

    @abstractmethod
    def raw_chunks(self) -> Iterator[Chunk]:
        """Every row below the header. Each call starts again from the top."""

    @cached_property
    def columns(self) -> Names:
        return Names(self.names)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def line_range(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)
