"""Rewriting a sheet's XML, for the copy of a workbook that an engine recalculates."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any
from xml.sax.saxutils import escape

from logit2code.errors import EngineError
from logit2code.targets.excel import cells

_WRONG = "0.123456"
_OWN_ROW = "\0"  # stands for the number of the row that a formula is in


def spoiled(xml: str) -> str:
    """With a wrong stored value for every formula, so that only a recalculation can be right."""
    cell = r'<c (r="\w+"(?: s="\d+")?)[^>]*>(<f[ >][^<]*</f>)(?:<v>[^<]*</v>|<v/>)?</c>'
    return re.sub(cell, lambda found: f"<c {found[1]}>{found[2]}<v>{_WRONG}</v></c>", xml)


def filled(xml: str, cases: Sequence[tuple[Any, ...]]) -> tuple[str, list[int]]:
    """The sheet Score holding the cases, and the places of the blank ones in spare rows.

    The sheet's distinct rows of formulas take turns, so that an edit to any row is run.
    """
    found = re.fullmatch(r"(?s)(.*?<sheetData><row .*?</row>)(.*)(</sheetData>.*)", xml)
    rows = _rows(found[2]) if found else []
    patterns = list(dict.fromkeys(_patterns(rows)))
    if not found or not any(patterns):
        raise EngineError("its sheet Score has no formulas")
    indices = count(1 + max(map(int, re.findall(r' si="(\d+)"', xml)), default=-1))
    forms = [_shared(pattern, indices, len(cases) + 1) for pattern in patterns]
    is_spare = ["COUNTA(" in pattern for pattern in patterns]
    letters = [cells.Cell("", 0, column).letters for column in range(len(cases[0]))]
    parts, idle = [re.sub(r"<dimension [^>]*>", "", found[1])], []
    for place, case in enumerate(cases):
        number, turn = str(place + 2), place % len(patterns)
        if is_spare[turn] and all(value is None for value in case):
            idle.append(place)
        inputs = "".join(cell_xml(at + number, v) for at, v in zip(letters, case, strict=True))
        first, later = forms[turn]
        formulas = (first if place == turn else later).replace(_OWN_ROW, number)
        parts.append(f'<row r="{number}">{inputs}{formulas}</row>')
    return "".join([*parts, found[3]]), idle


def cell_xml(place: str, value: Any) -> str:
    if isinstance(value, str):
        text = escape(value)
        if "_x" in text or not text.isprintable():
            text = re.sub(r"_x[0-9A-Fa-f]{4}_", r"_x005F\g<0>", text)
            text = re.sub(r"[\x00-\x08\x0b-\x1f]", lambda found: f"_x{ord(found[0]):04X}_", text)
        return f'<c r="{place}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
    if isinstance(value, bool):
        return f'<c r="{place}" t="b"><v>{int(value)}</v></c>'
    return "" if value is None else f'<c r="{place}"><v>{value!r}</v></c>'


def _rows(xml: str) -> list[tuple[str, str]]:
    """The number and the cells of each row."""
    starts = (re.search(r'<row r="(\d+)"[^>]*>', row) for row in xml.split("</row>")[:-1])
    return [(start[1], start.string[start.end() :]) for start in starts if start]


def _patterns(rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    pattern = ""
    for number, body in rows:
        if pattern.replace(_OWN_ROW, number) != body:  # most rows only repeat the one above
            pattern = _formula_cells(body, number)
        yield pattern


def _formula_cells(row: str, number: str) -> str:
    """With a mark for the row's own number, wherever it stands in a reference."""
    own = re.compile(rf"{number}(?<=[A-Z]{number})(?![\w.(])")
    marked = []
    for tag, formula, rest in re.findall(r"(<c [^>]*><f[^>]*>)([^<]*)(</f>.*?</c>)", row):
        pieces = formula.split('"')  # every other piece is text
        pieces[::2] = [own.sub(_OWN_ROW, piece) for piece in pieces[::2]]
        marked += [own.sub(_OWN_ROW, tag), '"'.join(pieces), rest]
    return "".join(marked)


def _shared(pattern: str, indices: Iterator[int], last_row: int) -> tuple[str, str]:
    """A row's formulas as first written, and as filled down, which an engine need not parse."""
    first = later = ""
    for cell in re.findall(r"(?s)<c .*?</c>", pattern):
        found = re.fullmatch(r'(?s)(<c r="([A-Z]+)[^>]*>)<f>([^<]*)</f>(.*)', cell)
        if not found or _reads_another_row(found[3]):
            first, later = first + cell, later + cell
            continue
        (tag, column, formula, rest), index = found.groups(), next(indices)
        span = f"{column}{_OWN_ROW}:{column}{last_row}"
        first += f'{tag}<f t="shared" ref="{span}" si="{index}">{formula}</f>{rest}'
        later += f'{tag}<f t="shared" si="{index}"/>{rest}'
    return first, later


def _reads_another_row(formula: str) -> bool:
    """Filling down would move such a reference, and could so put a wrong one right."""
    tokens = re.finditer(f"{cells.STRING}|{cells.REFERENCE}", formula)
    return any(token["row"] and "$" not in token["row"] for token in tokens)
