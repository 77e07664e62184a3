import contextlib
import csv
import dataclasses
import inspect
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import command, contents, refuse, succeed
from support import need

import logit2code as l2c
from logit2code import verification
from logit2code.cli import export_options, fit_options, safe_writing
from logit2code.tables import delimited, first_pass, open_source
from logit2code.targets.registry import TARGETS
from logit2code.train.options import Options

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

_random = np.random.default_rng(1)
LOANS = pl.DataFrame(
    {
        "Age": _random.integers(18, 80, 300),
        "Income": _random.uniform(900, 9000, 300).round(2),
        "Plan": _random.choice(["[bold]gold", "NA", "=1+1"], 300),
        "Rank": _random.integers(1, 4, 300),
    }
).with_columns(
    Paid=pl.when(pl.col("Age") / 100 > _random.random(300))
    .then(pl.lit("Yes"))
    .otherwise(pl.lit("no"))
)
FIT = ("fit", "loans.csv", "--target", "paid", "--out", "fitted.json")
BUILD = ("build", "loans.csv", "--target", "paid", "--out", "out")
QUICK = ("--to", "python")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    LOANS.with_row_index("id").write_csv(folder / "loans.csv")
    with contextlib.chdir(folder):
        return folder, succeed(*BUILD)


@pytest.fixture(autouse=True)
def here(built, tmp_path, monkeypatch):
    """Each test starts in a folder with loans.csv, and out/ as `build` left it."""
    shutil.copytree(built[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def process(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "logit2code", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def test_help_imports_no_heavy_library():
    code = (
        "import sys; from logit2code.cli import run; assert run(['--help']) == 0;"
        "assert run(['build', '--help']) == 0;"
        "assert not {'numpy', 'polars', 'sympy', 'matplotlib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_help_of_build_explains_the_common_flags_and_names_the_others():
    short, full = succeed("build", "--help"), succeed("build", "--help-all")
    assert len(short.splitlines()) < 60 and "Points to double" not in short
    assert "Points to double" in full
    flags = [re.findall(r"--[a-z][\w-]+", text) for text in (short, full)]
    assert set(flags[1]) - set(flags[0]) == {"--no-whole"}
    assert full.index("--dialect") < full.index("--config")


def test_every_python_option_has_a_flag():
    flags = inspect.signature(fit_options._collect).parameters
    assert {field.name for field in dataclasses.fields(Options)} <= flags.keys()
    wanted = {name for t in TARGETS.values() for name in inspect.signature(t.export).parameters}
    groups = (export_options._collect, export_options._collect_firmware)
    flags = {name for group in groups for name in inspect.signature(group).parameters}
    assert wanted - {"model", "data", "previous"} == flags


def test_build_writes_every_file_and_ends_with_the_equation_and_the_checks(built):
    names = "model.json score.sql score.formula.txt score.xlsx score.h score.c score.py report.html"
    assert set(names.split()) <= contents("out").keys()
    printed = built[1]
    assert "Left out 'id' (id-like)" in printed and "[Plan=[bold]gold]" in printed
    assert printed.index("Out of fold") < printed.index("logit = ") < printed.index("Worst error")
    assert (
        "formula reads" not in printed
        and "Paste score.formula.txt" in Path("out/score.about.txt").read_text()
    )
    assert printed.count("agrees") + printed.count("none  ") == 5
    assert l2c.load("out/model.json").classes == ("no", "Yes")


def test_build_gives_the_same_bytes_again():
    before = contents("out")
    succeed(*BUILD)
    assert contents("out") == before


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--scale minmax --l2 0.5 --l1 0.2", {"scale": "minmax", "l2": 0.5, "l1": 0.2}),
        ("--l2 auto --balanced", {"l2": "auto", "balanced": True}),
        ("--firth --threshold 0.3", {"firth": True, "threshold": 0.3}),
        ("--positive NO --weights rank", {"positive": "no", "weights": "Rank"}),
        (
            "--l2 0 --categorical RANK --reference rank=2 --reference plan=NA",
            {"l2": 0, "categorical": ["Rank"], "reference": {"Rank": 2, "Plan": "NA"}},
        ),
        (
            "--terms log(income),max(1,AGE-58) --terms age^2",
            {"terms": ["log(Income)", "max(1,Age-58)", "Age^2"]},
        ),
        (
            "--bins age=25,40 --bins income=auto --special rank=3 --monotone rising",
            {
                "bins": {"Age": [25, 40], "Income": "auto"},
                "special": {"Rank": [3]},
                "monotone": "rising",
            },
        ),
        (
            "--bins auto --min-bin-share 0.2 --monotone age=rising",
            {"bins": "auto", "min_bin_share": 0.2, "monotone": {"Age": "rising"}},
        ),
        (
            "--unseen average --missing drop --min-frequency 100",
            {"unseen": "average", "missing": "drop", "min_frequency": 100},
        ),
        (
            "--solver gradient --learning-rate 0.005 --iterations 3000",
            {"solver": "gradient", "learning_rate": 0.005, "iterations": 3000},
        ),
    ],
)
def test_fit_gives_the_model_that_python_gives(flags, options):
    succeed(*FIT, *flags.split())
    expected, model = (
        l2c.fit(LOANS, "Paid", **{"positive": "Yes", **options}),
        l2c.load("fitted.json"),
    )
    assert (model.classes, model.threshold) == (expected.classes, expected.threshold)
    assert [c.term for c in model.coefficients()] == [c.term for c in expected.coefficients()]
    np.testing.assert_allclose(model.predict_proba(LOANS), expected.predict_proba(LOANS), atol=1e-9)


def test_features_and_drop_choose_the_inputs():
    succeed(*FIT, "--features", "id,AGE", "--features", "plan", "--drop", "Plan")
    assert list(l2c.load("fitted.json").by_name) == ["id", "Age"]


def test_cv_prints_the_out_of_fold_figures():
    found = l2c.cross_validate(LOANS, "Paid", folds=3, seed=7, positive="Yes")
    printed = succeed(*FIT, "--cv", 3, "--seed", 7)
    assert (
        f"accuracy {found.accuracy:.4f}, AUC {found.auc:.4f}, log-loss {found.log_loss:.4f}"
        in printed
    )


def test_show_has_tests_only_for_a_fit_without_a_penalty():
    succeed(*FIT, "--l2", 0)
    age = l2c.load("fitted.json").coefficients()[1]
    printed = succeed("show", "fitted.json")
    *_, row = (line.split() for line in printed.splitlines() if line.startswith("Age "))
    weight, error, z, _, odds, low, _, high = (float(c) if c != "to" else c for c in row[1:])
    assert (weight, error) == pytest.approx((age.weight, age.std_error), rel=1e-6)
    assert z == pytest.approx(weight / error, abs=1e-3) and low < odds < high
    assert "deviance" in printed and "AIC" in printed
    assert "Std. error" not in succeed("show", "out/model.json")


def test_a_streamed_fit_and_score_equal_those_in_memory(monkeypatch):
    from logit2code.train.data import batches

    whole = pl.read_csv(io.StringIO(succeed("score", "out/model.json", "loans.csv")))
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1_000)
    monkeypatch.setattr(first_pass, "MEMORY_CELLS", 100)
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 100)
    assert "fitted to all 300 rows" in succeed(*FIT)
    streamed = pl.read_csv(io.StringIO(succeed("score", "fitted.json", "loans.csv")))
    assert streamed["id"].to_list() == list(range(300))
    np.testing.assert_allclose(streamed["probability"], whole["probability"], atol=1e-8)


