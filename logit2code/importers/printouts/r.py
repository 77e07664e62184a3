"""R: the summary, print and coef of a glm, broom's tidy, and the coef of a glmnet."""

import re
from collections.abc import Sequence
from itertools import pairwise

from logit2code.errors import DataError, UnsupportedError
from logit2code.importers.printouts import terms
from logit2code.importers.printouts.printout import (
    SAVED_FIT,
    CodedTerm,
    Printout,
    Row,
    not_a_row,
    not_logistic,
    screen,
    two_models,
)
from logit2code.importers.printouts.table import is_header, read_rows, read_table
from logit2code.importers.printouts.text import Line, find, is_open, number, split_outside_brackets

_SIGNS = (
    r"^Call:|^Family:|^(?:rms::)?lrm\(|Pr\(>[zt]\)|\bz value|std\.error|^# A tibble|sparse Matrix|"
    r"^\(Intercept\) [^-−–0-9.,]"
)
_FOOTER = (
    r"Signif\. codes|\(Dispersion|Null deviance|Degrees of Freedom|R-sq|Residual|Approximate|"
    r"Correlation of|> "
)
_FITTERS = ("glm", "svyglm", "bayesglm", "gam", "bam", "lrm")
_POSITIONS = ("formula", "family", "data")
_CALL_START = re.compile(r"Call:|Formula:|(?:rms::)?lrm\(", re.IGNORECASE)


def recognises(lines: Sequence[Line]) -> bool:
    is_vector = len(lines) > 1 and "(Intercept)" in lines[0].text and _is_numbers(lines[1])
    return is_vector or bool(find(_SIGNS, lines)) or bool(find(r"^> .*coef", lines))


def read(lines: Sequence[Line], levels: terms.Levels) -> Printout:
    call, lines = _call(lines)
    families = [m[1] for m in find(r"(?:^Family:|Dispersion parameter for) (\w+)", lines)]
    is_logistic = _check_family(call, families, find(r"^Link function: (\S+)", lines))
    formula = call.get("formula", "")
    if len(split_outside_brackets(formula, "~")) == 1:  # It is a variable, or code that makes one.
        formula = ""
    variables = _variables(formula)
    offsets = [found[1] for v in variables if (found := re.fullmatch(r"offset\((.*)\)", v))]
    variables = [v for v in variables if not v.startswith("offset(")]
    for variable in variables:
        if call.get("") == "lrm" and re.search("[(%]", re.sub("`.*?`", "", variable)):
            raise UnsupportedError(
                f"The formula has {variable}, and lrm labels its rows by the variable alone, so "
                f"the text does not show what they multiply; {SAVED_FIT}."
            )
        if re.match(r"(?:s|te|ti|rcs|lo)\(", variable):
            terms.from_formula(variable, {})
    if any(word != "treatment" for word in _contrasts(call.get("contrasts", ""))):
        raise UnsupportedError(
            f"The fit has contrasts = {call['contrasts']}; fit with R's default treatment "
            f"contrasts, or {SAVED_FIT}."
        )
    screen([line for line in lines if re.search(r"mixed model|^Random eff", line.words)])
    rows, around = _rows(lines, is_logistic)
    screen(around, rows, scales=not is_logistic)
    for line in around:
        if "(Intercept)" in line.text or re.search(r"contr\.(?:sum|helmert|poly)", line.text):
            screen([line], scales=True)
            raise two_models(line)
    known = set(variables)
    for row in rows:
        if row.factors is None and not row.is_intercept and call.get("") != "lrm":
            row.factors = terms.from_formula(row.name, levels, known)
    _refuse_numbered_contrasts(rows, levels)
    _require_variables(formula, variables, rows)
    offsets += [call["offset"]] if "offset" in call else []
    printout = Printout(
        rows,
        is_logistic,
        may_be_ratios=not is_logistic,
        has_no_intercept=bool(re.search(r"[~+] ?0(?: |$)|- ?1(?: [-+]|$)", formula)),
        offsets=["I(" + re.sub(r"[\w.]+\$", "", offset) + ")" for offset in offsets],
        doubt=None if formula else _doubt(call, lines, rows),
    )
    null = find(r"Null deviance: \S+ on (\d+)|Freedom: (\d+) Total", around)
    residual = find(r"Residual deviance: \S+ on (\d+)|; (\d+) Residual", around)
    if null and residual and call.get("") != "svyglm":
        printout.require_slopes(
            int(null[0][1] or null[0][2]) - int(residual[0][1] or residual[0][2])
        )
    return printout


