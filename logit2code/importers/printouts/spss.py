"""SPSS: binary logistic regression."""

import re
from collections.abc import Sequence
from itertools import takewhile

from logit2code.errors import DataError
from logit2code.importers.printouts import terms
from logit2code.importers.printouts.printout import (
    CodedTerm,
    Printout,
    Row,
    not_a_row,
    screen,
    two_models,
)
from logit2code.importers.printouts.text import NUMBER, Line, find, number

_HEADER = r"\bB S\.?E\.? Wald df Sig\.? Exp\(B\)"
_STEP = re.compile(r"Step ([0-9]+) ?(?:\^?[a-z]|\([a-z]\)|[ᵃᵇᶜᵈᵉ])?(?: |$)", re.IGNORECASE)
_ROW = re.compile(
    rf"(.+?) ({NUMBER}) ({NUMBER}) ({NUMBER}) 1(?:[.,]0+)? <?{NUMBER} ({NUMBER})(?: \S+ \S+| \S+|)"
)
_WHOLE_CATEGORY = re.compile(rf"(.+?) {NUMBER} ([0-9]+) <?{NUMBER}")
_TWO_NUMBERS = re.compile(r" -?[0-9]*[.,][0-9]+ -?[0-9]*[.,][0-9]+(?: |$)")
_END = (
    r"[a-z][. ] ?Variable\(?s|Variables not in|Block \d|Model if|Correlation|Casewise|Step number"
)


def recognises(lines: Sequence[Line]) -> bool:
    return bool(find(_HEADER, lines))


def read(lines: Sequence[Line], levels: terms.Levels) -> Printout:
    starts = [i for i, line in enumerate(lines) if find(_HEADER, [line])]
    # One run prints a table for each block, and the last block's last step is its model.
    blocks = [found[1] for found in find(r"^Block (\d+)", lines)]
    has_null = bool(find(r"^Step 0 Constant", lines[: starts[-1]]))
    if len(starts) > max(len(blocks), 1 + has_null) or len(set(blocks)) < len(blocks):
        raise two_models(lines[starts[-1]])
    body = list(
        takewhile(lambda line: not re.match(_END, line.words, re.I), lines[starts[-1] + 1 :])
    )
    printout, steps = Printout([], is_logistic=True), 0
    for line in body:
        text = line.words
        if step := _STEP.match(text):
            printout.rows, text, steps = [], text[step.end() :], steps + 1
        found = _ROW.fullmatch(text) or _WHOLE_CATEGORY.fullmatch(text)
        # Numbers in a name are those of a row that has lost a cell, or of two rows on one line.
        if _TWO_NUMBERS.search(found[1]) if found else text.lower() not in ("", "lower upper"):
            raise not_a_row(line)
        if found and found.re is _ROW:
            cells = zip(("estimate", "error", "wald", "ratio"), found.groups()[1:], strict=True)
            numbers = {role: value for role, cell in cells if (value := number(cell, 3))}
            printout.rows.append(Row(line, found[1], numbers))
    if find("Method = (?:Forward|Backward)", lines) and body[-1:] == [lines[-1]]:
        raise DataError("The steps may be cut short; paste the footnotes below their table too.")
    if steps > 1 or len(starts) > 1 + has_null:
        printout.notes.append("The model is that of the last step.")
    screen([*lines[: starts[-1] + 1], *lines[starts[-1] + 1 + len(body) :]], printout.rows)
    _name_rows(printout, lines)
    if freedom := find(rf"^Model {NUMBER} (\d+) \S+$", lines):
        printout.require_slopes(int(freedom[-1][1]))
    entered = find(r"entered on step 1: (.*?)\.?$", lines) if steps <= 1 else []
    for name in re.split(r" ?[,*] | by ", entered[-1][1]) if entered else ():
        if not any(name.strip() in row.name for row in printout.rows):
            raise DataError(f"{name!r} was entered, and has no row; paste the whole table.")
    encoding = _section("(?:Dependent Variable Encoding|Original Value)", lines)
    if len(labels := {m[2]: m[1] for m in find(r"^(.+) ([01])$", encoding[:2])}) == 2:
        printout.modelled, printout.other_class = labels["1"], labels["0"]
    elif encoding:
        raise not_a_row(encoding[0])
    if (cut := find(rf"cut value is ({NUMBER})", lines)) and (value := number(cut[-1][1])):
        printout.threshold = value.value
    return printout


def _section(title: str, lines: Sequence[Line]) -> list[Line]:
    """The rows of the table with this title. Each ends in a number, and no heading does."""
    start = next((i for i, line in enumerate(lines) if find(f"^{title}", [line])), len(lines))
    rows: list[Line] = []
    for line in lines[start + 1 :]:
        if number(line.words.split()[-1]):
            rows.append(line)
        elif rows:
            break
    return rows


def _name_rows(printout: Printout, lines: Sequence[Line]) -> None:
    """`rank(2)` is the second column of the coding of `rank`, and need not be its level 2."""
    parts = {row.name: re.split(r" by | \* ", row.name) for row in printout.rows}
    coded = {
        p: m for ps in parts.values() for p in ps if (m := re.fullmatch(r"(.+?) ?\((\d+)\)", p))
    }
    groups: dict[str, list[list[str]]] = {}
    rows: list[list[str]] = []
    for line in _section("Categorical Variables? Codings", lines):
        words = line.words.split()
        starting = [m[1] for m in coded.values() if line.words.startswith(f"{m[1]} ")]
        if starting and (name := max(starting, key=len)) not in groups:
            rows = groups[name] = []
            words = words[len(name.split()) :]
        rows.append(words)
    for row in printout.rows:
        if not row.is_intercept and "=" not in row.name:
            row.factors = [
                _coded(printout, coded[part], list(coded.values()), groups)
                if part in coded
                else terms.quoted(part)
                for part in parts[row.name]
            ]


def _coded(
    printout: Printout,
    part: re.Match[str],
    every: Sequence[re.Match[str]],
    groups: dict[str, list[list[str]]],
) -> CodedTerm:
    name, width = part[1], max(int(other[2]) for other in every if other[1] == part[1])
    rows = groups.get(name, [])[: width + 1]
    values = {}
    for row in rows:  # a level, its frequency and its coding
        if len(row) > width + 1 and row[-width - 1].isdecimal():
            cell = number(row[int(part[2]) - width - 1], 3)
            values[" ".join(row[: -width - 1])] = cell.value if cell else 0.0
    if len(values) != width + 1:
        raise DataError(
            f"{part[0]!r} is a contrast, whose levels only the table Categorical Variables Codings "
            "shows; paste that too, with every row of the equation."
        )
    printout.levels[name] = list(values)
    return CodedTerm(name, {level: value for level, value in values.items() if value})
