"""A file as the inputs of a model, which says what the types are."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from logit2code.databases.declared_types import could_be_numbers, could_be_times
from logit2code.errors import DataError
from logit2code.model.inputs import Input
from logit2code.sheet_text import NEVER_LEVELS
from logit2code.tables.ambiguous_cells import CellEvidence, error_value
from logit2code.tables.cells import (
    all_plain,
    as_documents,
    as_levels,
    as_numbers,
    as_query_numbers,
    as_text,
    has_percent,
    without_codes,
)
from logit2code.tables.data_rows import data_chunks, no_rows, thinned
from logit2code.tables.database import DatabaseSource, is_parsed_by_query
from logit2code.tables.header import likeness, tidy
from logit2code.tables.numbers import (
    ERROR_VALUE,
    FLAGS,
    LETTER_FLAGS,
    Mark,
    flag_key,
    is_marker,
    plain,
)
from logit2code.tables.options import Percent
from logit2code.tables.source import SEGMENT, Chunk, PlacedCell, Source
from logit2code.tables.tally import AMBIGUOUS, Tally

_SAMPLE_CELLS = 5_000_000
_ENOUGH_FOR_A_MEAN = 20


@dataclass(frozen=True)
class Sample:
    frame: pl.DataFrame
    rows: int  # in the whole file


class InputReader:
    """Keeps every row. A word where a number belongs becomes infinity, which gets no score."""

    def __init__(
        self, source: Source, inputs: Sequence[Input], target: Input | None = None
    ) -> None:
        """The `target`, whose levels are the classes, is read in any letter case."""
        inputs = [*inputs, target] if target else inputs
        self._source, self._inputs, self._options = source, inputs, source.options
        self._target = target
        self.columns = {spec.name: source.columns.find(spec.name) for spec in inputs}
        for column, count in Counter(self.columns.values()).items():
            if count > 1:
                raise DataError(
                    f"The column {column!r} would be read for two purposes; give each input, and "
                    "any target or weights, a column of its exact name."
                )
        source.codes = {self.columns[s.name]: _code_range(s) for s in inputs if not s.is_text}
        self._evidence = CellEvidence(source)
        self._formatted: set[str] = set()  # the inputs that have needed more than a cast
        self._tallies: dict[str, Tally] = {}
        self._marks: dict[str, Mark] = {}
        self._percents: dict[str, Percent | None] = {}

    def batches(self) -> Iterator[tuple[Chunk, pl.DataFrame]]:
        """Each chunk of the file, with the same rows as the model's inputs."""
        chunk = None
        for chunk in data_chunks(self._source):
            yield chunk, self.read(chunk)
        if chunk is None:
            raise no_rows()

    def read(self, chunk: Chunk) -> pl.DataFrame:
        return pl.DataFrame({spec.name: self._read(spec, chunk) for spec in self._inputs})

    def as_read(self, chunk: Chunk, inputs: pl.DataFrame) -> pl.DataFrame:
        """The chunk's cells, with each number that was read written as a program writes it."""
        columns = []
        for name in self._formatted:
            cells, values = chunk.cells[self.columns[name]], inputs[name]
            other = values.is_finite() & plain(cells).ne_missing(values) & cells.str.contains(r"\d")
            columns.append(
                as_text(values).zip_with(other.fill_null(False), cells).alias(cells.name)
            )
        return chunk.cells.with_columns(columns)

    def has_decimal_points(self, name: str, chunk: Chunk) -> bool:
        """Whether a cell such as 1.234, in a column that is no input, is certainly that number."""
        try:
            return self._mark(name, chunk, None) == "point"
        except DataError:
            return False

    def sample(self, segment: str | None = None) -> Sample:
        """All the rows, or of a large file a random share of them that is the same each time."""
        self._source.plan([*self.columns.values(), *filter(None, [segment])])
        same = (spec for spec in self._inputs if self.columns[spec.name] == segment)
        remembered = [marker for spec in same for marker in self._remembered(spec)]
        most, kept, rows, share = _SAMPLE_CELLS // len(self._inputs), [], 0, 1.0
        for chunk, typed in self.batches():
            if segment:
                cells = self._source.markers.without(chunk.cells[segment], remembered)
                typed = typed.with_columns(as_levels(cells).alias(SEGMENT))
            rows += len(typed)
            kept.append(thinned(typed, share, rows))
            if sum(map(len, kept)) > most:
                kept, share = [thinned(pl.concat(kept), 0.5, rows + 1)], share / 2
        return Sample(pl.concat(kept), rows)

    def _remembered(self, spec: Input) -> list[str]:
        return [text for text in spec.missing_markers if text not in self._options.not_na]

    def _read(self, spec: Input, chunk: Chunk) -> pl.Series:
        name, remembered = self.columns[spec.name], self._remembered(spec)
        cells = self._source.markers.without(chunk.cells[name], remembered)
        if spec.is_document:
            return as_documents(cells, self._source)
        if spec.is_text:
            return self._match(spec, cells, chunk)
        if is_parsed_by_query(self._source, cells):
            return as_query_numbers(cells, flags=spec.is_flag)
        mark = self._mark(name, chunk, spec)
        if (values := all_plain(cells, mark)) is not None:
            return values
        values = self._formatted_numbers(spec, cells, chunk, mark)
        is_flag = spec.is_flag or cells.dtype == pl.Boolean  # the marker 0 is not false
        return values if is_flag else without_codes(values, self._source, mark, remembered)

    def _formatted_numbers(
        self, spec: Input, cells: pl.Series, chunk: Chunk, mark: Mark
    ) -> pl.Series:
        flags = spec.is_flag or cells.dtype == pl.Boolean or spec.low is None
        name = cells.name
        percent = self._options.percent or self._percents.get(name)
        if cells.dtype == pl.String:
            self._formatted.add(spec.name)
            if flags and _has_other_letters(cells):
                cells = cells.str.strip_chars().replace(list(LETTER_FLAGS), "letter")
        values = as_numbers(cells, mark, percent or "number", flags=flags)
        if percent is None and cells.dtype == pl.String:
            signed = has_percent(cells) & values.is_finite() & (values != 0)
            if signed.any():
                percent = self._percents[name] = _percent_reading(spec, values.filter(signed))
                if percent is None:
                    raise DataError(
                        f"Column {name!r} has {chunk.first(name, signed)}, and the model does not "
                        "show its unit; pass --percent fraction to read 5% as 0.05, or --percent "
                        "number for 5."
                    )
                unit = "5" if percent == "number" else "0.05"
                self._source.note(f"Read 5% in {name!r} as {unit}, as its training values show.")
                return as_numbers(cells, mark, percent, flags=flags)
        return values

    def _match(self, spec: Input, cells: pl.Series, chunk: Chunk) -> pl.Series:
        """Each cell as the level that it is exactly, or else the one that it is when trimmed."""
        any_case = (
            self._options.case == "merge" or spec is self._target or cells.dtype == pl.Boolean
        )
        text, key = as_text(cells), likeness if any_case else tidy
        if spec is not self._target and text.null_count() < len(text):
            self._check_type(spec, cells)
        if self._source.is_exact and not any_case:
            # A model may have been trained on the same column with its padding.
            bare = {str(level).rstrip(" "): level for level in spec.levels}
            bare = {key: level for key, level in bare.items() if key not in spec.codes}
            return text.replace(bare) if bare and cells.name in self._source.padded else text
        if cells.dtype == pl.String and "" in spec.codes and not self._source.has_null_text:
            text = self._blanks_read(spec, text, chunk)
        distinct = text.drop_nulls().unique().sort().to_list()
        for cell in distinct:
            if cell.strip() and (is_marker(cell) or cell.startswith(("#", "Err:"))):
                self._check_level(spec, cell.strip(), chunk.first(cells.name, text == cell))
        strange = [cell for cell in distinct if cell not in spec.codes]
        if not strange:
            return text
        levels = _by_key(spec, key)
        # Spreadsheets and databases each spell a boolean their own way.
        flags = {k: level for k, level in _by_key(spec, flag_key).items() if k in FLAGS}
        found = {c: levels.get(key(c)) or flags.get(flag_key(c)) for c in strange}
        new = {c: None if c.strip() in ("", *NEVER_LEVELS) else c for c in strange}
        return text.replace({c: level or new[c] for c, level in found.items()})

    def _blanks_read(self, spec: Input, text: pl.Series, chunk: Chunk) -> pl.Series:
        """The file has one blank, where the model tells empty text from a missing value."""
        if not spec.reads_blank_as_level:
            return text.replace("", None)
        was_missing = bool(spec.shares) and math.fsum(spec.shares) < 1 - 1e-9
        if was_missing and (blank := chunk.cells[text.name].fill_null("") == "").any():
            raise DataError(
                f"Column {text.name!r} is blank on {chunk.unit} {chunk.lines.filter(blank)[0]}, "
                "and the model's data had both empty text and missing values there; score a "
                "Parquet file or a database, which tell the two apart."
            )
        return text.fill_null("")

    def _check_type(self, spec: Input, cells: pl.Series) -> None:
        """Stop where the column's type makes every value an unseen level."""
        source = self._source
        declared = isinstance(source, DatabaseSource) and cells.name in source.numeric
        if cells.dtype == pl.Boolean:
            held, fits = "booleans", any(flag_key(str(level)) in FLAGS for level in spec.levels)
        elif cells.dtype.is_numeric() or declared:
            held, fits = "numbers", could_be_numbers(tidy(str(level)) for level in spec.levels)
        elif cells.dtype.is_temporal():
            held, fits = "dates or times", could_be_times(spec.levels)
        else:
            return
        if not fits:
            raise DataError(
                f"Column {cells.name!r} holds {held}, but the model's levels are text such as "
                f"{spec.levels[0]!r:.40}; store the column as that text, or convert it in a view."
            )

    def _check_level(self, spec: Input, text: str, cell: PlacedCell) -> None:
        """Stop where the model would score a cell that may be no level at all."""
        name, new = self.columns[spec.name], text not in spec.codes and spec.unseen_ok
        if new and ERROR_VALUE.fullmatch(text):
            raise error_value(name, cell)
        if is_marker(text) and (new or spec.missing_ok):
            self._evidence.check_marker(name, cell, suspect=new and spec.missing_ok)

    def _mark(self, name: str, chunk: Chunk, spec: Input | None) -> Mark:
        """The first chunk that shows a mark settles it; an ambiguous one waits for the file."""
        if name not in self._marks:
            tally = Tally(name)
            tally.add(chunk, self._source.markers.of(name))
            if not tally.count(("point", "comma", *AMBIGUOUS)):
                return "point"
            if spec and not (tally.mark or self._options.decimal_mark):
                tally = self._tally(name)
            self._marks[name] = self._evidence.decimal_mark(tally, spec)
        return self._marks[name]

    def _tally(self, name: str) -> Tally:
        if not self._tallies:
            self._tallies = {name: Tally(name) for name in self.columns.values()}
            for chunk in data_chunks(self._source):
                for tally in self._tallies.values():
                    tally.add(chunk, self._source.markers.of(tally.name))
        return self._tallies[name]


