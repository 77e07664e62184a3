import json
import math
import os
import re
import subprocess
from decimal import Decimal
from functools import cache

import numpy as np
import pytest
from models import ZOO, many_levels, mixed, number, plain, weighted, with_interval
from sql_engines import database, engines, on_every_engine, verified
from support import assert_verified, need, need_program

import logit2code as l2c
from logit2code.errors import EngineError
from logit2code.model import build
from logit2code.model.core import Model
from logit2code.targets.sql.dialects import DIALECTS
from logit2code.verification.engines import databases, servers

EXECUTED = databases.EXECUTED
WRITTEN_ONLY = [name for name in DIALECTS if name not in EXECUTED]
FORMS = ["view", "expression", "function", "dbt", "selftest"]
# On the engines that are slowest a query, a few models stand for the rest.
SLOWEST = ("mysql", "trino")
OTHERS = [name for name in EXECUTED if name not in SLOWEST]


@cache
def zoo(name):
    return ZOO[name]()


@on_every_engine
@pytest.mark.parametrize("name", ZOO)
def test_every_kind_of_model(dialect, name):
    verified(zoo(name), dialect, keep=["id"])


@engines(*SLOWEST)
@pytest.mark.parametrize(
    ("form", "name"),
    [("view", "softmax"), ("function", "awkward"), ("function", "carded"), ("selftest", "mixed")],
)
def test_each_form_once(dialect, form, name):
    outputs = ["probability", "prediction"] if name == "carded" else None
    verified(zoo(name), dialect, form=form, outputs=outputs)


@engines(*OTHERS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["awkward", "softmax", "carded"])
def test_every_form(dialect, form, name):
    if (dialect, form) == ("sqlite", "function"):
        with pytest.raises(l2c.UnsupportedError, match="no functions"):
            l2c.to_sql(zoo(name), dialect, form=form)
        return
    options = {"outputs": ["probability", "prediction"]} if name != "carded" else {}
    if form in ("view", "dbt"):
        options |= {"keep": ["id"], "schema": "loans", "where": "t.id > 3 -- recent\nAND 1 = 1"}
    verified(zoo(name), dialect, form=form, **options)


@on_every_engine
def test_logit_and_interval(dialect):
    verified(with_interval(), dialect, outputs=["logit", "interval"])


@on_every_engine
def test_every_numeric_column_type_is_scored_in_double_precision(dialect):
    inputs = [
        number("d", 0, 1e10),
        number("r"),
        number("i", whole=True),
        number("b", 0, 1, whole=True),
    ]
    d, r, i, b = map(build.value, "drib")
    columns = [
        d / 1e10,
        build.fill(r, 0.1234567891234),
        build.apply("divide", i, i + i),
        b,
        r,
        i / 2e9,
        build.product([i, i]) / 4e18,
    ]
    model = Model.assemble(inputs, (0, 1), [weighted(columns)])
    real = float(np.float32(0.7))
    rows = {
        "d": [Decimal("9999999999.99"), Decimal("0.01"), None],
        "r": [real] * 3,
        "i": [2_000_000_000, 7, 7],
        "b": [True, False, True],
    }
    kinds = {
        "d": "DECIMAL(18,2)",
        "r": "FLOAT" if dialect in ("mysql", "mariadb", "spark") else "REAL",
        "i": "INTEGER",
        "b": "BOOLEAN",
    }
    if dialect == "clickhouse":
        kinds = {name: f"Nullable({kind})" for name, kind in kinds.items()}
    stored = rows | {"d": [v and str(v) for v in rows["d"]]} if dialect == "sqlite" else rows
    engine = database(dialect)
    engine.load("typed", {name: (kinds[name], stored[name]) for name in rows})
    _, found = engine.query(l2c.to_sql(model, dialect, "typed").text)
    assert [row[0] for row in found[:2]] == pytest.approx(
        model.predict_proba(rows)[:2, 1], abs=1e-12
    )
    assert found[2] == (None, None)


