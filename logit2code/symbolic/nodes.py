"""The sympy nodes that targets print, besides `Add`, `Mul`, `Float` and `Symbol`.

They are inert on purpose. Left to itself sympy would distribute `w * (x - centre)`, pull a
constant out of `exp`, drop `0.0 * x` and the NaN branch of a `Piecewise`, and parse the level
"18-25" as -7. So sums and products are built with `evaluate=False`, text travels as `Str`, and
nothing calls `subs`, `cse` or `simplify` on the result.
"""

from collections.abc import Iterable, Sequence

from sympy import Add, AtomicExpr, Basic, Expr, Float, Mul, Tuple
from sympy.core.symbol import Str

from logit2code.model.terms import Words


class Node(Expr):  # type: ignore[misc]
    is_commutative = True

    def __new__(cls, *args: Basic) -> "Node":
        node: Node = Basic.__new__(cls, *args)
        return node


class Named(Node):
    """A node whose first argument is text."""

    def __new__(cls, name: str | Str, *args: Basic) -> "Named":
        node: Named = Basic.__new__(cls, Str(name) if isinstance(name, str) else name, *args)
        return node

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def operands(self) -> tuple[Expr, ...]:
        return tuple(self.args[1:])


class Column(Named):
    """Column(input): a numeric input."""


class Filled(Named):
    """Filled(input, value): a numeric input, or the value where it is missing."""


class Lookup(Named):
    """Lookup(input, *values): a value for each of `Input.codes`.

    A slot that the input does not allow gives no score, so a Lookup is also its input's guard.
    """


class WordSums(AtomicExpr):  # type: ignore[misc]
    """Every sum of one vectorizer at once, so that a document is read once.

    It is a number if there is one sum, and otherwise an array. A vocabulary is data, not nodes.
    """

    is_commutative = True
    sums: tuple[Words, ...]

    def __new__(cls, sums: Iterable[Words]) -> "WordSums":
        node: WordSums = Basic.__new__(cls)
        node.sums = tuple(sums)
        return node

    @property
    def name(self) -> str:
        return self.sums[0].name

    def _hashable_content(self) -> tuple[Words, ...]:
        return self.sums


class Item(Node):
    """Item(array, place), where the first place is 0."""


class Call(Named):
    """Call(function, *arguments), with the functions of `terms.Function`."""


class Missing(Node):
    """Missing(*columns): whether any of them is missing."""


class Below(Node):
    """Below(value, edge): whether value < edge."""


class Equal(Node):
    """Equal(value, code): whether value == code."""


class Test(Named):
    """Test(relation, value): whether `value relation 0`."""


class Choice(Node):
    """Choice(default, Tuple(condition, value), ...): the first value whose condition holds."""

    @property
    def default(self) -> Expr:
        return self.args[0]

    @property
    def branches(self) -> list[tuple[Expr, Expr]]:
        return [tuple(branch) for branch in self.args[1:]]


def number(value: float) -> Float:
    return Float(float(value), precision=53)


def choice(branches: Iterable[tuple[Expr, Expr]], default: Expr) -> Expr:
    pairs = [Tuple(*branch, sympify=False) for branch in branches]
    return Choice(default, *pairs) if pairs else default


def total(terms: Sequence[Expr]) -> Expr:
    if len(terms) < 2:
        return terms[0] if terms else number(0.0)
    return Add(*terms, evaluate=False)


def times(weight: float, factors: Sequence[Expr]) -> Expr:
    parts = list(factors) if weight == 1 else [number(weight), *factors]
    return parts[0] if len(parts) == 1 else Mul(*parts, evaluate=False)


def minus(value: Expr, amount: float) -> Expr:
    return total([value, number(-amount)]) if amount else value
