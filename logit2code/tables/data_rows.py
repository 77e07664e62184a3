"""Telling a table's data rows from the others."""

import math
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from logit2code.errors import DataError
from logit2code.tables.numbers import MARKS, parse
from logit2code.tables.source import Chunk, Source

_TOTALS_LABEL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totale|totaal|suma|итого|合计|总计|合計)\s*:?", re.I
)
_FEWEST_ROWS_SUMMED = 5


def data_chunks(source: Source) -> Iterator[Chunk]:
    """The rows, less the empty ones, the skipped ones and a totals row. No chunk is empty."""
    source.check()
    held = None
    for chunk in source.raw_chunks():
        # With one column, an empty row is a case whose value is missing.
        if chunk.cells.width > 1 and not source.has_empty_cases:
            chunk = _without_empty_rows(chunk)
        if source.options.skip_lines:
            chunk = chunk.filter(~chunk.lines.is_in(list(source.options.skip_lines)))
        if len(chunk):
            if held:
                yield held
            held = chunk
    if held and (last := _without_totals(held, source)):
        yield last


def no_rows() -> DataError:
    return DataError("The table has its columns but no rows; give one with data.")


def thinned(frame: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """A random share of the rows, in their order."""
    if share >= 1:
        return frame
    kept = frame.filter(np.random.default_rng(seed).random(len(frame)) < share)
    # Filtered text would keep that of all the rows alive.
    return pl.DataFrame([column + "" if column.dtype == pl.String else column for column in kept])


def _without_empty_rows(chunk: Chunk) -> Chunk:
    filled = pl.repeat(False, len(chunk), eager=True) if chunk.marked is None else chunk.marked
    for column in chunk.cells:
        filled |= (column.str.strip_chars() != "").fill_null(False)
        if filled.all():
            break
    return chunk.filter(filled)


def _without_totals(chunk: Chunk, source: Source) -> Chunk:
    choice, line = source.options.totals, chunk.lines[-1]
    if choice == "keep" or not (_is_labelled(chunk.cells) or _is_sum(chunk.cells)):
        return chunk
    if choice is None:
        raise DataError(
            f"{chunk.unit.title()} {line} looks like a totals row; pass --totals drop to leave it "
            "out, or --totals keep if it is a case like the others."
        )
    source.note(f"Left out the totals on {chunk.unit} {line}.")
    return chunk.filter(chunk.lines != line)


def _is_labelled(cells: pl.DataFrame) -> bool:
    for place, cell in enumerate(cells.row(-1)):
        if isinstance(cell, str) and cell.strip():
            labelled = len(cells) > 2 and _TOTALS_LABEL.fullmatch(cell.strip())
            return bool(labelled) and (cells.to_series(place) == cell).sum() == 1
    return False


def _is_sum(cells: pl.DataFrame) -> bool:
    """Whether two cells of the last row are the sums of the cells above them."""
    if len(cells) <= _FEWEST_ROWS_SUMMED or set(cells.dtypes) != {pl.String}:
        return False
    probed = pl.Series(
        [cell for row in (*cells[:-1].head(20).rows(), cells.row(-1)) for cell in row],
        dtype=pl.String,
    )
    for mark in MARKS:
        values = np.nan_to_num(parse(probed, mark).to_numpy(), posinf=0).reshape(-1, cells.width)
        totals, sums = values[-1], 0
        # Nearly every ordinary row is ruled out by the first few above it.
        for place in np.flatnonzero(totals > np.abs(values[:-1]).sum(axis=0) / 2).tolist():
            above = parse(cells.to_series(place)[:-1], mark)
            many = (above != 0).sum() >= _FEWEST_ROWS_SUMMED
            sums += many and math.isclose(above.sum(), totals[place], rel_tol=1e-4)
        if sums >= 2:
            return True
    return False
