"""Terms and rules in words, for coefficient tables and file headers."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from logit2code.errors import DataError
from logit2code.model.inputs import Input, Label, Other, Slot
from logit2code.model.terms import (
    MISSING_BIN,
    Apply,
    Bins,
    Condition,
    Feature,
    Fill,
    Level,
    Linear,
    Piece,
    Product,
    Value,
    Words,
    readable_edge,
    walk,
)
from logit2code.phrases import listed

INTERCEPT = "(intercept)"
_LONGEST_SUM = 6
_DEEPEST = 5
_MOST_CODES = 5
_OWN_WEIGHT = "own weight"


def number_text(number: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def label_text(label: object) -> str:
    return number_text(label) if isinstance(label, float) else str(label)


def find_label(wanted: object, labels: Sequence[Label], what: str) -> Label:
    """The label that an option names: by value, or else as it is printed, in any letter case."""
    text = label_text(wanted).casefold()
    exact = [label for label in labels if label == wanted]
    alike = exact or [label for label in labels if label_text(label).casefold() == text]
    if len(alike) != 1:
        raise DataError(f"{what} {wanted!r} does not occur; choose among {listed(labels)}.")
    return alike[0]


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
    if (point := bins.point(slot)) is not None:
        return f"{subject}={number_text(point)}"
    high, closed_above = readable_edge(edges[slot])
    text = f"{subject}{'<=' if closed_above else '<'}{number_text(high)}"
    if not slot:
        return text
    low, open_below = readable_edge(edges[slot - 1])
    return f"{number_text(low)}{'<' if open_below else '<='}{text}"


def feature_text(feature: Feature, depth: int = 0) -> str:
    def operand(linear: Linear) -> str:
        text = linear_text(linear, depth + 1)
        bare = isinstance(linear.feature, Value | Fill | Apply | Words) or not linear.weights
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
        case Words():
            return f"words({feature.name})"
    raise AssertionError(feature)


def named_terms(linear: Linear) -> Iterator[tuple[str, Feature, float]]:
    """Each term's name, feature and weight. A sum of words gives each of its words."""
    for feature, weight in linear.weights.items():
        if isinstance(feature, Words):
            pairs = zip(feature.vectorizer.words[feature.first :], feature.weights, strict=False)
            yield from ((f"{feature.name}:{word}", feature, weight * own) for word, own in pairs)
        else:
            yield feature_text(feature), feature, weight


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


def condition_text(condition: Condition) -> str:
    if barred := condition.barred:
        return f"{barred[0]} != {number_text(barred[1])}"
    return f"{linear_text(condition.argument)} {condition.relation} 0"


def _power(base: str, exponent: float) -> str:
    return base if exponent == 1 else f"{base}^{number_text(exponent)}"


def kind_text(spec: Input) -> str:
    """What an input holds, such as "number, 18 to 75" or "text, 4 levels"."""
    if spec.is_document:
        return "free text"
    if spec.is_category:
        count = len(spec.fitted_levels)
        return f"{'text' if spec.is_text else 'code'}, {count:,} level{'s' * (count > 1)}"
    return "number, {:.10g} to {:.10g}".format(*spec.usual_range) if spec.usual_range else "number"


def rule_texts(
    inputs: Sequence[Input], logits: Sequence[Linear], conditions: Sequence[Condition]
) -> dict[str, str]:
    """What happens to each input's missing values, special codes and unseen levels."""
    found: dict[str, dict[str, set[str]]] = {spec.name: {} for spec in inputs}
    for feature in (feature for linear in walk(logits) for feature in linear.weights):
        for name, case, effect in _special_cases(feature):
            found[name].setdefault(case, set()).add(effect)
    for name, value in filter(None, (condition.barred for condition in conditions)):
        found[name][number_text(value)] = {"no score"}
    rules = {}
    for spec in inputs:
        effects = {c: ", plus ".join(sorted(e, reverse=True)) for c, e in found[spec.name].items()}
        missing = effects.pop("missing", _OWN_WEIGHT)
        cases = [f"missing: {missing if spec.missing_ok else 'no score'}"]
        cases += [f"{code}: {effect}" for code, effect in effects.items()][:_MOST_CODES]
        cases += ["and so on"] * (len(effects) > _MOST_CODES)
        cases += ["empty text in code or SQL: not missing"] * (spec.fitted_levels != spec.levels)
        if spec.is_category:
            cases.append(f"unseen: {_OWN_WEIGHT if spec.unseen_ok else 'no score'}")
        rules[spec.name] = "; ".join(cases)
    return rules


def _special_cases(feature: Feature) -> Iterator[tuple[str, str, str]]:
    """The input, its value in words, and what this feature does with that."""
    match feature:
        case Fill(Linear(feature=Value(name)), value, codes):
            for case in ("missing", *map(number_text, codes)):
                yield name, case, f"read as {value:.10g}"
        case Fill(argument) | Piece(Bins(argument), -1):
            yield from ((name, "missing", _OWN_WEIGHT) for name in argument.required)
        case Piece(Bins(Linear(feature=Value(name))) as bins, slot):
            if (code := bins.point(slot)) is not None:
                yield name, number_text(code), _OWN_WEIGHT
