"""The columns of a training file that would be no use as inputs."""

import re

import polars as pl

from logit2code.model.definition import MAX_LEVELS
from logit2code.model.id_like import is_id_like, is_prose, name_words, names_a_quantity
from logit2code.tables.cells import as_levels, as_numbers
from logit2code.tables.markers import blanked
from logit2code.tables.tally import NOT_NUMBERS, NUMBERS, Tally

_NAMES_A_DATE = re.compile(r"(?<!\bto )\b(date|datetime|timestamp|dob)\b|(datum|birthdate)\b")
_MAY_NAME_A_DATE = re.compile(
    r"\b(at|on|dt|ts|day|time|month|since|start|end|due|born|birth|birthday|expiry|maturity|[a-z]{3,}ed"
    r"|admission|discharge|visit|signup|fecha|[a-z]+date)$"
)
_RECENT_DAYS = 36_526, 49_310  # the years 2000 to 2034, as a spreadsheet counts them
_DAYS, _UNIX_SECONDS = (10_000, 60_000), (6e8, 2.2e9)


def why_unfit(tally: Tally, sample: pl.Series, na: tuple[str, ...]) -> str | None:
    """The reason, if there is one. The `sample` is the column's first block."""
    numbers, others = tally.count(NUMBERS), tally.count(NOT_NUMBERS)
    if not numbers + others:
        return "empty"
    if tally.counts["date"] > (numbers + others) / 2:
        return "dates"
    levels, counts = list(tally.words), list(tally.words.values())
    reason = "free text" if is_prose(levels) else "id-like"
    if len(levels) > MAX_LEVELS:
        return reason
    if not numbers:
        return reason if is_id_like(tally.name, levels, counts) else None
    cells = blanked(sample, na)
    if numbers <= others or tally.is_padded:
        values = as_levels(cells).drop_nulls()
    else:
        whole = numbers == tally.counts["number"]
        if not whole and not (tally.mark and _may_be_dated(tally.name) | _has_zeros(cells)):
            return None
        values = as_numbers(cells, tally.mark or "point")
        values = values.filter(values.is_finite())
        if len(values) and _are_serial_dates(tally.name, values):
            return "dates"
    distinct, rows = values.alias("value").value_counts()
    return reason if is_id_like(tally.name, distinct.to_numpy(), rows.to_numpy()) else None


def _may_be_dated(name: str) -> bool:
    words = name_words(name)
    return bool(_NAMES_A_DATE.search(words) or _MAY_NAME_A_DATE.search(words))


def _has_zeros(cells: pl.Series) -> bool:
    """Whether the first cells are whole numbers, written as pandas does beside a missing value."""
    return cells.dtype != pl.String or bool(cells.head(50).str.contains(r"[.,]0+\s*$|^\D*$").all())


def _are_serial_dates(name: str, values: pl.Series) -> bool:
    """Days or seconds since some epoch, or digits such as 20240131."""
    if _NAMES_A_DATE.search(name_words(name)) and (values > 10_000).all():
        return True
    if names_a_quantity(name) or (values % 100 == 0).all():
        return False
    seconds = any((values / unit).is_between(*_UNIX_SECONDS).all() for unit in (1, 1e3, 1e6, 1e9))
    if _may_be_dated(name) and (seconds or values.is_between(*_DAYS).all()):
        return True
    if values.n_unique() < 10 or (values != values.floor()).any():
        return False
    if values.is_between(19000101, 21000101).all():
        digits = values.cast(pl.Int64).cast(pl.String)
        return not digits.str.to_date("%Y%m%d", strict=False).null_count()
    return bool(values.is_between(*_RECENT_DAYS).all())
