"""Coefficients from a table's numbers, which say the same thing in several ways."""

import math
from dataclasses import replace
from statistics import median

from logit2code.errors import DataError
from logit2code.importers.printouts.printout import Printout, Row
from logit2code.importers.printouts.text import PrintedNumber

Span = tuple[float, float]

_SLACK = 0.02  # Columns that differ by less than this share do not contradict each other.
_COARSE = 0.002  # A coefficient that is known to this share of itself stays as it is printed.
_LOST = 0.1  # Rounding below this share of a coefficient never counts as lost digits.
_MANY_POINTS = 10
_FLAG = (
    "pass --estimates odds-ratios if all of them are, the intercept included, or --estimates "
    "coefficients if they are log-odds"
)


def settle_scale(printout: Printout, stated: str | None) -> None:
    """Give every estimated row an `estimate` in log-odds."""
    rows = [row for row in printout.rows if row.is_estimated]
    headed = any("estimate" not in row.numbers for row in rows)
    for row in rows if headed else ():
        row.numbers["estimate"] = row.numbers.pop("ratio")
    tested = [row for row in rows if _size_by_test(row)]
    as_printed = all(_agrees(row) for row in tested)
    proven = bool(tested) and all(_in_log_odds(row)[1] for row in tested)
    if stated == "odds-ratios" or (proven and (headed or not as_printed) and not stated):
        for row in rows:
            if row.numbers["estimate"].low <= 0:
                raise DataError(f"{row.line} has no digits of an odds ratio; give coefficients.")
            row.numbers = _in_log_odds(row)[0]
        printout.notes.append("The estimates are odds ratios, so their logarithms were taken.")
    elif headed:
        raise DataError(
            "The table holds odds ratios; give their natural logarithms, or if the intercept is "
            "given as odds too, pass --estimates odds-ratios."
        )
    elif not stated and not tested and _look_like_ratios(rows, printout.may_be_ratios):
        raise DataError(f"The estimates look like odds ratios; {_FLAG}.")
    elif not stated and _look_like_points([row.numbers["estimate"] for row in rows]):
        raise DataError(
            "The estimates are large whole numbers, like a scorecard's points; give the "
            "coefficients of the log-odds, or if these are they, pass --estimates coefficients."
        )


def coefficient(row: Row, is_indicator: bool, is_published: bool) -> PrintedNumber:
    """The estimate, with any digits that the row's other columns add."""
    printed = row.numbers["estimate"]
    if not _agrees(row):
        raise DataError(
            f"{row.line} has an estimate that its test statistic or odds ratio contradicts; "
            "check it against the source, its sign included."
        )
    spans = [(printed.low, printed.high), *_implied(row, printed)]
    low, high = max(span[0] for span in spans), min(span[1] for span in spans)
    best = printed
    if printed.error > _COARSE * abs(printed.value) and 0 <= high - low < printed.error * 2 / 3:
        value = printed.value if low <= printed.value <= high else (low + high) / 2
        best = PrintedNumber(value, max(high - value, value - low))
    # A paper's short coefficient is its model, unless the paper shows that it lacks digits.
    has_zero = not printed.value or ("error" in row.numbers and not row.numbers["error"].value)
    if not is_indicator and (has_zero or not is_published) and _is_lost(row, best):
        raise DataError(
            f"The digits of {row.name!r} on line {row.line.number} are lost to rounding "
            f"({printed.value:g} ± {printed.error:g}); print more decimals, or rescale the input "
            "and fit again. Write a true zero as 0."
        )
    # A whole number was chosen, not rounded.
    return PrintedNumber(best.value, 0.0) if best.error == 0.5 else best


def _is_lost(row: Row, estimate: PrintedNumber) -> bool:
    """Whether rounding is large beside both the estimate and its standard error."""
    if estimate.error <= _LOST * abs(estimate.value):
        return False
    least_errors = [row.numbers["error"].low] if "error" in row.numbers else []
    if (z := _z(row)) and z[1]:
        least_errors.append((abs(estimate.value) - estimate.error) / z[1])
    if not least_errors:
        return estimate.value == 0 and 1e-9 < estimate.error < 0.05
    return estimate.error < 0.5 and estimate.error > max(least_errors) / 2


