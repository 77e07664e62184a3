"""Running a scoring query on the user's own table, against the model's scores for its rows."""

import math
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from logit2code.databases.connection import Column
from logit2code.errors import DataError, Error
from logit2code.model.check_rows import plain_rows
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.output_names import TEXT_OUTPUTS
from logit2code.model.outputs import reference
from logit2code.tables import InputReader
from logit2code.tables.database import DatabaseSource
from logit2code.tables.source import Chunk
from logit2code.targets.export import Export
from logit2code.targets.sql import forms, syntax, to_sql
from logit2code.targets.sql.options import SqlOptions
from logit2code.verification import Report
from logit2code.verification.compare import Mismatch, compare
from logit2code.verification.engines.base import Runner, recorded

_WORST_ROWS = 5


@dataclass(frozen=True)
class TableReport(Report):
    scored: int = 0  # the rows that the model gives a score


def verify_on_table(model: Model, source: DatabaseSource, sql: Export | None = None) -> TableReport:
    """Compare every row. By default the query is a fresh export for this table.

    A table need have no key, so the query is written again to give its inputs beside its scores.
    The file itself is then run, and must give the same totals.
    """
    sql = sql or to_sql(model, **source.sql_options(model))
    request, engine = recorded(SqlOptions, sql), f"{source.connection.engine}, {source.table}"
    if sql.model.fingerprint != model.fingerprint or not reads(sql, source):
        raise Error(f"The query is not this model's for {engine}; export it for that table.")
    check = _PairedRows(model, source, request)
    try:
        with source.connection.snapshot():
            check.run()
            if request.form == "select" and (fault := check.fault_in_totals(sql.text)):
                return TableReport(False, True, engine, f"failed: {fault}")
    except DataError as error:
        return TableReport(False, True, engine, f"failed: {error}")
    count, wrong, scored = check.rows, check.wrong_rows, check.scored
    if not count:
        return TableReport(False, False, engine, f"{engine}: no row passes the query's filter")
    if not (scored or wrong):
        fault = f"none of the {count:,} rows has a score; check the columns' types and values"
        return TableReport(False, True, engine, f"failed: {fault}", count)
    verdict = f"{wrong:,} of {count:,} rows disagree" if wrong else f"all {count:,} rows agree"
    message = f"{verdict}, {scored:,} with a score, worst error {check.max_error:.1e}"
    worst = tuple(check.worst[:_WORST_ROWS])
    return TableReport(
        not wrong,
        True,
        engine,
        message,
        count,
        check.max_error,
        Runner.tolerance,
        worst,
        scored=scored,
    )


def reads(sql: Export, source: DatabaseSource) -> bool:
    """Whether the export is SQL for this engine and this table."""
    if sql.target != "sql":
        return False
    request, table = recorded(SqlOptions, sql), source.table
    names = [[table.schema, table.name], *[[table.name]] * table.is_default]
    return request.rules.name == source.connection.dialect and request.table_parts in names


