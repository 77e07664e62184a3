"""The domains and limits of the functions that a term may apply. Every target shares them."""

from collections.abc import Iterable

from logit2code.model.terms import Apply, Condition, Linear, walk

# exp and power saturate here, far beyond any logit that matters and far enough inside the
# doubles that a weight cannot overflow them: PostgreSQL aborts a query for that.
EXP_LIMIT = 300.0
_LARGEST_POWER_DIGITS = 250
_LARGEST_INPUT_DIGITS = 31


def base_limit(exponent: float) -> float | None:
    """The size at which the base of a steep power saturates."""
    if abs(exponent) * _LARGEST_INPUT_DIGITS <= _LARGEST_POWER_DIGITS:
        return None
    return float(f"{10 ** (_LARGEST_POWER_DIGITS / abs(exponent)):.6g}")


def domain(feature: Apply) -> Condition | None:
    first, last = feature.arguments[0], feature.arguments[-1]
    if feature.function == "log":
        return Condition(first, ">")
    if feature.function == "divide":
        return Condition(last, "!=")
    if feature.function != "power":
        return None
    if last.constant.is_integer():
        return Condition(first, "!=") if last.constant < 0 else None
    return Condition(first, ">" if last.constant < 0 else ">=")


def domains(roots: Iterable[Linear]) -> list[Condition]:
    """The conditions of every function under the roots, inner ones first."""
    found = (
        domain(feature)
        for linear in walk(roots)
        for feature in linear.weights
        if isinstance(feature, Apply)
    )
    return list(dict.fromkeys(condition for condition in found if condition))
