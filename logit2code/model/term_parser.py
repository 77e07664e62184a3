"""Written terms, such as `log(income)`, `max(1, age - 58)` or `dose * sex=female`.

Names and levels may hold any character, so a scanner first swaps each operand for a placeholder.
`ast` then sees only placeholders, operators and brackets, and nothing is ever evaluated.
"""

import ast
import math
import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from itertools import pairwise

from logit2code.errors import ModelError
from logit2code.model import build
from logit2code.model.definition import MAX_DEGREE
from logit2code.model.inputs import Label, Other, Slot
from logit2code.model.naming import slot_text
from logit2code.model.terms import Function, Linear, Product, above, walk

MAX_LENGTH = 2_000
MAX_TOKENS = 200
MAX_DEPTH = 16

_SPACE = re.compile(r"\s*")
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_WORDS = re.compile(r"[^\W\d²³][^\W²³]*(?:(?:\.+| +(?!(?:and|or) .*[<>=≤≥]))[^\W²³]+)*")
_QUOTED_NAME = re.compile(r"`((?:[^`]|``)+)`|Q\((?:\"([^\"]+)\"|'([^']+)')\)")
_QUOTED_LEVEL = re.compile(r"`([^`]*)`|\"([^\"]*)\"|'([^']*)'")
_CALL = re.compile(r"(?:(?:np|numpy|math)\.)?([^\W\d][\w.]*)(\s*)\(")
_NAME_END = re.compile(r"(?<![^\W²³])|(?![^\W²³])")
_LEVEL_START = re.compile(r"\s*(==|=|!=)\s*")
_LEVEL_END = re.compile(r"\s*(?:$|[)*·×:,&|])|\s+(?:[-+/]|and|or)\s")
_OPERATOR = re.compile(r"\*\*|[<>=!]=|[-+*/^<>,:&|·×−≤≥]|(?:and|or)\b")
_TWO_SUPERSCRIPTS = re.compile("[²³]{2}")
_SPELLINGS = {
    "^": "**", "·": "*", "×": "*", "−": "-", "≤": "<=", "≥": ">=", "&": "and", "|": "or",
    ":": "@", "²": "**2", "³": "**3",
}  # fmt: skip


class GrammarError(ModelError):
    """Text that does not have the shape of a term."""


def parse_term(
    text: str, columns: Mapping[str, Linear], levels: Mapping[str, Sequence[Label]] = {}
) -> Linear:
    """The value of a term over known numeric columns and categories."""
    return Parser(columns, levels).parse(text)


