"""Queries on tables with the column types that are really declared, with and without `types`."""

import math
from dataclasses import replace

import numpy as np
import pytest
from models import ZOO, all_levels, number, plain, weighted, with_interval
from sql_engines import database, engines, on_every_engine, verified

import logit2code as l2c
from logit2code.model import build
from logit2code.model.core import Model
from logit2code.model.inputs import Input

_MYSQL = {
    "number": "TINYINT; INT UNSIGNED; BIGINT; DECIMAL(10,2); FLOAT; DOUBLE; VARCHAR(9); CHAR(9); "
    "TEXT; ENUM('7','3')",
    "flag": "BOOLEAN; BIT(1); ENUM('0','1'); CHAR(1)",
    "level": "CHAR(20); VARCHAR(20); TEXT; ENUM('gold','basic'); NCHAR(9)",
}
TYPES = {
    "sqlite": {
        "number": "INTEGER; REAL; NUMERIC(10,2); TEXT; VARCHAR(9); BLOB",
        "flag": "BOOLEAN; INTEGER; TEXT",
        "level": "CHAR(20); VARCHAR(20); TEXT COLLATE NOCASE",
    },
    "duckdb": {
        "number": "UTINYINT; BIGINT; HUGEINT; DECIMAL(10,2); FLOAT; DOUBLE; VARCHAR; ENUM('7','3')",
        "flag": "BOOLEAN; INTEGER; ENUM('0','1')",
        "level": "CHAR(20); VARCHAR; ENUM('gold','basic')",
    },
    "postgres": {
        "number": "smallint; bigint; numeric(10,2); numeric; real; double precision; money; text; "
        "character varying(9); character(9)",
        "flag": "boolean; integer; bit(1); character(1); text",
        "level": "character(20); character varying(20); text; name",
    },
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "clickhouse": {
        "number": "UInt8; Int64; Decimal(10,2); Float32; Nullable(Float64); String; "
        "Enum8('7'=1,'3'=2)",
        "flag": "Bool; UInt8; Enum8('0'=1,'1'=2)",
        "level": "FixedString(20); String; LowCardinality(String); Enum8('gold'=1,'basic'=2)",
    },
    "spark": {
        "number": "TINYINT; BIGINT; DECIMAL(10,2); FLOAT; DOUBLE; STRING; CHAR(9)",
        "flag": "BOOLEAN; INT",
        "level": "CHAR(20); VARCHAR(20); STRING",
    },
    "trino": {
        "number": "tinyint; bigint; decimal(10,2); real; double; varchar(9); char(9)",
        "flag": "boolean; integer",
        "level": "char(20); varchar(20); varchar",
    },
}
VALUES = {"number": [3, 7], "flag": [0, 1], "level": ["gold", "basic"]}
# Without `types` these are an error or have no score, and are never scored wrongly.
NEED_TYPES = {"postgres": {"money"}, "sqlite": {"TEXT", "VARCHAR(9)", "BLOB"}, "trino": {"char(9)"}}


def make_table(engine, columns):
    """`columns` maps a name to its type and values. Each value is written as text."""
    dialect = engine.dialect.name

    def cell(kind, value):
        if value is None:
            return "NULL"
        if dialect == "mysql" and kind == "BIT(1)":
            return str(value)
        return f"CAST('{value}' AS {kind})" if dialect in ("spark", "trino") else f"'{value}'"

    listed = ", ".join(f"{name} {kind}" for name, (kind, _) in columns.items())
    rows = zip(*([cell(kind, v) for v in values] for kind, values in columns.values()), strict=True)
    ending = {"clickhouse": " ENGINE = Memory", "spark": " USING parquet"}.get(dialect, "")
    engine.query("DROP TABLE IF EXISTS declared")
    engine.query(f"CREATE TABLE declared (id INTEGER, {listed}){ending}")
    values = ", ".join(f"({at}, {', '.join(row)})" for at, row in enumerate(rows))
    engine.query(f"INSERT INTO declared VALUES {values}")


def scores(engine, model, output="probability", **options):
    export = l2c.to_sql(model, engine.dialect.name, "declared", "id", output, **options)
    return [row[1] for row in sorted(engine.query(export.text)[1])]


def expected(model, rows):
    found = model.predict_proba(rows)[:, 1]
    return [None if math.isnan(p) else pytest.approx(p, abs=1e-12) for p in found]


def model_of(inputs):
    def terms(spec):
        value = build.value(spec.name)
        return all_levels(spec) if spec.levels else [build.fill(value, 0.5) / 9]

    return Model.assemble(inputs, (0, 1), [weighted([t for spec in inputs for t in terms(spec)])])


