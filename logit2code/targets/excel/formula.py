"""The formula to paste."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sympy import Expr

from logit2code.errors import Error, UnsupportedError
from logit2code.model import build
from logit2code.model.centring import settle
from logit2code.model.core import Model, refuse_documents, require_model
from logit2code.model.outputs import chosen_outputs, column_names
from logit2code.model.terms import Linear
from logit2code.symbolic.program import express
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.excel import cells as limits
from logit2code.targets.excel.cells import Cell
from logit2code.targets.excel.locales import find_locale
from logit2code.targets.excel.placing import cells_like, place_inputs
from logit2code.targets.excel.printer import LARGEST_EXPONENT, ExcelPrinter, TooLongError, typeable
from logit2code.targets.export import Export, changed_options
from logit2code.targets.header import header_lines, quoted
from logit2code.targets.rendering import render

FORMULA_FILE, HELPERS_FILE, ABOUT_FILE = "score.formula.txt", "score.helpers.txt", "score.about.txt"
_OUTPUTS = ("probability", "prediction", "logit", "points", "contributions", "fingerprint")
_LISTED_INPUTS = 4


@dataclass(frozen=True, eq=False)
class FormulaOptions:
    model: Model
    cell: str = "A2"
    locale: str = "en"
    cells: Mapping[str, str] = field(default_factory=dict)
    output: str = "probability"
    separator: str | None = None
    decimal: str | None = None
    helpers: str | None = None

    def __post_init__(self) -> None:
        if self.output not in _OUTPUTS:
            raise Error(
                f"A formula cannot give {self.output!r}; choose among {', '.join(_OUTPUTS)}."
            )
        chosen_outputs(self.model, self.output)

    @cached_property
    def places(self) -> dict[str, Cell]:
        return place_inputs(self.model, self.cell, self.cells)


def to_excel(
    model: Model,
    cell: str = "A2",
    locale: str = "en",
    *,
    cells: Mapping[str, str] | None = None,
    like: str | os.PathLike[str] | None = None,
    output: str = "probability",
    separator: str | None = None,
    decimal: str | None = None,
    helpers: str | None = None,
) -> Export:
    """Export a spreadsheet formula. docs/excel.md has the details.

    Args:
        model: The model to export.
        cell: The first input's cell. The other inputs follow to its right.
        locale: The language of the function names, such as "en" or "de".
        cells: A cell for each input, in place of `cell`.
        like: A workbook in which each input is found under its name, in place of `cell`.
        output: One output, other than "interval" and "reasons".
        separator: The separator of arguments, if it is not the language's usual one.
        decimal: The decimal mark, if it is not the language's usual one.
        helpers: A free cell. Long parts of the formula move to a row of cells that starts there.
    """
    require_model(model)
    refuse_documents(model)
    if like is not None and cells:
        raise Error("`like` and `cells` both say where the inputs are; give one of them.")
    mapping = dict(cells or {}) if like is None else cells_like(model, like)
    request = FormulaOptions(model, cell, locale, mapping, output, separator, decimal, helpers)
    writer = _Writer(request)
    try:
        formulas = writer.formulas()
        cause = next(filter(None, map(limits.fault, [*formulas, *writer.helpers])), None)
    except TooLongError as error:
        cause = str(error)
    if cause:
        fix = "" if helpers else "name a free cell with `helpers` to split it, or "
        raise UnsupportedError(f"The Excel formula would have {cause}; {fix}use the workbook.")
    options = {"locale": locale} | changed_options(request)
    notes = _notes(request, len(writer.helpers))
    files: dict[str, str | bytes] = {FORMULA_FILE: "\t".join(formulas)}
    if writer.helpers:
        files[HELPERS_FILE] = "\t".join(writer.helpers)
    files[ABOUT_FILE] = about_text(request, options, len(writer.helpers))
    return Export.sealed(model, "excel", files, options, notes)


def about_text(request: FormulaOptions, options: Mapping[str, Any], helper_count: int) -> str:
    remarks = {name: f" in {place}" for name, place in request.places.items()}
    header, notes = header_lines(request.model, options, remarks), _notes(request, helper_count)
    return render("excel/about.txt.j2", header=header, notes=notes[1:])


def _notes(request: FormulaOptions, helper_count: int) -> list[str]:
    places = [f"{place} {quoted(name)}" for name, place in request.places.items()]
    more = f", and so on as {ABOUT_FILE} lists" if len(places) > _LISTED_INPUTS else ""
    notes = [f"The formula reads {', '.join(places[:_LISTED_INPUTS])}{more}."]
    if helper_count:
        first = Cell.parse(str(request.helpers))
        span = first.through(first.right(helper_count - 1))
        notes.append(
            f"Paste {HELPERS_FILE} at {first}, where it fills {span}, and fill it down too."
        )
    gives = ", ".join(map(quoted, column_names(request.model, request.output)))
    return [*notes, f"Paste {FORMULA_FILE} into free cells and fill it down: it gives {gives}."]


class _Writer:
    def __init__(self, request: FormulaOptions) -> None:
        self._request, self._model = request, request.model
        self.helpers: list[str] = []
        self._spilled: dict[str, str] = {}
        self._locale = locale = find_locale(request.locale, request.separator, request.decimal)
        spill = self._spill if request.helpers else None
        self._print = ExcelPrinter(locale, self._model.by_name, request.places, spill)
        self._taken = {(p.sheet, p.row, p.column) for p in request.places.values()}

    def formulas(self) -> list[str]:
        model, output = self._model, self._request.output
        if output == "prediction":
            by_points = model.decision.value == "points"
            sums = [model.require_card().total] if by_points else model.logits
            return [self._formula("decision" if model.is_binary else "likeliest", sums)]
        if output == "fingerprint":
            return [f'="{model.fingerprint}"']
        if output in ("points", "contributions"):
            return [self._formula("sum", [each]) for each in Scorer.of(model, output).sums[output]]
        if output == "logit" or model.link == "identity":
            bounded = [build.clip(model.logits[0], 0.0, 1.0)] if output != "logit" else model.logits
            return [self._formula("sum", [logit]) for logit in bounded]
        if model.is_binary:
            return [self._formula("probability", model.logits)]
        # Each difference between two classes is folded into one sum.
        logs = [_log_sigmoid(z) if model.link == "ovr" else z for z in model.logits]
        others = ([z - own for z in (*logs[:k], *logs[k + 1 :])] for k, own in enumerate(logs))
        return [self._formula("probability", [settle(z, model.inputs) for z in o]) for o in others]

    def _formula(self, shape: str, linears: Sequence[Linear]) -> str:
        model, printer = self._model, self._print
        guards, sums = self._prepare(linears)
        spell: Callable[[Expr], str] = printer if shape == "sum" else printer.operand
        if shape == "probability":
            spell = (lambda z: f"-{printer.operand(z)}") if model.is_binary else printer.part
        return render(
            "excel/formula.txt.j2",
            shape=shape,
            guards=guards,
            values=list(map(spell, sums)),
            call=printer.call,
            separator=self._locale.separator,
            largest_exponent=str(LARGEST_EXPONENT),
            relation=model.decision.relation,
            limit=printer.literal(model.decision.limit),
            labels=list(map(printer.label, model.classes)),
        ).replace("\n", "")

    def _prepare(self, linears: Sequence[Linear]) -> tuple[list[str], Sequence[Expr]]:
        """The guards in order, and the Linears as nodes whose steps the printer now knows."""
        printer = self._print
        program = express(self._model, logits=list(map(typeable, linears)))
        numbers = printer.number_guards(spec for spec in self._model.inputs if not spec.is_text)
        checks = printer.take_steps(program)
        if printer.spill and sum(map(len, numbers)) > 1_000:
            groups = (numbers[start : start + 80] for start in range(0, len(numbers), 80))
            numbers = [printer.spill(printer.every(group), None) for group in groups]
        return [printer.every(tests) for tests in (numbers, checks) if tests], program.logits

    def _spill(self, text: str, node: Expr | None) -> str:
        if text not in self._spilled:
            cell = Cell.parse(str(self._request.helpers)).right(len(self.helpers))
            if (cell.sheet, cell.row, cell.column) in self._taken:
                raise Error(
                    f"The helper cells would cover the input in {cell}; start them further right."
                )
            self.helpers.append("=" + text)
            self._spilled[text] = str(cell)
        return self._spilled[text]


def _log_sigmoid(logit: Linear) -> Linear:
    decayed = build.apply("exp", -build.apply("abs", logit))
    return build.apply("min", logit, 0.0) - build.apply("log", decayed + 1.0)