class Parser:
    """Reads any number of terms. With `discover`, a name that it does not know is a new input."""

    def __init__(
        self,
        columns: Mapping[str, Linear],
        levels: Mapping[str, Sequence[Label]],
        *,
        discover: bool = False,
    ) -> None:
        self._columns, self._levels, self._discover = columns, levels, discover
        self._slots: dict[str, dict[str, Slot]] = {}

    def parse(self, text: str) -> Linear:
        if not isinstance(text, str):
            raise ModelError(f"The term {text!r:.80} is not text; write it like 'log(income)'.")
        if text in self._columns and text not in self._levels:
            return self._columns[text]
        try:
            source, operands = self._scan(text)
            try:
                tree = ast.parse(source, mode="eval").body
            except SyntaxError:
                raise GrammarError("it is incomplete; check its brackets and operators") from None
            linear = _value(tree, operands)
            if not linear.names:
                raise GrammarError("it reads no input; name a column in it")
        except ModelError as error:
            reason = str(error).removesuffix(".")
            raise type(error)(f"Cannot read the term {text[:80]!r}: {reason}.") from None
        return linear

    def _scan(self, text: str) -> tuple[str, list[Linear]]:
        """Python source in which operand i is named `_i`, and the operands."""
        if len(text) > MAX_LENGTH:
            raise ModelError(f"it is longer than {MAX_LENGTH:,} characters; split it")
        tokens: list[str] = []
        operands: list[Linear] = []
        place, depth, wants_operand = 0, 0, True
        while (place := _skip_spaces(text, place)) < len(text):
            token, end = text[place], place + 1
            if wants_operand:
                found, end = self._operand(text, place)
                if isinstance(found, Linear):
                    token, wants_operand = f"_{len(operands)}", False
                    operands.append(found)
                else:
                    token = found
            elif text.startswith("--", place) or _TWO_SUPERSCRIPTS.match(text, place):
                raise _unexpected(text, place)
            elif operator := _OPERATOR.match(text, place):
                token, end, wants_operand = operator[0], operator.end(), True
            elif token not in ")²³":
                raise _unexpected(text, place)
            tokens.append(_SPELLINGS.get(token, token))
            place, depth = end, depth + token.endswith("(") - (token == ")")
            if depth > MAX_DEPTH or len(tokens) > MAX_TOKENS:
                raise ModelError(
                    f"it has over {MAX_DEPTH} nested brackets or {MAX_TOKENS} parts; simplify it"
                )
        return " ".join(tokens), operands

    def _operand(self, text: str, start: int) -> tuple[Linear | str, int]:
        """An operand, or else a token that may come before one; and where it ends."""
        if quoted := _QUOTED_NAME.match(text, start):
            name = quoted[1].replace("``", "`") if quoted[1] else quoted[2] or quoted[3]
            return self._named(name, text, quoted.end())
        known = self._known_end(text, start)
        call = _CALL.match(text, start)
        if call and known < call.end():
            if call[1].lower() in FUNCTIONS:
                return f"{call[1].lower()}(", call.end()
            if not call[2]:
                return "unknown(", call.end()
        if (number := _NUMBER.match(text, start)) and known <= number.end():
            return Linear(float(number[0])), number.end()
        words = _WORDS.match(text, start)
        if (end := max(known, words.end() if words else start)) > start:
            return self._named(text[start:end], text, end)
        if text[start] in "(+-−":
            return text[start], start + 1
        raise _unexpected(text, start)

    def _known_end(self, text: str, start: int) -> int:
        """The end of the longest known name that starts here."""
        for end in range(len(text), start, -1):
            name = text[start:end]
            if (name in self._columns or name in self._levels) and _NAME_END.match(text, end):
                return end
        return start

    def _named(self, name: str, text: str, end: int) -> tuple[Linear, int]:
        if name in self._levels:
            return self._level(name, text, end)
        if name in self._columns:
            return self._columns[name], end
        if self._discover:
            return build.value(name), end
        close = get_close_matches(name, [*self._columns, *self._levels], n=1)
        fix = f"write {close[0]!r} if that is the one" if close else "check the name"
        raise ModelError(f"there is no column {name!r}; {fix}")

    def _level(self, name: str, text: str, place: int) -> tuple[Linear, int]:
        levels = self._levels[name]
        example = f"{name}={slot_text(levels[-1])}" if len(levels) else f"{name}=level"
        if not (sign := _LEVEL_START.match(text, place)):
            raise ModelError(f"{name!r} is a category; name one of its levels, as in {example!r}")
        if name not in self._slots:
            self._slots[name] = _spellings_of(levels)
        slots = self._slots[name]
        starts = (text.index("=", place) + 1, sign.end())  # a level may start with "=" or a space
        candidates = [
            (text[start:end], end)
            for start in starts
            for end in range(len(text), start - 1, -1)
            if _LEVEL_END.match(text, end)
        ]
        if quoted := _QUOTED_LEVEL.match(text, sign.end()):
            candidates.append((quoted[0][1:-1], quoted.end()))
        for written, end in candidates:
            if written in slots:
                indicator = build.level(name, slots[written])
                return (1.0 - indicator if sign[1] == "!=" else indicator), end
        raise ModelError(f"{name!r} has no such level; name one of its levels, as in {example!r}")


def _spellings_of(levels: Sequence[Label]) -> dict[str, Slot]:
    slots: dict[str, Slot] = {slot_text(other): other for other in Other}
    for level in levels:
        if isinstance(level, bool):
            slots |= dict.fromkeys([str(level).upper(), str(level).lower(), f"{level:d}"], level)
        elif not isinstance(level, str):
            slots[f"{level}.0" if isinstance(level, int) else str(level)] = level
        slots[slot_text(level)] = level
    return slots


