"""A table of terms and coefficients, as copied from a paper or printed by R, SAS or statsmodels."""

import csv
import re
from collections.abc import Mapping, Sequence

from logit2code.errors import DataError
from logit2code.model.inputs import Label
from logit2code.model.naming import label_text

_NUMBER = re.compile(r"([-+−–]?) ?([0-9]+(?:[.,·][0-9]*)?|[.,·][0-9]+)([eE][-+−]?[0-9]+)?\**")
_PLAIN = str.maketrans("−–,·", "--..")
_ESTIMATE = re.compile(r"estimate|coef(?:\.|f\.?|ficients?)?|beta|β|b|weight", re.IGNORECASE)
_ODDS = re.compile(r"odds.?ratio|^a?OR\b|exp\(", re.IGNORECASE)
_INTERCEPT = re.compile(r"\(?(?:intercept|constant)\)?|const|_cons", re.IGNORECASE)
_RULE = re.compile(r"[-=|:+_\s]*")
_R_FOOTER = ("Signif. codes", "(Dispersion parameter")
# Between spaces, only headings that are known can be counted.
_LATER_HEADING = re.compile(
    r"\s*(?:(?:Std\.? ?|Standard )?Err(?:or|\.)?|S\.?E\.?|[zt](?: value)?|(?:Wald )?Chi-Square|"
    r"Pr\(>\|[zt]\|\)|Pr > ChiSq|P>\|[zt]\||\[0\.025|0\.975\]|p(?:[- ]value)?)(?=\s|$)",
    re.IGNORECASE,
)
_SIGNIFICANCE = re.compile(r"\s+(?:\*+|\.)\s*$|(?<=\s)< ?(?=[.0-9][-.0-9e]*(?:\s+[*.]+)?\s*$)")

Line = tuple[int, str]  # its number, from 1, and its text


def read_listing(
    text: str, levels: Mapping[str, Sequence[Label]]
) -> tuple[dict[str, float], float | None]:
    """The terms as `from_coefficients` takes them, and the intercept if there is one."""
    lines = []
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        if line.lstrip().startswith(_R_FOOTER):
            break
        if not _RULE.fullmatch(line):
            lines.append((number, line))
    delimiter = _delimiter([line for _, line in lines])
    rows = _spaced_rows(lines) if delimiter is None else _delimited_rows(lines, delimiter)
    spellings = _level_spellings(levels)
    terms: dict[str, float] = {}
    for number, written, cell in rows:
        weight = _coefficient(cell)
        if not written or weight is None:
            raise DataError(
                f"Line {number} is not a term and its coefficient; correct it, or remove it."
            )
        term = "" if _INTERCEPT.fullmatch(written) else _respelled(written, spellings)
        if term in terms:
            raise DataError(f"Line {number} repeats {written!r}; list each term once.")
        terms[term] = weight
    intercept = terms.pop("", None)
    if not terms:
        raise DataError("The table has no terms; give a term and its coefficient on each line.")
    return terms, intercept


def _coefficient(cell: str) -> float | None:
    found = _NUMBER.fullmatch(cell.strip())
    return float("".join(found.groups("")).translate(_PLAIN)) if found else None


def _delimiter(lines: Sequence[str]) -> str | None:
    """What parts most lines before a number, or None for spaces."""
    for delimiter in "\t;|,":
        parted = re.compile(rf"{re.escape(delimiter)}\s*\"?{_NUMBER.pattern}")
        count = sum(bool(parted.search(line)) for line in lines)
        # In `age 0,04`, the comma is a decimal mark.
        spaced = sum(bool(re.search(r"\s[-−–]?[0-9]+,[0-9]+\s*$", line)) for line in lines)
        if count * 2 >= len(lines) and (delimiter != "," or spaced < count):
            return delimiter
    return None


def _below_header(rows: Sequence[Sequence[str]]) -> tuple[int, int | None]:
    """The first row of terms, and the place of the estimates' heading in the row above it."""
    for index, cells in enumerate(rows):
        places = [place for place, cell in enumerate(cells) if _ESTIMATE.fullmatch(cell)]
        if places and all(_coefficient(cell) is None for cell in cells):
            return index + 1, places[-1] if len(cells) == 2 else places[0]
    first = rows[0] if rows else []
    if len(first) < 2 or not first[-1] or re.search(r"[0-9]|^NA$", first[-1]):
        return 0, None
    if _ODDS.search(" ".join(first[1:])):
        raise DataError("The table holds odds ratios; give their natural logarithms instead.")
    return 1, None


