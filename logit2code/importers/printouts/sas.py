"""SAS: PROC LOGISTIC and PROC GENMOD."""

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
    not_logistic,
    screen,
    two_models,
)
from logit2code.importers.printouts.text import NUMBER, Line, PrintedNumber, find, number

Design = dict[str, dict[str, list[float]]]  # each CLASS variable's levels, with their coding

_HEADER = r"^(?:Parameter|Variable)\b.* DF Estimate\b"
_ROW = re.compile(rf"(\S+)(.*) ([01]) ({NUMBER}) ((?:{NUMBER}|\.)(?: .*))")
_ODDS_RATIO = r"^([a-z_]\w*)(?: .+ vs .+?)?(?: [0-9]+\.[0-9]{3}){3}$"
_REQUIRED = {
    r"^The (\w+) Procedure": "logistic|hplogistic|surveylogistic|genmod",
    r"^Model (\w+ \w+(?:-log)?)$": "binary logit|fit statistics|convergence status",
    r"^Distribution (\w+)": "binomial|binary",
    r"^Link Function (\w+)": "logit",
    r"^Number of Response Levels (\d+)": "2",
}


def recognises(lines: Sequence[Line]) -> bool:
    return bool(find(_HEADER, lines))


def read(lines: Sequence[Line], levels: terms.Levels) -> Printout:
    for pattern, allowed in _REQUIRED.items():
        for found in find(pattern, lines):
            if not re.fullmatch(allowed, found[1], re.IGNORECASE):
                raise not_logistic(f"it says {found[0]!r}")
    start, *others = [i for i, line in enumerate(lines) if find(_HEADER, [line])]
    if others:
        raise two_models(lines[others[0]])
    first = next((i for i in range(start, len(lines)) if _ROW.fullmatch(lines[i].words)), start)
    body = list(takewhile(lambda line: _ROW.fullmatch(line.words), lines[first:]))
    below = lines[first + len(body) :]
    heading = " ".join(line.words for line in lines[max(start - 1, 0) : first]).lower()
    if "hazard" in heading or ("t value" in heading and not find("logistic|logit", lines)):
        raise not_logistic("its table has hazard ratios or t statistics")
    # A row that is cut short, or that follows a page's heading, must not pass for the table's end.
    for line in [*lines[start + 1 : first], *below[:1]]:
        if re.search(r" [01] -?[0-9]*[.,][0-9]|\.\.\.| [01]$", line.words):
            raise not_a_row(line)
    for line in below:
        if re.fullmatch(rf"\S+.* [01](?: <?{NUMBER}){{4,}}", line.words):
            raise not_a_row(line)
    printout = Printout([], is_logistic=bool(find(r"LOGISTIC Procedure|\blogit$", lines)))
    if find(r"GENMOD|^Scale [01] ", lines) and not find(r"^Link Function", lines):
        raise DataError("PROC GENMOD fits many models; paste its Model Information too.")
    _read_rows(printout, body, lines[:start], heading)
    # GENMOD ends its table with Scale, and LOGISTIC repeats its effects as odds ratios.
    effects = [found[1] for found in find(_ODDS_RATIO, below)]
    for name in effects + ["Scale"] * bool(find(r"GENMOD Procedure", lines)):
        if not find(rf"^{name} ", body):
            raise DataError(f"The estimates have no row {name!r}; paste the whole printout.")
    screen([*lines[:start], *below], printout.rows)
    if freedom := find(r"^Likelihood Ratio \S+ (\d+) \S+$", lines[:start]):
        printout.require_slopes(int(freedom[-1][1]))
    _read_classes(printout, lines)
    return printout


def _read_rows(printout: Printout, body: list[Line], above: Sequence[Line], heading: str) -> None:
    parsed = [(line, found) for line in body if (found := _ROW.fullmatch(line.words))]
    printout.offsets = [terms.quoted(found[1]) for found in find(r"^Offset Variable (\S+)", above)]
    design = _design(above, {name for _, found in parsed for name in found[1].split("*")})
    # GLM coding gives every level a row, and the last no degree of freedom.
    for name in {found[1] for _, found in parsed if found[2] and found[3] == "0"} - set(design):
        labels = [found[2].strip() for _, found in parsed if found[1] == name]
        if "*" not in name and len(labels) > 1:
            design[name] = {label: [float(label == other) for other in labels] for label in labels}
    printout.levels = {name: list(coding) for name, coding in design.items()}
    roles = ["estimate", "error", *(["low", "high"] if "limits" in heading else []), "wald"]
    for line, found in parsed:
        name, label = found[1], found[2].strip()
        cells = zip(roles, [found[4], *found[5].split()], strict=False)
        numbers = {
            role: value for role, cell in cells if (value := number(cell, 4 * ("." in cell)))
        }
        if name.lower() == "scale" and "wald" not in numbers:
            continue
        if not _is_whole_row(found, numbers, roles, "pr >" in heading):
            raise not_a_row(line)
        if terms.quoted(name) in printout.offsets:
            continue
        row = Row(line, f"{name} {label}".strip(), numbers)
        if found[3] == "0" and not numbers["estimate"].value:
            row.numbers = {}
        if name.lower() == "intercept" and label:
            raise not_logistic("it has an intercept for each of several classes")
        if not row.is_intercept and "=" not in name:
            row.factors = _factors(line, name, label, design)
        printout.rows.append(row)
    estimated = {row.name for row in printout.rows if row.is_estimated}
    for name, coding in design.items() if "Intercept" in estimated else ():
        if all(f"{name} {level}" in estimated for level in coding):
            raise DataError(f"The text has no reference level of {name!r}; paste all of it.")


