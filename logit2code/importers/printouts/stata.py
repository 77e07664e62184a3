"""Stata: logit, logistic, and glm with the logit link."""

import re
from collections.abc import Sequence

from logit2code.errors import DataError, UnsupportedError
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
from logit2code.importers.printouts.text import Line, find, number

_HEADER = re.compile(r"[^|]*\| (.+?) std\. ?err\. ([zt]) P>[zt] \[[^|]*", re.IGNORECASE)


def recognises(lines: Sequence[Line]) -> bool:
    return any(_HEADER.fullmatch(line.words) for line in lines)


def read(lines: Sequence[Line], levels: terms.Levels) -> Printout:
    (start, header), *others = [
        (i, found) for i, line in enumerate(lines) if (found := _HEADER.fullmatch(line.words))
    ]
    if others:
        raise two_models(lines[others[0][0]])
    around = [line for i, line in enumerate(lines) if i < start or "|" not in line.text]
    screen([Line(line.number, re.sub(r"^\s*(\. \w+).*", r"\1", line.text)) for line in around])
    if not re.fullmatch(r"coef\.|coefficient|odds ratio", header[1], re.IGNORECASE):
        raise not_logistic(f"its estimates are headed {header[1]!r}")
    is_logistic = bool(find(r"logistic regression|\[logit\]|^\. (?:logit|logistic) ", around))
    if not is_logistic and (header[2] == "t" or find(r"Number of obs|^\. \w", around)):
        raise not_logistic("its heading does not say 'Logistic regression' or '[Logit]'")
    printout = Printout([], is_logistic, has_no_intercept=bool(find(r"^\. .*,.* nocon", around)))
    role = "ratio" if header[1].lower() == "odds ratio" else "estimate"
    group = wrapped = ""
    end = max(i for i, line in enumerate(lines) if "|" in line.text)
    for line in lines[end + 1 :]:
        if line.words.endswith("(offset)"):
            raise not_a_row(line)
    for line in lines[start + 1 : end + 1]:
        if "|" not in line.text:
            raise not_a_row(line)
        name, _, rest = (part.strip() for part in line.words.partition("|"))
        name, cells, wrapped = wrapped + name, rest.lower().split(), ""
        if name.endswith("#"):
            wrapped = name
        elif not cells:
            group = name  # The rows below are its levels, as far as an empty one.
        elif cells[-1] == "(offset)":
            printout.offsets.append(terms.quoted(_checked_name(name)))
        else:
            row = _row(line, name, cells, role)
            if not row.is_intercept:
                row.factors = _factors(group, name, line)
            printout.rows.append(row)
    if freedom := find(r"(?:LR|Wald) chi2\((\d+)\)", lines[:start]):
        printout.require_slopes(int(freedom[0][1]))
    return printout


def _row(line: Line, name: str, cells: list[str], role: str) -> Row:
    if cells[-1] in ("(omitted)", "(base)"):
        return Row(line, name, {})
    if name.startswith("/"):
        raise not_logistic(f"it has the parameter {name}")
    if cells[-1] == "(empty)":
        raise UnsupportedError(f"{line} is a level with no estimate; merge it and fit again.")
    if len(cells) != 6 or not number(cells[0]) or not all(c == "." or number(c) for c in cells):
        raise not_a_row(line)
    # Stata drops trailing zeros, so the row's longest number shows how many decimals it prints.
    decimals = max(len(cells[place].partition(".")[2].partition("e")[0]) for place in (0, 1, 4, 5))
    numbers = {role: number(cells[0], decimals), "error": number(cells[1], decimals)}
    numbers["z"] = number(cells[2])
    return Row(line, name, {key: value for key, value in numbers.items() if value})


def _factors(group: str, name: str, line: Line) -> list[terms.Factor]:
    """Under `sex#c.age`, the row `male` is the product of that level and age."""
    parts = (group or name).split("#")
    count = sum(not part.startswith("c.") for part in parts)
    labels = [name] if count == 1 else name.split("#" if "#" in name else None)
    if group and len(labels) != count:
        raise not_a_row(line)
    factors: list[terms.Factor] = []
    for part in map(_checked_name, parts):
        if found := re.fullmatch(r"([0-9]+)[bno]*\.(\w+)", part):
            factors.append(CodedTerm(found[2], {found[1]: 1}))
        elif group and not part.startswith("c."):
            factors.append(CodedTerm(part, {labels.pop(0).strip(): 1}))
        else:
            factors.append(terms.quoted(re.sub(r"^c?o?\.", "", part)))
    return factors


def _checked_name(name: str) -> str:
    if " " in name:
        raise DataError(f"{name[:60]!r} is no name of Stata's; paste the table as it was printed.")
    if "~" in name:
        raise DataError(f"Stata has shortened the name {name!r}; write it out in full.")
    return name
