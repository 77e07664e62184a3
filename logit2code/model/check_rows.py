"""Rows made to tell a right scorer from a wrong one.

A saturated probability hides a wrong weight, so every test row starts from an anchor row near the
threshold and changes as little as it can. The same model always gets the same rows.
"""

import math
from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model.check_documents import check_documents, ordinary_documents
from logit2code.model.columns import Coded
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.terms import (
    Fill,
    Linear,
    Value,
    raw_edges,
    readable_edge,
    special_codes,
    without_noise,
)

Rows = dict[str, list[Any]]
Case = dict[str, Any]

HUGE = 1e30
NOT_A_NUMBER = "n/a"
_CELL_BUDGET = 600_000  # past it, the rows that vary one input are a seeded sample
_SPREADS = (1.0, 0.3, 0.03)
_MARGINS = (1e-2, 1e-4, 1e-7, 1e-10)


def check_rows(
    model: Model, *, resolution: float = 0.0, ordinary: int = 120, without: Container[Any] = ()
) -> Rows:
    """Columns of plain Python values, with None for missing.

    `resolution` is the relative step at which the engine can still tell two numbers apart;
    0 means adjacent doubles. No input is set to an odd value that is in `without`.
    """
    rng = np.random.default_rng(0)
    space = Space(model)
    anchor, near = space.anchor_and_near(rng)
    rows = [anchor, *near]
    if model.decision.value == "points":
        rows += _beside_the_cutoff(model, space, rng)
    count = max(min(ordinary, _CELL_BUDGET // 8 // len(model.inputs)) // len(_SPREADS), 2)
    for spread in _SPREADS:
        rows += as_rows(space.sample(rng, count, spread, around=anchor))
    categories = [spec for spec in model.inputs if spec.is_category]
    for index in range(max((len(spec.levels) for spec in categories), default=0)):
        rows.append(anchor | {s.name: s.levels[index % len(s.levels)] for s in categories})
    changes = [c for c in _single_changes(model, space, resolution) if c[1] not in without]
    most = max(_CELL_BUDGET // len(model.inputs), 50)
    if len(changes) > most:
        changes = [changes[i] for i in sorted(rng.choice(len(changes), most, replace=False))]
    columns = {}
    for spec in model.inputs:
        usual = anchor[spec.name]
        blanks = [None, None if spec.missing_ok else usual]
        columns[spec.name] = [row[spec.name] for row in rows] + [usual] * len(changes) + blanks
    for place, (name, value) in enumerate(changes, len(rows)):
        columns[name][place] = value
    return columns


def as_rows(columns: dict[str, NDArray[Any]]) -> list[Case]:
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


class Space:
    """Where ordinary rows lie: the training ranges, or a guess from the weights without them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.numbers = [spec for spec in model.inputs if spec.is_number]
        self.codes = special_codes(model.logits)
        self.edges = _edges(model)
        self.ranges = self._ranges()

    def sample(
        self, rng: np.random.Generator, count: int, spread: float = 1.0, around: Case | None = None
    ) -> dict[str, NDArray[Any]]:
        """Rows within the ranges, drawn towards `around` (or the means) as `spread` falls."""
        columns = {}
        values: NDArray[Any]
        for spec in self.model.inputs:
            if spec.is_document:
                values = ordinary_documents(self.model, spec.name, rng, count)
            elif spec.is_category:
                values = np.array(spec.levels, dtype=object)[
                    rng.integers(len(spec.levels), size=count)
                ]
                if around:
                    values[rng.random(count) > spread] = around[spec.name]
            else:
                low, middle, high = self.ranges[spec.name]
                middle = around[spec.name] if around else middle
                steps = rng.uniform(-spread, spread, count)
                values = middle + steps * np.where(steps < 0, middle - low, high - middle)
                values = _tidy(spec, values, high - low)
            columns[spec.name] = values
        return columns

    def anchor_and_near(self, rng: np.random.Generator) -> tuple[Case, list[Case]]:
        """An ordinary row that is far from saturated, and rows just either side of a decision."""
        count = max(min(256, _CELL_BUDGET // 4 // len(self.model.inputs)), 16)
        candidates = self.sample(rng, count)
        margins = self._margins(candidates)
        rows = as_rows(candidates)
        anchor = rows[int(np.nan_to_num(np.abs(margins), nan=np.inf).argmin())]
        if np.isnan(margins).all() or not self.numbers:
            return anchor, []
        start, end = rows[int(np.nanargmin(margins))], rows[int(np.nanargmax(margins))]

        def between(shares: Floats) -> dict[str, NDArray[Any]]:
            columns = {n: np.full(len(shares), value, dtype=object) for n, value in anchor.items()}
            for spec in self.numbers:
                columns[spec.name] = start[spec.name] + shares * (end[spec.name] - start[spec.name])
            return columns

        low, high = 0.0, 1.0
        for _ in range(7):
            shares = np.linspace(low, high, 65)
            along = self._margins(between(shares))
            crossings = np.flatnonzero((along[:-1] <= 0) & (along[1:] > 0))
            if not len(crossings):
                return anchor, []
            low, high = shares[crossings[0]], shares[crossings[0] + 1]
        if np.ptp(along[crossings[0] : crossings[0] + 2]) > 1e-6:
            return anchor, []  # a jump at a bin edge, which has test rows of its own
        offsets = np.array([sign * margin for margin in _MARGINS for sign in (-1, 1)])
        near = as_rows(between(np.clip(low + offsets, 0, 1)))
        if np.nanmin(np.abs(margins)) > 1:
            anchor = near[0]
        return anchor, near

    def _margins(self, columns: dict[str, NDArray[Any]]) -> Floats:
        """Zero where the decision changes: of several classes, between the first and the rest."""
        model = self.model
        margins: Floats
        if model.link == "identity":
            margins = model.predict_proba(columns)[:, 1] - model.threshold
        elif model.is_binary:
            margins = model.decision_function(columns) - model.cutoff
        else:
            logits = model.decision_function(columns)
            margins = logits[:, 0] - logits[:, 1:].max(axis=1)
        return margins

    def _ranges(self) -> dict[str, tuple[float, float, float]]:
        """(low, middle, high) of each numeric input."""
        logit = self.model.logits[-1]
        *others, slopes = map(_slopes, self.model.logits)
        ranges = {}
        guessed = []
        for spec in self.numbers:
            # An input that one class all but ignores may weigh much in another.
            sizes = [abs(each[spec.name]) for each in (*others, slopes) if spec.name in each]
            reach = min(1 / max(sizes, default=1.0), 1e6)
            if spec.usual_range and spec.typical is not None:
                # A code such as 999 at an end says nothing of where ordinary values lie.
                codes, middle = self.codes.get(spec.name, ()), spec.typical
                near = 3 * reach if spec.name in slopes else math.inf
                low, high = spec.usual_range
                low = max(low, middle - near) if low in codes else low
                high = min(high, middle + near) if high in codes else high
                ranges[spec.name] = (low, middle, high)
            elif spec.mean is not None:
                ranges[spec.name] = (spec.mean - reach, spec.mean, spec.mean + reach)
            elif (
                edges := self.edges.get(spec.name)
            ) and spec.name not in slopes.keys() & self.codes:
                low, high = min(edges) - 1, max(edges) + 1
                ranges[spec.name] = (low, low / 2 + high / 2, high)
            else:
                ranges[spec.name] = (reach / 10, reach, 2 * reach)  # positive, in case of a log
                guessed.append(spec.name)
        # Real rows cancel a large intercept, so the guesses must too.
        bounded = set().union(*(c.argument.names for c in self.model.all_conditions))
        movable = [name for name in guessed if name in slopes and name not in bounded]
        middle = logit.raw_constant + sum(w * ranges[name][1] for name, w in slopes.items())
        for name in movable if abs(middle) > 3 else ():
            step = -middle / len(movable) / slopes[name]
            low, centre, high = ranges[name]
            ranges[name] = (low + step, centre + step, high + step)
        return ranges


def _slopes(logit: Linear) -> dict[str, float]:
    """The weight of each input that is a term as it is, or imputed."""
    slopes = {}
    for feature, weight in logit.weights.items():
        raw = feature.argument.feature if isinstance(feature, Fill) else feature
        if isinstance(raw, Value) and abs(weight) > 1e-20:
            slopes[raw.name] = weight
    return slopes


def _edges(model: Model) -> dict[str, list[float]]:
    exact = raw_edges([*model.logits, *(condition.argument for condition in model.conditions)])
    found = {name: {readable_edge(edge)[0] for edge in edges} for name, edges in exact.items()}
    for name, codes in special_codes(model.logits).items():
        found.setdefault(name, set()).update(codes)
    for name, value in filter(None, (condition.barred for condition in model.conditions)):
        found.setdefault(name, set()).add(value)
    return {name: sorted(edges) for name, edges in found.items()}


def _beside_the_cutoff(model: Model, space: Space, rng: np.random.Generator) -> list[Case]:
    """Rows whose points lie closest to a card's cut-off, on either side of it."""
    columns = space.sample(rng, max(min(4_000, _CELL_BUDGET // len(model.inputs)), 16))
    distances = model.points(columns) - model.decision.limit
    sides = (np.flatnonzero(distances < 0), np.flatnonzero(distances >= 0))
    nearest = [side[np.argsort(np.abs(distances[side]), kind="stable")[:20]] for side in sides]
    return as_rows({name: column[np.concatenate(nearest)] for name, column in columns.items()})


def _tidy(spec: Input, values: Floats, width: float) -> Floats:
    """Values as data has them: whole, or with a few digits."""
    if spec.whole:
        return np.rint(values)
    if not 1e-15 < width < 1e15:
        return values
    return np.round(values, 4 - math.floor(math.log10(width)))


def _single_changes(model: Model, space: Space, resolution: float) -> Iterator[tuple[str, Any]]:
    for spec in model.inputs:
        values: list[Any]
        if spec.is_document:
            values = [None, 1.5, *check_documents(model, spec.name)]
        elif spec.is_text:
            first = str(spec.levels[0])
            lookalikes = [first.swapcase(), f"{first} ", f" {first}", f"{first}x", "*", "unseen"]
            values = [None, "", *(text for text in lookalikes if text not in spec.codes)]
        elif spec.is_category:
            values = [None, math.nan, math.inf, NOT_A_NUMBER]
            if not isinstance(spec.levels[0], bool):
                largest = max(map(float, spec.levels))
                values += [largest + 1, largest + 0.5]
        else:
            low, _, high = space.ranges[spec.name]
            width = high - low
            values = [None, math.nan, math.inf, -math.inf, NOT_A_NUMBER, HUGE, -HUGE, 0.0, -1.0]
            values += [low, high, low - width, high + width, 99999999.0, *spec.near_edges]
            for edge in space.edges.get(spec.name, ()):
                if resolution:
                    edge = without_noise(edge)
                # A step that follows the range would hide a small edge that has moved.
                size = abs(edge) or max(abs(low), abs(high))
                step = size * resolution or math.ulp(edge)
                values += [edge - step, edge, edge + step] if edge or resolution else [-1e-9, 1e-9]
        yield from ((spec.name, value) for value in values)


def thinned(
    model: Model, rows: Rows, usable: NDArray[np.bool_], tolerance: float, most: int
) -> Rows:
    """An even sample of the usable rows, for a check that ships with an export.

    A row within the tolerance of a decision may rightly go either way, and is left out.
    """
    probabilities = model.predict_proba(rows)
    if model.is_binary:
        margins = decision_margins(model, rows)
    else:
        margins = np.diff(np.sort(probabilities, axis=1)[:, -2:], axis=1)[:, 0]
    places = np.flatnonzero(usable & ~(margins <= 2 * tolerance))
    chosen = places[evenly(len(places), most)]
    return {name: [values[place] for place in chosen] for name, values in rows.items()}


def decision_margins(model: Model, rows: Any) -> Floats:
    """How far each row of a two-class model is from the other decision, as a probability."""
    card = model.card
    if card and card.cutoff is not None and card.is_whole:
        return np.full(Table.of(rows).rows, np.inf)  # no target rounds a sum of whole points
    return np.asarray(np.abs(model.predict_proba(rows)[:, 1] - model.threshold))


def made_up_rows(model: Model, count: int) -> Rows:
    """Ordinary cases that are nobody's own, for files that are handed on."""
    columns = Space(model).sample(np.random.default_rng(0), count, 0.5)
    return {name: column.tolist() for name, column in columns.items()}


def evenly(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def plain_rows(
    columns: Mapping[str, NDArray[Any] | Coded], chosen: slice | NDArray[np.intp]
) -> Rows:
    """Some rows of typed columns as plain values. What is neither text nor number is infinite."""
    rows = {}
    for name, column in columns.items():
        if isinstance(column, Coded):
            held, codes = np.unique(column.codes[chosen], return_inverse=True)
            values = (column.values[code] for code in held.tolist())
            plain = [v if isinstance(v, str | int | float | None) else math.inf for v in values]
            rows[name] = np.array(plain, object)[codes].tolist()
        else:
            numbers = column[chosen]
            rows[name] = np.where(numbers != numbers, np.array(None), numbers).tolist()
    return rows
