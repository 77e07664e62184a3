"""`score.sql`."""

from collections.abc import Callable, Mapping, Sequence

from logit2code.model.core import Model, require_model
from logit2code.targets.export import Export, changed_options
from logit2code.targets.header import header_lines, quoted
from logit2code.targets.rendering import render
from logit2code.targets.sql import forms, syntax
from logit2code.targets.sql.audit import audit
from logit2code.targets.sql.functions import function
from logit2code.targets.sql.options import SqlOptions
from logit2code.targets.sql.query_builder import is_relative
from logit2code.targets.sql.selftest import selftest
from logit2code.targets.sql.sqlite_limits import check_sqlite_limits

FILE = "score.sql"
_CLICKHOUSE_QUERY_BYTES = 262_144

_FORMS: dict[str, Callable[[SqlOptions], str]] = {
    "select": forms.select,
    "view": forms.view,
    "expression": forms.expression,
    "function": function,
    "dbt": forms.dbt,
    "selftest": selftest,
    "audit": audit,
}


def to_sql(
    model: Model,
    dialect: str = "sqlite",
    table: str = "data",
    keep: str | Sequence[str] = (),
    outputs: str | Sequence[str] | None = None,
    *,
    form: str = "select",
    name: str = "score",
    where: str | None = None,
    columns: Mapping[str, str] | None = None,
    schema: str | None = None,
    types: Mapping[str, str] | None = None,
    strict: bool = False,
    keep_case: bool = False,
) -> Export:
    """Export SQL that scores the rows of a table. docs/sql.md has the details.

    Args:
        model: The model to export.
        dialect: The engine, such as "sqlite", "duckdb", "postgres" or "mysql".
        table: The table to score, such as "loans" or "risk.loans". Its alias is `t`.
        keep: Columns to return beside the scores, such as an id.
        outputs: Any of "probability", "prediction", "logit", "interval", "points", "reasons",
            "contributions" and "fingerprint". The default is the first two, and for a scorecard
            also points and reasons.
        form: "select", "view", "expression", "function", "dbt", "audit" or "selftest".
        name: The name of the view or function.
        where: A filter on the rows. It is SQL, and is written exactly as given.
        columns: The table's own column name, by input.
        schema: The table's schema. If it is given, a dot in `table` is part of the name.
        types: The declared type of the column, by input.
        strict: With `types`, says that the table is one of SQLite's STRICT tables.
        keep_case: Says that a Snowflake or Oracle table was created with quoted names.
    """
    require_model(model)
    chosen = None if outputs is None else _listed(outputs)
    request = SqlOptions(
        model,
        dialect,
        table,
        _listed(keep),
        chosen,
        form,
        name,
        where,
        dict(columns or {}),
        schema,
        dict(types or {}),
        strict,
        keep_case,
    )
    options = {"dialect": ""} | changed_options(request) | {"dialect": request.rules.name}
    remarks = {key: f" in {quoted(column)}" for key, column in request.columns.items()}
    body = _FORMS[form](request)
    if request.rules.name == "sqlite":
        check_sqlite_limits(request)
    header = header_lines(model, options, remarks)
    if request.rules.name == "oracle":  # SQL*Plus would ask for a variable
        header = [line.replace("&", "\\u0026") for line in header]
    text = render(
        "sql/score.sql.j2",
        header=header,
        form=form,
        relative=is_relative(model, request.output_columns),
        body=body,
    )
    notes = [
        f"The kept column {column!r} is named {renamed!r} in the result, as an output has its name."
        for column, renamed in request.kept.items()
        if renamed != column
    ]
    if request.rules.name == "clickhouse" and len(text.encode()) > _CLICKHOUSE_QUERY_BYTES:
        notes.append("Raise ClickHouse's max_query_size and max_ast_elements for this query.")
    if request.rules.name == "oracle" and "&" in body:
        notes.append("A name holds &, so in SQL*Plus run SET DEFINE OFF first.")
    return Export.sealed(model, "sql", {FILE: syntax.finished(text)}, options, notes)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
