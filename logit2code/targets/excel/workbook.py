"""`score.xlsx`: the sheets Calculator, Score, Model, Card (for a scorecard), Check and Workings."""

import io
import math
import zipfile
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
import xlsxwriter

from logit2code.checksums import BLANK
from logit2code.errors import DataError
from logit2code.model.check_rows import Rows, check_rows, plain_rows, thinned
from logit2code.model.core import Model, refuse_documents, require_model
from logit2code.model.frames import Table
from logit2code.model.scorecard import card_rows, scale_text
from logit2code.targets.excel.calculator import FIRST_CASE_ROW, Calculator, charted_count
from logit2code.targets.excel.cells import MOST_ROWS, Cell
from logit2code.targets.excel.row_formulas import RowFormulas
from logit2code.targets.excel.sheet import (
    CaseWriter,
    PlainWorksheet,
    as_cells,
    make_styles,
    put,
    put_row,
    width_for,
)
from logit2code.targets.excel.weight_rows import FIRST_WEIGHT, HEADER_ROW, THRESHOLD, Weights
from logit2code.targets.export import Export
from logit2code.targets.header import MARK

WORKBOOK_FILE = "score.xlsx"
CREATED = datetime(2000, 1, 1)  # fixed, so that the same model gives the same bytes
TOLERANCE = 1e-11
RESOLUTION = 1e-12  # comparisons round to 15 digits
VERDICT = Cell("Check!", 1, 0)
FIRST_CARD_ROW = 4

_READY_ROWS, _READY_FORMULAS = 1_000, 12_000  # on Score, waiting for a paste
_CHECK_ROWS, _CHECK_CELLS = 120, 30_000
_BLOCK_CELLS = 200_000


def to_workbook(model: Model, data: Any = None) -> Export:
    """Export an Excel workbook with no macros.

    Args:
        model: The model to export.
        data: Cases to put on the sheet Score.
    """
    require_model(model)
    refuse_documents(model)
    table = None if data is None else Table.of(data)
    if table is not None and table.rows >= MOST_ROWS:
        raise DataError(f"A sheet holds {MOST_ROWS - 1:,} cases, not {table.rows:,}; pass fewer.")
    file = io.BytesIO()
    # Rows go to the disk as they are written, so each sheet is written from the top down.
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        ready = _Writer(book, model, table).write()
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = BLANK.encode()
    note = f"The workbook's sheet Score has formulas for {ready:,} rows; fill them down for more."
    return Export.sealed(model, "workbook", {WORKBOOK_FILE: file.getvalue()}, {}, [note])


