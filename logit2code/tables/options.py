"""What a user can say about a file where the file itself is ambiguous."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Percent: TypeAlias = Literal["fraction", "number"]  # 5% is 0.05, or 5


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file that is ambiguous. docs/files.md says when each option is needed.

    An option of None is worked out from the file, and if the file does not settle it, reading stops
    with an error.

    Args:
        encoding: The text's encoding.
        delimiter: The character between cells.
        sheet: The workbook's sheet.
        header_line: The line of the header, counted from 1.
        skip_lines: Lines to leave out, counted from 1.
        pad_rows: Fill short rows with empty cells.
        totals: Whether to "drop" or "keep" a last row of totals.
        rename: New names, by a column's name or number.
        decimal_mark: "point" or "comma".
        percent: "fraction" reads 5% as 0.05, and "number" reads it as 5.
        na: Further markers of a missing value, such as "-999", or "age=0" for one column.
        case: Whether to "merge" or "keep" levels that differ only in letter case or spacing.
        no_header: The file has no header, so its columns are column_1, column_2 and so on.
        not_na: Markers, such as NA, that are levels in this file.
        table: The table or view in a database.
    """

    encoding: str = "utf-8"
    delimiter: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    skip_lines: frozenset[int] = frozenset()
    pad_rows: bool = False
    totals: Literal["drop", "keep"] | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    decimal_mark: Literal["point", "comma"] | None = None
    percent: Percent | None = None
    na: tuple[str, ...] = ()
    case: Literal["merge", "keep"] | None = None
    no_header: bool = False
    not_na: tuple[str, ...] = ()
    table: str | None = None


DEFAULTS = ReadOptions()