def _delimited_rows(lines: Sequence[Line], delimiter: str) -> list[tuple[int, str, str]]:
    rows = [_cells(line, delimiter) for _, line in lines]
    start, place = _below_header(rows)
    header = rows[start - 1] if start else []
    results = []
    for (number, _), cells in zip(lines[start:], rows[start:], strict=True):
        if place is None:
            width, column = 2, 1
        else:
            # R gives its row names no heading.
            unnamed = int(place == 0 or (len(cells) == len(header) + 1 and header[0] == ""))
            width, column = len(header) + unnamed, place + unnamed
        if len(cells) != width:
            raise DataError(
                f"Line {number} has {len(cells)} cells where {width} belong; keep the term and its "
                "coefficient, or head the coefficients 'Estimate'."
            )
        names = [cell for cell in cells[:column] if cell]
        if header[:1] == [""] and len(names) == 2 and names[0].isdecimal():
            del names[0]  # a row number
        results.append((number, _term(number, names, "DF" in header), cells[column]))
    return results


def _cells(line: str, delimiter: str) -> list[str]:
    """A line's cells. A delimiter inside a term's brackets, as in max(1, x), parts nothing."""
    inner = line.strip().removeprefix("|").removesuffix("|") if delimiter == "|" else line
    cells: list[str] = []
    try:
        pieces = next(csv.reader([inner], delimiter=delimiter))
    except csv.Error:
        pieces = [inner]
    for piece in pieces:
        if cells and cells[-1].count("(") > cells[-1].count(")"):
            cells[-1] += delimiter + piece
        else:
            cells.append(piece)
    return [cell.strip() for cell in cells]


def _spaced_rows(lines: Sequence[Line]) -> list[tuple[int, str, str]]:
    """A term may hold spaces, so the columns are counted from the right."""
    start, place = _below_header([line.split() for _, line in lines])
    header = lines[start - 1][1].split() if start else []
    later = " ".join(header[place + 1 :]) if place is not None else ""
    unknown, after = _LATER_HEADING.subn("", later)
    if unknown:
        raise DataError(
            f"The columns under {unknown.strip()!r:.60} cannot be told apart; keep only the terms "
            "and their coefficients, or separate the columns with tabs."
        )
    results = []
    for number, line in lines[start:]:
        words = _SIGNIFICANCE.sub(
            "", re.sub(r"(?<=\s)([-−–]) (?=[.0-9]+\s*$)", r"\1", line)
        ).split()
        names, numbers = words[: -after - 1], words[-after - 1 :]
        # A decimal number that ends a name is a column that no heading accounts for.
        stray = re.search(r"(?:^|[\w)\]] )[-−–]?[0-9]*[.,][0-9]+(?:e-?[0-9]+)?$", " ".join(names))
        sound = (
            bool(names) and not stray and all(_coefficient(word) is not None for word in numbers)
        )
        results.append((number, _term(number, names, "DF" in header), numbers[0] if sound else ""))
    return results


def _term(number: int, names: Sequence[str], from_sas: bool) -> str:
    if not from_sas:
        return " ".join(names)
    if len(names) > 2 and not any("=" in name for name in names):
        raise DataError(
            f"Line {number} is a level of a CLASS variable, whose coding the table does not show; "
            f"fit with PARAM=REF, and write it as {names[0]}={' '.join(names[1:-1])}."
        )
    return " ".join(names[:-1])  # without the degrees of freedom


def _level_spellings(levels: Mapping[str, Sequence[Label]]) -> dict[str, str]:
    """How R and statsmodels name the indicator of each level."""
    spellings = {}
    for name, values in levels.items():
        for text in map(label_text, values):
            for form in (
                f"{name}{text}", f"factor({name}){text}", f"as.factor({name}){text}",
                f"{name}[T.{text}]", f"C({name})[T.{text}]",
            ):  # fmt: skip
                spellings[form] = f"{name}={text}"
    return spellings


def _respelled(term: str, spellings: Mapping[str, str]) -> str:
    return spellings.get(term) or ":".join(spellings.get(part, part) for part in term.split(":"))
