"""Inputs whose effect is a table: one weight for each level or bin."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model import build
from logit2code.model.bins import bin_slots
from logit2code.model.evaluate import values_at
from logit2code.model.frames import Table
from logit2code.model.inputs import MISSING, UNSEEN, Input, Slot
from logit2code.model.links import Floats
from logit2code.model.naming import feature_text, linear_text, slot_text
from logit2code.model.terms import (
    MISSING_BIN,
    Bins,
    Feature,
    Level,
    Linear,
    Piece,
    Value,
    Words,
    arguments,
    raw_edges,
    raw_input,
    readable_edge,
)


@dataclass(frozen=True)
class BinLine:
    """One bin as people read it: levels that share a weight, or a stretch of numbers."""

    text: str
    features: Sequence[Feature]
    weight: float
    is_ordinary: bool = True  # not missing, unseen or a special code


@dataclass(frozen=True)
class InputTable:
    spec: Input
    edges: tuple[float, ...]
    weights: Mapping[Feature, float]  # a case has exactly one of these features

    @cached_property
    def lines(self) -> list[BinLine]:
        groups = Linear(0.0, self.weights).groups
        if self.spec.is_category:
            return _level_lines(self.spec, groups.levels[self.spec.name])
        [(bins, pieces)] = groups.pieces.items()
        return bin_lines(bins, pieces, self.spec.missing_ok)

    def line_numbers(self, table: Table) -> NDArray[Any]:
        """Each row's place in `lines`, or one past the last for a value that is in none."""
        if self.spec.is_category:
            return self._line_of_slot[table.slots(self.spec)]
        values = table.numbers(self.spec.name)
        found = self._line_of_slot[bin_slots(self.edges, values)]
        return np.where(np.isinf(values), len(self.lines), found)

    def training_shares(self) -> Floats | None:
        """Each line's share of the training rows, if the model recorded them."""
        spec = self.spec
        shares = spec.shares or (spec.bin_shares if spec.edges == self.edges else ())
        if not shares:
            return None
        by_slot = [*shares, max(1.0 - math.fsum(shares), 0.0)]  # the rest were missing
        count = len(self.lines)
        return np.bincount(self._line_of_slot[: len(by_slot)], by_slot, count + 1)[:count].astype(
            float
        )

    @cached_property
    def _line_of_slot(self) -> NDArray[np.intp]:
        found = np.full(len(self.spec.levels) + len(self.edges) + 3, len(self.lines))
        for number, line in enumerate(self.lines):
            for feature in line.features:
                if isinstance(feature, Level):
                    found[self.spec.codes[feature.slot]] = number
                elif isinstance(feature, Piece):
                    found[feature.slot % (len(self.edges) + 2)] = number
        return found


def terms_by_input(linear: Linear) -> dict[str, Linear]:
    """For each input, the terms that read it and no other."""
    terms: dict[str, dict[Feature, float]] = {}
    for feature, weight in linear.weights.items():
        if len(names := Linear.of(feature).names) == 1:
            terms.setdefault(min(names), {})[feature] = weight
    return {
        name: Linear(0.0, weights, {f: linear.centres[f] for f in weights if f in linear.centres})
        for name, weights in terms.items()
    }


def input_tables(inputs: Iterable[Input], linear: Linear) -> dict[str, InputTable]:
    """The inputs whose own terms only step and never slope, in order."""
    terms = terms_by_input(linear)
    tables = {}
    for spec in inputs:
        if spec.name not in terms or (found := _steps(terms[spec.name])) is None:
            continue
        edges = tuple(sorted(found))
        cases: dict[Feature, float]
        if spec.is_category:
            cases = {Level(spec.name, s): code for s, code in spec.codes.items() if spec.allows(s)}
        else:
            bins = Bins(build.value(spec.name), edges)
            lowest = math.nextafter(edges[0], -math.inf) if edges else 0.0
            cases = {Piece(bins, slot): value for slot, value in enumerate([lowest, *edges])}
            if spec.missing_ok:
                cases[Piece(bins, MISSING_BIN)] = math.nan
        weights = values_at(terms[spec.name], spec, list(cases.values()))
        tables[spec.name] = InputTable(spec, edges, dict(zip(cases, weights, strict=True)))
    return tables


