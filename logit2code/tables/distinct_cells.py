"""Columns whose cells repeat, as codes, so that each distinct cell is examined only once."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from logit2code.tables.source import Chunk

_MOST_DISTINCT = 2**12
_LEAST_REPEATS = 4  # on average; with fewer, the codes cost more than they save


class DistinctCells:
    """One column's cells in the order of their first lines. A cell's code is its place."""

    def __init__(self, name: str) -> None:
        self.name, self.dtype = name, pl.Enum([])
        self._counts = np.zeros(0, np.int64)
        self._cells: list[str] = []
        self._lines: list[int] = []
        self._unit = ""

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def chunk(self) -> Chunk:
        cells = pl.Series(self.name, self._cells, pl.String)
        lines = pl.Series(self._lines, dtype=pl.Int64)
        return Chunk(cells.to_frame(), lines, repeats=pl.Series(self._counts), unit=self._unit)

    def add(self, chunk: Chunk, coded: pl.Series, most: int) -> pl.Series | None:
        """The codes, given those of the known cells, or None if that makes over `most` cells."""
        column, self._unit = chunk.cells[self.name], chunk.unit
        if coded.null_count() > column.null_count():
            new = (coded.is_null() & column.is_not_null()).arg_true()
            new = new.gather(column.gather(new).arg_unique())
            if len(self._cells) + len(new) > most:
                return None
            self._cells += column.gather(new).to_list()
            self._lines += chunk.lines.gather(new).to_list()
            self.dtype = pl.Enum(self._cells)
            self._counts = np.pad(self._counts, (0, len(new)))
            coded = column.cast(self.dtype)
        codes = coded.to_physical()
        present = codes.drop_nulls() if codes.null_count() else codes
        self._counts += np.bincount(present.to_numpy(), minlength=len(self._cells))
        return codes


class Coder:
    """Gives codes to each column of text, up to the chunk in which its cells get too many."""

    def __init__(self, names: Iterable[str]) -> None:
        self.distinct = {name: DistinctCells(name) for name in names}
        self._open, self._rows = list(self.distinct), 0

    def has_all(self, name: str) -> bool:
        """Whether every cell of the column so far has a code."""
        return name in self._open

    def codes(self, chunk: Chunk) -> dict[str, pl.Series]:
        places = {name: place for place, name in enumerate(chunk.cells.columns)}
        self._rows += len(chunk)
        most = min(self._rows // _LEAST_REPEATS, _MOST_DISTINCT)
        names = [name for name in self._open if chunk.cells[name].dtype == pl.String]
        if self._rows == len(chunk):  # a quick count spares a wide table the work for each column
            sizes = chunk.cells.select(pl.nth(places[name]).n_unique() for name in names)
            names = [size.name for size in sizes if size.item() <= most]
        known = chunk.cells.select(
            pl.nth(places[name]).cast(self.distinct[name].dtype, strict=False) for name in names
        )
        found = {each.name: self.distinct[each.name].add(chunk, each, most) for each in known}
        codes = {name: column for name, column in found.items() if column is not None}
        self._open = list(codes)
        return codes
