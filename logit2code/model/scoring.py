"""The reference: values of Linears for the rows of a table, and NaN where there is no score."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.definition import Definition
from logit2code.model.evaluate import Evaluator, Mask
from logit2code.model.frames import Table
from logit2code.model.inputs import Input, Other
from logit2code.model.links import Floats
from logit2code.model.terms import Feature, Fill, Linear, Value

# Rows are scored in blocks, so that temporaries stay in cache and the input is never copied whole.
_BLOCK_ROWS, _BLOCK_VALUES, _FEWEST_BLOCK_ROWS = 16_384, 65_536, 4_096


class SumEvaluator:
    def __init__(self, model: Definition, linears: Sequence[Linear]) -> None:
        self._model, self._linears = model, linears
        self._names = [spec.name for spec in model.inputs]
        self._positional = self._names == [f"x{i}" for i in range(len(self._names))]
        self._constants = np.array([[linear.constant] for linear in linears])
        self._guarded = guarded_by_sum(linears, model.by_name)
        self._step = min(max(_BLOCK_VALUES // len(linears), _FEWEST_BLOCK_ROWS), _BLOCK_ROWS)
        self._plain = self._plain_weights()

    def __call__(self, data: Any, link: Callable[[Floats], Floats] | None = None) -> Floats:
        """Rows x linears, or what `link` makes of those."""
        table = Table.of(data)
        matrix = None
        if self._plain is not None and (table.matrix is None or self._positional):
            matrix = table.numeric_block(self._names)
        columns = table.read(self._model.inputs) if matrix is None else {}

        def block(rows: slice) -> Floats:
            if matrix is None:
                values = self._by_terms({name: column[rows] for name, column in columns.items()}).T
            else:
                values = (
                    self._plain @ matrix[rows].astype(float, copy=False).T + self._constants
                ).T
            if not np.isfinite(values.sum()):
                values[~np.isfinite(values).all(axis=1)] = np.nan
            return link(values) if link else values

        with np.errstate(all="ignore"):
            first = block(slice(self._step))
            if len(first) == table.rows:
                return first
            results = np.empty_like(first, shape=(table.rows, first.shape[1]))
            results[: self._step] = first
            for start in range(self._step, table.rows, self._step):
                results[start : start + self._step] = block(slice(start, start + self._step))
        return results

    def _plain_weights(self) -> Floats | None:
        """Linears x inputs, if one matrix product both scores a row and shows that it is bad."""
        features: list[Feature] = [Value(name) for name in self._names]
        plain = set(features)
        if self._model.all_conditions or any(
            linear.centres or not linear.weights.keys() <= plain for linear in self._linears
        ):
            return None
        weights = self._weights_of(features)
        # BLAS may skip a zero weight, and a NaN with it.
        return weights if weights.any(axis=0).all() else None

    def _weights_of(self, features: Sequence[Feature]) -> Floats:
        return np.array([[each.weights.get(f, 0.0) for f in features] for each in self._linears])

    @cached_property
    def _shared(self) -> tuple[list[Feature], Floats, Sequence[Linear]]:
        """The terms that several classes' logits all have, their weights, and what is left."""
        first, *others = self._linears
        features = [
            feature
            for feature in (first.groups.single if others else ())
            if all(
                feature in each.weights and feature not in each.centres for each in self._linears
            )
            and any(each.weights[feature] for each in self._linears)
        ]
        taken = set(features)
        rests = [
            replace(each, weights={f: w for f, w in each.weights.items() if f not in taken})
            for each in self._linears
        ]
        return features, self._weights_of(features), rests if features else self._linears

    def _by_terms(self, columns: Mapping[str, NDArray[Any]]) -> Floats:
        """Linears x rows."""
        model, rows = self._model, len(columns[self._names[0]])
        evaluate, (shared, weights, rests) = Evaluator(model.by_name, columns, rows), self._shared
        if shared:
            values: Floats = weights @ np.array([evaluate.feature(f) for f in shared], float)
        else:
            values = np.zeros((len(rests), rows))
        for total, rest in zip(values, rests, strict=True):
            total += evaluate(rest) if rest.weights else rest.constant
        scored = np.ones(rows, bool)
        for spec in model.inputs:
            if spec.name not in self._guarded:
                scored &= accepted(spec, columns[spec.name])
        for condition in model.all_conditions:
            scored &= evaluate.holds(condition)
        if not scored.all():
            values[:, ~scored] = np.nan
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
        known: Mask = column < len(spec.levels)
        for slot in filter(spec.allows, Other):
            known |= column == spec.codes[slot]
        return known
    fit: Mask = ~np.isinf(column) if spec.missing_ok else np.isfinite(column)
    return fit
