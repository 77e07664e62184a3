"""Naming what makes a fit untrustworthy: collinear columns, separation and non-convergence."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import FitError
from logit2code.model.links import Floats
from logit2code.phrases import listed
from logit2code.train.design.columns import Design
from logit2code.train.solving.blocks import Block, symmetric
from logit2code.train.solving.curvature import smallest_pivot
from logit2code.train.solving.matrix import Matrix
from logit2code.train.solving.objective import MOST_DENSE_PARAMETERS, Objective

_COLLINEAR = 1e-11  # the share of a column's squares that the columns before it leave unexplained
_NEARLY_COLLINEAR = 1e4  # variance inflation
_MOST_SCREENED_COLUMNS = 600
_MOST_NOTES = 10
_REMEDY = "use l2 above 0 or firth=True"


@dataclass(frozen=True)
class Dependency:
    """A parameter's column is a weighted sum of the intercept and these others."""

    parameter: int
    partners: list[int]


def cross_products(matrix: Matrix) -> Floats:
    size = matrix.design.layout.size

    def run(blocks: Iterable[Block]) -> Floats:
        total = np.zeros((size, size))
        for block in blocks:
            block.add_products(total, np.ones(len(block.labels)))
        return total

    return symmetric(matrix.total(run, split=size <= _MOST_SCREENED_COLUMNS))


def dependencies(products: Floats, among: NDArray[np.bool_]) -> list[Dependency]:
    """Each column that adds nothing to those before it."""
    places = np.flatnonzero(among)
    unit = _unit_diagonal(products[places][:, places])
    if smallest_pivot(unit) > _COLLINEAR:
        return []
    factor, kept = np.zeros(unit.shape), np.zeros(len(unit), bool)
    for index in range(len(unit)):
        rest = unit[index:, index] - factor[index:, :index] @ factor[index, :index]
        if rest[0] > _COLLINEAR:
            factor[index:, index], kept[index] = rest / np.sqrt(rest[0]), True
    sums = np.abs(np.linalg.solve(unit[np.ix_(kept, kept)], unit[np.ix_(kept, ~kept)]))
    return [
        Dependency(parameter, [p for p in places[kept][weights > 1e-4].tolist() if p])
        for parameter, weights in zip(places[~kept].tolist(), sums.T, strict=True)
    ]


