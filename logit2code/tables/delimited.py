"""CSV and its relatives, plain or gzipped.

Polars splits the text, but it pads short rows silently and cannot say where a fault is. So a
block that is not plainly regular is split by the `csv` module, which knows its line.
"""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from logit2code.errors import DataError
from logit2code.tables.header import HEAD_ROWS, Record, column_names, find_header
from logit2code.tables.options import ReadOptions
from logit2code.tables.source import Chunk, Source, line_range

BLOCK_CHARACTERS = 8 * 2**20
_DELIMITERS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)


class Delimited(Source):
    def __init__(
        self, path: Path, options: ReadOptions, wanted: Iterable[str], *, gzipped: bool
    ) -> None:
        super().__init__(options)
        self._path, self._gzipped = path, gzipped
        with self._open() as stream:
            lines = list(islice(stream, HEAD_ROWS + (options.header_line or 0))) or [""]
        lines[0] = lines[0].removeprefix("\ufeff")
        if "\0" in lines[0]:
            raise self._not_text()
        if declared := _DECLARATION.fullmatch(lines[0]):
            lines[0] = "\n"
        self._delimiter = options.delimiter or (declared[1] if declared else _delimiter(lines))
        self.expects_point = self._delimiter == ","
        head = _head(lines, self._delimiter)
        header = find_header(head, wanted, options)
        below = [row for row in head if row.line > header.line]
        self._first_line = header.line + 1 + sum(cell.count("\n") for cell in header.cells)
        self.names = column_names(_fitted(header, below), options)
        if any(row.filled for row in head if row.line < header.line):
            self.note(f"Took line {header.line} as the header; --header-line chooses another.")

    def raw_chunks(self) -> Iterator[Chunk]:
        line = self._first_line
        with self._open() as stream:
            for _ in range(line - 1):
                stream.readline()
            while block := stream.read(BLOCK_CHARACTERS):
                block += stream.readline()
                if (cells := self._split_regular(block)) is not None:
                    yield Chunk(cells, line_range(line, len(cells)))
                    line += len(cells)
                else:
                    chunk, line = self._split_carefully(block, stream, line)
                    yield chunk

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        opener = gzip.open if self._gzipped else open
        try:
            with opener(self._path, "rt", encoding=self.options.encoding) as stream:
                yield stream
        except UnicodeError as error:
            raise self._not_text() from error
        except LookupError as error:
            raise DataError(
                f"There is no encoding {self.options.encoding!r}; give --encoding a name such as "
                "cp1252, gbk or utf-16."
            ) from error
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"Cannot read {self._path} ({error}); copy it again.") from error

    def _not_text(self) -> DataError:
        return DataError(
            f"{self._path} is not {self.options.encoding} text; name its encoding with --encoding "
            "(such as cp1252, gbk or utf-16), or save it as UTF-8 CSV."
        )

    def _split_regular(self, block: str) -> pl.DataFrame | None:
        """The cells, if every line is one whole row."""
        data, delimiter = block.encode(), self._delimiter
        try:
            cells = pl.read_csv(
                # The empty first row keeps a block from being taken for a compressed file.
                (delimiter * (len(self.names) - 1) + "\n").encode() + data,
                has_header=False,
                separator=delimiter,
                schema=dict.fromkeys(self.names, pl.String),
            )[1:]
        except pl.exceptions.PolarsError:
            return None
        if len(cells) != data.count(b"\n") + (not data.endswith(b"\n")):
            return None
        surplus = data.count(delimiter.encode()) - len(cells) * (cells.width - 1)
        if b'"' in data:
            if any(column.str.contains('"', literal=True).any() for column in cells):
                return None
            if surplus:
                surplus -= sum(
                    int(c.str.count_matches(delimiter, literal=True).sum()) for c in cells
                )
        return None if surplus else cells

    def _split_carefully(self, block: str, stream: TextIO, first: int) -> tuple[Chunk, int]:
        """The block's rows and the next line's number. A quoted cell may run on into the stream."""
        own = io.StringIO(block).readlines()
        ended = False

        def lines() -> Iterator[str]:
            nonlocal ended
            yield from chain(own, iter(stream.readline, ""))
            ended = True

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True)
        rows, numbers = [], []
        while reader.line_num < len(own):
            line, cells = first + reader.line_num, None
            with suppress(csv.Error):
                cells = next(reader)
            if cells is None or ended:
                raise DataError(f"A quote that opens on line {line} is never closed; remove it.")
            rows.append(cells if len(cells) == len(self.names) else self._mended(cells, line))
            numbers.append(line)
        frame = pl.DataFrame(rows, dict.fromkeys(self.names, pl.String), orient="row")
        return Chunk(frame, pl.Series(numbers)), first + reader.line_num

    def _mended(self, cells: list[str], line: int) -> list[str]:
        width = len(self.names)
        if line in self.options.skip_lines or not "".join(cells).strip():
            return [""] * width
        short = len(cells) < width
        if self.options.pad_rows and (short or not "".join(cells[width:]).strip()):
            return (cells + [""] * width)[:width]
        pad = ", or pass --pad-rows if its last cells are empty" if short else ""
        raise DataError(
            f"Line {line} has {len(cells)} cell{'s' * (len(cells) > 1)} where the header has "
            f"{width}; correct it, or leave it out with --skip-lines {line}{pad}."
        )


def _head(lines: list[str], delimiter: str) -> list[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    records, line = [], 1
    with suppress(csv.Error):  # a quote left open is reported when the rows are read
        for cells in reader:
            records.append(Record(line, cells))
            line = reader.line_num + 1
    return records


def _delimiter(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def merit(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row.cells) for row in _head(lines, delimiter) if row.filled)
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return (count, width) if width > 1 else (0, 0)

    return max(_DELIMITERS, key=merit)


def _fitted(header: Record, below: list[Record]) -> list[str]:
    """The header's cells, allowing for a last delimiter that only it has, or only the rows."""
    rows = [row.cells for row in below if row.filled]
    widths = set(map(len, rows))
    if len(widths) == 1:
        shared = min(width := widths.pop(), len(header.cells))
        if not any(cell.strip() for cells in (header.cells, *rows) for cell in cells[shared:]):
            return (header.cells + [""] * width)[:width]
    return header.cells
