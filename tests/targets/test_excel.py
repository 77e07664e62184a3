import io
import re
from functools import cache

import ironcalc
import numpy as np
import pytest
import xlsxwriter
from models import ZOO, all_levels, carded, curved, mixed, number, plain, weighted, with_interval
from support import assert_verified, need

import logit2code as l2c
from logit2code.model import build
from logit2code.model.check_rows import check_rows
from logit2code.model.core import Model
from logit2code.model.inputs import Input
from logit2code.targets.excel import cells
from logit2code.targets.folders import is_unchanged


@cache
def every_function():
    """Its formulas use each function that has a translation."""
    inputs = [
        number("x"),
        number("flag", 0, 1, whole=True),
        Input("kind", ("a\tb", *(f"k{index}" for index in range(20))), unseen_ok=True),
    ]
    x = build.value("x")
    columns = [
        build.apply("abs", x),
        build.clip(x, -1, 1),
        build.value("flag"),
        *(build.level("kind", level) for level in inputs[2].levels),
    ]
    return Model.assemble(inputs, (False, True), [weighted(columns)])


@pytest.mark.parametrize("name", [name for name in ZOO if name != "many_levels"])
def test_the_decision_and_helper_cells(name):
    assert_verified(l2c.to_excel(ZOO[name](), output="prediction"))
    assert_verified(l2c.to_excel(ZOO[name](), helpers="BA2"))


def test_the_logit_and_points():
    assert_verified(l2c.to_excel(ZOO["softmax"](), output="logit"))
    assert_verified(l2c.to_excel(carded(), output="points"))


@pytest.mark.parametrize(
    ("locale", "engine"),
    [
        *((name, "ironcalc") for name in ("de", "fr", "es", "it", "zh", "ja")),
        *((name, "libreoffice") for name in ("en", "de", "nl", "ru")),
    ],
)
def test_locales(locale, engine):
    assert_verified(l2c.to_excel(every_function(), locale=locale), engine=engine)


def test_separators_apart_from_the_language():
    swiss = l2c.to_excel(mixed(), locale="de", decimal=".")
    assert swiss.text.startswith("=WENN(UND(ANZAHL(")
    assert "," not in swiss.text
    assert "LibreOffice" in assert_verified(swiss).engine


def test_names_that_libreoffice_spells_otherwise_are_not_run():
    assert_verified(l2c.to_excel(plain(), locale="pt-BR"))
    report = l2c.verify(l2c.to_excel(plain(), locale="pl"))
    assert l2c.to_excel(plain(), locale="pl").text.startswith("=JEŻELI(ILE.LICZB(A2:D2)=4;")
    assert (report.ran, report.ok) == (False, False)


def test_translation_leaves_users_text_alone():
    model = l2c.from_coefficients({"k=IF(1.5,A2)": 1.0}, levels={"k": ["IF(1.5,A2)", "x" * 300]})
    export = l2c.to_excel(model, locale="de")
    assert '"IF(1.5,A2)"' in export.text
    assert max(map(len, re.findall(cells.STRING, export.text))) <= 257
    assert_verified(export)


def test_inputs_in_any_cells():
    export = l2c.to_excel(
        plain(), cells={"x0": "f9", "x1": "$B$1", "x2": "'My data'!C9", "x3": "'My data'!D9"}
    )
    assert export.text.startswith("=IF(COUNT($B$1,F9,'My data'!C9:D9)=4,")
    assert 'F9 "x0"' in export.notes[0]
    assert_verified(export)


def test_cells_like_the_users_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "mine.xlsx") as book:
        book.add_worksheet().write(0, 0, "cover")
        sheet = book.add_worksheet()
        sheet.write(1, 1, "Loans in May")
        sheet.write_row(3, 1, ["id", " X3", "x0", "x1", "x2"])
    export = l2c.to_excel(plain(), like=tmp_path / "mine.xlsx")
    assert export.options["cells"] == {"x0": "D5", "x1": "E5", "x2": "F5", "x3": "C5"}
    with pytest.raises(l2c.Error, match="'x4'"):
        l2c.to_excel(plain(5), like=tmp_path / "mine.xlsx")


def test_the_limit_allows_for_filling_down():
    longest = next(count for count in range(330, 200, -1) if fits(plain(count)))
    assert len(l2c.to_excel(plain(longest)).text) < 7_000
    assert 8_100 < len(l2c.to_excel(plain(longest), cell="A1048576").text) <= 8_192
    with pytest.raises(l2c.UnsupportedError, match=r"`helpers`.*workbook"):
        l2c.to_excel(plain(longest + 1))
    split = l2c.to_excel(plain(1_000), helpers="BAA2")
    assert len(split.text) < 200
    assert_verified(split)