def test_score_keeps_every_row_and_never_scores_a_word():
    gappy = LOANS.with_columns(LOANS["Income"].scatter([0, 5, 9], None))
    model = l2c.fit(gappy, "Paid")
    model.save("m.json")
    Path("new.csv").write_text(
        "probability,rank,plan,income,age\n"
        "a,1,NA,2000,30\nb,1,NA,lots,30\nc,1,=1+1,,30\nd,1,new,2000,30\n@e,1,NA,2000,\n"
    )
    printed = succeed("score", "m.json", "new.csv", "--out", "scored.csv")
    assert "Scored 2 of 5 rows" in printed and "line 3 has 'lots' in 'income'" in printed
    rows = list(csv.DictReader(Path("scored.csv").read_text().splitlines()))
    assert [row["probability_input"] for row in rows] == ["a", "b", "c", "d", "'@e"]
    assert [bool(row["prediction"]) for row in rows] == [True, False, True, False, False]
    cases = {"Age": [30, 30], "Income": [2000, None], "Plan": ["NA", "=1+1"], "Rank": [1, 1]}
    scores = [float(row["probability"]) for row in rows if row["probability"]]
    assert scores == model.predict_proba(cases)[:, 1].tolist()


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.csv.gz", "s.parquet", "s.xlsx"])
def test_score_writes_each_format_and_may_replace_its_own(name):
    for _ in range(2):
        succeed("score", "out/model.json", "loans.csv", "--out", name, "--keep", "ID")
    [chunk] = open_source(name).raw_chunks()
    assert chunk.cells.columns == ["id", "probability", "prediction"]
    expected = l2c.load("out/model.json").predict_proba(LOANS)[:, 1]
    np.testing.assert_allclose(chunk.cells["probability"].cast(float), expected, rtol=1e-15)


