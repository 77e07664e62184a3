"""From a path or an address to the reader of its kind."""

import os
from collections.abc import Iterable
from pathlib import Path

from logit2code.databases.addresses import scheme_of
from logit2code.databases.opening import connect, connect_file
from logit2code.errors import DataError
from logit2code.tables.database import DatabaseSource
from logit2code.tables.delimited import Delimited
from logit2code.tables.formats import file_format
from logit2code.tables.options import DEFAULTS, ReadOptions
from logit2code.tables.parquet import Parquet, is_many_files
from logit2code.tables.source import Source
from logit2code.tables.stata_spss_sas import Labelled

_DATABASES = ("address", "sqlite", "duckdb")


def open_source(
    place: str | os.PathLike[str], options: ReadOptions = DEFAULTS, wanted: Iterable[str] = ()
) -> Source:
    """The table in a file, a folder or a database. The `wanted` names help to find the header."""
    kind, path, wanted = _kind(place, options), Path(place), list(wanted)
    if kind in _DATABASES:
        connection = connect(str(place)) if kind == "address" else connect_file(path, kind)
        return DatabaseSource(connection, options)
    if options.table is not None:
        raise DataError(f"{path} is not a database; leave --table out.")
    if kind in ("text", "gzip"):
        return Delimited(path, options, wanted, gzipped=kind == "gzip")
    if kind == "xlsx":
        from logit2code.tables.xlsx import Sheet

        return Sheet(path, options, wanted)
    return Parquet(path, options) if kind == "parquet" else Labelled(path, options, kind)


def is_database(place: str | os.PathLike[str], options: ReadOptions = DEFAULTS) -> bool:
    return _kind(place, options) in _DATABASES


def _kind(place: str | os.PathLike[str], options: ReadOptions) -> str:
    if scheme_of(place):
        return "address"
    return "parquet" if is_many_files(Path(place)) else file_format(Path(place), options.encoding)