def _doubt(call: dict[str, str], lines: Sequence[Line], rows: Sequence[Row]) -> str | None:
    """What a text without its formula may hide. A bare table of a glm is taken as it stands."""
    # Only rms has this heading, or a named vector whose intercept has no brackets.
    is_rms = find(r"S\.E\. Wald Z Pr", lines) or any(
        row.name == "Intercept" and _is_numbers(row.line) for row in rows
    )
    if is_rms or call.get("") == "lrm":
        hidden = "rms labels the row of log(x) or I(x/10) as plain x, and gives an offset no row"
    elif call:
        hidden = "an offset() in it would have no row"
    else:
        return None
    if "formula" in call:
        return f"The call has formula = {call['formula'][:60]} in place of the terms, and {hidden}"
    return f"The text does not show the formula, and {hidden}"


def _call(lines: Sequence[Line]) -> tuple[dict[str, str], list[Line]]:
    """The call's arguments, with the function's name under "", and the other lines."""
    starts = [i for i, x in enumerate(lines) if _CALL_START.match(x.words)]
    starts = starts or [i for i, x in enumerate(lines) if re.match(r"(?:> .*\b)?glm\(", x.words)]
    if not starts:
        return {}, list(lines)
    if len(starts) > 1:
        raise two_models(lines[starts[1]])
    end, text = starts[0], ""
    while end < len(lines) and (is_open(text) or re.search(r"^(?:call:)?$|[:+~]$", text, re.I)):
        # The console starts a continued line with a plus sign.
        more = lines[end].words.removeprefix("+ " if text.startswith(">") else "")
        text, end = f"{text} {more}".strip(), end + 1
    rest = [*lines[: starts[0]], *lines[end:]]
    if text.lower().startswith("formula:"):
        return {"formula": text[8:]}, rest
    if not (found := re.search(r"([\w.]+)\((.*)\)", text)) or is_open(text):
        raise DataError(f"{lines[starts[0]]} starts a call that is cut short; paste all of it.")
    call = {"": found[1]}
    unnamed = list(_POSITIONS)
    for argument in split_outside_brackets(found[2], ","):
        named = re.fullmatch(r"([\w.]+) ?= ?(?!=)(.*)", argument)
        key = named[1].lower() if named else next((k for k in unnamed if k not in call), "...")
        call[key] = named[2] if named else argument
    return call, rest


def _check_family(call: dict[str, str], families: list[str], links: list[re.Match[str]]) -> bool:
    """Whether the text shows a logistic model. It is refused if it shows another."""
    fitter = call.get("", "").lower()
    if fitter and fitter not in _FITTERS:
        raise not_logistic(f"it was fitted by {fitter}()")
    family = call.get("family", "binomial" if fitter == "lrm" else "gaussian" if fitter else "")
    for text in [*families, family, *(link[1] for link in links)]:
        words = set(re.findall(r"\w+", text.lower()))
        if words - {"stats", "binomial", "quasibinomial", "link", "logit"}:
            raise not_logistic(f"its family or link is {text}")
    return bool(family or links)


def _contrasts(argument: str) -> list[str]:
    values = re.findall(r"= ?([^,]+?)(?:,|\)$)", argument) or [argument] * bool(argument)
    return [value.strip("\"'").removeprefix("contr.") for value in values]


def _variables(formula: str) -> list[str]:
    """The variables on the right of a formula, as they begin the names of coefficients."""
    variables = []
    for part in split_outside_brackets(formula.partition("~")[2], r"[-+*:/^]|%in%"):
        if part.startswith("(") and part.endswith(")"):
            variables += _variables(f"~{part[1:-1]}")
        elif part and not part.isdecimal() and part != ".":
            variables.append(part)
    return variables


def _require_variables(formula: str, variables: Sequence[str], rows: Sequence[Row]) -> None:
    """A paste that was cut short has no degrees of freedom to count against."""
    names = "\n".join(row.name.replace(" ", "") for row in rows)
    removed = split_outside_brackets(formula, "-")[1:]
    absent = [v for v in variables if v.replace(" ", "") not in names]
    absent = [v for v in absent if not any(part.startswith(v) for part in removed)]
    if len(split_outside_brackets(formula, "[*:]")) > 1 and not re.search("[*:]", names):
        absent.append("an interaction")
    if absent:
        raise DataError(f"The formula has {absent[0]}, and no row does; paste the whole printout.")


