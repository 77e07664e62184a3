"""A model from text: a program's printout, a table of coefficients or a written equation."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

from logit2code.errors import DataError
from logit2code.importers.equation import from_coefficients, read_terms
from logit2code.importers.printouts import one_line, plain, r, sas, spss, stata, statsmodels, terms
from logit2code.importers.printouts.estimates import coefficient, settle_scale
from logit2code.importers.printouts.printout import CodedTerm, Printout
from logit2code.importers.printouts.text import PrintedNumber, split_lines, tabbed
from logit2code.model.core import Model
from logit2code.model.inputs import Label
from logit2code.model.naming import label_text
from logit2code.model.terms import Linear

_MOST_CHARACTERS = 2_000_000
_LONGEST_LINE = 20_000
_MOST_DIGITS = 100
_READERS = [
    (sas.recognises, sas.read),
    (spss.recognises, spss.read),
    (statsmodels.recognises, statsmodels.read),
    (r.recognises, r.read),
]
_OPPOSITES = [("0", "1"), ("no", "yes"), ("No", "Yes"), ("NO", "YES"), ("N", "Y")]


@dataclass(frozen=True)
class Imported:
    model: Model
    # Each term, with the most that its coefficient's rounding can have changed it.
    rounding: Sequence[tuple[Linear, float]] = ()
    # Why the model may be wrong, unless worked examples confirm it.
    doubt: str | None = None


def from_printout(
    text: str,
    skip_lines: Container[int] = (),
    estimates: str | None = None,
    **options: Any,
) -> Imported:
    """`options` are those of `from_coefficients`."""
    levels = {name: terms.LevelList(each) for name, each in options.pop("levels", {}).items()}
    printout = _read(text, skip_lines, levels)
    _merge_levels(levels, printout)
    printout.rows = terms.name_rows(printout.rows, levels)
    settle_scale(printout, estimates)
    weights = _weights(printout, levels)
    if printout.is_from_program and not printout.is_logistic:
        printout.notes.append("The text names no link, so it is read as a logistic model.")
    constant = _intercept(weights.pop("", None), options.pop("intercept", None), printout)
    if not weights:
        raise DataError("The text has no terms; give a term and its coefficient on each line.")
    options["classes"], sign = _classes(printout, options.get("classes"))
    if printout.threshold is not None:
        options.setdefault("threshold", printout.threshold if sign > 0 else 1 - printout.threshold)
    values = {term: sign * weight.value for term, weight in weights.items()}
    model = from_coefficients(values, sign * constant.value, levels, **options)
    linears = read_terms(list(weights), levels, options.get("ranges", ()))
    rounding = zip([Linear(1.0), *linears], [constant, *weights.values()], strict=True)
    return Imported(
        replace(model, notes=tuple(printout.notes)),
        [(linear, weight.error) for linear, weight in rounding],
        printout.doubt,
    )


def labels_from(texts: Sequence[str]) -> list[Any]:
    """Numbers if all of them are, and `007` is not one."""
    if not all(re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e-?[0-9]+)?", text) for text in texts):
        return list(texts)
    return [int(text) if text.lstrip("-").isdecimal() else float(text) for text in texts]


def _read(text: str, skip_lines: Container[int], levels: terms.Levels) -> Printout:
    lengths = [len(line) for line in text[: _MOST_CHARACTERS + 1].splitlines()]
    if len(text) > _MOST_CHARACTERS or max(lengths, default=0) > _LONGEST_LINE:
        raise DataError(
            f"The file is too long to be a printout, which may have {_MOST_CHARACTERS:,} "
            f"characters and {_LONGEST_LINE:,} on a line; keep only the model's own text."
        )
    if re.search(rf"\d{{{_MOST_DIGITS + 1}}}", text):
        raise DataError(f"The text has a number of over {_MOST_DIGITS} digits; round it.")
    lines = split_lines(text, skip_lines)
    if stata.recognises(lines):  # Its bars are no delimiters.
        return stata.read(lines, levels)
    cells = tabbed(lines)
    for recognises, read in _READERS:
        if recognises(cells):
            return read(cells, levels)
    if one_line.recognises(lines):
        return one_line.read(lines, levels)
    return plain.read(cells, levels)


def _merge_levels(levels: dict[str, terms.LevelList], printout: Printout) -> None:
    for name, texts in printout.levels.items():
        values = labels_from(texts)
        for given in [key for key in levels if key.casefold() == name.casefold()]:
            if set(levels.pop(given)) != set(values):
                raise DataError(f"The text gives {name!r} the levels {values}; leave --levels out.")
        levels[name] = terms.LevelList(values)


def _weights(printout: Printout, levels: terms.Levels) -> dict[str, PrintedNumber]:
    """Each term's coefficient, and under "" the intercept."""
    weights: dict[str, PrintedNumber] = {}
    listed: dict[str, set[str]] = {}
    for row in printout.rows:
        factors = row.factors or []
        coded = [factor for factor in factors if isinstance(factor, CodedTerm)]
        term = terms.written(factors, levels)
        if len(factors) == len(coded) == 1:
            found = (terms.level_of(coded[0].name, text, levels) for text in coded[0].values)
            listed.setdefault(coded[0].name, set()).update(found)
        if term in weights:
            raise DataError(
                f"Line {row.line.number} repeats {row.name!r}; list each term of one model once."
            )
        is_indicator = len(coded) == len(factors)
        if row.is_estimated:
            weights[term] = coefficient(row, is_indicator, not printout.is_from_program)
            printed = row.numbers["estimate"].value
            if weights[term].value != printed:
                printout.notes.append(
                    f"{row.name!r} is printed as {printed:.6g}; the other columns of its row show "
                    f"that it is {weights[term].value:.4g}."
                )
        elif is_indicator and coded:
            weights[term] = PrintedNumber(0.0, 0.0)
        else:
            printout.notes.append(f"{row.name!r} has no estimate, so it adds nothing to the score.")
    for name, found_levels in listed.items() if printout.is_from_program else ():
        absent = [text for text in map(label_text, levels[name]) if text not in found_levels]
        if len(absent) > 1:
            raise DataError(
                f"The levels {absent} of {name!r} have no row, and only one can be the reference; "
                "paste the whole printout, or correct --levels."
            )
    for offset in printout.offsets:
        before = weights.get(offset, PrintedNumber(0.0, 0.0))
        weights[offset] = before._replace(value=before.value + 1)
    return weights


