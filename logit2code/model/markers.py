"""Numbers such as -999 that the training file used for a missing value.

They become part of the model, because an export that scored one as a number would be wrong.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from logit2code.model import build
from logit2code.model.core import Model
from logit2code.model.inputs import Input
from logit2code.model.terms import (
    MISSING_BIN,
    Bins,
    Condition,
    Feature,
    Fill,
    Linear,
    Piece,
    Value,
    above,
    arguments,
    with_arguments,
)


def with_markers(model: Model, texts: tuple[str, ...], codes: Sequence[float]) -> Model:
    """A trained model that remembers the markers, of which `codes` are the numbers.

    A code is scored as a missing value where one has a score. In any other numeric input it gets
    no score, unless it lies among that input's ordinary values.
    """
    inputs = tuple(replace(spec, missing_markers=texts) for spec in model.inputs)
    if not codes:
        return replace(model, inputs=inputs)
    optional = {spec.name for spec in inputs if spec.is_number and spec.missing_ok}
    recoded = _Recoder(optional, tuple(sorted(set(codes))))
    barred = [
        Condition(build.value(spec.name) - code, "!=")
        for spec in inputs
        for code in recoded.codes
        if spec.low is not None and spec.high is not None and not spec.missing_ok
        if not spec.low <= code <= spec.high
    ]
    covariance = model.covariance and replace(
        model.covariance, columns=tuple(map(recoded, model.covariance.columns))
    )
    return replace(
        model,
        inputs=tuple(recoded.input(spec) if spec.name in optional else spec for spec in inputs),
        logits=tuple(map(recoded, model.logits)),
        covariance=covariance,
        conditions=(*model.conditions, *barred),
    )


class _Recoder:
    """Training reads an input that may be missing only through a Fill or through its bins."""

    def __init__(self, names: set[str], codes: tuple[float, ...]) -> None:
        self._names, self.codes = names, codes

    def __call__(self, linear: Linear) -> Linear:
        if not linear.names & self._names:
            return linear
        weights = {new: w for old, w in linear.weights.items() for new in self._features(old)}
        centres = {new: c for old, c in linear.centres.items() for new in self._features(old)}
        return Linear(linear.constant, weights, centres)

    def input(self, spec: Input) -> Input:
        """No training row is in a code's own bin, so the shares of its bins stay as they were."""
        if not spec.bin_shares:
            return spec
        edges = self._edges(spec.edges)
        shares, lowers = [0.0] * (len(edges) + 1), (-math.inf, *spec.edges)
        for lower, share in zip(lowers, spec.bin_shares, strict=True):
            shares[bisect_right(edges, above(lower) if lower in self.codes else lower)] += share
        return replace(spec, edges=edges, bin_shares=tuple(shares))

    def _edges(self, edges: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted({*edges, *self.codes, *map(above, self.codes)}))

    def _features(self, feature: Feature) -> list[Feature]:
        """Those that add up to this one, once each code counts as missing."""
        match feature:
            case Fill(Linear(feature=Value(name)), _, codes) if name in self._names:
                return [replace(feature, codes=tuple(sorted({*codes, *self.codes})))]
            case Piece(Bins(Linear(feature=Value(name)) as raw, edges)) if name in self._names:
                bins = Bins(raw, self._edges(edges))
                old_slots = {
                    slot: MISSING_BIN if lower in self.codes else bisect_right(edges, lower)
                    for slot, lower in enumerate((-math.inf, *bins.edges))
                }
                old_slots[MISSING_BIN] = MISSING_BIN
                return [Piece(bins, new) for new, old in old_slots.items() if old == feature.slot]
        return [with_arguments(feature, list(map(self, arguments(feature))))]
