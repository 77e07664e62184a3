"""The totals that a model keeps of its training rows, and the population stability index."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.model import metrics
from logit2code.model.bins import bin_slots
from logit2code.model.columns import Coded, Codes
from logit2code.model.core import Model
from logit2code.model.definition import Bands, Baseline
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.terms import Linear, above, raw_edges, raw_input, special_codes

HALF_ROW = 0.5  # stands in for an empty group, whose logarithm would be infinite
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 10_000, 1_000, 1_000_000
_MOST_GROUPS = 25
_DECIMALS = 6
_SCORE_DECIMALS = 12  # so that scores which differ by rounding alone fall into one band


def psi(before: Floats, after: Floats) -> float:
    """The population stability index, from the number of rows in each group."""
    counts = np.array([before, after], float)
    counts = counts[:, counts.any(axis=0)]
    older, newer = np.maximum(counts, HALF_ROW) / counts.sum(axis=1, keepdims=True)
    return float((older - newer) @ np.log(older / newer))


def binned(values: NDArray[Any], edges: Sequence[float] | Floats) -> Codes:
    """Each value's bin, with one more for a missing value and another for what is no number."""
    return np.where(np.isinf(values), len(edges) + 2, bin_slots(edges, values)).astype(np.intp)


def _measured(column: NDArray[Any]) -> NDArray[Any]:
    """A column of numbers as it is. Documents are grouped by their length in characters."""
    if column.dtype != object:
        return column
    return np.array([math.nan if text is None else len(text) for text in column.tolist()], float)