def test_several_classes_and_boolean_classes():
    succeed("fit", "loans.csv", "--target", "rank", "--out", "m.json")
    header = succeed("score", "m.json", "loans.csv", "--keep", "id").splitlines()[0]
    assert header == "id,probability_1,probability_2,probability_3,prediction"
    Path("flags.csv").write_text("x,y\n1,TRUE\n2,false\n3,True\n1,false\n")
    succeed("fit", "flags.csv", "--target", "y", "--out", "m.json", "--positive", "FALSE")
    assert l2c.load("m.json").classes == (True, False)


def test_export_prints_what_python_gives():
    model = l2c.load("out/model.json")
    flags = ["--dialect", "postgres", "--keep", "id,Age", "--columns", "age=years"]
    expected = l2c.to_sql(model, "postgres", keep=["id", "Age"], columns={"Age": "years"})
    assert succeed("export", "out/model.json", "--to", "sql", *flags) == expected.text
    assert "--precision" in refuse(
        "export", "out/model.json", "--to", "sql", "--precision", "double"
    )


def test_an_exported_folder_verifies_and_never_mixes_two_models():
    succeed("export", "out/model.json", "--to", "sql", "--out", "new")
    succeed("export", "new/model.json", "--to", "workbook", "--out", "new", "--data", "loans.csv")
    assert succeed("verify", "new").count("agrees") == 2
    succeed(*FIT, "--l2", 9)
    before = contents("new")
    assert "another model" in refuse("export", "fitted.json", "--to", "python", "--out", "new")
    assert contents("new") == before
    succeed("export", "fitted.json", "--to", "python", "--out", "new", "--force")
    assert contents("new").keys() == {"model.json", "score.py"}
    succeed("verify", "new")


def test_verify_runs_the_files_as_they_are_now():
    succeed("verify", "out", "--data", "loans.csv", "--only", "sql,python")
    path = Path("out/score.sql")
    weight = f"{abs(l2c.load('out/model.json').coefficients()[1].weight):.10f}"[:7]
    assert weight in path.read_text()
    path.write_text(path.read_text().replace(weight, weight + "9"))
    result = command("verify", "out", "--only", "sql,python")
    assert result.status == 1 and result.out.count("DISAGREES") == 1


def test_an_engine_that_is_missing_is_named():
    result = command("verify", "out", "--only", "sql,python", "--engine", "python-0.1")
    assert result.status == 2 and "not run" in result.out and "agrees" in result.out


def test_no_password_is_printed(monkeypatch):
    def repeat(export, batches, engine):
        raise l2c.Error(f"Cannot reach {engine} with the password s3cr@t; try again.")

    monkeypatch.setattr(l2c, "verify", repeat)
    url = "postgresql://me:s3cr%40t@db.invalid/loans?password=other1"
    for flags in (["--engine", url], [url]):
        line = refuse("verify", "out", *flags)
        assert "s3cr" not in line and "other1" not in line and "db.invalid" in line
    assert "s3cr" not in refuse("verify", "out", "--data", url.replace("postgresql", "db2"))


