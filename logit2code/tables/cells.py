"""One column of cells as numbers or as levels."""

import math
from collections.abc import Sequence

import polars as pl

from logit2code.databases.declared_types import NUMBER_IN_TEXT
from logit2code.errors import DataError
from logit2code.sheet_text import MISSING_WORDS, NEVER_LEVELS
from logit2code.tables.numbers import (
    FLAGS,
    LETTER_FLAGS,
    MISSING_MARKERS,
    Mark,
    parse,
    plain,
)
from logit2code.tables.options import Percent
from logit2code.tables.source import Source

_NO_DOCUMENT = ("", *MISSING_WORDS)  # and no other marker, as a message may well be just "?"


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        raise DataError(
            f"Column {column.name!r} holds {column.dtype.base_type()} values, which are neither "
            "numbers nor text; leave it out."
        )
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def as_levels(column: pl.Series) -> pl.Series:
    """Trimmed, with accents composed, and null for a missing value."""
    text = as_text(column)
    distinct = text.drop_nulls().unique()
    tidied = distinct.str.strip_chars().str.normalize("NFC").replace(["", *NEVER_LEVELS], None)
    changed = distinct.ne_missing(tidied)
    return text.replace(distinct.filter(changed), tidied.filter(changed)) if changed.any() else text


def as_documents(column: pl.Series, source: Source) -> pl.Series:
    """Free text as it stands, and null for a missing document."""
    text = as_text(column)
    if source.has_empty_cases:  # its format has a missing value of its own
        return text
    missing = [marker for marker in _NO_DOCUMENT if marker not in source.options.not_na]
    return text.replace(missing, None)


def as_numbers(
    column: pl.Series, mark: Mark, percent: Percent | None = None, *, flags: bool = False
) -> pl.Series:
    """Float64: null where a number is missing, and infinity where something else stands."""
    if column.dtype.is_integer() or column.dtype.is_float():
        return column.cast(pl.Float64).fill_nan(None)
    text, mark = as_text(column), mark if column.dtype == pl.String else "point"
    if (values := all_plain(text, mark)) is not None:
        return values
    values = parse(text, mark, flags=flags)
    if percent != "number" and (signed := has_percent(text)).any():
        # Moving the decimal point gives the very number that a file of fractions would hold.
        moved = (values.cast(pl.String) + "e-2").cast(pl.Float64, strict=False)
        fraction = moved.zip_with(moved.is_not_null(), values / 100)
        values = fraction.zip_with(signed, values)
    return values.alias(column.name)


def without_codes(
    values: pl.Series, source: Source, mark: Mark, further: Sequence[str] = ()
) -> pl.Series:
    """A column's numbers, with null for those that are markers of a missing value."""
    read: list[float | None] = []
    if markers := source.markers.of(values.name):
        read = as_numbers(pl.Series(markers), mark, source.options.percent).to_list()
    return source.markers.without_codes(values, read, further)


def as_query_numbers(text: pl.Series, *, flags: bool = False) -> pl.Series:
    """Like `as_numbers`, but with no more cleaning than a scoring query does."""
    cell = pl.col("cell")
    word = cell.str.to_lowercase()
    number = pl.when(cell.str.contains(NUMBER_IN_TEXT)).then(cell.cast(pl.Float64, strict=False))
    flag = word.replace(LETTER_FLAGS).replace_strict(
        FLAGS if flags else {}, default=None, return_dtype=pl.Float64
    )
    other = pl.when(~word.is_in(MISSING_MARKERS)).then(math.inf)
    frame = pl.DataFrame({"cell": text.str.strip_chars(" ")})
    return frame.select(pl.coalesce(number, flag, other)).to_series().alias(text.name)


def all_plain(column: pl.Series, mark: Mark) -> pl.Series | None:
    """The numbers, in the usual case that a program wrote them all, and nothing is left to ask."""
    if column.dtype != pl.String or mark != "point":
        return None
    values = plain(column)
    return values if values.null_count() == column.null_count() else None


def has_percent(text: pl.Series) -> pl.Series:
    return text.str.contains("[%％]").fill_null(False)
