"""Weight of evidence and information value, and a model's bins measured on any data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logit2code.errors import DataError, UnsupportedError
from logit2code.model.bins import weights_of_evidence
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.input_tables import InputTable, input_tables
from logit2code.model.links import Floats
from logit2code.train.data.rows import read_labels, read_weights


@dataclass(frozen=True)
class Bin:
    """One bin, counted on some rows.

    Attributes:
        text: Its range, such as "25<=age<40", or its levels.
        weight: What it adds to the logit.
        rows: The number of rows in it.
        events: The number of those in the positive class.
        share: Its share of all the rows.
        event_rate: Events over rows, or None if it has no rows.
        woe: Its weight of evidence. Higher is safer.
        information_value: Its part of the input's information value.
    """

    text: str
    weight: float
    rows: float
    events: float
    share: float
    event_rate: float | None
    woe: float
    information_value: float


@dataclass(frozen=True)
class BinTable:
    """The bins of one input.

    Attributes:
        name: The input's name.
        bins: A `Bin` for each.
        information_value: The sum of the bins' information values.
    """

    name: str
    bins: tuple[Bin, ...]

    @property
    def information_value(self) -> float:
        return sum(each.information_value for each in self.bins)


def bin_tables(model: Model, X: Any, y: Any, weights: Any = None) -> list[BinTable]:
    """Count rows and events in each bin, and return a `BinTable` for each binned input.

    A category counts as binned, and levels that share a weight are one bin.

    Args:
        model: A model of two classes.
        X: The rows to count.
        y: Their outcomes: a column, or the name of one in `X`.
        weights: Frequency weights: a column, or the name of one in `X`.
    """
    if model.link != "sigmoid":
        raise UnsupportedError("Weight of evidence needs a two-class model with one logit.")
    table = Table.of(X)
    events = read_labels(table, y, model.classes)
    each = np.ones(table.rows) if weights is None else read_weights(table, weights)
    by_class = [each * (events == label) for label in (0, 1)]
    if not all(column.any() for column in by_class):
        raise DataError("Weight of evidence needs rows of both classes; give data that has them.")
    binned = input_tables(model.inputs, model.logits[0])
    return [BinTable(name, tuple(count_bins(binned[name], table, by_class))) for name in binned]


def count_bins(binned: InputTable, table: Table, by_class: Sequence[Floats]) -> Iterator[Bin]:
    """One for each of its lines. `by_class` holds each row's weight in each of the two classes."""
    numbers, size = binned.line_numbers(table), len(binned.lines)
    counts = np.array([np.bincount(numbers, column, size + 1)[:size] for column in by_class], float)
    totals = np.array([column.sum() for column in by_class])
    woes = weights_of_evidence(counts, totals)
    values = (counts[0] / totals[0] - counts[1] / totals[1]) * woes
    figures = np.array([counts.sum(axis=0), counts[1], woes, values]).T.tolist()
    for line, (rows, events, woe, value) in zip(binned.lines, figures, strict=True):
        share, rate = rows / float(totals.sum()), events / rows if rows else None
        yield Bin(line.text, line.weight, rows, events, share, rate, woe, value)
