"""Exported SQL, in each of its forms, on a scratch database or on the user's own server."""

import math
import re
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from jinja2.sandbox import SandboxedEnvironment

from logit2code.errors import EngineError, EngineMissingError, Error
from logit2code.model.check_rows import Rows
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.targets.export import Export
from logit2code.targets.sql import forms, functions, syntax
from logit2code.targets.sql.column_types import can_hold
from logit2code.targets.sql.dialects import find_dialect
from logit2code.targets.sql.options import SqlOptions
from logit2code.targets.sql.selftest import can_write, selftest_rows
from logit2code.verification.compare import Answers
from logit2code.verification.engines.base import Runner, by_output, has_its_type, recorded
from logit2code.verification.engines.databases import (
    EXECUTED,
    SCRATCH_LOCK,
    Result,
    local_database,
    users_database,
)
from logit2code.verification.engines.sql_audit import check_audit

_INLINE_ROWS = 200  # a read-only server gets its rows inside the query


class SqlRunner(Runner):
    def __init__(self, export: Export, engine: str | None) -> None:
        super().__init__(export)
        self._request = request = recorded(SqlOptions, export)
        if engine and "://" in engine:
            self._database = users_database(engine)
            self.most_cells = 100_000
        else:
            named = str(engine).lower()
            named = named if named in EXECUTED else find_dialect(engine or request.dialect).name
            with SCRATCH_LOCK:
                self._database = local_database(named)
        self.name = self._database.name
        self._dialect = self._database.dialect
        # Databricks runs Spark's SQL; any other dialect means something else on another engine.
        if (self._dialect.name, request.rules.name) not in {
            (request.rules.name,) * 2,
            ("spark", "databricks"),
        }:
            raise Error(
                f"The SQL is for {request.rules.name}, not {self.name}; export it for that."
            )
        if self._database.read_only and request.form == "function":
            raise EngineMissingError("a function cannot be made on a server that is only read")

    def snap(self, spec: Input, value: Any) -> Any:
        kind = self._request.kinds.get(spec.name)
        if not isinstance(value, float) or not math.isfinite(value):
            return value
        return {"money": round(value, 2), "boolean": float(value >= 0.5)}.get(kind or "", value)

    def can_represent(self, spec: Input, value: Any) -> bool:
        if not can_hold(self._request.kinds.get(spec.name, "unknown"), spec, value):
            return False
        if self._database.read_only:
            return can_write(self._dialect, spec, value)
        if self._dialect.name == "sqlite":
            return isinstance(value, str) or has_its_type(spec, value)
        storable = self._dialect.nan or not isinstance(value, float) or math.isfinite(value)
        return has_its_type(spec, value) and bool(storable) and "\0" not in str(value)

    def self_test(self) -> int | None:
        if self._request.form == "audit":
            return self._check_audit()
        if self._request.form != "selftest":
            return None
        with SCRATCH_LOCK:
            names, wrong = self._database.query(self.export.text)
        if wrong:
            raise EngineError(
                f"{len(wrong)} rows disagree, such as {dict(zip(names, wrong[0], strict=True))}"
            )
        return len(next(iter(selftest_rows(self._request).values())))

    def _check_audit(self) -> int:
        if self._database.read_only:
            raise EngineMissingError("an audit query needs a scratch table; leave the address out")
        rows, places = self.representable(self.test_rows())
        check_audit(self.model, Table(rows), self._result(rows)[1])
        return len(places)

    def run(self, rows: Rows, folder: Path) -> Answers:
        request, (names, table) = self._request, self._result(rows)
        outputs = [name for found in request.output_columns.values() for name in found]
        if request.form not in ("expression", "function"):
            if names != [*request.kept.values(), *outputs]:
                raise EngineError(f"it gave the columns {names}")
            for place, column in enumerate(request.kept):
                kept = [row[place] for row in table]
                if column in self._numbered() and kept != list(range(len(table))):
                    raise EngineError(f"it changed the kept column {column!r}")
        return by_output(request.output_columns, [row[len(request.kept) :] for row in table])

    def _numbered(self) -> list[str]:
        """The kept columns that are no inputs, which hold each row's number."""
        request = self._request
        inputs = set(map(request.key, request.column_of.values()))
        return [column for column in request.kept if request.key(column) not in inputs]

    def _result(self, rows: Rows) -> Result:
        request = self._request
        count = len(next(iter(rows.values())))
        columns = {
            request.column_of[name]: [float(v) if isinstance(v, bool) else v for v in values]
            for name, values in rows.items()
        }
        text = {request.column_of[spec.name] for spec in self.model.inputs if spec.is_text}
        for name, kind in request.kinds.items():
            if kind in ("text", "padded") and (column := request.column_of[name]) not in text:
                columns[column] = [None if v is None else str(v) for v in columns[column]]
                text.add(column)
        columns |= {column: list(map(float, range(count))) for column in self._numbered()}
        if self._database.read_only:
            return self._run_inline(columns, text, count)
        kinds = {c: self._dialect.text if c in text else self._dialect.double for c in columns}
        typed = {column: (kinds[column], values) for column, values in columns.items()}
        with SCRATCH_LOCK:
            self._database.load(request.table_parts[-1], typed)
            return self._run_on_table()

    def _statement(self, source: str) -> str:
        """The file as it is, but reading `source`, and without a filter, which needs real rows."""
        request, text = self._request, self.export.text
        if request.form == "dbt":
            try:
                template = SandboxedEnvironment().from_string(text)
                text = template.render(ref=lambda *_: source, source=lambda *_: source)
            except TemplateError as error:
                raise EngineError(f"the dbt model does not render: {error}") from error
        elif request.form in ("select", "view", "audit"):
            reading = syntax.finished(f"FROM {request.table_text} AS t")
            if reading not in text:
                raise EngineError(f"it does not read the table {request.table!r}")
            text = text.replace(reading, f"FROM {source} AS t")
        if request.where:
            text = re.sub(rf"WHERE \(\s*{re.escape(request.where)}\s*\)", "", text, count=1)
        if request.form == "expression":
            alias = self._database.quote(request.table_parts[-1])
            return f"SELECT\n{text}\nFROM {source} AS {alias}"
        return text

    def _run_on_table(self) -> Result:
        request, database = self._request, self._database
        table = database.quote(request.table_parts[-1])
        statement = self._statement(table)
        if request.form == "view":
            view = database.quote("logit2code_view")
            heading = syntax.finished(forms.view_heading(request))
            database.query(statement.replace(heading, f"{self._dialect.create_view} {view} AS", 1))
            try:
                return database.query(f"SELECT * FROM {view}")
            finally:
                database.query(f"DROP VIEW {view}")
        if request.form == "function":
            return self._call_functions(statement, table)
        return database.query(statement)

    def _call_functions(self, text: str, table: str) -> Result:
        request, database = self._request, self._database
        arguments = ", ".join(f"t.{database.quote(c)}" for c in request.column_of.values())
        names = functions.function_names(request)
        guard = self._dialect.function_guard
        made = [functions.marker_name(request)] * (guard == "marker") + names
        statements = text.split(self._dialect.statement_break)
        each = 2 if self._dialect.function_comment else 1
        if len(statements) != each * len(names) + (guard != "create"):
            raise EngineError(f"it does not define {len(names)} functions")
        # The scratch database has none of the user's schemas.
        bare = {name: name.rpartition(".")[2] for name in made}
        try:
            for statement in statements:
                for name, short in bare.items():
                    statement = statement.replace(f" {name}", f" {short}", 1)
                database.query(statement)
            calls = ", ".join(f"{name}({arguments})" for name in map(bare.get, names))
            return database.query(f"SELECT {calls} FROM {table} AS t")
        finally:
            for short in bare.values():
                database.drop_function(short)

    def _run_inline(self, columns: dict[str, list[Any]], text: set[str], count: int) -> Result:
        names: list[str] = []
        table: list[tuple[Any, ...]] = []
        heading = syntax.finished(forms.view_heading(self._request))
        for start in range(0, count, _INLINE_ROWS):
            batch = {name: values[start : start + _INLINE_ROWS] for name, values in columns.items()}
            source = syntax.finished(f"({syntax.inline_rows(self._dialect, batch, text)})")
            names, found = self._database.query(self._statement(source).replace(heading, "", 1))
            table += found
        return names, table