class _PairedRows:
    def __init__(self, model: Model, source: DatabaseSource, request: SqlOptions) -> None:
        self._model, self._source = model, source
        self._inputs = source.input_columns(model)
        kept = [column.name for column in self._inputs.values()]
        outputs = list(request.output_columns)
        self._request = replace(request, form="select", keep=kept, outputs=outputs)
        self._outputs = {
            output: [self._result_column(output, name) for name in names]
            for output, names in self._request.output_columns.items()
        }
        self.rows = self.wrong_rows = self.scored = 0
        self.max_error = 0.0
        self.worst: list[Mismatch] = []
        # For each column of numbers: how many it gave, their sum, and the sum of their sizes.
        self._totals = {
            column.name: np.zeros(3)
            for column in chain(*self._outputs.values())
            if column.dtype == pl.Float64
        }

    def _result_column(self, output: str, name: str) -> Column:
        label = self._model.classes[0] if output == "prediction" else 0.0
        if output in TEXT_OUTPUTS or isinstance(label, str):
            return Column(name, "", dtype=pl.String())
        as_number = "CASE WHEN {0} THEN 1 WHEN NOT {0} THEN 0 END" if type(label) is bool else "{0}"
        return Column(name, "", self._source.connection.double.format(as_number), pl.Float64())

    def run(self) -> None:
        source, kept = self._source, self._request.kept
        inputs = [replace(column, name=kept[column.name]) for column in self._inputs.values()]
        query = syntax.finished(forms.select(self._request))
        reader = InputReader(source, self._model.inputs)
        columns = [*inputs, *chain(*self._outputs.values())]
        for frame in source.connection.batches(columns, f"(\n{query}\n)"):
            cells = frame[:, : len(inputs)]
            cells.columns = list(reader.columns.values())
            self._compare(reader.read(Chunk.of_rows(cells, self.rows + 1)), frame)
            self.rows += len(frame)
            for name, totals in self._totals.items():
                values = frame[name].drop_nulls().to_numpy()
                totals += [len(values), values.sum(), np.abs(values).sum()]

    def _compare(self, inputs: pl.DataFrame, frame: pl.DataFrame) -> None:
        """Whole columns settle nearly every row; the rest go through the usual comparison."""
        model, table, doubtful = self._model, Table(inputs), np.zeros(len(frame), bool)
        right = {name: reference(model, table, name) for name in {"probability", *self._outputs}}
        self.scored += int(np.isfinite(right["probability"][:, 0]).sum())
        for output, columns in self._outputs.items():
            for column, wanted in zip(columns, right[output].T, strict=True):
                given = frame[column.name]
                if wanted.dtype == object or column.dtype == pl.String:
                    expected = pl.Series(wanted.tolist(), dtype=column.dtype, strict=False)
                    doubtful |= given.ne_missing(expected).to_numpy()
                    continue
                errors = np.abs(given.to_numpy() - wanted)
                close = errors <= Runner.tolerance
                doubtful |= ~(close | (given.is_null().to_numpy() & np.isnan(wanted)))
                self.max_error = max(self.max_error, float(errors[close].max(initial=0.0)))
        if doubtful.any():
            places = np.flatnonzero(doubtful)
            rows = plain_rows({name: table.typed(name) for name in model.by_name}, places)
            answers: dict[str, Any] = {
                output: frame[[column.name for column in columns]][places].rows()
                for output, columns in self._outputs.items()
            }
            found = compare(model, rows, answers, Runner.tolerance, math.inf)
            self.wrong_rows += found.wrong_rows
            self.max_error = max(self.max_error, found.max_error)
            worst = (self._as_shown(mismatch, frame) for mismatch in found.worst)
            self.worst = sorted([*self.worst, *worst], key=lambda m: -m.error)[:_WORST_ROWS]

    def _as_shown(self, mismatch: Mismatch, frame: pl.DataFrame) -> Mismatch:
        """The reader gives infinity for text that is not a number."""
        kept = self._request.kept
        words = {
            name: "(not a number)"
            for name, value in mismatch.row.items()
            if value == math.inf and frame[kept[self._inputs[name].name]].dtype == pl.String
        }
        return replace(mismatch, row=mismatch.row | words)

    def fault_in_totals(self, text: str) -> str | None:
        connection = self._source.connection
        columns = [c for c in chain(*self._outputs.values()) if c.name in self._totals]
        values = [column.reading.format(f"r.{connection.quote(column.name)}") for column in columns]
        sums = "".join(f", COUNT({value}), SUM({value})" for value in values)
        query = text.rstrip().removesuffix(";")
        [(rows, *found)] = connection.rows(f"SELECT COUNT(*){sums} FROM (\n{query}\n) AS r")
        if rows != self.rows:
            return f"the file gives {rows:,} rows, and not {self.rows:,}"
        for name, count, total in zip(self._totals, found[::2], found[1::2], strict=True):
            wanted_count, wanted, size = self._totals[name].tolist()
            if count != wanted_count or not abs((total or 0.0) - wanted) <= 1e-9 * size:
                return (
                    f"the file's {name} adds up to {total or 0:.10g} in {count:,} rows, and not to "
                    f"{wanted:.10g} in {wanted_count:,.0f}; export it again"
                )
        return None
