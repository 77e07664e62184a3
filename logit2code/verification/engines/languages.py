"""Scorers in general-purpose languages, each run by a small driver."""

import csv
import json
import os
import re
import sys
from collections.abc import Sequence
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from logit2code.errors import EngineError, EngineMissingError
from logit2code.files import as_bytes
from logit2code.model.check_rows import NOT_A_NUMBER, Rows
from logit2code.model.inputs import Input
from logit2code.sheet_text import MISSING_WORDS, defused
from logit2code.symbolic.scorer import Scorer
from logit2code.targets.export import Export
from logit2code.targets.languages.r import R
from logit2code.targets.registry import TARGETS
from logit2code.targets.rendering import render
from logit2code.verification.compare import Answers
from logit2code.verification.engines.base import (
    Runner,
    by_output,
    has_its_type,
    places_where,
    program,
    run_program,
)

_SCRIPT_DRIVER = """
import os, runpy
os.dup2(os.open("rows.csv", os.O_RDONLY), 0)
os.dup2(os.open("scored.csv", os.O_WRONLY | os.O_CREAT), 1)
runpy.run_path("score.py", run_name="__main__")
"""
_SCRIPT_ROWS = 2_000
_EXTRA = "=1+1 (not an input)"  # a column to pass through, which must not stay a formula


class LanguageRunner(Runner):
    """Its driver reads rows.json and writes answers.json. `engine` may name another program."""

    driver: str  # a template in the target's folder, without its ".j2"
    program: str
    arguments: tuple[str, ...] = ()  # before the driver's name
    version: tuple[str, ...] = ("--version",)
    environment: tuple[tuple[str, str], ...] = ()
    starts_programs = True

    def __init__(self, export: Export, engine: str | None) -> None:
        super().__init__(export)
        self.scorer = Scorer.of(export.model, export.options.get("outputs"))
        self.program = program(self.program if engine in (None, export.target) else str(engine))
        try:
            self.name = _version(self.program, self.version, self.environment)
        except EngineError as error:
            raise EngineMissingError(f"{self.program} does not start") from error

    def run(self, rows: Rows, folder: Path) -> Answers:
        cases = list(zip(*rows.values(), strict=True))
        (folder / "rows.json").write_text(json.dumps([list(rows), self.scorer.columns, cases]))
        return by_output(self.scorer.columns, self.answers(folder))

    def answers(self, folder: Path) -> Any:
        """What the driver writes. It finds each file under its usual name."""
        for name, content in zip(
            TARGETS[self.export.target].files, self.export.files.values(), strict=False
        ):
            (folder / name).write_bytes(as_bytes(content))
        template = f"{self.export.target}/{self.driver}.j2"
        package = self.export.options.get("package")
        (folder / self.driver).write_text(render(template, package=package), encoding="utf-8")
        self.execute(folder)
        if not (folder / "answers.json").exists():
            raise EngineError("the scorer ended the program")
        return json.loads((folder / "answers.json").read_bytes())

    def execute(self, folder: Path) -> None:
        self.start([*self.arguments, self.driver], folder)

    def start(self, arguments: Sequence[str], folder: Path) -> str:
        environment = os.environ | dict(self.environment)
        return run_program([self.program, *arguments], folder, env=environment)


@cache
def _version(path: str, arguments: tuple[str, ...], settings: tuple[tuple[str, str], ...]) -> str:
    return run_program([path, *arguments], Path.cwd(), env=os.environ | dict(settings)).strip()


class JavaScriptRunner(LanguageRunner):
    driver, program = "driver.mjs", "node"

    def __init__(self, export: Export, engine: str | None) -> None:
        super().__init__(export, engine)
        self.name = f"{Path(self.program).stem} {self.name}"


class RRunner(LanguageRunner):
    """Base R reads no JSON, so its driver reads rows.txt, which has a column a line."""

    driver, program, arguments = "driver.R", "Rscript", ("--vanilla", "--default-packages=base")

    def can_represent(self, spec: Input, value: Any) -> bool:
        return has_its_type(spec, value) and not (isinstance(value, str) and "\0" in value)

    def run(self, rows: Rows, folder: Path) -> Answers:
        lines = (
            [_r_cell(name), str(self.model.by_name[name].is_text), *map(_r_cell, values)]
            for name, values in rows.items()
        )
        (folder / "rows.txt").write_text("".join("\t".join(line) + "\n" for line in lines))
        names, *columns = (
            ["".join(map(chr, cell)) if isinstance(cell, list) else cell for cell in column]
            for column in self.answers(folder)
        )
        if names != self.scorer.column_names:
            raise EngineError(f"its columns are {names!r:.300}")
        return by_output(self.scorer.columns, list(zip(*columns, strict=True)))


def _r_cell(value: Any) -> str:
    if isinstance(value, str):
        return " ".join(["'", *(str(ord(character)) for character in value)])
    return "-" if value is None else R.exact(float(value))


class PythonRunner(LanguageRunner):
    """Isolated, so that the scorer sees no installed package."""

    driver, program, arguments = "driver.py", sys.executable, ("-I", "-S")

    def run(self, rows: Rows, folder: Path) -> Answers:
        answers = super().run(rows, folder)
        table = [list(chain(*outputs)) for outputs in zip(*answers.values(), strict=True)]
        self._check_script(rows, self.scorer.column_names, table, folder)
        return answers

    def _check_script(
        self, rows: Rows, columns: list[str], answers: list[list[Any]], folder: Path
    ) -> None:
        """Run as a script on the same rows, it must write them back with the same answers."""
        cases = list(zip(*rows.values(), strict=True))
        places = places_where(_fits_csv, self.model.inputs, rows)[:_SCRIPT_ROWS]
        lines = [[*rows, _EXTRA], *([*map(_input_text, cases[at]), _EXTRA] for at in places)]
        with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows(lines)
        run_program([self.program, *self.arguments, "-c", _SCRIPT_DRIVER], folder)
        with (folder / "scored.csv").open(encoding="utf-8", newline="") as file:
            written = list(csv.reader(file))
        added = [columns, *(list(map(_text, answers[at])) for at in places)]
        wanted = (list(map(defused, line + more)) for line, more in zip(lines, added, strict=True))
        for found, right in zip_longest(written, wanted):
            if found != right:
                raise EngineError(f"its script disagrees: {found!r:.300} is not {right!r:.300}")


def _fits_csv(spec: Input, value: Any) -> bool:
    """Whether a cell can tell the script this very value."""
    if isinstance(value, str) and spec.is_document:
        return 0 < len(value) < csv.field_size_limit() and not re.search("[\0\r]", value)
    if spec.reads_blank_as_level and value in (None, ""):
        return value is not None
    if spec.unseen_ok and value in MISSING_WORDS and value not in spec.codes:
        return False
    if isinstance(value, str):
        plain = value == value.strip() != "" and "\0" not in value
        return plain and (spec.is_text or value == NOT_A_NUMBER)
    return value is None or not spec.is_text


def _input_text(value: Any) -> str:
    return _text(int(value) if isinstance(value, bool) else value)


def _text(value: Any) -> str:
    return "" if value is None else str(value)
