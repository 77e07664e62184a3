"""Terms and rules in words, for coefficient tables and file headers."""

from collections.abc import Sequence
from itertools import groupby

from logit2code.model.inputs import Input, Label, Other, Slot
from logit2code.model.terms import (
    MISSING_BIN,
    Apply,
    Bins,
    Feature,
    Fill,
    Level,
    Linear,
    Piece,
    Product,
    Value,
    above,
    arguments,
    readable_edge,
    walk,
)

INTERCEPT = "(intercept)"
_LONGEST_SUM = 6
_DEEPEST = 5


def number_text(number: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def label_text(label: Label) -> str:
    return number_text(label) if isinstance(label, float) else str(label)


def slot_text(slot: Slot) -> str:
    return f"({slot.value})" if isinstance(slot, Other) else label_text(slot)


def bin_text(bins: Bins, slot: int, subject: str) -> str:
    if slot == MISSING_BIN:
        return f"{subject}=(missing)"
    edges = bins.edges
    if not edges:
        return f"{subject}!=(missing)"
    if slot == len(edges):
        low, open_below = readable_edge(edges[-1])
        return f"{subject}{'>' if open_below else '>='}{number_text(low)}"
    if slot and edges[slot] == above(edges[slot - 1]):
        return f"{subject}={number_text(edges[slot - 1])}"
    high, closed_above = readable_edge(edges[slot])
    text = f"{subject}{'<=' if closed_above else '<'}{number_text(high)}"
    if not slot:
        return text
    low, open_below = readable_edge(edges[slot - 1])
    return f"{number_text(low)}{'<' if open_below else '<='}{text}"


def feature_text(feature: Feature, depth: int = 0) -> str:
    def operand(linear: Linear) -> str:
        text = linear_text(linear, depth + 1)
        bare = isinstance(linear.feature, Value | Fill | Apply) or not linear.weights
        return text if bare else f"({text})"

    match feature:
        case Value(name):
            return name
        case Level(name, slot):
            return f"{name}={slot_text(slot)}"
        case Fill(argument, _):
            return operand(argument)
        case Piece(bins, slot, 0):
            return bin_text(bins, slot, operand(bins.argument))
        case Piece(bins, slot, power):
            offset = operand(bins.argument - bins.origin(slot))
            return f"({bin_text(bins, slot, operand(bins.argument))})*{_power(offset, power)}"
        case Product(factors):
            runs = groupby(factors)
            return "*".join(_power(operand(factor), len(list(run))) for factor, run in runs)
        case Apply("divide", (top, bottom)):
            return f"{operand(top)}/{operand(bottom)}"
        case Apply("power", (base, exponent)):
            return _power(operand(base), exponent.constant)
        case Apply(function, arguments):
            return f"{function}({', '.join(linear_text(a, depth + 1) for a in arguments)})"
    raise AssertionError(feature)


def linear_text(linear: Linear, depth: int = 0) -> str:
    """A short Linear in full; a long one as "..."."""
    if len(linear.weights) > _LONGEST_SUM or depth > _DEEPEST:
        return "..."
    parts = []
    for feature, weight in linear.weights.items():
        text = feature_text(feature, depth)
        if centre := linear.centres.get(feature):
            text = f"{text} {'-' if centre > 0 else '+'} {abs(centre):.10g}"
            text = text if weight == 1 and len(linear.weights) == 1 else f"({text})"
        parts.append((weight, text if abs(weight) == 1 else f"{abs(weight):.10g}*{text}"))
    if linear.constant or not parts:
        parts.append((linear.constant, f"{abs(linear.constant):.10g}"))
    text = " ".join(f"{'-' if sign < 0 else '+'} {part}" for sign, part in parts)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"


def _power(base: str, exponent: float) -> str:
    return base if exponent == 1 else f"{base}^{number_text(exponent)}"


def kind_text(spec: Input) -> str:
    """What an input holds, such as "number, 18 to 75" or "text, 4 levels"."""
    if spec.is_category:
        count = len(spec.levels)
        return f"{'text' if spec.is_text else 'code'}, {count:,} level{'s' * (count > 1)}"
    if spec.low is None or spec.high is None:
        return "number"
    return f"number, {spec.low:.10g} to {spec.high:.10g}"


def rule_texts(inputs: Sequence[Input], logits: Sequence[Linear]) -> dict[str, str]:
    """What happens to each input's missing or unseen values."""
    fills: dict[str, set[float]] = {}
    weighted: set[str] = set()
    for feature in (feature for linear in walk(logits) for feature in linear.weights):
        if isinstance(feature, Fill) and isinstance(raw := feature.argument.feature, Value):
            fills.setdefault(raw.name, set()).add(feature.value)
        elif isinstance(feature, Fill) or (
            isinstance(feature, Piece) and feature.slot == MISSING_BIN
        ):
            weighted |= arguments(feature)[0].gaps
    rules = {}
    for spec in inputs:
        values = " or ".join(f"{value:.10g}" for value in sorted(fills.get(spec.name, ())))
        parts = [f"read as {values}"] if values else []
        parts += ["own weight"] if spec.name in weighted or not values else []
        rules[spec.name] = f"missing: {', plus '.join(parts) if spec.missing_ok else 'no score'}"
        if spec.is_category:
            rules[spec.name] += f"; unseen: {'own weight' if spec.unseen_ok else 'no score'}"
    return rules