def _code_range(spec: Input) -> tuple[float, float]:
    """A labelled code beyond what training saw, such as 99 for "Refused", is no number."""
    if spec.is_category:
        return float(min(spec.levels)), float(max(spec.levels))
    if spec.low is None or spec.high is None:
        return -math.inf, math.inf
    return spec.low, spec.high


def _has_other_letters(cells: pl.Series) -> bool:
    """Beside m, the letter f is no boolean."""
    return bool(cells.str.contains(r"^\s*[\p{L}--[tf]]\s*$").any())


def _by_key(spec: Input, key: Callable[[str], str]) -> dict[str, str]:
    """The levels that no other shares a key with."""
    keys = [key(str(level)) for level in spec.levels]
    counts = Counter(keys)
    return {k: str(level) for k, level in zip(keys, spec.levels, strict=True) if counts[k] == 1}


def _percent_reading(spec: Input, written: pl.Series) -> Percent | None:
    """The one reading that the training values allow. The two are a hundredfold apart."""
    if spec.low is None or spec.high is None:
        return None
    least, most = max(spec.low, -spec.high, 0) / 3, max(-spec.low, spec.high) * 3
    if len(written) >= _ENOUGH_FOR_A_MEAN and spec.mean and spec.low >= 0:
        least, most = spec.mean / 5, spec.mean * 5
    size = float(written.abs().sum()) / len(written)
    as_number, as_fraction = least <= size <= most, least <= size / 100 <= most
    return None if as_number == as_fraction else "number" if as_number else "fraction"
