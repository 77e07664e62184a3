"""Files as people save them give the clean file's table, or a message that settles the matter."""

import csv
import datetime
import gzip
import io
import math

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import need

import logit2code as l2c
from logit2code.model.inputs import Input
from logit2code.tables import (
    InputReader,
    ReadOptions,
    Roles,
    delimited,
    first_pass,
    open_source,
    parquet,
    read_for_scoring,
    read_table,
    type_table,
    write_table,
)

ROWS = 60
_random = np.random.default_rng(0)
CLEAN = pl.DataFrame(
    {
        "年龄": [None if i % 13 == 5 else float(_random.integers(18, 80)) for i in range(ROWS)],
        "income": _random.uniform(0, 2_000_000, ROWS).round(2) * np.resize([1, 1, 1, -1], ROWS),
        "share": _random.integers(1, 999, ROWS) / 1000,
        "plan": _random.choice(["NA", "gold, plus", "José", "a;b"], ROWS),
        "agent": _random.choice(["007", "7", "12"], ROWS),
        "member": _random.random(ROWS) < 0.5,
        "y": _random.choice(["Yes", "No"], ROWS),
    }
)
INPUTS = [
    Input("年龄", missing_ok=True, low=18, high=80, mean=50, whole=True),
    Input("income", low=-2e6, high=2e6, mean=5e5),
    Input("share", low=0, high=1, mean=0.5),
    Input("plan", ("NA", "gold, plus", "José", "a;b")),
    Input("agent", ("007", "7", "12")),
    Input("member", low=0, high=1, whole=True),
]


def text(delimiter=",", gap="", quoting=csv.QUOTE_MINIMAL, **formats):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n", quoting=quoting)
    writer.writerow(CLEAN.columns)
    for row in CLEAN.iter_rows(named=True):
        writer.writerow(gap if v is None else formats.get(n, str)(v) for n, v in row.items())
    return stream.getvalue()


def european(form):
    return lambda value: form.format(value).translate(str.maketrans(",.", ".,"))


def each_line(change):
    return "".join(change(line) + "\n" for line in text().splitlines())


_cases = iter([str, str, str.lower, str, str.upper] * ROWS)
SAME = {
    "clean": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "bom": "\ufeff" + text(quoting=csv.QUOTE_ALL),
    "crlf": text().replace("\n", "\r\n"),
    "cr": text().replace("\n", "\r"),
    "no last newline": text().rstrip(),
    "sep line": "\ufeffsep=:\n" + text(":"),
    "title": 'Loans, 2024\n"Made by:","a\nb"\n\n' + text(),
    "padded title": "Loans;;;;;;\nFrom;2024;;;;;\n;;;;;;\n" + text(";"),
    "empty rows": "\n" + text().replace("Yes\n", "Yes\n\n,,,,,,\n  \n"),
    "empty columns": each_line(lambda line: f",{line},,"),
    "delimiter after rows only": text().replace("Yes\n", "Yes,\n").replace("No\n", "No,\n"),
    "spaces": text("\t").replace("\t", "  \t "),
    "space before quotes": text("\t", quoting=csv.QUOTE_ALL).replace("\t", ", "),
    "decimal commas": text(";", income=european("{}"), share=european("{}")),
    "quoted decimal commas": text(income=european("{}"), share=european("{}")),
    "thousands commas": text(income="{:,.2f}".format),
    "thousands points": text(";", income=european("{:,.2f} €"), share=european("{}")),
    "thousands spaces": text(income=lambda v: f"{v:,.2f}".replace(",", "\xa0")),
    "thousands apostrophes": text(income=lambda v: f"CHF {v:,.2f}".replace(",", "'")),
    "dollars": text(income=lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})"),
    "percent": text(share="{:.1%}".format),
    "exponents": text(income="{:.10E}".format),
    "split accents": text().replace("é", "e\u0301"),
    "target case": text(y=lambda label: next(_cases)(label)),
    "flag case": text(member=lambda flag: str(flag).upper()),
    "rows with no target": text() + "1,2,0.3,NA,7,true,\n1,2,0.3,NA,7,true,#N/A\n",
    **{f"gap {gap!r}": text(gap=gap) for gap in ["?", "#N/A", " ", "n/a", "NaN", "NULL"]},
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def as_inputs(path, inputs=INPUTS, **options):
    source = open_source(path, ReadOptions(**options), [spec.name for spec in inputs])
    return InputReader(source, inputs).sample().frame


