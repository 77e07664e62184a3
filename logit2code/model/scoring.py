"""The reference: values of Linears for the rows of a table, and NaN where there is no score."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.definition import Definition
from logit2code.model.evaluate import Evaluator, Mask
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.terms import Fill, Linear, Value

_BLOCK_ROWS = 16_384  # temporaries stay in cache, and the input is never copied whole


class SumEvaluator:
    def __init__(self, model: Definition, linears: Sequence[Linear]) -> None:
        self._model, self._linears = model, linears
        self._names = [spec.name for spec in model.inputs]
        self._positional = self._names == [f"x{i}" for i in range(len(self._names))]
        self._constants = np.array([linear.constant for linear in linears])
        self._guarded = guarded_by_sum(linears, model.by_name)
        self._weights = self._plain_weights()

    def __call__(self, data: Any) -> Floats:
        """Rows x linears."""
        table = Table.of(data)
        block = None
        if self._weights is not None and (table.matrix is None or self._positional):
            block = table.numeric_block(self._names)
        with np.errstate(all="ignore"):
            values = self._by_terms(table) if block is None else self._by_matrix(block)
            if not np.isfinite(values.sum()):
                values[~np.isfinite(values).all(axis=1)] = np.nan
        return values

    def _plain_weights(self) -> Floats | None:
        """Inputs x linears, if one matrix product both scores a row and shows that it is bad."""
        features = [Value(name) for name in self._names]
        plain = set(features)
        if self._model.all_conditions or any(
            linear.centres or not linear.weights.keys() <= plain for linear in self._linears
        ):
            return None
        weights = np.array([[lin.weights.get(f, 0.0) for lin in self._linears] for f in features])
        # BLAS may skip a zero weight, and a NaN with it.
        return weights if weights.any(axis=1).all() else None

    def _by_matrix(self, block: NDArray[Any]) -> Floats:
        assert self._weights is not None
        values = np.empty((len(block), len(self._linears)))
        viewable = block.dtype == np.float64 and (
            block.flags.c_contiguous or block.flags.f_contiguous
        )
        step = max(len(block), 1) if viewable else _BLOCK_ROWS
        for start in range(0, len(block), step):
            part = block[start : start + step].astype(float, copy=False)
            np.matmul(part, self._weights, out=values[start : start + step])
        values += self._constants
        return values

    def _by_terms(self, table: Table) -> Floats:
        model = self._model
        columns = table.read(model.inputs)
        values = np.empty((table.rows, len(self._linears)))
        for start in range(0, table.rows, _BLOCK_ROWS):
            out = values[start : start + _BLOCK_ROWS]
            block = {name: column[start : start + _BLOCK_ROWS] for name, column in columns.items()}
            evaluate = Evaluator(model.by_name, block, len(out))
            for index, linear in enumerate(self._linears):
                out[:, index] = evaluate(linear)
            scored = np.ones(len(out), bool)
            for spec in model.inputs:
                if spec.name not in self._guarded:
                    scored &= accepted(spec, block[spec.name])
            for condition in model.all_conditions:
                scored &= evaluate.holds(condition)
            out[~scored] = np.nan
        return values


def guarded_by_sum(sums: Iterable[Linear], inputs: Mapping[str, Input]) -> frozenset[str]:
    """The numeric inputs whose unfit values make a sum infinite or NaN, and need no other guard.

    Such an input is a term of its own: as it is, or imputed if it may be missing.
    """
    found = set()
    for feature in (feature for linear in sums for feature in linear.groups.single):
        raw = feature.argument.feature if isinstance(feature, Fill) else feature
        if isinstance(raw, Value) and (raw is feature or inputs[raw.name].missing_ok):
            found.add(raw.name)
    return frozenset(found)


def accepted(spec: Input, column: NDArray[Any]) -> Mask:
    if spec.is_document:
        return np.asarray(np.not_equal(column, np.array(None)))
    if spec.is_category:
        last = [spec.missing_ok, spec.unseen_ok, False]
        return np.concatenate([np.ones(len(spec.levels), bool), last]).take(column)
    fit: Mask = ~np.isinf(column) if spec.missing_ok else np.isfinite(column)
    return fit