def _refuse_numbered_contrasts(rows: Sequence[Row], levels: terms.Levels) -> None:
    """Sum and Helmert contrasts are numbered from 1, and can be set outside the call."""
    factors = [f for row in rows for f in row.factors or () if isinstance(f, CodedTerm)]
    for name, values in levels.items():
        found = {level for f in factors if f.name == name for level in f.values}
        numbered = {str(place) for place in range(1, len(values))}
        if (found == numbered and str(values[0]) in found) or (
            not found and any(row.name == f"{name}1" for row in rows)
        ):
            raise DataError(
                f"The rows of {name!r} are numbered as sum or Helmert contrasts are; if so, "
                f"{SAVED_FIT}, and if they are levels, put the reference level first in --levels."
            )


def _rows(lines: list[Line], is_logistic: bool) -> tuple[list[Row], list[Line]]:
    """The rows, and the lines around them."""
    if find(r"^# .*more (?:rows?|variables?)|…|^# A tibble.*~", lines):
        raise DataError("The tibble is abbreviated; print it with as.data.frame(), or save a CSV.")
    if size := find(r"^(\d+) x (\d+) sparse Matrix", lines):
        return _sparse_rows(lines, size)
    if not any(is_header(line) and len(line.words.split()) > 1 for line in lines):
        return _vector_rows(lines)
    tibble = find(r"^# A tibble: (\d+)", lines)
    table = read_table([line for line in lines if not line.words.startswith("<chr>")], _FOOTER)
    if not is_logistic:
        table.refuse_t_statistics()
    if tibble and int(tibble[0][1]) != len(table.rows):
        raise DataError(f"The tibble has {tibble[0][1]} rows; paste all of them.")
    for row in table.rows if tibble else ():
        row.name = re.sub(r'^"(.*)"$', r"\1", row.name)
    return table.rows, table.above + table.below


def _sparse_rows(lines: list[Line], size: list[re.Match[str]]) -> tuple[list[Row], list[Line]]:
    if len(size) > 1 or size[0][2] != "1":
        raise DataError(
            "The text has coefficients for several penalties or classes; print those of one "
            "binomial model, as coef(fit, s = 0.01) does."
        )
    start = next(i for i, line in enumerate(lines) if line.words.startswith(size[0][0])) + 1
    start += start < len(lines) and len(lines[start].words.split()) == 1  # the penalty's name
    rows = read_rows(None, [Line(line.number, line.words) for line in lines[start:]])
    if len(rows) != int(size[0][1]):
        raise DataError(
            f"The matrix has {size[0][1]} rows, and the text {len(rows)}; paste it alone."
        )
    return rows, lines[:start]


def _is_numbers(line: Line) -> bool:
    return all(number(word) or word == "NA" for word in line.words.split())


def _vector_rows(lines: list[Line]) -> tuple[list[Row], list[Line]]:
    """A named vector is printed as lines of names, each above a line of numbers."""
    rows, used = [], set()
    for names, values in pairwise(lines):
        if _is_numbers(values):
            cells = list(re.finditer(r"\S+", values.text))
            labels = names.text.split("\t") if "\t" in names.text else names.text.split()
            if len(labels) != len(cells):  # A name with spaces ends where its number does.
                ends = [0, *(cell.end() for cell in cells)]
                labels = [names.text[start:end] for start, end in pairwise(ends)]
                if " ".join(" ".join(labels).split()) != names.words:
                    raise not_a_row(names)
            for label, cell in zip(labels, cells, strict=True):
                if not label.strip():
                    raise not_a_row(names)
                value = number(cell[0])
                rows.append(Row(values, label.strip(), {"estimate": value} if value else {}))
            used |= {names, values}
    around = [line for line in lines if line not in used]
    for line in around:
        is_known = re.match(rf"{_FOOTER}|\(\d+ obs|Coefficients", line.words, re.IGNORECASE)
        if rows and line.number > rows[0].line.number and not is_known:
            raise not_a_row(line)
    return rows, around