def assert_clean(path, **options):
    assert_frame_equal(read_table(path, "Y", ReadOptions(**options)).frame, CLEAN, check_exact=True)
    expected = CLEAN.drop("y").cast({"member": pl.Float64})
    assert_frame_equal(as_inputs(path, **options).head(ROWS), expected, check_exact=True)


def test_the_variants_hold_what_they_are_named_for():
    assert SAME["dollars"].count("($") == ROWS / 4


@pytest.mark.parametrize("name", SAME)
def test_a_variant_gives_the_clean_table(name, save):
    assert_clean(save(SAME[name]))


@pytest.mark.parametrize("name", ["clean", "empty rows", "thousands points", "target case"])
def test_small_blocks_and_a_spool_change_nothing(name, save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(first_pass, "MEMORY_CELLS", 100)
    path = save(SAME[name])
    source = open_source(path)
    table = type_table(source, Roles("y", features=CLEAN.columns[:-1]))
    assert table.is_large and len(list(table.batches())) > 3
    assert_frame_equal(table.frame, CLEAN, check_exact=True)


@pytest.mark.parametrize("most_cells", [100, 10**6])
def test_a_column_may_gain_cells_or_stop_repeating(most_cells, save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(first_pass, "MEMORY_CELLS", most_cells)
    amounts = [0.0] * 100 + [row + 0.5 for row in range(200)]
    plans = [None if row % 7 == 0 else f"plan {row // 60}" for row in range(300)]
    frame = pl.DataFrame({"amount": amounts, "plan": plans, "y": [0, 1] * 150})
    assert_frame_equal(read_table(save(frame.write_csv()), "y").frame, frame)


def test_a_repeated_word_is_counted_by_its_rows_from_its_first_line(save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    cells = ["1"] * 80 + ["few"] * 3 + ["1"] * 80 + [*map(str, range(200)), "many"]
    path = save("x,z\n" + "".join(f"{cell},0\n" for cell in cells))
    with pytest.raises(l2c.DataError, match=r"'few' on line 82 \(and 3 more\)"):
        read_table(path)


def test_a_quoted_comma_does_not_make_up_for_a_short_row(save):
    with pytest.raises(l2c.DataError, match="Line 4 has 2 cells"):
        read_table(save('a,b,c\nx,1,2\n"y,z",3,4\nx,5\n'))


def test_a_table_without_lines_has_rows(tmp_path):
    pl.DataFrame({"x": ["1"] * 20 + ["few"]}).write_parquet(tmp_path / "data.parquet")
    with pytest.raises(l2c.DataError, match="'few' on row 21"):
        read_table(tmp_path / "data.parquet")


def test_a_name_that_polars_takes_for_a_pattern_must_be_changed(save):
    path = save("^a$,b\n1,2\n3,4\n")
    with pytest.raises(l2c.DataError, match="--rename 1=NAME"):
        read_table(path)
    assert read_table(path, options=ReadOptions(rename={"1": "a"})).frame["a"].to_list() == [1, 3]


def test_gzip_and_parquet_are_known_by_their_bytes(save, tmp_path, monkeypatch):
    assert_clean(save(gzip.compress(text(";").encode()), "data.bin"))
    monkeypatch.setattr(parquet, "CHUNK_CELLS", 300)
    CLEAN.cast({"plan": pl.Categorical, "年龄": pl.Int8}).write_parquet(tmp_path / "data[1].pq")
    assert_clean(tmp_path / "data[1].pq")


def workbook(path, rows, first_sheet=None):
    with xlsxwriter.Workbook(path) as book:
        if first_sheet:
            book.add_worksheet("About").write(0, 0, first_sheet)
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "A title")
        for place, row in enumerate(rows, 2):
            for column, cell in enumerate(row, 1):
                if str(cell).startswith("#"):
                    sheet.write_formula(place, column, "=1/0", None, cell)
                else:
                    sheet.write(place, column, cell)
    return path


def test_a_workbook_with_a_title_and_a_cover_sheet(tmp_path):
    path = workbook(tmp_path / "data.xlsx", [CLEAN.columns, *CLEAN.rows()], "Read me")
    assert_clean(path)
    assert_clean(path, sheet="data", decimal_mark="comma")
    with pytest.raises(l2c.Error, match=r"no sheet 'x'.*About"):
        read_table(path, "y", ReadOptions(sheet="x"))


def test_a_workbook_keeps_every_digit(tmp_path):
    values = [0.1234567890123456, 1e-12, 1.234, -123456789012345.0]
    path = workbook(tmp_path / "data.xlsx", [["x", "z"], *([value, 1] for value in values)])
    assert read_table(path).frame["x"].to_list() == values


def test_an_error_cell_is_never_taken_for_a_missing_number(tmp_path):
    path = workbook(tmp_path / "data.xlsx", [["x", "z"], [1, 2], ["#N/A", 3], ["#DIV/0!", 4]])
    with pytest.raises(l2c.Error, match=r"B6 .*#DIV/0!.*--na"):
        read_table(path)
    assert read_table(path, None, ReadOptions(na=("#DIV/0!",))).frame["x"].to_list() == [
        1,
        None,
        None,
    ]


def test_a_formula_with_no_stored_value_is_never_taken_for_a_missing_number(tmp_path):
    book = need("openpyxl").Workbook()
    for row in (["x", "z"], [1, 2], [3, "=A3*2"]):
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(l2c.Error, match="B3 holds a formula"):
        read_table(tmp_path / "data.xlsx")


def with_line(number, line):
    lines = text().splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]]) + "\n"


