"""The Calculator sheet, and the rows on Workings that score its case.

The first of those rows is the case itself. Each later one is the case with one input put back to
its typical value, and the difference is that input's contribution. That needs no additive model.
A scorecard shows each input's points instead, and needs only the first row.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from logit2code.model.check_rows import Case, Space, made_up_rows
from logit2code.model.contributions import typical_case
from logit2code.model.core import Model
from logit2code.model.evaluate import values_at
from logit2code.model.inputs import Input
from logit2code.model.naming import label_text
from logit2code.model.scorecard import scale_text
from logit2code.model.terms import Linear
from logit2code.targets.excel.cells import Cell
from logit2code.targets.excel.sheet import (
    CaseWriter,
    as_cells,
    put,
    put_row,
    stored_text,
    width_for,
)
from logit2code.targets.excel.weight_rows import Weights

FIRST_CASE_ROW = 3  # on Workings
FIRST_RESULT_ROW = 3
_RESULT_STYLES = {
    "probability": "result probability",
    "interval": "result probability",
    "points": "result points",
}
_MOST_CHARTED = 40
_MOST_CELLS = 10_000


def charted_count(model: Model) -> int:
    return min(len(model.inputs), _MOST_CHARTED, max(_MOST_CELLS // len(model.inputs), 10))


class Calculator:
    def __init__(self, cases: CaseWriter, weights: Weights, styles: Mapping[str, Any]) -> None:
        self._cases, self._weights, self._styles = cases, weights, styles
        self._model = model = cases.row.model
        self._space = Space(model)
        self._parts = {p.name: i for i, p in enumerate(model.card.parts)} if model.card else {}
        # Without data there is no telling what an ordinary case is, so the sheet starts empty.
        self._is_trained = all(spec.was_observed for spec in model.inputs)
        case: Case = dict.fromkeys(model.by_name)
        if self._is_trained:
            case = {name: values[0] for name, values in made_up_rows(model, 1).items()}
        self._charted = _most_influential(model, self._space)
        self._varied = [] if model.card else self._charted
        typical = typical_case(model)
        variants = [case, *(case | {name: typical[name]} for name in self._varied)]
        self._rows = as_cells({name: [row[name] for row in variants] for name in model.by_name})
        self._values = list(cases.values(self._rows))
        self._header_row = FIRST_RESULT_ROW + len(cases.row.results) + 1
        self._cells = {
            name: Cell("Calculator!", self._header_row + 1 + place, 1, True, True)
            for place, name in enumerate(model.by_name)
        }

    def write_workings(self, sheet: Any) -> None:
        self._cases.write_header(sheet, FIRST_CASE_ROW - 1)
        for place, varied in enumerate([None, *self._varied]):
            row = FIRST_CASE_ROW + place
            for column, (name, values) in enumerate(self._rows.items()):
                if name == varied:
                    put(sheet, row, column, values[place], self._styles["bold"])
                else:
                    text = f'IF({self._cells[name]}="","",{self._cells[name]})'
                    sheet.write_formula(
                        row, column, text, None, "" if values[0] is None else stored_text(values[0])
                    )
            self._cases.write_formulas(sheet, row, self._values[place])

    def write(self, book: Any, sheet: Any) -> None:
        model, styles, cases = self._model, self._styles, self._cases
        results = _result_labels(model, cases.row.outputs)
        levels = [level for spec in model.inputs for level in spec.levels[:200]]
        value_width = max(width_for(levels, 18), *cases.output_widths())
        widths = [width_for([*model.by_name, *results], 18), value_width, 24, 15, 14, 14]
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        put(sheet, 0, 0, "Score one case", styles["title"])
        advice = "Change the yellow cells" if self._is_trained else "Fill in the yellow cells"
        put(sheet, 1, 0, f"{advice}. For many cases, paste them into Score.", styles["note"])
        for place, (label, kind) in enumerate(zip(results, cases.kinds, strict=True)):
            put(sheet, FIRST_RESULT_ROW + place, 0, label, styles["result"])
            result = self._workings(0, cases.first_output + place), self._values[0][place]
            style = _RESULT_STYLES.get(kind, "result")
            self._write_result(sheet, FIRST_RESULT_ROW + place, 1, result, style)
        columns = {
            "Input": "header",
            "Value": "header",
            "Training range" if self._is_trained else "Range": "header text",
            "Check": "header",
            "Points" if model.card else "Contribution": "header right",
        }
        if model.card and model.card.reason_count:
            columns["Points lost"] = "header right"
        put_row(sheet, self._header_row, columns, map(styles.get, columns.values()))
        for spec in model.inputs:
            self._write_input(sheet, spec)
        first_note = self._header_row + len(model.inputs) + 2
        for row, note in enumerate(self._notes(), start=first_note):
            put(sheet, row, 0, note, styles["note"])
        sheet.insert_chart(FIRST_RESULT_ROW, len(columns), self._chart(book), {"x_offset": 20})

    def _notes(self) -> list[str]:
        model = self._model
        if card := model.card:
            notes = [f"The total is a base of {card.base:.10g} and the points of each line."]
            notes.append(scale_text(model))
        else:
            notes = [f"A contribution is the change in {self._scale()} from a typical value."]
            if not self._is_trained:
                notes.append("That is the first level, the middle of a range, or else 0 or 1.")
        return [*notes, "#N/A means that the case has no score; the column Check says why."]

    def _write_result(
        self, sheet: Any, row: int, column: int, result: tuple[str, Any], style: str
    ) -> None:
        """It shows nothing until something is typed."""
        first, *_, last = sorted([*self._cells.values()] * 2)
        text = f'IF(COUNTA({first.place}:{last.place})=0,"",{result[0]})'
        stored = result[1] if self._is_trained else ""
        sheet.write_formula(row, column, text, self._styles[style], stored)

    def _workings(self, place: int, column: int) -> str:
        return str(Cell("Workings!", FIRST_CASE_ROW + place, column, True, True))

    def _scale(self) -> str:
        if not self._model.is_binary:
            return "the predicted class's probability"
        return "log-odds" if self._model.link == "sigmoid" else "probability"

    def _write_input(self, sheet: Any, spec: Input) -> None:
        styles, row, value = self._styles, self._cells[spec.name].row, self._rows[spec.name][0]
        put(sheet, row, 0, spec.name)
        put(sheet, row, 1, value, styles["text input" if spec.is_text else "input"])
        put(sheet, row, 2, _range_text(spec), styles["rule"])
        text, stored = self._flag(spec, f"B{row + 1}", value)
        sheet.write_formula(row, 3, text, styles["warning"], stored)
        if spec.name in self._parts:
            self._write_result(sheet, row, 4, self._points(spec.name), "points")
            if self._model.require_card().reason_count:
                self._write_result(sheet, row, 5, self._points_lost(spec.name), "lost")
        elif spec.name in self._varied:
            self._write_result(sheet, row, 4, self._contribution(spec.name), "effect")
        if count := sum(level != "" for level in spec.levels):
            source = "=" + self._weights.levels[spec.name].column(1, count)
            rule = {"validate": "list", "source": source, "show_error": not spec.unseen_ok}
            sheet.data_validation(row, 1, row, 1, rule)

    def _flag(self, spec: Input, cell: str, value: Any) -> tuple[str, str]:
        """The formula for the column Check, and its value for the case shown, which has a score."""
        blank = "left blank" if spec.missing_ok else "needs a value"
        if spec.is_category:
            count = sum(level != "" for level in spec.levels)
            found = self._workings(0, self._cases.row.helpers.level_rows[spec.name].column)
            text = f'IF(ISNUMBER({found}),IF({found}>{count},"new level",""),"unknown level")'
            stored = "" if value in spec.codes else "new level"
        else:
            text, stored = '""', ""
            if spec.usual_range:
                (low, high), codes = spec.usual_range, sorted(self._space.codes.get(spec.name, ()))
                outside = f"OR({cell}+0<{low:.15G},{cell}+0>{high:.15G})"
                if others := [f"{cell}+0<>{c:.15G}" for c in codes if not low <= c <= high]:
                    outside = f"AND({outside},{','.join(others)})"
                text = f'IF({outside},"outside range","")'
                is_usual = value is None or low <= value <= high or value in codes
                stored = "" if is_usual else "outside range"
            is_number = (
                f"OR(ISNUMBER({cell}),ISLOGICAL({cell}))" if spec.is_flag else f"ISNUMBER({cell})"
            )
            text = f'IF({is_number},{text},"not a number")'
        return f'IF({cell}="","{blank}",{text})', blank if value is None else stored

    def _shortfall(self, name: str) -> tuple[str, Any]:
        column = Cell.parse(self._cases.row.points_lost[self._parts[name]].name).column
        return self._workings(0, column), self._values[0][column - self._cases.first_output]

    def _points_lost(self, name: str) -> tuple[str, Any]:
        cell, lost = self._shortfall(name)
        return f"MAX({cell},0)", lost if lost == "#N/A" else max(lost, 0.0)

    def _points(self, name: str) -> tuple[str, Any]:
        """An input's points and its shortfall add up to the same number in every case."""
        spec, part = self._model.by_name[name], self._model.require_card().parts[self._parts[name]]
        at = 0 if spec.is_category else self._space.ranges[name][1]
        [best] = values_at(part.points + part.shortfall, spec, [at])
        cell, lost = self._shortfall(name)
        return f"{best:.15G}-{cell}", lost if lost == "#N/A" else best - lost

    def _bar(self, name: str) -> tuple[str, Any]:
        if not (card := self._model.card):
            return self._contribution(name)
        if name not in self._parts:
            return "0", 0.0
        return self._points_lost(name) if card.reason_count else self._points(name)

    def _contribution(self, name: str) -> tuple[str, Any]:
        cases, first, place = self._cases, self._cases.first_output, 1 + self._varied.index(name)
        if self._model.is_binary:
            column = Cell.parse(cases.row.logits[0].name).column
            text = f"{self._workings(0, column)}-{self._workings(place, column)}"
            index = column - first
        else:
            count = len(self._model.classes)
            starts = (Cell.parse(self._workings(row, first)) for row in (0, place))
            own, other = (start.through(start.right(count - 1)) for start in starts)
            text = f"MAX({own})-INDEX({other},1,MATCH(MAX({own}),{own},0))"
            index = int(np.argmax(self._values[0][:count]))
        pair = self._values[0][index], self._values[place][index]
        return text, "#N/A" if "#N/A" in pair else pair[0] - pair[1]

    def write_chart_data(self, sheet: Any, row: int) -> None:
        """Two rows on Workings, as the charted inputs need not be neighbours on the Calculator."""
        self._chart_row = row
        for column, name in enumerate(self._charted):
            put(sheet, row, column, name)
        for column, name in enumerate(self._charted):
            text, effect = self._bar(name)
            sheet.write_formula(row + 1, column, text, None, effect)

    def _chart(self, book: Any) -> Any:
        last, row = len(self._charted) - 1, self._chart_row
        effects = [self._bar(name)[1] for name in self._charted]
        chart = book.add_chart({"type": "bar"})
        chart.add_series(
            {
                "categories": ["Workings", row, 0, row, last],
                "categories_data": self._charted,
                "values": ["Workings", row + 1, 0, row + 1, last],
                "values_data": [0.0 if effect == "#N/A" else effect for effect in effects],
                "fill": {"color": "#2F5597"},
                "gap": 50,
            }
        )
        toward = f", towards {label_text(self._model.classes[1])}" if self._model.is_binary else ""
        title = f"Contribution to {self._scale()}{toward}".replace("!", "")
        if card := self._model.card:
            title = "Points lost" if card.reason_count else "Points"
        chart.set_title({"name": title, "name_font": {"size": 11}})
        axis = {"reverse": True, "label_position": "low", "interval_unit": 1}
        chart.set_y_axis(axis | {"major_tick_mark": "none"})
        grid = {"visible": True, "line": {"color": "#E0E0E0"}}
        chart.set_x_axis({"num_format": "0.0#", "major_gridlines": grid, "line": {"none": True}})
        chart.set_legend({"none": True})
        chart.set_size({"width": 520, "height": 130 + 20 * (last + 1)})
        return chart