def test_an_export_that_disagrees_is_not_written(monkeypatch):
    right = l2c.to_python

    def wrong(model):
        export = right(dataclasses.replace(model, logits=(model.logits[0] + 1e-6,)))
        return dataclasses.replace(export, model=model)

    monkeypatch.setattr(TARGETS["python"].exporter.replace(":", "."), wrong)
    result = command(*BUILD, "--to", "sql,python", "--l2", 3)
    assert result.status == 1 and "DISAGREES" in result.out
    assert contents("out").keys() == {"model.json", "report.html", "score.sql", "build.toml"}


def test_a_target_that_cannot_hold_the_model_or_be_run_is_named(monkeypatch):
    def unfit(model):
        raise l2c.UnsupportedError("It is too long; use the workbook.")

    monkeypatch.setattr(TARGETS["excel"].exporter.replace(":", "."), unfit)
    absent = verification.Report(False, False, "not run", "not run: there is no compiler")
    monkeypatch.setattr(l2c, "verify", lambda *_: absent)
    printed = succeed(*BUILD, "--to", "excel,c")
    assert "no excel export. It is too long" in printed and "there is no compiler" in printed


def test_build_removes_its_stale_files_and_no_others():
    Path("out/notes.txt").write_text("mine")
    shutil.copy("out/score.sql", "out/approved.sql")
    succeed(*BUILD, *QUICK, "--scorecard")
    assert "scorecard.csv" in contents("out")
    assert "approved.sql came from an earlier model" in succeed(*BUILD, *QUICK, "--l2", 2)
    assert set(contents("out")) == {
        "model.json",
        "report.html",
        "score.py",
        "build.toml",
        "notes.txt",
        "approved.sql",
    }


@pytest.mark.parametrize("name", ["score.py", "model.json", "report.html"])
def test_build_replaces_a_file_of_the_users_only_by_force(name):
    Path("out", name).write_text("mine")
    before = contents("out")
    assert "--force" in refuse(*BUILD, *QUICK)
    assert contents("out") == before
    succeed(*BUILD, *QUICK, "--force")
    assert Path("out", name).read_text() != "mine"


@pytest.mark.parametrize(
    "start",
    [FIT[:-2], ("score", "out/model.json", "loans.csv"), ("report", "out/model.json", "loans.csv")],
)
def test_out_never_destroys_an_input_or_a_file_of_the_users(start):
    before = Path("loans.csv").read_bytes()
    os.link("loans.csv", "alias.csv")
    assert "is an input" in refuse(*start, "--out", "alias.csv", "--force")
    shutil.copy("loans.csv", "other.csv")
    assert "--force" in refuse(*start, "--out", "other.csv")
    assert "folder" in refuse(*start, "--out", "out", "--force")
    assert Path("loans.csv").read_bytes() == Path("other.csv").read_bytes() == before


def test_fit_names_the_exports_that_it_leaves_behind():
    assert "score.sql came from an earlier model" in succeed(*FIT[:-1], "out/model.json", "--l2", 4)


