"""Writing cells: values that stay what they are, and cases with their true stored values."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from xlsxwriter.worksheet import Worksheet

from logit2code.errors import DataError
from logit2code.model.check_rows import Rows
from logit2code.model.frames import Table
from logit2code.model.outputs import reference
from logit2code.sheet_text import write_text
from logit2code.targets.excel.cells import Cell
from logit2code.targets.excel.guard_cells import SCORED
from logit2code.targets.excel.row_formulas import RowFormulas
from logit2code.targets.excel.stored_values import Stored

_LONGEST_TEXT = 32_767
_INK, _GREY, _LINE = "#1F3864", "#7F7F7F", "#BFBFBF"
_HEADER = {"bold": True, "font_color": "white", "bg_color": _INK, "valign": "vcenter"}
_HELPER = {"font_color": _GREY, "align": "right"}
_OPEN = {"locked": False}
_INPUT = {"bg_color": "#FFF9E5", "border": 1, "border_color": _LINE, "align": "left"} | _OPEN
_RESULT = {"bold": True, "bg_color": "#E2EFDA", "font_size": 12, "align": "left"}
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 15, "font_color": _INK},
    "note": {"font_color": _GREY},
    "bold": {"bold": True},
    "header": _HEADER,
    "header right": _HEADER | {"align": "right"},
    "header text": _HEADER | {"indent": 1, "align": "left"},
    "output": _HEADER | {"bg_color": "#375623", "align": "right"},
    "helper title": _HELPER | {"bg_color": "#F2F2F2", "valign": "vcenter"},
    "helper": _HELPER,
    "text": {"num_format": "@", "indent": 1, "align": "left"},
    "output words": _HEADER | {"bg_color": "#375623", "align": "left", "indent": 1},
    "words": {"indent": 1, "align": "left"},
    "left": {"align": "left"},
    "right": {"align": "right"},
    "probability": {"num_format": "0.0000", "align": "right"},
    "points": {"num_format": "0.0", "align": "right"},
    "weight": {"num_format": "0.000000;-0.000000;0", "font_color": "#0000C0"},
    "threshold": {"font_color": "#0000C0", "align": "left"},
    "rule": {"font_color": _GREY, "indent": 1, "align": "left"},
    "small weight": {"num_format": "0.00000E+00", "font_color": "#0000C0"},
    "effect": {"num_format": "+0.000;-0.000;0", "align": "right"},
    "lost": {"num_format": "0.0;;0", "align": "right"},
    "open": _OPEN,
    "open text": {"num_format": "@", "indent": 1, "align": "left"} | _OPEN,
    "input": _INPUT,
    "text input": _INPUT | {"num_format": "@"},
    "result": _RESULT,
    "result probability": _RESULT | {"num_format": "0.00%"},
    "result points": _RESULT | {"num_format": "0.0"},
    "warning": {"font_color": "#C00000", "bold": True},
    "verdict": {"bold": True, "font_size": 15, "align": "center"},
    "pass": {"font_color": "#006100", "bg_color": "#C6EFCE"},
    "fail": {"font_color": "#9C0006", "bg_color": "#FFC7CE"},
}
_OUTPUT_STYLES = {
    "probability": "probability",
    "interval": "probability",
    "points": "points",
    "prediction": "words",
    "reasons": "words",
}


def make_styles(book: Any) -> dict[str, Any]:
    return {name: book.add_format(properties) for name, properties in _STYLES.items()}


class PlainWorksheet(Worksheet):  # type: ignore[misc]
    """Our formulas use no new function, and XlsxWriter's search for one is a third of its time."""

    def _prepare_formula(self, formula: str, expand_future_functions: bool = False) -> str:
        return formula.removeprefix("=")


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, which could move it across a bin edge."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).removesuffix(".0")


class _Text(str):
    """As a formula's stored value, text that XlsxWriter does not take for an error such as #N/A."""

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, _Text) or self[:1] != "#") and str.__eq__(self, other) is True

    def __hash__(self) -> int:
        return str.__hash__(self)


def stored_text(value: Any) -> Any:
    return _Text(value) if isinstance(value, str) and value.startswith("#") else value