def _is_whole_row(
    found: re.Match[str], numbers: dict[str, PrintedNumber], roles: list[str], has_p_value: bool
) -> bool:
    """A number that is lost or split would move the others into the wrong columns."""
    if not found[1][0].isdigit() and not re.search(r" [01] -?[0-9]*[.,]", found[2]):
        estimate = numbers["estimate"]
        low, high = numbers.get("low", estimate), numbers.get("high", estimate)
        is_full = found[3] == "0" or 1 + len(found[5].split()) >= len(roles) + has_p_value
        return is_full and low.low <= estimate.value <= high.high
    return False


def _design(lines: Sequence[Line], names: set[str]) -> Design:
    """The table Class Level Information."""
    start = next(
        (i for i, line in enumerate(lines) if find(r"\bDesign( Variables)?$", [line])), len(lines)
    )
    groups: dict[str, list[list[str]]] = {}
    rows: list[list[str]] | None = None
    for line in lines[start + 1 :]:
        words = line.words.split()
        if not number(words[-1]):
            if groups:
                break
        elif words[0] in names and words[0] not in groups:
            rows = groups[words[0]] = [words[1:]]
        elif rows is not None:
            rows.append(words)
    design: Design = {}
    for name, rows in groups.items():
        count = len(rows)
        is_full = all(
            len(row) > count and row[-count:] == [str(int(i == j)) for j in range(count)]
            for i, row in enumerate(rows)
        )
        width = count - (not is_full)
        coding = {
            " ".join(row[:-width]): [n.value for cell in row[-width:] if (n := number(cell))]
            for row in rows
        }
        if all(level and len(values) == width for level, values in coding.items()):
            design[name] = coding
    return design


def _factors(line: Line, effect: str, label: str, design: Design) -> list[terms.Factor]:
    names = effect.split("*")
    classes = [name for name in names if name in design]
    labels = [label] if len(classes) == 1 else label.split()
    factors: list[terms.Factor] = [terms.quoted(name) for name in names if name not in design]
    for name, level in zip(classes, labels, strict=False):
        # A coefficient is named for the level that has a 1 in its column alone.
        coding = design[name].get(level, [])
        if [value for value in coding if value] == [1]:
            column = {key: values[coding.index(1)] for key, values in design[name].items()}
            factors.append(CodedTerm(name, {key: value for key, value in column.items() if value}))
    if len(labels) != len(classes) or len(factors) != len(names):
        raise DataError(
            f"Line {line.number} is a level of a CLASS variable, whose coding the text does not "
            f"show; paste Class Level Information too, or fit with PARAM=REF and write it as "
            f"{effect}={label}."
        )
    return factors


def _read_classes(printout: Printout, lines: Sequence[Line]) -> None:
    text = " ".join(line.words for line in lines)
    said = r"(?:Probability modell?ed is|modeling the probability that) [^=]{1,33}= ?"
    modelled = re.search(rf"{said}(?:'([^']+)'|(\S+?)\.?(?= |$))", text, re.IGNORECASE)
    start = next((i for i, x in enumerate(lines) if find("^Response Profile", [x])), len(lines))
    profile = [m[1] for m in find(r"^[12] (.+?) [0-9]+(?: [0-9]+\.[0-9]+)?$", lines[start:][:9])]
    if modelled:
        printout.modelled = (modelled[1] or modelled[2]).strip()
        others = [label for label in profile[:2] if label != printout.modelled]
        printout.other_class = others[0] if len(others) == 1 else None
    elif profile[:1] != ["Event"]:
        if profile:
            raise DataError("The text lacks its line 'Probability modeled is'; paste that too.")
        printout.notes.append(
            "The text does not say which class was modelled, and SAS models the lowest unless "
            "told otherwise; --classes lists the modelled class last."
        )
