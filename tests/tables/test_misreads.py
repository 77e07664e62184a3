"""Files that invite a plausible wrong reading give the right values, or stop and say why."""

import bz2
import csv
import datetime
import gzip
import io
import math
import pickle
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from commands import command, refuse, succeed
from support import need

import logit2code as l2c
from logit2code.model.inputs import Input
from logit2code.tables import (
    InputReader,
    ReadOptions,
    Roles,
    delimited,
    open_source,
    read_table,
    type_table,
)

AGE = Input("age", low=18, high=80, mean=50, whole=True)
INCOME = Input("income", missing_ok=True, low=0, high=90_000, mean=40_000)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content):
    if isinstance(content, Path):
        return content
    Path("data").write_bytes(content.encode() if isinstance(content, str) else content)
    return Path("data")


def trained(content, target=None, **options):
    return read_table(saved(content), target, ReadOptions(**options)).frame.to_dict(as_series=False)


def scored(content, *inputs, **options):
    source = open_source(saved(content), ReadOptions(**options), [spec.name for spec in inputs])
    return InputReader(source, inputs).sample().frame.to_dict(as_series=False)


def asks(message):
    return pytest.raises(l2c.DataError, match=message)


@pytest.mark.parametrize(
    ("content", "in_training", "in_scoring"),
    [
        ('income,z\n"48,000","1,2"\n"12,500",3\n', None, [48_000, 12_500]),
        ('income,z\n"48,000","0,5"\n"12,500",3\n', None, [48_000, 12_500]),
        ("income;z\n48.000;1.2\n12.500;2.1\n", None, [48_000, 12_500]),
        ("income;z\n48,000;1,2\n12,500;1,3\n", None, [48_000, 12_500]),
        ("income,z\n48.000,1\n950,2\n", None, None),
        ("income;z\n48.000;0.5\n950;2\n", None, [48_000, 950]),
        ("income;z\n48.000;0,5\n950;1,25\n", [48_000, 950], [48_000, 950]),
        ('income,z\n"48,000",0.5\n950,2\n', [48_000, 950], [48_000, 950]),
        ("income,z\n48.000,1\n12.500,2\n", [48, 12.5], None),
        ("income;z\n48,125;0,5\n12,501;2\n", [48.125, 12.501], None),
        ("income,z\n148.125,1\n912.501,2\n", [148.125, 912.501], [148.125, 912.501]),
    ],
)
def test_thousands_are_read_on_real_evidence_or_asked_about(content, in_training, in_scoring):
    spec = Input("income", low=500, high=90_000, mean=40_000)
    for read, expected in ((trained, in_training), (lambda c: scored(c, spec), in_scoring)):
        if expected:
            assert read(content)["income"] == expected
        else:
            with asks("'income' .* line 2.*--decimal-mark"):
                read(content)


def test_a_range_that_starts_at_zero_still_shows_the_size_of_the_values():
    with asks("--decimal-mark"):
        scored("age,income\n40,48.000\n50,12.500\n", INCOME)


@pytest.mark.parametrize(("delimiter", "beside"), [(",", "0.5"), (",", "1"), (";", "0,5")])
def test_lists_of_codes_are_no_decimals(delimiter, beside):
    codes = ["1", "2", "3", "1,3", "2,3", "1,2"]
    content = f"x{delimiter}z\n" + "".join(f'"{code}"{delimiter}{beside}\n' for code in codes)
    with asks("'1,3' on line 5.*list of codes.*--categorical x"):
        trained(content)
    with asks("list of codes"):
        scored(content, Input("x", (1, 2, 3), unseen_ok=True))
    levels = type_table(open_source("data"), Roles(categorical=["x"]))
    assert levels.frame["x"].to_list() == codes
    assert scored(content, Input("x"), decimal_mark="comma")["x"][3] == 1.3


def test_decimal_commas_are_no_lists():
    assert trained("dose;grade\n1;1,3\n1,5;2,0\n2,5;3,3\n") == {
        "dose": [1, 1.5, 2.5],
        "grade": [1.3, 2, 3.3],
    }


FROM_R = (
    '"x","region","y"\n1,"EU","a"\nNA,NA,"b"\n3,"NA","c"\n4,"a,NA,b",NA\nNA,NA,NA\n5,"EU","d"\n'
)


