import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import command, contents, refuse, succeed
from databases import ENGINES, LOAN_TYPES, PASSWORD, loan_columns, store

import logit2code as l2c
from logit2code.databases import connection
from logit2code.databases.opening import connect
from logit2code.tables import first_pass, open_source, spool
from logit2code.verification.engines import servers

INPUTS = ["age", "income", "tier", "owner"]
every_engine = pytest.mark.parametrize(
    "engine",
    [e if e in ("sqlite", "duckdb") else pytest.param(e, marks=pytest.mark.slow) for e in ENGINES],
)


@pytest.fixture
def bank(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = store(engine, tmp_path)
    found.fill("loans", LOAN_TYPES, loan_columns())
    return found


def build(bank, *more, table="loans"):
    return command(
        "build",
        bank.address,
        "--table",
        table,
        "--target",
        "bad",
        "--to",
        "sql",
        "--out",
        "out",
        *more,
    )


def expected_scores(columns=None):
    columns = columns or loan_columns()
    return l2c.fit({n: columns[n] for n in INPUTS}, columns["bad"]).predict_proba(columns)[:, 1]


@every_engine
def test_build_trains_on_a_table_and_its_query_scores_that_table(bank):
    result = build(bank, "--keep", "ID", table="LOANS")
    assert result.status == 0, result.out + result.err
    assert any(
        "on the table" in line and "400" in line and "agrees" in line
        for line in result.out.splitlines()
    )
    scores = [row[1] for row in sorted(bank.run(Path("out/score.sql").read_text()))]
    np.testing.assert_allclose(scores, expected_scores(), atol=1e-8)
    assert PASSWORD not in result.out + result.err + str(contents("out"))


@every_engine
def test_fit_score_report_and_export_take_a_database(bank):
    succeed("fit", bank.address, "--target", "bad", "--out", "model.json")
    succeed("score", "model.json", bank.address, "--out", "scores.parquet")
    scores = pl.read_parquet("scores.parquet").sort("id")
    assert scores["tier"].to_list() == loan_columns()["tier"]
    np.testing.assert_allclose(scores["probability"], expected_scores(), atol=1e-8)
    text = succeed("export", "model.json", "--to", "sql", "--data", bank.address, "--keep", "id")
    np.testing.assert_allclose(
        [row[1] for row in sorted(bank.run(text))], expected_scores(), atol=1e-8
    )
    bank.fill("later", LOAN_TYPES, loan_columns(seed=1))
    succeed(
        "report",
        "model.json",
        bank.address,
        "--table",
        "loans",
        "--newer-table",
        "later",
        "--out",
        "r.html",
    )
    assert "score.sql on the table" in Path("r.html").read_text()


@every_engine
def test_the_table_must_be_named_among_several(bank):
    bank.run("CREATE VIEW young AS SELECT * FROM loans WHERE age < 40")
    start = ("fit", bank.address, "--target", "bad", "--out", "model.json")
    assert "'loans' and 'young'" in refuse(*start)
    assert "no table named 'loans; DROP TABLE loans'" in refuse(
        *start, "--table", "loans; DROP TABLE loans"
    )
    young = sum(age is not None and age < 40 for age in loan_columns()["age"])
    assert f"from {young} rows" in succeed(*start, "--table", "young")


@every_engine
def test_the_connection_cannot_write(bank):
    with pytest.raises(l2c.DataError, match=r"(?i)read.?only|denied"):
        open_source(bank.address).connection.rows("DELETE FROM loans")
    assert bank.run("SELECT COUNT(*) FROM loans")[0][0] == 400


@every_engine
def test_text_is_read_as_the_query_compares_it(bank):
    columns = loan_columns()
    columns["tier"] = [
        "gold " if n % 7 == 0 else "Gold" if n % 5 == 0 else t
        for n, t in enumerate(columns["tier"])
    ]
    bank.fill("spaced", LOAN_TYPES | {"tier": "VARCHAR(20)"}, columns)
    result = build(bank, table="spaced")
    assert result.status == 0 and "stay two levels" in result.out, result.out + result.err
    assert set(l2c.load("out/model.json").by_name["tier"].levels) == {
        "gold",
        "gold ",
        "Gold",
        "silver",
        "NA",
    }


@every_engine
def test_a_query_that_is_wrong_on_the_table_is_not_written(bank):
    columns = loan_columns()
    columns["income"] = [f"{value:.2f}%" for value in columns["income"]]
    bank.fill("typed", LOAN_TYPES | {"income": "VARCHAR(20)"}, columns)
    result = build(bank, "--percent", "number", table="typed")
    assert result.status == 1 and "400 of 400 rows disagree" in result.out
    assert not Path("out/score.sql").exists()


@every_engine
def test_a_large_table_is_fetched_once_and_gives_the_same_model(bank, monkeypatch):
    monkeypatch.setattr(connection, "_CURSOR_BATCH_CELLS", 300)
    monkeypatch.setattr("logit2code.databases.duckdb_file.ARROW_BATCH_CELLS", 300)
    monkeypatch.setattr(first_pass, "MEMORY_CELLS", 500)
    fetches, batches = [], connection.Connection.batches
    monkeypatch.setattr(
        connection.Connection, "batches", lambda *a: fetches.append(1) or batches(*a)
    )
    succeed("fit", bank.address, "--target", "bad", "--out", "model.json")
    assert len(fetches) == 1
    scores = l2c.load("model.json").predict_proba(loan_columns())[:, 1]
    np.testing.assert_allclose(scores, expected_scores(), atol=1e-8)


@every_engine
def test_audit_runs_the_saved_query_and_not_a_fresh_one(bank):
    assert build(bank).status == 0
    found = json.loads(succeed("audit", "out/model.json", bank.address, "--json"))
    assert found["query"]["rows"] == 400 and "char" in found["inputs"][2]["type"].lower()
    path = Path("out/score.sql")
    path.write_text(path.read_text().replace("'gold'", "'goId'"))
    result = command("audit", "out/model.json", bank.address)
    assert result.status == 1 and "the file's probability adds up to" in result.out


ODD_COLUMNS = {
    "sqlite": {"": [1, 2.5, None], "INTEGER": [1, "", 3], "BLOB": [1, 2, 3]},
    "duckdb": {"FLOAT": [5.1, 2, None], "HUGEINT": [1, 2, 3], "DECIMAL(30,4)": [1.125, 2, 3]},
    "postgres": {"REAL": [5.1, 2, None], "MONEY": [1234.5, 2, 3], "NUMERIC": [1.125, "NaN", 3]},
    "mysql": {"FLOAT": [5.1234567, 2, None], "BIGINT UNSIGNED": [1, 2, 3], "BIT(2)": [1, 2, 3]},
}


@every_engine
def test_numbers_of_any_type_are_read_as_the_query_sees_them(bank):
    model = l2c.fit({"x": [1.0, 2, None, 4, 5, 6]}, [0, 1, 0, 1, 1, 0])
    for place, (kind, values) in enumerate(ODD_COLUMNS[bank.engine].items()):
        bank.fill(f"odd{place}", {"x": kind}, {"x": values})
        found = l2c.audit(model, bank.address, f"odd{place}")
        assert found.scored == 3 and found.query.ok, (kind, found)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_no_message_holds_the_password(bank):
    for address in (
        bank.address.replace("?", "x?"),
        bank.address.replace(PASSWORD, PASSWORD + "%zz") + "&x=1",
    ):
        with pytest.raises(l2c.DataError) as caught:
            connect(address)
        assert PASSWORD not in str(caught.value) and caught.value.__cause__ is None
        result = command("fit", address, "--target", "bad", "--out", "m.json", "--json")
        assert result.status == 2 and PASSWORD not in result.out + result.err


def test_other_addresses_and_a_table_beside_a_file_are_refused(tmp_path):
    with pytest.raises(l2c.DataError, match="mssql address") as caught:
        open_source(f"mssql://me:{PASSWORD}@/bank")
    assert PASSWORD not in str(caught.value)
    pl.DataFrame(loan_columns()).write_csv(path := tmp_path / "loans.csv")
    assert "not a database" in refuse(
        "fit", path, "--table", "t", "--target", "bad", "--out", tmp_path / "m"
    )


def test_a_folder_or_glob_of_parquet_files_is_one_table(tmp_path):
    frame, folder = pl.DataFrame(loan_columns()), tmp_path / "loans"
    for (tier,), part in frame.group_by("tier"):
        (folder / f"tier={tier}").mkdir(parents=True)
        part.drop("tier").write_parquet(folder / f"tier={tier}" / "part-0.parquet")
    (folder / "_SUCCESS").touch()
    for place in (folder, f"{folder}/*/*.parquet"):
        assert l2c.read_table(place).frame.sort("id")[frame.columns].equals(frame)
    (folder / "more.csv").write_text("a\n1\n")
    with pytest.raises(l2c.DataError, match=r"more\.csv"):
        l2c.read_table(folder)
    (folder / "_delta_log").mkdir()
    with pytest.raises(l2c.DataError, match="deleted rows"):
        l2c.read_table(folder)
    with pytest.raises(l2c.DataError, match="no Parquet files"):
        l2c.read_table(f"{folder}/*.pq")


@pytest.mark.parametrize("cells", [100, 10**7])
def test_a_lazy_frame_trains_scores_and_is_audited(cells, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_CELLS", cells)
    lazy = pl.LazyFrame(loan_columns()).drop("id")
    model = l2c.fit(lazy, "bad")
    np.testing.assert_allclose(model.predict_proba(lazy)[:, 1], expected_scores(), atol=1e-8)
    assert l2c.audit(model, lazy).scored == 400


@pytest.mark.parametrize("engine", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_model_of_padded_levels_fits_a_char_column(bank):
    columns = loan_columns()
    columns["tier"] = [tier.ljust(20) for tier in columns["tier"]]
    bank.fill("padded", LOAN_TYPES, columns)
    model = l2c.fit({name: columns[name] for name in INPUTS}, columns["bad"])
    found = l2c.audit(model, bank.address, "padded")
    assert found.ok and found.scored == found.query.rows == 400


@every_engine
def test_the_audit_query_gives_the_figures_of_audit(bank):
    model = l2c.fit({name: loan_columns()[name] for name in INPUTS}, loan_columns()["bad"])
    later = loan_columns(seed=1)
    later["tier"][:30], later["income"][20:80] = ["iron"] * 30, ["refused", 99999, None] * 20
    bank.fill(
        "later",
        LOAN_TYPES | {"income": "VARCHAR(20)"},
        later | {"income": [v and str(v) for v in later["income"]]},
    )
    found = l2c.audit(model, bank.address, "later")
    options = open_source(bank.address, l2c.ReadOptions(table="later")).sql_options(model)
    lines = bank.run(l2c.to_sql(model, form="audit", **options).text)
    assert found.query.ok and found.inputs[1].unseen == 0.05
    for line, each in zip(lines, found.inputs, strict=False):
        assert line[:3] == ("input", each.name, 400)
        figures = (each.missing, each.unseen, each.out_of_range, each.psi)
        assert line[3:7] == pytest.approx(figures, abs=1e-5)
    assert (lines[4][3], lines[4][6]) == pytest.approx(
        (1 - found.scored / 400, found.score_psi), abs=1e-5
    )
    assert sum(line[2] for line in lines[5:]) == found.scored


def category_model(*levels):
    """It scores an unseen level."""
    return l2c.fit({"x": [*levels] * 4}, [0, 1, 0, 1, 0, 1, 1, 0], unseen="average")


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("kind", "value", "level"),
    [("BOOLEAN", True, "true"), ("INTEGER", 7, "7"), ("NUMERIC(30,1)", 1.5, "1.5")],
)
def test_a_boolean_or_a_number_is_not_scored_as_an_unseen_level(bank, kind, value, level):
    bank.fill("typed", {"x": kind}, {"x": [value]})
    bank.fill("words", {"x": "TEXT"}, {"x": [level]})
    model, fitting = category_model("yes", "no"), category_model(level, "other")
    with pytest.raises(l2c.UnsupportedError, match="has text levels such as"):
        l2c.to_sql(model, bank.engine, types={"x": kind})
    with pytest.raises(l2c.DataError, match=r"'x' holds (booleans|numbers), but"):
        l2c.audit(model, bank.address, "typed")
    assert bank.run(l2c.to_sql(model, bank.engine, "typed").text) == [(None, None)]
    for each, table, types in [
        (model, "words", {}),
        (fitting, "typed", {}),
        (fitting, "typed", {"x": kind}),
    ]:
        [(score, _)] = bank.run(l2c.to_sql(each, bank.engine, table, types=types).text)
        assert score == pytest.approx(each.predict_proba({"x": [level]})[0, 1])


def test_a_parquet_column_of_booleans_is_no_category_of_yes_and_no(tmp_path):
    pl.DataFrame({"x": [True, False]}).write_parquet(path := tmp_path / "flags.parquet")
    with pytest.raises(l2c.DataError, match="holds booleans"):
        l2c.audit(category_model("yes", "no"), path)
    assert l2c.audit(category_model("True", "False"), path).inputs[0].unseen == 0


@pytest.mark.parametrize("engine", ["sqlite"])
def test_the_check_on_a_table_counts_the_scores_and_needs_one(bank):
    model = l2c.from_coefficients({"x": 1})
    bank.fill("some", {"x": "REAL"}, {"x": [1, None, 3]})
    bank.fill("none", {"x": "REAL"}, {"x": [None, "a"]})
    assert "3 rows agree, 2 with a score" in l2c.audit(model, bank.address, "some").query.message
    query = l2c.audit(model, bank.address, "none").query
    assert query.ran and not query.ok and "none of the 2 rows has a score" in query.message


CODES = ["250.1", "250.10", "428", "428.0"]


def levels_of_codes(data, *flags):
    succeed(
        "fit", data, "--target", "bad", "--categorical", "dx", "--out", "m.json", "--force", *flags
    )
    return sorted(l2c.load("m.json").by_name["dx"].levels)


@every_engine
def test_codes_in_a_text_column_keep_their_text(bank):
    columns = {"dx": CODES * 10, "bad": [0, 1, 1, 0, 1] * 8}
    bank.fill("text_codes", {"dx": "VARCHAR(8)", "bad": "INTEGER"}, columns)
    bank.fill("number_codes", {"dx": "DECIMAL(30,2)", "bad": "INTEGER"}, columns)
    assert levels_of_codes(bank.address, "--table", "text_codes") == CODES
    assert levels_of_codes(bank.address, "--table", "number_codes") == [250.1, 428]
    assert build(bank, "--categorical", "dx", table="text_codes").status == 0


@pytest.mark.parametrize("repeats", [3, 30])  # few repeats take a second pass over the file
def test_two_spellings_of_a_code_in_a_file_are_asked_about(repeats, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"dx": CODES * repeats, "bad": [0, 1, 1] * (4 * repeats // 3)}).write_csv("dx.csv")
    said = refuse("fit", "dx.csv", "--target", "bad", "--categorical", "dx", "--out", "m.json")
    assert "'250.1' and '250.10'" in said and "--case keep" in said
    assert levels_of_codes("dx.csv", "--case", "keep") == CODES
    assert levels_of_codes("dx.csv", "--case", "merge") == [250.1, 428]


@every_engine
def test_numbers_in_text_are_read_as_the_query_reads_them(bank):
    cells = [" 2 ", "-1.5e0", "NA", "(3)", "$21", "1,000", "3%", "true", "２"]
    bank.fill("texts", {"x": "VARCHAR(9)"}, {"x": cells})
    model = l2c.fit({"x": [1.0, 2, None, 4, 5, 6]}, [0, 1, 0, 1, 1, 0])
    found = l2c.audit(model, bank.address, "texts")
    assert found.query.ok and found.scored == 3 and found.inputs[0].unseen == pytest.approx(6 / 9)
    columns = {"x": ["1", "2", "4", "$5"] * 5, "bad": [0, 1] * 10}
    bank.fill("dollars", {"x": "VARCHAR(9)", "bad": "INTEGER"}, columns)
    assert "'$5' on row 4, which a query cannot read" in build(bank, table="dollars").err


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize("table", ["untyped", "trimmed"])
def test_sqlite_reads_numbers_in_text_that_has_no_declared_type(bank, table):
    bank.fill("untyped", {"x": ""}, {"x": ["2", 3, "-0.5", "2y"]})
    bank.run("CREATE VIEW trimmed AS SELECT TRIM(x) AS x FROM untyped")
    model = l2c.from_coefficients({"x": 1})
    options = open_source(bank.address, l2c.ReadOptions(table=table)).sql_options(model)
    scores = bank.run(l2c.to_sql(model, outputs="logit", **options).text)
    assert scores == [(2,), (3,), (-0.5,), (None,)]
    assert l2c.audit(model, bank.address, table).query.ok


@pytest.mark.parametrize("engine", ["sqlite"])
def test_audit_says_when_its_query_is_fresh(bank):
    succeed("fit", bank.address, "--target", "bad", "--out", "model.json")
    assert "exported afresh" in succeed("audit", "model.json", bank.address)
    assert build(bank).status == 0
    assert "exported afresh" not in succeed("audit", "out/model.json", bank.address)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_messages_about_a_table_speak_of_the_table(bank):
    said = build(bank, "--features", "weight").err
    assert "The table 'loans' has no column 'weight'" in said and "--delimiter" not in said
    result = build(bank, "--where", "age > 999")
    assert result.status == 0 and "--where filters only" in result.out
    assert "no row passes the query's filter" in result.out


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_row_that_disagrees_shows_that_its_text_is_no_number(bank):
    model = l2c.from_coefficients({"x": 1})
    bank.fill("changed", {"x": "TEXT"}, {"x": ["1", "unknown"]})
    stale = l2c.to_sql(model, table="changed", types={"x": "REAL"}, strict=True, form="view")
    query = l2c.audit(model, bank.address, "changed", sql=stale).query
    assert not query.ok and "for {'x': '(not a number)'}" in str(query)


def test_a_scratch_server_that_cannot_be_set_up_gives_a_short_message(tmp_path):
    log = "print('Permission denied', *['You can delete ibdata1'] * 25, sep='\\n'); exit(1)"
    with pytest.raises(l2c.EngineMissingError, match=r"denied\); .* write to TMPDIR") as caught:
        servers._prepare([sys.executable, "-c", log], tmp_path, {})
    assert "ibdata1" not in str(caught.value)
