"""The formulas of one row of cases. Every sheet that scores repeats this row.

A row holds the inputs, then the outputs, then helper cells. The first helpers find each category's
row on the Model sheet and say whether the case has a score; every other cell is #N/A unless it has.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sympy import Expr, Float, Symbol

from logit2code.errors import UnsupportedError
from logit2code.model.core import Model
from logit2code.model.inputs import MISSING, UNSEEN, Input, Other
from logit2code.model.interval import interval_terms
from logit2code.model.naming import label_text
from logit2code.model.outputs import column_names, default_outputs
from logit2code.model.scoring import accepted
from logit2code.model.terms import Linear
from logit2code.symbolic.nodes import Call, Column, Lookup, Named, number, times, total
from logit2code.symbolic.program import Check, express, express_extras
from logit2code.targets.excel import cells
from logit2code.targets.excel.cells import Cell
from logit2code.targets.excel.locales import find_locale
from logit2code.targets.excel.printer import EXP_LIMIT, ExcelPrinter, typeable
from logit2code.targets.excel.stored import Stored
from logit2code.targets.excel.weights import (
    FIRST_WEIGHT,
    HEADER_ROW,
    THRESHOLD,
    Block,
    Weights,
    scored_slots,
)

# Formulas are printed for this row, which no reference to a fixed cell has.
_ROW = cells.MOST_ROWS - 1
_LONGEST_CHAIN = 16
_MOST_INTERVAL_TERMS = 80  # the interval's formulas grow with the square


class Read(Named):
    """Read(text, value): a formula of the workbook's own, and what it comes to."""

    def stored(self, values: Stored) -> Any:
        return values(self.operands[0])


class Pick(Named):
    """Pick(range, row number, *values): an entry of a column of constants."""

    def stored(self, values: Stored) -> Any:
        table = np.array(list(map(float, self.operands[1:])))
        return table[np.nan_to_num(values(self.operands[0]), nan=1).astype(np.intp) - 1]


@dataclass
class Formula:
    title: str
    text: str
    value: Callable[[Stored], Any] | None = None  # None for an output, which the reference gives
    always: bool = False  # has a value even when the case has no score
    is_array: bool = False

    def pieces(self) -> list[str]:
        """Join these with a row's number."""
        marked = re.sub(
            rf"{cells.STRING}|(?<=[A-Z]){_ROW + 1}(?!\d)",
            lambda found: found[0] if found[0].startswith('"') else "\0",
            self.text,
        )
        return marked.split("\0")


class _Printer(ExcelPrinter):
    def __init__(self, row: "Row") -> None:
        super().__init__(find_locale(), row.model.by_name, row.places)
        self._row = row

    def _print_Read(self, node: Read) -> str:
        return node.name

    def _print_Pick(self, node: Pick) -> str:
        return self.call("INDEX", node.name, self.part(node.operands[0]))

    def _print_Lookup(self, node: Lookup) -> str:
        spec = self._inputs[node.name]
        values = [float(node.operands[spec.codes[slot]]) for slot in scored_slots(spec)]
        return self.call("INDEX", self._row.constants(values), self._row.level_rows[node.name])


