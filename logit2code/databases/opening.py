"""From an address or a file to the connection of its engine."""

from pathlib import Path

from logit2code.databases.addresses import SERVERS, scheme_of
from logit2code.databases.connection import Connection
from logit2code.databases.duckdb_file import DuckDbFile
from logit2code.databases.mysql import MySql
from logit2code.databases.postgres import Postgres
from logit2code.databases.sqlite_file import SqliteFile
from logit2code.errors import DataError


def connect(address: str) -> Connection:
    scheme, rest = scheme_of(address), address.partition("://")[2]
    if scheme in ("sqlite", "duckdb"):
        return connect_file(Path(rest.removeprefix("/")), scheme)
    if scheme not in SERVERS:
        raise DataError(
            f"Cannot read from a {scheme} address; give a file, or an address that starts with "
            "postgresql:// or mysql://."
        )
    return Postgres(rest) if SERVERS[scheme] == "postgres" else MySql(address)


def connect_file(path: Path, dialect: str) -> Connection:
    return SqliteFile(path) if dialect == "sqlite" else DuckDbFile(path)