def test_build_does_not_replace_its_input_even_by_force():
    succeed("score", "out/model.json", "loans.csv", "--out", "out/score.xlsx", "--force")
    flags = ["--target", "paid", "--features", "age", "--out", "out", "--force", "--to", "workbook"]
    assert "is an input" in refuse("build", "out/score.xlsx", *flags)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("build absent.csv --target y --out out", "absent.csv"),
        ("build loans.csv --target payd --out out", "'Paid'"),
        ("build one.csv --target y --out out", "class"),
        ("build none.csv --target y --out out", "no rows"),
        ("build loans.csv --target paid --out loans.csv", "folder"),
        ("build loans.csv --target paid --out out --scale big", "minmax"),
        ("build loans.csv --target paid --out out --l2 much", "--l2"),
        ("build loans.csv --target paid --out out --bins age=x", "--bins"),
        ("build loans.csv --target paid --out out --bins id=3", "no input"),
        ("build loans.csv --target paid --out out --positive maybe", "maybe"),
        ("build loans.csv --target paid --out out --features paid", "target"),
        ("build loans.csv --target paid --out out --pdo 40", "--scorecard"),
        ("build loans.csv --target paid --out out --dialect oracel", "oracle"),
        ("build loans.csv --target paid --out out --cv 1", "folds"),
        ("build loans.csv --target paid --out out --encoding none", "--encoding"),
        ("build loans.csv --out out", "--target"),
        ("show damaged.json", "damaged"),
        ("score out/model.json one.csv", "'Age'"),
        ("score out/model.json loans.csv --outputs points", "scorecard"),
        ("export out/model.json --to cobol", "python"),
        ("export out/model.json --to workbook", "--out"),
        ("export out/model.json --to sql --out a.sql", "folder"),
        ("verify nowhere", "nowhere"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_output_alone(arguments, cause):
    Path("one.csv").write_text("x,y\n1,a\n2,a\n")
    Path("none.csv").write_text("x,y\n")
    Path("damaged.json").write_bytes(Path("out/model.json").read_bytes()[:200])
    before = contents("out")
    assert cause in refuse(*arguments.split())
    assert contents("out") == before


def test_a_fault_of_ours_is_no_traceback(monkeypatch):
    monkeypatch.setattr(l2c.Model, "summary", lambda self: 1 / 0)
    monkeypatch.delenv("LOGIT2CODE_DEBUG", raising=False)
    result = command("show", "out/model.json")
    assert (
        result.status == 2 and "ZeroDivisionError" in result.err and "Traceback" not in result.err
    )


def test_control_characters_do_not_reach_the_terminal():
    l2c.from_coefficients({"`a\x1b[2J`": 1.0}, intercept=0).save("m.json")
    printed = succeed("show", "m.json")
    assert "\x1b" not in printed and "a\\x1b[2J" in printed


@posix
@pytest.mark.parametrize(
    "arguments",
    [(*BUILD, *QUICK, "--l2", "5"), ("score", "out/model.json", "long.csv", "--out", "out/s.csv")],
)
def test_a_full_disk_leaves_the_previous_output_whole(arguments):
    import resource

    pl.concat([LOANS] * 4).write_csv("long.csv")
    succeed("score", "out/model.json", "loans.csv", "--out", "out/s.csv")
    before, room = contents("out"), 45_000  # enough for model.json and score.py, not for the rest
    running = process(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    _, errors = running.communicate()
    assert running.returncode == 2 and "Cannot write" in errors and "Traceback" not in errors
    assert contents("out") == before


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_previous_output_whole(number):
    succeed("score", "out/model.json", "loans.csv", "--out", "out/s.csv.gz")
    pl.concat([LOANS] * 2_000).write_csv("long.csv")
    before = contents("out")
    running = process(
        *("score", "out/model.json", "long.csv", "--out", "out/s.csv.gz"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while running.poll() is None and not any(
        p.stat().st_size > 999 for p in Path("out").glob(".*")
    ):
        time.sleep(0.005)
    running.send_signal(number)
    _, errors = running.communicate()
    assert running.returncode == 130 and "Traceback" not in errors
    assert contents("out") == before


@posix
def test_an_interrupt_between_two_renames_does_not_mix_models(monkeypatch):
    replace = Path.replace

    def interrupted(self, target):
        if target.parent == Path("out"):
            signal.raise_signal(signal.SIGINT)
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    succeed(*BUILD, "--to", "sql,python", "--l2", 7)
    assert succeed("verify", "out").count("agrees") == 2


@posix
def test_a_closed_pipe_is_no_error_message():
    pl.concat([LOANS] * 20).write_csv("long.csv")
    running = process("score", "out/model.json", "long.csv")
    running.stdout.close()
    assert running.stderr.read() == "" and running.wait() == 141
    running.stderr.close()


def test_a_users_own_table_of_scores_is_not_replaced():
    Path("mine.csv").write_text("id,probability,prediction\n1,0.5,Yes\n")
    assert "--force" in refuse("score", "out/model.json", "loans.csv", "--out", "mine.csv")


def test_scoring_matches_a_spreadsheets_booleans_and_counts_new_levels():
    levels = _random.choice(["True", "False", "unknown"], len(LOANS))
    LOANS.select("Paid", owner=levels).write_csv("owners.csv")
    succeed("fit", "owners.csv", "--target", "paid", "--unseen", "average", "--out", "m.json")
    Path("cases.csv").write_text("id,owner\n1,True\n2,TRUE\n3,perhaps\n")
    assert "new level in 1 of" in succeed("score", "m.json", "cases.csv", "--out", "s.csv")
    exact, spelled, new = pl.read_csv("s.csv")["probability"]
    assert exact == spelled != new


def test_points_that_may_set_off_thousands_are_asked_about_in_scoring():
    LOANS.with_columns(Income=pl.lit("4.805")).write_csv("dots.csv")
    assert "--decimal-mark" in refuse("score", "out/model.json", "dots.csv")


def test_a_saved_index_a_unit_and_a_stray_class_are_named():
    index = _random.choice(10_000, len(LOANS), replace=False)
    odd = LOANS.with_columns(
        __index_level_0__=index,
        Term=pl.col("Age").cast(str) + " months",
        Paid=pl.when(pl.int_range(pl.len()) < 3).then(pl.lit("Y")).otherwise("Paid"),
    )
    odd.write_parquet("odd.parquet")
    printed = succeed("fit", "odd.parquet", "--target", "paid", "--out", "m.json")
    assert "'__index_level_0__' (no name)" in printed
    assert "remove the unit" in printed
    assert "only 3 of the rows hold 'Y'" in printed


CARD = ("--scorecard", "--adverse", "yes", "--bins", "auto")


@pytest.mark.parametrize(
    "name", ["score.sql", "score.formula.txt", "score.about.txt", "score.h", "model.json"]
)
def test_a_file_is_ours_only_while_it_is_unchanged(name):
    path = Path("out", name)
    assert safe_writing.is_ours(path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert safe_writing.is_ours(path)
    path.write_bytes(path.read_bytes() + b" ")
    assert not safe_writing.is_ours(path)


def test_build_neither_replaces_nor_removes_an_edited_file():
    for name in ("score.sql", "score.py"):
        with Path("out", name).open("a") as file:
            file.write("\n")
    before = contents("out")
    assert "score.sql exists" in refuse(*BUILD, "--to", "sql", "--l2", 2)
    assert contents("out") == before
    assert "score.py came from an earlier" in succeed(*BUILD, "--to", "sql", "--l2", 2, "--force")
    assert contents("out")["score.py"] == before["score.py"]


def test_verify_checks_the_card_and_the_report_and_build_keeps_an_edited_card():
    succeed(*BUILD, *QUICK, *CARD)
    succeed(*BUILD, *QUICK, *CARD, "--pdo", 30)
    for name, old, new in (("report.html", "AUC", "AUC 1"), ("scorecard.csv", ",-", ",")):
        succeed("verify", "out")
        text = Path("out", name).read_text("utf-8")
        Path("out", name).write_text(text.replace(old, new, 1), "utf-8")
        assert command("verify", "out").status == 1
        assert f"{name} exists" in refuse(*BUILD, *QUICK, *CARD)
        Path("out", name).write_text(text, "utf-8")


@pytest.mark.parametrize("name", ["s.csv", "s.xlsx"])
def test_score_keeps_its_own_table_once_it_has_been_edited(name):
    scoring = ("score", "out/model.json", "loans.csv", "--out", name)
    succeed(*scoring)
    if name == "s.csv":
        Path(name).write_text(Path(name).read_text().replace("NA", "checked", 1))
    else:
        book = need("openpyxl").load_workbook(name)
        book.create_sheet("Mine")
        book.save(name)
    assert "--force" in refuse(*scoring)


@posix
def test_replacing_a_file_keeps_its_mode_and_a_link_to_it():
    succeed(*FIT)
    Path("fitted.json").chmod(0o600)
    Path("link.json").symlink_to("fitted.json")
    succeed(*FIT[:-1], "link.json", "--l2", 7)
    assert Path("link.json").is_symlink() and l2c.load("fitted.json").statistics["l2"] == 7
    assert Path("fitted.json").stat().st_mode & 0o777 == 0o600


def test_no_file_of_a_build_holds_a_training_row():
    book = need("openpyxl").load_workbook("out/score.xlsx", data_only=True)
    numbers = {cell for sheet in book for row in sheet.values for cell in row}
    inner = LOANS.sort("Income")["Income"][1:-1]  # the ends are the training range
    assert not numbers & {income for income in inner if income * 10 % 1}
    assert book["Score"]["E2"].value > 0
