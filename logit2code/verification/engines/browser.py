"""The calculator, filled in and read in Chromium."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from logit2code.errors import EngineError
from logit2code.model.check_rows import Rows
from logit2code.model.inputs import Input
from logit2code.targets.calculator import calculator_scorer, choices
from logit2code.targets.export import Export
from logit2code.targets.rendering import render
from logit2code.verification.compare import Answers
from logit2code.verification.engines.base import (
    Runner,
    by_output,
    has_its_type,
    program,
    run_program,
)

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-breakpad", "--host-resolver-rules=MAP * ~NOTFOUND",
    "--lang=en-US", "--dump-dom",
)  # fmt: skip


class CalculatorRunner(Runner):
    most_cells = 100_000

    def __init__(self, export: Export, engine: str | None) -> None:
        super().__init__(export)
        self._browser = program(*(_BROWSERS if engine in (None, export.target) else [str(engine)]))
        version = re.search(r".*\d+\.\d+\.\d+", run_program([self._browser, "--version"], Path()))
        self.name = version[0] if version else Path(self._browser).name
        self._options = {
            spec.name: {value: str(place) for place, (value, _) in enumerate(choices(spec))}
            for spec in self.model.inputs
        }

    def can_represent(self, spec: Input, value: Any) -> bool:
        return self._typed(spec, value) is not NotImplemented

    def run(self, rows: Rows, folder: Path) -> Answers:
        columns = calculator_scorer(self.model).columns
        typed = ([self._typed(spec, v) for v in rows[spec.name]] for spec in self.model.inputs)
        driver = render(
            "calculator/driver.html.j2", job=[list(columns), list(zip(*typed, strict=True))]
        )
        page = folder / "page.html"
        page.write_bytes((self.export.text + driver).encode())
        # Chromium refuses to start its sandbox as root.
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and not os.geteuid() else []
        profile = f"--user-data-dir={folder / 'profile'}"
        printed = run_program([self._browser, *_FLAGS, *as_root, profile, page.as_uri()], folder)
        if not (found := re.search(r"<body>answers:([^:]*):end", printed)):
            raise EngineError("the page's script did not finish")
        return by_output(columns, json.loads(unquote(found[1])))

    def _typed(self, spec: Input, value: Any) -> Any:
        """What a user types or chooses for this value, or NotImplemented if nothing would do."""
        options = self._options[spec.name]
        if spec.is_document:  # an empty box has no score, as it may only have been skipped
            is_blank = isinstance(value, str) and not value.replace("\ufeff", "").strip()
            return value if has_its_type(spec, value) and not is_blank else NotImplemented
        if value == "" and value in spec.codes and not spec.reads_blank_as_level:
            return NotImplemented
        if value != value or (value == "" and value not in options):
            value = None
        if not options:
            return value if value is None or isinstance(value, str) else f"{float(value):.17e}"
        if value is None or value in options:
            return options.get(value, "")
        if spec.unseen_ok and has_its_type(spec, value) and (spec.is_text or math.isfinite(value)):
            return str(len(spec.fitted_levels))
        return NotImplemented
