"""Test rows that reach the branches of traced code.

The usual test rows change one input at a time. A condition on several inputs needs a search.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.importers.branches import is_indicator
from logit2code.model.check_rows import Space
from logit2code.model.core import Model
from logit2code.model.evaluate import Evaluator
from logit2code.model.frames import Table
from logit2code.model.links import Floats
from logit2code.model.terms import MISSING_BIN, Linear, Piece, Product, raw_input, walk

Columns = dict[str, NDArray[Any]]

_CANDIDATES = 4_000
_CELLS = 400_000
_ROWS_A_BRANCH = 2
_HALVINGS = 60


def branch_rows(model: Model, resolution: float) -> tuple[Columns, int]:
    """Scored rows for each branch, as far from saturated as were found, and the branches missed."""
    branches = _branches(model)
    rows = _candidates(model, resolution)
    is_scored = np.isfinite(model.predict_proba(rows)[:, 0])
    scored = {name: column[is_scored] for name, column in rows.items()}
    rows = _joined([rows, *(_into_bin(model, scored, branch) for branch in branches)])
    doubt = 1 - model.predict_proba(rows).max(axis=1)
    order = np.argsort(-doubt)[: np.isfinite(doubt).sum()]
    chosen, missed = [], 0
    for values in _values(model, rows, branches):
        chosen += order[values[order] != 0][:_ROWS_A_BRANCH].tolist()
        missed += not values.any()
    return {name: column[sorted(set(chosen))] for name, column in rows.items()}, missed


def _branches(model: Model) -> list[Linear]:
    """Each is other than 0 on the rows that take one branch."""
    found: dict[Linear, None] = {}
    for feature in (feature for linear in walk(model.logits) for feature in linear.weights):
        if isinstance(feature, Product):
            if any(all(map(is_indicator, factor.weights)) for factor in feature.factors):
                found[Linear.of(feature)] = None
        elif isinstance(feature, Piece) and not raw_input(feature.bins.argument.feature):
            found[Linear.of(Piece(feature.bins, feature.slot))] = None
    return list(found)


def _candidates(model: Model, resolution: float) -> Columns:
    """Ordinary rows, in which some values give way to missing, unseen, far or edge values."""
    rng, space = np.random.default_rng(0), Space(model)
    count = max(min(_CANDIDATES, _CELLS // len(model.inputs)), 100)
    rows = space.sample(rng, count)
    odd_share = rng.choice([0.0, 0.1, 0.5, 0.9], count)
    for spec in model.inputs:
        odd: list[Any]
        if spec.is_document:
            odd = [""]
        elif spec.is_category:
            unseen = "unseen?" if spec.is_text else max(map(float, spec.levels)) + 1
            odd = [*spec.levels, *[unseen] * spec.unseen_ok, *[None] * spec.missing_ok]
        else:
            low, _, high = space.ranges[spec.name]
            far = [end + (high - low) * k for end, k in ((low, -1), (high, 1), (high, 30))]
            odd = [0.0, 1.0, -1.0, low, high, *far, *[math.nan] * 3 * spec.missing_ok]
            for edge in space.edges.get(spec.name, ()):
                step = abs(edge) * resolution or 1e-9
                odd += [edge - step, edge, edge + step]
        changed = rng.random(count) < odd_share
        rows[spec.name][changed] = np.array(odd, object)[rng.integers(len(odd), size=changed.sum())]
    return rows


def _into_bin(model: Model, rows: Columns, branch: Linear) -> Columns:
    """A row in a narrow bin, by halving the line between a row below it and one above."""
    piece, nothing = branch.feature, {name: column[:0] for name, column in rows.items()}
    if not isinstance(piece, Piece) or piece.slot in (MISSING_BIN, 0, len(piece.bins.edges)):
        return nothing
    argument, (low, high) = piece.bins.argument, piece.bins.edges[piece.slot - 1 : piece.slot + 1]
    inside, values = _values(model, rows, [branch, argument])
    nearest = np.argsort(np.abs(values - low))
    below, beyond = nearest[values[nearest] < low], nearest[values[nearest] >= high]
    if (
        inside.any()
        or not len(below)
        or not len(beyond)
        or piece.bins.point(piece.slot) is not None
    ):
        return nothing
    ends = [{name: column[side[:1]] for name, column in rows.items()} for side in (below, beyond)]
    numeric = [name for name in argument.names if model.by_name[name].is_number]
    for _ in range(_HALVINGS):
        middle = ends[0] | {name: (ends[0][name] + ends[1][name]) / 2 for name in numeric}
        [[value]] = _values(model, middle, [argument])
        if low <= value < high:
            return middle
        ends[int(value >= high)] = middle
    return nothing


def _values(model: Model, rows: Columns, linears: Iterable[Linear]) -> list[Floats]:
    table = Table(rows)
    evaluate = Evaluator(model.by_name, table.read(model.inputs), table.rows)
    return [np.nan_to_num(evaluate(linear), nan=0.0) for linear in linears]


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