def put(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    """XlsxWriter's own `write` would make a formula of "=1+1" and a link of a URL."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, style)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(row, column, _Exact(value), style)
    elif value is None or value != value or value == "":
        sheet.write_blank(row, column, None, style)
    elif len(text := str(value)) > _LONGEST_TEXT:
        raise DataError(f"A cell holds {_LONGEST_TEXT:,} characters; shorten {text[:30]!r}...")
    else:
        write_text(sheet, row, column, text, style)


def put_row(
    sheet: Any, row: int, values: Iterable[Any], styles: Iterable[Any], start: int = 0
) -> None:
    for column, (value, style) in enumerate(zip(values, styles, strict=True), start):
        put(sheet, row, column, value, style)


def width_for(texts: Sequence[Any], least: int = 10, most: int = 42) -> float:
    return min(max([least, *(1.1 * len(str(text)) + 3 for text in texts)]), most)


def as_cells(rows: Rows) -> Rows:
    """The rows as a sheet will hold them: empty text and NaN are blanks."""
    return {n: [None if v == "" or v != v else v for v in values] for n, values in rows.items()}


class CaseWriter:
    """Writes rows of cases, on any sheet, from its first column."""

    def __init__(self, row: RowFormulas, styles: Mapping[str, Any]) -> None:
        self.row, self._styles, model = row, styles, row.model
        self._formulas = [*row.results, *row.helpers.formulas]
        self._pieces = [formula.pieces() for formula in self._formulas]
        self.first_output, self.width = len(model.inputs), len(model.inputs) + len(self._formulas)
        self._last_input = Cell("", 0, len(model.inputs) - 1).letters
        self.first_helper = self.first_output + len(row.results)
        self.kinds = [output for output, names in row.outputs.items() for _ in names]
        kinds = [*map(_OUTPUT_STYLES.get, self.kinds), *["helper"] * len(row.helpers.formulas)]
        self._formula_styles = [styles[str(kind)] for kind in kinds]
        self._input_styles = [styles["open text" if s.is_text else "open"] for s in model.inputs]

    def lay_out(self, sheet: Any) -> None:
        """Helper columns are folded away. Empty cells are unlocked, for formulas to fill down."""
        model, unlocked = self.row.model, self._styles["open"]
        for column, spec in enumerate(model.inputs):
            width = width_for([spec.name, *spec.levels[:200]])
            sheet.set_column(column, column, width, self._input_styles[column])
        for column, width in enumerate(self.output_widths(), start=self.first_output):
            sheet.set_column(column, column, width, unlocked)
        sheet.set_column(
            self.first_helper, self.width - 1, 16, unlocked, {"level": 1, "hidden": True}
        )

    def output_widths(self) -> list[float]:
        model = self.row.model
        reasons = [part.reason for part in model.card.parts] if model.card else []
        words: dict[str, Sequence[Any]] = {"prediction": model.classes, "reasons": reasons}
        pairs = zip(self.row.results, self.kinds, strict=True)
        return [width_for([formula.title, *words.get(kind, ())]) for formula, kind in pairs]

    def write_header(self, sheet: Any, row: int) -> None:
        inputs = self.row.model.inputs
        titles = [spec.name for spec in inputs] + [formula.title for formula in self._formulas]
        styles = ["header text" if spec.is_text else "header right" for spec in inputs]
        styles += ["output words" if _OUTPUT_STYLES[k] == "words" else "output" for k in self.kinds]
        styles += ["helper title"] * (len(titles) - len(styles))
        sheet.set_row(row, 21)
        put_row(sheet, row, titles, map(self._styles.get, styles))

    def values(self, rows: Rows) -> Iterator[tuple[Any, ...]]:
        """For each case, what each formula comes to."""
        model, table = self.row.model, Table(rows)
        scored = ~np.isnan(model.logit_values(table)[:, 0])
        columns = []
        for output in self.row.outputs:
            found = reference(model, table, output).astype(object)
            found[np.equal(found, np.array(None))] = ""  # where no further input lost points
            found = np.frompyfunc(stored_text, 1, 1)(found)
            found[~scored] = "#N/A"
            columns += list(found.T)
        stored = Stored(table.read(model.inputs))
        stored.known[SCORED] = scored
        for formula in self.row.helpers.formulas:
            assert formula.value is not None
            with np.errstate(all="ignore"):
                found = np.broadcast_to(formula.value(stored), scored.shape)
            valid = np.isfinite(found) & (scored | formula.always)
            columns.append(np.where(valid, found.astype(object), "#N/A"))
        return zip(*(column.tolist() for column in columns), strict=True)

    def write_inputs(self, sheet: Any, row: int, case: Sequence[Any], locked: bool = False) -> None:
        for column, (value, spec) in enumerate(zip(case, self.row.model.inputs, strict=True)):
            fixed = self._styles["text" if spec.is_text else "right"]
            if value is not None:
                put(sheet, row, column, value, fixed if locked else self._input_styles[column])

    def write_formulas(
        self, sheet: Any, row: int, values: Sequence[Any], spare: bool = False
    ) -> None:
        """A `spare` row shows nothing until something is typed in it."""
        number = str(row + 1)
        unused = f"COUNTA(A{number}:{self._last_input}{number})=0"
        for place, (pieces, value) in enumerate(zip(self._pieces, values, strict=True)):
            text, column = number.join(pieces), self.first_output + place
            if spare and column < self.first_helper:
                text, value = f'IF({unused},"",{text})', ""
            if self._formulas[place].is_array:
                sheet.write_array_formula(
                    row, column, row, column, text, self._formula_styles[place], value
                )
            else:
                sheet.write_formula(row, column, text, self._formula_styles[place], value)
