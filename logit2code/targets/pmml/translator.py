"""sympy nodes as PMML's expressions and derived fields."""

import sys
from collections.abc import Iterable
from itertools import count
from xml.etree.ElementTree import Element

from sympy import Add, Expr, Float, Mul, Symbol

from logit2code.model.core import Model
from logit2code.model.inputs import MISSING, UNSEEN, Input, Label, Slot
from logit2code.model.terms import readable_edge
from logit2code.symbolic.nodes import (
    Below,
    Call,
    Choice,
    Column,
    Equal,
    Filled,
    Lookup,
    Missing,
    Test,
)
from logit2code.symbolic.program import Check, Program
from logit2code.targets.identifiers import kept_apart
from logit2code.targets.pmml.elements import (
    apply,
    constant,
    element,
    field,
    joined,
    map_values,
    sigmoid,
)

_FUNCTIONS = {
    "divide": "/", "log": "ln", "power": "pow", ">": "greaterThan", ">=": "greaterOrEqual",
    "<": "lessThan", "<=": "lessOrEqual", "!=": "notEqual",
}  # fmt: skip


def comparison(relation: str, value: Element, limit: float) -> Element:
    return apply(_FUNCTIONS[relation], value, limit)


def upper_limit(node: Below) -> tuple[str, float]:
    """PMML's name for the comparison, and the number to compare with."""
    limit, inclusive = readable_edge(float(node.args[1]))
    return _FUNCTIONS["<=" if inclusive else "<"], limit


def level_value(level: Label) -> Label:
    """Booleans are doubles too, because pypmml reads a missing boolean as false."""
    return level if isinstance(level, str) else float(level)


def invalid_marker(spec: Input) -> Label:
    """What stands for an invalid value of an input that may be missing."""
    if not spec.is_text:
        return sys.float_info.max
    return kept_apart(["(invalid)"], map(str, spec.levels), "?")["(invalid)"]


def _is_marked(spec: Input) -> Element:
    """1 where the input holds its `invalid_marker`, and otherwise 0."""
    if spec.is_text:
        return element("NormDiscrete", field=spec.name, value=invalid_marker(spec), mapMissingTo=0)
    is_huge = apply("threshold", field(spec.name), 1e308)
    return apply("if", apply("isMissing", field(spec.name)), 0, is_huge)


def entries(spec: Input, node: Lookup) -> dict[Slot, float]:
    pairs = zip(spec.codes, node.operands, strict=True)
    return {slot: float(value) for slot, value in pairs if spec.allows(slot)}


class Translator:
    def __init__(self, model: Model, public_names: Iterable[str]) -> None:
        self._inputs, self._taken = model.by_name, {*model.by_name, *public_names}
        self._conditions = model.all_conditions
        self._lets: dict[Symbol, Expr] = {}
        self._named: dict[Expr, str] = {}
        self.derived: list[Element] = []

    def begin(self, program: Program) -> None:
        self._lets, self._named = {let.symbol: let.value for let in program.lets}, {}

    def new_name(self, stem: str) -> str:
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    def derive(self, stem: str, value: Element) -> str:
        name = self.new_name(stem)
        self.derived.append(
            element("DerivedField", value, name=name, optype="continuous", dataType="double")
        )
        return name

    def field_of(self, node: Expr) -> str:
        """The name of a field that holds the node's value."""
        if isinstance(node, Column):
            return node.name
        node = self._lets.get(node, node)
        if node not in self._named:
            value = self(node)
            self._named[node] = self.derive(f"term_{len(self.derived) + 1}", value)
        return self._named[node]

    def guard(self, program: Program) -> str:
        """A field that is 0 for a row with a score, and missing for any other."""
        checks = [step for step in program.steps if isinstance(step, Check)]
        tests: dict[int, list[Element]] = {}
        for check, condition in zip(checks, self._conditions, strict=True):
            test = self(check.test)
            if check.unless_missing:
                test = apply("if", self(check.unless_missing), self(check.unless_missing), test)
            tests.setdefault(condition.argument.depth, []).append(test)
        # A test may raise unless those of the functions inside it have passed, so they come first.
        value = constant(0)
        for depth in sorted(tests, reverse=True):
            value = apply("if", joined("and", tests[depth]), value)
        if markers := [_is_marked(spec) for spec in self._inputs.values() if spec.missing_ok]:
            value = apply("if", apply("equal", joined("sum", markers), 0), value)
        required = [spec.name for spec in self._inputs.values() if not spec.missing_ok]
        if present := [apply("isNotMissing", field(name)) for name in required]:
            value = apply("if", joined("and", present), value)
        return self.derive("zero_if_scored", value)

    def __call__(self, node: Expr) -> Element:
        match node:
            case Float():
                return constant(float(node))
            case Symbol() | Column():
                return field(self.field_of(node))
            case Add() | Mul():
                parts = list(map(self, node.args))
                pair, many = ("+", "sum") if isinstance(node, Add) else ("*", "product")
                return apply(pair if len(parts) == 2 else many, *parts)
            case Filled():
                absent = apply("isMissing", field(node.name))
                return apply("if", absent, self(node.operands[0]), field(node.name))
            case Lookup():
                return self._lookup(node)
            case Missing():
                return joined("or", [apply("isMissing", self(part)) for part in node.args])
            case Below():
                function, limit = upper_limit(node)
                return apply(function, self(node.args[0]), limit)
            case Equal():
                return apply("equal", *map(self, node.args))
            case Test():
                return comparison(node.name, self(node.operands[0]), 0)
            case Choice():
                found = self(node.default)
                for test, value in reversed(node.branches):
                    found = apply("if", self(test), self(value), found)
                return found
            case Call(name="sigmoid"):
                return sigmoid(self(node.operands[0]))
            case Call():
                return apply(_FUNCTIONS.get(node.name, node.name), *map(self, node.operands))
        raise TypeError(f"PMML has no expression for a {type(node).__name__}")

    def _lookup(self, node: Lookup) -> Element:
        spec = self._inputs[node.name]
        values = entries(spec, node)
        # An evaluator may trim the text of a table's cell, but not that of an attribute.
        apart = [
            v for v in spec.levels if isinstance(v, str) and (not v or " ".join(v.split()) != v)
        ]
        table = {level_value(v): values[v] for v in spec.levels if v not in apart}
        others = {"mapMissingTo": values.get(MISSING), "defaultValue": values.get(UNSEEN)}
        found = map_values(spec.name, table, **others)
        if not apart:
            return found
        flags = [element("NormDiscrete", field=spec.name, value=v, mapMissingTo=0) for v in apart]
        weighted = [apply("*", values[v], flag) for v, flag in zip(apart, flags, strict=True)]
        return apply("if", apply("equal", joined("sum", flags), 1), joined("sum", weighted), found)