def _steps(linear: Linear) -> set[float] | None:
    """The raw values at which a function of one input steps, or None if it also slopes."""
    edges: set[float] = set()
    for feature in linear.weights:
        if isinstance(feature, Value | Words):
            return None
        bins = feature.bins if isinstance(feature, Piece) and not feature.power else None
        if bins and (raw_input(bins.argument.feature) or not bins.edges):
            edges.update(bins.edges)
            continue
        for argument in arguments(feature):
            if (inner := _steps(argument)) is None:
                return None
            edges |= inner
    return edges


def _level_lines(spec: Input, weights: Mapping[Slot, float]) -> list[BinLine]:
    alike: dict[float, list[Slot]] = {}
    markers = [level for level in spec.levels if slot_text(level) in spec.missing_markers]
    for level in spec.levels:
        if level not in markers:
            alike.setdefault(weights[level], []).append(level)
    others: list[list[Slot]] = [[*markers, MISSING], [UNSEEN]]
    apart = [slots for slots in others if spec.allows(slots[-1])]
    return [
        BinLine(
            ", ".join(map(slot_text, slots)),
            [Level(spec.name, slot) for slot in slots],
            weights[slots[0]],
            slots not in apart,
        )
        for slots in (*alike.values(), *apart)
    ]


def bin_lines(
    bins: Bins, weights: Mapping[tuple[int, int], float], missing_ok: bool
) -> list[BinLine]:
    """The ordinary bins, whole again where a special code cut them; the codes; then missing."""
    edges, slots = bins.edges, range(len(bins.edges) + 1)
    codes = [slot for slot in slots if bins.point(slot) is not None]
    lines = []
    ordinary = (slot for slot in slots if slot not in codes)
    for weight, run in groupby(ordinary, lambda slot: weights.get((slot, 0), 0.0)):
        pieces = [Piece(bins, slot) for slot in run]
        first, last = pieces[0].slot, pieces[-1].slot
        low, high = edges[max(first - 1, 0) : first], edges[last : last + 1]
        text = feature_text(Piece(Bins(bins.argument, low + high), len(low)))
        other = f"{linear_text(bins.argument)}=(any other)"
        lines.append(BinLine(text if low + high else other, pieces, weight))
    apart = [Piece(bins, slot) for slot in [*codes, *[MISSING_BIN] * missing_ok]]
    return lines + [
        BinLine(feature_text(p), [p], weights.get((p.slot, 0), 0.0), False) for p in apart
    ]


def with_bins_counted(
    inputs: Iterable[Input], logits: Sequence[Linear], table: Table, weights: Floats | None = None
) -> list[Input]:
    """The inputs, with a record of how these rows lie around each one's bin edges."""
    edges_of = raw_edges(logits)

    def counted(spec: Input, edges: tuple[float, ...]) -> Input:
        values = table.numbers(spec.name).astype(float, copy=False)
        counts = np.bincount(bin_slots(edges, values), weights, len(edges) + 2)
        nearest: list[float] = []
        with np.errstate(over="ignore"):
            narrowed = values.astype(np.float32)
            for edge in dict.fromkeys(readable_edge(edge)[0] for edge in edges):
                alike = values[narrowed == np.float32(edge)]
                nearest += np.sort(alike[alike < edge])[-1:].tolist()
                nearest += np.sort(alike[alike > edge])[:1].tolist()
        shares = tuple((counts[:-1] / counts.sum()).tolist())
        return replace(spec, edges=edges, bin_shares=shares, near_edges=tuple(nearest))

    return [counted(s, edges_of[s.name]) if s.name in edges_of else s for s in inputs]
