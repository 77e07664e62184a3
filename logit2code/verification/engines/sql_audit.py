"""What an audit query must give for some rows, counted in NumPy."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from logit2code.errors import EngineError
from logit2code.model.bins import bin_slots
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.stability import Grouping, out_of_range, psi, score_edges, training_rows
from logit2code.model.terms import special_codes


def check_audit(model: Model, table: Table, given: Sequence[Sequence[Any]]) -> None:
    expected = list(_lines(model, table))
    if len(given) != len(expected):
        raise EngineError(f"it gave {len(given):,} lines, and not {len(expected):,}")
    for (_, name, *found), wanted in zip(given, expected, strict=True):
        if not np.allclose(np.array(found, float), np.array(wanted, float), 0, 1e-4, True):
            raise EngineError(f"its line for {name!r} is {found}, and not {wanted}")


def _lines(model: Model, table: Table) -> Iterator[list[float | None]]:
    rows, trained, codes = table.rows, training_rows(model), special_codes(model.logits)
    for spec, column in zip(model.inputs, table.read(model.inputs).values(), strict=True):
        grouping = Grouping.of(model, spec)
        counts = np.bincount(grouping.groups(column), minlength=grouping.size).astype(float)
        outside = out_of_range(spec, column, codes.get(spec.name, ())).mean()
        index = None if grouping.shares is None else psi(grouping.shares * trained, counts)
        yield [rows, *(counts[-2:] / rows), outside, index, None, None]
    for place, scores in enumerate(model.predict_proba(table).T[-len(model.logits) :]):
        edges, shares = score_edges(model, place)
        *counts_by_band, unscored = np.bincount(bin_slots(edges, scores), minlength=len(edges) + 2)
        counts = np.array(counts_by_band, float)
        index = psi(np.array(shares) * trained, counts) if shares else None
        yield [rows, unscored / rows, None, None, index, None, None]
        for band, count in enumerate(counts):
            yield [count, *[None] * 4, count / counts.sum(), shares[band] if shares else None]
