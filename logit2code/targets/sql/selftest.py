"""A query that carries its own rows and expected scores, and returns those that disagree."""

import math
from typing import Any

import numpy as np

from logit2code.model.check_rows import Rows, check_rows, thinned
from logit2code.model.inputs import Input
from logit2code.model.outputs import reference
from logit2code.targets.identifiers import Identifiers
from logit2code.targets.rendering import render_part
from logit2code.targets.sql import syntax
from logit2code.targets.sql.column_types import can_hold
from logit2code.targets.sql.dialects import Dialect
from logit2code.targets.sql.forms import output_names, table_query
from logit2code.targets.sql.layers import with_clause
from logit2code.targets.sql.options import SqlOptions

_MOST_ROWS = 200  # SQLite joins at most 500 SELECTs
_MOST_CELLS = 20_000
_LONGEST_TEXT = 100_000
_TOLERANCE = 1e-12


def can_write(dialect: Dialect, spec: Input, value: Any) -> bool:
    """Whether a value can stand in `syntax.inline_rows`."""
    if not can_hold("unknown", spec, value):
        return False
    if value is None or isinstance(value, str):
        lost = (value == "" and dialect.empty_is_null) or len(value or "") > _LONGEST_TEXT
        return value is None or (spec.is_text and "\0" not in value and not lost)
    return not spec.is_text and not math.isinf(value)


def selftest_rows(request: SqlOptions) -> Rows:
    model = request.model
    rows = check_rows(model, ordinary=30)
    usable = [[can_write(request.rules, s, value) for value in rows[s.name]] for s in model.inputs]
    most = min(_MOST_ROWS, max(_MOST_CELLS // len(model.inputs), 10))
    return thinned(model, rows, np.logical_and.reduce(usable), _TOLERANCE, most)


def selftest(request: SqlOptions) -> str:
    dialect, model, rows = request.rules, request.model, selftest_rows(request)
    columns = {request.column_of[name]: values for name, values in rows.items()}
    text = {request.column_of[spec.name] for spec in model.inputs if spec.is_text}
    identifiers = Identifiers([*columns, *output_names(request)], key=str.casefold)
    number = identifiers.one("probe")
    added: dict[str, list[Any]] = {number: list(range(1, len(rows[model.inputs[0].name]) + 1))}
    tests = []
    names = iter(output_names(request))
    for output, found in request.output_columns.items():
        expected = reference(model, rows, output)
        for place, column in enumerate(found):
            key = identifiers.one(f"expected_{column}")
            values = added[key] = [None if v != v else v for v in expected[:, place].tolist()]
            actual, wanted = f"r.{next(names)}", f"r.{syntax.name(dialect, key)}"
            if any(isinstance(value, str) for value in values) or output == "reasons":
                text.add(key)
                agrees = f"{actual} = {wanted}"
            elif output == "prediction":
                labels = [(syntax.label(dialect, c), float(c)) for c in model.classes]
                agrees = " OR ".join(f"({actual} = {c} AND {wanted} = {n!r})" for c, n in labels)
            else:
                limit = syntax.number(dialect, _TOLERANCE)
                if output in ("logit", "points", "contributions"):
                    limit += f" * (100 + ABS({wanted}))"
                agrees = f"ABS({actual} - {wanted}) <= {limit}"
            tests.append((agrees, f"{actual} IS NULL AND {wanted} IS NULL"))
    probes, results = identifiers.one("probes"), identifiers.one("results")
    # Redshift runs a query that reads no table on its leader node, which scores no real rows.
    stored = f"logit2code_test_{model.fingerprint}" if dialect.name == "redshift" else None
    subqueries, last = table_query(request, stored or probes, {name: name for name in added})
    rows_query = syntax.inline_rows(dialect, added | columns, text)
    wrong = render_part(
        "sql/selftest.sql.j2", results=results, alias=dialect.table_alias, tests=tests
    )
    if stored:
        statements = [
            f"DROP TABLE IF EXISTS {stored}",
            f"CREATE TEMP TABLE {stored} AS\n{rows_query}",
        ]
        statements.append(with_clause({**subqueries, results: last}, wrong))
        return dialect.statement_break.join(statements)
    return with_clause({probes: rows_query, **subqueries, results: last}, wrong)