def fits(model):
    try:
        return bool(l2c.to_excel(model))
    except l2c.UnsupportedError:
        return False


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (plain(1, classes=70), {"output": "prediction"}, "Excel takes"),
        (plain(), {"locale": "xx"}, "no locale"),
        (plain(), {"separator": ",", "decimal": ","}, "cannot go with"),
        (plain(), {"cell": "A0"}, "not a cell"),
        (plain(), {"cell": "XFD2"}, "columns"),
        (plain(), {"cells": {"x0": "A2"}}, "no cell for 'x1'"),
        (plain(300), {"helpers": "B2"}, "cover the input"),
        (plain(), {"output": "reasons"}, "cannot give"),
    ],
)
def test_bad_requests(model, options, message):
    with pytest.raises(l2c.Error, match=message):
        l2c.to_excel(model, **options)


@pytest.mark.parametrize("name", ["mixed", "awkward", "many_levels", "softmax", "carded"])
def test_the_workbook_in_libreoffice(name):
    assert_verified(l2c.to_workbook(ZOO[name]()), engine="libreoffice")


def opened(export, folder):
    [path] = export.write(folder)
    book = ironcalc.load_from_xlsx(str(path))
    return book, [sheet["name"] for sheet in book.get_worksheets_properties()]


@pytest.mark.parametrize("name", [*ZOO, "interval"])
def test_every_formula_has_its_true_stored_value(name, tmp_path):
    model = with_interval() if name == "interval" else ZOO[name]()
    rows = {key: values[::4] for key, values in check_rows(model, resolution=1e-12).items()}
    book, sheets = opened(l2c.to_workbook(model, rows), tmp_path)
    places = [
        (sheet, row, column)
        for sheet in range(len(sheets))
        for top, bottom, left, right in [book.get_sheet_dimensions(sheet)]
        for row in range(top, min(bottom, 300) + 1)
        for column in range(left, right + 1)
        if book.get_cell_formula(sheet, row, column)
    ]
    stored = [book.get_cell_value(*place) for place in places]
    book.evaluate()
    assert len(places) > 500
    for place, before in zip(places, stored, strict=True):
        after = book.get_cell_value(*place)
        wanted = pytest.approx(after, rel=1e-9, abs=1e-9) if isinstance(after, float) else after
        assert (before or "") == (wanted if after else "") or before == wanted, (
            sheets[place[0]],
            place,
        )


def test_the_formulas_use_the_model_sheet_and_the_check_notices(tmp_path):
    model = l2c.from_coefficients({"x": 1.0}, classes=("no", "yes"))
    book, sheets = opened(l2c.to_workbook(model, {"x": [1.0]}), tmp_path)
    weights, score, check = map(sheets.index, ["Model", "Score", "Check"])
    book.set_user_input(weights, 7, 3, "2")
    book.set_user_input(weights, 3, 2, "0.9")
    book.evaluate()
    assert book.get_cell_value(score, 2, 2) == pytest.approx(1 / (1 + np.exp(-2)))
    assert book.get_cell_value(score, 2, 3) == "no"
    assert book.get_cell_value(check, 2, 1) == "FAIL"


def test_the_calculator(tmp_path):
    model = l2c.from_coefficients(
        {"age": 0.05, "plan=gold": 1.0},
        -2,
        levels={"plan": ["basic", "gold"]},
        ranges={"age": (20, 60)},
    )
    book, _ = opened(l2c.to_workbook(model), tmp_path)

    def shown(age, plan):
        book.set_user_input(0, 8, 2, age)
        book.set_user_input(0, 9, 2, plan)
        book.evaluate()
        return [
            book.get_cell_value(0, *place) for place in [(4, 2), (8, 4), (9, 4), (8, 5), (9, 5)]
        ]

    assert shown("80", "gold") == [
        pytest.approx(1 / (1 + np.exp(-3))),
        "outside range",
        "",
        pytest.approx(2),
        pytest.approx(1),
    ]
    assert shown("old", "Gold")[:3] == ["#N/A", "not a number", "unknown level"]
    sheet = need("openpyxl").load_workbook(tmp_path / "score.xlsx")["Calculator"]
    [rule] = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("B9", "Model!$B$8:$B$9")
    assert len(sheet._charts) == 1


def test_names_levels_and_data_stay_text():
    texts = ["=1+1", "+1", "@x", "{=A1}", "http://x", "SORT(A1)", "<r><t>x</t></r>"]
    inputs = [Input(text, tuple(texts)) for text in texts]
    model = Model.assemble(inputs, ("=no", "=yes"), [build.level("=1+1", "SORT(A1)")])
    export = l2c.to_workbook(model, dict.fromkeys(texts, texts))
    sheet = need("openpyxl").load_workbook(io.BytesIO(export.files["score.xlsx"]))["Score"]
    assert [(cell.value, cell.data_type) for cell in sheet[1][:7]] == [
        (text, "s") for text in texts
    ]
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:8]] == [
        (text, "s") for text in texts
    ]
    assert_verified(export)