def quantile_edges(values: NDArray[Any], groups: int) -> tuple[float, ...]:
    """Edges for about that many groups of like size. A common value gets a group of its own."""
    ordered = np.sort(values[np.isfinite(values)].astype(float, copy=False))
    if not len(ordered):
        return ()
    cuts = ordered[np.arange(1, groups) * (len(ordered) - 1) // groups]
    starts = ordered.searchsorted(cuts, "right").tolist()
    starts += ordered.searchsorted(cuts[1:][cuts[1:] == cuts[:-1]]).tolist()
    inner = [start for start in sorted(set(starts)) if 0 < start < len(ordered)]
    return tuple(_between(*ordered[start - 1 : start + 1].tolist()) for start in inner)


def _between(low: float, high: float) -> float:
    """A short number between the two, far enough from both that rounding moves no row."""
    gap = high / 2 - low / 2
    middle = round(low + gap, 1 - math.floor(math.log10(gap))) if gap else high
    return middle if low < middle <= high else high


def training_rows(model: Model) -> float:
    """How many rows the model's shares come from, as far as it says."""
    return model.baseline.rows if model.baseline else model.statistics.get("rows", _MOST_ROWS)


def baseline_rows(rows: int, inputs: int) -> Codes:
    """The places of a random sample that is large enough for totals, and the same each time."""
    size = max(min(_MOST_ROWS, _MOST_CELLS // inputs), _FEWEST_ROWS)
    if rows <= size:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False, shuffle=False))


def with_baseline(
    model: Model, table: Table, labels: NDArray[Any] | None = None, weights: Floats | None = None
) -> Model:
    """The model with totals of these rows, or of a sample."""
    rows = baseline_rows(table.rows, len(model.inputs))

    def sampled(values: NDArray[Any]) -> NDArray[Any]:
        return values.copy() if len(rows) == table.rows else values[rows]

    def column(spec: Input) -> NDArray[Any] | Coded:
        if spec.is_number:
            return sampled(table.numbers(spec.name))
        coded = table.coded(spec.name)
        return Coded(coded.values, sampled(coded.codes))

    names = list(model.by_name)
    is_numeric = all(spec.is_number for spec in model.inputs)
    # One copy of a matrix is much quicker than one of each of its columns.
    block = table.numeric_block(names) if is_numeric and table.names == names else None
    columns: dict[str, Any]
    if block is None:
        columns = {spec.name: column(spec) for spec in model.inputs}
    else:
        columns = dict(zip(names, sampled(block).T, strict=True))
    given = [None if each is None else sampled(each) for each in (labels, weights)]
    counted = copy(model)  # not `replace`, which would check every term again
    vars(counted)["baseline"] = _Pending(partial(_baseline, model, columns, len(rows), *given))
    for cached in ("_json", "fingerprint"):
        vars(counted).pop(cached, None)
    return counted


class _Pending(Baseline):
    """Counted when it is first read, since that takes longer than a small fit does."""

    def __init__(self, count: Callable[[], Baseline]) -> None:
        vars(self)["_count"] = count

    def __getattr__(self, name: str) -> Any:
        if count := vars(self).get("_count"):
            vars(self).update(vars(count()), _count=None)  # which lets go of the rows
        return object.__getattribute__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        """So that a pickled model holds no training row."""
        return Baseline, tuple(getattr(self, field.name) for field in fields(Baseline))


def _baseline(
    model: Model,
    columns: dict[str, NDArray[Any] | Coded],
    rows: int,
    labels: NDArray[Any] | None,
    weights: Floats | None,
) -> Baseline:
    table = Table(columns)

    def bands(values: NDArray[Any], edges: tuple[float, ...], counts: Floats | None) -> Bands:
        found = np.bincount(bin_slots(edges, values), counts, len(edges) + 2)
        return Bands(edges, tuple((found / found.sum()).round(_DECIMALS).tolist()))

    numbers = _numbers(model, table)
    inputs = {
        name: bands(numbers[name], edges, weights)
        for name, edges in _number_edges(model, numbers).items()
    }
    scores = model.predict_proba(table)
    scored = ~np.isnan(scores[:, 0])
    if not scored.any():
        return Baseline(rows, inputs, (), (), None)
    scores, counts = scores[scored], None if weights is None else weights[scored]
    shown = scores[:, -len(model.logits) :].round(_SCORE_DECIMALS)
    auc = math.nan if labels is None else metrics.auc(labels[scored], scores, counts)
    return Baseline(
        rows,
        inputs,
        tuple(bands(column, quantile_edges(column, 10), counts) for column in shown.T),
        tuple(np.average(scores, axis=0, weights=counts).round(_DECIMALS).tolist()),
        None if math.isnan(auc) else round(auc, _DECIMALS),
    )


def _numbers(model: Model, table: Table) -> dict[str, NDArray[Any]]:
    columns = table.read(spec for spec in model.inputs if not spec.is_category)
    return {name: _measured(column) for name, column in columns.items()}


def _number_edges(
    model: Model, numbers: Mapping[str, NDArray[Any]]
) -> dict[str, tuple[float, ...]]:
    """A binned input is grouped by its bins. Any other is grouped by tenths and special codes."""
    bins, special = raw_edges(model.logits), special_codes(model.logits)

    def edges(name: str, values: NDArray[Any]) -> tuple[float, ...]:
        if 0 < len(bins.get(name, ())) <= _MOST_GROUPS and _is_only_binned(model, name):
            return bins[name]
        codes = list(special.get(name, ()))
        tenths = quantile_edges(values[~np.isin(values, codes)] if codes else values, 10)
        return tuple(sorted({*tenths, *codes, *map(above, codes)}))

    return {name: edges(name, values) for name, values in numbers.items()}


def _level_groups(model: Model, spec: Input, shares: Floats) -> Codes:
    """Each level's group. Levels that share a bin are one group, and rare groups are pooled."""
    by_logit = [logit.groups.levels.get(spec.name, {}) for logit in model.logits]
    weights = [tuple(own.get(level, 0.0) for own in by_logit) for level in spec.levels]
    bins = {weight: place for place, weight in enumerate(dict.fromkeys(weights))}
    groups = np.arange(len(weights))
    if len(bins) < len(weights) and _is_only_binned(model, spec.name):
        groups = np.array([bins[weight] for weight in weights])
    sizes = np.bincount(groups, shares)
    if len(sizes) <= _MOST_GROUPS:
        return groups
    # With many small groups, chance alone would give a high PSI.
    order = np.argsort(-sizes, kind="stable")
    reached = (sizes[order].cumsum() - sizes[order]) * _MOST_GROUPS // 1
    pooled = np.empty(len(sizes), np.intp)
    pooled[order] = np.unique(reached, return_inverse=True)[1]
    return pooled[groups]


def _is_only_binned(model: Model, name: str) -> bool:
    """Whether the model reads the input only through its bins or levels."""
    for groups in (logit.groups for logit in model.logits):
        if any(name in Linear.of(feature).names for feature in groups.single):
            return False
        for bins, pieces in groups.pieces.items():
            if name in bins.argument.names:
                is_spline = any(power for _, power in pieces)
                if is_spline or not raw_input(bins.argument.feature):
                    return False
    return True


@dataclass(frozen=True)
class Grouping:
    """How one input's values are grouped for its PSI, and each group's share in training."""

    spec: Input
    edges: tuple[float, ...]
    group_of_slot: Codes  # the last two slots are for a missing value and for an unseen one
    shares: Floats | None

    @staticmethod
    def of(model: Model, spec: Input) -> "Grouping":
        """The groups and shares of the training rows, as far as the model recorded them."""
        if not spec.is_category:
            bands = model.baseline and model.baseline.inputs.get(spec.name)
            if not bands:
                return Grouping.of_numbers(spec, ())
            return Grouping.of_numbers(spec, bands.edges, np.array([*bands.shares, 0.0]))
        if not spec.shares:
            return Grouping(spec, (), np.array([*[0] * len(spec.levels), 1, 2]), None)
        return Grouping.of_levels(model, spec, np.array(spec.shares))

    @staticmethod
    def of_numbers(
        spec: Input, edges: tuple[float, ...], shares: Floats | None = None
    ) -> "Grouping":
        return Grouping(spec, edges, np.arange(len(edges) + 3), shares)

    @staticmethod
    def of_levels(model: Model, spec: Input, level_shares: Floats) -> "Grouping":
        groups = _level_groups(model, spec, level_shares)
        groups = np.append(groups, groups.max() + np.array([1, 2]))
        missing = max(round(1.0 - math.fsum(level_shares), 12), 0.0)
        shares = np.bincount(groups, [*level_shares, missing, 0.0]).astype(float)
        return Grouping(spec, (), groups, shares)

    @property
    def size(self) -> int:
        return int(self.group_of_slot[-1]) + 1

    def groups(self, column: NDArray[Any]) -> Codes:
        """Each row's group, for a column as `Table.read` gives it."""
        slots = column if self.spec.is_category else binned(_measured(column), self.edges)
        return self.group_of_slot.take(slots, mode="clip")


def out_of_range(
    spec: Input, column: NDArray[Any], codes: Iterable[float], widths: float = 0.0
) -> NDArray[np.bool_]:
    """The numbers beyond the usual range by more than so many of its widths, but for codes."""
    if not spec.is_number or spec.usual_range is None:
        return np.zeros(len(column), bool)
    low, high = spec.usual_range
    margin = widths and widths * (high - low)
    outside = ((column < low - margin) | (column > high + margin)) & np.isfinite(column)
    outside[outside] = ~np.isin(column[outside], list(codes))
    return np.asarray(outside)


def input_psis(model: Model, before: Table, after: Table) -> dict[str, float]:
    """Each input's PSI, grouped as an audit would group it if `before` were the training rows."""
    older, newer = before.read(model.inputs), after.read(model.inputs)
    edges = _number_edges(model, _numbers(model, before))

    def of(spec: Input) -> float:
        if spec.is_category:
            counts = np.bincount(before.slots(spec), minlength=len(spec.levels))
            grouping = Grouping.of_levels(model, spec, counts[: len(spec.levels)] / before.rows)
        else:
            grouping = Grouping.of_numbers(spec, edges[spec.name])
        return _psi_of_groups(grouping.groups(older[spec.name]), grouping.groups(newer[spec.name]))

    return {spec.name: of(spec) for spec in model.inputs}


def score_psi(before: Floats, after: Floats) -> float:
    """The PSI of a probability, grouped by the tenths of `before`."""
    edges = quantile_edges(before.round(_SCORE_DECIMALS), 10)
    return _psi_of_groups(binned(before, edges), binned(after, edges))


def _psi_of_groups(before: Codes, after: Codes) -> float:
    size = max(before.max(), after.max()) + 1
    return psi(*(np.bincount(groups, minlength=size).astype(float) for groups in (before, after)))


def score_edges(model: Model, place: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The bands of one logit's probability, and their training shares if those are known."""
    if model.baseline and model.baseline.scores:
        return model.baseline.scores[place].edges, model.baseline.scores[place].shares[:-1]
    return tuple(tenth / 10 for tenth in range(1, 10)), ()
