"""The pasted formula and the workbook, recalculated by a spreadsheet engine."""

import io
import math
import re
import zipfile
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from logit2code.errors import EngineError
from logit2code.model.check_rows import Rows
from logit2code.model.contributions import typical_case
from logit2code.model.core import Model
from logit2code.model.inputs import Input
from logit2code.model.scoring import SumEvaluator
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.excel import ABOUT_FILE, HELPERS_FILE, cells
from logit2code.targets.excel.calculator import FIRST_RESULT_ROW
from logit2code.targets.excel.cells import Cell
from logit2code.targets.excel.formula import FormulaOptions, about_text
from logit2code.targets.excel.locales import find_locale
from logit2code.targets.excel.row_formulas import workbook_scorer
from logit2code.targets.excel.workbook import FIRST_CARD_ROW, RESOLUTION, TOLERANCE, VERDICT
from logit2code.targets.export import Export
from logit2code.verification.compare import Answers
from logit2code.verification.engines.base import Runner, by_output, recorded
from logit2code.verification.engines.card import check_card
from logit2code.verification.engines.sheet_xml import cell_xml, filled, spoiled
from logit2code.verification.engines.spreadsheet_engines import Book, find_spreadsheet_engine

_CALCULATOR_SHEET, _SCORE_SHEET = "xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"


class _SheetRunner(Runner):
    tolerance, resolution, most_cells = TOLERANCE, RESOLUTION, 40_000

    def can_represent(self, spec: Input, value: Any) -> bool:
        if isinstance(value, str):
            return value != "" and "\0" not in value
        return value is None or (math.isfinite(value) and not spec.is_text)


class FormulaRunner(_SheetRunner):
    def __init__(self, export: Export, engine: str | None) -> None:
        super().__init__(export)
        self._request = request = recorded(FormulaOptions, export)
        self._locale = find_locale(request.locale, request.separator, request.decimal)
        self._calculator = find_spreadsheet_engine(engine, self._locale)
        self.name = self._calculator.name

    def run(self, rows: Rows, folder: Path) -> Answers:
        """The inputs may be anywhere, so they are lined up in order, and references follow them."""
        request = self._request
        formulas = self.export.text.strip("\r\n").split("\t")
        helpers = list(
            filter(None, str(self.export.files.get(HELPERS_FILE, "")).strip("\r\n").split("\t"))
        )
        self._check_about(len(helpers))
        for formula in (*helpers, *formulas):
            if cause := cells.fault(formula):
                raise EngineError(f"Excel would reject the formula: it has {cause}")
        names = sorted(request.places, key=request.places.__getitem__)
        places = [request.places[name] for name in names]
        if request.helpers:
            places += [Cell.parse(request.helpers).right(step) for step in range(len(helpers))]
        columns = {(place.sheet, place.row, place.column): at for at, place in enumerate(places)}
        pieces = [_moved(text, columns) for text in (*helpers, *formulas)]
        values = list(zip(*(rows[name] for name in names), strict=True))
        found = self._calculator.typed(values, pieces, self._locale, folder)
        table = [row[len(helpers) :] for row in found]
        return by_output(Scorer.of(self.model, request.output).columns, table)

    def _check_about(self, helper_count: int) -> None:
        """People place their inputs by this file, so a wrong cell in it is a wrong score."""
        about = str(self.export.files.get(ABOUT_FILE, ""))
        options = self.export.options
        wanted = about_text(self._request, options, helper_count).splitlines()[1:]
        lines = about.splitlines()[1:]
        wrong = [line for line in lines if line not in wanted]
        wrong += [line for line in wanted if about and line[:1] == " " and line not in lines]
        if wrong:
            raise EngineError(f"{ABOUT_FILE} disagrees with the model at {wrong[0].strip()!r}")


def _moved(formula: str, columns: dict[tuple[str, int, int], int]) -> list[str]:
    """The formula reading those columns, in pieces to join with a row's number."""
    sheet = ""

    def move(found: re.Match[str]) -> str:
        nonlocal sheet
        if not found["row"]:
            return found[0]
        cell = Cell.parse(found[0])
        sheet = sheet if formula[found.start() - 1] == ":" else cell.sheet
        if (sheet, cell.row, cell.column) not in columns:
            raise EngineError(f"the formula reads {cell}, which holds no input")
        return Cell("", 0, columns[sheet, cell.row, cell.column]).letters + "\0"

    return re.sub(f"{cells.STRING}|{cells.REFERENCE}", move, formula).split("\0")