def test_an_edit_to_any_row_of_score_is_caught(tmp_path):
    export = l2c.to_workbook(curved())
    [path] = export.write(tmp_path)
    book = need("openpyxl").load_workbook(path)
    assert is_unchanged(path)
    book.save(path)
    assert not is_unchanged(path)
    export.files["score.xlsx"] = path.read_bytes()
    assert_verified(export)
    book["Score"]["G40"] = "=0.5"
    book.save(path)
    export.files["score.xlsx"] = path.read_bytes()
    assert "disagree" in l2c.verify(export).message


def test_a_row_that_reads_the_one_above_is_caught(tmp_path):
    """The check runs the second kind of row in row 3, where this one would look right."""
    export = l2c.to_workbook(plain(2), {"x0": [0.0] * 9, "x1": [0.0] * 9})
    [path] = export.write(tmp_path)
    book = need("openpyxl").load_workbook(path)
    for cell in book["Score"][4]:
        if cell.data_type == "f":
            cell.value = cell.value.replace("A4:B4", "A3:B3")
    book.save(path)
    export.files["score.xlsx"] = path.read_bytes()
    assert "disagree" in l2c.verify(export).message


@pytest.mark.parametrize("engine", ["ironcalc", "libreoffice"])
@pytest.mark.parametrize("classes", [("#N/A", "_x000D_"), ("#N/A", "#DIV/0!", "a_x005F_")])
def test_text_that_a_workbook_would_take_for_an_escape_or_an_error(classes, engine):
    spec = Input("kind", ("#N/A", "_x000D_", "a_x0041_b", "a.:b", "aAb", "a\x01b"))
    logits = [weighted(all_levels(spec), seed, 0) for seed in range(len(classes) // 3 * 2 + 1)]
    model = Model.assemble([spec], classes, logits, link="softmax" if logits[1:] else "sigmoid")
    assert_verified(l2c.to_workbook(model, {"kind": list(spec.levels)}), engine=engine)


def calculator_cells(model):
    content = l2c.to_workbook(model).files["score.xlsx"]
    sheet = need("openpyxl").load_workbook(io.BytesIO(content), data_only=True)["Calculator"]
    return {row[0]: row[1:] for row in sheet.iter_rows(values_only=True)}


def test_the_calculator_of_a_card_shows_each_lines_points():
    data = {"age": np.arange(400) % 50 + 20, "plan": ["a", "b", "c", "b"] * 100}
    bad = np.random.default_rng(0).logistic(size=400) < (30 - data["age"]) / 20
    card = l2c.scorecard(l2c.fit(data, bad, bins={"age": [30, 60]}), whole=True)
    cells = calculator_cells(card)
    assert cells["Input"][3:5] == ("Points", "Points lost")
    assert card.card.base + cells["age"][3] + cells["plan"][3] == cells["Points"][0]
    assert cells[cells["Reason 1"][0]][4] == max(cells["age"][4], cells["plan"][4]) > 0


def test_the_calculator_of_a_published_equation_invents_nothing():
    cells = calculator_cells(l2c.from_coefficients({"age index": -1.7, "RTS": 0.8}, -0.4))
    assert cells["Input"][1] == "Range" and cells["age index"][:2] == (None, "not known")
    assert not cells["Probability of 1"][0]


def test_only_the_cells_for_typing_are_unlocked():
    book = need("openpyxl").load_workbook(io.BytesIO(l2c.to_workbook(plain()).files["score.xlsx"]))
    assert all(sheet.protection.sheet and not sheet.protection.password for sheet in book)
    unlocked = [
        (sheet.title, cell.coordinate)
        for sheet in book
        for row in sheet.iter_rows(max_row=30)
        for cell in row
        if not cell.protection.locked
    ]
    assert unlocked == [("Calculator", f"B{row}") for row in range(8, 12)]
    assert not book["Score"].column_dimensions["A"].protection.locked


@pytest.mark.parametrize("engine", ["ironcalc", "libreoffice"])
@pytest.mark.parametrize("weights", [(1,), (1, 1, 1, 1), (2, 1, 3, 2, 1, 1)])
def test_tied_reasons_come_in_the_order_of_the_inputs(weights, engine):
    names = [f"x{place}" for place in range(len(weights))]
    rows = dict(zip(names, np.indices([2] * len(names)).reshape(len(names), -1), strict=True))
    model = l2c.from_coefficients(
        {f"{name}>=1": weight for name, weight in zip(names, weights, strict=True)},
        intercept=-2,
        ranges=dict.fromkeys(names, (0, 1)),
    )
    card = l2c.scorecard(model, adverse=1, reason_count=len(names), data=rows)
    assert_verified(l2c.to_workbook(card), rows, engine=engine)