def _result_labels(model: Model, outputs: Mapping[str, Sequence[str]]) -> list[str]:
    labels = {
        "probability": [
            f"Probability of {label_text(c)}" for c in model.classes[-len(model.logits) :]
        ],
        "prediction": ["Decision"],
        "interval": ["95% interval, from", "95% interval, to"],
        "points": ["Points"],
        "reasons": [f"Reason {rank + 1}" for rank in range(len(outputs.get("reasons", ())))],
    }
    return [label for output in outputs for label in labels[output]]


def _most_influential(model: Model, space: Space) -> list[str]:
    """In the model's order. A chart of more would be unreadable."""
    reach = dict.fromkeys(model.by_name, 0.0)
    for logit in model.logits:
        for feature, weight in logit.weights.items():
            for name in Linear.of(feature).names:
                low, _, high = space.ranges.get(name, (0.0, 0.0, 1.0))
                reach[name] = max(reach[name], abs(weight) * (high - low))
    chosen = set(sorted(reach, key=lambda name: -reach[name])[: charted_count(model)])
    return [name for name in reach if name in chosen]


def _range_text(spec: Input) -> str:
    if spec.is_category:
        return f"{len(spec.levels):,} levels"
    return "{:.10g} to {:.10g}".format(*spec.usual_range) if spec.usual_range else "not known"
