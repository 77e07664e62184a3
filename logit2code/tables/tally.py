"""What a column holds, counted a chunk at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import polars as pl

from logit2code.model.definition import MAX_LEVELS
from logit2code.tables.cells import as_text, has_percent
from logit2code.tables.markers import blanked
from logit2code.tables.numbers import (
    EITHER_MARK,
    ERROR_VALUE,
    FLAGS,
    LETTER_FLAGS,
    MARKS,
    Mark,
    has_digits,
    parse,
    plain,
)
from logit2code.tables.source import Chunk, PlacedCell

Kind: TypeAlias = Literal[
    "number",  # the same under either decimal mark
    "point",  # a number only with a decimal point
    "comma",
    "1.234",  # a number under either mark, but not the same one
    "1,234",
    "marker",  # NA and the like
    "flag",
    "date",
    "word",
    # A word may be one of these besides.
    "error",  # #REF!
    "long",
    # A number may be one of these besides.
    "percent",
    "padded",  # 007
]
NUMBERS: tuple[Kind, ...] = ("number", "point", "comma", "1.234", "1,234")
AMBIGUOUS: tuple[Kind, ...] = ("1.234", "1,234")
NOT_NUMBERS: tuple[Kind, ...] = ("flag", "date", "word")
LONGEST_LEVEL = 1_000

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?[- ]?{_MONTH}[- ,]*\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}|\d{{4}}年\d\d?月\d\d?日)"
    r"(?:[T ,]+\d\d?:\d\d.*)?$"
)


@dataclass
class Tally:
    name: str
    counts: Counter[Kind] = field(default_factory=Counter)
    first: dict[Kind, PlacedCell] = field(default_factory=dict)
    words: Counter[str] = field(default_factory=Counter)  # no longer added to past MAX_LEVELS
    markers: dict[str, PlacedCell] = field(default_factory=dict)  # the first of each spelling
    currencies: set[str] = field(default_factory=set)

    def count(self, kinds: Iterable[Kind]) -> int:
        return sum(self.counts[kind] for kind in kinds)

    def earliest(self, kinds: Iterable[Kind]) -> PlacedCell:
        return min((self.first[k] for k in kinds if k in self.first), key=lambda cell: cell.line)

    @property
    def mark(self) -> Mark | None:
        """The decimal mark that most of its own cells prove."""
        return max(MARKS, key=self.counts.__getitem__) if self.count(MARKS) else None

    @property
    def is_padded(self) -> bool:
        return bool(self.counts["padded"]) and self.count(NUMBERS) == self.counts["number"]

    def add(self, chunk: Chunk, na: tuple[str, ...]) -> None:
        column = blanked(chunk.cells[self.name], na)
        if column.dtype.is_numeric():
            values = column.cast(pl.Float64)
            self._record("number", values.is_finite(), chunk)
            self._record("word", values.is_infinite(), chunk)
        elif column.dtype == pl.Boolean:
            self._record("flag", column.is_not_null(), chunk)
        elif column.dtype.is_temporal():
            self._record("date", column.is_not_null(), chunk)
        else:
            self._add_text(as_text(column), chunk)

    def _add_text(self, text: pl.Series, chunk: Chunk) -> None:
        values = plain(text)
        if values.null_count() > text.null_count():
            text = text.str.strip_chars()
            values = plain(text)
        if values.null_count() < len(values):
            self._add_plain(text, values.is_not_null(), chunk)
        if values.null_count() > text.null_count():
            repeats = 1 if chunk.repeats is None else chunk.repeats
            rows = pl.DataFrame({"text": text, "line": chunk.lines, "len": repeats})
            self._add_formatted(rows.filter(values.is_null() & text.is_not_null()), chunk.unit)

    def _add_plain(self, text: pl.Series, is_plain: pl.Series, chunk: Chunk) -> None:
        if self.mark == "point":  # these cells could tell no more
            self._record("point", is_plain, chunk)
            return
        dotted = is_plain & text.str.contains(".", literal=True)
        self._record("number", is_plain & ~dotted, chunk)
        if dotted.any():
            either = dotted & text.str.contains(EITHER_MARK)
            self._record("1.234", either, chunk)
            self._record("point", dotted & ~either, chunk)
        else:
            self._record("padded", is_plain & text.str.contains(r"^0\d"), chunk)

    def _add_formatted(self, rest: pl.DataFrame, unit: str) -> None:
        distinct = rest.group_by("text", maintain_order=True).agg(pl.first("line"), pl.sum("len"))
        text = distinct["text"]
        as_point, has_numbers = parse(text, "point"), has_digits(text)
        as_comma = parse(text, "comma") if has_numbers else as_point
        point, comma = as_point.is_finite().fill_null(False), as_comma.is_finite().fill_null(False)
        either = point & comma & (as_point != as_comma)
        flag = text.replace(LETTER_FLAGS).str.to_lowercase().is_in(list(FLAGS))
        date = text.str.contains(_DATE) if has_numbers else pl.repeat(False, len(text), eager=True)
        word = as_point.is_not_null() & ~point & ~comma
        kinds: dict[Kind, pl.Series] = {
            "number": point & comma & ~either,
            "point": point & ~comma,
            "comma": comma & ~point,
            "1.234": either & text.str.contains(".", literal=True),
            "1,234": either & ~text.str.contains(".", literal=True),
            "marker": as_point.is_null() & (text != ""),
            "flag": flag,
            "date": word & date,
            "word": word & ~flag & ~date,
            "error": text.str.contains(f"^(?:{ERROR_VALUE.pattern})$"),
            "long": text.str.len_chars() > LONGEST_LEVEL,
            "percent": (point | comma) & has_percent(text),
        }
        for kind, found in kinds.items():
            if found.any():
                rows = distinct.filter(found)
                self.counts[kind] += int(rows["len"].sum())
                self.first.setdefault(kind, PlacedCell(rows["line"][0], rows["text"][0], unit))
        for marker, line, _ in distinct.filter(kinds["marker"]).rows():
            self.markers.setdefault(marker, PlacedCell(line, marker, unit))
        if len(numbers := text.filter(point | comma)):
            self.currencies.update(numbers.str.extract(r"(\p{Sc})").drop_nulls().unique())
        if len(self.words) <= MAX_LEVELS:
            words = distinct.filter(~point & ~comma & (text != ""))
            for level, count in zip(words["text"].str.normalize("NFC"), words["len"], strict=True):
                self.words[level] += count

    def _record(self, kind: Kind, found: pl.Series, chunk: Chunk) -> None:
        if count := int((found if chunk.repeats is None else chunk.repeats.filter(found)).sum()):
            self.counts[kind] += count
            if kind not in self.first:
                self.first[kind] = chunk.first(self.name, found)
