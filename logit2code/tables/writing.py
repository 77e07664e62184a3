"""Writing a table a batch at a time, so that no spreadsheet takes a cell for a formula."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import polars as pl

from logit2code.errors import Error
from logit2code.files import replacing
from logit2code.sheet_text import FORMULA, SIGNED_NUMBER, write_text
from logit2code.tables.cells import as_text
from logit2code.tables.numbers import SHEET_NUMBER
from logit2code.tables.spool import Spool

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767


def write_table(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Write the file whole or not at all, in the format of its ending: CSV unless that is known."""
    endings = [suffix.lower() for suffix in path.suffixes[-2:]]
    with replacing(path) as scratch:
        if endings[-1:] == [".parquet"]:
            _write_parquet(frames, scratch)
        elif endings[-1:] == [".xlsx"]:
            _write_sheet(frames, scratch)
        else:
            opener: Any = gzip.open if endings[-1:] == [".gz"] else open
            with opener(scratch, "wb") as stream:
                write_csv(frames, stream, "\t" if ".tsv" in endings else ",")


def write_csv(frames: Iterable[pl.DataFrame], stream: IO[bytes], delimiter: str = ",") -> None:
    for index, frame in enumerate(frames):
        if not index:
            header = _defused(pl.DataFrame({"name": frame.columns})).transpose()
            stream.write(header.write_csv(include_header=False, separator=delimiter).encode())
        safe = _defused(pl.DataFrame([c if c.dtype.is_numeric() else as_text(c) for c in frame]))
        stream.write(safe.write_csv(include_header=False, separator=delimiter).encode())


def _defused(frame: pl.DataFrame) -> pl.DataFrame:
    risks = frame.select(pl.col(pl.String).str.contains(FORMULA).any())
    mended = []
    for text in (frame[risk.name] for risk in risks if risk.item()):
        risky = (text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)).fill_null(False)
        mended.append(("'" + text).zip_with(risky, text).alias(text.name))
    return frame.with_columns(mended)


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    spool = Spool()
    for frame in frames:
        spool.append(frame)
    try:
        pl.scan_ipc(spool.paths, glob=False).sink_parquet(path)
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from error


def _write_sheet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    import xlsxwriter

    book = xlsxwriter.Workbook(path, {"nan_inf_to_errors": True, "in_memory": True})
    sheet, row = book.add_worksheet(), 0
    for frame in frames:
        if row + len(frame) >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
            raise Error("The table is larger than a sheet; write it to a .csv or .parquet file.")
        levels = [dtype == pl.Categorical for dtype in frame.dtypes]
        kept = (c if c.dtype.is_numeric() or c.dtype == pl.Boolean else as_text(c) for c in frame)
        for values in ([] if row else [tuple(frame.columns)]) + pl.DataFrame(kept).rows():
            for column, value in enumerate(values):
                if not isinstance(value, str):
                    sheet.write(row, column, value)
                elif row and not levels[column] and SHEET_NUMBER.fullmatch(value):
                    sheet.write_number(row, column, float(value))
                elif len(value) > _CELL_CHARACTERS:
                    raise Error(f"A cell in row {row} is too long for a sheet; write a .csv file.")
                else:
                    write_text(sheet, row, column, value)
            row += 1
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
