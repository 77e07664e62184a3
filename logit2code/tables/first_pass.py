"""The pass over a training table that comes before its columns' types are known."""

from collections import deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from logit2code.tables.cells import as_levels
from logit2code.tables.column_types import ColumnType, Inference
from logit2code.tables.data_rows import data_chunks, no_rows
from logit2code.tables.distinct_cells import Coder
from logit2code.tables.source import SEGMENT, Chunk, Source
from logit2code.tables.spool import MEMORY_CELLS
from logit2code.tables.tally import Tally

_CODES_A_CELL = 8  # so many codes take the room of one cell of text


class CodedChunk(NamedTuple):
    plain: Chunk  # the columns that have no codes, and the segment
    codes: dict[str, pl.Series]


class FirstPass:
    """Tallies the columns, and keeps their cells if they fit in memory."""

    def __init__(
        self, source: Source, names: list[str], segment: str | None, documents: Container[str]
    ) -> None:
        self._source, self._segment, self._coder = source, segment, Coder(names)
        self._tallies = {name: Tally(name) for name in names if name not in documents}
        self._untallied = dict(self._coder.distinct)
        self._held: deque[CodedChunk] = deque()
        self._room: float = MEMORY_CELLS
        self._first: Chunk | None = None
        self.rows, self.is_large = 0, False  # large: too much to hold once it is typed

    def add(self, chunk: Chunk) -> None:
        coded = self._coded(self._coder, chunk)
        for name, tally in self._tallies.items():
            if name not in coded.codes:
                self._tally_distinct(name)  # of the earlier rows, which must come first
                tally.add(chunk, self._source.markers.of(name))
        self.rows += len(chunk)
        self.is_large = bool(self._first) and self.rows * len(self._tallies) > MEMORY_CELLS
        self._first = self._first or chunk
        self._room -= len(chunk) * (coded.plain.cells.width + len(coded.codes) / _CODES_A_CELL)
        self._held.append(coded)
        if self._room < 0:
            self._held.clear()

    def inference(self) -> Inference:
        if self._first is None:
            raise no_rows()
        for name in self._tallies:
            self._tally_distinct(name)
        return Inference(self._source, self._tallies, self._first, self._distinct_cells)

    def _distinct_cells(self, name: str) -> pl.Series:
        if self._coder.has_all(name):
            return self._coder.distinct[name].chunk.cells[name]
        parts = (chunk.cells[name].unique() for chunk in data_chunks(self._source))
        return pl.concat(parts).unique()

    def typed(self, columns: list[ColumnType]) -> Iterator[pl.DataFrame]:
        """The rows with their types, and repeated text as Categorical. It lets go of the cells."""
        coder = self._coder
        chunks: Iterable[CodedChunk] = (self._held.popleft() for _ in range(len(self._held)))
        if self._room < 0:
            coder = Coder(column.name for column in columns)
            chunks = (self._coded(coder, chunk) for chunk in data_chunks(self._source))
        values: dict[str, pl.Series] = {}  # by code

        def read(column: ColumnType, chunk: CodedChunk) -> pl.Series:
            name, distinct = column.name, coder.distinct[column.name]
            if name not in chunk.codes:
                return column.read(chunk.plain, self._source)
            if name not in values or len(values[name]) < len(distinct):
                typed = column.read(distinct.chunk, self._source)
                values[name] = typed.cast(pl.Categorical) if typed.dtype == pl.String else typed
            return values[name].gather(chunk.codes[name])

        for chunk in chunks:
            frame = pl.DataFrame([read(column, chunk) for column in columns])
            if self._segment:
                segment = self._source.markers.without(chunk.plain.cells[self._segment])
                frame = frame.with_columns(as_levels(segment).alias(SEGMENT))
            yield frame

    def _coded(self, coder: Coder, chunk: Chunk) -> CodedChunk:
        codes = coder.codes(chunk)
        kept = {*coder.distinct.keys() - codes.keys(), self._segment}
        plain = pl.DataFrame([column for column in chunk.cells if column.name in kept])
        return CodedChunk(replace(chunk, cells=plain), codes)

    def _tally_distinct(self, name: str) -> None:
        if distinct := self._untallied.pop(name, None):
            self._tallies[name].add(distinct.chunk, self._source.markers.of(name))
