"""A file as the inputs of a model, which says what the types are."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import polars as pl

from logit2code.errors import DataError
from logit2code.model.inputs import Input
from logit2code.tables.cells import as_numbers, as_text, blanked, has_percent
from logit2code.tables.header import folded, tidy
from logit2code.tables.numbers import Mark
from logit2code.tables.rows import data_chunks
from logit2code.tables.source import Chunk, Source
from logit2code.tables.survey import Tally, decimal_mark


class InputReader:
    """Keeps every row. A word where a number belongs becomes infinity, which gets no score."""

    def __init__(self, source: Source, inputs: Sequence[Input]) -> None:
        self._source, self._inputs, self._options = source, inputs, source.options
        self.columns = {spec.name: source.columns.find(spec.name) for spec in inputs}
        for column, count in Counter(self.columns.values()).items():
            if count > 1:
                raise DataError(
                    f"Two of the model's inputs fit the column {column!r}; give each a column of "
                    "its exact name."
                )
        self._marks: dict[str, Mark] = {}
        key = self._key = folded if self._options.case == "merge" else tidy
        self._levels = {spec.name: _by_key(spec, key) for spec in inputs if spec.is_text}

    def batches(self) -> Iterator[tuple[Chunk, pl.DataFrame]]:
        """Each chunk of the file, with the same rows as the model's inputs."""
        for chunk in data_chunks(self._source):
            yield chunk, pl.DataFrame({i.name: self._read(i, chunk) for i in self._inputs})

    def frame(self) -> pl.DataFrame:
        frames = [typed for _, typed in self.batches()]
        if not frames:
            raise DataError("The file has a header but no rows; give one with data.")
        return pl.concat(frames)

    def _read(self, spec: Input, chunk: Chunk) -> pl.Series:
        name = self.columns[spec.name]
        cells = blanked(chunk.cells[name], self._options.na)
        if spec.is_text:
            return self._match(spec, cells)
        flags = spec.is_flag or cells.dtype == pl.Boolean or spec.low is None
        values = as_numbers(cells, self._mark(name, chunk), self._options, flags=flags)
        if cells.dtype == pl.String and self._options.percent is None:
            _check_percent(spec, name, values, chunk)
        return values

    def _match(self, spec: Input, cells: pl.Series) -> pl.Series:
        """Each cell as the level that it is exactly, or else the one that it is when trimmed."""
        text, levels = as_text(cells), self._levels[spec.name]
        key = folded if cells.dtype == pl.Boolean else self._key
        levels = levels if key is self._key else _by_key(spec, key)
        if cells.dtype == pl.String and "" in spec.codes:
            text = text.fill_null("")
        strange = (cell for cell in text.drop_nulls().unique() if cell not in spec.codes)
        found = {cell: levels.get(key(cell), cell if cell.strip() else None) for cell in strange}
        return text.replace(found) if found else text

    def _mark(self, name: str, chunk: Chunk) -> Mark:
        """The first chunk that shows a mark settles it; an ambiguous one waits for the file."""
        if name not in self._marks:
            tally = Tally(name)
            tally.add(chunk, self._options.na)
            if not tally.count(("point", "comma", "1.234", "1,234")):
                return "point"
            if tally.mark or self._options.decimal_mark:
                self._marks[name] = decimal_mark(tally, {}, self._source)
            else:
                self._marks[name] = decimal_mark(self._tallies[name], self._tallies, self._source)
        return self._marks[name]

    @cached_property
    def _tallies(self) -> dict[str, Tally]:
        tallies = {name: Tally(name) for name in self._source.names}
        for chunk in data_chunks(self._source):
            for name, tally in tallies.items():
                if chunk.cells[name].dtype == pl.String:
                    tally.add(chunk, self._options.na)
        return tallies


def _by_key(spec: Input, key: Callable[[str], str]) -> dict[str, str]:
    """The levels that no other shares a key with."""
    keys = [key(str(level)) for level in spec.levels]
    counts = Counter(keys)
    return {k: str(level) for k, level in zip(keys, spec.levels, strict=True) if counts[k] == 1}


def _check_percent(spec: Input, name: str, values: pl.Series, chunk: Chunk) -> None:
    """5% is read as 5 only if the model is known not to have been trained on fractions."""
    if spec.high is not None and spec.high > 1:
        return
    signed = has_percent(chunk.cells[name]) & values.is_finite() & (values != 0)
    if signed.any():
        raise DataError(
            f"Column {name!r} has {chunk.first(name, signed)}, and the model may expect "
            "fractions; pass --percent fraction to read 5% as 0.05, or --percent number for 5."
        )
