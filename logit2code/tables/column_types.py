"""Deciding what each column of a training file is, or asking where the file does not say."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from shlex import quote
from typing import Literal

import polars as pl

from logit2code.errors import DataError
from logit2code.tables.ambiguous_cells import CellEvidence, error_value
from logit2code.tables.cells import (
    as_documents,
    as_levels,
    as_numbers,
    as_query_numbers,
    as_text,
    without_codes,
)
from logit2code.tables.database import DatabaseSource, is_parsed_by_query
from logit2code.tables.header import likeness
from logit2code.tables.left_out_columns import why_unfit
from logit2code.tables.numbers import LETTER_FLAGS, Mark
from logit2code.tables.source import Chunk, Source
from logit2code.tables.tally import LONGEST_LEVEL, NOT_NUMBERS, NUMBERS, Kind, Tally

_AMOUNT = re.compile(r"^\d[\d.,]*(?=\s*[^\W\d]+$)")
_LARGEST_EXACT_CODE = 2**53


@dataclass(frozen=True)
class ColumnType:
    """How one column's cells become values. A code is a number that names a level or a class."""

    name: str
    kind: Literal["number", "code", "flag", "text", "exact text", "document"]
    mark: Mark = "point"
    spellings: Mapping[str, str | None] = field(default_factory=dict)

    def read(self, chunk: Chunk, source: Source) -> pl.Series:
        options = source.options
        cells = source.markers.without(chunk.cells[self.name])
        if self.kind == "document":
            return as_documents(cells, source)
        if self.kind == "exact text":
            return as_text(cells).replace("", None)
        if self.kind == "text":
            levels = as_levels(cells)
            return levels.replace(dict(self.spellings)) if self.spellings else levels
        if self.kind != "flag" and is_parsed_by_query(source, cells):
            values = self._plain_numbers(cells, chunk)
        else:
            values = as_numbers(cells, self.mark, options.percent, flags=self.kind == "flag")
        if self.kind == "flag":
            return values.cast(pl.Boolean)
        values = without_codes(values, source, self.mark)
        if self.kind == "code" and (inexact := values.abs() >= _LARGEST_EXACT_CODE).any():
            raise DataError(
                f"Column {self.name!r} has {chunk.first(self.name, inexact)}, which is too long "
                "for a numeric code; put a letter before each code, or leave the column out."
            )
        return values

    def _plain_numbers(self, cells: pl.Series, chunk: Chunk) -> pl.Series:
        values = as_query_numbers(cells)
        if (unread := values.is_infinite()).any():
            row = unread.arg_true()[0]
            raise DataError(
                f"Column {self.name!r} has {cells[row]!r:.40} on {chunk.unit} {chunk.lines[row]}, "
                "which a query cannot read as a number; correct it, or train on a view that "
                "converts the column."
            )
        return values


