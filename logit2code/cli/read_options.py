"""The flags of every command that reads a table."""

from typing import Annotated, TypeAlias

import logit2code as l2c
from logit2code.cli.flag_groups import Group, check_choice, flags_of, listed, pairs
from logit2code.errors import Error

flag = flags_of("Reading the data")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_MARK_NAMES = {".": "point", ",": "comma"}
_MOST_SKIPPED_LINES = 1_000_000


def _collect(
    table: Annotated[
        str | None, flag("The table in a database, and the one that SQL scores.", "NAME")
    ] = None,
    encoding: Annotated[str | None, flag("The text's encoding, if not UTF-8.", "NAME")] = None,
    delimiter: Annotated[str | None, flag("The character between cells, or tab.", "CHAR")] = None,
    sheet: Annotated[str | None, flag("The workbook's sheet.", "NAME")] = None,
    header_line: Annotated[int | None, flag("The line of the header, counted from 1.", "N")] = None,
    no_header: Annotated[
        bool, flag("The file has no names; use column_1 and so on.", None, "--no-header")
    ] = False,
    skip_lines: Annotated[list[str] | None, flag("Lines to leave out: 2,40-42.", "LINES")] = None,
    pad_rows: Annotated[
        bool, flag("Fill short rows with empty cells.", None, "--pad-rows")
    ] = False,
    totals: Annotated[str | None, flag("What to do with a totals row.", "drop|keep")] = None,
    rename: Annotated[
        list[str] | None, flag("Rename a column, given by name or number.", "OLD=NEW")
    ] = None,
    decimal_mark: Annotated[str | None, flag("The mark before decimals.", "point|comma")] = None,
    percent: Annotated[str | None, flag("Read 5% as 0.05, or as 5.", "fraction|number")] = None,
    na: Annotated[
        list[str] | None,
        flag("One more marker for a missing value; age=0 is for one column.", "TEXT"),
    ] = None,
    not_na: Annotated[
        list[str] | None, flag("A marker that is a level, such as NA.", "TEXT")
    ] = None,
    case: Annotated[
        str | None, flag("What to do with levels that differ only by case.", "merge|keep")
    ] = None,
) -> "l2c.ReadOptions":
    if delimiter is not None:
        delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
        if len(delimiter.encode(errors="replace")) != 1 or delimiter in '"\r\n':
            raise Error(f"--delimiter is {delimiter!r}; give one plain character, or tab.")
    if header_line is not None and header_line < 1:
        raise Error(f"--header-line is {header_line}; lines are counted from 1.")
    if no_header and header_line is not None:
        raise Error("--no-header and --header-line contradict each other; give one.")
    decimal_mark = _MARK_NAMES.get(decimal_mark or "", decimal_mark)
    return l2c.ReadOptions(
        table=table,
        encoding=encoding or "utf-8",
        delimiter=delimiter,
        sheet=sheet,
        header_line=header_line,
        skip_lines=frozenset(line for item in listed(skip_lines) for line in _lines(item)),
        pad_rows=pad_rows,
        totals=check_choice("totals", totals, ["drop", "keep"]),
        rename=pairs("rename", rename),
        decimal_mark=check_choice("decimal-mark", decimal_mark, ["point", "comma"]),
        percent=check_choice("percent", percent, ["number", "fraction"]),
        na=tuple(marker.strip() for marker in na or ()),
        not_na=tuple(marker.strip() for marker in not_na or ()),
        no_header=no_header,
        case=check_choice("case", case, ["merge", "keep"]),
    )


def _lines(item: str) -> range:
    first, _, last = item.partition("-")
    last = last or first
    if first.isdecimal() and last.isdecimal() and 0 <= int(last) - int(first) < _MOST_SKIPPED_LINES:
        return range(int(first), int(last) + 1)
    raise Error(f"--skip-lines has {item!r}; give line numbers or ranges, such as 2,40-42.")


Reading: TypeAlias = Annotated["l2c.ReadOptions", Group(_collect)]
