"""A file's rows with a model's outputs beside them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logit2code.errors import DataError
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.inputs import UNSEEN
from logit2code.model.naming import kind_text
from logit2code.model.output_names import TEXT_OUTPUTS
from logit2code.model.outputs import column_names, reference
from logit2code.model.stability import out_of_range
from logit2code.model.terms import special_codes
from logit2code.tables.numbers import EITHER_MARK
from logit2code.tables.read_for_scoring import InputReader
from logit2code.tables.source import Chunk, Source
from logit2code.tables.spool import Spool

_FAR = 0.5  # in widths of an input's range
_MOST_RANGE_NOTES = 5


class ScoredRows:
    """Every row stays, in order. One with no score has empty outputs, and the source a note."""

    def __init__(
        self, source: Source, model: Model, outputs: Sequence[str], kept: Sequence[str]
    ) -> None:
        self._source, self._model, self._outputs = source, model, outputs
        self._reader = InputReader(source, model.inputs)
        added = [name for output in outputs for name in column_names(model, output)]
        self._kept = {name: self._free_name(name, added) for name in kept}
        source.plan([*kept, *self._reader.columns.values()])
        self._codes = special_codes(model.logits)
        self.count = self.scored = 0

    def batches(
        self, progress: Callable[[str], None] | None = None, *, for_sheet: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Nothing comes until a row has a score, and it is an error if none has."""
        first_unscored, unseen, far, waiting = None, Counter[str](), Counter[str](), None
        for chunk, inputs in self._reader.batches():
            table = Table(inputs)
            columns = [
                column for output in self._outputs for column in self._columns(table, output)
            ]
            unscored = np.isnan(self._model.predict_proba(table)[:, 0])
            if unscored.any() and first_unscored is None:
                first_unscored = self._explain(chunk, inputs, int(unscored.argmax()))
            unseen.update(self._count_unseen(table))
            far.update(self._count_far(table, ~unscored))
            self.count += len(chunk)
            self.scored += len(chunk) - int(unscored.sum())
            if progress:
                progress(f"Scoring: {self.count:,} rows")
            cells = self._reader.as_read(chunk, inputs)
            if for_sheet:
                cells = cells.cast(dict.fromkeys(self._only_text(chunk), pl.Categorical))
            frame = pl.DataFrame(
                [*(cells[old].alias(new) for old, new in self._kept.items()), *columns]
            )
            if self.scored:
                yield from waiting or ()
                waiting = None
                yield frame
            else:
                waiting = waiting or Spool()
                waiting.append(frame)
        if not self.scored:
            raise DataError(f"No row has a score, so nothing was written: {first_unscored}.")
        for name, count in (+unseen).items():
            self._source.note(
                f"{name!r} has a new level in {count:,} of the rows; its rule applied."
            )
        for name, count in (+far).most_common(_MOST_RANGE_NOTES):
            self._source.note(
                f"{name!r} is far outside its range ({kind_text(self._model.by_name[name])}) in "
                f"{count:,} of the scored rows; check its unit."
            )
        if first_unscored:
            left = self.count - self.scored
            lead = "One row has no score:" if left == 1 else f"{left:,} rows have no score; first,"
            self._source.note(f"{lead} {first_unscored}.")

    def _only_text(self, chunk: Chunk) -> Iterator[str]:
        """The columns that a sheet must not take for numbers: levels, and a doubtful 48.000."""
        specs = {self._reader.columns[spec.name]: spec for spec in self._model.inputs}
        for name in self._kept:
            if chunk.cells[name].dtype != pl.String:
                continue
            if name in specs:
                yield from [name] * specs[name].is_text
            elif chunk.cells[name].str.contains(EITHER_MARK).any():
                yield from [name] * (not self._reader.has_decimal_points(name, chunk))

    def _count_unseen(self, table: Table) -> dict[str, int]:
        specs = [spec for spec in self._model.inputs if spec.unseen_ok]
        slots = table.read(specs)
        return {spec.name: int((slots[spec.name] == spec.codes[UNSEEN]).sum()) for spec in specs}

    def _count_far(self, table: Table, scored: NDArray[np.bool_]) -> dict[str, int]:
        """New data is often a little outside the range, but another unit is far outside it."""
        columns, counts = table.read(self._model.inputs), {}
        for spec in self._model.inputs:
            far = out_of_range(spec, columns[spec.name], self._codes.get(spec.name, ()), _FAR)
            counts[spec.name] = int((far & scored).sum())
        return counts

    def _columns(self, table: Table, output: str) -> Iterator[pl.Series]:
        model = self._model
        values = reference(model, table, output)
        for name, column in zip(column_names(model, output), values.T, strict=True):
            if output in ("prediction", *TEXT_OUTPUTS):
                dtype = pl.Series(model.classes, strict=False).dtype
                labels = column.tolist() if column.dtype == object else column
                yield pl.Series(
                    name, labels, pl.String if output in TEXT_OUTPUTS else dtype, strict=False
                )
            else:
                yield pl.Series(name, np.ascontiguousarray(column), nan_to_null=True)

    def _free_name(self, name: str, added: list[str]) -> str:
        free = name
        while free in added or (free != name and free in self._source.names):
            free += "_input"
        if free != name:
            self._source.note(f"The file's own column {name!r} is written as {free!r}.")
        return free

    def _explain(self, chunk: Chunk, inputs: pl.DataFrame, row: int) -> str:
        place, table = f"{chunk.unit} {chunk.lines[row]}", Table(inputs[row])
        for spec in self._model.inputs:
            name = self._reader.columns[spec.name]
            cell, value = f"{str(chunk.cells[name][row])!r:.40}", inputs[spec.name][row]
            if value is None and not spec.missing_ok:
                return f"{place} lacks {name!r}, and the model has no rule for that"
            if value == np.inf:
                return f"{place} has {cell} in {name!r}, which is not a number"
            if spec.is_category and table.slots(spec)[0] > len(spec.levels) and not spec.unseen_ok:
                return f"{place} has {cell} in {name!r}, a level that the model has not seen"
        return f"{place} is outside what the model's terms allow, such as a log of zero"
