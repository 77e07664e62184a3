"""A model against rows whose probabilities are known, to the digits that both were given in."""

from typing import NamedTuple

import numpy as np

from logit2code.errors import DataError
from logit2code.importers.printouts import Imported
from logit2code.importers.printouts.text import PrintedNumber, number
from logit2code.model import links
from logit2code.model.scoring import SumEvaluator
from logit2code.tables import InputReader
from logit2code.tables.source import Source

COLUMN = "probability"
_ARITHMETIC = 1e-6  # The original may have computed in float32.


class Agreement(NamedTuple):
    rows: int
    difference: float  # the largest found
    tolerance: float  # the largest allowed


def check_examples(imported: Imported, source: Source) -> Agreement:
    model, column = imported.model, source.columns.find(COLUMN)
    if not model.is_binary:
        raise DataError("Worked examples give one probability, so they need two classes.")
    agreement = Agreement(0, 0.0, 0.0)
    for chunk, rows in InputReader(source, model.inputs).batches():
        cells = zip(chunk.cells[column], chunk.lines, strict=True)
        expected, digits = np.array([_probability(*cell) for cell in cells]).T
        # A spreadsheet writes 1.000 as 1.
        if (digits := np.where(digits == 0.5, digits.min(), digits)).min() == 0.5:
            raise DataError(f"The column {column!r} has only 0 and 1; give the probabilities.")
        low = high = found = model.predict_proba(rows)[:, 1]
        if imported.rounding:
            linears, errors = zip(*imported.rounding, strict=True)
            reach = np.abs(SumEvaluator(model, linears)(rows)) @ np.array(errors)
            logits = model.decision_function(rows)
            low, high = (
                links.probabilities(model.link, (logits + side * reach)[:, None])[:, 1]
                for side in (-1, 1)
            )
        allowed = np.where(expected < found, found - low, high - found) + digits + _ARITHMETIC
        difference = np.abs(found - expected)
        for row in np.flatnonzero(~(difference <= allowed))[:1]:
            start = f"Line {chunk.lines[int(row)]} of the worked examples has {expected[row]:.6g}"
            if np.isnan(found[row]):
                raise DataError(f"{start}, and the model gives it no score; check its inputs.")
            advice = "check the terms, their units and the class."
            if imported.doubt:
                advice += f" {imported.doubt}; if that is the cause, import the saved fit."
            raise DataError(
                f"{start}, but the model gives {found[row]:.6g} for the class "
                f"{model.classes[-1]!r}, and rounding explains only {allowed[row]:.2g}; {advice}"
            )
        agreement = Agreement(
            agreement.rows + len(rows),
            max(agreement.difference, difference.max()),
            max(agreement.tolerance, allowed.max()),
        )
    if not agreement.rows:
        raise DataError("The worked examples have no rows; give at least one.")
    return agreement


def _probability(cell: object, line: int) -> PrintedNumber:
    text = str(cell).strip()
    scale = 100 if text.endswith("%") else 1
    found = number(text.removesuffix("%"))
    if found is None or not 0 <= found.value <= scale:
        raise DataError(
            f"Line {line} of the worked examples has no probability; give one from 0 to 1, or with "
            "a % sign."
        )
    return PrintedNumber(found.value / scale, found.error / scale)
