"""A sheet of a workbook, as text like that of a CSV file."""

import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import ascii_uppercase
from xml.etree import ElementTree

import fastexcel
import polars as pl

from logit2code.errors import DataError
from logit2code.tables.header import HEAD_ROWS, Record, column_names, find_header, folded
from logit2code.tables.options import ReadOptions
from logit2code.tables.source import Chunk, Source, line_range

_ERROR_CELL = re.compile(rb'<c r="([A-Z]+\d+)"[^>]* t="e"[^>]*>(?:(?!</c>).)*?<v>(#(?!N/A)[^<]+)')
_UNCALCULATED_CELL = re.compile(
    rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f[^<]*</f>(?:<v ?/>|<v></v>|</c>)'
)


class Sheet(Source):
    def __init__(self, path: Path, options: ReadOptions, wanted: Iterable[str]) -> None:
        super().__init__(options)
        try:
            book = fastexcel.read_excel(path.read_bytes())
            name = self._choose(book, list(wanted))
            grid = self._grid(book, name)
        except fastexcel.FastExcelError as error:
            raise DataError(f"Cannot read {path} as a workbook; save it as xlsx or CSV.") from error
        self._refuse_errors(path, name)
        header = find_header(self._head(grid), wanted, options)
        self.names = column_names(header.cells, options)
        self._first_line = header.line + 1
        self._cells = grid[header.line :]
        self._cells.columns = self.names

    def raw_chunks(self) -> Iterator[Chunk]:
        yield Chunk(self._cells, line_range(self._first_line, len(self._cells)))

    def _head(self, grid: pl.DataFrame) -> list[Record]:
        rows = grid.head(HEAD_ROWS + (self.options.header_line or 0)).rows()
        return [Record(line, [cell or "" for cell in row]) for line, row in enumerate(rows, 1)]

    def _choose(self, book: fastexcel.ExcelReader, wanted: list[str]) -> str:
        """The sheet asked for, or else the first of those that name the most wanted columns."""
        names, asked = book.sheet_names, self.options.sheet
        if asked is not None:
            names = [name for name in names if folded(name) == folded(asked)]
            if not names:
                raise DataError(
                    f"The workbook has no sheet {asked!r}; give --sheet one of {book.sheet_names}."
                )
        if len(names) == 1:
            return names[0]

        def merit(name: str) -> tuple[bool, int]:
            sheet = book.load_sheet(name, header_row=None, n_rows=HEAD_ROWS, dtypes="string")
            cells = {folded(cell) for row in sheet.to_polars().rows() for cell in row if cell}
            return bool(cells) and sheet.visible == "visible", len(cells & set(map(folded, wanted)))

        chosen = max(names, key=merit)
        self.note(f"Read the sheet {chosen!r}; --sheet chooses another.")
        return chosen

    def _grid(self, book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
        as_text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        as_numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
        columns = []
        # The reader's text keeps nine decimals, so cells that lose digits are written afresh.
        for text, numbers in zip(as_text.to_polars(), as_numbers.to_polars(), strict=True):
            rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
            exact = numbers.cast(pl.String).zip_with(rounded, text)
            if self.options.decimal_mark == "comma":
                exact = exact.str.replace(".", ",", literal=True).zip_with(
                    numbers.is_not_null(), exact
                )
            columns.append(exact.alias(text.name))
        return pl.DataFrame(columns)

    def _refuse_errors(self, path: Path, name: str) -> None:
        """The reader gives these cells as empty, and a model might fill them in and score."""
        content = _sheet_xml(path, name)
        if b"<f" in content and (found := _UNCALCULATED_CELL.search(content)):
            raise DataError(
                f"Cell {found[1].decode()} holds a formula that was never calculated; open the "
                "workbook in a spreadsheet program and save it."
            )
        for found in _ERROR_CELL.finditer(content if b't="e"' in content else b""):
            reference, text = found[1].decode(), found[2].decode()
            line = int(reference.lstrip(ascii_uppercase))
            if text not in self.options.na and line not in self.options.skip_lines:
                raise DataError(
                    f"Cell {reference} holds the error {text}; correct it, or read such cells as "
                    f"missing with --na '{text}'."
                )


def _sheet_xml(path: Path, name: str) -> bytes:
    """Empty for a workbook that is not xlsx."""
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return b""
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        link = next(v for s in sheets if s.get("name") == name for k, v in s.items() if "}id" in k)
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        part = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        return archive.read(posixpath.join("xl", part).lstrip("/"))