@on_every_engine
def test_a_misspelled_column_or_one_of_text_gives_no_score(dialect):
    engine, model = database(dialect), l2c.from_coefficients({"age": 0.1})
    engine.load(
        "odd", {"agee": (engine.dialect.double, [1.0]), "words": (engine.dialect.text, ["old"])}
    )
    with pytest.raises(l2c.EngineError):
        engine.query(l2c.to_sql(model, dialect, "odd").text)
    from_text = l2c.to_sql(model, dialect, "odd", columns={"age": "words"}).text
    if dialect in ("sqlite", "postgres", "mysql", "mariadb", "clickhouse"):
        assert engine.query(from_text)[1] == [(None, None)]
    else:
        with pytest.raises(l2c.EngineError):
            engine.query(from_text)


@pytest.mark.parametrize(
    ("dialect", "kind"),
    [
        ("sqlite", "TEXT COLLATE NOCASE"),
        ("duckdb", "VARCHAR COLLATE NOCASE"),
        ("mariadb", "VARCHAR(9) CHARACTER SET latin1"),
    ],
)
def test_levels_match_exactly_whatever_the_collation(dialect, kind):
    model = l2c.from_coefficients({"k=é": 1.0}, levels={"k": ["a", "é"]})
    engine = database(dialect)
    engine.load("cased", {"k": (kind, ["a", "é", "A", "a ", "e"])})
    found = [row[0] for row in engine.query(l2c.to_sql(model, dialect, "cased").text)[1]]
    assert found == [0.5, pytest.approx(0.7310585786300049, abs=1e-12), None, None, None]


def test_an_empty_csv_cell_in_sqlite_is_missing():
    engine, model = database("sqlite"), mixed()
    row = {
        "age": 40,
        "income": "",
        "owner": 1,
        "plan": "gold",
        "city": "",
        "channel": "web",
        "source": "ad",
        "rank": 2,
        "dose": "",
        "member": 1,
    }
    engine.load(
        "imported",
        {name: ("", [value, "" if name == "age" else value]) for name, value in row.items()},
    )
    (scored, _), unscored = engine.query(l2c.to_sql(model, table="imported").text)[1]
    assert scored == pytest.approx(
        model.predict_proba({k: [v] for k, v in row.items()})[0, 1], abs=1e-12
    )
    assert unscored == (None, None)


@engines(*OTHERS)
def test_five_thousand_terms_and_thousands_of_levels(dialect):
    inputs = [number(f"x{index}") for index in range(500)]
    values = [build.value(spec.name) for spec in inputs]
    pairs = [
        build.product([x, values[(at + step) % 500]])
        for at, x in enumerate(values)
        for step in range(9)
    ]
    model = Model.assemble(inputs, (0, 1), [weighted(values + pairs, spread=0.01)])
    engine, rows = (
        database(dialect),
        {spec.name: [math.sin(at), None] for at, spec in enumerate(inputs)},
    )
    engine.load("wide", {name: (engine.dialect.double, column) for name, column in rows.items()})
    (scored, _), unscored = engine.query(l2c.to_sql(model, dialect, "wide").text)[1]
    assert scored == pytest.approx(model.predict_proba(rows)[0, 1], abs=1e-12)
    assert unscored == (None, None)
    verified(many_levels(5_000), dialect)
    verified(many_levels(1_000, prefix="é"), dialect)


@engines(*SLOWEST)
def test_more_levels_than_one_case_can_hold(dialect):
    verified(many_levels(2_000), dialect)


@engines("sqlite", "postgres", "mariadb", "mysql")
def test_one_row_through_the_view_uses_the_index(dialect):
    engine, model = database(dialect), plain()
    columns = {name: (engine.dialect.double, [0.5] * 5_000) for name in model.by_name}
    engine.load("keyed", {"id": ("INTEGER", list(range(5_000))), **columns})
    engine.query("CREATE INDEX by_id ON keyed (id)")
    engine.query("ANALYZE TABLE keyed" if engine.dialect.name == "mysql" else "ANALYZE keyed")
    engine.query(l2c.to_sql(model, dialect, "keyed", ["id"], form="view", name="scored").text)
    explain = "EXPLAIN QUERY PLAN" if dialect == "sqlite" else "EXPLAIN"
    plan = str(engine.query(f"{explain} SELECT * FROM scored WHERE id = 7")[1])
    assert "by_id" in plan
    assert "Seq Scan" not in plan and "scan on t " not in plan
    assert len(engine.query("SELECT * FROM scored WHERE id = 7")[1]) == 1


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_schema_filter_mapping_and_a_kept_column_named_like_an_output(dialect):
    engine, model = database(dialect), l2c.from_coefficients({"z": 1.0})
    engine.query("CREATE SCHEMA risk")
    engine.query(
        "CREATE TABLE risk.sums AS "
        'SELECT * FROM (VALUES (1, 0.0), (2, 5.0)) AS v (probability, "Z z")'
    )
    export = l2c.to_sql(
        model, dialect, "risk.sums", "probability", where="t.probability < 2", columns={"z": "Z z"}
    )
    assert engine.query(export.text) == (
        ["input_probability", "probability", "prediction"],
        [(1, 0.5, 0)],
    )
    assert "input_probability" in export.notes[0]


