"""Running an export in a real engine, against the NumPy model."""

import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from logit2code.errors import EngineError, EngineMissingError, Error
from logit2code.model.check_rows import Rows, evenly, plain_rows
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.text_table import TextTable
from logit2code.targets.export import Export
from logit2code.targets.registry import TARGETS
from logit2code.verification.compare import Mismatch, compare
from logit2code.verification.engines.base import Runner


@dataclass(frozen=True)
class Report:
    """The result of `verify`.

    Attributes:
        ok: The export ran, and every row is within the scoring contract.
        ran: False if the engine is not installed.
        engine: The engine that ran it.
        message: The verdict in words.
        rows: The number of rows that were run.
        max_error: The largest error, on the scale of a probability.
        tolerance: The largest error allowed.
        worst: The five worst rows.
        details: On a chip, the time, flash, RAM and stack.
    """

    ok: bool
    ran: bool
    engine: str
    message: str
    rows: int = 0
    max_error: float = math.nan
    tolerance: float = math.nan
    worst: tuple[Mismatch, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        wrong = [f"  {row}" for row in self.worst if row.error > self.tolerance]
        return "\n".join([f"{self.engine}: {self.message}" if self.ran else self.message, *wrong])


def verify(export: Export, data: Any = None, engine: str | None = None) -> Report:
    """Run an export in a real engine, compare it with its model, and return a `Report`.

    Args:
        export: The result of a function such as `to_sql`.
        data: Your own rows, to run after the generated test rows.
        engine: Another engine than the target's usual one. docs/verifying.md lists them.
    """
    if not isinstance(export, Export):
        raise Error(
            f"A {type(export).__name__} is not an export; pass what to_sql or its kin gave."
        )
    label = export.target
    try:
        runner = make_runner(export, engine)
        label = runner.name
        if (count := runner.self_test()) is not None:
            message = f"its own {count:,} rows agree"
            return Report(True, True, label, message, count, 0.0, runner.tolerance)
        rows, is_data = _rows(runner, data)
        with tempfile.TemporaryDirectory(prefix="logit2code-") as folder:
            answers = runner.run(rows, Path(folder))
        count = len(next(iter(rows.values())))
        if any(len(answer) != count for answer in answers.values()):
            raise EngineError(f"it did not answer each of the {count:,} rows once")
    except EngineMissingError as error:
        return Report(False, False, "not run", f"not run: {error}")
    except EngineError as error:
        return Report(False, True, label, f"failed: {error}")
    loosest = max(runner.tolerance, runner.made_up_tolerance)
    limits = np.where(is_data, runner.tolerance, loosest)
    found = compare(
        export.model, runner.judged(rows), answers, loosest, runner.points_limit, limits
    )
    verdict = f"{found.wrong_rows:,} of {count:,} rows disagree" if found.wrong_rows else None
    return Report(
        ok=not found.wrong_rows,
        ran=True,
        engine=runner.name,
        message=f"{verdict or f'all {count:,} rows agree'}, worst error {found.max_error:.1e}",
        rows=count,
        max_error=found.max_error,
        tolerance=runner.tolerance,
        worst=found.worst,
        details=runner.details,
    )


def runner_type(export: Export) -> type[Runner]:
    found: type[Runner] = resolve_name(TARGETS[export.target].runner)
    return found


def make_runner(export: Export, engine: str | None = None) -> Runner:
    return runner_type(export)(export, engine)


def _rows(runner: Runner, data: Any) -> tuple[Rows, list[bool]]:
    """The rows to run, and which of them are the user's."""
    model, rows = runner.model, runner.test_rows()
    made_up = len(rows[model.inputs[0].name])
    if data is not None:
        for name, values in _data_rows(model, Table.of(data), runner.most_cells).items():
            rows[name] += values
    kept, places = runner.representable(rows)
    if left_out := sorted(set(range(made_up, len(rows[model.inputs[0].name]))) - set(places)):
        runner.check_left_out({name: [each[at] for at in left_out] for name, each in rows.items()})
    return kept, [place >= made_up for place in places]


def _data_rows(model: Model, table: Table, most_cells: int) -> Rows:
    chosen = evenly(table.rows, max(most_cells // max(len(model.inputs), 20), 20))
    return plain_rows({name: table.typed(name) for name in model.by_name}, chosen)


def check_table(checks: Mapping[str, Report]) -> TextTable:
    rows = [
        [files, check.engine, f"{check.rows:,}", f"{check.max_error:.1e}", _verdict(check)]
        if check.rows
        else [files, check.engine if check.ran else "none", "-", "-", _verdict(check)]
        for files, check in checks.items()
    ]
    return TextTable(["File", "Engine", "Rows checked", "Worst error", "Result"], rows, [2, 3])


def _verdict(check: Report) -> str:
    return "agrees" if check.ok else "DISAGREES" if check.ran else "not run"
