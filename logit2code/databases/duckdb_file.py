"""A DuckDB file, read as Arrow."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from logit2code.databases.connection import ARROW_BATCH_CELLS, Column, Connection, DatabaseTable
from logit2code.extras import library

_TABLES = """
SELECT table_schema, table_name, table_schema = current_schema() FROM information_schema.tables
WHERE table_catalog = current_database()
"""
_PLAIN = r"U?(TINY|SMALL|BIG)INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL\([\d,]+\)|BOOLEAN|DATE|TIMESTAMP"


class DuckDbFile(Connection):
    dialect = "duckdb"

    def __init__(self, path: Path) -> None:
        duckdb = library("duckdb", "duckdb")
        self._errors = (duckdb.Error, library("pyarrow", "duckdb").ArrowException, OSError)
        self.engine = f"DuckDB {duckdb.__version__}"
        self._open = partial(duckdb.connect, str(path.resolve()), read_only=True)

    def tables(self) -> list[DatabaseTable]:
        return [DatabaseTable(*row) for row in self.rows(_TABLES)]

    def table_text(self, table: DatabaseTable) -> str:
        # A schema may have the name of the file, which is the catalogue's.
        [[catalogue]] = self.rows("SELECT current_database()")
        return f"{self.quote(catalogue)}.{super().table_text(table)}"

    def columns(self, table: DatabaseTable) -> list[Column]:
        return [
            Column(name, declared, "{0}" if re.fullmatch(_PLAIN, declared) else "{0}::VARCHAR")
            for name, declared, *_ in self.rows(f"DESCRIBE {self.table_text(table)}")
        ]

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        # An open file cannot be written to.
        with self._reporting(), self._open():
            yield

    def _cursor(self) -> Any:
        return self._open()

    def _batches(self, sql: str, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
        with self._cursor() as cursor:
            reader = cursor.sql(sql).to_arrow_reader(max(ARROW_BATCH_CELLS // len(columns), 1))
            yield from map(pl.DataFrame, reader)