_sums = f"{CLEAN['年龄'].sum()},{CLEAN['income'].sum():.2f},,,,,"
ASKED = {
    "short row": (with_line(9, "1,2"), r"Line 9 has 2 .*--skip-lines 9", {"skip_lines": {9}}),
    "long row": (with_line(9, "1,2,3,4,5,6,7,8"), r"Line 9 has 8", {"skip_lines": {9}}),
    "long and short": (
        with_line(9, "1,2,3,4,5,6,7,\n1,2,3,4,5,6"),
        r"Line 9 has 8",
        {"skip_lines": {9, 10}},
    ),
    "totals": (text() + "Total,5,,,,,\n", r"Line 62 .*--totals drop", {"totals": "drop"}),
    "bare totals": (text() + _sums, r"Line 62 .*--totals", {"totals": "drop"}),
    "units": (
        with_line(2, "years,$,,,,,"),
        r"'years' on line 2.*--skip-lines 2",
        {"skip_lines": {2}},
    ),
    "word": (
        text(gap="unknown"),
        r"'年龄'.*line 7.*--na unknown.*--categorical",
        {"na": ("unknown",)},
    ),
    "duplicate": (
        text().replace("share", "income", 1),
        r"Columns 2 and 3 .*--rename 3=",
        {"rename": {"3": "share"}},
    ),
    "case": (text().replace("José", "JOSÉ", 1), r"'plan'.*'JOSÉ'.*--case merge", {"case": "merge"}),
    "spacing": (text().replace(", plus", ",\xa0plus", 1), r"'plan'.*spacing", {"case": "merge"}),
    "level or marker": (
        text(gap="NA"),
        r"'plan' has 'NA' on line 2.*'年龄'.*--na NA.*--not-na NA",
        {"not_na": ("NA",)},
    ),
    "gbk": (text().encode("gbk"), r"not utf-8.*--encoding", {"encoding": "gbk"}),
    "utf-16": (text().encode("utf-16"), r"--encoding", {"encoding": "utf-16"}),
}


@pytest.mark.parametrize("name", ASKED)
def test_an_ambiguous_file_names_the_option_that_settles_it(name, save):
    content, message, options = ASKED[name]
    with pytest.raises(l2c.DataError, match=message):
        read_table(save(content), "y")
    assert_clean(save(content), **options)


def column(save, cells, delimiter=",", beside="1", **options):
    rows = "".join(f'"{cell}"{delimiter}"{beside}"\n' for cell in cells)
    path = save(f"x{delimiter}z\n{rows}")
    return read_table(path, None, ReadOptions(**options)).frame["x"].to_list()


