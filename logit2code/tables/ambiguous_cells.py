"""Cells that could be read in two ways: what settles them, or the question to ask."""

from collections.abc import Mapping
from functools import cached_property
from shlex import quote

import polars as pl

from logit2code.errors import DataError
from logit2code.model.inputs import Input
from logit2code.sheet_text import NEVER_LEVELS
from logit2code.tables.data_rows import data_chunks
from logit2code.tables.numbers import (
    EITHER_MARK,
    Mark,
    is_unmistakable,
    may_be_lists,
    parse,
)
from logit2code.tables.source import Chunk, PlacedCell, Source
from logit2code.tables.tally import AMBIGUOUS, NOT_NUMBERS, NUMBERS, Tally

_MOST_CODES = 12  # a column with more distinct decimals than this holds measurements
_ROWS_SHOWN = 10_000


class CellEvidence:
    """What the rest of a file shows. It is looked at only when a column is in doubt."""

    def __init__(self, source: Source, tallies: Mapping[str, Tally] | None = None) -> None:
        self._source, self._known = source, tallies or {}

    def decimal_mark(self, tally: Tally, spec: Input | None = None) -> Mark:
        """The mark that the user gave or the column proves, or else the one that all signs show."""
        source, mark = self._source, tally.mark
        if source.options.decimal_mark:
            return source.options.decimal_mark
        if self.may_be_lists(tally, spec):
            levels = "" if spec else f", or --categorical {quote(tally.name)} for levels"
            raise DataError(
                f"Column {tally.name!r} has {tally.first['comma']}, which could be a number or a "
                f"list of codes; pass --decimal-mark comma for numbers{levels}."
            )
        if not tally.count(AMBIGUOUS):
            return mark or "point"
        if mark is None:
            mark = self._mark_of_file(tally)
            if spec and (trained := self._mark_of_training(tally, spec, mark)) != mark:
                mark = None if mark else trained
        if mark is None or (mark == "comma" and source.expects_point and tally.counts["1.234"]):
            raise DataError(
                f"Column {tally.name!r} has {tally.earliest(AMBIGUOUS)}, where the mark could set "
                "off decimals or thousands; pass --decimal-mark point or --decimal-mark comma."
            )
        thousands = tally.first.get("1,234" if mark == "point" else "1.234")
        if thousands and tally.mark is None:
            source.note(
                f"Read {thousands} in {tally.name!r} as thousands; --decimal-mark overrides that."
            )
        return mark

    def may_be_lists(self, tally: Tally, spec: Input | None = None) -> bool:
        """Whether `1,3` may stand for the codes 1 and 3, as in the answers to a survey."""
        if tally.mark != "comma" or self._source.options.decimal_mark:
            return False
        cells = self._cells(tally)
        if self._source.expects_point and "point" in self._marks_shown(tally.name):
            return (
                bool(cells.str.contains(r"^\d{1,3}(,[1-9]\d{0,2})?$").all())
                and not is_unmistakable(cells).any()
            )
        return (spec is None or spec.whole or spec.is_category) and may_be_lists(cells.to_list())

    def check_marker(self, name: str, cell: PlacedCell, *, suspect: bool = False) -> None:
        """Ask about a level such as NA, if it is `suspect` or marks missing numbers elsewhere."""
        if self._source.is_exact or cell.text in (*self._source.options.not_na, *NEVER_LEVELS):
            return
        users = [t.name for t in self._numeric if cell.text in t.markers and t.name != name]
        if users or (suspect and not self._source.quotes_text):
            elsewhere = f", as it is in {users[0]!r}" if users else ""
            raise DataError(
                f"Column {name!r} has {cell}, which could be a level or a missing value"
                f"{elsewhere}; pass --na {quote(cell.text)} if it is missing, or "
                f"--not-na {quote(cell.text)} if it is a level."
            )

    def _mark_of_file(self, tally: Tally) -> Mark | None:
        """The mark that the file's format and its measurements agree on."""
        source, shown = self._source, self._marks_shown(tally.name)
        if source.expects_point and not tally.counts["1,234"]:
            shown = shown | {"point"}
        if len(shown) != 1 or (source.expects_point and "comma" in shown):
            return None
        [mark], cells = shown, self._cells(tally)
        if not tally.counts["1.234" if mark == "point" else "1,234"]:
            return None if cells.str.contains(r"^\d{4,}$").any() else mark
        # No program writes the decimals 48.000 beside 950, and a stored number has no last zero.
        zeros = cells.filter(cells.str.contains(EITHER_MARK)).str.ends_with("0").any()
        bare = cells.str.contains(r"^[1-9]\d{0,2}$").any()
        return None if zeros and (bare or source.stores_numbers) else mark

    def _mark_of_training(self, tally: Tally, spec: Input, shown: Mark | None) -> Mark | None:
        """The mark that gives values like those in training. The two are a thousandfold apart."""
        if spec.usual_range is None or all(map(tally.counts.get, AMBIGUOUS)):
            return shown
        small: Mark = "point" if tally.counts["1.234"] else "comma"
        large: Mark = "comma" if small == "point" else "point"
        cells = self._cells(tally)
        size = parse(cells.filter(cells.str.contains(EITHER_MARK)), small).abs().median()
        if not isinstance(size, float):
            return shown
        low, high = spec.usual_range
        least, most = max(low, -high, 0) / 3, max(-low, high) * 3
        fits_small, fits_large = least <= size <= most, least <= size * 1000 <= most
        if fits_small != fits_large:
            return small if fits_small else large
        far_below = size * 30 < abs(spec.typical or 0)
        return None if far_below and shown == small else shown

    def _marks_shown(self, but: str) -> set[Mark]:
        """The marks of the other columns that hold measurements, and not codes or versions."""
        return {mark for name, mark in self._measured.items() if name != but}

    @cached_property
    def _measured(self) -> dict[str, Mark]:
        found = {}
        for tally in self._numeric:
            if tally.mark and self._first.cells[tally.name].dtype == pl.String:
                cells = self._cells(tally)
                many = cells.str.contains("[.,]").sum() > _MOST_CODES
                if (many or is_unmistakable(cells).any()) and not may_be_lists(cells.to_list()):
                    found[tally.name] = tally.mark
        return found

    def _cells(self, tally: Tally) -> pl.Series:
        """The column's distinct cells at the top of the file, and its first of each kind."""
        top = self._first.cells[tally.name].head(_ROWS_SHOWN).cast(pl.String)
        firsts = pl.Series([cell.text for cell in tally.first.values()], dtype=pl.String)
        cells = pl.concat([top, firsts]).drop_nulls().str.strip_chars().unique()
        return cells.filter(
            cells.str.contains(r"\d") & ~cells.is_in(self._source.markers.of(tally.name))
        )

    @cached_property
    def _first(self) -> Chunk:
        return next(data_chunks(self._source))

    @cached_property
    def _numeric(self) -> list[Tally]:
        """The columns of numbers, booleans or dates, where a marker can only be a missing value."""
        tallies = dict(self._known)
        for name in self._source.names:
            if name not in tallies and self._first.cells[name].dtype == pl.String:
                tallies[name] = Tally(name)
                tallies[name].add(self._first, self._source.markers.of(name))
        return [
            tally
            for tally in tallies.values()
            if tally.count(NUMBERS) > tally.count(NOT_NUMBERS)
            or (tally.count(("flag", "date")) and not tally.counts["word"])
        ]


def error_value(name: str, cell: PlacedCell) -> DataError:
    return DataError(
        f"Column {name!r} has the error {cell}; correct it, or read such cells as missing with "
        f"--na {quote(cell.text)}."
    )
