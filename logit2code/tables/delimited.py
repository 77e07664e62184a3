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
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from logit2code.errors import DataError
from logit2code.model.id_like import name_words
from logit2code.tables import quoting
from logit2code.tables.header import HEAD_ROWS, Record, column_names, find_header, lacks_header
from logit2code.tables.numbers import are_numbers
from logit2code.tables.options import ReadOptions
from logit2code.tables.source import Chunk, Source, line_range

BLOCK_CHARACTERS = 8 * 2**20
LONGEST_CELL = 10_000_000
_QUOTED_NAMES = re.compile(r'("[^"]*" )+"[^"]*"\s*')  # as R's write.table sets them
_MANY_ROWS = 20  # so many are seldom all distinct by chance
_DELIMITERS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)


class Delimited(Source):
    def __init__(
        self, path: Path, options: ReadOptions, wanted: Iterable[str], *, gzipped: bool
    ) -> None:
        super().__init__(options)
        self._path, self._gzipped = path, gzipped
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        with self._open() as stream:
            lines = list(islice(stream, HEAD_ROWS + (options.header_line or 0))) or [""]
        lines[0] = lines[0].removeprefix("\ufeff")
        if "\0" in lines[0]:
            raise self._not_text()
        if declared := _DECLARATION.fullmatch(lines[0]):
            lines[0] = "\n"
        self._delimiter = options.delimiter or (declared[1] if declared else _delimiter(lines))
        self.expects_point = self._delimiter in ", "
        head = _head(lines, self._delimiter)
        header = find_header(head, wanted, options)
        below = [row for row in head if row.line > header.line]
        self._first_line = header.line + 1 + sum(cell.count("\n") for cell in header.cells)
        self.fault = lacks_header(header, head, options)
        top = "" if options.no_header else "".join(lines[header.line - 1 : self._first_line - 1])
        rows = lines[self._first_line - 1 :]
        self.quotes_text = quoting.quotes_text(top, "".join(rows), self._delimiter)
        names = _fitted(header, below)
        quoted = all(text.startswith('"') for text in (top, "".join(rows[:1])))
        if not options.no_header and _has_row_names(names, below, self._delimiter, quoted=quoted):
            names = ["", *names]
        self.names = column_names(names, options)
        if not options.no_header and any(row.filled for row in head if row.line < header.line):
            self.note(f"Took line {header.line} as the header; --header-line chooses another.")

    def raw_chunks(self) -> Iterator[Chunk]:
        line = self._first_line
        with self._open() as stream:
            for _ in range(line - 1):
                stream.readline()
            while block := stream.read(BLOCK_CHARACTERS):
                block += stream.readline()
                block = self._protected(block.removeprefix("\ufeff") if line == 1 else block)
                if (cells := self._split_regular(block)) is not None:
                    chunk, line = Chunk(cells, line_range(line, len(cells))), line + len(cells)
                else:
                    chunk, line, block = self._split_carefully(block, stream, line)
                if self.quotes_text:
                    cells, marked = quoting.without_bare_markers(chunk.cells, block)
                    chunk = Chunk(cells, chunk.lines, marked)
                yield chunk

    def _protected(self, text: str) -> str:
        return quoting.protect_markers(text, self._delimiter) if self.quotes_text else text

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
        breaks = _count(data, "\n")
        if len(cells) != breaks + (not data.endswith(b"\n")):
            return None
        # The bytes add up only if no row is short, and no cell has kept a quote.
        in_cells = sum(cells.select(pl.all().str.len_bytes().sum()).row(0))
        between = len(cells) * (cells.width - 1) + breaks + _count(data, '"')
        return cells if in_cells + between == len(data) else None

    def _split_carefully(self, block: str, stream: TextIO, first: int) -> tuple[Chunk, int, str]:
        """The rows, the next line's number and the text read: a quoted cell may run on."""
        read = io.StringIO(block).readlines()
        own, width, ended = len(read), len(self.names), False

        def lines() -> Iterator[str]:
            nonlocal ended
            yield from read
            for text in iter(stream.readline, ""):
                read.append(self._protected(text))
                yield read[-1]
            ended = True

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True)
        rows, numbers = [], []
        while (start := reader.line_num) < own:
            line = first + start
            try:
                cells = next(reader)
            except csv.Error as error:
                raise DataError(
                    f"A cell on line {line} has more than {LONGEST_CELL:,} characters; shorten it, "
                    "or remove a quote that is never closed."
                ) from error
            if ended:
                raise DataError(f"A quote that opens on line {line} is never closed; remove it.")
            end = reader.line_num
            if end > start + 1 and quoting.swallows_rows(read[start:end], self._delimiter, width):
                raise DataError(
                    f"A quote on line {line} joins the rows down to line {first + end - 1} into "
                    "one; remove the stray quotes, or the line break if they are one row."
                )
            rows.append(cells if len(cells) == width else self._mended(cells, line))
            numbers.append(line)
        frame = pl.DataFrame(rows, dict.fromkeys(self.names, pl.String), orient="row")
        return Chunk(frame, pl.Series(numbers)), first + reader.line_num, "".join(read)

    def _mended(self, cells: list[str], line: int) -> list[str]:
        width = len(self.names)
        if line in self.options.skip_lines or not "".join(cells).strip():
            return [""] * width
        short = len(cells) < width
        if self.options.pad_rows and (short or not "".join(cells[width:]).strip()):
            return (cells + [""] * width)[:width]
        pad = ", or pass --pad-rows if its last cells are empty" if short else ""
        if len(cells) == width + 1 and line == self._first_line:
            pad = ", or if the rows begin with their names, give that column a name in the header"
        raise DataError(
            f"Line {line} has {len(cells)} cell{'s' * (len(cells) > 1)} where the header has "
            f"{width}; correct it, or leave it out with --skip-lines {line}{pad}."
        )


