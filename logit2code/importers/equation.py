"""A model from a published equation: written terms and their coefficients."""

import math
import numbers
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from logit2code.errors import ModelError
from logit2code.model import build
from logit2code.model.core import Model
from logit2code.model.inputs import MISSING, UNSEEN, Input, Label
from logit2code.model.term_parser import FUNCTIONS, GrammarError, Parser
from logit2code.model.terms import Level, Linear, Value, arguments, fold, walk

_INTERCEPTS = ("intercept", "(intercept)")
# A hyphen without spaces is part of a name.
_OPERATOR = re.compile(r"[*/^+<>=(:&|`²³·×≤≥−]| - ")
# Keys that do not parse, but can only have been meant as terms.
_BROKEN_TERM = re.compile(
    rf"^[^\W\d][\w.]*\(|(?<!\w)(?i:{'|'.join(FUNCTIONS)})\(|^`"
    r"|^\w[\w. -]*(?:=|(?:\^|\*+)\s*$)|^[\w(].*\w ?="
)
_PUNCTUATION = re.compile(r"\w[:+] ")
_RANGE_OR_UNIT = re.compile(r"[0-9] ?[-−+] ?[0-9]|(?:[/:]|[-+&] ) ?[^\W\d]")
# What follows the first word of a name such as `IL-6` or `hs-CRP`.
_TAIL = r"-(?:[0-9]+(?![\w.])|[^\W\d]\w*)"
# Names of markers and scales, which are doubtful even in brackets of their own: some well-known
# ones, and any name with an inner capital and one digit after it, such as `TIMP-2`.
NUMBERED_NAMES = re.compile(
    r"(?:CA(?: ?[0-9]+)?|IL|FGF|GDF|MMP|CXCL|CCL|PHQ|SF)-.+|\w+[A-Z]\w*-[0-9]"
)
# What comes before the letters of a name such as `5-HIAA` or `25-OHD`.
_HEAD = r"(?<![\w.])[0-9]+-(?=[A-Z]{2})"


def from_coefficients(
    terms: Mapping[str, float],
    intercept: float = 0.0,
    levels: Mapping[str, Sequence[Label]] | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    classes: Sequence[Label] = (0, 1),
    threshold: float = 0.5,
    whole: Iterable[str] | None = None,
) -> Model:
    """Make a `Model` from a published equation.

    Args:
        terms: The coefficient of each term. A key is a column's name unless it is clearly a term,
            such as "log(age)" or "sex=male". Backticks make any key a name.
        intercept: The constant of the logit.
        levels: Every level of each category, including the reference level.
        ranges: The lowest and the highest value of each numeric input.
        classes: The two labels, with the positive one last.
        threshold: The positive class is predicted above this probability.
        whole: All the inputs that hold only whole numbers.
    """
    keyed = _mapping(terms, "terms", "{'age': 0.04}")
    categories = {
        name: labels(values, f"levels of {name!r}")
        for name, values in _mapping(levels, "levels", "{'sex': ['female', 'male']}").items()
    }
    spans = _mapping(ranges, "ranges", "{'age': (18, 90)}")
    constant = _number(intercept, "The intercept")
    counts = None if whole is None else [whole] if isinstance(whole, str) else list(whole)
    for key in [key for key in keyed if key.lower() in _INTERCEPTS]:
        if constant:
            raise ModelError(f"The intercept is given twice; drop {key!r} or `intercept`.")
        constant = _number(keyed.pop(key), "The intercept")
    weights = [_number(weight, f"The coefficient of {key!r}") for key, weight in keyed.items()]
    linears = read_terms(keyed, categories, spans)
    logit = fold(linears, weights, constant)
    names = dict.fromkeys(name for linear in linears for name in _names_in_order(linear))
    for name in [*categories, *spans, *(counts or ())]:
        if name not in names:
            raise ModelError(f"No term reads {name!r}; correct the name or leave it out.")
    if both := categories.keys() & spans.keys():
        raise ModelError(f"The input {min(both)!r} has both levels and a range; give it one.")
    if both := categories.keys() & set(counts or ()):
        raise ModelError(f"The input {min(both)!r} has levels; leave it out of `whole`.")
    features = {feature for linear in walk([logit]) for feature in linear.weights}
    inputs = [
        Input(
            name,
            categories[name],
            Level(name, MISSING) in features,
            Level(name, UNSEEN) in features,
        )
        if name in categories
        else _numeric_input(name, spans.get(name), None if counts is None else name in counts)
        for name in names
    ]
    cut = _number(threshold, "The threshold")
    outcomes = labels(classes, "classes")
    return Model.assemble(inputs, outcomes, [logit], threshold=cut, positive_stated=True)