def _in_log_odds(row: Row) -> tuple[dict[str, PrintedNumber], bool]:
    """The row's numbers if its estimate is an odds ratio, and whether they then agree."""
    ratio = row.numbers["estimate"]
    if ratio.low <= 0:
        return row.numbers, False
    logarithm = PrintedNumber(math.log(ratio.value), math.log(ratio.value / ratio.low))
    numbers = row.numbers | {"estimate": logarithm}
    # broom prints the standard error of the logarithm, and Stata that of the ratio.
    if (error := numbers.get("error")) and not _agrees(replace(row, numbers=numbers), 0):
        value = error.value / ratio.value
        numbers["error"] = PrintedNumber(value, error.high / ratio.low - value)
    return numbers, _agrees(replace(row, numbers=numbers))


def _z(row: Row) -> Span | None:
    """The bounds of the z statistic's size."""
    if z := row.numbers.get("z") or row.numbers.get("statistic"):
        return max(abs(z.value) - z.error, 0), abs(z.value) + z.error
    if (wald := row.numbers.get("wald")) and wald.value >= 0:
        return math.sqrt(max(wald.low, 0)), math.sqrt(wald.high)
    return None


def _size_by_test(row: Row) -> Span | None:
    z, error = _z(row), row.numbers.get("error")
    return (z[0] * max(error.low, 0), z[1] * error.high) if z and error else None


def _implied(row: Row, estimate: PrintedNumber) -> list[Span]:
    """The bounds that each of the row's other columns puts on the coefficient."""
    spans = []
    if size := _size_by_test(row):
        z = row.numbers.get("z") or row.numbers.get("statistic")
        sign = (z.value if z else 0) or estimate.value
        spans.append(size if sign > 0 else (-size[1], -size[0] if sign else size[1]))
    if (ratio := row.numbers.get("ratio")) and ratio.low > 0:
        spans.append((math.log(ratio.low), math.log(ratio.high)))
    return spans


def _agrees(row: Row, slack: float = _SLACK) -> bool:
    estimate = row.numbers["estimate"]
    reach = estimate.error + slack * abs(estimate.value)
    if (size := _size_by_test(row)) and size[0] > abs(estimate.value) + reach:
        return False  # This holds for a zero too, whose sign is unknown.
    return all(
        low - reach <= estimate.value <= high + reach for low, high in _implied(row, estimate)
    )


def _look_like_points(estimates: list[PrintedNumber]) -> bool:
    are_whole = all(estimate.error == 0.5 for estimate in estimates)
    return are_whole and any(abs(estimate.value) >= _MANY_POINTS for estimate in estimates)


def _look_like_ratios(rows: list[Row], unheaded: bool) -> bool:
    slopes = [row.numbers["estimate"].value for row in rows if not row.is_intercept]
    if set(slopes) <= {1} or min(slopes) <= 0 or any("ratio" in row.numbers for row in rows):
        return False
    # A ratio lies at the geometric middle of its interval, and a coefficient at the middle.
    intervals = [
        [row.numbers[role].value for role in ("low", "estimate", "high")]
        for row in rows
        if {"low", "high"} <= row.numbers.keys()
    ]
    if intervals:
        if any(low < 0 or not low <= middle <= high for low, middle, high in intervals):
            return False
        geometric = sum(abs(math.sqrt(low * high) - middle) for low, middle, high in intervals)
        if geometric < sum(abs((low + high) / 2 - middle) for low, middle, high in intervals):
            return True
    if any(row.is_intercept and row.numbers["estimate"].value > 0 for row in rows):
        return unheaded and median(slopes) > 0.5
    return unheaded and min(slopes) > 0.8 and any(0 < abs(slope - 1) < 0.1 for slope in slopes)