@pytest.mark.parametrize("block", [5, 1000])
@pytest.mark.parametrize("content", [FROM_R, FROM_R + "\n", FROM_R.replace('"EU"', '"E\nU"')])
def test_a_bare_marker_among_quoted_text_is_missing(content, block, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    europe = "EU" if "EU" in content else "E\nU"
    assert trained(content, "y") == {
        "x": [1, None, 3, 5],
        "region": [europe, None, "NA", europe],
        "y": ["a", "b", "c", "d"],
    }
    spec = Input("region", ("EU", "NA"), missing_ok=True, unseen_ok=True)
    assert scored(content, spec)["region"] == [europe, None, "NA", "a,NA,b", None, europe]


def test_a_marker_that_no_quotes_settle_is_asked_about():
    content, spec = (
        FROM_R.replace('"a,NA,b"', "US").replace('"', ""),
        Input("region", ("EU",), True),
    )
    with asks("'region' has 'NA' on line 3.*'x'.*--na NA"):
        trained(content, "y")
    with asks("'region' has 'NA' on line 3"):
        scored(content, spec)
    with asks("'y' has 'NA' on line 5"):
        type_table(open_source("data"), Roles("y", drop=["region"]))
    assert scored(content, spec, na=("NA",))["region"] == ["EU", None, None, "US", None, "EU"]
    assert trained("x,region,y\n1,NA,0\n,EU,1\n", "y")["region"] == ["NA", "EU"]


@pytest.mark.parametrize("marker", ["#N/A", r"\N"])
def test_the_markers_of_spreadsheets_and_databases_are_never_levels(marker):
    content = f"x\tplan\ty\n1\tgold\t0\n{marker}\t{marker}\t1\n"
    assert trained(content, "y")["plan"] == ["gold", None]
    assert scored(content, Input("plan", ("gold",), True, True))["plan"] == ["gold", None]


def test_the_letters_of_postgresql_are_booleans():
    content = "owner,sex,y\nt,f,t\nf,m,f\n,f,t\n"
    expected = {"owner": [True, False, None], "sex": ["f", "m", "f"], "y": [True, False, True]}
    assert trained(content, "y") == expected
    flags = [Input(name, low=0, high=1, whole=True) for name in ("owner", "sex")]
    assert scored(content, *flags) == {"owner": [1, 0, None], "sex": [math.inf] * 3}
    for levels in (("True", "False"), ("t", "f")):
        assert scored(content, Input("owner", levels))["owner"] == [*levels, None]


@pytest.mark.parametrize(
    "rows",
    [
        '",40,48000\n",50,12000',
        '"Al,40,48000\nBo,1,2\nCy 6",50,12000',
        'a,40,"\nb,50,"',
        '"a,b,c\n"d,e,f',
    ],
)
def test_stray_quotes_swallow_no_row(rows):
    with asks("quote on line 3 joins"):
        trained(f"note,age,income\nsame,41,9000\n{rows}\nDi,30,11000\n")


def test_a_cell_may_hold_line_breaks_and_be_very_long():
    notes = ["one\ntwo, three", 'a "b" ' * 50_000]
    stream = io.StringIO()
    csv.writer(stream).writerows([("age", "note"), *zip((40, 50), notes, strict=True)])
    assert trained(stream.getvalue()) == {"age": [40, 50], "note": [n.strip() for n in notes]}
    with asks("'note' has a cell of over 1,000 characters on line 4"):
        trained(stream.getvalue(), "age")


@pytest.mark.parametrize("rows", ["6,39.4,1\n0,35.0,3\n7,28.1,0\n", "a,x,yes\nb,x,no\na,z,yes\n"])
def test_a_file_with_no_header_loses_no_row(rows):
    with asks("no header, since line 1 .*--no-header"):
        trained(rows, "3")
    table = trained("\ufeff" + rows, "3", no_header=True)
    assert list(table) == ["column_1", "column_2", "column_3"]
    assert table["column_1"] in ([6, 0, 7], ["a", "b", "a"])
    assert len(trained(rows, header_line=1)[rows[0]]) == 2


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,y", "10,20,y"])
def test_numbers_may_be_names(header):
    assert list(trained(f"{header}\n5,6,0\n7,8,1\n")) == header.split(",")


@pytest.mark.parametrize(
    "content",
    [
        "x\ty\n1\t6\t0\n2\t7\t1\n",
        '"x" "y"\n"1" 6 0\n"2" 7 1\n',
        '"x","y"\n"3",6,0\n"9",7,1\n',
        '"x" "y"\n"Mazda RX4" 6 0\n"Valiant" 7 1\n',
        '"","x","y"\n"1",6,0\n"2",7,1\n',
    ],
)
def test_the_row_names_of_r_are_left_out(content):
    assert trained(content, "y") == {"x": [6, 7], "y": [0, 1]}


@pytest.mark.parametrize(
    "content",
    [
        "n,income\n1,48,000\n2,12,500\n",
        "age;y\n40;1;a\n50;0;b\n",
        "id;y\n1;0;a\n2;0;b\n",
        "x;y\n" + "".join(f"{n * 7 % 31};0;a\n" for n in range(30)),
    ],
)
def test_rows_that_are_too_long_for_another_reason_have_no_row_names(content):
    with asks("Line 2 has 3 cells"):
        trained(content)


def workbook(fill, change=None):
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([("age", "income"), (40, 48_000), (50, None)], 1):
            sheet.write_row(line, 2, row)
        fill(sheet)
    if change:
        with zipfile.ZipFile("data.xlsx") as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        with zipfile.ZipFile("data.xlsx", "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, change(part) if "sheets/sheet" in name else part)
    return Path("data.xlsx")


def prefixed(xml):
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


@pytest.mark.parametrize("change", [None, prefixed])
@pytest.mark.parametrize(
    ("fill", "message"),
    [
        (lambda sheet: sheet.write_formula("D4", "=C4*12"), "D4 .* never calculated"),
        (lambda sheet: sheet.write_formula("D4", "=1/0", None, "#DIV/0!"), "D4 .*#DIV/0!"),
        (lambda sheet: sheet.merge_range("C5:D5", 5, None), "C5:D5 .*--skip-lines 5"),
        (lambda sheet: sheet.write("GS1048576", "x"), "GS1048576 .* far from"),
    ],
)
def test_a_cell_that_a_workbook_does_not_really_hold_is_refused(fill, message, change):
    with asks(message):
        scored(workbook(fill, change), AGE, INCOME)


@pytest.mark.parametrize("change", [None, prefixed])
def test_merged_cells_and_calculated_zeros_are_read(change):
    def fill(sheet):
        sheet.merge_range("B1:E1", "A title", None)
        sheet.merge_range("D3:D4", 48_000, None)
        sheet.write_formula("C3", "=20*2", None, 40)
        sheet.write_formula("C4", "=20*0", None, 0)

    assert scored(workbook(fill, change), AGE, INCOME) == {"age": [40, 0], "income": [48_000] * 2}


def test_an_error_value_in_a_text_file_is_no_level():
    content = "plan,y\ngold,0\n#REF!,1\n"
    with asks("'#REF!' on line 3"):
        trained(content, "y")
    with asks("'#REF!' on line 3"):
        scored(content, Input("plan", ("gold",), unseen_ok=True))


def test_serial_dates_and_repeated_ids_are_no_inputs():
    days = np.arange(60) * 13
    first = datetime.date(2020, 1, 1)
    pl.DataFrame(
        {
            "when": 44_000 + days,
            "born": 20_001 + days * 9,
            "created_at": 1_600_000_000 + days * 86_401,
            "seen": [int(f"{first + datetime.timedelta(int(day)):%Y%m%d}") for day in days],
            "opened": 44_000.25 + days,
            "id": [None, *(np.arange(59) // 2).astype(float).tolist()],
            "salary": 44_000 + days,
            "paid_to_date": 44_000 + days * 99,
            "days_employed": days * 3,
            "y": days % 2,
        }
    ).write_csv("data.csv")
    assert list(trained(Path("data.csv"), "y")) == ["salary", "paid_to_date", "days_employed", "y"]


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_value_labels_are_levels_and_codes_are_numbers(kind):
    columns = {"sex": [1, 2, 1, None], "kids": [0, 2, 99, 1], "y": [0, 1, 1, 0]}
    labels = {"sex": {1: "male", 2: "female"}, "kids": {99: "Refused"}}
    write = getattr(need("pyreadstat"), f"write_{kind}")
    write(pl.DataFrame(columns), "data", variable_value_labels=labels)
    path, sexes = Path("data"), ["male", "female", "male", None]
    with asks("'Refused' on row 3.*--na Refused.*--numeric kids"):
        trained(path, "y")
    for marker in ("Refused", "99"):
        assert trained(path, "y", na=(marker,)) == {
            **columns,
            "sex": sexes,
            "kids": [0, 2, None, 1],
        }
    coded = type_table(open_source(path), Roles("y", numeric=["sex", "kids"]))
    assert coded.frame.to_dict(as_series=False) == columns
    assert scored(path, Input("sex", ("female", "male")))["sex"] == sexes
    assert scored(path, Input("sex", (1, 2)), Input("kids", low=0, high=5)) == {
        "sex": columns["sex"],
        "kids": [0, 2, math.inf, 1],
    }


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_labels_that_are_numbers_are_the_values_in_scoring_too(kind):
    labels = {"stage": {0: "1", 1: "2", 2: "3"}, "smokes": {1: "FALSE", 2: "TRUE"}}
    write = getattr(need("pyreadstat"), f"write_{kind}")
    codes = pl.DataFrame({"stage": [0, 1, 2], "smokes": [1, 2, 1]})
    write(codes, path := Path("data"), variable_value_labels=labels)
    assert trained(path) == {"stage": [1, 2, 3], "smokes": [False, True, False]}
    smokes = Input("smokes", low=0, high=1, whole=True)
    for stage in (Input("stage", low=1, high=3), Input("stage", (1, 2, 3)), Input("stage")):
        assert scored(path, stage, smokes) == {"stage": [1, 2, 3], "smokes": [0, 1, 0]}
    with asks("only the codes fit"):
        scored(path, Input("stage", low=0, high=2))


def test_a_single_precision_number_of_stata_is_the_one_that_was_typed():
    need("pyreadstat")
    need("pandas").DataFrame({"x": np.float32([5.1, 0.7])}).to_stata("data", write_index=False)
    assert trained(Path("data")) == {"x": [5.1, 0.7]}


def test_a_sas_transport_file_is_read(monkeypatch):
    columns = {"x": [1.5, None, 3.0], "plan": ["a", "b", "a"]}
    need("pyreadstat").write_xport(pl.DataFrame(columns), "data")
    assert trained(Path("data")) == columns
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(l2c.EngineMissingError, match=r"logit2code\[readstat\]"):
        trained(Path("data"))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"%PDF-1.7\n", "PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "xls"),
        (b"SQLite format 3\0", "sqlite database"),
        (bz2.compress(b"x,y\n1,2\n"), "bzip2"),
        (gzip.compress(b"X\n\0\0\0\3", mtime=0), "R data"),
        (pickle.dumps([1]), "pickle"),
        (bytes(range(256)), "binary file of an unknown kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(content, name):
    with asks(name):
        trained(content)


@pytest.fixture
def model():
    random = np.random.default_rng(0)
    income = random.uniform(5_000, 90_000, 200)
    fitted = l2c.fit({"income": income}, income + random.normal(0, 20_000, 200) > 40_000)
    fitted.save("m.json")
    return fitted


@pytest.mark.parametrize("out", ["s.csv", "s.xlsx", "s.parquet"])
def test_score_writes_back_the_values_that_it_read(out, model):
    saved("income;debt;rate\n48.000;7.125;0,5\n12.500 €;3.000;1,25\nlots;1;2\n")
    succeed("score", "m.json", "data", "--out", out)
    if out == "s.xlsx":
        rows = list(need("openpyxl").load_workbook(out).active.values)[1:]
        assert [row[:2] for row in rows[:2]] == [(48_000, "7.125"), (12_500, "3.000")]
    [chunk] = open_source(out).raw_chunks()
    assert chunk.cells["income"].to_list() == ["48000", "12500", "lots"]
    expected = model.predict_proba({"income": [48_000, 12_500]})[:, 1]
    np.testing.assert_allclose(chunk.cells["probability"][:2].cast(float), expected, rtol=1e-14)


def test_score_fails_and_writes_nothing_when_no_row_has_a_score(model, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10)
    content = "income,z\n" + "lots,1\n" * 9
    saved(content)
    assert "line 2 has 'lots'" in refuse("score", "m.json", "data", "--out", "s.csv")
    assert not Path("s.csv").exists() and not command("score", "m.json", "data").out
    saved(content + "48000,2\n")
    written = pl.read_csv(io.StringIO(succeed("score", "m.json", "data")))
    assert written["probability"].is_null().to_list() == [True] * 9 + [False]
