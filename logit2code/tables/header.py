"""Finding the header among a file's first rows, and finding columns by name."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from statistics import mode

from logit2code.errors import DataError
from logit2code.phrases import listed
from logit2code.tables.numbers import are_numbers, is_marker
from logit2code.tables.options import ReadOptions

HEAD_ROWS = 100
_ROWS_COMPARED = 10
_NUMBERED = "column_{}"


@dataclass(frozen=True)
class Record:
    line: int
    cells: list[str]

    @cached_property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def folded(text: str) -> str:
    return tidy(text).casefold()


def likeness(level: str) -> str:
    """What levels share if they differ only by case, letter width, spacing or a last full stop."""
    return " ".join(unicodedata.normalize("NFKC", level).casefold().split()).removesuffix(".")


def unnamed(place: int) -> str:
    return f"(column {place + 1})"


def find_header(head: Sequence[Record], wanted: Iterable[str], options: ReadOptions) -> Record:
    """The first row that is too full to be a title, and by preference names a wanted column.

    Under `no_header` it is made up, and stands on the line above the first row.
    """
    rows = [row for row in head if row.filled and row.line not in options.skip_lines]
    if options.header_line is not None:
        rows = [row for row in rows if row.line == options.header_line]
        if not rows:
            raise DataError(f"Line {options.header_line} holds no names; correct --header-line.")
    if not rows:
        raise DataError("The file is empty; give one with a header and rows.")
    width = mode(len(row.cells) for row in reversed(rows))
    if options.no_header:
        return Record(rows[0].line - 1, [_NUMBERED.format(place + 1) for place in range(width)])
    half = max(min(row.filled, width) for row in rows) / 2
    rows, keys = [row for row in rows if row.filled >= half], set(map(folded, wanted))
    best = max(rows, key=lambda r: (len(keys.intersection(map(folded, r.cells))), r.filled > half))
    first = max(rows, key=lambda row: row.filled > half)
    # A wanted name such as 4 may be a value as well.
    return first if best is not first and _is_data(best, head) else best


def lacks_header(header: Record, head: Sequence[Record], options: ReadOptions) -> str | None:
    """The message for a header that is a row like the others."""
    if options.no_header or options.header_line or not _is_data(header, head):
        return None
    return (
        f"The file seems to have no header, since line {header.line} is like the rows below it; "
        f"pass --no-header to name the columns by number, or --header-line {header.line} if those "
        "are names."
    )


def _is_data(row: Record, head: Sequence[Record]) -> bool:
    """Whether no word stands above numbers, and most cells are like those in their columns."""
    cells = [cell.strip() for cell in row.cells]
    others = [[cell.strip() for cell in other.cells] for other in head if other.line > row.line]
    below = [other for other in others if len(other) == len(cells) and other != cells]
    recurs = any(cell == value for other in below for cell, value in zip(cells, other, strict=True))
    if not below:
        return False
    numeric = are_numbers(cells)
    numbers = [cell for cell, is_number in zip(cells, numeric, strict=True) if is_number]
    if len(numbers) > 1 and numbers[0].isdecimal():
        # pandas numbers the columns that have no names, and years may be names.
        start = int(numbers[0])
        counted = numbers == [str(start + step) for step in range(len(numbers))]
        if counted and (len(numbers) > 2 or start == 0 or start > 1900):
            return False
    if not (numbers or recurs):
        return False
    top = are_numbers([cell for other in below[:_ROWS_COMPARED] for cell in other])
    votes = 0
    for place, (cell, column) in enumerate(zip(cells, zip(*below, strict=True), strict=True)):
        values = [value for value in column if not is_marker(value)]
        if is_marker(cell) or not values:
            continue
        filled = sum(not is_marker(value) for value in column[:_ROWS_COMPARED])
        of_numbers = sum(top[place :: len(cells)]) > filled / 2
        if cell in values or (of_numbers and numeric[place]):
            votes += 1
        elif of_numbers:
            return False
        else:
            votes -= len(set(values)) <= len(values) / 2
    return votes > (0 if numbers else len(cells) / 2)


def column_names(header: Sequence[str], options: ReadOptions) -> list[str]:
    names = [tidy(cell) or unnamed(place) for place, cell in enumerate(header)]
    original = ColumnNames(names)
    for old, new in options.rename.items():
        by_place = old.isdecimal() and old not in names and 0 < int(old) <= len(names)
        names[int(old) - 1 if by_place else original.place(old)] = tidy(new)
    places: dict[str, int] = {}
    for place, name in enumerate(names, 1):
        if name.startswith("^") and name.endswith("$"):  # Polars takes it for a pattern
            raise DataError(
                f"Column {place} is named {name!r}, and a name cannot both begin with ^ and end "
                f"with $; give it another with --rename {place}=NAME."
            )
        if places.setdefault(name, place) != place:
            raise DataError(
                f"Columns {places[name]} and {place} are both named {name!r}; "
                f"give one another name with --rename {place}=NAME."
            )
    return names


class ColumnNames:
    """Columns by the name that a user or a model gives: exactly, or else in any letter case."""

    def __init__(self, names: Sequence[str], table: str | None = None) -> None:
        """`table` is its name, if the columns are in a database."""
        self._names, self._table = list(names), table
        self._exact = {name: place for place, name in enumerate(names)}
        self._loose: dict[str, list[int]] = defaultdict(list)
        for place, name in enumerate(names):
            self._loose[folded(name)].append(place)

    def __contains__(self, name: object) -> bool:
        return folded(str(name)) in self._loose

    def find(self, name: str) -> str:
        return self._names[self.place(name)]

    def place(self, name: str) -> int:
        if (exact := self._exact.get(name, self._exact.get(tidy(name)))) is not None:
            return exact
        if name.isdecimal() and _NUMBERED.format(name) in self._exact:
            return self._exact[_NUMBERED.format(name)]
        if name not in self:
            holder = f"table {self._table!r}" if self._table else "file"
            raise DataError(f"The {holder} has no column {name!r}; {self._advice(name)}.")
        first, *others = self._loose[folded(name)]
        if others:
            raise DataError(
                f"The name {name!r} fits both {self._names[first]!r} and "
                f"{self._names[others[0]]!r}; give it in the exact letter case."
            )
        return first

    def _advice(self, name: str) -> str:
        if close := get_close_matches(folded(name), list(self._loose), n=1, cutoff=0.75):
            found = self._names[self._loose[close[0]][0]]
            return f"if {found!r} is the one, use that name or --rename it"
        names = listed([name[:40] for name in self._names])
        doubt = "" if self._table else " (if they are not, set --header-line or --delimiter)"
        return f"its columns are {names}{doubt}"
