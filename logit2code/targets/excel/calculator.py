"""The Calculator sheet, and the rows on Workings that score its case.

The first of those rows is the case itself. Each later one is the case with one input put back to
its typical value, and the difference is that input's contribution. That needs no additive model.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from logit2code.model.core import Model
from logit2code.model.inputs import Input
from logit2code.model.naming import label_text
from logit2code.model.probes import Row, Space, as_rows
from logit2code.model.terms import Linear
from logit2code.targets.excel.cells import Cell
from logit2code.targets.excel.sheet import Cases, as_cells, put, width_for
from logit2code.targets.excel.weights import Weights

FIRST_CASE_ROW = 3  # on Workings
_FIRST_RESULT_ROW = 3
_RESULT_STYLES = {
    "probability": "result probability",
    "interval": "result probability",
    "points": "result points",
}
_COLUMNS = {
    "Input": "header",
    "Value": "header",
    "Training range": "header text",
    "Check": "header",
    "Contribution": "header right",
}
_MOST_CHARTED = 40
_MOST_CELLS = 10_000


def charted_count(model: Model) -> int:
    return min(len(model.inputs), _MOST_CHARTED, max(_MOST_CELLS // len(model.inputs), 10))


class Calculator:
    def __init__(
        self, cases: Cases, weights: Weights, styles: Mapping[str, Any], case: Row | None
    ) -> None:
        self._cases, self._weights, self._styles = cases, weights, styles
        self._model = model = cases.row.model
        space, rng = Space(model), np.random.default_rng(0)
        self._typical = {spec.name: _typical(spec, space) for spec in model.inputs}
        self._case = case or as_rows(space.sample(rng, 1, 0.5, space.anchor_and_near(rng)[0]))[0]
        self._charted = _most_influential(model, space)
        variants = [self._case, *(self._case | {n: self._typical[n]} for n in self._charted)]
        self._rows = as_cells({name: [row[name] for row in variants] for name in model.by_name})
        self._values = list(cases.values(self._rows))
        self._header_row = _FIRST_RESULT_ROW + len(cases.row.results) + 1
        self._cells = {
            name: Cell("Calculator!", self._header_row + 1 + place, 1, True, True)
            for place, name in enumerate(model.by_name)
        }

    def write_workings(self, sheet: Any) -> None:
        self._cases.write_header(sheet, FIRST_CASE_ROW - 1)
        for place, varied in enumerate([None, *self._charted]):
            row = FIRST_CASE_ROW + place
            for column, (name, values) in enumerate(self._rows.items()):
                if name == varied:
                    put(sheet, row, column, values[place], self._styles["bold"])
                else:
                    text = f'IF({self._cells[name]}="","",{self._cells[name]})'
                    sheet.write_formula(
                        row, column, text, None, "" if values[0] is None else values[0]
                    )
            self._cases.write_formulas(sheet, row, self._values[place])

    def write(self, book: Any, sheet: Any) -> None:
        model, styles, cases = self._model, self._styles, self._cases
        results = _result_labels(model, cases.row.outputs)
        levels = [level for spec in model.inputs for level in spec.levels[:200]]
        value_width = max(width_for(levels, 18), *cases.output_widths())
        for column, width in enumerate(
            [width_for([*model.by_name, *results], 18), value_width, 24, 15, 14]
        ):
            sheet.set_column(column, column, width)
        put(sheet, 0, 0, "Score one case", styles["title"])
        advice = "Change the yellow cells. For many cases, paste them into the sheet Score."
        put(sheet, 1, 0, advice, styles["note"])
        for place, (label, kind) in enumerate(zip(results, cases.kinds, strict=True)):
            put(sheet, _FIRST_RESULT_ROW + place, 0, label, styles["result"])
            source = self._workings(0, cases.first_output + place)
            style = styles[_RESULT_STYLES.get(kind, "result")]
            sheet.write_formula(_FIRST_RESULT_ROW + place, 1, source, style, self._values[0][place])
        for column, (title, style_name) in enumerate(_COLUMNS.items()):
            put(sheet, self._header_row, column, title, styles[style_name])
        for spec in model.inputs:
            self._write_input(sheet, spec)
        notes = [
            f"A contribution is the change in {self._scale()} from the input's typical value.",
            "#N/A means that the case has no score; the column Check says why.",
        ]
        for row, note in enumerate(notes, start=self._header_row + len(model.inputs) + 2):
            put(sheet, row, 0, note, styles["note"])
        sheet.insert_chart(_FIRST_RESULT_ROW, len(_COLUMNS), self._chart(book), {"x_offset": 20})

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
        if spec.name in self._charted:
            text, effect = self._contribution(1 + self._charted.index(spec.name))
            sheet.write_formula(row, 4, text, styles["effect"], effect)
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
            if spec.low is not None and spec.high is not None:
                text = (
                    f'IF(OR({cell}+0<{spec.low:.15G},{cell}+0>{spec.high:.15G}),"outside range","")'
                )
                stored = "" if value is None or spec.low <= value <= spec.high else "outside range"
            is_number = (
                f"OR(ISNUMBER({cell}),ISLOGICAL({cell}))" if spec.is_flag else f"ISNUMBER({cell})"
            )
            text = f'IF({is_number},{text},"not a number")'
        return f'IF({cell}="","{blank}",{text})', blank if value is None else stored

    def _contribution(self, place: int) -> tuple[str, Any]:
        cases, first = self._cases, self._cases.first_output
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
        for column in range(len(self._charted)):
            text, effect = self._contribution(column + 1)
            sheet.write_formula(row + 1, column, text, None, effect)

    def _chart(self, book: Any) -> Any:
        last, row = len(self._charted) - 1, self._chart_row
        effects = [self._contribution(place + 1)[1] for place in range(last + 1)]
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
        chart.set_title({"name": title, "name_font": {"size": 11}})
        chart.set_y_axis(
            {
                "reverse": True,
                "label_position": "low",
                "interval_unit": 1,
                "major_tick_mark": "none",
            }
        )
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


def _typical(spec: Input, space: Space) -> Any:
    if not spec.is_category:
        return float(f"{space.ranges[spec.name][1]:.12g}")
    ranked = zip(spec.shares or [0.0] * len(spec.levels), spec.levels, strict=True)
    return max(ranked, key=lambda pair: (pair[1] != "", pair[0]))[1]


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
    return "not recorded" if spec.low is None else f"{spec.low:.10g} to {spec.high:.10g}"