def labels(values: Any, what: str) -> tuple[Label, ...]:
    """Levels or classes as plain Python values."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise ModelError(f"The {what} must be a list of values, not {values!r:.60}.")
    plain: list[Any] = [v.item() if isinstance(v, np.generic) else v for v in values]
    if not plain:
        raise ModelError(f"The list of {what} is empty; give every one.")
    return tuple(plain)


def read_terms(
    keys: Iterable[str], categories: Mapping[str, Sequence[Label]], ranged: Iterable[str]
) -> list[Linear]:
    """Each key's value. Plain names are found first, so that terms can use them unquoted."""
    columns = {name: build.value(name) for name in ranged}
    parser = Parser(columns, categories, discover=True)
    for key in keys:
        if key not in categories and not _OPERATOR.search(key):
            columns[key] = build.value(key)
    for key in sorted(keys, key=len):
        if key not in columns and not _BROKEN_TERM.search(key):
            try:
                new = set(parser.parse(key).names) - columns.keys() - categories.keys()
                if _is_label(key, new):
                    columns[key] = build.value(key)
            except GrammarError:
                columns[key] = build.value(key)
    linears = {key: parser.parse(key) for key in keys}
    _refuse_hyphenated_names({k: v for k, v in linears.items() if k not in columns}, columns)
    return [linears[key] for key in keys]


def _refuse_hyphenated_names(terms: Mapping[str, Linear], known: Container[str]) -> None:
    """`ln(CA-125)` may be the logarithm of one input, while `(age-50)` is centring."""
    doubtful: dict[str, tuple[str, str]] = {}
    inputs = set()
    for key, linear in terms.items():
        for name in (name for name in linear.names if name not in known):
            pattern = rf"({_HEAD})?(?<![^\W\d]){re.escape(name)}(?!\w)({_TAIL})?"
            for found in re.finditer(pattern, key):
                if not any(found.groups()):
                    inputs.add(name)
                elif found[1] or NUMBERED_NAMES.fullmatch(found[0]) or not _is_centring(found):
                    doubtful.setdefault(name, (key, found[0]))
    for name in sorted(doubtful.keys() - inputs):
        key, text = doubtful[name]
        raise ModelError(f"In the term {key[:80]!r}, {hyphen_question(text)}")


def _is_centring(found: re.Match[str]) -> bool:
    """Whether it ends a bracket or an argument, of a function that takes negative numbers."""
    before, after = found.string[: found.start()], found.string[found.end() :]
    while (shorter := re.sub(r"\([^()]*\)", "_", before)) != before:
        before = shorter
    needs_positive = re.search(r"(?i)(?:ln|log\w*|sqrt) *\([^(]*$", before)
    return after.lstrip().startswith((")", ",")) and not needs_positive


def hyphen_question(text: str) -> str:
    return (
        f"{text!r} could be a name or a subtraction; write `{text}` in backticks for one input, "
        f"or {text.replace('-', ' - ')} with spaces to subtract."
    )


def _is_label(key: str, new_names: set[str]) -> bool:
    """Whether a key that parses is a paper's label: `Race: Black`, `BMI 25 - 30`, `Urea mmol/L`."""
    if not new_names or re.search(r"[(`]", key):
        return False
    has_words = any(" " in name for name in new_names)
    return bool(_PUNCTUATION.search(key) or (has_words and _RANGE_OR_UNIT.search(key)))


def _names_in_order(linear: Linear) -> Iterable[str]:
    for feature in linear.weights:
        if isinstance(feature, Value | Level):
            yield feature.name
        for argument in dict.fromkeys(arguments(feature)):
            yield from _names_in_order(argument)


def _numeric_input(name: str, span: Any, whole: bool | None) -> Input:
    if span is None:
        return Input(name, whole=bool(whole))
    if not isinstance(span, Sequence | np.ndarray) or len(span) != 2:
        raise ModelError(f"The range of {name!r} is {span!r:.60}; give it as (low, high).")
    low, high = (_number(end, f"An end of the range of {name!r}") for end in span)
    if whole is None and not all(isinstance(end, numbers.Integral) for end in span):
        whole = False  # A decimal point allows fractions, while two integers leave it open.
    return Input(name, low=low, high=high, whole=whole)


def _mapping(given: Any, what: str, example: str) -> dict[str, Any]:
    if given is None:
        return {}
    pairs = list(given.items()) if hasattr(given, "items") else None
    if pairs is None or not all(isinstance(key, str) and key for key, _ in pairs):
        raise ModelError(f"The {what} must be a mapping keyed by text, such as {example}.")
    if broken := [key for key, _ in pairs if re.search("[\ud800-\udfff]", key)]:
        raise ModelError(f"The key {broken[0]!r:.60} is not valid Unicode; decode it properly.")
    if len(dict(pairs)) != len(pairs):
        raise ModelError(f"The {what} hold a key twice; list each once.")
    return dict(pairs)


def _number(value: Any, what: str) -> float:
    if isinstance(value, numbers.Real | Decimal):
        try:
            if math.isfinite(value):
                return float(value)
        except OverflowError:
            pass
    raise ModelError(f"{what} is {value!r:.60}; give a finite number.")