def test_the_self_test_returns_the_rows_that_disagree():
    export = l2c.to_sql(l2c.from_coefficients({"x": 0.75}), form="selftest")
    assert database("sqlite").query(export.text)[1] == []
    names, rows = database("sqlite").query(export.text.replace("0.75 *", "0.7500001 *"))
    assert len(rows) > 20
    assert {"probe", "probability", "expected_probability"} <= set(names)


@pytest.mark.parametrize("dialect", WRITTEN_ONLY)
@pytest.mark.parametrize(
    "name",
    [
        *("mixed", "curved", "steep", "carded", "awkward"),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("softmax", "ovr")),
    ],
)
def test_dialects_that_cannot_be_run_parse_and_say_so(dialect, name):
    sqlglot = need("sqlglot")
    model, read = zoo(name), {"sqlserver": "tsql"}.get(dialect, dialect)
    renamed = {key: f"c{at}" for at, key in enumerate(model.by_name) if '"' in key}
    for form in ("select", "view", "selftest", "expression"):
        text = l2c.to_sql(model, dialect, form=form, columns=renamed).text
        *_, tree = sqlglot.parse(
            f"SELECT\n{text} FROM data" if form == "expression" else text, read
        )
        columns = {column.name.lower() for column in tree.find_all(sqlglot.exp.Column)}
        assert {renamed.get(key, key).lower() for key in model.by_name} <= columns
    report = l2c.verify(l2c.to_sql(model, dialect, columns=renamed))
    assert not report.ok
    assert "not run" in str(report)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "sqlserver", "databricks"])
def test_functions_that_cannot_be_run_parse(dialect):
    sqlglot = need("sqlglot")
    text = l2c.to_sql(mixed(), dialect, form="function").text
    tree = sqlglot.parse(text, {"sqlserver": "tsql"}.get(dialect, dialect))[-1]
    assert isinstance(tree, sqlglot.exp.Create)
    assert tree.kind == "FUNCTION"


@pytest.mark.parametrize("dialect", ["postgres", "mariadb"])
def test_the_users_own_server_is_only_read(dialect):
    engine, model = database(dialect), zoo("awkward")
    if dialect == "postgres":
        address = (
            f"postgresql://{servers.USER}:s3cret@/postgres?host={servers.postgres_socket_folder()}"
        )
    else:
        engine.query("CREATE USER IF NOT EXISTS reader@localhost IDENTIFIED BY 's3cret'")
        engine.query("GRANT ALL ON scratch.* TO reader@localhost")
        address = f"mysql://reader:s3cret@localhost/scratch?unix_socket={servers.mariadb_socket()}"
    for form in ("select", "view", "expression", "selftest"):
        report = assert_verified(l2c.to_sql(model, dialect, "no.such", form=form), engine=address)
        assert "s3cret" not in repr(report)
    with pytest.raises(l2c.EngineError, match=r"(?i)read.only"):
        databases.users_database(address).query("CREATE TABLE made (x INTEGER)")
    for broken in (
        address.replace("/postgres?", "/nowhere?").replace("/scratch?", "/nowhere?"),
        address.replace("s3cret@", "s3cret%zz@"),
    ):
        with pytest.raises(l2c.Error) as caught:
            l2c.verify(l2c.to_sql(model, dialect), engine=broken)
        assert "s3cret" not in str(caught.value)