class Inference:
    def __init__(
        self,
        source: Source,
        tallies: Mapping[str, Tally],
        sample: Chunk,
        distinct_cells: Callable[[str], pl.Series],
    ) -> None:
        self._distinct_cells = distinct_cells
        self._source, self._tallies, self._sample = source, tallies, sample
        self._options, self._evidence = source.options, CellEvidence(source, tallies)

    def column(self, name: str, *, categorical: bool = False, numeric: bool = False) -> ColumnType:
        source = self._source
        is_text = self._sample.cells[name].dtype == pl.String
        if not (categorical and is_text) or numeric or self._options.case == "merge":
            return self._column(name, categorical, numeric)
        if isinstance(source, DatabaseSource) and name in source.textual:
            return ColumnType(name, "text")
        column = self._column(name, categorical, numeric)
        if column.kind != "code" or (isinstance(source, DatabaseSource) and name in source.numeric):
            return column
        return self._unless_codes_merge(column)

    def _unless_codes_merge(self, column: ColumnType) -> ColumnType:
        """250.1 and 250.10 are one number, but two diagnoses."""
        cells = as_levels(self._source.markers.without(self._distinct_cells(column.name))).unique()
        values = as_numbers(cells, column.mark, self._options.percent)
        codes = pl.DataFrame({"value": values, "cell": cells}).drop_nulls()
        twins = codes.filter(codes["value"].is_duplicated()).sort("value", "cell")["cell"]
        if twins.is_empty():
            return column
        if self._options.case == "keep":
            return ColumnType(column.name, "text")
        raise DataError(
            f"Column {column.name!r} has both {twins[0]!r:.40} and {twins[1]!r:.40}, which are the "
            "same number; pass --case merge to make them one level, or --case keep for two."
        )

    def _column(self, name: str, categorical: bool, numeric: bool = False) -> ColumnType:
        tally = self._tallies[name]
        numbers, others = tally.count(NUMBERS), tally.count(NOT_NUMBERS)
        if self._is_flag(tally) and not (categorical and tally.words.keys() & LETTER_FLAGS):
            return ColumnType(name, "flag")
        if categorical and self._evidence.may_be_lists(tally):
            return ColumnType(name, "text")
        if not numeric and (numbers < others or (categorical and others)):
            return ColumnType(name, "text")
        if not numeric and not others and tally.is_padded:
            if not categorical:
                self._source.note(
                    f"Read {name!r} as levels, since {tally.first['padded']} has a leading zero; "
                    f"--numeric {quote(name)} reads it as numbers."
                )
            return ColumnType(name, "text")
        mark = self._evidence.decimal_mark(tally)
        self._check_numbers(tally, mark)
        return ColumnType(name, "code" if categorical else "number", mark)

    def as_input(self, column: ColumnType) -> ColumnType:
        """The column with levels that differ only by case merged, kept or asked about."""
        if self._source.is_exact and self._options.case != "merge":
            return self._as_it_stands(column)
        if column.kind != "text":
            return column
        tally = self._tallies[column.name]
        self._check_levels(tally)
        for cell in tally.markers.values():
            self._evidence.check_marker(column.name, cell)
        cells = as_text(self._sample.cells[column.name])
        if (cells.str.strip_chars().replace("", None) != cells).any():
            self._source.note(
                "Trimmed the spaces around levels; the exports match levels exactly, so give them "
                "trimmed text."
            )
        words = self._tallies[column.name].words
        if len(words) > 5 and len({_AMOUNT.sub("", word) for word in words}) == 1:
            self._source.note(
                f"Read {column.name!r} as {len(words):,} levels such as {next(iter(words))!r:.40}; "
                "remove the unit to use it as a number."
            )
        if self._options.case == "keep":
            return column
        spellings = _commonest_spellings(self._tallies[column.name].words)
        if spellings and self._options.case is None:
            rare, usual = next(iter(spellings.items()))
            how = "case" if rare.casefold() == usual.casefold() else "spacing or punctuation"
            raise DataError(
                f"Column {column.name!r} has both {usual!r:.40} and {rare!r:.40}, which differ "
                f"only by {how}; pass --case merge to make them one level, or --case keep for two."
            )
        if spellings:
            self._source.note(
                f"Merged the spellings in {column.name!r}; the exports match only the commonest."
            )
        return ColumnType(column.name, "text", spellings=spellings)

    def _as_it_stands(self, column: ColumnType) -> ColumnType:
        """A query compares text exactly, and takes no word for a boolean."""
        cells = self._sample.cells[column.name]
        if column.kind != "text" and not (column.kind == "flag" and cells.dtype == pl.String):
            return column
        levels = Counter(dict(as_text(cells).drop_nulls().alias("level").value_counts().rows()))
        for rare, usual in list(_commonest_spellings(levels).items())[:1]:
            self._source.note(
                f"{column.name!r} has both {usual!r:.40} and {rare!r:.40}, which stay two levels, "
                "as they are to a query; to merge them, train on a view that does."
            )
        return ColumnType(column.name, "exact text")

    def target(self, name: str, *, categorical: bool) -> ColumnType:
        """Yes, yes and YES are one class. NA is none, unless it is one among many words."""
        tally = self._tallies[name]
        if not categorical and 0 < tally.count(NOT_NUMBERS) <= tally.count(NUMBERS):
            self._check_numbers(tally, tally.mark or "point")
        column = self._column(name, categorical or not self._is_flag(tally))
        if column.kind != "text":
            return column
        self._check_levels(tally)
        spellings: dict[str, str | None] = {}
        if self._options.case != "keep":
            spellings.update(_commonest_spellings(tally.words))
        markers = [word for word in tally.markers if word not in self._options.not_na]
        many = len(tally.words.keys() - spellings.keys() - set(markers)) > 2
        if many and "NA" in markers and not categorical:
            self._evidence.check_marker(name, tally.markers["NA"])
            markers.remove("NA")
        if markers and not categorical:
            spellings.update(dict.fromkeys(markers))
            self._source.note(
                f"Read {markers[0]!r} in {name!r} as no target; --categorical {quote(name)} makes "
                "it a class."
            )
        classes = {word: count for word, count in tally.words.items() if word not in spellings}
        if len(classes) > 2 and classes[rare := min(classes, key=classes.__getitem__)] < 10:
            self._source.note(
                f"{name!r} has {len(classes):,} classes, and only {classes[rare]} of the rows hold "
                f"{rare!r:.40}; if that is a slip, correct it or pass --na {quote(rare[:40])}."
            )
        return ColumnType(name, "text", spellings=spellings)

    def unfit(self, name: str) -> str | None:
        """Why the column would be no use as an input, if it would not."""
        return why_unfit(
            self._tallies[name], self._sample.cells[name], self._source.markers.of(name)
        )

    @staticmethod
    def _is_flag(tally: Tally) -> bool:
        return 0 < tally.counts["flag"] == tally.count(NUMBERS + NOT_NUMBERS)

    @staticmethod
    def _check_levels(tally: Tally) -> None:
        if cell := tally.first.get("error"):
            raise error_value(tally.name, cell)
        if cell := tally.first.get("long"):
            raise DataError(
                f"Column {tally.name!r} has a cell of over {LONGEST_LEVEL:,} characters on "
                f"{cell.unit} {cell.line}, too long for a level; shorten it, or pass "
                f"--skip-lines {cell.line} or --drop {quote(tally.name)}."
            )

    def _check_numbers(self, tally: Tally, mark: Mark) -> None:
        name = tally.name
        if count := tally.count(NOT_NUMBERS):
            cell = tally.earliest(NOT_NUMBERS)
            more = f" (and {count - 1:,} more)" if count > 1 else ""
            codes = f" (--numeric {quote(name)} reads its codes)" * (name in self._source.labelled)
            raise DataError(
                f"Column {name!r} holds numbers but also {cell}{more}; correct that, or pass "
                f"--na {quote(cell.text[:40])} to read it as missing, --skip-lines {cell.line} to "
                f"leave the row out, or --categorical {quote(name)} to read the column as levels"
                f"{codes}."
            )
        if len(tally.currencies) > 1:
            raise DataError(
                f"Column {name!r} mixes {' and '.join(sorted(tally.currencies))}; convert the "
                "amounts to one currency."
            )
        other: Kind = "comma" if mark == "point" else "point"
        if tally.counts[other]:
            cell = tally.first[other]
            raise DataError(
                f"Column {name!r} has {cell}, which is no number with the decimal {mark} in use; "
                f"correct it or --decimal-mark, or leave the row out with --skip-lines {cell.line}."
            )
        if tally.counts["percent"] and self._options.percent is None:
            cell = tally.first["percent"]
            if tally.counts["percent"] < tally.count(NUMBERS):
                raise DataError(
                    f"Column {name!r} has {cell} but also numbers without the sign; pass --percent "
                    "number to read 5% as 5, or --percent fraction to read it as 0.05."
                )
            self._source.note(
                f"Read 5% in {name!r} as 0.05, as spreadsheets hold it and the exports expect it; "
                "--percent number reads it as 5."
            )


def _commonest_spellings(words: Counter[str]) -> dict[str, str]:
    """For each word that has a commoner look-alike, that one."""
    usual: dict[str, str] = {}
    ranked = sorted(words, key=lambda word: (-words[word], word))
    spellings = {word: usual.setdefault(likeness(word), word) for word in ranked}
    return {word: spelling for word, spelling in spellings.items() if spelling != word}
