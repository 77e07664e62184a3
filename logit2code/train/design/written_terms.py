"""Columns that are computed from the inputs: written terms, and inputs that have rules."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np

from logit2code.errors import DataError
from logit2code.model.evaluate import Evaluator
from logit2code.model.functions import domains
from logit2code.model.inputs import UNSEEN, Input
from logit2code.model.links import Floats
from logit2code.model.term_parser import parse_term
from logit2code.model.terms import Feature, Level, Linear, Piece, Product, arguments, with_arguments
from logit2code.train.binning.partitions import level_slots
from logit2code.train.data.batches import Data
from logit2code.train.data.column_stats import check_size
from logit2code.train.data.moments import Moments, Spread, choose_shifts, pilot_places
from logit2code.train.data.rows import Places, Rows, recode
from logit2code.train.solving.blocks import block_rows


class TermReader:
    """Values of Linears on training rows, by the model's own arithmetic."""

    def __init__(self, linears: Sequence[Linear], inputs: Mapping[str, Input], rows: Rows) -> None:
        self._linears, self._inputs, self._rows = linears, inputs, rows
        self._names = frozenset().union(*(linear.names for linear in linears))
        categories = {name: rows.category(name) for name in self._names if inputs[name].is_category}
        self._slots = {
            name: recode(column, level_slots(inputs[name], column.values))
            for name, column in categories.items()
        }

    def evaluator(self, places: Places) -> Evaluator:
        columns = {name: slots[places] for name, slots in self._slots.items()}
        for name in self._names - columns.keys():
            columns[name] = np.ascontiguousarray(self._rows.values(name, places), float)
        return Evaluator(self._inputs, columns, self._rows.count(places))

    def values(self, places: Places) -> Floats:
        """Rows x linears."""
        return np.array(list(map(self.evaluator(places), self._linears))).T


def parse_written(
    text: str, inputs: Mapping[str, Input], numeric: Callable[[Input], Linear]
) -> Linear:
    """`numeric` gives an input's value once its rules have been applied."""
    columns = {name: numeric(spec) for name, spec in inputs.items() if spec.low is not None}
    levels = {name: spec.levels for name, spec in inputs.items() if spec.is_category}
    return _averaged(parse_term(text, columns, levels), inputs)


def _averaged(linear: Linear, inputs: Mapping[str, Input]) -> Linear:
    """The same term, with the training average for an unseen level wherever one gets a score."""

    def rewritten(feature: Feature) -> Feature:
        return with_arguments(feature, [_averaged(part, inputs) for part in arguments(feature)])

    weights = {rewritten(feature): weight for feature, weight in linear.weights.items()}
    for name, table in linear.groups.levels.items():
        spec = inputs[name]
        if spec.unseen_ok:
            shares = zip(spec.codes, (*spec.shares, 1 - sum(spec.shares)), strict=False)
            weights[Level(name, UNSEEN)] = sum(table.get(s, 0.0) * share for s, share in shares)
    return Linear(linear.constant, weights, {rewritten(f): c for f, c in linear.centres.items()})


def is_indicator(linear: Linear) -> bool:
    """Whether it is built from levels and bins alone."""
    return all(
        isinstance(feature, Level)
        or (isinstance(feature, Piece) and not feature.power)
        or (isinstance(feature, Product) and all(map(is_indicator, feature.factors)))
        for feature in linear.weights
    )


def survey_terms(
    terms: Sequence[tuple[str, Linear]], inputs: Mapping[str, Input], data: Data
) -> list[Spread]:
    """One pass over the rows, which also refuses a term that some of them have no value for."""
    linears = [linear for _, linear in terms]
    pilot = TermReader(linears, inputs, data.held.subset(pilot_places(len(data.held))))
    shifts = choose_shifts(pilot.values(slice(None)))
    conditions = [(text, c) for text, linear in terms for c in domains([linear])]

    def measure(rows: Rows, reader: TermReader, at: slice) -> Moments:
        evaluate = reader.evaluator(at)
        for text, condition in conditions:
            if not evaluate.holds(condition).all():
                raise DataError(
                    f"The term {text!r} has no value in some rows, as its argument must be "
                    f"{condition.relation} 0; drop those rows or shift it, as in log(1 + x)."
                )
        return Moments.of(np.array(list(map(evaluate, linears))).T, rows.weights(at), shifts)

    readers = ((rows, TermReader(linears, inputs, rows)) for rows in data.batches())
    size = block_rows(len(linears), viewed=False)
    blocks = (measure(rows, reader, at) for rows, reader in readers for at in rows.spans(size))
    spreads: list[Spread] = reduce(operator.add, blocks).spreads(shifts)
    for (text, _), spread in zip(terms, spreads, strict=True):
        check_size(text, spread)
    return spreads
