"""What every engine offers: its tables, their columns, and a query's rows in batches."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from logit2code.errors import DataError
from logit2code.phrases import listed

ARROW_BATCH_CELLS = 2_000_000
_CURSOR_BATCH_CELLS = 500_000  # each is a Python object


@dataclass(frozen=True)
class Column:
    name: str
    declared: str  # its type, as the engine's catalogue spells it
    reading: str = "{0}"  # SQL for the value that a scoring query sees in it
    dtype: pl.DataType | None = None  # where the driver does not say

    @property
    def is_padded(self) -> bool:
        """Whether it is a CHAR(n), which is read without its trailing spaces."""
        return bool(re.fullmatch(r"(n?char|character|bpchar) *(\(\d+\))?", self.declared, re.I))


@dataclass(frozen=True)
class DatabaseTable:
    schema: str
    name: str
    is_default: bool  # whether the name finds it without the schema
    strict: bool = False  # a STRICT table of SQLite

    def __str__(self) -> str:
        return self.name if self.is_default else f"{self.schema}.{self.name}"


class Connection(ABC):
    """Between queries it holds no lock, so that training keeps no writer waiting."""

    dialect: str
    engine: str  # its name and version
    double = "CAST({0} AS DOUBLE)"
    _errors: tuple[type[BaseException], ...]
    _driver: Any
    _quote = '"'
    _begin = "BEGIN"

    @abstractmethod
    def tables(self) -> list[DatabaseTable]:
        """Views too."""

    @abstractmethod
    def columns(self, table: DatabaseTable) -> list[Column]: ...

    def find(self, name: str | None) -> DatabaseTable:
        """By its name, exactly or else in any letter case. With no name, the only one."""
        tables = self.tables()
        found = tables
        for key in (str, str.casefold) if name else ():
            found = [t for t in tables if key(name or "") in map(key, _spellings(t))]
            if found:
                break
        if len(found) == 1:
            return found[0]
        if not tables:
            raise DataError("The database has no table that this user can see; check the address.")
        lead = f"The database has {'several tables' if found else 'no table'}"
        lead += f" named {name!r}" if name else ""
        raise DataError(f"{lead}; give --table one of {listed(sorted(map(str, found or tables)))}.")

    def quote(self, name: str) -> str:
        return self._quote + name.replace(self._quote, self._quote * 2) + self._quote

    def table_text(self, table: DatabaseTable) -> str:
        return f"{self.quote(table.schema)}.{self.quote(table.name)}"

    def batches(self, columns: Sequence[Column], source: str) -> Iterator[pl.DataFrame]:
        """These columns of `source`, which is a table or a subquery in brackets."""
        values = ", ".join(
            f"{column.reading.format('r.' + self.quote(column.name))} AS c{place}"
            for place, column in enumerate(columns)
        )
        with self._reporting():
            for frame in self._batches(f"SELECT {values} FROM {source} AS r", columns):
                frame.columns = [column.name for column in columns]
                yield frame

    def rows(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self._reporting(), closing(self._cursor()) as cursor:
            cursor.execute(sql, *[parameters] * bool(parameters))
            return list(cursor.fetchall())

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """The queries inside it all see the same rows."""
        self._command(self._begin)
        try:
            yield
        finally:
            with suppress(DataError):  # the first error says more
                self._command("ROLLBACK")

    def _command(self, sql: str) -> None:
        self.rows(sql)

    def _cursor(self) -> Any:
        return self._driver.cursor()

    def _batches(self, sql: str, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
        schema = {f"c{place}": column.dtype for place, column in enumerate(columns)}
        with closing(self._cursor()) as cursor:
            cursor.execute(sql)
            while rows := cursor.fetchmany(max(_CURSOR_BATCH_CELLS // len(columns), 1)):
                yield pl.DataFrame(rows, schema, orient="row", strict=False)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            said = str(error).strip().partition("\n")[0][:400].rstrip(".")
            raise DataError(f"The {self.dialect} database answered: {said}.") from None


def _spellings(table: DatabaseTable) -> tuple[str, str]:
    return str(table), f"{table.schema}.{table.name}"
