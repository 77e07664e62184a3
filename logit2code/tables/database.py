"""A table or view in a database, read as a scoring query will see it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import polars as pl

from logit2code.databases.connection import Column, Connection
from logit2code.databases.declared_types import NUMERIC_KINDS, declared_kind
from logit2code.model.definition import Definition
from logit2code.tables.header import ColumnNames, column_names
from logit2code.tables.options import ReadOptions
from logit2code.tables.source import Chunk, Source
from logit2code.tables.spool import Spool


class DatabaseSource(Source):
    has_empty_cases = has_null_text = is_exact = True

    def __init__(self, connection: Connection, options: ReadOptions) -> None:
        super().__init__(
            replace(options, decimal_mark=options.decimal_mark or "point", totals="keep")
        )
        self.connection, self.table = connection, connection.find(options.table)
        columns = connection.columns(self.table)
        self.names = column_names([column.name for column in columns], options)
        self.declared = dict(zip(self.names, columns, strict=True))
        self.padded = frozenset(name for name, column in self.declared.items() if column.is_padded)
        kinds = {name: declared_kind(column.declared) for name, column in self.declared.items()}
        # Long decimals are fetched as text. In SQLite, a numeric column may hold words too.
        is_typed = connection.dialect != "sqlite"
        self.numeric = {name for name, kind in kinds.items() if is_typed and kind in NUMERIC_KINDS}
        self.textual = {
            name
            for name, kind in kinds.items()
            if kind in ("text", "padded") or (is_typed and kind == "unknown")
        }
        self._wanted, self._again = self.names, False
        self._copy: Spool | None = None

    @cached_property
    def columns(self) -> ColumnNames:
        return ColumnNames(self.names, str(self.table))

    def plan(self, names: Iterable[str], *, again: bool = False) -> None:
        self._wanted, self._again, self._copy = list(dict.fromkeys(names)), again, None

    def raw_chunks(self) -> Iterator[Chunk]:
        first = 1
        for cells in self._copy or self._fetch():
            if len(cells):
                yield Chunk.of_rows(cells, first)
            first += len(cells)

    def _fetch(self) -> Iterator[pl.DataFrame]:
        wanted, copy = self._wanted, Spool() if self._again else None
        columns = [self.declared[name] for name in wanted]
        for cells in self.connection.batches(columns, self.connection.table_text(self.table)):
            cells.columns = wanted
            if copy:
                copy.append(cells)
            yield cells
        self._copy = copy

    def input_columns(self, model: Definition) -> dict[str, Column]:
        return {name: self.declared[self.columns.find(name)] for name in model.by_name}

    def sql_options(self, model: Definition) -> dict[str, Any]:
        """The options of `to_sql` for this engine, this table and its columns' types."""
        columns, table = self.input_columns(model), self.table
        options: dict[str, Any] = {
            "dialect": self.connection.dialect,
            "table": table.name,
            "columns": {name: c.name for name, c in columns.items() if c.name != name},
            "types": {name: column.declared for name, column in columns.items()},
            "strict": table.strict,
        }
        if not table.is_default or "." in table.name:
            options["schema"] = table.schema
        return options


def is_parsed_by_query(source: Source, cells: pl.Series) -> bool:
    """Whether the numbers in these cells are read as a query reads text, and not cleaned."""
    if not isinstance(source, DatabaseSource) or cells.name in source.numeric:
        return False
    is_asked = source.options.decimal_mark == "comma" or source.options.percent
    return cells.dtype == pl.String and not is_asked
