"""statsmodels: a result's summary(), summary2() and params."""

import re
from collections.abc import Sequence

from logit2code.errors import DataError
from logit2code.importers.printouts import terms
from logit2code.importers.printouts.printout import Printout, not_logistic, screen, two_models
from logit2code.importers.printouts.table import read_table
from logit2code.importers.printouts.text import Line, find

_FOOTER = r"(?:Name: .*)?dtype: |Possibly complete|Complete Separation|Notes:|\"\"\"|>>>"
_REQUIRED = {"Model": "logit|glm", "Family": "binomial", "Link Function": "logit"}


def recognises(lines: Sequence[Line]) -> bool:
    return bool(find(r"^Dep(?:\.|endent) Variable:|dtype: float|\[0\.025", lines))


def read(lines: Sequence[Line], levels: terms.Levels) -> Printout:
    facts: dict[str, str] = {}
    for key, allowed in _REQUIRED.items():
        for found in find(rf"^(?:Model )?{key}: (\S+)", lines):
            if not re.fullmatch(allowed, facts.setdefault(key, found[1].lower())):
                raise not_logistic(f"it says {found[0]!r}")
    if facts.get("Model") == "glm" and "Link Function" not in facts:
        raise DataError("The summary of the GLM does not show its link; paste all of it.")
    for line in [line for line in lines if re.match(r"Dep\S* Variable:", line.words)][1:]:
        raise two_models(line)
    is_logistic = "Model" in facts or "Link Function" in facts
    table = read_table(lines, _FOOTER, decimals=4)
    screen(table.above + table.below, table.rows, scales=not is_logistic)
    if not is_logistic:
        table.refuse_t_statistics()
    for line in table.below[1:]:
        if not table.header:
            raise two_models(line)
    for row in table.rows:
        if row.factors is None and not row.is_intercept:
            row.factors = terms.from_formula(row.name, levels)
    printout = Printout(table.rows, is_logistic, may_be_ratios=not table.header)
    if freedom := find(r"Df Model: (\d+)", lines):
        # The count leaves one coefficient out, even where none is an intercept.
        printout.has_no_intercept = not any(row.is_intercept for row in table.rows)
        printout.require_slopes(int(freedom[0][1]) + printout.has_no_intercept)
    if outcome := find(r"Variable: \['[^']*?\[([^']*)\]', '[^']*?\[([^']*)\]'\]", lines):
        printout.modelled, printout.other_class = outcome[0].groups()
    if is_logistic:
        printout.notes.append("statsmodels prints no offset; if the fit had one, import it saved.")
    return printout
