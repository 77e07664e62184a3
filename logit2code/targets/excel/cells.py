"""Cell references, and Excel's limits on a formula, which no other engine enforces."""

import re
from dataclasses import dataclass, replace

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from logit2code.errors import Error, UnsupportedError

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384
LONGEST_FORMULA, DEEPEST_NESTING = 8_192, 64
LONGEST_STRING, MOST_ARGUMENTS = 255, 255

STRING = r'"(?:[^"]|"")*"'
REFERENCE = (
    r"(?P<sheet>(?:'(?:[^'\t\r\n]|'')+'|[^\W\d]\w*)!)?"
    r"(?<![\w.])(?P<column>\$?[A-Z]{1,3})(?P<row>\$?[1-9]\d{0,6})(?![\w(])"
)
_TOKENS = re.compile(rf"{STRING}|{REFERENCE}|(?P<call>[^\W\d]\()|(?P<bracket>[()])")


@dataclass(frozen=True, order=True)
class Cell:
    sheet: str  # with its "!", or empty
    row: int  # from 0, as is the column
    column: int
    fixed_row: bool = False
    fixed_column: bool = False

    @staticmethod
    def parse(text: str) -> "Cell":
        sheet, mark, place = str(text).strip().rpartition("!")
        found = re.fullmatch(REFERENCE, sheet + mark + place.upper())
        row, column = xl_cell_to_rowcol(place.upper()) if found else (MOST_ROWS, 0)
        if not found or row >= MOST_ROWS or column >= MOST_COLUMNS:
            raise Error(f"{text!r} is not a cell; give one such as B2, $B$2 or Data!B2.")
        return Cell(sheet + mark, row, column, "$" in found["row"], "$" in found["column"])

    def right(self, columns: int) -> "Cell":
        if self.column + columns >= MOST_COLUMNS:
            raise UnsupportedError(
                f"A sheet has {MOST_COLUMNS:,} columns, and this model needs more; use SQL."
            )
        return replace(self, column=self.column + columns)

    def down(self, rows: int) -> "Cell":
        return replace(self, row=self.row + rows)

    @property
    def letters(self) -> str:
        return str(xl_col_to_name(self.column))

    @property
    def place(self) -> str:
        return f"{'$' * self.fixed_column}{self.letters}{'$' * self.fixed_row}{self.row + 1}"

    def __str__(self) -> str:
        return self.sheet + self.place

    def through(self, last: "Cell") -> str:
        return f"{self}:{last.place}"


def ranges(cells: list[Cell]) -> list[str]:
    """The cells, with each run of neighbours in a row as one range."""
    runs: list[list[Cell]] = []
    for cell in sorted(cells):
        if runs and replace(runs[-1][1], column=runs[-1][1].column + 1) == cell:
            runs[-1][1] = cell
        else:
            runs.append([cell, cell])
    return [str(first) if first == last else first.through(last) for first, last in runs]


def measure(formula: str) -> tuple[int, int]:
    """Its length once filled down to the last row, and how deep its functions nest."""
    length, deepest = len(formula.encode("utf-16-le")) // 2, 0
    calls: list[int] = [0]
    for token in _TOKENS.finditer(formula):
        if token["row"] and "$" not in token["row"]:
            length += len(str(MOST_ROWS)) - len(token["row"])
        elif token["call"] or token["bracket"] == "(":
            calls.append(calls[-1] + bool(token["call"]))
            deepest = max(deepest, calls[-1])
        elif token["bracket"]:
            calls.pop()
    return length, deepest


def fault(formula: str) -> str | None:
    """Why Excel would reject it, if it would."""
    length, depth = measure(formula)
    if length > LONGEST_FORMULA:
        return f"{length:,} characters once filled down, and Excel takes {LONGEST_FORMULA:,}"
    if depth > DEEPEST_NESTING:
        return f"{depth} nested functions, and Excel takes {DEEPEST_NESTING}"
    return None