def _skip_spaces(text: str, place: int) -> int:
    spaces = _SPACE.match(text, place)
    return spaces.end() if spaces else place


def _unexpected(text: str, place: int) -> GrammarError:
    if text[place] == "=":
        return GrammarError(
            "'=' needs a category on its left; give that column's levels, or compare numbers "
            "with '=='"
        )
    return GrammarError(
        f"{text[place : place + 12]!r} is out of place; correct it, or put a column's name in "
        "`backticks`"
    )


def _value(node: ast.expr, operands: Sequence[Linear]) -> Linear:
    try:
        linear = _compute(node, lambda inner: _value(inner, operands), operands)
    except (ArithmeticError, ValueError):
        linear = Linear(math.nan)
    if not all(map(math.isfinite, [linear.constant, *linear.weights.values()])):
        raise ModelError("a number in it is undefined or too large; correct it")
    factors = max((len(f.factors) for f in linear.weights if isinstance(f, Product)), default=0)
    if linear.depth > MAX_DEPTH or factors > MAX_DEGREE:
        raise ModelError(
            f"it has over {MAX_DEPTH} nested functions or {MAX_DEGREE} factors; simplify it"
        )
    return linear


def _compute(
    node: ast.expr, value: Callable[[ast.expr], Linear], operands: Sequence[Linear]
) -> Linear:
    match node:
        case ast.Name(placeholder):
            return operands[int(placeholder[1:])]
        case ast.Constant(int(exponent)):
            return Linear(float(exponent))
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -value(operand) if isinstance(sign, ast.USub) else value(operand)
        case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
            return _ARITHMETIC[type(operator)](value(left), value(right))
        case ast.Call(ast.Name(name), arguments, []):
            return _call(name, [value(argument) for argument in arguments])
        case ast.Compare(first, relations, rest):
            sides = [first, *rest]
            if any(isinstance(s, ast.BinOp) and isinstance(s.op, ast.MatMult) for s in sides):
                raise ModelError("':' next to a comparison is ambiguous; bracket the comparison")
            return _comparisons([value(side) for side in sides], relations)
        case ast.BoolOp(operator, parts):
            tests = [value(part) for part in parts]
            for part, test in zip(parts, tests, strict=True):
                if not isinstance(part, ast.Compare | ast.BoolOp) and not build.category_of(test):
                    raise GrammarError("'&' and '|' join comparisons or levels; multiply instead")
            if isinstance(operator, ast.And):
                return build.product(tests)
            return 1.0 - build.product(1.0 - test for test in tests)
    raise GrammarError("a comma is outside any function; give each term separately")


def _call(name: str, arguments: Sequence[Linear]) -> Linear:
    if name not in FUNCTIONS:
        raise ModelError(
            "it calls an unknown function; use log, log10, exp, sqrt, abs, min or max, or put a "
            "column's name in `backticks`"
        )
    count, function = FUNCTIONS[name]
    if count == 2 and name.startswith(("m", "pm")) and len(arguments) > 2:
        return reduce(function, arguments)
    if len(arguments) != count:
        raise ModelError(f"{name} takes {count} argument{'s' * (count > 1)}; correct the call")
    return function(*arguments)


def _applied(function: Function, on_numbers: Callable[..., float]) -> Callable[..., Linear]:
    def apply(*arguments: Linear) -> Linear:
        if any(argument.weights for argument in arguments):
            return build.apply(function, *arguments)
        return Linear(on_numbers(*(argument.constant for argument in arguments)))

    return apply


_abs, _exp, _log = _applied("abs", abs), _applied("exp", math.exp), _applied("log", math.log)
_max, _min = _applied("max", max), _applied("min", min)


def _divide(top: Linear, bottom: Linear) -> Linear:
    return build.apply("divide", top, bottom) if bottom.weights else top / bottom.constant


