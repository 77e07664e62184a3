"""sympy nodes as ONNX operators on tensors of N x 1."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
from sympy import Add, Expr, Float, Mul, Symbol

from logit2code.model.core import Model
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
    times,
)
from logit2code.symbolic.program import Program, terms_of
from logit2code.targets.onnx.graph import Graph
from logit2code.targets.onnx.single_precision import single
from logit2code.targets.printer import narrow_edge

_OPERATORS = {
    "abs": "Abs", "divide": "Div", "exp": "Exp", "log": "Log", "max": "Max", "min": "Min",
    "power": "Pow", "<": "Less", "<=": "LessOrEqual", "==": "Equal",
}  # fmt: skip


class Translator:
    """`tensors` names each input's tensor, or the one matrix.

    Numbers arrive as the type `given`, and are computed with as the type `dtype`.
    """

    def __init__(
        self, graph: Graph, model: Model, tensors: Mapping[str, str] | str, given: Any, dtype: Any
    ) -> None:
        self._graph, self._inputs, self._given, self.dtype = graph, model.by_name, given, dtype
        self._narrow = single if given is np.float32 else float
        self._known: dict[Expr, str] = {}
        self._lets: dict[Symbol, Expr] = {}
        self._places: dict[str, str] = {}
        self._matrix = None
        if isinstance(tensors, str):
            self._matrix = graph.input(tensors, given, len(model.inputs))
            columns = graph.split(self._matrix, len(model.inputs), axis=1)
        else:
            kinds = {spec.name: object if spec.is_text else given for spec in model.inputs}
            columns = [graph.input(tensors[name], kind) for name, kind in kinds.items()]
        self._columns = dict(zip(model.by_name, columns, strict=True))

    def begin(self, program: Program) -> None:
        self._lets, self._known = {let.symbol: let.value for let in program.lets}, {}

    def number(self, value: Any) -> str:
        return self._graph.constant(value, self.dtype)

    def widened(self, tensor: str) -> str:
        return tensor if self._given is self.dtype else self._graph.cast(tensor, self.dtype)

    def sigmoid(self, z: str) -> str:
        """The operator Sigmoid rounds a small probability to 0."""
        apply = self._graph.apply
        return apply("Reciprocal", apply("Add", apply("Exp", apply("Neg", z)), self.number(1.0)))

    def column(self, node: Expr) -> str:
        """N x 1, even where the node is a constant."""
        if node.has(Column, Filled, Lookup, Symbol):
            return self(node)
        return self._graph.apply("Expand", self(node), self._shape)

    def weighted_sums(self, sums: Sequence[Expr]) -> str:
        """Sums x N, by one matrix product. Tables that share a category are read together."""
        graph, constants = self._graph, np.zeros((len(sums), 1))
        weights: dict[Expr, np.ndarray] = {}
        tables: dict[str, np.ndarray] = {}
        for row, value in enumerate(sums):
            for term in terms_of(value):
                if isinstance(term, Float):
                    constants[row] += float(term)
                elif isinstance(term, Lookup) and len(sums) > 1:
                    entries = self._entries(term)
                    tables.setdefault(term.name, np.zeros((len(sums), len(entries))))[row] += (
                        entries
                    )
                else:
                    first, *rest = term.args if isinstance(term, Mul) else (term,)
                    scaled = isinstance(first, Float)
                    factor = times(1.0, rest) if scaled else term
                    weights.setdefault(factor, np.zeros(len(sums)))[row] += first if scaled else 1
        parts = []
        # A weight of 0 does not hide a NaN, so an input that may be missing rules this out.
        is_whole = not any(spec.missing_ok for spec in self._inputs.values())
        if self._matrix and is_whole and any(isinstance(factor, Column) for factor in weights):
            block = [weights.pop(Column(name), np.zeros(len(sums))) for name in self._inputs]
            matrix, block_weights = self.widened(self._matrix), self.number(np.transpose(block))
            parts.append(graph.apply("Gemm", block_weights, matrix, transB=1))
        if weights:
            factors = graph.stack([self.column(factor) for factor in weights])
            parts.append(
                graph.apply("MatMul", self.number(np.transpose([*weights.values()])), factors)
            )
        for name, table in tables.items():
            rows = graph.apply("Gather", self.number(table.T), graph.reshape(self._place(name), -1))
            parts.append(graph.apply("Transpose", rows))
        parts = parts or [graph.stack([self.column(Float(0.0))])]
        return graph.apply("Sum", *parts, self.number(constants))

    def __call__(self, node: Expr) -> str:
        if node not in self._known:
            self._known[node] = self._translate(node)
        return self._known[node]

    def _translate(self, node: Expr) -> str:
        apply = self._graph.apply
        match node:
            case Float():
                return self.number(float(node))
            case Symbol():
                return self.column(self._lets[node])
            case Add():
                return apply("Sum", *map(self, node.args))
            case Mul():
                return self._chain("Mul", list(map(self, node.args)))
            case Column():
                return self.widened(self._columns[node.name])
            case Filled():
                value = self(Column(node.name))
                return apply("Where", apply("IsNaN", value), self(node.operands[0]), value)
            case Lookup():
                return apply("Gather", self.number(self._entries(node)), self._place(node.name))
            case Missing():
                return self._chain("Or", [apply("IsNaN", self(part)) for part in node.args])
            case Below(args=(value, edge)):
                narrow = self._narrow if isinstance(value, Column | Filled) else float
                limit, inclusive = narrow_edge(float(edge), narrow)
                return apply(
                    _OPERATORS["<=" if inclusive else "<"], self(value), self.number(limit)
                )
            case Equal(args=(value, code)):
                narrow = self._narrow if isinstance(value, Column | Filled) else float
                return apply("Equal", self(value), self.number(narrow(float(code))))
            case Test():
                return apply(_OPERATORS[node.name], self(node.operands[0]), self.number(0.0))
            case Choice():
                found = self(node.default)
                for test, value in reversed(node.branches):
                    found = apply("Where", self(test), self(value), found)
                return found
            case Call(name="sigmoid"):
                return self.sigmoid(self(node.operands[0]))
            case Call(name="infinite"):
                return apply("IsInf", self(node.operands[0]))
            case Call(name="not_finite"):
                value = self(node.operands[0])
                return apply("IsNaN", apply("Sub", value, value))
            case Call():
                return apply(_OPERATORS[node.name], *map(self, node.operands))
        raise TypeError(f"ONNX has no operator for a {type(node).__name__}")

    def _chain(self, operator: str, tensors: Sequence[str]) -> str:
        return reduce(lambda left, right: self._graph.apply(operator, left, right), tensors)

    @cached_property
    def _shape(self) -> str:
        return self._graph.apply("Shape", next(iter(self._columns.values())))

    def _entries(self, node: Lookup) -> list[float]:
        """After the codes of `Input.codes`, a table has one for infinity."""
        spec = self._inputs[node.name]
        pairs = zip(spec.codes, node.operands, strict=True)
        return [*(float(v) if spec.allows(slot) else math.nan for slot, v in pairs), math.nan]

    def _place(self, name: str) -> str:
        if name not in self._places:
            spec = self._inputs[name]
            count = len(spec.levels)
            others: dict[Any, int] = {"": count} if spec.is_text else {math.nan: count}
            others |= {} if spec.is_text else {math.inf: count + 2, -math.inf: count + 2}
            places = others | {level: spec.codes[level] for level in spec.fitted_levels}
            keys = np.array(list(places), object if spec.is_text else self._given)
            column = self._columns[name]
            self._places[name] = self._graph.encode(column, keys, [*places.values()], count + 1)
        return self._places[name]