def matrix(dialect, left_out=()):
    inputs, columns = [], {}
    for role, kinds in TYPES[dialect].items():
        for at, kind in enumerate(k for k in kinds.split("; ") if k not in left_out):
            name = f"{role}_{at}"
            columns[name] = kind, VALUES[role]
            if role == "level":
                inputs.append(Input(name, ("basic", "gold"), unseen_ok=True))
            else:
                high = 1 if role == "flag" else 9
                inputs.append(number(name, 0, high, whole=True, missing_ok=bool(at % 2)))
    return model_of(inputs), columns


@on_every_engine
@pytest.mark.parametrize("told", [True, False])
def test_declared_types(dialect, told):
    engine = database(dialect)
    model, columns = matrix(dialect, () if told else NEED_TYPES.get(dialect, ()))
    make_table(engine, columns)
    types = {name: kind for name, (kind, _) in columns.items() if told}
    rows = {name: values for name, (_, values) in columns.items()}
    assert scores(engine, model, types=types) == expected(model, rows)


@on_every_engine
def test_a_boolean_or_a_number_is_no_unseen_level(dialect):
    engine, model = database(dialect), model_of([Input("plan", ("no", "yes"), unseen_ok=True)])
    make_table(engine, {"plan": ("VARCHAR(9)", ["maybe"])})
    assert scores(engine, model) == expected(model, {"plan": ["maybe"]}) != [None]
    for kind in ("BOOLEAN", "INTEGER", "DECIMAL(10,2)"):
        make_table(engine, {"plan": (kind, [1])})
        assert scores(engine, model) == [None], kind


@engines("duckdb", "postgres", "mariadb", "mysql", "clickhouse", "spark", "trino")
def test_a_date_matches_only_levels_that_are_spelled_as_it_is(dialect):
    engine, days = database(dialect), ["2013-05-01", "2013-05-02"]
    make_table(engine, {"day": ("DATE", days[:1])})
    spelled = model_of([Input("day", tuple(days), unseen_ok=True)])
    assert scores(engine, spelled) == expected(spelled, {"day": days[:1]})
    other = model_of([Input("day", ("5/1/2013", "5/2/2013"), unseen_ok=True)])
    assert scores(engine, other) == [None]
    with pytest.raises(l2c.UnsupportedError, match="of type 'DATE'"):
        scores(engine, other, types={"day": "DATE"})


@engines("mariadb", "mysql")
def test_bytes_are_still_levels(dialect):
    engine, model = database(dialect), model_of([Input("plan", ("no", "yes"), unseen_ok=True)])
    make_table(engine, {"plan": ("VARBINARY(9)", ["maybe", "yes"])})
    assert scores(engine, model) == expected(model, {"plan": ["maybe", "yes"]})


@engines("mariadb", "mysql")
def test_a_function_reads_the_text_of_an_enum(dialect):
    engine, (model, columns) = database(dialect), matrix(dialect)
    make_table(engine, columns)
    engine.query(l2c.to_sql(model, dialect, form="function", name="of_enums").text)
    found = engine.query(f"SELECT of_enums({', '.join(columns)}) FROM declared ORDER BY id")[1]
    assert [p for (p,) in found] == expected(model, {n: v for n, (_, v) in columns.items()})


@on_every_engine
def test_numbers_held_as_text(dialect):
    engine = database(dialect)
    cells = {" 2.5 ": 2.5, "-1e2": -100, "+.5": 0.5, "007": 7}
    cells |= dict.fromkeys([" ", "", "NA", "n/a", "NaN", None])
    cells |= dict.fromkeys(
        ["old", "12abc", "1,5", "1e999", "inf", "t", "ná", "-", "0x1F"], math.inf
    )
    kind = "Nullable(String)" if dialect == "clickhouse" else "VARCHAR(20)"
    make_table(engine, {"x": (kind, list(cells))})
    for missing_ok in (True, False):
        model = model_of([number("x", missing_ok=missing_ok)])
        right = expected(model, {"x": list(cells.values())})
        assert scores(engine, model, types={"x": kind}) == right
        if engine.dialect.holds_numbers:
            assert scores(engine, model) == right


@engines("postgres", "mariadb", "mysql", "spark", "trino")
@pytest.mark.parametrize("width", [0, 8])
def test_padding_counts_only_where_the_column_has_none_of_its_own(dialect, width):
    engine = database(dialect)
    levels = ["basic".ljust(width), "gold".ljust(width)]
    model, cells = model_of([Input("k", tuple(levels))]), [*levels, "gold "]
    make_table(engine, {"fixed": ("CHAR(8)", cells), "free": ("VARCHAR(8)", cells)})
    for column, kind, last in (("fixed", "char(8)", levels[1]), ("free", "varchar(8)", "gold ")):
        for types in ({}, {"k": kind}):
            found = scores(engine, model, columns={"k": column}, types=types)
            assert found == expected(model, {"k": [*levels, last]})
    if dialect == "spark":
        engine.query(l2c.to_sql(model, dialect, form="function", name=f"padded_{width}").text)
        found = engine.query(f"SELECT padded_{width}(fixed) FROM declared ORDER BY id")[1]
        assert [p for (p,) in found] == expected(model, {"k": [*levels, levels[1]]})


