"""The outcomes and frequency weights in a table that a model is measured on."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from logit2code.errors import DataError
from logit2code.model.columns import Coded, Codes
from logit2code.model.definition import Definition
from logit2code.model.frames import Table
from logit2code.model.inputs import MISSING, Input
from logit2code.model.links import Floats
from logit2code.model.naming import label_text


def read_weights(table: Table, name: str | None) -> Floats:
    return checked_weights(
        np.ones(table.rows) if name is None else table.numbers(name).astype(float)
    )


def checked_weights(counts: Floats) -> Floats:
    if len(counts) and not (counts.min() >= 0 and np.isfinite(counts.max())):
        raise DataError("A weight is missing, negative or not a number; give numbers from 0 up.")
    return counts


def outcome_labels(model: Definition, table: Table, target: str | None) -> Codes:
    """Each row's place in the classes; past them where it has no outcome."""
    count = len(model.classes)
    if target is None:
        return np.full(table.rows, count)
    spec = Input(target, model.classes)
    labels = table.slots(spec)
    if (labels >= count).all() and (labels != spec.codes[MISSING]).any():
        raise DataError(
            f"The column {target!r} holds none of the classes {model.classes!r:.80}; name the "
            "column of outcomes as the target. Counts of events need a model that was trained "
            "with trials; for any other, give a row for each class and the counts as weights."
        )
    return labels


def other_outcomes(model: Definition, table: Table, target: str | None) -> Counter[str]:
    """The outcomes that are neither a class nor missing, with their rows."""
    if target is None:
        return Counter()
    column, other = table.coded(target), outcome_labels(model, table, target) > len(model.classes)
    codes, rows = np.unique(column.codes[other], return_counts=True)
    return Counter({label_text(column.values[c]): int(n) for c, n in zip(codes, rows, strict=True)})


def has_trials(model: Definition, table: Table) -> bool:
    return model.trials is not None and model.trials in table.names


def as_cases(
    model: Definition, table: Table, target: str | None, weights: str | None
) -> tuple[Table, Floats]:
    """The table with a class in each row, and the rows' weights.

    Where it has the column of trials that the model was fitted with, the target counts events.
    Each row then stands twice, as in training: for its events, and for its other trials.
    """
    counts = read_weights(table, weights)
    if not has_trials(model, table):
        return table, counts
    trials = read_weights(table, model.trials)
    if target is None:
        return table, counts * trials
    events = table.numbers(target).astype(float)
    known = ~np.isnan(events)
    split = split_trials(np.where(known, events, 0.0), trials) * counts
    classes = np.where(np.tile(known, 2), np.repeat([1.0, 0.0], table.rows), np.nan)
    return _Twice(table, target, classes), split.ravel()


def split_trials(events: Floats, trials: Floats) -> Floats:
    """The events, and below them the other trials."""
    counts = np.array([events, trials - events])
    if not ((counts >= 0) & (counts == np.rint(counts)) & np.isfinite(counts)).all():
        raise DataError(
            "With trials, the target must be a whole number of events from 0 to that many; correct "
            "the other rows, or multiply a proportion by its trials."
        )
    return counts


def twice(column: Any) -> Any:
    if isinstance(column, Coded):
        return replace(column, codes=np.tile(column.codes, 2))
    return np.tile(column[:], 2)


class _Twice(Table):
    def __init__(self, table: Table, target: str, classes: Floats) -> None:
        super().__init__(dict.fromkeys(table.names, range(2 * table.rows)))
        self._table, self._target, self._classes = table, target, classes

    def source(self, name: str) -> Any:
        return self._classes if name == self._target else twice(self._table.typed(name))
