"""A program as short statements, for languages that limit the size of an expression or function.

Every expression is pure and none can raise, so any part of one may be computed ahead of its use.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from sympy import Add, Basic, Expr, Mul, Symbol

from logit2code.model.definition import Definition
from logit2code.symbolic.nodes import Call, Choice, Column, Lookup, Test, choice, total
from logit2code.symbolic.program import Check, Let, Program, terms_of

_LONGEST_INNER_SUM = 3
_LONGEST_SUM = 64
_LARGEST_CHOICE = 400  # nodes
_PARTIAL_SUMS = 4  # a processor adds this many chains at once
_OPPOSITE = {">": "<=", ">=": "<", "!=": "=="}


@dataclass(frozen=True)
class Statements:
    """Run the steps in order; then the results can be computed.

    A Choice stands only as the value of a step, or as a branch of such a Choice.
    """

    steps: list[Let]
    results: list[Expr]


def refusals(model: Definition, program: Program) -> list[Expr]:
    """The tests of which any one refuses a row, besides that of a logit which is not finite.

    They use two functions of their own, `infinite` and `not_finite`. A comparison with a missing
    value is false, so that such a value is left to its input's rule.
    """
    numbers = (s for s in model.inputs if s.is_number and s.name not in program.guarded_by_sum)
    checks = (step.test for step in program.steps if isinstance(step, Check))
    return [
        *(Call("infinite" if s.missing_ok else "not_finite", Column(s.name)) for s in numbers),
        *(Test(_OPPOSITE[test.name], *test.operands) for test in checks),
    ]


def as_statements(program: Program, results: Sequence[Expr]) -> Statements:
    """The steps that these results need, and no others."""
    lowering = _Lowering(program)
    sums = [_in_partial_sums(results[0])] if len(results) == 1 else results
    values = [lowering.result(value) for value in sums]
    return Statements(lowering.steps, values)


def _in_partial_sums(value: Expr) -> Expr:
    terms = terms_of(value)
    if len(terms) < _PARTIAL_SUMS**2:
        return value
    size = min(math.ceil(len(terms) / _PARTIAL_SUMS), _LONGEST_SUM)
    return total([total(group) for group in _groups(terms, size)])


def nodes_of(node: Basic) -> Iterator[Basic]:
    """The node and all below it, apart from the entries of tables."""
    yield node
    for part in () if isinstance(node, Lookup) else node.args:
        yield from nodes_of(part)


def size_of(node: Basic) -> int:
    return sum(1 for _ in nodes_of(node))


def _groups(terms: Sequence[Expr], size: int) -> Iterable[Sequence[Expr]]:
    return (terms[start : start + size] for start in range(0, len(terms), size))


class _Lowering:
    def __init__(self, program: Program) -> None:
        self._lets = {let.symbol: let.value for let in program.lets}
        self._named: dict[Expr, Symbol] = {}
        self._numbers = count(1)
        self.steps: list[Let] = []

    def result(self, node: Expr) -> Expr:
        return self._name(node) if isinstance(node, Choice) else self._rebuilt(node)

    def _inner(self, node: Expr) -> Expr:
        is_long = isinstance(node, Add) and len(node.args) > _LONGEST_INNER_SUM
        return self._name(node) if is_long else self.result(node)

    def _name(self, node: Expr) -> Symbol:
        if node not in self._named:
            value = self._rebuilt(node)
            self._named[node] = Symbol(f"part_{next(self._numbers)}")
            self.steps.append(Let(self._named[node], value))
        return self._named[node]

    def _rebuilt(self, node: Expr) -> Expr:
        if isinstance(node, Symbol):
            return self._name(self._lets[node])
        if isinstance(node, Lookup) or not node.args:
            return node
        if isinstance(node, Choice):
            branches = [(self._inner(test), self._branch(value)) for test, value in node.branches]
            return choice(branches, self._branch(node.default))
        if isinstance(node, Add):
            terms = node.args
            while len(terms) > _LONGEST_SUM:
                terms = [total(group) for group in _groups(terms, _LONGEST_SUM // 2)]
            return total([self._inner(term) for term in terms])
        parts = [self._inner(part) for part in node.args]
        return Mul(*parts, evaluate=False) if isinstance(node, Mul) else node.func(*parts)

    def _branch(self, node: Expr) -> Expr:
        nests = isinstance(node, Choice) and size_of(node) <= _LARGEST_CHOICE
        return self._rebuilt(node) if nests else self._inner(node)
