"""MySQL and MariaDB, through a cursor that leaves the rows on the server until they are read."""

import re

import polars as pl

from logit2code.databases.addresses import connecting, mysql_arguments
from logit2code.databases.connection import Column, Connection, DatabaseTable
from logit2code.extras import library

_TABLES = """
SELECT table_schema, table_name, table_schema <=> DATABASE() FROM information_schema.tables
WHERE table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')
"""
_COLUMNS = """
SELECT CAST(column_name AS CHAR), CAST(column_type AS CHAR) FROM information_schema.columns
WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position
"""
_READINGS: dict[str, tuple[str, pl.DataType]] = {
    r"(bigint.*unsigned|bit\(6[34]).*": ("{0} + 0", pl.UInt64()),
    r"((tiny|small|medium|big)?int|year|bit|decimal\((\d|1[0-5]),0)\b.*": (
        "CAST({0} AS SIGNED)",
        pl.Int64(),
    ),
    # The server sends a FLOAT rounded to six digits, but computes with all of them.
    r"(float|double|decimal\((\d|1[0-5]),).*": ("{0} + 0e0", pl.Float64()),
    r".*blob|geometry|point|linestring|polygon|(var)?binary.*": ("HEX({0})", pl.String()),
    r".*": ("CONVERT({0} USING utf8mb4)", pl.String()),
}


class MySql(Connection):
    dialect, double, _quote = "mysql", "({0} + 0e0)", "`"

    def __init__(self, address: str) -> None:
        pymysql = library("pymysql", "mysql")
        self._errors = (pymysql.Error,)
        with connecting("mysql", (*self._errors, OSError)):
            streaming = pymysql.cursors.SSCursor
            self._driver = pymysql.connect(
                **mysql_arguments(address), cursorclass=streaming, autocommit=True
            )
        self.rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        [[version]] = self.rows("SELECT VERSION()")
        self.engine = f"{'MariaDB' if 'MariaDB' in version else 'MySQL'} {version.split('-')[0]}"

    def tables(self) -> list[DatabaseTable]:
        return [DatabaseTable(schema, name, bool(own)) for schema, name, own in self.rows(_TABLES)]

    def columns(self, table: DatabaseTable) -> list[Column]:
        return [
            Column(
                name, kind, *next(v for k, v in _READINGS.items() if re.fullmatch(k, kind, re.S))
            )
            for name, kind in self.rows(_COLUMNS, table.schema, table.name)
        ]
