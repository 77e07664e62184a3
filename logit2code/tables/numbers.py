"""Numbers as people write them. A missing one is null, and a word in its place is infinity."""

import math
from typing import Literal, TypeAlias

import polars as pl

Mark: TypeAlias = Literal["point", "comma"]
MARKS: tuple[Mark, Mark] = ("point", "comma")

# "-" and "none" are not here, since they often stand for zero.
MISSING_MARKERS = ["", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "?", ".", r"\n"]
FLAGS = {"true": 1.0, "false": 0.0}

_LOOKALIKES = dict(
    zip("０１２３４５６７８９．，％－−\xa0\u202f\u2009’", "0123456789.,%--   '", strict=True)
)
_CURRENCY = r"(?:(?:US|R|A|C|HK)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|kr|zł|元|円)"


def _pattern(decimal: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return rf"^[+-]?(?:(?:\d+|{grouped})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][+-]?\d+)?$"


_FORMS: dict[Mark, tuple[str, str]] = {
    "point": (_pattern(r"\.", ","), "[, ']"),
    "comma": (_pattern(",", r"\."), "[. ']"),
}


def plain(text: pl.Series) -> pl.Series:
    """The cells that are finite numbers as a program writes them, and null for the others."""
    values = text.cast(pl.Float64, strict=False)
    return values if math.isfinite(values.sum()) else values.set(~values.is_finite(), None)


def is_missing(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING_MARKERS).fill_null(True)


def parse(text: pl.Series, mark: Mark, *, flags: bool = False) -> pl.Series:
    """Text as Float64. A percent sign is dropped; with `flags`, true is 1 and false is 0."""
    if mark == "comma":
        return _formatted(text, mark, flags)
    values = plain(text)
    rest = (values.is_null() & text.is_not_null()).arg_true()
    return values.scatter(rest, _formatted(text.gather(rest), mark, flags))


def _formatted(text: pl.Series, mark: Mark, flags: bool) -> pl.Series:
    pattern, groups = _FORMS[mark]
    cell, bare = pl.col("cell"), pl.col("bare")
    unsigned = (
        cell.str.replace_many(_LOOKALIKES)
        .str.replace(rf"^([+(-]?){_CURRENCY} *| *(?:%|{_CURRENCY})(\)?)$", "${1}${2}")
        .str.replace(r"^\((.+)\)$", "-${1}")
    )
    digits = bare.str.replace_all(groups, "").str.replace(",", ".", literal=True)
    number = pl.when(bare.str.contains(pattern)).then(digits.cast(pl.Float64, strict=False))
    lower = cell.str.to_lowercase()
    flag = lower.replace_strict(FLAGS, default=None) if flags else pl.lit(None, pl.Float64)
    word = pl.when(~lower.is_in(MISSING_MARKERS)).then(math.inf)
    frame = pl.LazyFrame({"cell": text.str.strip_chars()}).with_columns(bare=unsigned)
    return frame.select(pl.coalesce(number, flag, word)).collect().to_series().alias(text.name)