def _power(base: Linear, exponent: Linear) -> Linear:
    if exponent.weights:
        if base.weights:
            raise ModelError("both a base and its exponent vary; write it with exp and log")
        return _exp(exponent * math.log(base.constant))
    if not base.weights:
        return Linear(math.pow(base.constant, exponent.constant))
    # A product of products grows exponentially with its nesting.
    if any(isinstance(feature, Product) for part in walk([base]) for feature in part.weights):
        return build.apply("power", base, exponent)
    return build.power(base, exponent.constant)


def _comparisons(sides: Sequence[Linear], relations: Sequence[ast.cmpop]) -> Linear:
    """One comparison, or a range such as `18 <= age < 25`."""
    kinds = {type(relation) for relation in relations}
    one_way = kinds <= {ast.Lt, ast.LtE} or kinds <= {ast.Gt, ast.GtE}
    if len(relations) > 2 or (len(relations) == 2 and not one_way):
        raise GrammarError("its comparisons do not make a range; join them with '&'")
    spans = [_span(*pair, type(r)) for pair, r in zip(pairwise(sides), relations, strict=True)]
    if len({subject for subject, _, _ in spans}) == 1:
        spans = [(spans[0][0], max(s[1] for s in spans), min(s[2] for s in spans))]
    tests = []
    for subject, low, high in spans:
        if low >= high:
            raise ModelError("its range is empty; put the lower end first")
        edges = [edge for edge in (low, high) if math.isfinite(edge)]
        tests.append(build.indicators(subject, edges)[math.isfinite(low)])
    return 1.0 - tests[0] if kinds == {ast.NotEq} else build.product(tests)


def _span(left: Linear, right: Linear, relation: type[ast.cmpop]) -> tuple[Linear, float, float]:
    """The comparison as low <= subject < high, where the subject is the raw input if it can be."""
    difference = left - right
    if not any(difference.weights.values()):
        raise GrammarError("it compares two constants; name a column in the comparison")
    subject, edge, rising = difference, 0.0, True
    if term := build.unwrap(difference):
        feature, weight, centre = term
        subject, edge, rising = (
            Linear.of(feature),
            centre - difference.constant / weight,
            weight > 0,
        )
        if not (left.feature or right.feature):
            edge = float(f"{edge:.15g}")  # the decimal that was meant, without rounding noise
    if not math.isfinite(above(edge)):
        raise OverflowError
    if relation in (ast.Eq, ast.NotEq):
        return subject, edge, above(edge)
    strict = relation in (ast.Lt, ast.Gt)
    if (relation in (ast.Gt, ast.GtE)) == rising:
        return subject, above(edge) if strict else edge, math.inf
    return subject, -math.inf, edge if strict else above(edge)


_ARITHMETIC: dict[type[ast.operator], Callable[[Linear, Linear], Linear]] = {
    ast.Add: Linear.__add__,
    ast.Sub: Linear.__sub__,
    ast.Mult: lambda left, right: build.product([left, right]),
    ast.MatMult: lambda left, right: build.product([left, right]),  # R's a:b
    ast.Div: _divide,
    ast.Pow: _power,
}

# By name, as papers, R and NumPy spell it: the number of arguments, and the value.
FUNCTIONS: dict[str, tuple[int, Callable[..., Linear]]] = {
    **dict.fromkeys(["abs", "absolute", "fabs"], (1, _abs)),
    **dict.fromkeys(["log", "ln"], (1, _log)),
    **dict.fromkeys(["max", "maximum", "pmax"], (2, _max)),
    **dict.fromkeys(["min", "minimum", "pmin"], (2, _min)),
    **dict.fromkeys(["pow", "power"], (2, _power)),
    "clip": (3, lambda x, low, high: _min(_max(x, low), high)),
    "exp": (1, _exp),
    "expm1": (1, lambda x: _exp(x) - 1.0),
    "i": (1, lambda x: x),
    "log10": (1, lambda x: _log(x) / math.log(10)),
    "log1p": (1, lambda x: _log(x + 1.0)),
    "log2": (1, lambda x: _log(x) / math.log(2)),
    "negative": (1, lambda x: -x),
    "reciprocal": (1, lambda x: _divide(Linear(1.0), x)),
    "sqrt": (1, lambda x: _power(x, Linear(0.5))),
    "square": (1, lambda x: _power(x, Linear(2.0))),
}
