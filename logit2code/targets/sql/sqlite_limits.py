"""SQLite's limits on nesting and on columns, which only its own parser can count."""

import sqlite3
from contextlib import closing
from dataclasses import replace

from logit2code.errors import UnsupportedError
from logit2code.targets.sql import forms, syntax
from logit2code.targets.sql.options import SqlOptions

_LIMITS = ("parser stack overflow", "Recursion limit", "tree is too large", "too many columns")
# A model within both of these is far from every limit, and is spared the time.
_SHALLOW, _FEW_PARTS = 3, 100


def check_sqlite_limits(request: SqlOptions) -> None:
    model = request.model
    parts = len(model.inputs) + len(model.all_conditions) + len(model.logits)
    if parts <= _FEW_PARTS and all(logit.depth <= _SHALLOW for logit in model.logits):
        return
    bare = replace(request, table="data", schema=None, where=None, keep=[])
    query = (
        f"SELECT {forms.expression(bare)} FROM data"
        if bare.form == "expression"
        else forms.select(bare)
    )
    names = (request.columns.get(name, name).replace('"', '""') for name in model.by_name)
    columns = ", ".join(f'"{name}"' for name in names)
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute(f"CREATE TABLE data ({columns})")
            connection.execute(f"EXPLAIN {syntax.finished(query)}")
        except sqlite3.Error as error:
            if any(limit in str(error) for limit in _LIMITS):
                raise UnsupportedError(
                    f"The query is past a limit of SQLite {sqlite3.sqlite_version} ({error}); "
                    "simplify the model, choose fewer outputs, or use DuckDB."
                ) from None
