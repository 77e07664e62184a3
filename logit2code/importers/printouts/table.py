"""A table of estimates under known headings, with tabs or spaces between its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from logit2code.errors import DataError
from logit2code.importers.printouts.printout import Row, not_a_row, not_logistic, screen, two_models
from logit2code.importers.printouts.text import (
    NUMBER,
    Line,
    PrintedNumber,
    number,
    refuse_thousands,
)

_CI = r"(?:9[059] ?% ?)?(?:c\.?i\.?|conf(?:\.|idence) (?:interval|limits))"
# Each heading's columns. Those called `unused` have no bearing on the score.
_HEADINGS = {
    "foreign": r"(?:adjusted |a)?(?:HR|I?RRR?|(?:haz\.|hazard|risk|rate) ratios?|relative risks?)",
    "ratio": r"(?:adjusted |adj\.? |a)?(?:OR|odds.?ratios?)|exp\((?:b|β|beta|coef|est\w*)\)",
    "error": r"(?:robust )?(?:(?:std\.?|standard)[ ._]?err(?:or|\.)?|s\.?e\.?(?: ?\(?[bβ]\)?)?)",
    "estimate": r"(?:regression |parameter |(?:beta|β|b)[ -])?(?:estimates?|coef(?:f?\.?|s|"
    r"ficients?))(?: \((?:β|b|beta)\))?|beta|β|b|weights?|log.?odds|(?:log|ln) ?\(?OR\)?",
    "z": r"(?:wald )?[zt](?:[ ._-](?:value|score|statistic))?",
    "wald": r"(?:wald )?(?:chi-square|χ2|χ²)|wald",
    "statistic": r"statistic",
    "low": rf"conf\.low|\[?0\.025|\[0\.0[0-9]+|2\.5 ?%|(?:{_CI} )?lower(?: {_CI})?|ci.low(?:er)?",
    "high": rf"conf\.high|0\.975\]?|0\.9[0-9]+\]|"
    rf"97\.5 ?%|(?:{_CI} )?upper(?: {_CI})?|ci.(?:high|upper)",
    "low high": _CI,
    "unused": r"pr? ?\(?> ?(?:[zt]|chisq)\)?|p(?:[ ._-]?values?)?|sig(?:\.|nificance)?|df|n|vif",
}
_HEADING = {
    roles: re.compile(rf"[(\[]?(?:{pattern})[)\]]?[*†]*(?: |$)", re.IGNORECASE)
    for roles, pattern in _HEADINGS.items()
}
_NAME_HEADING = re.compile(r"\S*|(?:risk|predictor|independent|model) \w+|\w+ name", re.IGNORECASE)
_TERM_HEADING = re.compile(r"term|variable|predictor|parameter|feature", re.IGNORECASE)
_REFERENCE = re.compile(r"(?:[01](?:[.,]0+)? )?\(?(?:ref(?:\.|erence|erent)?|base)\)?", re.I)
_NOTHING = re.compile(r"NA|NaN|nan|-?[Ii]nf|[-–—.]")
_DECIMAL = r"[-−–]?[0-9]*[.,·][0-9]+"
# A name, a tab and a number, where the name ends in the number's sign or in its first digits.
_BROKEN_NUMBER = re.compile(
    r" (?:—\t|[-−–]?(?:0\t[.,]|[0-9]+[.,]\t|[0-9]{1,3}\t[0-9]{3}\b|"
    r"[0-9.,]+ ?(?:[eE]|[×x*] ?10\^?)\t))"
)
_TWO_ROWS = re.compile(r"^[^`<>=≤≥]*?[^\W\d] [-−–]?[0-9]*[.,][0-9]{2,} ?[^\W\d]")
_STARS = re.compile(r"(?:\s+(?:\*+|\.))?\s*$")


@dataclass
class PrintedTable:
    above: list[Line]
    header: Line | None
    rows: list[Row]
    below: list[Line]

    def has_heading(self, pattern: str) -> bool:
        return bool(self.header and re.search(pattern, self.header.words, re.IGNORECASE))

    def refuse_t_statistics(self) -> None:
        """For a text that does not name its model."""
        if self.has_heading(r"> ?t\b|\bt.value"):
            raise not_logistic("it has t statistics, as a linear model does, and names no family")


def read_table(lines: Sequence[Line], footer: str, decimals: int = 0) -> PrintedTable:
    """The table runs from its header, if it has one, to the first line that starts as `footer`."""
    start = 0
    for index, line in enumerate(lines):  # A title such as "Model coefficients" may come first.
        if is_header(line):
            start = index + 1
        elif start and re.search(rf"\s{_DECIMAL}(?![0-9.]*:)|\t[-−–]?[0-9]", line.text):
            break
    ends = (i for i in range(start, len(lines)) if re.match(footer, lines[i].words, re.IGNORECASE))
    end = next(ends, len(lines))
    header, body = lines[start - 1] if start else None, _unwrapped(lines[start:end])
    for line in lines[start:]:
        if is_header(line) and len(line.words.split()) > 1:
            raise two_models(line)
    rows = read_rows(header, body, decimals)
    return PrintedTable(list(lines[: max(start - 1, 0)]), header, rows, list(lines[end:]))


def read_rows(header: Line | None, body: Sequence[Line], decimals: int = 0) -> list[Row]:
    if any("\t" in line.text for line in body) and (not header or "\t" in header.text):
        return _tabbed_rows(header, body, decimals)
    roles = _spaced_roles(header) if header else ["estimate"]
    refuse_thousands([line.words.split()[-len(roles) :][0] for line in body])
    rows = [_spaced_row(line, roles, decimals) for line in body]
    if rows and all(row.name.split()[0] == str(place) for place, row in enumerate(rows, 1)):
        for row in rows:  # R numbers the rows of a data frame.
            row.name = row.name.partition(" ")[2]
    # `Stage 2 0.5` under two headings may be a name with one number.
    estimates = [(row, row.numbers["estimate"]) for row in rows if "estimate" in row.numbers]
    if len(roles) > 1 and any(estimate.error < 0.5 for _, estimate in estimates):
        for row, _ in estimates:
            if re.search(rf"{re.escape(row.name)} [1-9][0-9]* ", row.line.text):
                raise not_a_row(row.line)
    # A title may end in a year.
    is_dated = body and re.fullmatch(r"\D+ (?:19|20)[0-9]{2}|\D+ \D+ [0-9]", body[0].words)
    if is_dated and not header and any(estimate.error < 0.5 for _, estimate in estimates):
        raise not_a_row(body[0])
    return rows


def is_header(line: Line) -> bool:
    cells = line.text.split("\t")
    if len(cells) == 1:
        words = re.sub(r"(?<![0-9.])[0-9.]+ %", "", line.words).split()
        cells = [" ".join(words[i : i + n]) for i in range(len(words)) for n in (1, 2)]
    if any(number(cell) and not _roles(cell) for cell in cells):
        return False
    return any({"estimate", "ratio", "foreign"} & set(_roles(cell) or ()) for cell in cells)


def _roles(text: str) -> list[str] | None:
    """The columns under a run of headings, or None if one of them is unknown."""
    roles: list[str] = []
    text = " ".join(text.split())
    while text:
        found = [(m.end(), key) for key, form in _HEADING.items() if (m := form.match(text))]
        if not found:
            return None
        end, key = max(found)
        roles, text = [*roles, *key.split()], text[end:]
    return roles


def _check(header: Line, roles: Sequence[str]) -> None:
    if "foreign" in roles:
        raise not_logistic(f"its table is of hazard, risk or rate ratios ({header.words[:60]!r})")
    if max(roles.count("estimate"), roles.count("ratio")) > 1:
        raise DataError(
            f"{header} heads two columns of estimates, as for two models; keep only the columns of "
            "the one to import."
        )


def unknown_heading(heading: str) -> DataError:
    return DataError(
        f"The heading {heading[:60]!r} is not one that is known; head the coefficients of the "
        "log-odds 'Coefficient', and remove any column that has no bearing on the score."
    )


def _unwrapped(body: Sequence[Line]) -> Sequence[Line]:
    """R prints the columns that do not fit the console below, beside the same names."""
    for index, line in enumerate(body[1:], 1):
        again = body[index + bool(_roles(line.words)) :]
        bare = _STARS.sub("", line.words)
        if _roles(bare) or (body[0].words.startswith(f"{bare} ") and bare.startswith("(")):
            names = {row.words.split()[0] for row in body[:index]}
            if again and all(r.words.split()[0] in names or _roles(r.words) for r in again):
                return body[:index]
    return body


def _spaced_roles(header: Line) -> list[str]:
    words = header.words.split()
    # In "Coefficient Estimate", the first word heads the names.
    for place in range(_roles(" ".join(words[:2])) == ["estimate"] * 2, len(words)):
        if roles := _roles(" ".join(words[place:])):
            before = " ".join(words[:place])
            if _NAME_HEADING.fullmatch(before) and {"estimate", "ratio", "foreign"} & set(roles):
                screen([Line(header.number, before)], scales=True)
                _check(header, roles)
                return roles
    raise unknown_heading(header.words)


def _spaced_row(line: Line, roles: Sequence[str], decimals: int) -> Row:
    """A term may hold spaces, so the columns are counted from the right."""
    if found := re.fullmatch(rf"(.+?) (?:{_REFERENCE.pattern})(?: [-–—])*", line.words, re.I):
        return Row(line, found[1], {})
    text = line.words
    if len(roles) > 1:
        text = re.sub(r"(?<= )< (?=[-.0-9e]+$)", "<", _STARS.sub("", text))
        text = re.sub(r"(?<=[0-9]e[-+]) +(?=[0-9])", "", text)  # A tibble aligns its exponents.
        text = re.sub(rf" \(({_DECIMAL})\)", r" \1", text)
    if "low" in roles:
        interval = rf"^(.*) [(\[]?({_DECIMAL})(?:, | to |[-–])({_DECIMAL})[)\]]?(?= |$)"
        text = re.sub(interval, r"\1 \2 \3", text)
    words = re.sub(r" ([-−–]) (?=[.,0-9]+$)", r" \1", re.sub(r" \*+$", "", text)).split()
    name, cells = " ".join(words[: -len(roles)]), words[-len(roles) :]
    # A decimal number that ends a name is a column that no heading accounts for.
    stray = re.search(r"(?:^|[\w)\]] )[-−–]?[0-9]*[.,][0-9]+(?:e-?[0-9]+)?$", name)
    if not name or stray or not all(number(c.lstrip("<>")) or _NOTHING.fullmatch(c) for c in cells):
        return Row(line, line.words, {}, factors=[])
    if _BROKEN_NUMBER.search(f"{name}\t{cells[0]}") or _TWO_ROWS.search(name):
        raise DataError(
            f"{line} does not show where its term ends and its coefficient starts; correct it, or "
            "put the term's name in `backticks`."
        )
    return _row(line, name, dict(zip(roles, cells, strict=True)), decimals)


def _tabbed_rows(header: Line | None, body: Sequence[Line], decimals: int) -> list[Row]:
    grid = [[cell.strip() for cell in line.text.split("\t")] for line in body]
    headings = header.text.split("\t") if header else []
    if 0 < len(headings) < max(map(len, grid)) and "estimate" in (_roles(headings[0]) or ()):
        headings.insert(0, "")  # R gives its row names no heading.
    width = max(map(len, [headings, *grid]))
    headings, *grid = [cells + [""] * (width - len(cells)) for cells in [headings, *grid]]
    used = [i for i in range(width) if any(cells[i].strip("*.") for cells in grid)]
    is_numbered = len(used) > 2 and all(cells[used[0]].isdecimal() for cells in grid)
    if is_numbered and not _roles(headings[used[0]]):
        del used[0]  # row numbers
    if not header:
        if len(used) != 2:
            raise DataError(
                f"The table has {len(used)} cells in a row and no heading; keep each term and its "
                "coefficient, or head the coefficients 'Coefficient'."
            )
        headings[used[1]] = "coefficient"
    names = [place for place in used if _TERM_HEADING.fullmatch(headings[place])][:1] or used[:1]
    columns: dict[int, list[str]] = {}
    for place in [place for place in used if place not in names]:
        roles = _roles(headings[place])
        is_text = not any(number(cells[place]) for cells in grid)
        is_level = re.fullmatch(r"level|category", headings[place], re.IGNORECASE)
        if not columns and (is_level or (is_text and not headings[place])):
            names.append(place)
        elif roles:
            columns[place] = roles
        elif not headings[place] and columns.get(place - 1) == ["low", "high"]:
            columns |= {place - 1: ["low"], place: ["high"]}
        else:
            raise unknown_heading(headings[place] or f"column {place + 1}")
    if header:
        screen([Line(header.number, " ".join(headings[place] for place in names))], scales=True)
        _check(header, [role for roles in columns.values() for role in roles])
    refuse_thousands([cells[i] for i in columns if "estimate" in columns[i] for cells in grid])
    rows, variable = [], ""
    for line, cells in zip(body, grid, strict=True):
        variable = cells[names[0]] or (variable if len(names) > 1 else "")
        name = " ".join([variable, *(cells[place] for place in names[1:])]).strip()
        by_role = {k: v for i, roles in columns.items() for k, v in _parts(cells[i], roles).items()}
        rows.append(_row(line, name, by_role, decimals))
    return rows


def _parts(cell: str, roles: Sequence[str]) -> dict[str, str]:
    """A cell under a heading such as "B (SE)" or "95% CI" holds several numbers."""
    parts = re.findall(rf"(?:(?<![0-9])|(?=[0-9])){NUMBER}", re.sub(r",(?= )", "", cell))
    if len(roles) > 1 and len(parts) == len(roles):
        return dict(zip(roles, parts, strict=True))
    return {} if roles == ["low", "high"] else {roles[0]: cell}


def _row(line: Line, name: str, cells: dict[str, str], decimals: int) -> Row:
    """A line with no estimate has no factors: it must prove to head the levels of a category."""
    main = cells.get("estimate", cells.get("ratio", ""))
    if not name or main.lower().endswith(("nan", "inf")):
        raise not_a_row(line)
    if _NOTHING.fullmatch(main) or any(_REFERENCE.fullmatch(cell) for cell in cells.values()):
        if (given := number(cells.get("estimate", ""))) and given.value:
            raise not_a_row(line)
        return Row(line, name, {})
    if not number(main):
        if main:
            raise not_a_row(line)
        return Row(line, name, {}, factors=[])
    numbers: dict[str, PrintedNumber] = {}
    for role, cell in cells.items():
        if found := number(cell, decimals if role == "estimate" else 0):
            numbers[role] = found
    return Row(line, name, numbers)