def dense_dependencies(matrix: Matrix) -> list[Dependency]:
    """Among the dense columns. A few rows usually show that there is none."""
    design, held = matrix.design, len(matrix.data.held)
    count = len(design.dense)
    if not 1 < count <= _MOST_SCREENED_COLUMNS or matrix.rows < 2 * count:
        return []
    among = np.ones(1 + count, bool)
    if design.factors or design.vocabularies:
        matrix = Matrix(replace(design, factors=(), vocabularies=()), matrix.data)
    for size in (2 * count + 20, 20_000):
        some = matrix.part(np.arange(size) * held // size) if size < held else None
        if some and not dependencies(cross_products(some), among):
            return []
    return dependencies(cross_products(matrix), among)


def collinearity_notes(design: Design, found: list[Dependency], outcome: str) -> list[str]:
    notes = [
        f"{design.text(each.parameter)!r} is collinear with "
        f"{listed(list(map(design.text, each.partners))) if each.partners else 'the intercept'}: "
        f"{outcome}."
        for each in found[:_MOST_NOTES]
    ]
    if rest := [design.text(each.parameter) for each in found[_MOST_NOTES:]]:
        notes.append(f"Likewise collinear with others: {listed(rest)}.")
    return notes


def near_collinearity_notes(design: Design, products: Floats, free: NDArray[np.bool_]) -> list[str]:
    places = np.flatnonzero(free)[1:]
    means = products[0, places] / products[0, 0]
    centred = products[np.ix_(places, places)] - products[0, 0] * np.outer(means, means)
    inflation = np.linalg.inv(_unit_diagonal(centred)).diagonal()
    if not (names := [design.text(p) for p in places[inflation > _NEARLY_COLLINEAR].tolist()]):
        return []
    return [
        f"{listed(names)}: nearly collinear (variance inflation up to {inflation.max():.2g}), so "
        "the separate weights are unstable; drop one, centre a power, or use l2 above 0."
    ]


@dataclass(frozen=True)
class _Extents:
    """By class: the range of each dense column, and the rows in each group."""

    low: Floats
    high: Floats
    counts: Floats

    def __add__(self, other: "_Extents") -> "_Extents":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return _Extents(low, high, self.counts + other.counts)


def refuse_separation(matrix: Matrix) -> None:
    """Raise if one column or one level tells classes apart. Rows that overlap settle it early."""
    held, design = len(matrix.data.held), matrix.design
    if held > 40_000 and not any(_separators(matrix.part(np.arange(0, held, held // 10_000)))):
        return
    columns, groups = _separators(matrix)
    binary = len(matrix.data.survey.classes) == 2
    remedy = _REMEDY if binary else "use l2 above 0"
    if columns:
        raise FitError(
            f"The classes are separated by {listed(list(map(design.text, columns)))}, so maximum "
            f"likelihood has no finite weights; {remedy}, or drop a column that leaks the outcome."
        )
    if groups:
        lacking = "only one class" if binary else "not every class"
        raise FitError(
            f"The classes are separated: {lacking} occurs with "
            f"{listed(list(map(design.text, groups)))}, so maximum likelihood has no finite "
            f"weights; {remedy}, or pool rare levels with min_frequency."
        )


def _separators(matrix: Matrix) -> tuple[list[int], list[int]]:
    layout, classes = matrix.design.layout, len(matrix.data.survey.classes)

    def run(blocks: Iterable[Block]) -> _Extents:
        low = np.full((classes, layout.dense), np.inf)
        high, counts = -low, np.zeros((classes, layout.size))
        for block in blocks:
            for label in np.unique(block.labels):
                rows = block.dense[block.labels == label]
                low[label] = np.minimum(low[label], rows.min(axis=0))
                high[label] = np.maximum(high[label], rows.max(axis=0))
            for codes, span in zip(block.codes, layout.ranges, strict=True):
                np.add.at(counts, (block.labels, codes + span.start), 1.0)
        return _Extents(low, high, counts)

    found = matrix.total(run)
    order = np.lexsort((found.high, found.low), axis=0)
    low, high = (np.take_along_axis(ends, order, axis=0) for ends in (found.low, found.high))
    apart = (np.maximum.accumulate(high)[:-1] <= low[1:]).any(axis=0)
    lacking = ~found.counts[:, 1 + layout.dense :].all(axis=0)
    return (np.flatnonzero(apart) + 1).tolist(), (
        np.flatnonzero(lacking) + 1 + layout.dense
    ).tolist()


def failure(objective: Objective, parameters: Floats) -> FitError:
    """Why the solver stopped short at these parameters."""
    design, free = objective.matrix.design, objective.free
    sizes = np.abs(parameters * objective.units)
    flat = False
    is_small = len(parameters) <= MOST_DENSE_PARAMETERS and not objective.has_words
    if is_small and np.isfinite(sizes).all():
        # The directions in which the loss has lost its curvature since the start.
        start = objective.information(0 * parameters)
        start.flat[:: len(start) + 1] *= 1 + 1e-9
        root = np.linalg.inv(np.linalg.cholesky(start))
        shares, directions = np.linalg.eigh(root @ objective.information(parameters) @ root.T)
        flat = bool(shares[0] < 1e-7)
        weakest = root.T @ directions[:, shares <= max(shares[0], 1e-7)]
        sizes = np.abs(weakest @ (weakest.T @ (start @ parameters)) * objective.units)
    by_column = np.nan_to_num(objective.expand(sizes).max(axis=0)[1:])
    culprits = np.flatnonzero(by_column >= by_column.max() / 20).tolist()
    names = listed([design.text(p + 1) for p in sorted(culprits, key=lambda p: -by_column[p])])
    if flat and not objective.is_penalised:
        return FitError(
            f"The classes are separated by a combination of {names}, so maximum likelihood has no "
            f"finite weights; {_REMEDY if len(free) == 1 else 'use l2 above 0'}."
        )
    return FitError(
        f"The fit did not converge, as the data barely settles the weights of {names}; raise l2, "
        "or look for extreme values and near copies among those columns."
    )


def _unit_diagonal(products: Floats) -> Floats:
    scale = 1.0 / np.sqrt(np.maximum(products.diagonal(), np.finfo(float).tiny))
    return np.asarray(products * scale * scale[:, None])