def test_the_dbt_model_runs_in_dbt(tmp_path):
    dbt, duckdb = need_program("dbt"), need("duckdb")
    model = l2c.from_coefficients(
        {"{{ x }}": 0.5, "k={% raw %}": 1.0}, levels={"k": ["{#", "{% raw %}"]}
    )
    (tmp_path / "models").mkdir()
    rows = """
        select * from (values (1, 2.0, '{{ '{' }}#'), (2, 0.0, '{{ '{' }}% raw %}'))
        as v (id, "{{ '{{' }} x }}", k)
    """
    (tmp_path / "models" / "loans.sql").write_text(rows)
    l2c.to_sql(model, "duckdb", "loans", ["id"], form="dbt").write(tmp_path / "models")
    project = {"name": "trial", "profile": "trial", "flags": {"send_anonymous_usage_stats": False}}
    profile = {
        "trial": {"target": "dev", "outputs": {"dev": {"type": "duckdb", "path": "trial.duckdb"}}}
    }
    (tmp_path / "dbt_project.yml").write_text(json.dumps(project))
    (tmp_path / "profiles.yml").write_text(json.dumps(profile))
    done = subprocess.run(
        [dbt, "run"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"DO_NOT_TRACK": "1"},
        check=False,
    )
    assert done.returncode == 0, done.stdout
    with duckdb.connect(tmp_path / "trial.duckdb") as connection:
        found = connection.execute("SELECT probability FROM score ORDER BY id").fetchall()
    assert found == [(pytest.approx(0.7310585786300049, abs=1e-12),)] * 2


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ({"a": 1, "A": 2}, {}, "would be one column"),
        ({"x" * 64: 1}, {"dialect": "postgres"}, "cannot have a column"),
        ({"a": 1}, {"dialect": "access"}, "no SQL dialect"),
        ({"a": 1}, {"form": "table"}, "no SQL form"),
        ({"a": 1}, {"outputs": ["odds"]}, "not known"),
        ({"a": 1}, {"outputs": ["points"]}, "scorecard"),
        ({"a": 1}, {"outputs": ["interval"]}, "standard errors"),
        ({"a": 1}, {"columns": {"b": "c"}}, "not an input"),
        ({"a": 1}, {"types": {"b": "text"}}, "not an input"),
        ({"a": 1}, {"dialect": "postgres", "types": {"a": "date"}}, "of type 'date'"),
        ({"a": 1}, {"dialect": "duckdb", "strict": True}, "Only SQLite"),
        ({"a": 1}, {"strict": True}, "give their `types`"),
        ({f"x{i}": 1 for i in range(128)}, {"dialect": "trino", "form": "function"}, "that long"),
        (
            {f"x{i}": 1 for i in range(257)},
            {"dialect": "bigquery", "form": "function"},
            "that long",
        ),
        ({"a": 1}, {"form": "expression", "keep": ["id"]}, "reads no table"),
    ],
)
def test_bad_requests(terms, options, message):
    with pytest.raises(l2c.Error, match=message):
        l2c.to_sql(l2c.from_coefficients(terms), **options)


@pytest.mark.parametrize("dialect", WRITTEN_ONLY)
def test_the_logarithm_is_natural_in_dialects_that_cannot_be_run(dialect):
    text = l2c.to_sql(l2c.from_coefficients({"log(x)": 1}), dialect).text
    # LOG is base 10 on Redshift, and natural on SQL Server, which has no LN.
    assert re.findall(r"\b(?:LOG|LN)\w*(?=\()", text) == ["LOG" if dialect == "sqlserver" else "LN"]


@engines("trino")
def test_trino_is_not_used_before_it_has_found_its_own_node(dialect, monkeypatch):
    database(dialect)
    load, refusals = databases.Trino._load, ["NO_NODES_AVAILABLE"] * 2

    def starting(self, table, columns):
        if refusals:
            raise EngineError(refusals.pop())
        load(self, table, columns)

    monkeypatch.setattr(databases.Trino, "_load", starting)
    engine = databases.Trino()
    engine.load("first", {"x": ("INTEGER", [7])})
    assert engine.query("SELECT x FROM first")[1] == [(7,)]
