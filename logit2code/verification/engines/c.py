"""Generated C, compiled and run on this machine or on an emulated chip."""

import math
import os
import re
import shlex
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from logit2code.errors import EngineError
from logit2code.model.check_rows import Rows
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.naming import label_text
from logit2code.targets.c import spelling
from logit2code.targets.c.fields import Category
from logit2code.targets.c.fixed_point.context import fixed_context
from logit2code.targets.c.fixed_point.reference import ONE, FixedNumber
from logit2code.targets.c.floating_point.precision import POINTS_LIMIT
from logit2code.targets.c.options import COptions
from logit2code.targets.export import Export
from logit2code.targets.rendering import render
from logit2code.verification.compare import Answers
from logit2code.verification.engines.base import Runner, program, recorded, run_program
from logit2code.verification.engines.chips import CHIPS


class CRunner(Runner):
    starts_programs = True

    def __init__(self, export: Export, engine: str | None) -> None:
        """`engine` is a chip, or a compiler's command with any flags."""
        super().__init__(export)
        self._layout = layout = recorded(COptions, export)
        self._fields = {field.spec.name: field for field in layout.fields}
        self.tolerance, self.made_up_tolerance = layout.tolerance, layout.made_up_tolerance
        if layout.precision == "float":
            self.points_limit = POINTS_LIMIT
        self.resolution = 0.0 if layout.plan.real == "double" and not layout.fixed else 3e-7
        self._chip = CHIPS[engine.lower()]() if engine and engine.lower() in CHIPS else None
        if self._chip:
            self.name, self.most_cells = self._chip.name, 4_000
        else:
            command = shlex.split(engine or os.environ.get("CC", ""))
            compiler = program(*command[:1] or ["cc", "gcc", "clang"])
            self._compiler = [compiler, "-O1", *command[1:]]
            said = run_program([*self._compiler, "--version"], Path.cwd())
            version = re.search(r"\d+\.\d+", said.partition("\n")[0].rpartition(")")[2] or said)
            family = "clang" if "clang" in said else "gcc" if "Free Software" in said else "cc"
            self.name = f"{family} {version[0] if version else ''}".strip()

    def can_represent(self, spec: Input, value: Any) -> bool:
        return self._layout.can_represent(self._fields[spec.name], value)

    def snap(self, spec: Input, value: Any) -> Any:
        return self._layout.snap(self._fields[spec.name], value)

    def check_left_out(self, rows: Rows) -> None:
        scored = (~np.isnan(self.model.logit_values(rows)[:, 0])).tolist()
        for name, values in rows.items():
            for value in dict.fromkeys(compress(values, scored)):
                if not self._layout.can_represent(self._fields[name], value):
                    ctype = self._fields[name].ctype
                    raise EngineError(
                        f"the data has {value!r} for {name!r}, which its {ctype} field cannot hold"
                    )

    def judged(self, rows: Rows) -> Rows:
        """In fixed point a value out of range is clamped, or has no score, like infinity."""

        def judge(number: FixedNumber, value: float | None) -> float | None:
            if value is None or number.low <= number.scaled(value) <= number.high:
                return value
            if not math.isfinite(value):
                return value
            return number.nearest(value) if self._layout.clamps else math.inf

        numbers = self._layout.fixed_numbers.items()
        return rows | {name: [judge(number, v) for v in rows[name]] for name, number in numbers}

    def run(self, rows: Rows, folder: Path) -> Answers:
        layout = self._layout
        self.export.write(folder)
        sources = [name for name in self.export.files if name.endswith(".c")]
        context = {
            "p": layout.name,
            "out": layout.result_type,
            "width": len(self.model.logits),
            "card": self.model.card if layout.has_card else None,
            "self_test": layout.self_test,
        }
        if self._chip is None:
            return self._answers(rows, self._run_here(rows, folder, sources, context))
        cases = [
            layout.initialiser(dict(zip(rows, row, strict=True)))
            for row in zip(*rows.values(), strict=True)
        ]
        table, self.details = self._chip.run(folder, sources, context, cases, len(rows))
        return self._answers(rows, table)

    def _run_here(
        self, rows: Rows, folder: Path, sources: list[str], context: dict[str, Any]
    ) -> Floats:
        layout = self._layout
        setters = {}
        if layout.fixed:
            entries = fixed_context(layout.fixed, layout.names, layout.fields, False)["numbers"]
            setters = {entry["field"].spec.name: entry for entry in entries}
        texts: dict[str, list[str | None]] = {}
        columns = []
        for name, field in self._fields.items():
            values = rows[name]
            if isinstance(field, Category):
                # With its type, since 1 and True are equal but are spelled apart.
                keys = list(zip(values, map(type, values), strict=True))
                places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
                texts[name] = [None if v is None or v != v else label_text(v) for v, _ in places]
                columns.append(list(map(places.__getitem__, keys)))
            else:
                columns.append(values if name in setters else self._field_values(name, values))
        np.array(columns, dtype=float).T.tofile(folder / "rows.bin")
        count = len(columns[0])
        constants = {name: index for index, name in enumerate(layout.class_constants)}
        constants |= {name: index for index, name in enumerate(layout.index_constants)}
        for field in layout.fields:
            if isinstance(field, Category):
                constants |= {field.constants[slot]: code for slot, code in field.codes.items()}
        context = context | {
            "fields": layout.fields,
            "texts": texts,
            "setters": setters,
            "layout": layout,
            "P": layout.names.upper,
            "element": layout.array_type,
            "constants": constants,
        }
        harness = render("c/host_driver.c.j2", count=count, string=spelling.string, **context)
        (folder / "verify_main.c").write_text(harness)
        run_program([*self._compiler, "verify_main.c", *sources, "-lm", "-o", "verify.exe"], folder)
        run_program([folder / "verify.exe"], folder)
        table = np.fromfile(folder / "answers.bin").reshape(count, -1)
        width = context["width"]
        single, batch = table[:, 1 : 1 + width], table[:, -width:]
        allowed = 0.0 if layout.fixed else self.made_up_tolerance
        if not np.allclose(single, batch, rtol=0, atol=allowed, equal_nan=True):
            raise EngineError("its batch function differs from its function for one row")
        if self.model.link != "identity":
            self._check_logits(Table(self.judged(rows)), single, table[:, -2 * width : -width])
        return table[:, : -2 * width]

    def _check_logits(self, rows: Table, probabilities: Floats, logits: Floats) -> None:
        """Once the probabilities agree, and where no huge input has swamped the digits."""
        layout, wanted = self._layout, self.model.logit_values(rows)
        expected = self.model.predict_proba(rows)[:, -wanted.shape[1] :]
        errors = np.abs(probabilities / (ONE if layout.fixed else 1) - expected)
        size = np.abs(wanted).max(axis=1)
        allowed = 8 * max(layout.error_bound or 0.0, self.tolerance) * np.maximum(size, 1)
        is_wrong = (np.abs(logits - wanted).max(axis=1) > allowed) & (size < 1e3)
        if is_wrong.any() and not np.any(errors > self.made_up_tolerance):
            raise EngineError("its logit differs from the model's")

    def _field_values(self, name: str, values: list[Any]) -> list[Any]:
        layout = self._layout
        if fixed := layout.fixed:
            return [fixed.field_value(layout.fixed_numbers[name], v) for v in values]
        if self._fields[name].ctype == "int64_t":
            return [-(2**63) if v is None or v != v else v for v in values]
        return values

    def _answers(self, rows: Rows, table: Floats) -> Answers:
        """Each function's status stands before its results."""
        model, layout = self.model, self._layout
        widths = {"probability": len(model.logits), "prediction": 1}
        labels: dict[str, list[Any]] = {"prediction": list(model.classes)}
        if layout.has_card:
            card = model.require_card()
            widths |= {"points": 1, "reasons": card.reason_count}
            labels["reasons"] = [part.reason for part in card.parts]
        if layout.fixed:
            self._check_bits(rows, table)
            table[:, 1 : 1 + len(model.logits)] /= ONE
        answers, start = {}, 0
        for output, width in widths.items():
            status, values = table[:, start], table[:, start + 1 : start + 1 + width]
            found = values.astype(object)
            if output in labels:
                named = dict(enumerate(labels[output])) | {-1: None}
                found = np.frompyfunc(lambda v, named=named: named.get(v, math.nan), 1, 1)(found)
            found[status != 0] = None
            answers[output], start = found.tolist(), start + 1 + width
        return answers

    def _check_bits(self, rows: Rows, table: Floats) -> None:
        fixed, judged = self._layout.fixed, Table(self.judged(rows))
        assert fixed is not None
        scored = ~np.isnan(self.model.logit_values(judged)[:, 0]) & (table[:, 0] == 0)
        fields = {
            s.name: judged.slots(s)
            if s.is_category
            else np.array(self._field_values(s.name, rows[s.name]))
            for s in self.model.inputs
        }
        probabilities, classes = fixed.score({name: v[scored] for name, v in fields.items()})
        given = table[scored]
        if (given[:, 1:-2] != probabilities).any() or (given[:, -1] != classes).any():
            raise EngineError("it differs from the integer model that its error bound is for")