def test_a_strict_table_needs_no_guard_against_text():
    engine, model = database("sqlite"), model_of([number(name, missing_ok=True) for name in "abc"])
    engine.query("DROP TABLE IF EXISTS declared")
    engine.query("CREATE TABLE declared (id INT, a REAL, b INTEGER, c ANY) STRICT")
    engine.query(
        "INSERT INTO declared VALUES (0, 1.5, NULL, '2'), (1, 9e999, 1, 1), (2, 1, 1, 'x')"
    )
    options = {"types": {"a": "REAL", "b": "INTEGER", "c": "ANY"}, "strict": True}
    rows = {"a": [1.5, math.inf, 1], "b": [None, 1, 1], "c": [2, 1, math.inf]}
    assert scores(engine, model, **options) == expected(model, rows)
    assert "MAX(" not in l2c.to_sql(model, **options).text


@engines("sqlite", "duckdb", "postgres", "mariadb")
def test_a_query_with_types_can_be_verified(dialect):
    kinds = ["varchar(9)", "money", "boolean", "character(9)", "text", "char(4)", "text", "text"]
    model = ZOO["mixed"]()
    types = dict(zip(model.by_name, kinds, strict=False))
    verified(model, dialect, types=types)
    if dialect != "sqlite":
        verified(model, dialect, types=types, form="function", name="risk.typed")


OVERFLOWING = {
    "sum": lambda: l2c.from_coefficients({"a": 40, "b": 0.75}, intercept=-3),
    "product": lambda: l2c.from_coefficients({"a*b": 4, "a^3": 0.1}),
    "classes": lambda: plain(2, classes=3),
    "interval": with_interval,
}


@engines("postgres", "mariadb", "mysql", "duckdb")
@pytest.mark.parametrize("name", OVERFLOWING)
def test_a_row_that_overflows_does_not_stop_the_others(dialect, name):
    engine, model = database(dialect), OVERFLOWING[name]()
    values = [0.25, 1e30, 1.7e308, -1.7e308, 1e200, 1e-200]
    rows = {s.name: [s.levels[0]] * 6 if s.levels else values for s in model.inputs}
    kinds = {
        s.name: engine.dialect.text if s.levels else engine.dialect.double for s in model.inputs
    }
    engine.load("huge", {n: (kinds[n], column) for n, column in rows.items()})
    outputs = ["probability", "prediction", "interval" if name == "interval" else "logit"]
    found = engine.query(l2c.to_sql(model, dialect, "huge", outputs=outputs).text)[1]
    right = model.predict_proba(rows)[:, -len(model.logits)]
    for at, (row, probability) in enumerate(zip(found, right, strict=True)):
        assert row[0] == pytest.approx(probability, abs=1e-12) or (at > 1 and row[0] is None)


@engines("postgres", "mariadb")
def test_a_divided_sum_keeps_its_ties_and_its_logit(dialect):
    engine, model = database(dialect), l2c.from_coefficients({"x": 3.5}, intercept=-7)
    make_table(engine, {"x": ("INTEGER", [1, 2, 3])})
    assert scores(engine, model, "logit") == [-3.5, 0, 3.5]
    assert scores(engine, replace(model, threshold=0.9), "prediction") == [0, 0, 1]
    assert scores(engine, model, "prediction") == [0, 0, 1]


def binned_card(**options):
    """The inputs are alike, so that shortfalls often tie."""
    inputs = [number(f"x{at}", 0, 4, missing_ok=at > 1) for at in range(4)]
    inputs += [Input("home", ("own", "rent"), missing_ok=True, unseen_ok=True)]
    tables = [build.indicators(build.value(spec.name), [1, 2, 3]) for spec in inputs[:4]]
    bins = [bin for table in tables for bin in table] + all_levels(inputs[4])
    weights = np.resize([0.0, 0.3, 0.7, -0.2], len(bins))
    logit = sum(
        (b * w for b, w in zip(bins, weights, strict=True)),
        build.is_missing(build.value("x3")) * -0.9,
    )
    return l2c.scorecard(Model.assemble(inputs, (0, 1), [logit - 1]), adverse=1, **options)


@on_every_engine
@pytest.mark.parametrize("options", [{"whole": True}, {"cutoff": 500, "reason_count": 5}])
def test_the_points_and_reasons_of_a_card_of_bins(dialect, options):
    card = binned_card(**options)
    verified(card, dialect)
    assert "card_total" not in l2c.to_sql(card, dialect).text
