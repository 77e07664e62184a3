"""Weight of evidence and information value, and a model's bins measured on any data."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import DataError, UnsupportedError
from logit2code.model.columns import Table
from logit2code.model.core import Model
from logit2code.model.inputs import MISSING, UNSEEN, Input, Slot
from logit2code.model.links import Floats
from logit2code.model.naming import bin_text, slot_text
from logit2code.model.terms import MISSING_BIN, Bins, Linear, Value, above
from logit2code.train.rows import read_target, read_weights, recode

_Group = tuple[str, list[int], float]  # its text, its slots and its weight


@dataclass(frozen=True)
class Bin:
    text: str  # such as "25<=age<40", or a category's levels
    weight: float  # what it adds to the logit
    rows: float
    events: float  # rows of the positive class
    share: float
    event_rate: float | None  # None if it has no rows
    woe: float  # log(its share of the non-events / its share of the events): higher is safer
    information_value: float


@dataclass(frozen=True)
class BinTable:
    name: str
    bins: tuple[Bin, ...]

    @property
    def information_value(self) -> float:
        return sum(each.information_value for each in self.bins)


def weights_of_evidence(counts: Floats, totals: Floats) -> Floats:
    """From counts with the two classes on the first axis.

    A bin that lacks a class gains rows at the overall rate, enough to hold half a row of the rarer
    class. Half a row of each would make a few safe rows look risky where events are rare.
    """
    shares = counts / totals.reshape(2, *[1] * (counts.ndim - 1))
    shares = shares + np.where(counts.all(axis=0), 0.0, 0.5 / totals.min())
    return np.asarray(np.log(shares[0] / shares[1]))


def bin_tables(model: Model, X: Any, y: Any, weights: Any = None) -> list[BinTable]:
    """A table for each binned input and each category of a two-class model, counted on this data.

    Levels that share a weight are one bin. `y` and `weights` are columns, or their names in X.
    """
    if model.link != "sigmoid":
        raise UnsupportedError("Weight of evidence needs a two-class model with one logit.")
    table, groups = Table.of(X), model.logits[0].groups
    target = read_target(table, y)
    for value in target.values:
        if value not in model.classes:
            raise DataError(f"The target holds {value!r}, and the classes are {model.classes}.")
    events = recode(target, [model.classes.index(value) for value in target.values])
    each = np.ones(table.rows) if weights is None else read_weights(table, weights)
    by_class = [each * (events == label) for label in (0, 1)]
    totals = np.array([column.sum() for column in by_class])
    if not totals.all():
        raise DataError("Weight of evidence needs rows of both classes; give data that has them.")

    def measured(name: str, slots: NDArray[Any], size: int, found: list[_Group]) -> BinTable:
        by_slot = np.array([np.bincount(slots, column, size) for column in by_class])
        counts = np.array([by_slot[:, slots].sum(axis=1) for _, slots, _ in found]).T
        return BinTable(name, tuple(_bins(found, counts, totals)))

    tables = []
    sloped = Linear(0.0, groups.single).names  # their bins only flag gaps and special codes
    for spec in model.inputs:
        if spec.name in groups.levels:
            found = list(_level_groups(spec, groups.levels[spec.name]))
            tables.append(measured(spec.name, table.slots(spec), len(spec.codes), found))
        for bins, pieces in groups.pieces.items():
            stepped = not any(power for _, power in pieces) and spec.name not in sloped
            if bins.argument.feature == Value(spec.name) and stepped:
                values, size = table.numbers(spec.name).astype(float), len(bins.edges) + 2
                slots = np.searchsorted(bins.edges, values, "right")
                slots[np.isnan(values)], slots[np.isinf(values)] = size - 1, size
                by_slot = {slot: weight for (slot, _), weight in pieces.items()}
                tables.append(measured(spec.name, slots, size, _bin_groups(spec, bins, by_slot)))
    return tables


def _bins(found: list[_Group], counts: Floats, totals: Floats) -> Iterator[Bin]:
    woes = weights_of_evidence(counts, totals)
    values = (counts[0] / totals[0] - counts[1] / totals[1]) * woes
    columns = (counts.sum(axis=0), counts[1], woes, values)
    for (text, _, weight), numbers in zip(found, np.array(columns).T.tolist(), strict=True):
        rows, events, woe, value = numbers
        rate = events / rows if rows else None
        yield Bin(text, weight, rows, events, rows / float(totals.sum()), rate, woe, value)


def _level_groups(spec: Input, weights: dict[Slot, float]) -> Iterator[_Group]:
    alike: dict[float, list[Slot]] = {}
    for level in spec.levels:
        alike.setdefault(weights.get(level, 0.0), []).append(level)
    apart: list[list[Slot]] = [[slot] for slot in (MISSING, UNSEEN) if spec.allows(slot)]
    for slots in (*alike.values(), *apart):
        codes = [spec.codes[slot] for slot in slots]
        yield ", ".join(map(slot_text, slots)), codes, weights.get(slots[0], 0.0)


def _bin_groups(spec: Input, bins: Bins, weights: dict[int, float]) -> list[_Group]:
    """The ordinary bins, whole again where a special code cut them; the codes; then missing."""
    edges, count = bins.edges, len(bins.edges)
    apart = [slot for slot in range(1, count) if edges[slot] == above(edges[slot - 1])]
    ordinary = (slot for slot in range(count + 1) if slot not in apart)
    found = []
    for weight, run in groupby(ordinary, lambda slot: weights.get(slot, 0.0)):
        slots = list(run)
        low, high = edges[max(slots[0] - 1, 0) : slots[0]], edges[slots[-1] : slots[-1] + 1]
        text = bin_text(Bins(bins.argument, low + high), len(low), spec.name)
        found.append((text if low + high else f"{spec.name}=(any other)", slots, weight))
    return found + [
        (bin_text(bins, slot, spec.name), [slot % (count + 2)], weights.get(slot, 0.0))
        for slot in [*apart, *[MISSING_BIN] * spec.missing_ok]
    ]
