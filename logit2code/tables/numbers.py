"""Numbers as people write them. A missing one is null, and a word in its place is infinity."""

import math
import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

import polars as pl

Mark: TypeAlias = Literal["point", "comma"]
MARKS: tuple[Mark, Mark] = ("point", "comma")

# "-" and "none" are not here, since they often stand for zero.
MISSING_MARKERS = ["", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "?", ".", r"\n"]
FLAGS = {"true": 1.0, "false": 0.0}
LETTER_FLAGS = {"t": "true", "f": "false"}  # as PostgreSQL writes them, so in lower case only
ERROR_VALUE = re.compile(r"#[¡¿]?[A-ZÀ-ÞА-Я]{3,}(/0)?[!?]|Err:\d{3}")  # such as #REF! or #WERT!
# A number under either decimal mark, but not the same one.
EITHER_MARK = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"
# What a spreadsheet can hold as a number without changing it: not 007, nor 16 digits.
SHEET_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")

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


def is_marker(text: str) -> bool:
    return text.strip().lower() in MISSING_MARKERS


def flag_key(text: str) -> str:
    return LETTER_FLAGS.get(text.strip(), text.strip().lower())


def are_numbers(cells: Sequence[str]) -> list[bool]:
    """Whether each is a number under one decimal mark or the other."""
    text = pl.Series(cells, dtype=pl.String)
    point, comma = (parse(text, mark).is_finite().fill_null(False) for mark in MARKS)
    return (point | comma).to_list()


def is_unmistakable(numbers: pl.Series) -> pl.Series:
    """Whether each has a decimal mark and could be no list or version: 0,5 or -1,5 or 1.234,5."""
    return numbers.str.contains(r"^(?:0|[-−(]\d+)[.,]\d|\d[., '\xa0]\d{3}[.,]\d|[.,]\d+ ?[%\p{Sc}]")


def may_be_lists(cells: Sequence[str]) -> bool:
    """Whether a column's distinct cells read well as lists of codes, such as 2 and 1,3."""
    if not all(re.fullmatch(r"(0|[1-9]\d?)(,[1-9]\d?)?", cell) for cell in cells):
        return False
    lists = [[int(code) for code in cell.split(",")] for cell in cells]
    pairs = [codes for codes in lists if len(codes) == 2]
    firsts, seconds = {codes[0] for codes in lists}, {second for _, second in pairs}
    if seconds <= {5, 25, 75} or any(first == second for first, second in pairs):
        return False  # halves and quarters; and no list names a code twice
    return seconds <= firsts or all(0 < first < second for first, second in pairs)


def parse(text: pl.Series, mark: Mark, *, flags: bool = False) -> pl.Series:
    """Text as Float64. A percent sign is dropped; with `flags`, true is 1 and false is 0."""
    if mark == "comma":
        return _formatted(text, mark, flags)
    values = plain(text)
    rest = (values.is_null() & text.is_not_null()).arg_true()
    return values.scatter(rest, _formatted(text.gather(rest), mark, flags))


def _formatted(text: pl.Series, mark: Mark, flags: bool) -> pl.Series:
    cell, frame = pl.col("cell"), pl.LazyFrame({"cell": text.str.strip_chars()})
    readings: list[pl.Expr] = [
        pl.when(~cell.str.to_lowercase().is_in(MISSING_MARKERS)).then(math.inf)
    ]
    if flags:
        word = cell.replace(LETTER_FLAGS).str.to_lowercase()
        readings.insert(0, word.replace_strict(FLAGS, default=None, return_dtype=pl.Float64))
    if has_digits(text):  # compiling its patterns takes longer than reading a column of words
        frame, readings = _with_number(frame, mark), [pl.col("number"), *readings]
    return frame.select(pl.coalesce(readings)).collect().to_series().alias(text.name)


def has_digits(text: pl.Series) -> bool:
    return bool(text.str.contains(r"\d").any())


def _with_number(frame: pl.LazyFrame, mark: Mark) -> pl.LazyFrame:
    (pattern, groups), bare = _FORMS[mark], pl.col("bare")
    unsigned = (
        pl.col("cell")
        .str.replace_many(_LOOKALIKES)
        .str.replace(rf"^([+(-]?){_CURRENCY} *| *(?:%|{_CURRENCY})(\)?)$", "${1}${2}")
        .str.replace(r"^\((.+)\)$", "-${1}")
    )
    digits = bare.str.replace_all(groups, "").str.replace(",", ".", literal=True)
    number = pl.when(bare.str.contains(pattern)).then(digits.cast(pl.Float64, strict=False))
    return frame.with_columns(bare=unsigned).with_columns(number=number)