class WorkbookRunner(_SheetRunner):
    """Runs a copy whose stored values are all wrong, and whose sheet Score holds the rows."""

    def __init__(self, export: Export, engine: str | None) -> None:
        super().__init__(export)
        self._calculator = find_spreadsheet_engine(engine)
        self.name = self._calculator.name
        self._idle: list[int] = []

    def judged(self, rows: Rows) -> Rows:
        """A spare row with nothing typed in it shows nothing."""
        first = self.model.inputs[0].name
        values = list(rows[first])
        for row in self._idle:
            values[row] = math.inf
        return rows | {first: values}

    def run(self, rows: Rows, folder: Path) -> Answers:
        model, content = self.model, next(iter(self.export.files.values()))
        cases = list(zip(*rows.values(), strict=True))
        assert isinstance(content, bytes)
        calculator = _CalculatorCheck(model, rows)
        try:
            with (
                zipfile.ZipFile(io.BytesIO(content)) as source,
                zipfile.ZipFile(folder / "copy.xlsx", "w") as copy,
            ):
                for name in source.namelist():
                    part = source.read(name)
                    if name.startswith("xl/worksheets/sheet"):
                        xml = spoiled(part.decode())
                        if name == _SCORE_SHEET:
                            xml, self._idle = filled(xml, cases)
                        elif name == _CALCULATOR_SHEET:
                            xml = calculator.typed_in(xml)
                        part = xml.encode()
                    if name != "xl/calcChain.xml":
                        copy.writestr(name, part)
        except (zipfile.BadZipFile, UnicodeError) as error:
            raise EngineError(f"the workbook cannot be opened: {error}") from error
        book = self._calculator.recalculate(folder / "copy.xlsx")
        if book.sheets[1:2] != ["Score"] or not {"Calculator", "Check"} <= set(book.sheets):
            raise EngineError("its sheets have been moved or renamed")
        if (verdict := book.value("Check", VERDICT.row, VERDICT.column)) != "PASS":
            raise EngineError(f"its sheet Check says {verdict}")
        scorer = workbook_scorer(model)
        results = len(model.inputs), len(scorer.column_names)
        table = [book.row("Score", row + 1, *results) for row in range(len(cases))]
        calculator.check(book, table)
        if model.card:
            _check_card_sheet(model, book)
        return by_output(scorer.columns, [[None if v == "" else v for v in row] for row in table])


class _CalculatorCheck:
    """Types one of the rows into the Calculator, which must then show what Score does."""

    def __init__(self, model: Model, rows: Rows) -> None:
        self._model = model
        # A saturated probability would hide a fault, and a blank row shows nothing.
        likeliest = np.nan_to_num(model.predict_proba(rows).max(axis=1), nan=2.0)
        likeliest += [set(case) == {None} for case in zip(*rows.values(), strict=True)]
        self._place = int(likeliest.argmin())
        self._case = {name: values[self._place] for name, values in rows.items()}
        self._results = len(workbook_scorer(model).column_names)
        self._header_row = FIRST_RESULT_ROW + self._results + 1

    def typed_in(self, xml: str) -> str:
        values = {f"B{self._header_row + 2 + at}": v for at, v in enumerate(self._case.values())}
        cell = r'(?s)<c r="(B\d+)"[^>]*?(?:/>|>.*?</c>)'
        return re.sub(cell, lambda c: cell_xml(c[1], values[c[1]]) if c[1] in values else c[0], xml)

    def check(self, book: Book, table: list[list[Any]]) -> None:
        if set(self._case.values()) == {None}:
            return
        wanted = {(FIRST_RESULT_ROW + at, 1): v for at, v in enumerate(table[self._place])}
        heading = book.value("Calculator", self._header_row, 4)
        for row, name in enumerate(self._case, start=self._header_row + 1):
            wanted[row, 0] = name
            if book.value("Calculator", row, 4) is not None:
                wanted |= {(row, 4 + at): v for at, v in enumerate(self._effects(name, heading))}
        for (row, column), value in wanted.items():
            shown = book.value("Calculator", row, column)
            numbers = isinstance(shown, float) and isinstance(value, float)
            if not (math.isclose(shown, value, abs_tol=1e-6) if numbers else shown == value):
                raise EngineError(
                    f"its sheet Calculator disagrees: {Cell('', row, column)} shows {shown!r}, "
                    f"not {value!r}, for {self._case!r:.300}"
                )

    def _effects(self, name: str, heading: Any) -> list[float]:
        """What the columns beside an input should show."""
        model, case = self._model, {key: [value] for key, value in self._case.items()}
        if heading == "Points" and model.card:
            [part] = [part for part in model.card.parts if part.name == name]
            [[points, lost]] = SumEvaluator(model, [part.points, part.shortfall])(case).tolist()
            return [points, max(lost, 0.0)][: 1 + bool(model.card.reason_count)]
        if model.by_name[name].usual_value is None:
            return []
        varied = case | {name: [typical_case(model)[name]]}
        if model.is_binary:
            return [float(model.logit_values(case)[0, 0] - model.logit_values(varied)[0, 0])]
        [own], [other] = model.predict_proba(case), model.predict_proba(varied)
        return [float(own.max() - other[own.argmax()])]


def _check_card_sheet(model: Model, book: Book) -> None:
    if "Card" not in book.sheets:
        raise EngineError("it has no sheet Card")
    lines = (book.row("Card", row, 0, 4) for row in count(FIRST_CARD_ROW))
    check_card(model, list(takewhile(any, lines)))
