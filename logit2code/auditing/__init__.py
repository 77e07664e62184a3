"""How a table's rows fit a model, before a release or after it."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logit2code.auditing.findings import Audit, ClassFindings, InputFindings, OutcomeFindings
from logit2code.auditing.limits import Drift, Limits, input_failures, outcome_failures
from logit2code.auditing.totals import Totals, Written
from logit2code.errors import DataError, Error
from logit2code.model import metrics
from logit2code.model.core import Model, require_model
from logit2code.model.frames import Table
from logit2code.phrases import counted, listed
from logit2code.report.performance import Performance
from logit2code.tables import ReadOptions, open_source
from logit2code.tables.database import DatabaseSource
from logit2code.tables.options import DEFAULTS
from logit2code.tables.outcome_column import find_target, outcome_reader
from logit2code.tables.source import Source
from logit2code.targets.export import Export
from logit2code.verification.on_table import verify_on_table

_VALUES_SHOWN = 5

Batch = tuple[Table, Written, dict[str, str]]  # the rows, their values as written, and the types


def audit(
    model: Model,
    data: Any,
    table: str | None = None,
    *,
    target: str | None = None,
    weights: str | None = None,
    sql: Export | None = None,
    options: ReadOptions = DEFAULTS,
    progress: Callable[[str], None] = lambda text: None,
    **limits: float,
) -> Audit:
    """Check whether a table still fits a model, and on a database that the query is right.

    Args:
        model: The model in use.
        data: A data frame, a Polars LazyFrame, a path or a database's address.
        table: The table or view, if `data` is a database.
        target: The column of outcomes. By default it is the one that training predicted.
        weights: The column of frequency weights.
        sql: The scoring query to run on a database. By default it is exported afresh.
        options: How to read a file.
        progress: A function that is called now and then with a short status.
        **limits: Any of `max_unscored`, `max_unseen`, `max_out_of_range`, `max_psi`,
            `max_auc_drop` and `max_odds_shift`, which docs/databases.md explains.
    """
    require_model(model)
    if unknown := limits.keys() - vars(Limits()).keys():
        raise Error(f"audit has no option {min(unknown)!r}; the limits are {list(vars(Limits()))}.")
    judged, query = Limits(**limits), None
    if isinstance(data, str | os.PathLike):
        data = open_source(data, replace(options, table=table or options.table), model.by_name)
    source = data if isinstance(data, Source) else None  # the command opens it beforehand
    if source:
        target = source.columns.find(target) if target else find_target(source, model)
        batches = _source_batches(source, model, target, weights)
    elif table is not None:
        raise DataError("A data frame has no tables; leave `table` out.")
    else:
        batches = _frame_batches(data)
    if sql and not isinstance(source, DatabaseSource):
        raise DataError("A query can be run only on a database; leave it out.")
    totals, types = Totals(model, target, weights), dict[str, str]()
    for rows, written, batch_types in batches:
        types = batch_types
        if totals.target is None and model.target in rows.names:
            totals.target = model.target
        totals.add(rows, written)
        progress(f"Auditing: {totals.rows:,} rows")
    if not totals.rows:
        raise DataError("The data has no rows; give some to audit.")
    if isinstance(source, DatabaseSource):
        progress("Running the query")
        types = {name: column.declared for name, column in source.input_columns(model).items()}
        query = verify_on_table(model, source, sql)
    found = _judge(totals, types, judged)
    failures = [f"The query is wrong on {query}"] if query is not None and not query.ok else []
    notes = [*(source.notes if source else ()), *found.notes]
    return replace(found, query=query, failures=[*failures, *found.failures], notes=notes)


def _source_batches(
    source: Source, model: Model, target: str | None, weights: str | None
) -> Iterator[Batch]:
    reader = outcome_reader(source, model, target, weights)
    source.plan(reader.columns.values())
    for chunk, rows in reader.batches():
        cells = {name: chunk.cells[reader.columns[name]] for name in model.by_name}
        types = {name: "text" if model.by_name[name].is_text else "number" for name in cells}
        types |= {name: str(c.dtype) for name, c in cells.items() if c.dtype != pl.String}
        yield Table(rows), partial(_values, Table(cells)), types


def _frame_batches(data: Any) -> Iterator[Batch]:
    for frame in data.collect_batches() if isinstance(data, pl.LazyFrame) else [data]:
        table = Table.of(frame)
        names = [name for name, count in Counter(table.names).items() if count == 1]
        types = {name: str(getattr(table.source(name), "dtype", "list")) for name in names}
        yield table, partial(_values, table), types


def _values(table: Table, name: str, where: NDArray[np.bool_]) -> Counter[str]:
    column = table.coded(name)
    codes, counts = np.unique(column.codes[where], return_counts=True)
    return Counter({str(column.values[c]): n for c, n in zip(codes, counts.tolist(), strict=True)})


def _judge(totals: Totals, types: dict[str, str], limits: Limits) -> Audit:
    model, inputs, failures, notes = totals.model, [], [], []
    if (share := 1 - totals.scored / totals.rows) > limits.max_unscored + 1e-12:
        failures.append(
            f"{share:.1%} of the rows have no score, and the limit is {limits.max_unscored:.1%}."
        )
    for each in totals.inputs:
        name, expected, rows = each.spec.name, each.grouping.shares, float(each.counts.sum())
        drift = None if expected is None else Drift.of(model, expected, each.counts)
        missing, unseen = (each.counts[-2:] / rows).tolist()
        commonest = dict(each.unseen_values.most_common(_VALUES_SHOWN))
        index, outside = drift.psi if drift else None, each.out_of_range / rows
        inputs.append(InputFindings(name, types[name], missing, unseen, outside, index, commonest))
        failures += input_failures(model, inputs[-1], limits)
        failures += drift.failures(repr(name), limits) if drift else ()
    score = None
    if model.baseline is None:
        notes.append(
            "The model keeps no totals of its training rows, as it is older or was imported "
            "without data, so numbers and the score have no PSI; train or import it again."
        )
    elif totals.scored and model.baseline.scores:
        pairs = zip(model.baseline.scores, totals.score_counts, strict=True)
        drifts = (Drift.of(model, np.array(bands.shares), counts) for bands, counts in pairs)
        score = max(drifts, key=lambda drift: drift.psi)
        failures += score.failures("The score", limits)
    if outcomes := _outcomes(totals):
        failures += outcome_failures(model, outcomes, limits)
    else:
        cause = (
            "Some class has no scored row" if totals.target else "No column of outcomes was found"
        )
        notes.append(f"{cause}, so AUC and calibration were not measured.")
    if others := totals.other_outcomes:
        said = f"{totals.target!r} is none of the classes in {counted(others.total(), 'row')}: "
        said += f"{listed([label for label, _ in others.most_common()])}."
        (failures if others.total() > limits.max_unseen * totals.rows else notes).append(said)
    causes, index = dict((+totals.unscored).most_common()), score.psi if score else None
    return Audit(totals.rows, totals.scored, causes, inputs, index, outcomes, None, failures, notes)


def _outcomes(totals: Totals) -> OutcomeFindings | None:
    if totals.target is None:
        return None
    model, (labels, weights, scores) = totals.model, totals.outcomes()
    if not len(labels) or math.isnan(auc := metrics.auc(labels, scores, weights)):
        return None
    classes = []
    for place in range(len(model.classes) - len(model.logits), len(model.classes)):
        events, own = labels == place, scores[:, place]
        tenths = np.transpose(Performance("", events, own, weights).calibration()).tolist()
        predicted, observed = np.average([own, events], axis=1, weights=weights).tolist()
        classes.append(
            ClassFindings(model.classes[place], predicted, observed, list(map(tuple, tenths)))
        )
    return OutcomeFindings(totals.target, round(weights.sum()), auc, classes)
