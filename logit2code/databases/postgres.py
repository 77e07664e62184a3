"""PostgreSQL, through ADBC, which streams a binary COPY as Arrow."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from logit2code.databases.addresses import connecting
from logit2code.databases.connection import Column, Connection, DatabaseTable
from logit2code.extras import library

_TABLES = """
SELECT n.nspname::TEXT, c.relname::TEXT, pg_table_is_visible(c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
"""
# A domain counts as the type beneath it.
_COLUMNS = """
WITH RECURSIVE types (place, name, type, modifier) AS (
    SELECT attnum, attname::TEXT, atttypid, atttypmod FROM pg_attribute
    WHERE attrelid = $1::TEXT::REGCLASS AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT place, name, typbasetype, typtypmod
    FROM types JOIN pg_type t ON t.oid = type WHERE typtype = 'd'
)
SELECT name, format_type(type, modifier)
FROM types JOIN pg_type t ON t.oid = type WHERE typtype <> 'd' ORDER BY place
"""
# Any other type is read as text, which strips the padding of CHAR(n) and keeps a long number whole.
_READINGS = {
    r"smallint|integer|bigint": "{0}::BIGINT",
    r"real|double precision|numeric\((\d|1[0-5]),[1-9]\d?\)": "{0}::FLOAT8",
    r"numeric\((\d|1[0-5]),0\)": "NULLIF({0}, 'NaN')::BIGINT",
    r"money": "{0}::NUMERIC::FLOAT8",
    r"boolean": "{0}::BOOLEAN",
}


class Postgres(Connection):
    dialect, double = "postgres", "CAST({0} AS FLOAT8)"
    _begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, after_scheme: str) -> None:
        self._errors = (library("pyarrow", "postgres").ArrowException, OSError)
        adbc = library("adbc_driver_postgresql.dbapi", "postgres")
        self._errors += (adbc.Error,)
        patience = f"{'&' if '?' in after_scheme else '?'}connect_timeout=10"
        patience *= "connect_timeout=" not in after_scheme
        with connecting("postgresql", self._errors):
            self._driver = adbc.connect(f"postgresql://{after_scheme}{patience}", autocommit=True)
        self._command("SET default_transaction_read_only = on; SET client_encoding = 'UTF8'")
        self._command("SET DateStyle = 'ISO'")
        [[version]] = self.rows("SELECT current_setting('server_version')")
        self.engine = f"PostgreSQL {version.split()[0]}"

    def tables(self) -> list[DatabaseTable]:
        return [DatabaseTable(*row) for row in self.rows(_TABLES)]

    def columns(self, table: DatabaseTable) -> list[Column]:
        found = self.rows(_COLUMNS, self.table_text(table))
        return [Column(name, declared, _reading(declared)) for name, declared in found]

    def _command(self, sql: str) -> None:
        with self._reporting(), self._cursor() as cursor:
            cursor.executescript(sql)

    def _batches(self, sql: str, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
        with self._cursor() as cursor:
            cursor.execute(sql)
            yield from map(pl.DataFrame, cursor.fetch_record_batch())

    def __del__(self) -> None:
        if hasattr(self, "_driver"):
            self._driver.close()


def _reading(declared: str) -> str:
    fitting = (sql for pattern, sql in _READINGS.items() if re.fullmatch(pattern, declared))
    return next(fitting, "{0}::TEXT")
