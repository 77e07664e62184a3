"""Pasted text as lines, cells and numbers that know how many digits they have."""

import csv
import re
import textwrap
from collections.abc import Container, Sequence
from decimal import Decimal
from typing import NamedTuple

from logit2code.errors import DataError

NUMBER = r"[-+−–]?(?:[0-9]+(?:[.,·][0-9]*)?|[.,·][0-9]+)(?:[eE][-+−]?[0-9]{1,3})?"
_PLAIN = str.maketrans("−–,·", "--..", " *†‡")
_QUOTED_LINE = re.compile(r'"(?:[^"]|"")*"')
_RULE = re.compile(r"(?=.*[-=_─]{3})[-=_─|:+,;\"\s]*|[|:\s]*-[-|:\s]*|\s*```\w*\s*")


class Line(NamedTuple):
    number: int
    text: str

    @property
    def words(self) -> str:
        return " ".join(self.text.split())

    def __str__(self) -> str:
        return f"Line {self.number} ({self.words[:60]!r})"


class PrintedNumber(NamedTuple):
    value: float
    error: float  # the most that rounding can have changed it

    @property
    def low(self) -> float:
        return self.value - self.error

    @property
    def high(self) -> float:
        return self.value + self.error


def number(cell: str, decimals: int = 0) -> PrintedNumber | None:
    """A program that prints at least so many `decimals` had them, though a workbook drops zeros."""
    if not re.fullmatch(rf"(?:[-−–] (?![-+−–]))?{NUMBER} ?[*†‡]*", cell.strip()):
        return None
    text = cell.strip().translate(_PLAIN).lower()
    error = float(f"5e{int(Decimal(text).as_tuple().exponent) - 1}")
    return PrintedNumber(float(text), error if "e" in text else min(error, 0.5 * 10.0**-decimals))


def refuse_thousands(cells: Sequence[str]) -> None:
    """Beside decimal points, the comma of 1,234 is no decimal mark."""
    grouped = [cell for cell in cells if re.fullmatch(r"[-+−–]?[1-9][0-9]{0,2},[0-9]{3}", cell)]
    if grouped and any(re.search(r"\.[0-9]", cell) for cell in cells):
        raise DataError(f"{grouped[0]!r} stands beside decimal points; write it without a comma.")


def split_lines(text: str, skipped: Container[int]) -> list[Line]:
    """Without rules, R Markdown's prefix, and the bars of `P>|z|`, which would part cells."""
    text = re.sub("[\xa0\u2009\u202f]", " ", text.removeprefix("\ufeff")).replace("&#124;", "|")
    text = re.sub(r"(?<!\w)[‐‑‒﹣－]", "-", text)  # A PDF may give a minus sign as any of these.
    text = re.sub(r"(?m)^ *(?:##|#>)(?: |$)", "", text)
    text = re.sub(r"> ?\\?\|([zZtT])\\?\|", r">\1", text)
    lines = textwrap.dedent("\n".join(text.splitlines())).split("\n")
    # A printout that went through a spreadsheet may have empty columns, and quotes round a line.
    if all(line.endswith((",", ";")) for line in lines if line):
        lines = [line.rstrip(",;") for line in lines]
    lines = [next(csv.reader([x]))[0] if _QUOTED_LINE.fullmatch(x) else x for x in lines]
    return [
        Line(place, line)
        for place, line in enumerate(lines, 1)
        if line.strip() and place not in skipped and not _RULE.fullmatch(line)
    ]


def tabbed(lines: Sequence[Line]) -> list[Line]:
    """The lines with tabs in place of any other delimiter, less empty rows and outer columns."""
    delimiter = _delimiter([line.text for line in lines if re.search("[0-9]", line.text)])
    if delimiter is None:
        return list(lines)
    rows = [(line.number, _cells(line.text, delimiter)) for line in lines]
    rows = [(place, cells) for place, cells in rows if any(cells)]
    margin = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in rows)
    return [Line(place, "\t".join(cells[margin:]).rstrip("\t")) for place, cells in rows]


def _delimiter(lines: Sequence[str]) -> str | None:
    """What stands beside a number on most lines, or None for spaces."""
    for delimiter in "\t;|,":
        mark = re.escape(delimiter)
        parted = re.compile(rf"{mark} *\"? *(?:[-−–] )?{NUMBER}|^{NUMBER}{mark}\D")
        count = sum(bool(parted.search(line)) for line in lines)
        # In `age 0,04`, the comma is a decimal mark.
        spaced = sum(bool(re.search(r"\s[-−–]?[0-9]*,[0-9]+\**(\s|$)", line)) for line in lines)
        if count and count * 2 >= len(lines) and (delimiter != "," or spaced * 2 < count):
            return delimiter
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    """A delimiter inside a term's brackets, as in max(1, x), parts nothing."""
    try:
        pieces = next(csv.reader([line], delimiter=delimiter))
    except csv.Error:
        pieces = [line]
    cells: list[str] = []
    for piece in pieces:
        if delimiter != "\t" and cells and "(" in cells[-1] and is_open(cells[-1]):
            cells[-1] += delimiter + piece
        else:
            cells.append(piece)
    return [cell.strip() for cell in cells]


def is_open(text: str) -> bool:
    """Whether a bracket is still open. An interval such as (0,40] is closed."""
    return open_brackets(text) > 0


def open_brackets(text: str) -> int:
    return sum(map(text.count, "([")) - sum(map(text.count, ")]"))


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """`separator` is a pattern. It parts nothing inside brackets or backticks."""
    parts, start, counted, depth, backticks = [], 0, 0, 0, 0
    for found in re.finditer(separator, text):
        passed, counted = text[counted : found.start()], found.start()
        depth, backticks = depth + open_brackets(passed), backticks + passed.count("`")
        if depth <= 0 and backticks % 2 == 0:
            parts.append(text[start : found.start()].strip())
            start, counted, depth = found.end(), found.end(), 0
    return [*parts, text[start:].strip()]


def find(pattern: str, lines: Sequence[Line]) -> list[re.Match[str]]:
    """The first match on each line that has one, whatever the spacing and letter case."""
    return [found for line in lines if (found := re.search(pattern, line.words, re.IGNORECASE))]