def _intercept(
    printed: PrintedNumber | None, given: float | None, printout: Printout
) -> PrintedNumber:
    if printed is None and given is None and not printout.has_no_intercept and printout.rows:
        raise DataError("The text has no intercept; add a line for it, or pass --intercept.")
    if printed is not None and given is not None and given != printed.value:
        raise DataError("The text has another intercept than --intercept; give only one.")
    return printed or PrintedNumber(given or 0.0, 0.0)


def _classes(printout: Printout, given: Sequence[Label] | None) -> tuple[Sequence[Label], float]:
    """The classes, and -1 if the last of them is not the one that the text models."""
    modelled, other = printout.modelled, printout.other_class
    if modelled is None:
        return given or (0, 1), 1.0
    if given:
        texts = [label_text(label).casefold() for label in given]
        if modelled.casefold() in texts:
            return given, 1.0 if texts[-1] == modelled.casefold() else -1.0
        if modelled == "1" and other in (None, "0"):
            return given, 1.0
    else:
        opposites = (pair[pair[0] == modelled] for pair in _OPPOSITES if modelled in pair)
        if other := other or next(opposites, None):
            if modelled != "1":
                printout.notes.append(f"The text models {modelled}, so that is the positive class.")
            return labels_from([other, modelled]), 1.0
    raise DataError(
        f"The text models the class {modelled!r}; give --classes as that and the other, with the "
        "one whose probability you want last."
    )