@pytest.mark.parametrize(
    ("cell", "delimiter", "beside", "value"),
    [
        ("1,234", ",", "1", None),
        ("1,234", ";", "1", None),
        ("1.234", ";", "1", None),
        ("1.234", ",", "0,5", None),
        ("1.234", ",", "1", 1.234),
        ("1.234", ";", "0.5", 1.234),
        ("1.234", ";", "0,5", 1234),
        ("1,234", ",", "0.5", 1234),
        ("0,234", ";", "1", 0.234),
        ("1,234,567", ",", "1", 1234567),
        ("12,34,567.5", ",", "1", 1234567.5),
        ("(5)", ",", "1", -5),
        ("($1,234.50)", ",", "1", -1234.5),
        ("−１２．５", ",", "1", -12.5),
    ],
)
def test_a_mark_is_read_only_where_the_file_shows_its_meaning(cell, delimiter, beside, value, save):
    if value is not None:
        assert column(save, [cell] * 3, delimiter, beside) == [value] * 3
        return
    with pytest.raises(l2c.DataError, match=r"'x' has .* on line 2.*--decimal-mark"):
        column(save, [cell] * 3, delimiter, beside)
    readings = (column(save, [cell], delimiter, decimal_mark=m)[0] for m in ("point", "comma"))
    assert set(readings) == {1.234, 1234}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "3,5"], "'3,5' on line 4"),
        (["$5", "6", "7 €"], "one currency"),
        (["5%", "6", "7%"], "--percent"),
        (["1", "inf", "2"], "'inf' on line 3"),
        (["1", "1,23,4", "2"], "'1,23,4' on line 3"),
        (["1", "-", "2"], "'-' on line 3"),
    ],
)
def test_a_mostly_numeric_column_is_never_quietly_something_else(cells, message, save):
    with pytest.raises(l2c.DataError, match=message):
        column(save, cells)


def test_short_rows_are_padded_only_when_asked(save):
    path = save("a,b\n1,2\n3\n4,5\n")
    assert read_table(path, None, ReadOptions(pad_rows=True)).frame["b"].to_list() == [2, None, 5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,\n2,\n", "No row has a value"),
        ("x,z\n1,2\n", "no column 'y'.*'x' and 'z'"),
        ('x,y\n1,a\n2,"b\n3,a\n', "quote that opens on line 3"),
        (gzip.compress(text().encode())[:200], "Cannot read"),
        (b"PK\x03\x04 not a workbook", "workbook"),
        (b"PAR1\x15 not Parquet", "Cannot read"),
    ],
)
def test_a_broken_file_is_explained(content, message, save):
    with pytest.raises(l2c.DataError, match=message):
        read_table(save(content), "y")


def test_ids_and_dates_are_left_out_with_a_note(tmp_path):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(i % 9) for i in range(ROWS)]
    frame = CLEAN.with_columns(
        row=np.arange(ROWS)[::-1],
        customerID=np.arange(ROWS) * 17,
        email=pl.Series([f"{i}@example.org" for i in range(ROWS)]),
        opened=pl.Series(days),
        closed=pl.Series(days).dt.strftime("%d %b %Y"),
        start_date=45_000 + np.arange(ROWS) % 9,
        blank=None,
    )
    frame.write_csv(tmp_path / "data.csv")
    frame.write_parquet(tmp_path / "data.parquet")
    for path in tmp_path.iterdir():
        table = read_table(path, "y")
        assert table.frame.columns == CLEAN.columns
        assert (
            "Left out 'row', 'customerID', 'email' (id-like); 'opened', 'closed', 'start_date' "
            "(dates); 'blank' (empty)"
        ) in table.notes[-1]
        kept = type_table(
            open_source(path), Roles("y", features=["row", "agent"], numeric=["agent"])
        )
        assert kept.schema == {"row": pl.Float64, "agent": pl.Float64, "y": pl.String}


def test_rows_with_no_target_are_counted(save):
    assert (
        "Left out 2 rows with no target."
        in read_table(save(SAME["rows with no target"]), "y").notes
    )


def test_a_model_types_the_columns_that_it_scores(save):
    inputs = [
        Input("x", missing_ok=True, low=0, high=9),
        Input("code", ("007", "NA", " padded", "1.0")),
        Input("rank", (1, 2)),
    ]
    path = save("X,code,rank\n1,007,1.0\nsoon,NA,top\nNA,padded,\ntrue,1.0,3\n1e999,na,2\n")
    assert as_inputs(path, inputs).rows() == [
        (1, "007", 1),
        (math.inf, "NA", math.inf),
        (None, " padded", None),
        (math.inf, "1.0", 3),
        (math.inf, "na", 2),
    ]