class _Writer:
    def __init__(self, book: Any, model: Model, table: Table | None) -> None:
        self._book, self._model, self._table = book, model, table
        self._styles, self._weights = make_styles(book), Weights(model)
        self._chart_row = FIRST_CASE_ROW + charted_count(model) + 3
        self._mirror_row = self._chart_row + 4
        self._tables_row = self._mirror_row + len(model.logits) + 2
        row = RowFormulas(model, self._weights, self._mirror_row, self._tables_row)
        self._cases = CaseWriter(row, self._styles)

    def write(self) -> int:
        book, model = self._book, self._model
        book.set_properties({"comments": f"{MARK} {model.fingerprint}.", "created": CREATED})
        names = ["Calculator", "Score", "Model", *["Card"] * bool(model.card), "Check", "Workings"]
        sheets = {name: book.add_worksheet(name, PlainWorksheet) for name in names}
        for name, sheet in sheets.items():
            sheet.protect("", {"format_columns": True, "format_rows": True})
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
            if name in ("Calculator", "Model", "Card"):
                sheet.hide_gridlines(2)
        calculator = Calculator(self._cases, self._weights, self._styles)
        self._write_workings(sheets["Workings"], calculator)
        calculator.write(book, sheets["Calculator"])
        self._write_model(sheets["Model"])
        if model.card:
            self._write_card(sheets["Card"])
        self._write_check(sheets["Check"])
        return self._write_score(sheets["Score"])

    def _blocks(self) -> Iterator[Rows]:
        if self._table is not None:
            columns = {name: self._table.typed(name) for name in self._model.by_name}
            size = max(_BLOCK_CELLS // self._cases.width, 1)
            for start in range(0, self._table.rows, size):
                yield plain_rows(columns, slice(start, start + size))

    def _write_score(self, sheet: Any) -> int:
        cases, row = self._cases, 1
        cases.lay_out(sheet)
        sheet.set_column(cases.width, cases.width, None, None, {"collapsed": True})
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        cases.write_header(sheet, 0)
        for block in map(as_cells, self._blocks()):
            for *case, values in zip(*block.values(), cases.values(block), strict=True):
                cases.write_inputs(sheet, row, case)
                cases.write_formulas(sheet, row, values)
                row += 1
        [empty] = cases.values({name: [None] for name in self._model.by_name})
        ready = max(min(_READY_ROWS, _READY_FORMULAS // len(empty)), 20, row - 1)
        for spare in range(row, ready + 1):
            cases.write_formulas(sheet, spare, empty, spare=True)
        return ready

    def _write_model(self, sheet: Any) -> None:
        model, styles, rows = self._model, self._styles, self._weights.rows
        rules = model.rules()
        last = FIRST_WEIGHT + len(model.logits)
        sheet.set_column(0, 0, width_for([row.term for row in rows], 16, 60))
        sheet.set_column(1, 1, width_for([row.detail for row in rows], 16, 60))
        sheet.set_column(FIRST_WEIGHT, last - 1, width_for(model.classes if last > 3 else [], 16))
        sheet.set_column(last, last, 46)
        sheet.freeze_panes(HEADER_ROW + 1, 0)
        put(sheet, 0, 0, "The model, in raw units", styles["title"])
        note = f"{MARK} {model.fingerprint}. Every score is computed from the blue numbers."
        put(sheet, 1, 0, note, styles["note"])
        if model.is_binary:
            by_points = model.decision.value == "points"
            limit = model.decision.limit if by_points else model.threshold
            put(sheet, THRESHOLD.row, 0, "Cut-off" if by_points else "Threshold", styles["bold"])
            put(sheet, THRESHOLD.row, THRESHOLD.column, limit, styles["threshold"])
        weights = ["Weight"] if model.is_binary else model.classes
        kinds = ["header", "header", *["header right"] * len(weights), "header text"]
        put_row(
            sheet, HEADER_ROW, ["Term", "Level or bin", *weights, "Rule"], map(styles.get, kinds)
        )
        for number, row in enumerate(rows, start=HEADER_ROW + 1):
            sizes = (
                "small weight" if 0 < abs(weight) < 1e-3 else "weight" for weight in row.weights
            )
            values = [row.term, row.detail, *row.weights, rules.pop(row.term, None)]
            put_row(sheet, number, values, map(styles.get, ["", "left", *sizes, "rule"]))

    def _write_card(self, sheet: Any) -> None:
        styles, titles = self._styles, ["Input", "Bin", "Points", "Reason"]
        rows = [(row.input, row.bin, row.points, row.reason) for row in card_rows(self._model)]
        for column, values in enumerate(zip(*rows, strict=True)):
            sheet.set_column(column, column, width_for([] if column == 2 else values, 12, 60))
        sheet.freeze_panes(FIRST_CARD_ROW, 0)
        put(sheet, 0, 0, "Scorecard", styles["title"])
        put(sheet, 1, 0, scale_text(self._model), styles["note"])
        heads = ["header text", "header text", "header right", "header text"]
        put_row(sheet, FIRST_CARD_ROW - 1, titles, map(styles.get, heads))
        for number, row in enumerate(rows, start=FIRST_CARD_ROW):
            put_row(sheet, number, row, map(styles.get, ["text", "text", "right", "text"]))

    def _write_check(self, sheet: Any) -> None:
        cases, styles, rows = self._cases, self._styles, _check_rows(self._model)
        found = list(cases.values(rows))
        outputs = cases.kinds
        top, last = 4, cases.width + len(outputs)
        cases.lay_out(sheet)
        for column, width in enumerate([*cases.output_widths(), 0], start=cases.width):
            sheet.set_column(column, column, width + 10)
        sheet.freeze_panes(top, 0)
        put(sheet, 0, 0, "Does this program score as the model does?", styles["title"])
        agreed = Cell("", top, last).through(Cell("", top + len(found) - 1, last))
        verdict = f'IF(COUNTIF({agreed},"yes")={len(found)},"PASS","FAIL")'
        sheet.write_formula(VERDICT.row, VERDICT.column, verdict, styles["verdict"], "PASS")
        note = "These rows use the formulas of Score. #N/A is right where no score is expected."
        put(sheet, VERDICT.row, 1, note, styles["rule"])
        for word in ("PASS", "FAIL"):
            rule = {"type": "cell", "criteria": "==", "value": f'"{word}"'}
            sheet.conditional_format(VERDICT.place, rule | {"format": styles[word.lower()]})
        cases.write_header(sheet, top - 1)
        titles = [*(f"expected {formula.title}" for formula in cases.row.results), "agrees"]
        put_row(sheet, top - 1, titles, [styles["header right"]] * len(titles), cases.width)
        for row, (*case, values) in enumerate(zip(*rows.values(), found, strict=True), start=top):
            cases.write_inputs(sheet, row, case, locked=True)
            cases.write_formulas(sheet, row, values)
            shown = ["no score" if value == "#N/A" else value for value in values[: len(outputs)]]
            put_row(sheet, row, shown, [styles["right"]] * len(shown), cases.width)
            given, wanted = Cell("", row, cases.first_output), Cell("", row, cases.width)
            tests = [
                _agreement(output, given.right(place), wanted.right(place), values[place])
                for place, output in enumerate(outputs)
            ]
            sheet.write_formula(row, last, _all_of(tests), styles["right"], "yes")

    def _write_workings(self, sheet: Any, calculator: Calculator) -> None:
        model, styles = self._model, self._styles
        sheet.set_column(0, self._cases.width - 1, 16)
        put(sheet, 0, 0, "Workings: the other sheets need these cells as they are.", styles["bold"])
        note = "The Calculator's case, and then the same with one input at its typical value:"
        put(sheet, 1, 0, note, styles["note"])
        calculator.write_workings(sheet)
        put(sheet, self._chart_row - 1, 0, "The chart's data:", styles["note"])
        calculator.write_chart_data(sheet, self._chart_row)
        note = "The weights of the plain inputs, in the order of Score:"
        put(sheet, self._mirror_row - 1, 0, note, styles["note"])
        for index, row in enumerate(range(self._mirror_row, self._mirror_row + len(model.logits))):
            for column, name in enumerate(model.by_name):
                if block := self._weights.plain.get(name):
                    source = str(block.cell(FIRST_WEIGHT + index))
                    sheet.write_formula(row, column, source, None, block.rows[0].weights[index])
                else:
                    put(sheet, row, column, 0)
        tables, top = self._cases.row.helpers.tables, self._tables_row
        if tables:
            put(sheet, top - 1, 0, "Tables that the formulas look up:", styles["note"])
        for row in range(max(map(len, tables), default=0)):
            for column, table in enumerate(tables):
                put(sheet, top + row, column, table[row] if row < len(table) else None)


def _check_rows(model: Model) -> Rows:
    """Test rows that a sheet can hold, less those so near a decision that it may go either way."""
    rows = check_rows(model, resolution=RESOLUTION, ordinary=30)
    finite = [
        math.inf not in row and -math.inf not in row for row in zip(*rows.values(), strict=True)
    ]
    most = min(_CHECK_ROWS, max(_CHECK_CELLS // len(rows), 10))
    return as_cells(thinned(model, rows, np.array(finite), TOLERANCE, most))


def _agreement(output: str, given: Cell, wanted: Cell, value: Any) -> str:
    if value == "#N/A":
        return f"ISERROR({given})"
    if output in ("prediction", "reasons"):
        return f"EXACT({given},{wanted})"
    limit = f"{TOLERANCE:G}" + (f"*(100+ABS({wanted}))" if output == "points" else "")
    return f"ABS({given}-{wanted})<={limit}"


def _all_of(tests: list[str]) -> str:
    # With hundreds of classes, all of the tests would not fit in a formula.
    return f'IF(IFERROR(AND({",".join(tests[:200])}),FALSE),"yes","NO")'
