"""Markers such as -999 that the training file used for a missing value.

They become part of the model, because an export that scored one as a value would be wrong.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from logit2code.model import build
from logit2code.model.core import Model
from logit2code.model.inputs import MISSING, Input, Label, Marker
from logit2code.model.naming import number_text
from logit2code.model.terms import (
    MISSING_BIN,
    Bins,
    Condition,
    Feature,
    Fill,
    Level,
    Linear,
    Piece,
    Value,
    above,
    arguments,
    with_arguments,
)


def with_markers(model: Model, markers: Mapping[str, Sequence[Marker]]) -> Model:
    """A trained model in which each input's markers get what a missing value gets."""
    inputs, barred = [], []
    codes: dict[str, list[float]] = {}
    levels: dict[str, list[Label]] = {}
    for spec in model.inputs:
        own = [marker for marker in markers[spec.name] if _applies(marker, spec)]
        numbers = sorted({marker.code for marker in own if marker.code is not None})
        texts = [m.text if spec.is_text or m.code is None else number_text(m.code) for m in own]
        spec = replace(spec, missing_markers=tuple(dict.fromkeys(texts)))
        if spec.is_category and (spec.missing_ok or spec.unseen_ok):
            levels[spec.name] = added = _as_levels(own, spec)
            shares = (*spec.shares, *[0.0] * len(added))
            spec = replace(spec, levels=(*spec.levels, *added), shares=shares)
            for level in () if spec.missing_ok else added:
                barred.append(Condition(1.0 - build.level(spec.name, level), ">"))
        elif spec.is_number and not spec.missing_ok:
            barred += [Condition(build.value(spec.name) - code, "!=") for code in numbers]
        elif spec.is_number and numbers:
            codes[spec.name] = numbers
            spec = _with_own_bins(spec, numbers)
        inputs.append(spec)
    recoded = _Recoder(codes, levels)
    covariance = model.covariance and replace(
        model.covariance, columns=tuple(map(recoded, model.covariance.columns))
    )
    return replace(
        model,
        inputs=tuple(inputs),
        logits=tuple(map(recoded, model.logits)),
        covariance=covariance,
        conditions=(*model.conditions, *barred),
    )


def _applies(marker: Marker, spec: Input) -> bool:
    """A number that the column never held as a marker may be one of its ordinary values."""
    if marker.occurs or marker.code is None:
        return True
    if spec.is_category:
        return marker.code not in spec.codes
    return (
        spec.low is not None and spec.high is not None and not spec.low <= marker.code <= spec.high
    )


def _as_levels(markers: Sequence[Marker], spec: Input) -> list[Label]:
    found = [marker for marker in markers if marker.occurs]
    labels: list[Label] = [marker.text for marker in found if marker.text]
    if not spec.is_text:
        numbers = (marker.code for marker in found if marker.code is not None)
        labels = [
            int(n) if n.is_integer() and isinstance(spec.levels[0], int) else n for n in numbers
        ]
    return [label for label in dict.fromkeys(labels) if label not in spec.codes]


def _edges(edges: tuple[float, ...], codes: Sequence[float]) -> tuple[float, ...]:
    return tuple(sorted({*edges, *codes, *map(above, codes)}))


def _with_own_bins(spec: Input, codes: Sequence[float]) -> Input:
    """No training row is in a code's own bin, so the other bins keep their shares."""
    if not spec.bin_shares:
        return spec
    edges = _edges(spec.edges, codes)
    shares, lowers = [0.0] * (len(edges) + 1), (-math.inf, *spec.edges)
    for lower, share in zip(lowers, spec.bin_shares, strict=True):
        shares[bisect_right(edges, above(lower) if lower in codes else lower)] += share
    return replace(spec, edges=edges, bin_shares=tuple(shares))


@dataclass(frozen=True)
class _Recoder:
    """Training reads a number that may be missing only through a Fill or through its bins."""

    codes: Mapping[str, Sequence[float]]
    levels: Mapping[str, Sequence[Label]]

    def __call__(self, linear: Linear) -> Linear:
        weights = {new: w for old, w in linear.weights.items() for new in self._features(old)}
        centres = {new: c for old, c in linear.centres.items() for new in self._features(old)}
        return Linear(linear.constant, weights, centres)

    def _features(self, feature: Feature) -> list[Feature]:
        """Those that add up to this one, once each marker counts as missing."""
        match feature:
            case Level(name, slot) if slot is MISSING:
                return [*(Level(name, level) for level in self.levels.get(name, ())), feature]
            case Fill(Linear(feature=Value(name)), _, own) if name in self.codes:
                return [replace(feature, codes=tuple(sorted({*own, *self.codes[name]})))]
            case Piece(Bins(Linear(feature=Value(name)) as raw, edges)) if name in self.codes:
                codes = self.codes[name]
                bins = Bins(raw, _edges(edges, codes))
                old_slots = {
                    slot: MISSING_BIN if lower in codes else bisect_right(edges, lower)
                    for slot, lower in enumerate((-math.inf, *bins.edges))
                }
                old_slots[MISSING_BIN] = MISSING_BIN
                return [Piece(bins, new) for new, old in old_slots.items() if old == feature.slot]
        return [with_arguments(feature, list(map(self, arguments(feature))))]