def test_an_empty_line_of_a_lone_column_is_a_case(save):
    assert as_inputs(save("x\n1\n\n3\n"), [Input("x")])["x"].to_list() == [1, None, 3]


def test_a_mark_shown_late_in_the_file_settles_earlier_rows(save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20)
    path = save("x;z\n" + "1.234;1\n" * 20 + "1.234,5;1\n")
    assert as_inputs(path, [Input("x")])["x"].to_list() == [1234] * 20 + [1234.5]


@pytest.mark.parametrize(
    ("spec", "rows", "value"),
    [
        (Input("x", low=0, high=1.3, mean=0.3), 1, 0.45),
        (Input("x", low=10, high=90, mean=40), 1, 45),
        (Input("x", low=0, high=90, mean=40), 30, 45),
        (Input("x", low=0, high=90, mean=0.4), 30, 0.45),
        (Input("x", low=0, high=90, mean=40), 1, None),
        (Input("x"), 30, None),
    ],
)
def test_a_percent_is_scored_in_the_models_unit_or_asked_about(spec, rows, value, save):
    path = save("x\n" + "45%\n" * rows)
    if value is None:
        with pytest.raises(l2c.DataError, match="--percent"):
            as_inputs(path, [spec])
    else:
        assert as_inputs(path, [spec])["x"][0] == value


def test_a_sample_spans_a_large_file(save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2_000)
    monkeypatch.setattr(read_for_scoring, "_SAMPLE_CELLS", 1_000)
    path = save("x\n" + "".join(f"{i}\n" for i in range(10_000)))
    sample = InputReader(open_source(path), [Input("x")]).sample()
    assert sample.rows == 10_000 and 400 < len(sample.frame) <= 1_000
    assert sample.frame["x"].mean() == pytest.approx(5_000, abs=400)


cells = st.text('ab1,;"\n é=', max_size=4).map(lambda cell: f"x{cell}")


@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=12), st.integers(1, 60))
def test_cells_come_back_as_written_wherever_a_block_ends(tmp_path_factory, rows, block):
    path = tmp_path_factory.mktemp("blocks") / "data.csv"
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("a", "b", "c"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        chunks = list(open_source(path, ReadOptions(delimiter=","), ["a"]).raw_chunks())
    assert [row for chunk in chunks for row in chunk.cells.rows()] == rows
    lines = np.cumsum([2, *(1 + "".join(row).count("\n") for row in rows[:-1])])
    assert [line for chunk in chunks for line in chunk.lines] == lines.tolist()


RISKY = ["=1+1", "+SUM(A1)", "-2+3", "@x", "\t=1", " =1", "-inf+A1"]
HARMLESS = ["-5", "-1,5", "+1e3", "-$5", "-", "a=b", "007"]


def test_a_written_csv_holds_no_formula(tmp_path):
    write_table(
        [pl.DataFrame({"=name": RISKY}), pl.DataFrame({"=name": HARMLESS})], tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(newline="") as stream:
        written = [cell for (cell,) in csv.reader(stream)]
    assert written == ["'=name", *(f"'{cell}" for cell in RISKY), *HARMLESS]


def test_markup_in_a_written_workbook_stays_text(tmp_path):
    texts = ["<r><t>x</t></r>", "<r>a & b</r>", "<r></r>"]
    write_table([pl.DataFrame({"note": texts})], tmp_path / "a.xlsx")
    [found] = need("openpyxl").load_workbook(tmp_path / "a.xlsx").active.columns
    assert [cell.value for cell in found] == ["note", *texts]


def test_a_written_workbook_holds_no_formula(tmp_path):
    write_table([pl.DataFrame({"=name": [*RISKY, "007", "-5"]})], tmp_path / "a.xlsx")
    [found] = need("openpyxl").load_workbook(tmp_path / "a.xlsx").active.columns
    assert [cell.value for cell in found] == ["=name", *RISKY, "007", -5]
    assert "f" not in {cell.data_type for cell in found}
