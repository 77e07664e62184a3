"""Installing a new version of a function over an old one."""

import pytest
from sql_engines import database, engines

import logit2code as l2c


def install(engine, terms, classes=(0, 1), **options):
    model = l2c.from_coefficients(terms, classes=classes)
    text = l2c.to_sql(model, engine.dialect.name, form="function", name="risk", **options).text
    for statement in text.split(engine.dialect.statement_break):
        engine.query(statement)


@engines("duckdb", "postgres", "mariadb", "mysql", "clickhouse", "spark", "trino")
def test_callers_are_never_left_behind_unannounced(dialect):
    engine = database(dialect)
    guard = engine.dialect.function_guard
    try:
        install(engine, {"年龄": 1, "收入": 2}, outputs="logit")
        changes = [
            ({"年龄": 1, "收入": 2, "debt": 3}, "logit"),
            ({"收入": 2, "年龄": 1}, "logit"),
            ({"年龄": 1}, "logit"),
            *[({"年龄": 1, "收入": 2}, ["logit", "prediction"])] * (guard != "create"),
        ]
        for terms, outputs in changes:
            with pytest.raises(l2c.EngineError, match=r"other arguments|already exists"):
                install(engine, terms, outputs=outputs)
        assert engine.query("SELECT risk(1e0, 10e0)")[1] == [(21,)]
        if guard == "catalogue":
            install(engine, {"年龄": 3, "收入": 4}, outputs="logit")
            assert engine.query("SELECT risk(1e0, 10e0)")[1] == [(43,)]
    finally:
        engine.drop_function("risk")
        engine.drop_function("risk_version")


@engines("duckdb", "postgres", "clickhouse")
def test_a_function_for_the_other_class_does_not_replace_the_old_one(dialect):
    engine, classes = database(dialect), ["it's\n;\n\n\\ $$\x7f", "died"]
    comments = {
        "duckdb": "SELECT comment FROM duckdb_functions() WHERE function_name = 'risk'",
        "postgres": "SELECT obj_description('risk'::REGPROC, 'pg_proc')",
        "clickhouse": "SELECT classes_of_risk()",
    }
    try:
        install(engine, {"x": 1}, classes, outputs="logit")
        install(engine, {"x": 2}, classes, outputs="logit")
        with pytest.raises(l2c.EngineError, match="or classes"):
            install(engine, {"x": -2}, classes[::-1], outputs="logit")
        assert engine.query("SELECT risk(1e0)")[1] == [(2,)]
        assert engine.query(comments[dialect])[1][0][0].startswith(
            'The probability is that of "died"'
        )
    finally:
        engine.drop_function("risk")


def test_a_clickhouse_function_has_no_database():
    with pytest.raises(l2c.UnsupportedError, match="no database"):
        l2c.to_sql(l2c.from_coefficients({"x": 1}), "clickhouse", form="function", name="risk.pd")