class Row:
    def __init__(self, model: Model, weights: Weights, mirror_row: int) -> None:
        """From `mirror_row` on, the Workings sheet has each logit's plain weights under the inputs,
        and below those the `tables`."""
        self.model, self._weights, self._mirror_row = model, weights, mirror_row
        self.places = {name: Cell("", _ROW, 0).right(at) for at, name in enumerate(model.by_name)}
        self.outputs = {output: column_names(model, output) for output in workbook_outputs(model)}
        self._first_helper = len(model.inputs) + sum(map(len, self.outputs.values()))
        self.helpers: list[Formula] = []
        self.tables: list[Sequence[float | str]] = []
        self._print = printer = _Printer(self)
        specs = [spec for spec in model.inputs if spec.is_category]
        self.level_rows = {spec.name: self._level_row(spec) for spec in specs}
        self._scored = self._guard()
        printer.spill = lambda text, node: self._helper("step", text, node)
        extras = self._extras()
        program = express_extras(model, [*weights.bins, *weights.others, *extras])
        for let in program.lets:
            printer.symbols[let.symbol] = self._helper("step", printer(let.value), let.value)
            self.helpers[-1].value = _remembered(let.symbol, let.value)
        nodes = list(program.extras)
        features, extra_nodes = nodes[: len(nodes) - len(extras)], nodes[len(nodes) - len(extras) :]
        self.logits = self._side_by_side("logit", self._logit_sums(features))
        texts = self._probabilities() + [self._prediction()] + self._from_extras(extra_nodes)
        titles = [name for names in self.outputs.values() for name in names]
        self.results = [Formula(*pair) for pair in zip(titles, texts, strict=True)]
        for formula in (*self.results, *self.helpers):
            if cause := cells.fault("=" + formula.text):
                raise UnsupportedError(
                    f"A formula of the workbook would have {cause}; use SQL or Python."
                )

    def constants(self, values: Sequence[float | str]) -> str:
        if values not in self.tables:
            self.tables.append(values)
        top = self._mirror_row + len(self.model.logits) + 2
        first = Cell("Workings!", top, 0, True, True).right(self.tables.index(values))
        return first.through(Cell(first.sheet, top + len(values) - 1, first.column, True, True))

    def _add(self, formula: Formula) -> str:
        self.helpers.append(formula)
        return str(Cell("", _ROW, self._first_helper).right(len(self.helpers) - 1))

    def _helper(self, title: str, text: str, node: Expr | None) -> str:
        assert node is not None
        gated = self._print.guarded([self._scored], text)
        return self._add(Formula(f"({title})", gated, lambda values: values(node)))

    def _side_by_side(
        self, title: str, nodes: Sequence[Expr], names: Sequence[str] = ()
    ) -> list[Read]:
        """Printed first and placed afterwards, so that no step comes between them."""
        texts = list(map(self._print, nodes))
        names = names or ([label_text(c) for c in self.model.classes] if len(nodes) > 1 else [""])
        titles = (f"{title} {name}".strip() for name in names)
        return [
            Read(self._helper(*args), args[2]) for args in zip(titles, texts, nodes, strict=True)
        ]

    def _level_row(self, spec: Input) -> str:
        printer, block = self._print, self._weights.levels[spec.name]
        numbers = {slot: place + 1 for place, slot in enumerate(scored_slots(spec))}
        levels = [slot for slot in numbers if not isinstance(slot, Other)]
        missing, unseen = (str(numbers.get(slot)) for slot in (MISSING, UNSEEN))
        cell, is_array = str(self.places[spec.name]), spec.is_text and len(levels) > _LONGEST_CHAIN
        if len(levels) <= _LONGEST_CHAIN:
            text = printer.with_rules(
                spec,
                [(printer.is_level(spec, v), str(numbers[v])) for v in levels],
                missing,
                unseen,
            )
        else:
            column = block.column(1, len(levels))
            sought = ("TRUE", printer.call("EXACT", column, cell)) if is_array else (cell, column)
            text = printer.call(
                "IFERROR", printer.call("MATCH", *sought, "0"), printer.otherwise(spec, unseen)
            )
            text = printer.call(
                "IF", printer.blank(spec.name), missing if spec.missing_ok else "NA()", text
            )
        if not spec.is_text:
            allowed = printer.call("OR", *printer.number_tests(spec))
            text = printer.guarded([allowed], text)
        table = np.array([numbers.get(slot, np.nan) for slot in (*spec.codes, None)])
        table[[code for slot, code in spec.codes.items() if slot == ""]] = numbers.get(
            MISSING, np.nan
        )
        found = Formula(
            f"({spec.name} row)", text, lambda v: table[v.columns[spec.name]], True, is_array
        )
        return self._add(found)

    def _guard(self) -> str:
        """Conditions are written out in full, since steps are computed only once they hold."""
        printer = self._print
        numeric = [spec for spec in self.model.inputs if not spec.is_category]
        tests = printer.number_guards(numeric)
        if sum(map(len, tests)) > 4_000:
            tests = self._counted_guards(numeric)
        if self.level_rows:
            found = cells.ranges(list(map(Cell.parse, self.level_rows.values())))
            tests.append(f"{printer.call('COUNT', *found)}={len(self.level_rows)}")
        checks = []
        for step in express(self.model, logits=[Linear()]).steps:
            if isinstance(step, Check):
                checks.append(printer.check(step))
            else:
                printer.symbols[step.symbol] = printer.divisor(step.value)
        text = printer.every(tests)
        if checks:
            text = printer.call("IF", text, printer.every(checks), "FALSE")
        # A cell that holds an error has no score either.
        if checks or any(spec.missing_ok for spec in numeric):
            text = printer.call("IFERROR", text, "FALSE")
        return self._add(Formula("(has a score)", text, lambda values: values(SCORED), always=True))

    def _counted_guards(self, numeric: Sequence[Input]) -> list[str]:
        """Thousands of tests of single cells would not fit, so they go to helpers in groups."""
        found = []
        for start in range(0, len(numeric), 80):
            group = numeric[start : start + 80]
            text = self._print.call(
                "IFERROR", self._print.every(self._print.number_guards(group)), "FALSE"
            )
            found.append(self._add(Formula("(numbers)", text, _all_accepted(group), always=True)))
        return [self._print.call("AND", *cells.ranges(list(map(Cell.parse, found))))]

    def _extras(self) -> list[Linear]:
        extras = list(interval_terms(self.model)) if "interval" in self.outputs else []
        if card := self.model.card:
            extras += [card.total, *(part.shortfall for part in card.parts)]
        return list(map(typeable, extras))

    def _logit_sums(self, features: Sequence[Expr]) -> list[Expr]:
        weights, several = self._weights, len(self.model.logits) > 1
        # With several classes a feature is computed once, in a cell of its own.
        if several:
            features = [
                f
                if isinstance(f, Column | Float)
                else Read(self._helper("step", self._print(f), f), f)
                for f in features
            ]
        bins = dict(zip(weights.bins, features, strict=False))
        others = dict(zip(weights.others, features[len(bins) :], strict=True))
        sums = []
        for index in range(len(self.model.logits)):
            column = FIRST_WEIGHT + index

            def weight(block: Block, column: int = column, index: int = index) -> Read:
                return Read(str(block.cell(column)), number(block.rows[0].weights[index]))

            def pick(block: Block, row: Expr, column: int = column, index: int = index) -> Pick:
                return Pick(
                    block.column(column), row, *(number(r.weights[index]) for r in block.rows)
                )

            terms: list[Expr] = [weight(weights.intercept), *self._plain_sum(index)]
            terms += [
                times(1.0, [weight(block), others[key]]) for key, block in weights.others.items()
            ]
            terms += [pick(block, bins[key]) for key, block in weights.bins.items()]
            for name, block in weights.levels.items():
                codes = {
                    slot: place + 1
                    for place, slot in enumerate(scored_slots(self.model.by_name[name]))
                }
                numbers = Lookup(
                    name, *(number(codes.get(s, 1)) for s in self.model.by_name[name].codes)
                )
                terms.append(pick(block, Read(self.level_rows[name], numbers)))
            sums.append(total(terms))
        return sums

    def _plain_sum(self, index: int) -> list[Expr]:
        """SUMPRODUCT is several times faster than terms written out, and takes text for 0."""
        plain = self._weights.plain
        if not plain:
            return []
        first, last = (
            min(self.places[name] for name in plain),
            max(self.places[name] for name in plain),
        )
        mirror = [
            Cell("Workings!", self._mirror_row + index, cell.column, True, True)
            for cell in (first, last)
        ]
        text = self._print.call("SUMPRODUCT", first.through(last), mirror[0].through(mirror[1]))
        terms = [
            times(block.rows[0].weights[index], [Column(name)]) for name, block in plain.items()
        ]
        return [Read(text, total(terms))]

    def _span(self, reads: Sequence[Read]) -> str:
        return f"{reads[0].name}:{reads[-1].name}"

    def _probabilities(self) -> list[str]:
        printer, logits = self._print, self.logits
        if self.model.link == "identity":
            return [printer.call("MIN", printer.call("MAX", logits[0].name, "0"), "1")]
        if self.model.is_binary:
            return [printer.sigmoid(logits[0])]
        largest = Read(printer.call("MAX", self._span(logits)), Call("max", *logits))
        [top] = self._side_by_side("top logit", [largest])

        def decay(exponent: Expr) -> Expr:
            return Call("exp", Call("max", exponent, number(-EXP_LIMIT)))

        def share(logit: Expr) -> Expr:
            if self.model.link == "softmax":
                return decay(total([logit, times(-1.0, [top])]))
            # Each class's sigmoid, all scaled alike so that they cannot all underflow.
            own, highest = (Call("min", z, number(0.0)) for z in (logit, top))
            bend = total([number(1.0), decay(times(-1.0, [Call("abs", logit)]))])
            return Call("divide", decay(total([own, times(-1.0, [highest])])), bend)

        shares = self._side_by_side("share", list(map(share, logits)))
        return [f"{own.name}/{printer.call('SUM', self._span(shares))}" for own in shares]

    def _prediction(self) -> str:
        printer, model = self._print, self.model
        if model.is_binary:
            probability = Cell("", _ROW, len(model.inputs))
            test = f"{probability}{'>=' if model.positive_on_tie else '>'}{THRESHOLD}"
            return printer.call("IF", test, *map(printer.label, reversed(model.classes)))
        first = Cell("Model!", HEADER_ROW, FIRST_WEIGHT, True, True)
        span = self._span(self.logits)
        place = printer.call("MATCH", printer.call("MAX", span), span, "0")
        return printer.call("INDEX", first.through(first.right(len(model.classes) - 1)), "1", place)

    def _from_extras(self, nodes: Sequence[Expr]) -> list[str]:
        printer, card = self._print, self.model.card
        count = len(nodes) - (len(card.parts) if card else 0)
        texts = [printer.guarded([self._scored], printer(node)) for node in nodes[:count]]
        if not card or not card.reason_count:
            return texts
        names = [part.name for part in card.parts]
        lost = self._side_by_side("points lost by", nodes[count:], names)
        ranks = []
        for place, own in enumerate(lost):
            ahead = f"SUMPRODUCT(--({self._span(lost)}>{own.name}))"
            level = f"SUMPRODUCT(--({self._span(lost[: place + 1])}={own.name}))"
            text = printer.guarded([self._scored], f"IF({own.name}>0,{ahead}+{level},0)")
            ranks.append(self._add(Formula(f"(rank of {names[place]})", text, _rank(lost, place))))
        reasons = self.constants([part.reason for part in card.parts])
        found = (f"MATCH({rank + 1},{ranks[0]}:{ranks[-1]},0)" for rank in range(card.reason_count))
        return texts + [
            printer.guarded([self._scored], f'IFERROR(INDEX({reasons},{at}),"")') for at in found
        ]


SCORED = Symbol("scored")


def workbook_outputs(model: Model) -> list[str]:
    outputs = list(default_outputs(model))
    covariance = model.covariance
    if covariance and model.link == "sigmoid" and len(covariance.columns) <= _MOST_INTERVAL_TERMS:
        if np.linalg.eigvalsh(covariance.matrix).min() > 0:
            outputs.insert(2, "interval")
    return outputs


def _remembered(symbol: Symbol, node: Expr) -> Callable[[Stored], Any]:
    return lambda values: values.known.setdefault(symbol, values(node))


def _all_accepted(specs: Sequence[Input]) -> Callable[[Stored], Any]:
    return lambda values: np.logical_and.reduce(
        [accepted(s, values.columns[s.name]) for s in specs]
    )


def _rank(lost: Sequence[Expr], place: int) -> Callable[[Stored], Any]:
    def rank(values: Stored) -> Any:
        own = values(lost[place])
        ahead = sum(
            (values(o) >= own if at <= place else values(o) > own) * 1 for at, o in enumerate(lost)
        )
        return np.where(own > 0, ahead, 0)

    return rank