def _count(data: bytes, character: str) -> int:
    """Several times faster than `bytes.count`, for a character of one byte."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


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

    return " " if _QUOTED_NAMES.fullmatch(lines[0]) else max(_DELIMITERS, key=merit)


def _fitted(header: Record, below: list[Record]) -> list[str]:
    """The header's cells, allowing for a last delimiter that only it has, or only the rows."""
    rows = [row.cells for row in below if row.filled]
    widths = set(map(len, rows))
    if len(widths) == 1:
        shared = min(width := widths.pop(), len(header.cells))
        if not any(cell.strip() for cells in (header.cells, *rows) for cell in cells[shared:]):
            return (header.cells + [""] * width)[:width]
    return header.cells


def _has_row_names(names: list[str], below: list[Record], delimiter: str, *, quoted: bool) -> bool:
    """Whether each row begins with a name that has no heading, as R's write.table leaves it.

    A heading missing at the end or an unquoted 48,000 also makes rows too long, so it takes more.
    """
    rows = [row.cells for row in below if row.filled]
    firsts = [cells[0].strip() for cells in rows]
    if {len(cells) for cells in rows} != {len(names) + 1} or len(set(firsts)) < len(rows):
        return False
    if quoted:
        return delimiter == " " or len(rows) >= _MANY_ROWS or all(map(str.isdecimal, firsts))
    heading_is_an_id = {"id", "name"} & set(name_words(names[0]).split())
    if heading_is_an_id and len({cells[1] for cells in rows}) < len(rows):
        return False
    if delimiter == "," or sum(bool(cells[-1].strip()) for cells in rows) <= len(rows) / 2:
        return False
    if not any(are_numbers(firsts)):
        return len(rows) >= _MANY_ROWS
    numbers = [int(first) for first in firsts if first.isdecimal() and len(first) < 10]
    rising = len(numbers) == len(rows) and numbers == sorted(numbers)
    return rising and (len(rows) >= _MANY_ROWS or numbers[-1] == len(rows))
