"""The formulas of one row of cases. Every sheet that scores repeats this row.

A row holds the inputs, then the outputs, then helper cells. Past those of `gate`, every cell is
#N/A unless the case has a score.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sympy import Expr

from logit2code.errors import UnsupportedError
from logit2code.model.core import Model
from logit2code.model.naming import label_text
from logit2code.model.outputs import default_outputs
from logit2code.symbolic.nodes import Call, Column, Lookup, number, times, total
from logit2code.symbolic.program import Let, express_extras
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.excel import cells
from logit2code.targets.excel.cells import Cell
from logit2code.targets.excel.guard_cells import add_gate
from logit2code.targets.excel.helper_cells import ROW, Formula, Helpers, Pick, Read, span
from logit2code.targets.excel.printer import LARGEST_EXPONENT, typeable
from logit2code.targets.excel.stored_values import Stored
from logit2code.targets.excel.weight_rows import (
    FIRST_WEIGHT,
    HEADER_ROW,
    THRESHOLD,
    WeightBlock,
    Weights,
    row_numbers,
)

_MOST_INTERVAL_TERMS = 80  # the interval's formulas grow with the square

_StoredValue = Callable[[Stored], Any]


def workbook_scorer(model: Model) -> Scorer:
    outputs = list(default_outputs(model))
    covariance = model.covariance if model.link == "sigmoid" else None
    small = covariance is not None and len(covariance.columns) <= _MOST_INTERVAL_TERMS
    if covariance and small and np.linalg.eigvalsh(covariance.matrix).min() > 0:
        outputs.insert(2, "interval")
    return Scorer.of(model, outputs)


class RowFormulas:
    def __init__(self, model: Model, weights: Weights, mirror_row: int, tables_row: int) -> None:
        """From `mirror_row` on, Workings has each logit's plain weights, under the inputs."""
        self.model, self._weights, self._mirror_row = model, weights, mirror_row
        scorer = workbook_scorer(model)
        self.outputs, titles = scorer.columns, scorer.column_names
        self.helpers = helpers = Helpers(model, len(model.inputs) + len(titles), tables_row)
        add_gate(model, weights, helpers)
        features = [*weights.bins, *weights.others]
        extras = [*scorer.sums.get("interval", ()), *scorer.sums.get("points", ())]
        shortfalls = scorer.sums.get("reasons", ())
        program = express_extras(model, [*features, *map(typeable, [*extras, *shortfalls])])
        for let in program.lets:
            self._add_let(let)
        nodes = iter(program.extras)
        self.logits = self._add_logits([next(nodes) for _ in features])
        texts = [*self._probabilities(), self._prediction()]
        texts += [helpers.if_scored(helpers(next(nodes))) for _ in extras]
        texts += self._reasons(list(nodes)) if model.card else []
        self.results = [Formula(*pair) for pair in zip(titles, texts, strict=True)]
        for formula in (*self.results, *helpers.formulas):
            if cause := cells.fault("=" + formula.text):
                raise UnsupportedError(f"A formula of the workbook would have {cause}; use SQL.")

    def _add_let(self, let: Let) -> None:
        self.helpers.symbols[let.symbol] = self.helpers.step("step", let.value).name
        self.helpers.formulas[-1].value = lambda v: v.known.setdefault(let.symbol, v(let.value))

    def _titles(self, word: str) -> list[str]:
        if self.model.is_binary:
            return [word]
        return [f"{word} {label_text(label)}" for label in self.model.classes]

    def _add_logits(self, features: list[Expr]) -> list[Read]:
        if not self.model.is_binary:  # so that each is computed once
            features = [self.helpers.step("step", feature) for feature in features]
        sums = [self._logit(index, features) for index in range(len(self.model.logits))]
        return self.helpers.side_by_side(self._titles("logit"), sums)

    def _logit(self, index: int, features: Sequence[Expr]) -> Expr:
        weights, column = self._weights, FIRST_WEIGHT + index

        def weight(block: WeightBlock) -> Read:
            return Read(str(block.cell(column)), number(block.rows[0].weights[index]))

        def pick(block: WeightBlock, row: Expr) -> Pick:
            return Pick(block.column(column), row, *(number(r.weights[index]) for r in block.rows))

        terms = [weight(weights.intercept), *self._plain_sum(index)]
        remaining = iter(features)
        terms += [pick(block, next(remaining)) for block in weights.bins.values()]
        terms += [times(1.0, [weight(block), next(remaining)]) for block in weights.others.values()]
        for name, block in weights.levels.items():
            spec = self.model.by_name[name]
            numbers = row_numbers(spec)
            value = Lookup(name, *(number(numbers.get(slot, 1)) for slot in spec.codes))
            terms.append(pick(block, Read(str(self.helpers.level_rows[name]), value)))
        return total(terms)

    def _plain_sum(self, index: int) -> list[Expr]:
        """SUMPRODUCT is several times faster than terms written out, and takes text for 0."""
        plain = self._weights.plain
        if not plain:
            return []
        first, *_, last = sorted([self.helpers.places[name] for name in plain] * 2)
        mirror = Cell("Workings!", self._mirror_row + index, first.column, True, True)
        pair = first.through(last), mirror.through(mirror.right(last.column - first.column))
        terms = [times(b.rows[0].weights[index], [Column(name)]) for name, b in plain.items()]
        return [Read(self.helpers.call("SUMPRODUCT", *pair), total(terms))]

    def _probabilities(self) -> list[str]:
        helpers, logits = self.helpers, self.logits
        if self.model.link == "identity":
            return [f"MIN(MAX({logits[0].name},0),1)"]
        if self.model.is_binary:
            return [helpers.sigmoid(logits[0])]
        top = helpers.step("top logit", Call("max", *logits), f"MAX({span(logits)})")

        def decay(first: Expr, *less: Expr) -> Expr:
            exponent = total([first, *(times(-1.0, [node]) for node in less)])
            return Call("exp", Call("max", exponent, number(-LARGEST_EXPONENT)))

        def share(logit: Expr) -> Expr:
            if self.model.link == "softmax":
                return decay(logit, top)
            # Each class's sigmoid, all scaled alike so that they cannot all underflow.
            bend = total([number(1.0), decay(times(-1.0, [Call("abs", logit)]))])
            return Call("divide", decay(*(Call("min", z, number(0.0)) for z in (logit, top))), bend)

        shares = helpers.side_by_side(self._titles("share"), list(map(share, logits)))
        return [f"{own.name}/SUM({span(shares)})" for own in shares]

    def _prediction(self) -> str:
        model = self.model
        if model.is_binary:
            value, limit = self.logits[0].name, str(THRESHOLD)
            if model.decision.value == "points":
                names = [name for found in self.outputs.values() for name in found]
                value = str(Cell("", ROW, len(model.inputs) + names.index("points")))
            elif model.link == "identity":
                value = str(Cell("", ROW, len(model.inputs)))
            else:
                limit = f"LN({THRESHOLD}/(1-{THRESHOLD}))"
            test = f"{value}{model.decision.relation}{limit}"
            return self.helpers.call("IF", test, *map(self.helpers.label, reversed(model.classes)))
        first = Cell("Model!", HEADER_ROW, FIRST_WEIGHT, True, True)
        classes, logits = first.through(first.right(len(model.classes) - 1)), span(self.logits)
        return f"INDEX({classes},1,MATCH(MAX({logits}),{logits},0))"

    def _reasons(self, shortfalls: Sequence[Expr]) -> list[str]:
        helpers, card = self.helpers, self.model.require_card()
        titles = [f"lost by {part.name}" for part in card.parts]
        lost = self.points_lost = helpers.side_by_side(titles, shortfalls)
        reasons, row = helpers.constants([part.reason for part in card.parts]), span(lost)
        from_last = f"COLUMN({lost[-1].name})-COLUMN({row})"
        texts: list[str] = []
        taken: list[Cell] = []
        for rank in range(card.reason_count):
            stored_loss, stored_place = _ranked(lost, rank)
            largest = helpers.if_scored(f"LARGE({row},{rank + 1})")
            loss = helpers.add(Formula(f"(loss {rank + 1})", largest, stored_loss))
            found = f"MATCH({loss},{row},0)"
            if taken:  # in a tie, the first input that is not yet a reason
                is_taken = ",".join(f"{found}={place}" for place in taken)
                free = "".join(f"*({from_last}<>{len(lost)}-{place})" for place in taken)
                tied = f"{len(lost)}-SUMPRODUCT(MAX(({row}>={loss}){free}*({from_last})))"
                found = f"IF(OR({is_taken}),{tied},{found})"
            text = helpers.if_scored(f"IF({loss}>0,{found},0)")
            taken.append(helpers.add(Formula(f"(input of loss {rank + 1})", text, stored_place)))
            texts.append(helpers.if_scored(f'IF({loss}>0,INDEX({reasons},{taken[-1]}),"")'))
        return texts


def _ranked(lost: Sequence[Expr], rank: int) -> tuple[_StoredValue, _StoredValue]:
    """The loss of that rank, and the place of its input from 1, or 0 if it lost nothing."""

    def table(stored: Stored) -> Any:
        return np.array(np.broadcast_arrays(*map(stored, lost)))

    def loss(stored: Stored) -> Any:
        return np.sort(table(stored), axis=0)[-1 - rank]

    def place(stored: Stored) -> Any:
        return (np.argsort(-table(stored), axis=0, kind="stable")[rank] + 1) * (loss(stored) > 0)

    return loss, place
