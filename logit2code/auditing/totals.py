"""Counting a table's rows a batch at a time, so that it need not fit in memory."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logit2code.model.bins import bin_slots
from logit2code.model.columns import Codes
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.outcomes import as_cases, other_outcomes, outcome_labels
from logit2code.model.stability import Grouping, out_of_range
from logit2code.model.terms import special_codes
from logit2code.tables.data_rows import thinned

_MOST_VALUES_COUNTED = 10_000
_MOST_OUTCOME_CELLS = 5_000_000

# For an input's name and a mask of rows, the values there as the user would recognise them.
Written = Callable[[str, NDArray[np.bool_]], Counter[str]]


class InputTotals:
    def __init__(self, grouping: Grouping, codes: list[float]) -> None:
        self.spec, self.grouping, self._codes = grouping.spec, grouping, codes
        self.counts = np.zeros(grouping.size)  # the last two are the missing and the unseen
        self.out_of_range = 0.0
        self.unseen_values: Counter[str] = Counter()

    def add(self, column: NDArray[Any], weights: Floats, written: Written) -> Codes:
        spec, groups = self.spec, self.grouping.groups(column)
        self.counts += np.bincount(groups, weights, len(self.counts))
        if (unseen := groups == len(self.counts) - 1).any():
            self.unseen_values += written(spec.name, unseen)
            self.unseen_values = Counter(dict(self.unseen_values.most_common(_MOST_VALUES_COUNTED)))
        self.out_of_range += float(weights @ out_of_range(spec, column, self._codes))
        return groups


class Totals:
    def __init__(self, model: Model, target: str | None, weights: str | None) -> None:
        self.model, self.target, self._weights = model, target, weights
        codes = special_codes(model.logits)
        self.inputs = [
            InputTotals(Grouping.of(model, spec), sorted(codes.get(spec.name, ())))
            for spec in model.inputs
        ]
        self._bands = model.baseline.scores if model.baseline else ()
        self.score_counts = [np.zeros(len(bands.shares)) for bands in self._bands]
        self.rows = self.scored = 0
        self.unscored: Counter[str] = Counter()
        self.other_outcomes: Counter[str] = Counter()
        self._outcomes: list[pl.DataFrame] = []
        self._share_kept = 1.0

    def add(self, table: Table, written: Written) -> None:
        model, columns = self.model, table.read(self.model.inputs)
        _, weights = as_cases(model, table, None, self._weights)
        scores = model.predict_proba(table)
        scored = ~np.isnan(scores[:, 0])
        unexplained = ~scored
        for totals in self.inputs:
            groups = totals.add(columns[totals.spec.name], weights, written)
            if not unexplained.any():
                continue
            for group, cause in _causes(totals.spec, len(totals.counts)):
                found = unexplained & (groups == group)
                self.unscored[cause] += int(found.sum())
                unexplained &= ~found
        self.unscored["a value is outside what the terms allow"] += int(unexplained.sum())
        self.rows += table.rows
        self.scored += int(scored.sum())
        for counts, bands, column in zip(
            self.score_counts, self._bands, scores[scored, -len(model.logits) :].T, strict=False
        ):
            counts += np.bincount(bin_slots(bands.edges, column), weights[scored], len(counts))
        if self.target is not None:
            cases, weights = as_cases(model, table, self.target, self._weights)
            scores = scores if cases is table else model.predict_proba(cases)
            labels = outcome_labels(model, cases, self.target)
            self.other_outcomes += other_outcomes(model, cases, self.target)
            known = ~np.isnan(scores[:, 0]) & (labels < len(model.classes)) & (weights > 0)
            self._keep(
                pl.DataFrame(np.column_stack([labels, weights, scores])[known], orient="row")
            )

    def _keep(self, outcomes: pl.DataFrame) -> None:
        """Keep a random sample of the outcomes, and halve it whenever it grows too large."""
        self._outcomes.append(thinned(outcomes, self._share_kept, self.rows))
        if sum(map(len, self._outcomes)) * outcomes.width > _MOST_OUTCOME_CELLS:
            self._outcomes = [thinned(pl.concat(self._outcomes), 0.5, self.rows + 1)]
            self._share_kept /= 2

    def outcomes(self) -> tuple[Codes, Floats, Floats]:
        """Labels, weights and probabilities of the scored rows with outcomes, or of a sample."""
        kept = pl.concat(self._outcomes).to_numpy()
        return kept[:, 0].astype(np.intp), kept[:, 1], kept[:, 2:]


def _causes(spec: Input, group_count: int) -> Iterator[tuple[int, str]]:
    """The groups of this input whose rows get no score, each with the reason."""
    if not spec.missing_ok:
        yield group_count - 2, f"{spec.name!r} is missing"
    if not spec.unseen_ok:
        unseen = "has a level that training lacked" if spec.is_category else "is not a number"
        yield group_count - 1, f"{spec.name!r} {unseen}"
