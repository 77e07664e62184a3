"""How NumPy evaluates each feature. `symbolic` holds the only other definition."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.bins import bin_slots
from logit2code.model.functions import EXP_LIMIT, base_limit
from logit2code.model.inputs import Input, Slot
from logit2code.model.links import Floats, sigmoid
from logit2code.model.terms import (
    Apply,
    Bins,
    Condition,
    Feature,
    Fill,
    Linear,
    Product,
    Value,
    Words,
)
from logit2code.model.vectorizer import Vectorizer, WordMatrix

Mask = NDArray[np.bool_]

FUNCTIONS: dict[str, Callable[..., Floats]] = {
    "abs": np.abs,
    "divide": np.divide,
    "exp": lambda x: np.exp(np.clip(x, -EXP_LIMIT, EXP_LIMIT)),
    "log": np.log,
    "max": np.maximum,
    "min": np.minimum,
    "sigmoid": sigmoid,
}
_RELATIONS = {">": operator.gt, ">=": operator.ge, "!=": operator.ne}


class Evaluator:
    """Values of Linears on one block of rows, as `Table.read` gives them.

    It never decides which rows are scored, and what it gives for the others means nothing.
    Call it under `np.errstate(all="ignore")`.
    """

    def __init__(
        self,
        inputs: Mapping[str, Input],
        columns: Mapping[str, NDArray[Any]],
        rows: int,
        dtype: type[np.floating[Any]] = np.float64,
    ) -> None:
        self._inputs, self._columns, self._rows, self._dtype = inputs, columns, rows, dtype
        self._known: dict[Linear, Floats] = {}
        self._matrices: dict[Vectorizer, WordMatrix] = {}

    def __call__(self, linear: Linear) -> Floats:
        if linear not in self._known:
            self._known[linear] = self._sum(linear)
        return self._known[linear]

    def missing(self, names: Iterable[str]) -> Mask:
        masks = (np.isnan(self._columns[name]) for name in names)
        return reduce(operator.or_, masks, np.zeros(self._rows, bool))

    def holds(self, condition: Condition) -> Mask:
        met: Mask = _RELATIONS[condition.relation](self(condition.argument), 0.0)
        return met | self.missing(condition.argument.required)

    def _sum(self, linear: Linear) -> Floats:
        total = np.zeros(self._rows, self._dtype)
        groups = linear.groups
        for feature, weight in groups.single.items():
            values = self.feature(feature)
            if centre := linear.centres.get(feature):
                values = values - centre
            total += (weight * values).astype(self._dtype, copy=False)
        for name, levels in groups.levels.items():
            total += self._lookup(name, levels)
        for bins, pieces in groups.pieces.items():
            total += self._pieces(bins, pieces)
        total += linear.constant
        return total

    def feature(self, feature: Feature) -> Floats:
        """The values of a feature other than a level or a bin."""
        match feature:
            case Value(name):
                column = self._columns[name]
                # A wide column stays wide in float32 until its centre has been taken off.
                return column.astype(np.result_type(column, self._dtype), copy=False)
            case Fill(argument, value, codes):
                raw = argument.feature
                present = self.feature(raw) if isinstance(raw, Value) else self(argument)
                replaced = self.missing(argument.required)
                for code in codes:
                    replaced |= present == code
                return np.where(replaced, value, present)
            case Product(factors):
                return reduce(operator.mul, map(self, factors))
            case Apply("power", (base, exponent)):
                limit = base_limit(exponent.constant)
                values = self(base) if limit is None else np.clip(self(base), -limit, limit)
                return np.power(values, exponent.constant)
            case Apply(function, arguments):
                return FUNCTIONS[function](*map(self, arguments))
            case Words(vectorizer):
                if vectorizer not in self._matrices:
                    documents = self._columns[vectorizer.name].tolist()
                    self._matrices[vectorizer] = vectorizer.matrix(documents)
                return self._matrices[vectorizer].times(feature.every_weight)
        raise AssertionError(feature)

    def _lookup(self, name: str, weights: Mapping[Slot, float]) -> Floats:
        codes = self._inputs[name].codes
        table = np.zeros(len(codes) + 1, self._dtype)
        table[[codes[slot] for slot in weights]] = list(weights.values())
        return table.take(self._columns[name])

    def _pieces(self, bins: Bins, weights: Mapping[tuple[int, int], float]) -> Floats:
        values = self(bins.argument)
        slots = bin_slots(bins.edges, values).astype(np.intp)
        missing = self.missing(bins.argument.required)
        slots[missing] = -1
        degree = max(power for _, power in weights)
        table = np.zeros((degree + 1, len(bins.edges) + 2), self._dtype)
        for (slot, power), weight in weights.items():
            table[power, slot] = weight
        total: Floats = table[degree][slots]
        if degree:
            origins = np.array([bins.origin(s) for s in range(len(bins.edges) + 1)], self._dtype)
            offsets = np.where(missing, 0.0, values - origins.take(slots, mode="clip"))
            for coefficients in table[-2::-1]:
                total = total * offsets + coefficients[slots]
        return total


def values_at(linear: Linear, spec: Input, cases: Sequence[float | str]) -> list[float]:
    """A function of one input at each of these numbers, documents or codes of levels."""
    with np.errstate(all="ignore"):
        evaluate = Evaluator({spec.name: spec}, {spec.name: np.array(cases)}, len(cases))
        return [float(value) for value in evaluate(linear)]
